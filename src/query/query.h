/* query.h: preparing and running a query.
 * Q1. Preparing takes microseconds beside what the resolver takes. A prepared query may run many times, and several
 *     times at once, for as long as its relations stay valid.
 * Q2. A run opens all its relations before it gives its first row.
 * Q3. A run that fails part of the way says so: no result ends early in silence.
 * Threads: the session's. Memory: a query borrows its syntax tree and SQL text. */
#pragma once

#include "bind/resolver.h"
#include "bind/settings.h"
#include "load/load.h"

/* What a session keeps between queries: DuckDB, once one has needed it. */
typedef struct query_engine query_engine;
/* Copies the name of the folder, which is where large joins and sorts spill. */
FALLIBLE query_engine_new(const char *spill_folder, query_engine **out, calve_error *err);
void query_engine_free(query_engine *engine); /* takes NULL; after its cursors */

/* The struct itself is copied; what it points to is borrowed while the run lasts. */
typedef struct {
    query_engine *engine;
    const sql_settings *settings;
    const value *parameters; /* by the indexes that the resolver gave; read only as a run starts */
    budget budget;
    progress *progress; /* may be NULL; only to learn of a request to stop */
} query_context;

typedef struct query query;

FALLIBLE query_prepare(const sql_query *syntax, const resolver *names, query **out, calve_error *err);
/* SELECT of these expressions FROM DUAL: for values that may hold subqueries. */
FALLIBLE query_prepare_values(const sql_expr *const *values, size_t count, const resolver *names, query **out,
                              calve_error *err);
void query_free(query *q); /* takes NULL; after its cursors */

/* Names are folded as in the syntax tree; an expression without an alias is named by its text. A plain column keeps its
 * declared type, and is `required` if it was and no outer join makes it NULL. */
const schema *query_columns(const query *q);
/* Its plan, for proofs about its form. */
const struct bound_query *query_bound(const query *q);
/* What computes a column, for bind_column_type. */
const bound *query_column_expr(const query *q, size_t index);
/* Whether its values are those of relations' columns, unchanged. */
bool query_column_is_stored(const query *q, size_t index);
/* Whether the column has a name that a table or a view could take: an alias, or that of a plain column. */
bool query_column_is_named(const query *q, size_t index);

/* Rows in the query's order. A batch lasts until the next call, and has no rows at the end. Other statements may run
 * between calls. */
typedef struct query_cursor query_cursor;
FALLIBLE query_open(const query *q, const query_context *cx, query_cursor **out, calve_error *err);
FALLIBLE query_next(query_cursor *c, batch *out, calve_error *err);
void query_close(query_cursor *c); /* takes NULL */

/* The same through a callback. */
typedef calve_status (*query_receiver)(void *context, const batch *rows, calve_error *err);
FALLIBLE query_run(const query *q, const query_context *cx, query_receiver receive, void *context, calve_error *err);

/* Rows in no order, from up to the budget's threads at once. `a` is scratch space for that call. */
typedef calve_status (*query_sink)(void *context, const batch *rows, uint64_t order, arena *a, calve_error *err);
FALLIBLE query_drain(const query *q, const query_context *cx, query_sink receive, void *context, calve_error *err);

/* The same, but an error in computing a column of the result is a fault at its row. With `in_order`, the batches come
 * in the query's order, on the caller's thread. The faults' arena is the scratch space. */
typedef calve_status (*query_fault_sink)(void *context, const stream_batch *b, calve_error *err);
FALLIBLE query_drain_with_faults(const query *q, const query_context *cx, bool in_order, query_fault_sink receive,
                                 void *context, calve_error *err);

/* Whether the query, when it is drained or loaded, keeps half of the budget's buffer_bytes for itself. */
bool query_holds_rows(const query *q);

/* What fills one column of a table. */
enum { QUERY_NO_COLUMN = -1 };
typedef struct {
    int column;           /* of the result, or QUERY_NO_COLUMN */
    const bound *initial; /* for QUERY_NO_COLUMN: the DEFAULT, which reads no column; or NULL for NULL */
} query_target;

/* Runs in parallel into a load, which must have the threads of `cx`. `columns` is the load's own schema, and `targets`
 * has one item for each of its fields, or is NULL to take the result's columns in order. The caller finishes the
 * load. */
FALLIBLE query_load(const query *q, const query_context *cx, const schema *columns, const query_target *targets,
                    load *into, calve_error *err);

/* Appends lines that say which path would run, and what each relation would read. */
FALLIBLE query_explain(const query *q, const query_context *cx, buffer *out, calve_error *err);
