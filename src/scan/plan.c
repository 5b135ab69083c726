#include "scan/lookup.h"

#include <stdlib.h>

typedef struct {
    plan *plan;
    scan_part *parts;
    size_t nparts;
    delete_file *deletes;
    size_t ndeletes;
} planner;

calve_status scan_table_new(const scan_source *source, scan_table **out, calve_error *err) {
    scan_table *t = calloc(1, sizeof *t);
    TRY_ALLOC(t);
    t->source = *source;
    if (metadata_name_mapping(source->metadata, &t->arena, &t->mapping, err) != CALVE_OK)
        return scan_table_free(t), err->code;
    *out = t;
    return CALVE_OK;
}

void scan_table_free(scan_table *t) {
    if (!t) return;
    location_set_free(&t->locations);
    arena_free(&t->arena);
    free(t);
}

const scan_file *scan_table_file(const scan_table *t, size_t number) { return &t->files[number]->about; }

static bool keep_file(scan_table *t, const data_file *from, data_file *to) {
    data_file bare = *from;
    bare.stats = NULL, bare.nstats = 0, bare.split_offsets = NULL, bare.nsplits = 0;
    return data_file_keep(t->source.metadata, &bare, &t->arena, to);
}

/* NULL when memory runs out. */
static const table_file *number_file(scan_table *t, const manifest_entry *entry) {
    size_t number = location_set_find(&t->locations, entry->file.location);
    if (number != SIZE_MAX) return t->files[number];
    table_file *f = ARENA_NEW(&t->arena, table_file, 1);
    table_file **slot = f && keep_file(t, &entry->file, &f->file) ? ARENA_PUSH(&t->arena, t->files, t->nfiles) : NULL;
    if (!slot) return NULL;
    if (!location_set_add(&t->locations, f->file.location)) return t->nfiles--, NULL;
    f->about =
        (scan_file){t->nfiles - 1, f->file.location, (uint64_t)f->file.rows, (uint64_t)f->file.size_bytes, false};
    f->sequence_number = entry->sequence_number;
    return *slot = f;
}

static calve_status visit_data(planner *p, manifest_entry *entry, calve_error *err) {
    if (entry->file.rows < 0)
        return error_set(err, CALVE_EDATA, "the manifest entry of %s has no row count", entry->file.location);
    p->plan->files++;
    match found;
    TRY(filter_match_file(&p->plan->filter, entry, &found, err));
    if (found == MATCH_NONE) return CALVE_OK;
    const table_file *f = number_file(p->plan->table, entry);
    scan_part *part = f ? ARENA_PUSH(&p->plan->arena, p->parts, p->nparts) : NULL;
    TRY_ALLOC(part);
    *part = (scan_part){.file = &f->about, .whole = found == MATCH_ALL};
    return CALVE_OK;
}

/* The one data file that position deletes are for, where their bounds show that. */
static calve_status find_referenced(manifest_entry *entry, arena *a, const char **out, calve_error *err) {
    TRY(manifest_entry_stats(entry, err));
    for (size_t i = 0; i < entry->file.nstats; i++) {
        const column_stats *s = &entry->file.stats[i];
        if (s->field_id == DELETED_PATH_FIELD_ID && !s->lower.null && !s->upper.null &&
            span_equal(s->lower.bytes, s->upper.bytes))
            TRY_ALLOC(*out = arena_copy(a, s->lower.bytes));
    }
    return CALVE_OK;
}

static calve_status visit_deletes(planner *p, manifest_entry *entry, calve_error *err) {
    scan_table *t = p->plan->table;
    delete_file *d = ARENA_PUSH(&t->arena, p->deletes, p->ndeletes);
    TRY_ALLOC(d && keep_file(t, &entry->file, &d->file));
    d->sequence_number = entry->sequence_number;
    if (d->file.content != CONTENT_POSITION_DELETES || d->file.referenced_file) return CALVE_OK;
    return find_referenced(entry, &t->arena, &d->file.referenced_file, err);
}

static calve_status visit(void *context, manifest_entry *entry, calve_error *err) {
    planner *p = context;
    TRY(progress_check(p->plan->table->source.progress, err));
    return (entry->file.content == CONTENT_DATA ? visit_data : visit_deletes)(p, entry, err);
}

/* A delete file has the partition of the data that it applies to, or none, so the same test serves both kinds. */
static bool wants(void *context, const manifest_file *manifest) {
    plan *p = ((planner *)context)->plan;
    bool wanted = filter_wants_manifest(&p->filter, manifest);
    p->manifests++, p->manifests_read += wanted;
    if (!wanted && !manifest->deletes)
        p->files += (uint64_t)MAX(manifest->files[ENTRY_ADDED], 0) + (uint64_t)MAX(manifest->files[ENTRY_EXISTING], 0);
    return wanted;
}

static int part_order(const void *first, const void *second) {
    const table_file *a = part_file(first), *b = part_file(second);
    if (a->sequence_number != b->sequence_number) return a->sequence_number < b->sequence_number ? -1 : 1;
    return (a->about.number > b->about.number) - (a->about.number < b->about.number);
}

static void sum_up(plan *p, const scan_part *parts, size_t count) {
    p->about = (scan_plan){.parts = parts, .count = count, .exact = true};
    for (size_t i = 0; i < count; i++) {
        p->about.rows += parts[i].file->rows;
        p->about.exact &= parts[i].whole && !parts[i].file->has_deletes;
    }
}

static calve_status find_parts(plan *p, const scan_condition *conditions, size_t count, calve_error *err) {
    const scan_source *source = &p->table->source;
    TRY(filter_new(source->metadata, source->columns, conditions, count, &p->arena, &p->filter, err));
    TRY(lookup_choose(p, conditions, count, err));
    planner found = {.plan = p};
    const file_visitor visitor = {wants, visit, &found};
    TRY(source->walk ? source->walk(source->context, &visitor, err)
                     : snapshot_walk(source->metadata, source->snapshot, &visitor, err));
    TRY(deletes_assign(p->table, found.deletes, found.ndeletes, err));
    if (found.nparts) qsort(found.parts, found.nparts, sizeof *found.parts, part_order);
    sum_up(p, found.parts, found.nparts);
    return CALVE_OK;
}

calve_status scan_plan_new(scan_table *t, const scan_condition *conditions, size_t count, scan_plan **out,
                           calve_error *err) {
    plan *p = calloc(1, sizeof *p);
    TRY_ALLOC(p);
    p->table = t;
    if (find_parts(p, conditions, count, err) != CALVE_OK) {
        scan_plan_free(&p->about);
        return error_wrap(err, "%s", t->source.name);
    }
    *out = &p->about;
    return CALVE_OK;
}

calve_status scan_plan_of_parts(scan_table *t, const scan_part *parts, size_t count, scan_plan **out,
                                calve_error *err) {
    plan *p = calloc(1, sizeof *p);
    TRY_ALLOC(p);
    scan_part *copies = ARENA_NEW(&p->arena, scan_part, count);
    if (!copies) return scan_plan_free(&p->about), error_no_memory(err);
    for (size_t i = 0; i < count; i++) copies[i] = parts[i];
    p->table = t, p->files = count;
    sum_up(p, copies, count);
    *out = &p->about;
    return CALVE_OK;
}

void scan_plan_keep(scan_plan *p, const scan_part *parts, size_t count) {
    scan_part *own = (scan_part *)p->parts;
    for (size_t i = 0; i < count; i++) own[i] = parts[i];
    sum_up((plan *)p, own, count);
}

void scan_plan_free(scan_plan *p) {
    if (!p) return;
    arena_free(&((plan *)p)->arena);
    free(p);
}
