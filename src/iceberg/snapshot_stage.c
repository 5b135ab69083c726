/* Writing the manifests of the files that a snapshot adds, several at once. */
#include "base/threads.h"
#include "iceberg/manifest_write.h"

/* The added files of one spec and content from `first` up to `end`, which are no more than one manifest takes. */
typedef struct {
    int32_t spec_id;
    bool deletes;
    size_t first, end;
    manifest_list written;
} portion;

typedef struct {
    const table_metadata *m;
    const snapshot_change *change;
    portion *portions;
    size_t count;
    pthread_mutex_t lock; /* over these two */
    location_source locations;
    arena *arena;
} staging;

static bool is_of(const portion *p, const data_file *f) {
    return f->spec_id == p->spec_id && (f->content != CONTENT_DATA) == p->deletes;
}

static calve_status divide(staging *s, calve_error *err) {
    const snapshot_change *change = s->change;
    size_t taken = 0;
    for (size_t group = 0; group < 2 * s->m->nspecs && taken < change->nadded; group++) {
        const portion kind = {.spec_id = s->m->specs[group / 2].id, .deletes = group % 2};
        for (size_t i = 0, found = 0; i < change->nadded; i++) {
            if (!is_of(&kind, &change->added[i])) continue;
            if (found++ % MANIFEST_MOST_ENTRIES == 0) {
                portion *p = ARENA_PUSH(s->arena, s->portions, s->count);
                TRY_ALLOC(p);
                *p = kind, p->first = i;
            }
            s->portions[s->count - 1].end = i + 1, taken++;
        }
    }
    if (taken == change->nadded) return CALVE_OK;
    return error_set(err, CALVE_ECONFLICT, "the table no longer has the partition spec that the new files follow");
}

static calve_status next_in_turn(void *context, const char **location, calve_error *err) {
    staging *s = context;
    LOCKED(&s->lock);
    return s->locations.next(s->locations.context, location, err);
}

static calve_status keep_rows(staging *s, manifest_list from, manifest_list *to, calve_error *err) {
    LOCKED(&s->lock);
    TRY_ALLOC(to->items = ARENA_NEW(s->arena, manifest_file, from.count));
    for (const manifest_file *row = from.items; row < from.items + from.count; row++) {
        partition_summary *kept = ARENA_NEW(s->arena, partition_summary, row->nsummaries);
        TRY_ALLOC(kept);
        for (size_t i = 0; i < row->nsummaries; i++) {
            kept[i] = row->summaries[i];
            if (kept[i].lower.data) TRY_ALLOC(kept[i].lower.data = arena_copy(s->arena, kept[i].lower));
            if (kept[i].upper.data) TRY_ALLOC(kept[i].upper.data = arena_copy(s->arena, kept[i].upper));
        }
        to->items[to->count] = *row, to->items[to->count++].summaries = kept;
    }
    return CALVE_OK;
}

static calve_status stage_portion(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    staging *s = context;
    portion *p = &s->portions[index];
    manifest_list written = {0};
    SCOPED(arena_free) arena own = {0};
    SCOPED(manifest_writer_free)
    manifest_writer w = {s->m, p->spec_id,      p->deletes, s->change->snapshot_id, {next_in_turn, s},
                         &own, .list = &written};
    manifest_entry entry = {ENTRY_ADDED, s->change->snapshot_id, INHERITED, INHERITED, .reader = NULL};
    for (size_t i = p->first; i < p->end; i++) {
        entry.file = s->change->added[i];
        if (is_of(p, &entry.file)) TRY(manifest_writer_add(&w, &entry, err));
    }
    TRY(manifest_writer_finish(&w, err));
    return keep_rows(s, written, &p->written, err);
}

calve_status snapshot_stage(const table_metadata *m, const snapshot_change *change, location_source locations, arena *a,
                            snapshot_draft *out, calve_error *err) {
    TRY(metadata_check_writable(m, err));
    *out = (snapshot_draft){.change = *change};
    staging s = {m, change, .lock = PTHREAD_MUTEX_INITIALIZER, .locations = locations, .arena = a};
    TRY(divide(&s, err));
    TRY(threads_for(change->threads, s.count, stage_portion, &s, err));
    for (const portion *p = s.portions; p < s.portions + s.count; p++) {
        for (size_t i = 0; i < p->written.count; i++) {
            manifest_file *row = ARENA_PUSH(a, out->staged.items, out->staged.count);
            TRY_ALLOC(row);
            *row = p->written.items[i];
        }
    }
    return CALVE_OK;
}
