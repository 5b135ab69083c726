#include "iceberg/reach.h"

#include "iceberg/id_set.h"
#include "iceberg/location_set.h"
#include "iceberg/manifest.h"

static calve_status report(const reach_visitor *v, reach_kind kind, const char *location, calve_error *err) {
    return location ? v->visit(v->context, kind, location, err) : CALVE_OK;
}

static calve_status unless_missing(const reach_visitor *v, calve_status status) {
    return status == CALVE_ENOTFOUND && v->skip_missing ? CALVE_OK : status;
}

static calve_status report_file(void *context, manifest_entry *entry, calve_error *err) {
    return report(context, REACH_DATA, entry->file.location, err);
}

/* Passes over the manifests in `seen`, and adds the others. */
static calve_status report_snapshot(const table_metadata *m, const snapshot *s, location_set *seen,
                                    const reach_visitor *v, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    manifest_list list;
    TRY(unless_missing(v, manifest_list_read(s, &a, &list, err)));
    file_visitor files = {.visit = report_file, .context = (void *)v};
    for (size_t i = 0; i < list.count; i++) {
        if (location_set_has(seen, list.items[i].location)) continue;
        TRY_ALLOC(location_set_add(seen, list.items[i].location));
        TRY(unless_missing(v, manifest_walk(m, &list.items[i], &files, err)));
        TRY(report(v, REACH_MANIFEST, list.items[i].location, err));
    }
    return report(v, REACH_MANIFEST_LIST, s->manifest_list, err);
}

calve_status reach_all(const table_metadata *m, const reach_visitor *v, calve_error *err) {
    SCOPED(location_set_free) location_set seen = {0};
    for (size_t i = 0; i < m->nsnapshots; i++) TRY(report_snapshot(m, &m->snapshots[i], &seen, v, err));
    for (size_t i = 0; i < m->statistics.count; i++)
        TRY(report(v, REACH_STATISTICS, m->statistics.items[i].location, err));
    for (size_t i = 0; i < m->metadata_log.count; i++)
        TRY(report(v, REACH_METADATA, m->metadata_log.items[i].location, err));
    return report(v, REACH_METADATA, m->file, err);
}

/* Expiry gathers what the expired snapshots reach, then marks what a kept one reaches too. */
typedef struct {
    const table_metadata *m;
    const reach_visitor *visitor;
    id_set expired;
    arena arena;
    location_set found[REACH_METADATA];
    manifest_list manifests; /* the rows of found[REACH_MANIFEST] */
    location_set searched;   /* kept manifests */
} expiry;

static void expiry_free(expiry *e) {
    for (size_t kind = 0; kind < COUNT_OF(e->found); kind++) location_set_free(&e->found[kind]);
    location_set_free(&e->searched);
    arena_free(&e->arena);
}

static bool all_marked(const location_set *set) { return set->nmarked == set->count; }

static calve_status gather_manifests(expiry *e, const snapshot *s, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    manifest_list list;
    TRY(unless_missing(e->visitor, manifest_list_read(s, &a, &list, err)));
    if (s->manifest_list) TRY_ALLOC(location_set_add(&e->found[REACH_MANIFEST_LIST], s->manifest_list));
    location_set *found = &e->found[REACH_MANIFEST];
    for (size_t i = 0; i < list.count; i++) {
        TRY_ALLOC(location_set_add(found, list.items[i].location));
        if (found->count == e->manifests.count) continue;
        manifest_file *row = ARENA_PUSH(&e->arena, e->manifests.items, e->manifests.count);
        TRY_ALLOC(row);
        *row = list.items[i];
        row->location = found->members[found->count - 1].location;
        row->summaries = NULL, row->nsummaries = 0;
        if (row->key_metadata.data) TRY_ALLOC(row->key_metadata.data = arena_copy(&e->arena, row->key_metadata));
    }
    return CALVE_OK;
}

static calve_status mark_manifests(expiry *e, const snapshot *s, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    manifest_list list;
    TRY(manifest_list_read(s, &a, &list, err));
    for (size_t i = 0; i < list.count; i++) location_set_mark(&e->found[REACH_MANIFEST], list.items[i].location);
    return CALVE_OK;
}

/* A snapshot that is newer than every expired one can have their manifests only from its parent. So where that parent
 * is kept too, and is no newer than its child, reading the parent's list is enough. */
static calve_status mark_kept_manifests(expiry *e, int64_t newest_expired, calve_error *err) {
    const table_metadata *m = e->m;
    for (size_t i = 0; i < m->nsnapshots; i++) {
        const snapshot *s = &m->snapshots[i];
        if (id_set_has(e->expired, s->id)) continue;
        if (s->manifest_list) location_set_mark(&e->found[REACH_MANIFEST_LIST], s->manifest_list);
        if (all_marked(&e->found[REACH_MANIFEST])) continue;
        const snapshot *parent = i > 0 && s[-1].id == s->parent_id ? s - 1 : metadata_snapshot(m, s->parent_id);
        bool inherits = parent && !id_set_has(e->expired, parent->id) && s->sequence_number > newest_expired &&
                        s->sequence_number > parent->sequence_number;
        if (!inherits) TRY(mark_manifests(e, s, err));
    }
    return CALVE_OK;
}

static calve_status gather_file(void *context, manifest_entry *entry, calve_error *err) {
    TRY_ALLOC(location_set_add(context, entry->file.location));
    return CALVE_OK;
}

static calve_status mark_file(void *context, manifest_entry *entry, calve_error *err) {
    (void)err;
    location_set_mark(context, entry->file.location);
    return CALVE_OK;
}

/* Searches the manifests that the snapshot wrote itself, or the others, until every file is known to be kept. */
static calve_status search_manifests(expiry *e, const snapshot *s, manifest_list list, bool own, calve_error *err) {
    location_set *files = &e->found[REACH_DATA];
    for (size_t i = 0; i < list.count && !all_marked(files); i++) {
        const manifest_file *row = &list.items[i];
        if ((row->added_snapshot_id == s->id) != own || location_set_has(&e->searched, row->location)) continue;
        TRY_ALLOC(location_set_add(&e->searched, row->location));
        TRY(manifest_walk(e->m, row, &(file_visitor){.visit = mark_file, .context = files}, err));
    }
    return CALVE_OK;
}

/* A file can be added again after its removal, by a cherry-pick for one, so it is dead only once every kept snapshot
 * has been searched. But the files of merged manifests are all in what the next snapshot wrote, so that goes first. */
static calve_status mark_kept_files(expiry *e, bool children, calve_error *err) {
    for (size_t i = 0; i < e->m->nsnapshots && !all_marked(&e->found[REACH_DATA]); i++) {
        const snapshot *s = &e->m->snapshots[i];
        if (id_set_has(e->expired, s->id) || id_set_has(e->expired, s->parent_id) != children) continue;
        SCOPED(arena_free) arena a = {0};
        manifest_list list;
        TRY(manifest_list_read(s, &a, &list, err));
        TRY(search_manifests(e, s, list, true, err));
        TRY(search_manifests(e, s, list, false, err));
    }
    return CALVE_OK;
}

static calve_status find_dead_files(expiry *e, calve_error *err) {
    file_visitor gather = {.visit = gather_file, .context = &e->found[REACH_DATA]};
    for (size_t i = 0; i < e->manifests.count; i++)
        if (!e->found[REACH_MANIFEST].members[i].marked)
            TRY(unless_missing(e->visitor, manifest_walk(e->m, &e->manifests.items[i], &gather, err)));
    TRY(mark_kept_files(e, true, err));
    return mark_kept_files(e, false, err);
}

static calve_status find_dead_statistics(expiry *e, calve_error *err) {
    metadata_entries all = e->m->statistics;
    for (size_t i = 0; i < all.count; i++) {
        TRY_ALLOC(location_set_add(&e->found[REACH_STATISTICS], all.items[i].location));
        if (!id_set_has(e->expired, all.items[i].snapshot_id))
            location_set_mark(&e->found[REACH_STATISTICS], all.items[i].location);
    }
    return CALVE_OK;
}

calve_status reach_expired(const table_metadata *m, const int64_t *ids, size_t count, const reach_visitor *v,
                           calve_error *err) {
    SCOPED(expiry_free) expiry e = {.m = m, .visitor = v};
    TRY_ALLOC(id_set_of(ids, count, &e.arena, &e.expired));
    int64_t newest = 0;
    for (size_t i = 0; i < m->nsnapshots; i++) {
        if (!id_set_has(e.expired, m->snapshots[i].id)) continue;
        newest = MAX(newest, m->snapshots[i].sequence_number);
        TRY(gather_manifests(&e, &m->snapshots[i], err));
    }
    TRY(mark_kept_manifests(&e, newest, err));
    TRY(find_dead_files(&e, err));
    TRY(find_dead_statistics(&e, err));
    for (reach_kind kind = 0; kind < COUNT_OF(e.found); kind++)
        for (size_t i = 0; i < e.found[kind].count; i++)
            if (!e.found[kind].members[i].marked) TRY(report(v, kind, e.found[kind].members[i].location, err));
    return CALVE_OK;
}
