#include "table/markers.h"

#include "base/clock.h"
#include "storage/access.h"
#include "storage/objects.h"
#include "table/layout.h"
#include "table/state.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RENEW_SECONDS = 60 };

struct markers {
    storage_access *access;
    pthread_t thread;
    pthread_mutex_t lock; /* over all below */
    pthread_cond_t wake;
    bool running, stopping;
    arena arena;
    text_list locations, owing; /* the second is sorted */
    int64_t renewed_us;         /* all of them; by the time of day, which goes on while the machine sleeps */
};

static calve_status touch(const struct markers *m, const char *location, calve_error *err) {
    const char *path = storage_path(location);
    if (!path) return objects_put(location, span_of(text_list_has(m->owing, location) ? "\n" : ""), err);
    return utimensat(AT_FDCWD, path, NULL, 0) ? error_from_errno(err, "renewing %s", path) : CALVE_OK;
}

/* A marker that is gone is never written again, since that would hide that its files may be gone too. */
static calve_status renew(struct markers *m, bool only_if_due, calve_error *err) {
    int64_t now_us = clock_epoch_us();
    bool is_due = !only_if_due || now_us - m->renewed_us > INT64_C(2) * RENEW_SECONDS * 1000000;
    for (size_t i = 0; i < m->locations.count; i++) {
        TRY(storage_stat(m->locations.items[i], &(file_info){0}, err));
        if (is_due) TRY(touch(m, m->locations.items[i], err));
    }
    if (is_due) m->renewed_us = now_us;
    return CALVE_OK;
}

static void *keep_renewing(void *context) {
    struct markers *m = context;
    WITH_ACCESS(m->access);
    LOCKED(&m->lock);
    while (!m->stopping) {
        const struct timespec next = {clock_epoch_us() / 1000000 + RENEW_SECONDS, 0};
        calve_error ignored; /* the commit looks again */
        if (pthread_cond_timedwait(&m->wake, &m->lock, &next) == ETIMEDOUT) (void)!renew(m, false, &ignored);
    }
    return NULL;
}

calve_status markers_start(table *t, calve_error *err) {
    transaction *tx = t->tx;
    if (!t->entry.catalog || t->is_new || !t->pending.exists) return CALVE_OK;
    if (!tx->markers) {
        TRY_ALLOC(tx->markers = ARENA_NEW(&tx->memory, struct markers, 1));
        *tx->markers = (struct markers){warehouse_access(tx->warehouse), .lock = PTHREAD_MUTEX_INITIALIZER,
                                        .wake = PTHREAD_COND_INITIALIZER, .renewed_us = clock_epoch_us()};
    }
    struct markers *m = tx->markers;
    LOCKED(&m->lock);
    const char *location = layout_marker_file(t->pinned->location, t->pinned->uuid, tx->id.text, &m->arena);
    TRY_ALLOC(text_list_add(&m->locations, &m->arena, location));
    TRY(storage_path(location) ? storage_write(location, 0, span_of(""), err) : touch(m, location, err));
    TRY_ALLOC(m->running = m->running || pthread_create(&m->thread, NULL, keep_renewing, m) == 0);
    return CALVE_OK;
}

calve_status markers_owe(const table *t, calve_error *err) {
    struct markers *m = t->tx->markers;
    if (!m || !t->entry.catalog) return CALVE_OK;
    LOCKED(&m->lock);
    const char *location = layout_marker_file(t->pinned->location, t->pinned->uuid, t->tx->id.text, &m->arena);
    TRY_ALLOC(text_list_add(&m->owing, &m->arena, location));
    text_list_sort(m->owing);
    const char *path = storage_path(location);
    if (!path) return touch(m, location, err);
    return truncate(path, 1) ? error_from_errno(err, "writing %s", path) : storage_sync(&location, 1, err);
}

calve_status markers_check(transaction *tx, calve_error *err) {
    if (!tx->markers) return CALVE_OK;
    LOCKED(&tx->markers->lock);
    calve_status status = renew(tx->markers, true, err);
    if (status != CALVE_ENOTFOUND) return status;
    return error_set(err, CALVE_ECONFLICT,
                     "this writer's marker under the table is gone, so a sweep or a purge may have removed its files");
}

static void ask_to_stop(struct markers *m) {
    LOCKED(&m->lock);
    m->stopping = true;
    pthread_cond_signal(&m->wake);
}

void markers_stop(transaction *tx) {
    struct markers *m = tx->markers;
    if (!m) return;
    ask_to_stop(m);
    if (m->running) pthread_join(m->thread, NULL);
    pthread_cond_destroy(&m->wake);
    arena_free(&m->arena);
    tx->markers = NULL;
}

calve_status markers_find_rival(const table *t, bool *found, calve_error *err) {
    *found = false;
    if (!schema_catalog(t->pinned_name.schema)) return CALVE_OK;
    SCOPED(arena_free) arena a = {0};
    file_list files = {0};
    ledger_entries ours;
    TRY(ledger_read(t->tx->catalog, NULL, &a, &ours, err));
    TRY(sweep_list(t->pinned->location, HISTORY_FOLDER, &a, &files, err));
    for (const file_info *f = files.items; !*found && f < files.items + files.count; f++) {
        uuid_text writer;
        *found = layout_is_marker(strrchr(f->location, '/') + 1, t->pinned->uuid, &writer) &&
                 clock_epoch_us() / 1000 - f->modified_ns / 1000000 < MARKER_LAPSE_MS;
        for (size_t i = 0; *found && i < ours.count; i++)
            *found = !text_equal(ours.items[i].transaction_id, writer.text);
    }
    return CALVE_OK;
}
