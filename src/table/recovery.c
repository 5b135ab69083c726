#include "table/recovery.h"

#include "storage/storage.h"
#include "table/background.h"
#include "table/layout.h"
#include "table/settle.h"
#include "table/shards/settle.h"
#include "table/state.h"
#include "table/sweep.h"

#include <errno.h>
#include <unistd.h>

static bool is_outside(const ledger_entry *e) { return *e->folder == '/' || strstr(e->folder, "://"); }

char *recovery_folder(const warehouse *w, const ledger_entry *e, arena *a) {
    return is_outside(e) ? arena_strdup(a, e->folder) : arena_printf(a, "%s/%s", w->root, e->folder);
}

/* The entries of a copied warehouse that point outside it are the original's business. */
static bool may_touch(const warehouse *w, const ledger_entry *e) { return !is_outside(e) || !warehouse_former_home(w); }

/* A folder that holds something, or that is not ours to remove, stays, and that is no failure. */
static calve_status remove_if_empty(const char *folder, bool *gone, calve_error *err) {
    *gone = rmdir(folder) == 0 || errno == ENOENT;
    return *gone || (errno != EIO && errno != ENOSPC && errno != ENOMEM) ? CALVE_OK
                                                                         : error_from_errno(err, "removing %s", folder);
}

static bool is_in_use(text_list folders, const char *folder) {
    for (size_t i = 0; i < folders.count; i++)
        if (layout_within(folder, folders.items[i])) return true;
    return false;
}

/* Removes the folders of a table that is not there. `in_use` are those in which others are about to make files. */
static calve_status prune(const warehouse *w, const ledger_entry *e, text_list in_use, arena *a, calve_error *err) {
    static const char *const inner[] = TABLE_FOLDERS;
    char *folder = recovery_folder(w, e, a);
    TRY_ALLOC(folder);
    if (*folder != '/' || is_in_use(in_use, folder)) return CALVE_OK;
    bool gone;
    for (size_t i = 0; i < COUNT_OF(inner); i++) {
        const char *path = arena_printf(a, "%s/%s", folder, inner[i]);
        TRY_ALLOC(path);
        TRY(remove_if_empty(path, &gone, err));
        if (!gone && strcmp(inner[i], METADATA_FOLDER) == 0) return CALVE_OK;
    }
    for (int level = 0; level < e->own_levels && *folder && !is_in_use(in_use, folder); level++) {
        TRY(remove_if_empty(folder, &gone, err));
        if (!gone) break;
        *strrchr(folder, '/') = '\0';
    }
    return CALVE_OK;
}

/* Inside a catalog transaction, so that nobody enters the ledger and starts on a folder meanwhile. */
static calve_status leave_ledger(warehouse *w, ledger_entries own, arena *a, calve_error *err) {
    TRY(ledger_remove(w->catalog, own.items->transaction_id, err));
    ledger_entries others;
    TRY(ledger_read(w->catalog, NULL, a, &others, err));
    text_list in_use = {0};
    for (size_t i = 0; i < others.count; i++)
        if (others.items[i].kind == LEDGER_TABLE && others.items[i].state == LEDGER_WRITING)
            TRY_ALLOC(text_list_add(&in_use, a, recovery_folder(w, &others.items[i], a)));
    for (size_t i = 0; i < own.count; i++)
        if (own.items[i].kind == LEDGER_TABLE && may_touch(w, &own.items[i]))
            TRY(prune(w, &own.items[i], in_use, a, err));
    return CALVE_OK;
}

/* A reader that comes later finds the table gone, since it looks once more after taking its lock. */
static calve_status find_reader(const warehouse *w, ledger_entries entries, bool *found, calve_error *err) {
    SCOPED(locks_release) lock_set probe = NO_LOCKS;
    *found = false;
    for (const ledger_entry *e = entries.items; !*found && e < entries.items + entries.count; e++)
        if (e->state == LEDGER_PURGING) TRY(locks_are_held(&probe, w->root, lock_of_table(e->table_uuid), found, err));
    return CALVE_OK;
}

calve_status recovery_carry_out(warehouse *w, ledger_entries entries, arena *a, recovery_report *report,
                                calve_error *err) {
    if (!entries.count) return CALVE_OK;
    TRY(settle_transaction(w, entries, a, err));
    bool is_read;
    TRY(find_reader(w, entries, &is_read, err));
    report->purges_put_off += is_read;
    if (is_read) return CALVE_OK;
    for (const ledger_entry *e = entries.items; e < entries.items + entries.count; e++) {
        if (e->kind == LEDGER_SHARDS) {
            TRY(shards_settle(w, e, err));
            if (entries.count > 1) continue; /* its tables report the write */
        }
        const char *folder = recovery_folder(w, e, a);
        settled_write *done = folder ? ARENA_PUSH(a, report->settled, report->nsettled) : NULL;
        TRY_ALLOC(done);
        *done =
            (settled_write){.transaction_id = e->transaction_id, .table = e->table, .committed = ledger_has_landed(e)};
        if (e->kind != LEDGER_TABLE || !may_touch(w, e)) continue;
        if (!storage_path(folder)) TRY(warehouse_reach_table(w, e->table, folder, err));
        TRY(sweep_files(w->catalog, e, folder, done, err));
    }
    TRY(catalog_begin(w->catalog, COMMIT_LAZY, err));
    return catalog_finish(w->catalog, leave_ledger(w, entries, a, err), err);
}

static calve_status write_fence(warehouse *w, const char *transaction_id, calve_error *err) {
    TRY(catalog_begin(w->catalog, COMMIT_DURABLE, err));
    return catalog_finish(w->catalog, ledger_fence(w->catalog, transaction_id, err), err);
}

calve_status recovery_fence(warehouse *w, const char *transaction_id, arena *a, ledger_entries *out, calve_error *err) {
    calve_status status = write_fence(w, transaction_id, err);
    TRY(status == CALVE_EIO && catalog_spend_reserve(w->catalog) ? write_fence(w, transaction_id, err) : status);
    return ledger_read(w->catalog, transaction_id, a, out, err);
}

calve_status recovery_list(warehouse *w, arena *a, ledger_entries *out, calve_error *err) {
    return ledger_read(w->catalog, NULL, a, out, err);
}

calve_status recovery_is_alive(const warehouse *w, const char *transaction_id, bool *alive, calve_error *err) {
    SCOPED(locks_release) lock_set probe = NO_LOCKS;
    return locks_are_held(&probe, w->root, lock_of_writer(transaction_id), alive, err);
}

calve_status recovery_find_rival(warehouse *w, const char *transaction_id, const char *table_uuid, bool *found,
                                 calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    ledger_entries all;
    TRY(ledger_read(w->catalog, NULL, &a, &all, err));
    *found = false;
    for (const ledger_entry *e = all.items; !*found && e < all.items + all.count; e++)
        if ((e->state == LEDGER_WRITING || e->state == LEDGER_SENT) && strcmp(e->table_uuid, table_uuid) == 0 &&
            strcmp(e->transaction_id, transaction_id) != 0)
            TRY(recovery_is_alive(w, e->transaction_id, found, err));
    return CALVE_OK;
}

/* A writer that has let go of its lock never takes it again. The fence matters because a writer
 * killed inside its commit may have left a record that SQLite does not show now, but would replay after a crash. */
static calve_status recover_writer(warehouse *w, lock_set *locks, const char *transaction_id, arena *a,
                                   recovery_report *report, calve_error *err) {
    bool alive, mine = false;
    TRY(recovery_is_alive(w, transaction_id, &alive, err));
    if (!alive) TRY(locks_take(locks, w->root, lock_of_recoverer(transaction_id), &mine, err));
    report->live_writers += !mine;
    if (!mine) return CALVE_OK;
    ledger_entries entries;
    TRY(recovery_fence(w, transaction_id, a, &entries, err));
    return recovery_carry_out(w, entries, a, report, err);
}

calve_status recovery_remove_spill_files(const warehouse *w, arena *a, recovery_report *report, calve_error *err) {
    text_list names;
    TRY(storage_list(w->spill, a, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        const char *path = arena_printf(a, "%s/%s", w->spill, names.items[i]);
        TRY_ALLOC(path);
        bool removed;
        TRY(storage_remove_scratch(path, &removed, err));
        report->spill_files_removed += removed;
    }
    return CALVE_OK;
}

calve_status warehouse_recover(warehouse *w, arena *a, recovery_report *out, calve_error *err) {
    *out = (recovery_report){0};
    background_finish(w);
    ledger_entries all;
    TRY(ledger_read(w->catalog, NULL, a, &all, err));
    SCOPED(locks_release) lock_set locks = NO_LOCKS;
    calve_status status = recovery_remove_spill_files(w, a, out, err);
    /* One writer whose files cannot be removed does not hold up the others. */
    for (size_t i = 0; i < all.count; i++) {
        const ledger_entry *e = &all.items[i];
        if (i && strcmp(e->transaction_id, e[-1].transaction_id) == 0) continue;
        if (recover_writer(w, &locks, e->transaction_id, a, out, err) != CALVE_OK)
            status = error_wrap(err, "recovering a write to %s.%s", NAME_ARGS(e->table));
    }
    return status;
}
