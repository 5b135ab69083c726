/* work.h: what the code behind a statement or a built-in procedure uses to reach the warehouse. */
#pragma once

#include "session/session.h"
#include "table/append.h"

typedef calve_status (*session_task)(session *s, void *context, calve_error *err);

/* Runs a task as one statement (S1, S3). Transactions and tables are to be used only inside a task, and only until it
 * runs another statement. */
FALLIBLE session_atomically(session *s, session_task task, void *context, calve_error *err);
/* Runs a task as DDL (S2). After a conflict it runs again, on what the other writer left. */
FALLIBLE session_define(session *s, session_task task, void *context, calve_error *err);

/* The open transaction, begun if need be. */
FALLIBLE session_transaction(session *s, transaction **out, calve_error *err);

/* What jobs on a table's rows may use in the running statement. */
workspace session_workspace(const session *s);

/* Changes whenever this session runs DDL, so that what was bound before is bound again. */
uint64_t session_epoch(const session *s);

/* The lines of the latest EXPLAIN PLAN, or NULL. */
const char *session_last_plan(session *s);

/* Names. Tables, views, external tables, routines and sequences share one namespace in each schema. */

typedef enum {
    NAME_FREE,
    NAME_TABLE,
    NAME_VIEW,
    NAME_EXTERNAL_TABLE,
    NAME_PROCEDURE,
    NAME_FUNCTION,
    NAME_SEQUENCE
} name_kind;

/* Its kind for transaction_get_object: "VIEW", "EXTERNAL TABLE" and so on. */
const char *name_kind_text(name_kind kind);

typedef struct {
    name_kind kind;
    qualified_name name;
    table *table;           /* NAME_TABLE */
    const char *definition; /* the others; a view's is for view_parse */
} named_object;

/* Fills in the schema and the catalog, from `schema_name` or if that is NULL the session's. Refuses a catalog that is
 * not mounted. */
FALLIBLE session_qualify(session *s, const sql_object *name, const char *schema_name, qualified_name *out,
                         calve_error *err);
/* As schema_within, and lasting as long as the session. */
FALLIBLE session_keep_schema(session *s, const char *schema_name, const char *catalog_name, const char **out,
                             calve_error *err);
/* What session_qualify turns back into this name, whatever the session's defaults are. */
sql_object name_in_full(qualified_name name, sql_place at);
FALLIBLE session_find(session *s, qualified_name name, named_object *out, calve_error *err);
/* Both of those. */
FALLIBLE session_look_up(session *s, const sql_object *name, const char *schema_name, named_object *out,
                         calve_error *err);
/* The same, for what must be a table: ORA-00942 otherwise. */
FALLIBLE session_find_table(session *s, const sql_object *name, table **out, calve_error *err);
/* ORA-00955 if the name is taken by anything but an object of the kind `replaces`, which may be NAME_FREE. */
FALLIBLE session_claim_name(session *s, qualified_name name, name_kind replaces, sql_place at, calve_error *err);

/* The columns of a table, a view or an external table, copied to the arena. */
FALLIBLE session_describe(session *s, const sql_object *name, arena *a, schema *out, calve_error *err);

/* Directories belong to no schema. The definition of one is its path, which is absolute. */
#define DIRECTORY_KIND "DIRECTORY"
#define DIRECTORY_SCHEMA "sys"
/* *path is NULL if there is none of that name. */
FALLIBLE session_find_directory(session *s, const char *name, const char **path, calve_error *err);

/* Works out expressions that are needed while a statement is bound: partition keys, arguments of table functions. */
typedef struct {
    const binder *binder;
    /* Gives the value of what `binder` has bound. NULL where the statement is bound but will not run. */
    calve_status (*evaluate)(void *self, const bound *e, value *out, calve_error *err);
    void *self;
} value_reader;

/* Writing rows. */

typedef struct {
    row_filler fill;
    void *context;
    const text_style *style;                                   /* may be NULL */
    uint64_t reject_limit;                                     /* as in append_options */
    const partition_choice *only;                              /* likewise */
    bool moves_rows;                                           /* likewise */
    const reject_target *rejects;                              /* likewise */
    const bool *assigned;                                      /* likewise */
    bool unchecked, keeps_strays, once;                        /* likewise */
    calve_status (*complete)(void *context, calve_error *err); /* likewise */
    bool keeps_nulls;                                          /* DEFAULT ON NULL does not apply, as in an UPDATE */
    bool shares_memory; /* the source of the rows takes half of the budget's buffer_bytes */
} write_request;

/* Every row that a session adds to a table goes through here. The load has the session's budget. `out` may be NULL,
 * and does not get the list of files. */
FALLIBLE session_write(session *s, table *t, const write_request *request, load_result *out, calve_error *err);

/* The first half of that, for append_run_all. */
FALLIBLE session_prepare_write(session *s, table *t, const write_request *request, arena *a, append_options *out,
                               calve_error *err);

/* Writes the rows that INSERT ... VALUES has left in memory, so that the table's files hold them too. */
FALLIBLE session_flush(session *s, table *t, calve_error *err);
/* Writes those of every table, if this one has or is the parent of a key, since keys are searched for in files. */
FALLIBLE session_flush_for_keys(session *s, table *t, calve_error *err);

/* What a column is given when a statement leaves it out: its DEFAULT as its own type, or NULL if it has none. */
FALLIBLE session_bind_default(const table *t, const field *f, arena *a, const bound **out, calve_error *err);
/* The text of that DEFAULT, and the comment on a column or, where `f` is NULL, on the table. NULL for none. */
const char *column_default_text(const table_metadata *m, const field *f);
const char *column_comment(const table_metadata *m, const field *f);
/* IDENTITY_ALWAYS, "BY DEFAULT", or NULL for a column that is no identity. */
#define IDENTITY_ALWAYS "ALWAYS"
const char *column_identity(const table_metadata *m, const field *f);

/* The same for a view or an external table too. */
FALLIBLE session_find_comment(session *s, const named_object *object, const field *f, arena *a, const char **out,
                              calve_error *err);

/* The query of a view, and its columns' names if it lists them. The tree is in the arena, with a copy of the text. */
FALLIBLE view_parse(qualified_name name, const char *definition, arena *a, const sql_create_view **out,
                    calve_error *err);

/* A table's snapshot as AS OF or FLASHBACK names it. */
FALLIBLE session_find_snapshot(session *s, table *t, const sql_as_of *as_of, const session_scope *scope,
                               int64_t *snapshot_id, calve_error *err);
