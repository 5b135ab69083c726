#include "table/indexes.h"

#include "scan/indexer.h"
#include "table/layout.h"
#include "table/state.h"
#include "table/sweep.h"

static calve_status set_property(table *t, const char *name, const index_definition *d, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const char *key = arena_printf(&a, INDEX_PROPERTIES "%s", name), *text = d ? index_describe(d, &a) : NULL;
    TRY_ALLOC(key && (text || !d));
    return table_set_property(t, key, text, err);
}

calve_status index_store(table *t, const index_definition *d, calve_error *err) {
    return set_property(t, d->name, d, err);
}
calve_status index_remove(table *t, const char *name, calve_error *err) { return set_property(t, name, NULL, err); }

bool index_part_is_usable(const index_definition *d, const char *partition) {
    return d->usable && !text_list_has((text_list){d->unusable_parts, d->nunusable}, partition);
}

bool index_set_part_usable(index_definition *d, const char *partition, bool usable, arena *a) {
    text_list names = {usable ? d->unusable_parts : ARENA_NEW(a, const char *, d->nunusable + 1), 0};
    if (!usable && !names.items) return false;
    for (size_t i = 0; i < d->nunusable; i++)
        if (strcmp(d->unusable_parts[i], partition) != 0) names.items[names.count++] = d->unusable_parts[i];
    if (!usable) names.items[names.count++] = partition, text_list_sort(names);
    d->unusable_parts = names.items, d->nunusable = names.count;
    return true;
}

typedef struct {
    const workspace *space;
    table *table;
    arena arena;
    const placer *placer; /* NULL until it is needed */
    index_job *jobs;
    size_t njobs;
    text_list locations;
    scan_table *scan;
    indexer **indexers; /* for each thread */
} building;

static void building_end(building *b) {
    for (unsigned i = 0; b->indexers && i < b->space->budget.threads; i++) indexer_free(b->indexers[i]);
    scan_table_free(b->scan);
    arena_free(&b->arena);
}

bool index_covers_file(const index_definition *d, const table_metadata *m, const placer *p, const data_file *f,
                       arena *a, bool *out) {
    const field *fields[INDEX_MOST_COLUMNS];
    *out = d->usable && index_fields(d, &m->schema, fields); /* another engine may have dropped a column */
    int32_t number = *out && d->nunusable && p ? place_file(p, m, f).part : PLACE_UNKNOWN;
    scheme_part part;
    if (number < 0) return true;
    if (!scheme_part_at(placer_scheme(p), number, a, &part)) return false;
    *out = index_part_is_usable(d, part.name);
    return true;
}

static calve_status is_wanted(building *b, const index_definition *d, const data_file *f, bool *out, calve_error *err) {
    const table_metadata *m = table_view(b->table);
    if (!b->placer && d->nunusable) TRY(placer_of_table(m, &b->arena, &b->placer, err));
    TRY_ALLOC(index_covers_file(d, m, b->placer, f, &b->arena, out));
    return CALVE_OK;
}

static calve_status add_job(building *b, index_job job, calve_error *err) {
    bool wanted;
    TRY(is_wanted(b, job.definition, job.file, &wanted, err));
    if (!wanted) return CALVE_OK;
    job.location = index_sidecar_location(table_view(b->table), job.definition, job.file->location, &b->arena);
    index_job *slot = ARENA_PUSH(&b->arena, b->jobs, b->njobs);
    TRY_ALLOC(slot && text_list_add(&b->locations, &b->arena, job.location));
    TRY_ALLOC(job.draft = arena_printf(&b->arena, "%s.%s", job.location, b->table->tx->id.text));
    *slot = job;
    return CALVE_OK;
}

static calve_status run_job(void *context, unsigned worker, size_t index, calve_error *err) {
    building *b = context;
    if (!b->indexers[worker]) TRY_ALLOC(b->indexers[worker] = indexer_new(b->scan, &b->space->budget));
    return indexer_run(b->indexers[worker], &b->jobs[index], err);
}

static bool has_index(index_list all, const char *id) {
    while (all.count && strcmp(all.items[all.count - 1].id, id) != 0) all.count--;
    return all.count > 0;
}

/* The sidecars of a committed file and a committed index carry nothing of this transaction in their names. If the index
 * has been dropped meanwhile, they may have come too late to go with it. */
static calve_status remove_latecomers(building *b, calve_error *err) {
    transaction *tx = b->table->tx;
    table_metadata *latest = NULL;
    index_list now = {0};
    for (const index_job *job = b->jobs; job < b->jobs + b->njobs; job++) {
        if (layout_name_carries(strrchr(job->location, '/'), tx->id.text)) continue;
        if (!latest) {
            TRY(transaction_load(tx, b->table->pinned_name, b->table->pinned, &latest, err));
            if (!latest || latest == b->table->pinned) return CALVE_OK;
            TRY(indexes_read(latest, &b->arena, &now, err));
        }
        if (!has_index(now, job->definition->id)) TRY(storage_remove(job->location, err));
    }
    return CALVE_OK;
}

static calve_status run_jobs(building *b, calve_error *err) {
    if (!b->njobs) return CALVE_OK;
    const table_metadata *m = table_view(b->table);
    const scan_source source = {table_name(b->table).name, m, &m->schema, .progress = b->space->progress};
    TRY(table_check_writable(b->table, err));
    TRY(transaction_enter(b->table->tx, &b->table, 1, err));
    TRY(scan_table_new(&source, &b->scan, err));
    TRY_ALLOC(b->indexers = ARENA_NEW(&b->arena, indexer *, b->space->budget.threads));
    TRY(threads_for(b->space->budget.threads, b->njobs, run_job, b, err));
    TRY(storage_sync(b->locations.items, b->locations.count, err));
    return remove_latecomers(b, err);
}

calve_status indexes_build(const workspace *space, table *t, index_list indexes, const data_file *files, size_t count,
                           sidecar_choice which, calve_error *err) {
    SCOPED(building_end) building b = {.space = space, .table = t};
    for (size_t i = 0; i < indexes.count; i++)
        for (size_t f = 0; f < count; f++)
            TRY(add_job(&b, (index_job){&files[f], &indexes.items[i], .keeps_existing = which == SIDECARS_MISSING},
                        err));
    return run_jobs(&b, err);
}

calve_status index_build_or_link(const workspace *space, table *t, const index_definition *d, const data_file *files,
                                 const char *const *inherited, size_t count, calve_error *err) {
    SCOPED(building_end) building b = {.space = space, .table = t};
    for (size_t f = 0; f < count; f++)
        TRY(add_job(&b, (index_job){&files[f], d, .inherited = inherited ? inherited[f] : NULL}, err));
    return run_jobs(&b, err);
}

calve_status indexes_build_in(const workspace *space, table *t, index_list indexes, const partition_choice *choice,
                              sidecar_choice which, calve_error *err) {
    if (!indexes.count) return CALVE_OK;
    SCOPED(arena_free) arena a = {0};
    holdings found;
    TRY(holdings_find(space, t, choice, &a, &found, err));
    data_file *files = ARENA_NEW(&a, data_file, found.count);
    TRY_ALLOC(files);
    for (size_t i = 0; i < found.count; i++) files[i] = found.items[i].file;
    return indexes_build(space, t, indexes, files, found.count, which, err);
}

/* The folder is listed after the commit, since older snapshots' files have sidecars too, and a rebuild may add more. */
calve_status index_release(table *t, const index_definition *d, calve_error *err) {
    arena *kept = &t->tx->memory;
    TRY(table_rely_on_rows(t, err));
    const char *pattern = arena_printf(kept, "%s/" SWEEP_SIDECARS "%s", t->pinned->location, d->id);
    TRY_ALLOC(text_list_add(&t->released, kept, pattern));
    return CALVE_OK;
}

calve_status index_release_in(const workspace *space, table *t, const index_definition *d,
                              const partition_choice *choice, calve_error *err) {
    arena *kept = &t->tx->memory;
    SCOPED(arena_free) arena a = {0};
    holdings found;
    TRY(holdings_find(space, t, choice, &a, &found, err));
    for (size_t i = 0; i < found.count; i++)
        TRY_ALLOC(text_list_add(&t->released, kept,
                                index_sidecar_location(t->pinned, d, found.items[i].file.location, kept)));
    return CALVE_OK;
}

calve_status indexes_add_sidecars(const table_metadata *m, text_list *locations, arena *a, calve_error *err) {
    index_list all = {0};
    if (locations->count) TRY(indexes_read(m, a, &all, err));
    for (size_t f = 0, count = all.count ? locations->count : 0; f < count; f++) {
        const char *relative = layout_relative(m->location, locations->items[f]);
        if (relative && !layout_within(DATA_FOLDER, relative)) continue;
        for (size_t i = 0; i < all.count; i++)
            TRY_ALLOC(text_list_add(locations, a, index_sidecar_location(m, &all.items[i], locations->items[f], a)));
    }
    return CALVE_OK;
}

static bool check_layer(const index_definition *d, int at, const batch *rows, fault_list *faults) {
    const column *c = &rows->columns[at];
    size_t row = index_layer_find_stray(d->layer, c, 0);
    if (row == c->rows) return true;
    const bool *known = fault_rows(faults, rows->rows);
    const char *reason = arena_printf(
        faults->arena, "the geometry is no %s, as the layer_gtype of the index %s requires", d->layer->name, d->name);
    for (; known && row < c->rows; row = index_layer_find_stray(d->layer, c, row + 1))
        if (!known[row]) fault_add(faults, (fault){(uint32_t)row, at, .reason = reason, .number = ORA_WRONG_LAYER});
    return known && !faults->failed;
}

bool indexes_check_layers(index_list indexes, const schema *columns, const batch *rows, fault_list *faults) {
    for (size_t i = 0; i < indexes.count; i++) {
        const index_definition *d = &indexes.items[i];
        const field *f;
        if (d->layer && index_fields(d, columns, &f) && !check_layer(d, (int)(f - columns->fields), rows, faults))
            return false;
    }
    return true;
}
