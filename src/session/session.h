/* session.h: running statements.
 * S1. A statement that fails undoes what it did since the last commit, and nothing else.
 * S2. Changes to rows are pending until a commit, and the session sees its own. DDL commits first and commits itself.
 * S3. Between statements, a session with nothing pending and no open cursor holds nothing in the warehouse.
 * Statements nest: a block, a built-in procedure or a stored function may run others.
 * Threads: one at a time. */
#pragma once

#include "query/query.h"
#include "sql/statement.h"
#include "table/warehouse.h"

typedef struct session session;

/* Where the rows of a query go. Any callback may be NULL. `end` is not called after a failure. */
typedef struct {
    calve_status (*begin)(void *self, const schema *columns, calve_error *err);
    calve_status (*rows)(void *self, const batch *rows, calve_error *err);
    calve_status (*end)(void *self, calve_error *err);
    void *self;
} row_sink;

typedef enum {
    MESSAGE_OUTPUT, /* what the script itself prints: DBMS_OUTPUT, a plan */
    MESSAGE_NOTE,   /* what the user should know about a statement that succeeded */
} message_kind;

typedef struct {
    warehouse *warehouse; /* borrowed, as `progress` is */
    progress *progress;
    budget budget;
    const char *schema;
    /* Takes one line, without its end. May be NULL. */
    calve_status (*message)(void *self, message_kind kind, span line, calve_error *err);
    void *self;
} session_options;

FALLIBLE session_open(const session_options *options, session **out, calve_error *err);
void session_close(session *s); /* rolls back; takes NULL */

/* What the caller adds to the names that a statement sees. Any callback may be NULL. */
typedef struct {
    /* As in `resolver`. A statement is bound again when a table that it names has changed, so these may be asked again
     * at the start of any run. `function` comes before stored functions, and is not asked inside views. */
    calve_status (*variable)(void *self, const binder *b, const sql_expr *e, const bound **out, calve_error *err);
    calve_status (*function)(void *self, const binder *b, const sql_expr *e, const bound **out, calve_error *err);
    /* An expression for each field of the record in VALUES rec and SET ROW = rec. */
    calve_status (*record)(void *self, const sql_expr *e, arena *a, sql_exprs *out, calve_error *err);
    /* The present values of the parameters that `variable` gave, by index. Asked in each run, after any binding.
     * They must stay as they are until the run returns; `a` lasts as long. */
    calve_status (*parameters)(void *self, arena *a, const value **out, calve_error *err);
    /* Once a block has succeeded, takes the last value of each :name that it may have set. The value is borrowed. */
    calve_status (*assign)(void *self, const sql_expr *bind, const datatype *t, const value *v, calve_error *err);
    void *self;
} session_scope;

/* Runs any statement. `rows` takes the result of a SELECT or of RETURNING, whose INTO is the caller's business.
 * *count is the number of rows selected or changed. `scope`, `rows` and `count` may be NULL. */
FALLIBLE session_execute(session *s, const sql_statement *statement, const session_scope *scope, const row_sink *rows,
                         uint64_t *count, calve_error *err);

/* The same for a statement that runs many times and is bound once, at its first run. It borrows the syntax tree, copies
 * the scope and holds nothing in the warehouse. It may run while it is running already. */
typedef struct prepared prepared;
FALLIBLE prepared_new(session *s, const sql_statement *statement, const session_scope *scope, prepared **out,
                      calve_error *err);
/* Binds a query or DML now, to find its errors, and runs nothing. */
FALLIBLE prepared_bind(prepared *p, calve_error *err);
FALLIBLE prepared_run(prepared *p, const row_sink *rows, uint64_t *count, calve_error *err);
void prepared_free(prepared *p); /* takes NULL; after its cursors and before the session */

/* The columns of a SELECT, without running it. They last until its next use. */
FALLIBLE prepared_columns(prepared *p, const schema **out, calve_error *err);

/* A SELECT's rows as they are now, whatever runs or commits between the calls. See query_next. */
typedef struct session_cursor session_cursor;
FALLIBLE session_cursor_open(prepared *p, session_cursor **out, calve_error *err);
const schema *session_cursor_columns(const session_cursor *c);
FALLIBLE session_cursor_next(session_cursor *c, batch *out, calve_error *err);
void session_cursor_close(session_cursor *c); /* takes NULL */

/* A commit that fails has rolled back, unless it is CALVE_EUNSURE. */
FALLIBLE session_commit(session *s, calve_error *err);
void session_rollback(session *s);
bool session_has_pending(const session *s);

warehouse *session_warehouse(const session *s);
progress *session_progress(const session *s);
/* That of the running statement, which a PARALLEL hint may have narrowed. */
budget session_budget(const session *s);
/* The address never changes. The clock is set as each statement starts, and by session_set_clock. */
const sql_settings *session_settings(const session *s);
void session_set_clock(session *s);

const char *session_schema(const session *s);
FALLIBLE session_set_schema(session *s, const char *schema_name, calve_error *err);

FALLIBLE session_message(session *s, message_kind kind, span line, calve_error *err);

/* A place for what another part keeps for the session's life. `release` is called as the session closes. */
typedef enum { PART_PLSQL, PART_OUTPUT, PART_APPLICATION, PART_COUNT } session_part_kind;
typedef struct {
    void *state;
    void (*release)(void *state);
} session_part;
session_part *session_part_of(session *s, session_part_kind kind);
