#include "table/background.h"

#include "base/clock.h"
#include "storage/access.h"
#include "table/recovery.h"
#include "table/state.h"

#include <sys/statvfs.h>

#define NEARLY_FULL_BYTES (256 * MIB)
enum { PATIENCE_SECONDS = 10, NAP_US = 20000 };

struct background {
    pthread_t thread;
    const char *root;
    atomic_bool stop;
};

static bool recover_here(warehouse *w) {
    SCOPED(arena_free) arena a = {0};
    recovery_report report;
    calve_error ignored;
    return warehouse_recover(w, &a, &report, &ignored) == CALVE_OK;
}

static void *run(void *context) {
    struct background *b = context;
    warehouse *w;
    calve_error ignored;
    if (warehouse_open(b->root, &b->stop, &w, &ignored) != CALVE_OK) return NULL;
    {
        WITH_ACCESS(warehouse_access(w));
        if (recover_here(w)) catalog_keep_reserve(w->catalog);
    }
    warehouse_close(w);
    return NULL;
}

static calve_status find_dead_writer(warehouse *w, bool *found, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    ledger_entries all;
    TRY(recovery_list(w, &a, &all, err));
    bool alive = true;
    for (size_t i = 0; alive && i < all.count; i++) TRY(recovery_is_alive(w, all.items[i].transaction_id, &alive, err));
    *found = !alive;
    return CALVE_OK;
}

static bool is_nearly_full(const char *folder) {
    struct statvfs disk;
    return statvfs(folder, &disk) == 0 && (uint64_t)disk.f_bavail * disk.f_frsize < NEARLY_FULL_BYTES;
}

static void forget(warehouse *w) {
    free(w->background);
    w->background = NULL;
}

static bool start(warehouse *w) {
    if (!(w->background = calloc(1, sizeof *w->background))) return false;
    w->background->root = w->root;
    if (pthread_create(&w->background->thread, NULL, run, w->background) == 0) return true;
    forget(w);
    return false;
}

bool background_recover(warehouse *w) {
    if (w->background && pthread_tryjoin_np(w->background->thread, NULL) != 0) return false;
    forget(w);
    SCOPED(arena_free) arena a = {0};
    calve_error ignored;
    bool found;
    if (find_dead_writer(w, &found, &ignored) != CALVE_OK) return false;
    if (!found) return recovery_remove_spill_files(w, &a, &(recovery_report){0}, &ignored) == CALVE_OK;
    return (is_nearly_full(w->root) || !start(w)) && recover_here(w);
}

void background_finish(warehouse *w) {
    struct background *b = w->background;
    if (!b) return;
    for (double began = clock_steady_seconds();;) {
        if (clock_steady_seconds() - began > PATIENCE_SECONDS || (w->canceled && *w->canceled)) b->stop = true;
        int64_t until_us = clock_epoch_us() + NAP_US;
        const struct timespec until = {until_us / 1000000, until_us % 1000000 * 1000};
        if (pthread_timedjoin_np(b->thread, NULL, &until) == 0) break;
    }
    forget(w);
}
