#include "table/maintenance/strays.h"

#include "base/clock.h"
#include "iceberg/location_set.h"
#include "iceberg/reach.h"
#include "table/layout.h"
#include "table/retention.h"
#include "table/state.h"
#include "table/sweep.h"

/* Files are compared by their names alone, which are unique, since one folder can be spelt in many ways. */
typedef struct {
    table *table;
    arena arena;
    table_metadata *latest;
    index_list indexes;
    text_list writers;
    location_set needed;
    text_list unused_history;
} search;

static void search_end(search *s) {
    location_set_free(&s->needed);
    arena_free(&s->arena);
}

static const char *name_of(const char *location) {
    const char *slash = strrchr(location, '/');
    return slash ? slash + 1 : location;
}

static calve_status note_needed(void *context, reach_kind kind, const char *location, calve_error *err) {
    search *s = context;
    if (location_set_has(&s->needed, name_of(location))) return CALVE_OK;
    TRY_ALLOC(location_set_add(&s->needed, name_of(location)));
    arena_mark mark = arena_here(&s->arena);
    for (size_t i = 0; kind == REACH_DATA && i < s->indexes.count; i++) {
        const char *sidecar = index_sidecar_location(s->latest, &s->indexes.items[i], location, &s->arena);
        TRY_ALLOC(sidecar && location_set_add(&s->needed, name_of(sidecar)));
    }
    arena_rewind(&s->arena, mark);
    return CALVE_OK;
}

static calve_status find_writers(search *s, calve_error *err) {
    ledger_entries all;
    TRY(ledger_read(s->table->tx->catalog, NULL, &s->arena, &all, err));
    for (const ledger_entry *e = all.items; e < all.items + all.count; e++)
        if (strcmp(e->table_uuid, s->table->pinned->uuid) == 0)
            TRY_ALLOC(text_list_add(&s->writers, &s->arena, e->transaction_id));
    return CALVE_OK;
}

static calve_status find_needed(search *s, calve_error *err) {
    table *t = s->table;
    TRY(transaction_load(t->tx, t->pinned_name, t->pinned, &s->latest, err));
    if (!s->latest || !text_equal(s->latest->uuid, t->pinned->uuid))
        return error_set(err, CALVE_ECONFLICT, "another writer has dropped or replaced it");
    TRY(indexes_read(s->latest, &s->arena, &s->indexes, err));
    calve_status status = reach_all(s->latest, &(reach_visitor){.visit = note_needed, .context = s}, err);
    if (status == CALVE_OK) status = history_unused(t, s->latest, &s->unused_history, err);
    if (status != CALVE_OK) {
        table_metadata *now;
        calve_error second;
        if (transaction_load(t->tx, t->pinned_name, s->latest, &now, &second) == CALVE_OK && now != s->latest)
            return error_set(err, CALVE_ECONFLICT, "its snapshots expire faster than they can be read");
        if (status == CALVE_ENOTFOUND) err->code = CALVE_EIO;
        return error_wrap(err, "cannot tell which files it needs, so none was removed");
    }
    for (size_t i = 0; i < s->unused_history.count; i++)
        s->unused_history.items[i] = name_of(s->unused_history.items[i]);
    text_list_sort(s->unused_history);
    return CALVE_OK;
}

/* Each gathering of statistics removes the files of earlier ones. */
static bool is_needed(const search *s, const char *name) {
    uuid_text head;
    if (layout_is_history_file(s->latest, name, &head)) return !text_list_has(s->unused_history, name);
    if (text_equal(strrchr(name, '.'), STATISTICS_SUFFIX) && property_find(s->latest->properties, STATISTICS_PROPERTY))
        return true;
    for (size_t i = 0; i < s->writers.count; i++)
        if (layout_name_carries(name, s->writers.items[i])) return true;
    return location_set_has(&s->needed, name);
}

calve_status strays_sweep(table *t, int64_t least_age_ms, bool dry_run, calve_maintain_report *report,
                          calve_error *err) {
    if (!retention_may_remove(t->pinned)) return CALVE_OK;
    SCOPED(search_end) search s = {.table = t};
    file_list files;
    TRY(sweep_list(t->pinned->location, &s.arena, &files, err));
    TRY(find_writers(&s, err));
    TRY(find_needed(&s, err));
    bool is_shared = t->entry.catalog || !storage_path(t->pinned->location);
    int64_t newest_ms = is_shared ? clock_epoch_us() / 1000 - least_age_ms : INT64_MAX;
    text_list strays = {0};
    uint64_t bytes = 0;
    for (const file_info *f = files.items; f < files.items + files.count; f++) {
        const char *name = name_of(f->location);
        if (!layout_is_name_of_table(name, s.latest->uuid) || is_needed(&s, name)) continue;
        if (f->modified_ns / 1000000 > newest_ms) continue;
        TRY_ALLOC(text_list_add(&strays, &s.arena, f->location));
        bytes += f->size;
    }
    for (size_t i = 0; !dry_run && i < strays.count; i++) TRY(storage_remove(strays.items[i], err));
    report->orphans_removed = strays.count, report->orphan_bytes = bytes;
    return CALVE_OK;
}
