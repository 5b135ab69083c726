/* connection.h: what calve_sql keeps for a session: its transaction, its settings and its open rows.
 * Rows may be read and released on any thread, during another call (a load of them, for one) and after calve_close. So
 * a connection has a handle on the warehouse of its own, is used under its lock, and lasts until its last user. */
#pragma once

#include "api/handle.h"
#include "base/threads.h"
#include "session/session.h"

typedef struct connection connection;
struct connection {
    atomic_size_t users;
    pid_t process;
    pthread_mutex_t lock; /* over the rest */
    session *session;     /* NULL once it is closed */
    warehouse *warehouse;
    buffer printed, notes;
    calve_rows *rows;
};

/* One statement and its values. It must not move. */
typedef struct {
    arena arena;
    sql_source source;
    sql_statement *syntax;
    prepared *prepared;
    size_t count;
    size_t *value_of; /* for each use of a :name */
    datatype *types;
    bool *untyped; /* bound as the literal NULL */
    value *values;
    arena bytes; /* of the values */
    /* Where a block or RETURNING puts what it sets. */
    calve_value *outputs;
    arena *results;
    bool returned;
} bound_statement;

void bound_statement_free(bound_statement **s);

FALLIBLE connection_of(calve_session *owner, connection **out, calve_error *err);

/* With the lock held. Starts a SELECT, and takes the statement. */
FALLIBLE connection_open_rows(connection *c, bound_statement **s, arena *results, calve_result *out, calve_error *err);
/* With the lock held, and not the last use. */
void connection_drop_rows(calve_rows *r);
