#include "load/load.h"

#include "base/threads.h"
#include "column/cast.h"
#include "load/bundle.h"

#include <inttypes.h>
#include <stdlib.h>

#define NO_ORDER UINT64_MAX

struct load {
    load_plan plan;
    sink *sink;
    _Atomic uint64_t rows_read, rows_rejected, values_rounded;
    /* Once the load is bound to fail, nothing more is written, and only batches before this one are still checked. */
    _Atomic uint64_t stop_order;

    pthread_mutex_t lock; /* over the rest, and over plan.reject */
    uint64_t first_bad_order;
    calve_error first_bad;
};

calve_status load_new(const load_plan *plan, load **out, calve_error *err) {
    load *l = malloc(sizeof *l);
    TRY_ALLOC(l);
    *l = (load){.plan = *plan, .stop_order = NO_ORDER, .lock = PTHREAD_MUTEX_INITIALIZER, .first_bad_order = NO_ORDER};
    if (sink_new(&plan->sink, &l->sink, err) != CALVE_OK) return free(l), err->code;
    *out = l;
    return CALVE_OK;
}

void load_free(load *l) {
    if (l) sink_free(l->sink);
    free(l);
}

static calve_status convert(const load *l, const batch *from, fault_list *faults, batch *to, calve_error *err) {
    const schema *columns = l->plan.sink.schema;
    *to = (batch){from->rows, columns->count, ARENA_NEW(faults->arena, column, columns->count)};
    TRY_ALLOC(to->columns);
    for (size_t i = 0; i < columns->count; i++) {
        const field *f = &columns->fields[i];
        to->columns[i] = from->columns[i];
        if (from->columns[i].type != &f->type) /* else a reader of text has converted it */
            TRY_ALLOC(cast_column(&from->columns[i], &f->type, l->plan.style, (int32_t)i, faults, faults->arena,
                                  &to->columns[i]));
        TRY(defaults_fill_nulls(l->plan.defaults, i, faults->arena, &to->columns[i], err));
        cast_check_required(&to->columns[i], f, (int32_t)i, faults);
    }
    return CALVE_OK;
}

/* The source of one batch. */
typedef struct {
    stream *stream; /* or NULL */
    unsigned worker;
    stream_batch *batch;
    batch *converted; /* is set, unless it is NULL */
    bundle *bundle;   /* or NULL */
} arrival;

static calve_status describe(const load *l, const arrival *from, const fault *f, bad_row *out, calve_error *err) {
    const fault_list *all = &from->batch->faults;
    size_t count = 1;
    while (f + count < all->items + all->count && f[count].row == f->row) count++;
    const schema *columns = l->plan.sink.schema;
    arena *a = from->batch->faults.arena;
    *out = (bad_row){.column = f->column == FAULT_WHOLE_ROW ? NULL : columns->fields[f->column].name,
                     .reason = fault_describe(f, a),
                     .number = f->number,
                     .rows = &from->batch->rows,
                     .row = f->row,
                     .faults = f,
                     .nfaults = count};
    TRY_ALLOC(out->reason);
    if (from->stream && from->stream->locate)
        return from->stream->locate(from->stream, from->worker, f->row, &out->origin, err);
    SCOPED(buffer_free) buffer json = {0};
    for (size_t i = 0; i < columns->count; i++)
        stream_print_member(columns->fields[i].name, &from->batch->rows, i, f->row, &json);
    out->origin = (stream_origin){.columnar = true, .raw = {arena_copy(a, buffer_span(&json)), json.size}};
    TRY_ALLOC(out->origin.raw.data && !json.failed);
    return CALVE_OK;
}

static void stop_after(load *l, uint64_t order) {
    uint64_t seen = l->stop_order;
    while (order < seen && !atomic_compare_exchange_weak(&l->stop_order, &seen, order)) continue;
}

static int by_row_and_column(const void *a, const void *b) {
    const fault *x = *(const fault *const *)a, *y = *(const fault *const *)b;
    if (x->row != y->row) return x->row < y->row ? -1 : 1;
    if (x->column != y->column) return x->column < y->column ? -1 : 1;
    return x < y ? -1 : x > y;
}

/* Of two faults in one value, the earlier stays first. */
static bool sort_faults(fault_list *faults) {
    const fault **order = ARENA_NEW(faults->arena, const fault *, faults->count);
    fault *sorted = ARENA_NEW(faults->arena, fault, faults->count);
    if (!order || !sorted) return false;
    for (size_t i = 0; i < faults->count; i++) order[i] = &faults->items[i];
    qsort(order, faults->count, sizeof *order, by_row_and_column);
    for (size_t i = 0; i < faults->count; i++) sorted[i] = *order[i];
    memcpy(faults->items, sorted, faults->count * sizeof *sorted);
    return true;
}

/* Rejects the rows that have faults, each for its leftmost one, and marks the others in `keep`. */
static calve_status set_aside(load *l, const arrival *from, uint8_t *keep, calve_error *err) {
    stream_batch *b = from->batch;
    bad_row *bad = ARENA_NEW(b->faults.arena, bad_row, MIN(b->faults.count, b->rows.rows));
    TRY_ALLOC(bad && sort_faults(&b->faults));
    memset(keep, 1, b->rows.rows);
    size_t count = 0;
    for (const fault *f = b->faults.items; f < b->faults.items + b->faults.count; f++) {
        if (keep[f->row] && count <= l->plan.reject_limit) TRY(describe(l, from, f, &bad[count++], err));
        keep[f->row] = 0;
    }

    LOCKED(&l->lock);
    if (b->order < l->first_bad_order) {
        l->first_bad_order = b->order;
        stream_explain(&bad->origin, bad->column, bad->reason, bad->number, &l->first_bad);
    }
    if (atomic_fetch_add(&l->rows_rejected, count) + count > l->plan.reject_limit) stop_after(l, l->first_bad_order);
    if (l->stop_order != NO_ORDER || l->plan.dry_run) return CALVE_OK;
    return l->plan.reject(l->plan.context, bad, count, b->order, err);
}

static calve_status take_batch(load *l, const arrival *from, calve_error *err) {
    stream_batch *b = from->batch;
    sink_batch converted = {.order = b->order};
    TRY(convert(l, &b->rows, &b->faults, &converted.rows, err));
    if (from->converted) *from->converted = converted.rows;
    if (l->plan.check) TRY(l->plan.check(l->plan.context, &converted, &b->faults, err));
    TRY_ALLOC(!b->faults.failed);
    if (b->faults.count) {
        uint8_t *keep = arena_padded(b->faults.arena, b->rows.rows, 1);
        TRY_ALLOC(converted.keep = keep);
        TRY(set_aside(l, from, keep, err));
    }
    l->rows_read += b->rows.rows;
    l->values_rounded += b->faults.rounded;
    if (l->plan.sink.progress) l->plan.sink.progress->rows_read += b->rows.rows;
    if (l->stop_order != NO_ORDER || l->plan.dry_run) return progress_check(l->plan.sink.progress, err);
    if (l->plan.divert) return l->plan.divert(l->plan.context, &converted, b->faults.arena, err);
    return from->bundle ? bundle_push(from->bundle, &converted, b->stretch, err) : sink_push(l->sink, &converted, err);
}

static calve_status check_limit(load *l, calve_error *err) {
    if (l->rows_rejected <= l->plan.reject_limit) return CALVE_OK;
    LOCKED(&l->lock);
    *err = l->first_bad;
    if (l->plan.reject_limit == 0) return err->code;
    return error_wrap(err, "there are more bad rows than the reject limit of %" PRIu64 "; the first",
                      l->plan.reject_limit);
}

calve_status load_push(load *l, const batch *rows, uint64_t order, arena *a, calve_error *err) {
    return load_push_judged(l, rows, order, &(load_verdict){.faults.arena = a}, err);
}

calve_status load_push_judged(load *l, const batch *rows, uint64_t order, load_verdict *verdict, calve_error *err) {
    stream_batch b = {.rows = *rows, .faults = verdict->faults, .order = order};
    TRY(take_batch(l, &(arrival){.batch = &b, .converted = &verdict->converted}, err));
    verdict->faults = b.faults;
    return check_limit(l, err);
}

bool load_wants_order(const load *l) { return l->plan.in_order; }

typedef struct {
    load *load;
    stream *stream;
    atomic_bool broken;
} drain;

static calve_status pull(drain *d, unsigned worker, arena *a, calve_error *err) {
    load *l = d->load;
    SCOPED(bundle_free) bundle small = {.sink = l->sink, .plan = &l->plan.sink};
    while (!d->broken) {
        arena_reset(a);
        stream_batch b = {.max_rows = sink_batch_rows(l->sink),
                          .max_bytes = sink_batch_bytes(l->sink),
                          .bundles = true,
                          .faults.arena = a};
        TRY(d->stream->next(d->stream, worker, &b, err));
        if (b.rows.rows == 0 || b.order > l->stop_order) break;
        TRY(take_batch(l, &(arrival){d->stream, worker, &b, NULL, &small}, err));
    }
    return d->broken || l->stop_order != NO_ORDER ? CALVE_OK : bundle_flush(&small, err);
}

static calve_status pull_all(void *context, unsigned thread, size_t worker, calve_error *err) {
    (void)thread;
    drain *d = context;
    SCOPED(arena_free) arena a = {0};
    calve_status status = pull(d, (unsigned)worker, &a, err);
    if (status != CALVE_OK) d->broken = true;
    return status;
}

calve_status load_drain(load *l, stream *rows, calve_error *err) {
    unsigned threads = l->plan.in_order ? 1 : l->plan.sink.budget.threads;
    calve_status status = threads_for(threads, threads, pull_all, &(drain){.load = l, .stream = rows}, err);
    if (status != CALVE_ECANCELED) TRY(check_limit(l, err));
    return status;
}

calve_status load_finish(load *l, load_result *out, calve_error *err) {
    TRY(check_limit(l, err));
    *out = (load_result){.rows_read = l->rows_read,
                         .rows_loaded = l->rows_read - l->rows_rejected,
                         .rows_rejected = l->rows_rejected,
                         .values_rounded = l->values_rounded};
    TRY(sink_finish(l->sink, &out->files, &out->nfiles, err));
    uint64_t written = 0;
    for (size_t i = 0; i < out->nfiles; i++) {
        written += (uint64_t)out->files[i].rows;
        out->bytes_written += (uint64_t)out->files[i].size_bytes;
    }
    if (written == out->rows_loaded || l->plan.dry_run || l->plan.divert) return CALVE_OK;
    return error_set(err, CALVE_EIO, "internal error: %" PRIu64 " rows were to be loaded but %" PRIu64 " were written",
                     out->rows_loaded, written);
}

bool load_has_too_many_bad_rows(const load *l) { return l->rows_rejected > l->plan.reject_limit; }
