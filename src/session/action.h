/* action.h: a statement with its names bound. An action can start runs only within the transaction that it was bound
 * in. */
#pragma once

#include "session/state.h"
#include "session/table_relation.h"

typedef struct action action;

/* One run of an action. */
typedef struct {
    action *action;
    arena arena;
    sql_settings settings;
    query_context cx;
    const row_sink *rows; /* never NULL */
    uint64_t count;
} run;

/* A geometry that may have an SRID, bound for a column that has none yet. */
typedef struct {
    table *table;
    size_t index;
    const bound *value;
} srid_offer;

struct action {
    session *session;
    session_scope scope;
    arena arena;
    size_t users;
    uint64_t epoch, transactions_ended;
    const char *schema; /* the session's, when it was bound */
    bool for_one_run;
    bool describing; /* it is being bound with no run in sight, so its parameters have no values */

    resolver names;
    binder values; /* for expressions outside queries; their subqueries run when they are evaluated */
    query **queries;
    size_t nqueries;
    table **tables; /* those that it reads as they are now, the target aside */
    size_t ntables;
    const run *running; /* the innermost */

    query *query; /* the one that gives the statement its rows, or NULL */
    calve_status (*execute)(run *r, calve_error *err);
    void *details; /* for `execute` */

    /* Of DML. */
    table *target;
    const sql_from *target_from;
    const struct error_log *error_log; /* or NULL */
    partition_choice partition;        /* those that the statement names, or all; no placer if the target has none */
    scan_watcher watcher;
    srid_offer *offers;
    size_t noffers;
};

/* `scope` may be NULL. */
FALLIBLE action_new(session *s, const session_scope *scope, action **out, calve_error *err);
void action_release(action **p); /* takes a pointer to NULL */
bool action_is_current(const action *p);

/* The query belongs to the action. */
FALLIBLE action_query(action *p, const sql_query *syntax, query **out, calve_error *err);
FALLIBLE action_choose_partition(action *p, const table *t, const sql_partition_ref *ref, partition_choice *out,
                                 calve_error *err);
bool action_reads(const action *p, const table *t);

/* A run must not move. It counts as a running query, for statements that functions start, between enter and leave. */
FALLIBLE run_start(run *r, action *p, calve_error *err);
const run *run_enter(run *r);
void run_leave(run *r, const run *outer);
void run_end(run *r);

/* Does all of that around a function. */
FALLIBLE action_run(action *p, calve_status (*execute)(run *r, calve_error *err), const row_sink *rows, uint64_t *count,
                    calve_error *err);

FALLIBLE sink_begin(const row_sink *to, const schema *columns, calve_error *err);
FALLIBLE sink_rows(const row_sink *to, const batch *rows, calve_error *err);
FALLIBLE sink_end(const row_sink *to, calve_error *err);
