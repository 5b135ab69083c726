/* Files are grouped by where their rows belong, and the groups that gain from it go through the pipeline in rounds,
 * each small enough to be sorted without spilling unless one group alone is larger. */
#include "table/maintenance/compact.h"

#include "table/append.h"
#include "table/arrangement.h"

typedef struct {
    scan_part part;
    int32_t spec_id;
    span tuple;
    int32_t named_part;
} candidate;

typedef struct {
    const workspace *space;
    table *table;
    const calve_maintain_options *options;
    calve_maintain_report *report;
    arena arena;
    arrangement arrangement;
    uint64_t target_bytes;
    const placer *placer; /* NULL without named partitions */
    scan_table *scan;
    scan_plan *plan;
    candidate *files; /* by their numbers in the scan, and later in order of group and size */
    size_t count;
    scan_part *round;
    size_t nround;
    uint64_t round_bytes;
} compaction;

static void compaction_end(compaction *c) {
    scan_plan_free(c->plan);
    scan_table_free(c->scan);
    arena_free(&c->arena);
}

typedef struct {
    compaction *compaction;
    const file_visitor *planner;
    buffer key;
} walk;

/* With no conditions the planner keeps every data file, and numbers them in the order in which it meets them. */
static calve_status note_file(void *context, manifest_entry *entry, calve_error *err) {
    walk *w = context;
    compaction *c = w->compaction;
    const table_metadata *m = table_view(c->table);
    TRY(w->planner->visit(w->planner->context, entry, err));
    const data_file *f = &entry->file;
    if (f->content != CONTENT_DATA) return CALVE_OK;
    const partition_spec *spec = metadata_spec(m, f->spec_id);
    buffer_clear(&w->key);
    for (size_t i = 0; i < spec->count; i++) {
        const datatype *type = metadata_partition_type(m, &spec->fields[i]);
        if (type) value_append_key(type, &f->partition[i], &w->key);
    }
    candidate *found = ARENA_PUSH(&c->arena, c->files, c->count);
    TRY_ALLOC(found && !w->key.failed && (found->tuple.data = arena_copy(&c->arena, buffer_span(&w->key))));
    found->tuple.size = w->key.size, found->spec_id = f->spec_id;
    if (!c->placer) return CALVE_OK;
    TRY(manifest_entry_stats(entry, err));
    found->named_part = place_file(c->placer, m, f).part;
    return CALVE_OK;
}

static calve_status walk_files(void *context, const file_visitor *planner, calve_error *err) {
    walk w = {context, planner, {0}};
    calve_status status = table_walk(w.compaction->table, &(file_visitor){.visit = note_file, .context = &w}, err);
    buffer_free(&w.key);
    return status;
}

static calve_status find_candidates(compaction *c, calve_error *err) {
    const table_metadata *m = table_view(c->table);
    TRY(arrangement_read(m, &c->arena, &c->arrangement, err));
    c->target_bytes = c->options->target_file_bytes ? c->options->target_file_bytes : c->arrangement.target_file_bytes;
    if (!c->target_bytes) c->target_bytes = DEFAULT_TARGET_FILE_BYTES;
    TRY(placer_of_table(m, &c->arena, &c->placer, err));
    const scan_source source = {table_name(c->table).name,     m, &m->schema, walk_files, c,
                                .progress = c->space->progress};
    TRY(scan_table_new(&source, &c->scan, err));
    TRY(scan_plan_new(c->scan, NULL, 0, &c->plan, err));
    size_t nfiles = 0;
    for (size_t i = 0; i < c->plan->count; i++) nfiles = MAX(nfiles, c->plan->parts[i].file->number + 1);
    if (nfiles != c->count || nfiles != c->plan->count)
        return error_set(err, CALVE_EDATA, "its manifests list a file twice; run calve verify");
    for (size_t i = 0; i < c->count; i++) c->files[c->plan->parts[i].file->number].part = c->plan->parts[i];
    TRY_ALLOC(c->round = ARENA_NEW(&c->arena, scan_part, c->count));
    return CALVE_OK;
}

static int group_order(const candidate *a, const candidate *b) {
    if (a->spec_id != b->spec_id) return ORDER(a->spec_id, b->spec_id);
    if (a->named_part != b->named_part) return ORDER(a->named_part, b->named_part);
    if (a->tuple.size != b->tuple.size) return ORDER(a->tuple.size, b->tuple.size);
    return memcmp(a->tuple.data, b->tuple.data, a->tuple.size);
}

static uint64_t size_of(const candidate *f) { return f->part.file->size_bytes; }

static int by_group_and_size(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    int order = group_order(a, b);
    return order ? order : ORDER(size_of(a), size_of(b));
}

/* How many of a group's smallest files are worth joining. One of some size waits until the smaller ones add up to a
 * quarter of it, so that a trickle of small loads does not have it written again and again. */
static size_t count_small(const compaction *c, const candidate *group, size_t count) {
    size_t small = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < count && size_of(&group[i]) < c->target_bytes / 4 * 3; bytes += size_of(&group[i++]))
        if (size_of(&group[i]) < c->target_bytes / 16 || bytes >= size_of(&group[i]) / 4) small = i + 1;
    return small > 1 ? small : 0;
}

static void release_plan(scan_plan **p) { scan_plan_free(*p); }
static void release_scan(stream **s) { scan_close(*s); }

static calve_status rewrite_round(compaction *c, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    size_t ncolumns = table_view(c->table)->schema.count, *columns = columns_up_to(ncolumns, &a);
    const char **locations = ARENA_NEW(&a, const char *, c->nround);
    TRY_ALLOC(columns && locations);
    for (size_t i = 0; i < c->nround; i++) locations[i] = c->round[i].file->location;
    SCOPED(release_plan) scan_plan *plan = NULL;
    SCOPED(release_scan) stream *rows = NULL;
    SCOPED(append_release) append *into = NULL;
    TRY(scan_plan_of_parts(c->scan, c->round, c->nround, &plan, err));
    TRY(scan_open(plan, columns, ncolumns, &c->space->budget, &rows, err));
    const append_options how = {c->space->budget,
                                c->space->spill_folder,
                                c->space->progress,
                                .clustering = &c->arrangement.clustering,
                                .target_file_bytes = c->target_bytes,
                                .unchecked = true,
                                .keeps_strays = true};
    load_result result;
    TRY(append_open(table_transaction(c->table), c->table, &how, &into, err));
    TRY(load_drain(append_load(into), rows, err));
    TRY(append_finish(into, &result, err));
    bool has_deletes = false;
    for (size_t i = 0; i < c->nround; i++) has_deletes |= c->round[i].file->has_deletes;
    if (!has_deletes && result.rows_loaded != plan->rows)
        return error_set(err, CALVE_EDATA, "its files hold %llu rows where its manifests say %llu; run calve verify",
                         (unsigned long long)result.rows_loaded, (unsigned long long)plan->rows);
    c->report->files_written += result.nfiles, c->report->bytes_written += result.bytes_written;
    c->report->rows_written += result.rows_loaded;
    return table_remove(c->table, locations, c->nround, err);
}

static calve_status end_round(compaction *c, calve_error *err) {
    c->report->files_compacted += c->nround, c->report->bytes_compacted += c->round_bytes;
    if (c->nround && !c->options->dry_run) TRY(rewrite_round(c, err));
    c->nround = c->round_bytes = 0;
    return CALVE_OK;
}

static int by_age(const void *first, const void *second, void *ages) {
    const size_t *age = ages;
    return ORDER(age[((const scan_part *)first)->file->number], age[((const scan_part *)second)->file->number]);
}

calve_status compact_table(const workspace *space, table *t, const calve_maintain_options *o,
                           calve_maintain_report *report, calve_error *err) {
    enum { UNPACKED_TIMES = 8 };
    SCOPED(compaction_end) compaction c = {space, t, o, report, .count = 0};
    report->files_compacted = report->bytes_compacted = 0;
    report->files_written = report->bytes_written = report->rows_written = 0;
    TRY(find_candidates(&c, err));
    size_t *ages = ARENA_NEW(&c.arena, size_t, c.count);
    TRY_ALLOC(ages);
    for (size_t i = 0; i < c.count; i++) ages[c.plan->parts[i].file->number] = i;
    if (c.count) qsort(c.files, c.count, sizeof *c.files, by_group_and_size);
    for (size_t first = 0, end = 0; first < c.count; first = end) {
        while (end < c.count && group_order(&c.files[first], &c.files[end]) == 0) end++;
        size_t small = count_small(&c, c.files + first, end - first), start = c.nround;
        for (size_t i = first; i < end; i++) {
            if (!o->recluster && i >= first + small && !c.files[i].part.file->has_deletes) continue;
            c.round[c.nround++] = c.files[i].part;
            c.round_bytes += size_of(&c.files[i]);
        }
        /* Rows that came in order stay roughly so. */
        qsort_r(c.round + start, c.nround - start, sizeof *c.round, by_age, ages);
        if (c.round_bytes > space->budget.buffer_bytes / UNPACKED_TIMES) TRY(end_round(&c, err));
    }
    return end_round(&c, err);
}
