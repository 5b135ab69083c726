/* instance.h: a DuckDB database that runs one statement at a time. Threads and memory are settings of a whole database,
 * so statements that are open at once have one each. */
#pragma once

#include "base/threads.h"
#include "query/duck/duck.h"
#include "query/duck/library.h"
#include "storage/access.h"

typedef struct duck_scan duck_scan;
typedef struct duck_lane duck_lane;

/* What DuckDB's callbacks see of the statement. */
typedef struct {
    duck_statement statement;
    duck_scan *scans; /* one for each source */
    duck_lane *lanes; /* under the instance's lock */
    duck_receiver receive;
    void *receive_context;
    storage_access *access; /* of the thread that began it */
} duck_run;

typedef struct {
    duckdb_database database;
    duckdb_connection connection;
    unsigned threads;
    size_t memory_bytes;
    const char *spill_folder;
    int spill_fd;
    const char **functions; /* the names of those registered */
    size_t nfunctions;
    arena memory;

    duck_run run;
    atomic_uint handoffs;

    pthread_mutex_t lock;
    pthread_cond_t wake;
    pthread_t watcher;
    const progress *watched;
    bool has_watcher, closing;
} duck_instance;

FALLIBLE duck_instance_open(const char *spill_folder, duck_instance **out, calve_error *err);
void duck_instance_close(duck_instance *in);

/* Runs SQL that gives no rows. */
FALLIBLE duck_instance_command(duck_instance *in, const char *sql, calve_error *err);
FALLIBLE duck_instance_limit(duck_instance *in, unsigned threads, size_t memory_bytes, calve_error *err);

/* Interrupts the statement soon after `p` is canceled. NULL ends that. */
void duck_instance_watch(duck_instance *in, const progress *p);

/* DuckDB passes work between its threads by means that ThreadSanitizer cannot see. This orders our accesses by one that
 * it can: call it on the way into DuckDB's care and out of it. */
static inline void duck_handoff(duck_instance *in) { atomic_fetch_add(&in->handoffs, 1); }
