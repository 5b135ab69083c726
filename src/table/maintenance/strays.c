#include "table/maintenance/strays.h"

#include "base/clock.h"
#include "iceberg/location_set.h"
#include "iceberg/reach.h"
#include "table/layout.h"
#include "table/markers.h"
#include "table/neighbours.h"
#include "table/retention.h"
#include "table/state.h"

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

static bool is_being_written(const search *s, const char *name) {
    for (size_t i = 0; i < s->writers.count; i++)
        if (layout_name_carries(name, s->writers.items[i])) return true;
    return false;
}

/* Each gathering of statistics removes the files of earlier ones. */
static bool is_needed(const search *s, const char *name) {
    if (is_being_written(s, name)) return true;
    if (layout_is_history_file(s->latest, name, &(uuid_text){0})) return !text_list_has(s->unused_history, name);
    if (text_equal(strrchr(name, '.'), STATISTICS_SUFFIX))
        return property_find(s->latest->properties, STATISTICS_PROPERTY);
    return location_set_has(&s->needed, name);
}

static int64_t age_ms(int64_t time_ns) { return clock_epoch_us() / 1000 - time_ns / 1000000; }

static calve_status find_marked_writers(search *s, file_list side_files, int64_t least_age_ms, calve_error *err) {
    for (const file_info *f = side_files.items; f < side_files.items + side_files.count; f++) {
        uuid_text writer;
        if (layout_is_marker(name_of(f->location), s->table->pinned->uuid, &writer) &&
            (f->size || age_ms(f->modified_ns) < MARKER_LAPSE_MS + least_age_ms))
            TRY_ALLOC(text_list_add(&s->writers, &s->arena, arena_strdup(&s->arena, writer.text)));
    }
    return CALVE_OK;
}

calve_status strays_sweep(table *t, int64_t least_age_ms, bool dry_run, calve_maintain_report *report,
                          calve_error *err) {
    static const char *const folders[] = TABLE_FOLDERS;
    if (!retention_may_remove(t->pinned)) return CALVE_OK;
    SCOPED(search_end) search s = {.table = t};
    const char *location = t->pinned->location;
    file_list files = {0}, side_files = {0};
    upload_list uploads;
    for (size_t i = 0; i < COUNT_OF(folders); i++) TRY(sweep_list(location, folders[i], &s.arena, &files, err));
    TRY(sweep_list_uploads(location, t->pinned->uuid, &s.arena, &uploads, err));
    TRY(sweep_list(location, HISTORY_FOLDER, &s.arena, &side_files, err));
    TRY(find_marked_writers(&s, side_files, least_age_ms, err));
    TRY(find_writers(&s, err));
    TRY(find_needed(&s, err));
    neighbours found;
    TRY(neighbours_find(t->tx->catalog, location, s.latest->uuid, &found, err));
    if (found.twins > (t->entry.catalog ? 0 : 1))
        return error_set(err, CALVE_EUSAGE,
                         "it is also registered under another name, which may need what looks like orphans, so none "
                         "was removed; drop one of the two names");

    bool is_shared = t->entry.catalog || !storage_path(location);
    text_list markers = {0}, others = {0};
    report->orphans_removed = report->orphan_bytes = 0;
    for (const file_info *f = files.items; f < files.items + files.count; f++) {
        const char *name = name_of(f->location);
        if (!layout_is_name_of_table(name, s.latest->uuid) || is_needed(&s, name)) continue;
        if (is_shared && least_age_ms && age_ms(f->modified_ns) < least_age_ms) continue;
        bool is_marker = layout_is_marker(name, s.latest->uuid, &(uuid_text){0});
        TRY_ALLOC(text_list_add(is_marker ? &markers : &others, &s.arena, f->location));
        report->orphans_removed++, report->orphan_bytes += f->size;
    }
    /* Markers go first, so that a writer that wakes up finds out. */
    if (!dry_run) TRY(storage_remove_many(markers.items, markers.count, err));
    if (!dry_run) TRY(storage_remove_many(others.items, others.count, err));
    for (const unfinished_upload *u = uploads.items; u < uploads.items + uploads.count; u++) {
        if (is_being_written(&s, name_of(u->location)) || (least_age_ms && age_ms(u->started_ns) < least_age_ms))
            continue;
        if (!dry_run) TRY(objects_abort_upload(u, err));
        report->orphans_removed++;
    }
    return CALVE_OK;
}
