#include "load/sink_parts.h"

#include <stdlib.h>

enum {
    GROUP_ROWS = 262144,
    CLUSTERED_GROUP_ROWS = 32768, /* small, so that statistics rule out most of a file */
    CLUSTERED_PAGE_ROWS = 4096,
    LEAST_BATCH_ROWS = 16384,
    MOST_BATCH_ROWS = 65536,
};

static size_t count_parts(const datatype *t) {
    size_t parts = 1;
    for (size_t i = 0; i < t->children.count; i++) parts += count_parts(&t->children.fields[i].type);
    return parts;
}

calve_status sink_new(const sink_plan *plan, sink **out, calve_error *err) {
    sink *s = malloc(sizeof *s);
    TRY_ALLOC(s);
    const clustering *by = &plan->clustering;
    *s = (sink){
        .plan = *plan,
        .parquet = {.schema = plan->schema, .page_rows = by->count ? CLUSTERED_PAGE_ROWS : 0},
        .group_rows = by->count ? CLUSTERED_GROUP_ROWS : GROUP_ROWS,
        .group_bytes = CLAMP(MIN(plan->budget.worker_bytes, plan->target_file_bytes * 2) / 4, KIB, 64 * MIB),
        .dictionary_allowance = (long long)plan->budget.dictionary_bytes,
        .partitions_lock = PTHREAD_RWLOCK_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    run_store_open(&s->store, plan->budget.buffer_bytes, plan->spill_folder);
    s->first_part = ARENA_NEW(&s->partitions_arena, size_t, plan->schema->count + 1);
    for (size_t i = 0; s->first_part && i < plan->schema->count; i++)
        s->nparts = s->first_part[i + 1] = s->nparts + count_parts(&plan->schema->fields[i].type);
    s->interners = arena_calloc(&s->partitions_arena, s->nparts, sizeof *s->interners);
    s->light = ARENA_NEW(&s->partitions_arena, bool, by->count);
    if (!s->first_part || !s->interners || !s->light) return sink_free(s), error_no_memory(err);
    for (size_t i = 0; i < by->count; i++)
        for (size_t j = 0; j < plan->spec->count; j++)
            s->light[i] |= plan->spec->fields[j].source_id == plan->schema->fields[by->columns[i]].id;
    *out = s;
    return CALVE_OK;
}

static void worker_free(const sink *s, worker *w) {
    for (size_t i = 0; i < s->nparts; i++) buffer_free(&w->caches[i].codes);
    for (size_t i = 0; i < w->groups.size / sizeof(parquet_group *); i++)
        parquet_group_free(((parquet_group **)w->groups.data)[i]);
    if (w->encoder) parquet_encoder_free(w->encoder);
    buffer_free(&w->groups);
    buffer_free(&w->bytes);
    arena_free(&w->arena);
    arena_free(&w->summaries);
    free(w);
}

void sink_free(sink *s) {
    if (!s) return;
    for (worker *w = s->workers, *next; w; w = next) {
        next = w->next;
        worker_free(s, w);
    }
    for (size_t i = 0; i < s->nbins; i++) {
        partition *p = s->bins[i]->partition;
        run_free(&s->store, s->bins[i]->runs);
        if (p->file) parquet_file_free(p->file);
        p->file = NULL;
    }
    for (size_t i = 0; s->interners && i < s->nparts; i++) interner_free(atomic_load(&s->interners[i]));
    run_store_close(&s->store);
    free(s->bins);
    free(s->slots);
    arena_free(&s->partitions_arena);
    arena_free(&s->files_arena);
    free(s);
}

/* A thread gets the scratch space that it had last, which is still in its cache. */
static worker *worker_take(sink *s) {
    LOCKED(&s->lock);
    worker *found = NULL;
    size_t count = 0;
    for (worker *w = s->workers; w; w = w->next, count++) {
        if (w->busy) continue;
        if (pthread_equal(w->last_user, pthread_self())) return w->busy = true, w;
        found = w;
    }
    if (!found || count < s->plan.budget.threads) {
        if (!(found = calloc(1, sizeof *found + s->nparts * sizeof *found->caches))) return NULL;
        found->next = s->workers;
        s->workers = found;
    }
    found->last_user = pthread_self();
    found->busy = true;
    return found;
}

static calve_status run_task(sink *s, sink_task task, void *context, size_t index, calve_error *err) {
    TRY(progress_check(s->plan.progress, err));
    worker *w = worker_take(s);
    TRY_ALLOC(w);
    calve_status status = task(s, w, context, index, err);
    arena_reset(&w->arena);
    LOCKED(&s->lock);
    w->busy = false;
    return status;
}

typedef struct {
    sink *sink;
    sink_task task;
    void *context;
} job;

static calve_status run_job(void *context, unsigned thread, size_t index, calve_error *err) {
    (void)thread;
    const job *j = context;
    return run_task(j->sink, j->task, j->context, index, err);
}

calve_status sink_for_each(sink *s, size_t count, sink_task task, void *context, calve_error *err) {
    return threads_for(s->plan.budget.threads, count, run_job, &(job){s, task, context}, err);
}

size_t sink_batch_rows(const sink *s) { return CLAMP(256 * s->nbins, LEAST_BATCH_ROWS, MOST_BATCH_ROWS); }

size_t sink_batch_bytes(const sink *s) {
    return MIN(MAX(8 * KIB * MAX(s->nbins, 1) * s->nparts, MIB), budget_batch_bytes(&s->plan.budget));
}

static interner *interner_of(sink *s, size_t part, const datatype *t) {
    interner *in = atomic_load(&s->interners[part]);
    if (in) return in;
    LOCKED(&s->lock);
    if (!atomic_load(&s->interners[part])) atomic_store(&s->interners[part], interner_new(t, &s->dictionary_allowance));
    return atomic_load(&s->interners[part]);
}

/* Leaves the column with no codes but the sink's own, since the rows will outlive their batch. */
static bool adopt(sink *s, worker *w, size_t part, const datatype *t, column *c) {
    if (type_is_bytes(t) && !t->geometry) {
        interner *in = interner_of(s, part, t);
        return in && interner_apply(in, &w->caches[part], &w->arena, c);
    }
    /* A slice of a list has entries that are not its own, perhaps far more. */
    bool is_slice = type_is_nested(t) && c->offsets && c->offsets[c->rows] - c->offsets[0] < c->children->rows;
    if (c->codes || is_slice) return column_flatten(c, &w->arena, c);
    if (!type_is_nested(t)) return true;
    const column *children = c->children;
    if (!(c->children = ARENA_NEW(&w->arena, column, t->children.count))) return false;
    part++;
    for (size_t i = 0; i < t->children.count; part += count_parts(&t->children.fields[i++].type)) {
        const datatype *member = &t->children.fields[i].type;
        column *child = memcpy(&c->children[i], &children[i], sizeof *child);
        if (child->width ? !column_flatten(child, &w->arena, child) : !adopt(s, w, part, member, child)) return false;
    }
    return true;
}

static bool adopt_columns(sink *s, worker *w, const batch *rows, batch *out) {
    s->rows_pushed += rows->rows;
    *out = (batch){rows->rows, rows->count, ARENA_NEW(&w->arena, column, rows->count)};
    for (size_t i = 0; out->columns && i < rows->count; i++) {
        out->columns[i] = rows->columns[i];
        if (!adopt(s, w, s->first_part[i], &s->plan.schema->fields[i].type, &out->columns[i])) return false;
    }
    return out->columns != NULL;
}

static const column *find_field(const column *columns, const schema *fields, int32_t id) {
    const column *found = NULL;
    for (size_t i = 0; !found && i < fields->count; i++) {
        const field *f = &fields->fields[i];
        if (f->id == id) return &columns[i];
        if (f->type.kind == TYPE_STRUCT) found = find_field(columns[i].children, &f->type.children, id);
    }
    return found;
}

/* The partition tuple, and then the cut. */
static bool partition_keys(const sink *s, const batch *rows, int32_t *cuts, arena *a, batch *keys) {
    static const datatype integers = {.kind = TYPE_INT};
    const partition_spec *spec = s->plan.spec;
    *keys = (batch){rows->rows, spec->count + (cuts != NULL), ARENA_NEW(a, column, spec->count + 1)};
    if (!keys->columns) return false;
    keys->columns[spec->count] = (column){.type = &integers, .rows = rows->rows, .width = sizeof *cuts, .values = cuts};
    for (size_t i = 0; i < spec->count; i++) {
        const column *source = find_field(rows->columns, s->plan.schema, spec->fields[i].source_id);
        if (source ? !transform_column(spec->fields[i].transform, source, a, &keys->columns[i])
                   : !column_nulls(&integers, rows->rows, a,
                                   &keys->columns[i])) /* a void transform can outlive its column */
            return false;
    }
    return true;
}

static calve_status deliver(sink *s, worker *w, void *context, size_t index, calve_error *err) {
    (void)index;
    const sink_batch *d = context;
    batch rows, keys;
    routing groups;
    TRY_ALLOC(adopt_columns(s, w, &d->rows, &rows) && partition_keys(s, &rows, d->cuts, &w->arena, &keys) &&
              route_rows(&keys, d->keep, &w->arena, &groups));
    bin **bins = ARENA_NEW(&w->arena, bin *, groups.count);
    TRY_ALLOC(bins);
    TRY(partitions_find(s, w, &keys, &groups, bins, err));
    TRY(bins_add(s, w, &rows, &groups, bins, d->order, err));
    for (size_t g = 0; g < groups.count && !s->plan.clustering.count; g++) {
        run *full = bin_take(bins[g], s->group_rows, s->group_bytes);
        if (full) TRY(encode_runs(s, w, bins[g], full, err));
    }
    arena_reset(&w->arena);
    return bins_relieve(s, w, err);
}

calve_status sink_push(sink *s, const sink_batch *b, calve_error *err) {
    return b->rows.rows ? run_task(s, deliver, (void *)b, 0, err) : CALVE_OK;
}

static calve_status write_last(sink *s, worker *w, void *context, size_t index, calve_error *err) {
    (void)context;
    bin *b = s->bins[index];
    run *runs = bin_take(b, 0, 0);
    if (runs) TRY(encode_runs(s, w, b, runs, err));
    return output_end_turn(s, w, b, err);
}

static calve_status finish_bin(void *context, unsigned thread, size_t index, calve_error *err) {
    (void)thread;
    sink *s = context;
    calve_status status = run_task(s, write_last, NULL, index, err);
    if (status != CALVE_OK) output_abandon(s->bins[index]->partition);
    return status;
}

calve_status sink_finish(sink *s, data_file **files, size_t *count, calve_error *err) {
    if (s->plan.clustering.count) TRY(cluster_split(s, err));
    for (size_t i = 0; i < s->nbins; i++) s->bins[i]->turn = s->bins[i]->partition->turns++;
    TRY(threads_for(s->plan.budget.threads, s->nbins, finish_bin, s, err));
    run_store_close(&s->store); /* every run is gone, and what comes next may need the memory */
    *files = s->files;
    *count = s->nfiles;
    return CALVE_OK;
}
