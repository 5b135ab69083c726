#include "iceberg/snapshot.h"

#include "base/random.h"
#include "iceberg/location_set.h"
#include "iceberg/manifest_write.h"
#include "iceberg/merge_plan.h"
#include "iceberg/summary.h"
#include "storage/storage.h"

int64_t snapshot_new_id(void) {
    uint64_t bits;
    random_bytes(&bits, sizeof bits);
    return (int64_t)(bits % INT64_MAX) + 1;
}

/* One attempt to put a draft on top of the current snapshot. */
typedef struct {
    table_metadata *m;
    const snapshot_change *change;
    location_source locations;
    arena arena;
    location_set to_remove; /* marked once found */
    int64_t oldest_data;    /* the lowest sequence number of the data files that stay */
    tally removed;
    bool found;              /* by probe */
    manifest_writer *writer; /* for carry */
} attempt;

static void attempt_free(attempt *t) {
    arena_free(&t->arena);
    location_set_free(&t->to_remove);
}

static calve_status push(attempt *t, manifest_list *list, const manifest_file *manifest, calve_error *err) {
    manifest_file *to = ARENA_PUSH(&t->arena, list->items, list->count);
    TRY_ALLOC(to);
    *to = *manifest;
    return CALVE_OK;
}

/* The one data file that a delete file applies to, or NULL if there may be several. */
static calve_status find_target(manifest_entry *e, buffer *text, const char **out, calve_error *err) {
    *out = e->file.referenced_file;
    if (*out || e->file.content != CONTENT_POSITION_DELETES) return CALVE_OK;
    TRY(manifest_entry_stats(e, err));
    for (size_t i = 0; i < e->file.nstats; i++) {
        const column_stats *s = &e->file.stats[i];
        if (s->field_id != DELETED_PATH_FIELD_ID || s->lower.null || value_compare(s->type, &s->lower, &s->upper))
            continue;
        buffer_append(text, s->lower.bytes.data, s->lower.bytes.size);
        TRY_ALLOC(*out = buffer_string(text));
    }
    return CALVE_OK;
}

/* A delete file goes when its one data file goes, or when all the data is too new for it (table spec: Scan
 * Planning). One that came after the removed files were read would have its rows come back. */
static calve_status judge_deletes(attempt *t, manifest_entry *e, bool *goes, calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    const char *target;
    TRY(find_target(e, &text, &target, err));
    bool target_goes = target && location_set_has(&t->to_remove, target);
    int64_t committed = MAX(e->sequence_number, e->file_sequence_number);
    if (committed > t->change->read_sequence_number && (target_goes || !target))
        return error_set(err, CALVE_ECONFLICT, "another writer has deleted rows that this change may have rewritten");
    *goes = target_goes || e->sequence_number < t->oldest_data ||
            (e->sequence_number == t->oldest_data && e->file.content == CONTENT_EQUALITY_DELETES);
    return CALVE_OK;
}

static calve_status judge(attempt *t, manifest_entry *e, bool *goes, calve_error *err) {
    *goes = t->change->remove_all;
    if (e->file.content != CONTENT_DATA)
        return !*goes && t->to_remove.count ? judge_deletes(t, e, goes, err) : CALVE_OK;
    *goes |= location_set_mark(&t->to_remove, e->file.location);
    if (!*goes) t->oldest_data = MIN(t->oldest_data, e->sequence_number);
    return CALVE_OK;
}

static calve_status probe(void *context, manifest_entry *e, calve_error *err) {
    attempt *t = context;
    return t->found ? CALVE_OK : judge(t, e, &t->found, err);
}

static calve_status carry(void *context, manifest_entry *e, calve_error *err) {
    attempt *t = context;
    bool goes;
    TRY(judge(t, e, &goes, err));
    TRY(manifest_entry_stats(e, err));
    e->status = goes ? ENTRY_DELETED : ENTRY_EXISTING;
    if (goes) {
        e->snapshot_id = t->change->snapshot_id;
        tally_file(&t->removed, &e->file);
    }
    return manifest_writer_add(t->writer, e, err);
}

/* Writes the live entries of these manifests, which share a spec and a content, into new ones at the end of `to`. */
static calve_status rewrite(attempt *t, manifest_list from, const size_t *chosen, size_t count, manifest_list *to,
                            calve_error *err) {
    const manifest_file *first = &from.items[chosen[0]];
    SCOPED(manifest_writer_free)
    manifest_writer w = {t->m,         first->spec_id, first->deletes, t->change->snapshot_id,
                         t->locations, &t->arena,      .list = to};
    calve_status status = CALVE_OK;
    t->writer = &w;
    for (size_t i = 0; i < count && status == CALVE_OK; i++)
        status = manifest_walk(t->m, &from.items[chosen[i]], &(file_visitor){.visit = carry, .context = t}, err);
    t->writer = NULL;
    return status == CALVE_OK ? manifest_writer_finish(&w, err) : status;
}

static calve_status count_entry(void *context, manifest_entry *e, calve_error *err) {
    (void)err;
    manifest_file *counted = context;
    counted->spec_id = e->file.spec_id;
    counted->files[e->status]++;
    counted->rows[e->status] = count_sum(counted->rows[e->status], e->file.rows);
    return CALVE_OK;
}

/* A table upgraded from version 1 may lack what a version 2 list requires. */
static calve_status complete_row(const table_metadata *m, manifest_file *row, calve_error *err) {
    bool whole = row->spec_id >= 0;
    for (entry_status s = 0; s < ENTRY_STATUSES; s++) whole &= row->files[s] >= 0 && row->rows[s] >= 0;
    if (whole) return CALVE_OK;
    manifest_file counted = *row;
    memset(counted.files, 0, sizeof counted.files);
    memset(counted.rows, 0, sizeof counted.rows);
    TRY(manifest_walk(m, row, &(file_visitor){.visit = count_entry, .context = &counted}, err));
    file_info about;
    TRY(storage_stat(row->location, &about, err));
    *row = counted;
    row->size_bytes = (int64_t)about.size;
    return CALVE_OK;
}

static calve_status read_base(attempt *t, manifest_list *out, calve_error *err) {
    TRY(manifest_list_read(t->m->current, &t->arena, out, err));
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++) {
        TRY(complete_row(t->m, &out->items[i], err));
        if (!manifest_is_spent(&out->items[i])) out->items[kept++] = out->items[i];
    }
    out->count = kept;
    return CALVE_OK;
}

static calve_status remove_from(attempt *t, manifest_list base, bool deletes, manifest_list *to, calve_error *err) {
    for (size_t i = 0; i < base.count; i++) {
        if (base.items[i].deletes != deletes) continue;
        t->found = t->change->remove_all;
        if (!t->found) TRY(manifest_walk(t->m, &base.items[i], &(file_visitor){.visit = probe, .context = t}, err));
        TRY(t->found ? rewrite(t, base, &i, 1, to, err) : push(t, to, &base.items[i], err));
    }
    return CALVE_OK;
}

static calve_status remove_files(attempt *t, manifest_list base, manifest_list *to, calve_error *err) {
    for (size_t i = 0; i < t->change->nremoved; i++) TRY_ALLOC(location_set_add(&t->to_remove, t->change->removed[i]));
    TRY(remove_from(t, base, false, to, err));
    for (size_t i = 0; i < t->to_remove.count; i++)
        if (!t->to_remove.members[i].marked)
            return error_set(err, CALVE_ECONFLICT, "another writer has removed %s", t->to_remove.members[i].location);
    return remove_from(t, base, true, to, err);
}

static void leave_out(manifest_list *list, const size_t *chosen, size_t count) {
    size_t kept = 0;
    for (size_t i = 0, next = 0; i < list->count; i++) {
        if (next < count && chosen[next] == i)
            next++;
        else
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

/* Takes the small manifests out of `old`, and merges them into `to` unless that is NULL. */
static calve_status merge_all(attempt *t, manifest_list *old, manifest_list *to, calve_error *err) {
    size_t *chosen = ARENA_NEW(&t->arena, size_t, old->count);
    TRY_ALLOC(chosen);
    for (size_t count; (count = merge_plan_all(t->m, *old, chosen)); leave_out(old, chosen, count))
        if (to) TRY(rewrite(t, *old, chosen, count, to, err));
    return CALVE_OK;
}

calve_status snapshot_count_small_manifests(const table_metadata *m, size_t *count, calve_error *err) {
    SCOPED(attempt_free) attempt t = {.m = (table_metadata *)m};
    manifest_list list;
    TRY(read_base(&t, &list, err));
    *count = list.count;
    TRY(merge_all(&t, &list, NULL, err));
    *count -= list.count;
    return CALVE_OK;
}

/* Only manifests of earlier snapshots are merged, since this one's record what it adds and removes. */
static calve_status merge_into(attempt *t, manifest_list from, manifest_list *to, calve_error *err) {
    manifest_list old = {0};
    for (size_t i = 0; i < from.count; i++)
        TRY(push(t, from.items[i].sequence_number == INHERITED ? to : &old, &from.items[i], err));
    if (t->change->merges_all) TRY(merge_all(t, &old, to, err));
    size_t chosen[MERGE_MOST], count = merge_plan(t->m, old, chosen), next = 0;
    for (size_t i = 0; i < old.count; i++) {
        if (next == count || chosen[next] != i)
            TRY(push(t, to, &old.items[i], err));
        else if (next++ == 0)
            TRY(rewrite(t, old, chosen, count, to, err));
    }
    return CALVE_OK;
}

static calve_status gather_manifests(attempt *t, manifest_list staged, manifest_list *out, calve_error *err) {
    manifest_list base, remaining = {0};
    TRY(read_base(t, &base, err));
    if (t->change->nremoved || t->change->remove_all)
        TRY(remove_files(t, base, &remaining, err));
    else
        remaining = base;
    for (size_t i = 0; i < staged.count; i++) TRY(push(t, out, &staged.items[i], err));
    return merge_into(t, remaining, out, err);
}

calve_status snapshot_apply(table_metadata *m, const snapshot_draft *draft, location_source locations,
                            calve_error *err) {
    TRY(metadata_check_writable(m, err));
    SCOPED(attempt_free)
    attempt t = {.m = m, .change = &draft->change, .locations = locations, .oldest_data = INHERITED};
    snapshot s = {.id = draft->change.snapshot_id,
                  .parent_id = m->current ? m->current->id : NO_SNAPSHOT,
                  .sequence_number = m->last_sequence_number + 1,
                  .schema_id = m->schema_id};
    manifest_list list = {0};
    TRY(gather_manifests(&t, draft->staged, &list, err));
    for (size_t i = 0; i < list.count; i++) {
        manifest_file *row = &list.items[i];
        if (row->sequence_number == INHERITED) row->sequence_number = s.sequence_number;
        if (row->min_sequence_number == INHERITED) row->min_sequence_number = s.sequence_number;
    }
    TRY(locations.next(locations.context, &s.manifest_list, err));
    TRY(manifest_list_write(m, &s, list, err));

    tally added = {0};
    for (size_t i = 0; i < draft->change.nadded; i++) tally_file(&added, &draft->change.added[i]);
    TRY_ALLOC(summary_build(&draft->change, &added, &t.removed, m->current, &t.arena, &s.summary));
    return metadata_add_snapshot(m, &s, err);
}
