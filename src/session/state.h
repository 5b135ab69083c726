/* state.h: the insides of a session, for its core only. */
#pragma once

#include "base/text_list.h"
#include "session/held.h"
#include "session/parts.h"

/* A transaction ends with its last user: the session, or a stream of a cursor that outlived a commit. */
typedef struct {
    transaction *tx;
    size_t users;
} lease;

/* A point that the session can go back to: a savepoint, or the start of a running statement. */
typedef struct mark {
    struct mark *earlier;
    char *name; /* of a savepoint */
    savepoint point;
    held_set held;
} mark;

struct session {
    session_options options;
    budget budget;
    sql_settings settings;
    const char *schema;
    bool local_ddl;      /* SHARD DDL is disabled */
    int8_t number_scale; /* of new columns that are a bare NUMBER */
    arena memory;
    text_list texts; /* all that the settings have pointed to, since cursors keep copies of them */
    query_engine *engine;
    buffer last_plan;
    session_part parts[PART_COUNT];

    struct gathering *gathering;   /* or NULL; only while a block is running */
    struct rebuilt_parts *rebuilt; /* likewise */
    unsigned blocks_running;

    lease *open; /* or NULL */
    held_set held;
    struct key_index *key_indexes;
    mark *latest;
    uint64_t transactions_ended, epoch;
    bool srid_adopted;        /* in this transaction, so a rollback may change a column's type */
    unsigned queries_running; /* while there is one, a statement comes from a function that it has called */
};

/* session.c */

/* A copy that lasts as long as the session. */
FALLIBLE session_keep_text(session *s, const char *text, const char **out, calve_error *err);

/* transaction.c */

void lease_release(lease *l); /* takes NULL */
FALLIBLE session_set_savepoint(session *s, const char *name, calve_error *err);
FALLIBLE session_go_to_savepoint(session *s, const sql_name *name, calve_error *err);
/* Refuses what a function that was called from SQL may not do. */
FALLIBLE session_check_outside_query(const session *s, int number, const char *what, calve_error *err);
/* table_adopt_srid, with the held rows counted and what is bound made stale. */
FALLIBLE session_adopt_srid(session *s, table *t, size_t index, int32_t srid, calve_error *err);
/* The rule S3. */
void session_release_if_idle(session *s);

/* write.c */

FALLIBLE session_flush_all(session *s, calve_error *err);

/* alter_session.c */

FALLIBLE run_alter_session(session *s, const sql_statement *statement, calve_error *err);

/* names.c */

/* ORA-00942, or a refusal of an object of another kind than a table. */
FALLIBLE refuse_as_table(const named_object *object, sql_place at, calve_error *err);
/* ORA-00904 if there is none. */
FALLIBLE find_column(const schema *columns, const sql_name *name, size_t *index, calve_error *err);

#define unsupported(at, what, err) sql_error(at, 3001, err, "%s not supported", what)
