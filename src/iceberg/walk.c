/* Visiting the live files of manifests and snapshots, and keeping them. */
#include "iceberg/manifest.h"
#include "storage/objects.h"

static calve_status visit_entries(manifest_reader *r, const file_visitor *visitor, calve_error *err) {
    for (manifest_entry *entry;;) {
        TRY(manifest_next(r, &entry, err));
        if (!entry) return CALVE_OK;
        if (entry->status != ENTRY_DELETED) TRY(visitor->visit(visitor->context, entry, err));
    }
}

static bool is_wanted(const manifest_file *manifest, const file_visitor *visitor) {
    return !manifest_is_spent(manifest) && (!visitor->wants || visitor->wants(visitor->context, manifest));
}

calve_status manifest_walk(const table_metadata *m, const manifest_file *manifest, const file_visitor *visitor,
                           calve_error *err) {
    if (!is_wanted(manifest, visitor)) return CALVE_OK;
    manifest_reader *r;
    TRY(manifest_open(m, manifest, &r, err));
    calve_status status = visit_entries(r, visitor, err);
    manifest_close(r);
    return status;
}

calve_status snapshot_walk(const table_metadata *m, const snapshot *s, const file_visitor *visitor, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    manifest_list list;
    TRY(manifest_list_read(s, &a, &list, err));
    file_visitor takes_all = *visitor;
    takes_all.wants = NULL;
    /* In a bucket, the more manifests have been wanted, the more of those that follow are fetched ahead. */
    for (size_t i = 0, wanted = 0, ahead = 0; i < list.count; i++) {
        if (!is_wanted(&list.items[i], visitor)) continue;
        size_t reach = 4 * wanted++, end = MIN(list.count, i + 1 + MIN(reach, OBJECTS_MOST_AHEAD));
        for (ahead = MAX(ahead, i + 1); ahead < end; ahead++)
            objects_fetch_ahead(list.items[ahead].location, (uint64_t)list.items[ahead].size_bytes);
        TRY(manifest_walk(m, &list.items[i], &takes_all, err));
    }
    return CALVE_OK;
}

/* Clears *ok when memory runs out. */
static void *copy(const void *from, size_t size, arena *a, bool *ok) {
    void *to = from ? arena_copy(a, (span){from, size}) : NULL;
    *ok &= to || !from;
    return to;
}

static const char *copy_text(const char *text, arena *a, bool *ok) {
    return copy(text, text ? strlen(text) : 0, a, ok);
}

bool data_file_keep(const table_metadata *m, const data_file *from, arena *a, data_file *to) {
    const partition_spec *spec = metadata_spec(m, from->spec_id);
    bool ok = true;
    *to = *from;
    to->location = copy_text(to->location, a, &ok);
    to->format = copy_text(to->format, a, &ok);
    to->referenced_file = copy_text(to->referenced_file, a, &ok);
    to->key_metadata.data = copy(to->key_metadata.data, to->key_metadata.size, a, &ok);
    to->partition = copy(to->partition, spec->count * sizeof *to->partition, a, &ok);
    to->stats = copy(to->stats, to->nstats * sizeof *to->stats, a, &ok);
    to->split_offsets = copy(to->split_offsets, to->nsplits * sizeof *to->split_offsets, a, &ok);
    to->equality_ids = copy(to->equality_ids, to->nequality_ids * sizeof *to->equality_ids, a, &ok);
    for (size_t i = 0; ok && i < spec->count; i++)
        if (!to->partition[i].null) ok = value_keep(metadata_partition_type(m, &spec->fields[i]), &to->partition[i], a);
    for (size_t i = 0; ok && i < to->nstats; i++)
        ok = value_keep(to->stats[i].type, &to->stats[i].lower, a) &&
             value_keep(to->stats[i].type, &to->stats[i].upper, a);
    return ok;
}
