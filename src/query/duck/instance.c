#include "query/duck/instance.h"

#include "base/clock.h"
#include "query/duck/failure.h"
#include "storage/storage.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { WATCH_MS = 50 };

static const char *const options[][2] = {
    {"threads", "1"},
    {"autoinstall_known_extensions", "false"},
    {"autoload_known_extensions", "false"},
    {"allow_community_extensions", "false"},
    {"allow_persistent_secrets", "false"},
    {"disabled_optimizers", "window_self_join"}, /* it would read a source twice */
};

static calve_status open_database(duck_instance *in, calve_error *err) {
    duckdb_config config;
    TRY_ALLOC(libduck.create_config(&config) == DuckDBSuccess);
    const char *refused = libduck.set_config(config, "temp_directory", in->spill_folder) ? "temp_directory" : NULL;
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (libduck.set_config(config, options[i][0], options[i][1]) != DuckDBSuccess) refused = options[i][0];
    char *message = NULL;
    calve_status status = CALVE_OK;
    if (refused)
        status = error_set(err, CALVE_EUSAGE, "this version of DuckDB refuses the setting %s", refused);
    else if (libduck.open_ext(NULL, &in->database, config, &message) != DuckDBSuccess)
        status = duck_failure_unpack(message, err);
    libduck.free(message);
    libduck.destroy_config(&config);
    TRY(status);
    TRY_ALLOC(libduck.connect(in->database, &in->connection) == DuckDBSuccess);
    /* Set on an open database, this leaves the spill folder within reach. */
    return duck_instance_command(in, "SET enable_external_access = false", err);
}

/* A signal handler can only set a flag, and a join may run for long between our callbacks. */
static void *watch(void *instance) {
    duck_instance *in = instance;
    LOCKED(&in->lock);
    while (!in->closing) {
        if (!in->watched) {
            pthread_cond_wait(&in->wake, &in->lock);
            continue;
        }
        if (atomic_load(&in->watched->canceled)) libduck.interrupt(in->connection);
        struct timespec until = clock_deadline(CLOCK_REALTIME, WATCH_MS);
        pthread_cond_timedwait(&in->wake, &in->lock, &until);
    }
    return NULL;
}

void duck_instance_watch(duck_instance *in, const progress *p) {
    LOCKED(&in->lock);
    in->watched = p;
    if (p) pthread_cond_signal(&in->wake);
}

static calve_status start(duck_instance *in, const char *spill_folder, calve_error *err) {
    TRY(libduck_load(err));
    /* A warehouse that may only be read still answers the queries that fit in memory. */
    if (storage_scratch_folder(spill_folder, &in->memory, &in->spill_folder, &in->spill_fd, err) != CALVE_OK)
        in->spill_folder = "";
    TRY(open_database(in, err));
    TRY_ALLOC(in->has_watcher = pthread_create(&in->watcher, NULL, watch, in) == 0);
    return CALVE_OK;
}

calve_status duck_instance_open(const char *spill_folder, duck_instance **out, calve_error *err) {
    duck_instance *in = malloc(sizeof *in);
    TRY_ALLOC(in);
    *in = (duck_instance){.spill_fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    calve_status status = start(in, spill_folder, err);
    if (status == CALVE_OK)
        *out = in;
    else
        duck_instance_close(in);
    return status;
}

void duck_instance_close(duck_instance *in) {
    if (in->has_watcher) {
        pthread_mutex_lock(&in->lock);
        in->closing = true;
        pthread_cond_signal(&in->wake);
        pthread_mutex_unlock(&in->lock);
        pthread_join(in->watcher, NULL);
    }
    if (in->connection) libduck.disconnect(&in->connection);
    if (in->database) libduck.close(&in->database);
    if (in->spill_fd >= 0) {
        rmdir(in->spill_folder); /* if this fails, recovery removes it */
        close(in->spill_fd);
    }
    arena_free(&in->memory);
    free(in);
}

calve_status duck_instance_command(duck_instance *in, const char *sql, calve_error *err) {
    duckdb_result result;
    calve_status status = CALVE_OK;
    if (libduck.query(in->connection, sql, &result) != DuckDBSuccess)
        status = duck_failure_unpack(libduck.result_error(&result), err);
    libduck.destroy_result(&result);
    return status;
}

calve_status duck_instance_limit(duck_instance *in, unsigned threads, size_t memory_bytes, calve_error *err) {
    if (threads == in->threads && memory_bytes == in->memory_bytes) return CALVE_OK;
    char sql[100];
    snprintf(sql, sizeof sql, "SET threads = %u; SET memory_limit = '%zuB'", threads, memory_bytes);
    in->threads = 0;
    TRY(duck_instance_command(in, sql, err));
    in->threads = threads;
    in->memory_bytes = memory_bytes;
    return CALVE_OK;
}
