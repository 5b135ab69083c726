/* handle.h: what the functions of calve.h share. */
#pragma once

#include "api/ticker.h"
#include "base/budget.h"
#include "base/progress.h"
#include "storage/access.h"
#include "table/file_scan.h"
#include "table/transaction.h"
#include "table/warehouse.h"

#include <sys/types.h>

struct calve_session {
    pid_t process;                 /* that opened it */
    struct connection *connection; /* NULL before the first calve_sql */
    struct planned_load *plan;     /* the latest, or NULL */
    calve_progress_callback on_progress;
    void *context;
    ticker *ticker;
    warehouse *warehouse;
    const char *schema;
    const char *shard; /* the one that it acts as, or NULL */
    budget budget;
    progress progress;
    storage_access *outer_access; /* that the thread was in when the running call began */
    arena arena;                  /* for the session's life */
    arena results;                /* of the latest call */
};

/* Every call is framed by these two. The second uses up a cancellation that has been served. */
void call_begin(calve_session *session);
calve_status call_end(calve_session *session, calve_status status);

/* A whole call that runs `task` in a transaction of its own, which is rolled back unless the task commits it. */
typedef calve_status (*call_task)(calve_session *session, transaction *tx, void *context, calve_error *err);
FALLIBLE call_in_transaction(calve_session *session, call_task task, void *context, calve_error *err);

/* What the session lends to work on a table. */
workspace call_workspace(calve_session *session);

/* Rolls back, ends its rows, and drops the session's use of it. Takes NULL. */
void connection_close(struct connection *c);

FALLIBLE call_open_warehouse(calve_session *session, const char *folder, warehouse **out, calve_error *err);

FALLIBLE call_catalog_name(const char *text, arena *a, const char **out, calve_error *err);
/* Reads [SCHEMA.]TABLE[@CATALOG] as SQL would. */
FALLIBLE call_table_name(calve_session *session, const char *text, qualified_name *out, calve_error *err);
