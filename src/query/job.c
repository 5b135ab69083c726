#include "query/job.h"

#include "base/threads.h"

#include <inttypes.h>

enum { BATCH_ROWS = 16384 };

struct job_lane {
    const uint32_t *origins; /* of its latest batch */
};

const plan *job_direct_base(const bound_query *q, const plan *p, plan_order order) {
    if (order.count) return NULL;
    for (const plan *below; (below = steps_below(q, p));) p = below;
    if (plan_only_counts(p)) return job_direct_base(q, p->input, order) ? p : NULL;
    return p->kind == PLAN_SCAN || p->kind == PLAN_DUAL || p->kind == PLAN_LEVELS || p->kind == PLAN_PAIRS ? p : NULL;
}

static bool computes_a_key(const plan *p, plan_order order) {
    for (size_t i = 0; i < order.count; i++)
        for (size_t k = 0; k < p->columns.count; k++)
            if (p->columns.items[k]->index == order.items[i].expr->index) return true;
    return false;
}

/* What is computed last is computed by us, since that saves a trip through DuckDB's vectors. */
static const plan *base_for_duck(const query_state *run, const plan *p, plan_order order) {
    while (!run->force_duck && p->kind == PLAN_COMPUTE && steps_below(run->query, p) && !computes_a_key(p, order))
        p = p->input;
    return p;
}

calve_status job_begin(job *j, query_state *run, const plan *top, plan_order order) {
    *j = (job){.run = run, .order = order, .budget = run->cx.budget};
    j->base = run->force_duck ? NULL : job_direct_base(run->query, top, order);
    j->direct = j->base != NULL;
    if (!j->direct) j->base = base_for_duck(run, top, order);
    if (run->explanation) job_explain_path(j);
    return steps_begin(&j->steps, run, top, j->base);
}

calve_status job_finish(job *j, bounds outputs, bool serial) {
    query_state *run = j->run;
    TRY(steps_finish(&j->steps, outputs));
    if (run->needs_session || (j->direct && (serial || j->steps.serial))) j->budget.threads = 1;
    if (!j->direct) return translate(run, (plan_table){j->base, j->steps.inputs}, j->order, &j->work);
    reading only;
    TRY(reading_plan(run, j->base, j->steps.inputs, j->steps.facts, &only));
    only.request.complete &= !j->steps.serial && run->depth == 0;
    RUN_ADD(run, j->work.readings, only);
    return CALVE_OK;
}

static calve_status locate_row(stream *s, unsigned worker, size_t row, stream_origin *out, calve_error *err) {
    job *j = (job *)s;
    stream *source = j->work.readings.items[0].stream;
    const uint32_t *origins = j->lanes[worker].origins;
    return source->locate(source, worker, origins ? origins[row] : row, out, err);
}

static calve_status name_row(job *j, unsigned worker, size_t row, calve_error *err) {
    stream *source = j->direct ? j->work.readings.items[0].stream : NULL;
    stream_origin origin;
    if (row == SIZE_MAX || !source || !source->locate) return err->code;
    if (source->locate(source, worker, row, &origin, &(calve_error){0}) != CALVE_OK || !origin.source) return err->code;
    return error_wrap(err, "%s %s %" PRIu64, origin.source, origin.columnar ? "row" : "line", origin.line);
}

static calve_status read_source(job *j, unsigned worker, stream_batch *b, calve_error *err) {
    if (j->direct) {
        const reading *r = &j->work.readings.items[0];
        TRY(r->stream->next(r->stream, worker, b, err));
        return stream_refuse_faults(r->stream, worker, b, &r->columns, err);
    }
    if (!j->cursor) TRY(duck_cursor_open(j->run->cx.engine->duck, &j->work.statement, &j->cursor, err));
    b->order = j->batches++;
    return duck_cursor_next(j->cursor, &b->rows, err);
}

static calve_status next_rows(stream *s, unsigned worker, stream_batch *b, calve_error *err) {
    job *j = (job *)s;
    arena *a = b->faults.arena;
    arena_mark start = arena_here(a);
    b->rows = (batch){0};
    while (worker < j->budget.threads && b->rows.rows == 0) {
        TRY(progress_check(j->run->cx.progress, err));
        arena_rewind(a, start);
        stream_batch from = {
            .max_rows = steps_appetite(&j->steps, b->max_rows), .max_bytes = b->max_bytes, .faults.arena = a};
        if (from.max_rows) TRY(read_source(j, worker, &from, err));
        if (from.rows.rows == 0) break;
        steps_pass pass = {.arena = a, .faults = j->keeps_faults ? &b->faults : NULL};
        if (steps_apply(&j->steps, &pass, &from.rows, &b->rows, err) != CALVE_OK)
            return name_row(j, worker, pass.failed_row, err);
        j->lanes[worker].origins = pass.origins;
        b->order = from.order;
        b->faults.rounded += from.faults.rounded;
    }
    return CALVE_OK;
}

calve_status job_open(job *j) {
    query_state *run = j->run;
    size_t count = j->work.readings.count;
    duck_source *sources = ARENA_NEW(&run->arena, duck_source, count);
    RUN_ALLOC(run, sources && (j->lanes = ARENA_NEW(&run->arena, job_lane, j->budget.threads)));
    for (size_t i = 0; i < count; i++) {
        reading *r = &j->work.readings.items[i];
        r->request.budget = j->budget;
        stream *opened;
        TRY(r->relation->open(r->relation, &r->request, &opened, run->err));
        r->stream = opened;
        sources[i] = (duck_source){r->columns, opened, r->relation->estimated_rows};
    }
    j->stream = (stream){next_rows, j->direct && sources[0].rows->locate ? locate_row : NULL};
    duck_statement *s = &j->work.statement;
    s->sources = sources, s->nsources = count;
    s->settings = run->cx.settings, s->budget = j->budget, s->progress = run->cx.progress;
    s->on_this_thread = run->needs_session;
    return CALVE_OK;
}

void job_close(job *j) {
    duck_cursor_close(j->cursor);
    for (size_t i = 0; i < j->work.readings.count; i++) {
        reading *r = &j->work.readings.items[i];
        if (r->stream) r->relation->close(r->relation, r->stream);
    }
    *j = (job){0};
}

static calve_status pull(job *j, unsigned worker, arena *a, stream_batch *b, calve_error *err) {
    arena_reset(a);
    *b = (stream_batch){.max_rows = BATCH_ROWS, .max_bytes = budget_batch_bytes(&j->budget), .faults.arena = a};
    return next_rows(&j->stream, worker, b, err);
}

calve_status job_next(job *j, arena *a, batch *out, calve_error *err) {
    stream_batch b;
    TRY(pull(j, 0, a, &b, err));
    *out = b.rows;
    return CALVE_OK;
}

typedef struct {
    job *job;
    query_sink receive;
    query_fault_sink receive_faults; /* in its place */
    void *context;
    bool serial;
    atomic_bool broken;
    _Atomic uint64_t batches;
} drain;

static calve_status deliver(const drain *d, const stream_batch *b, calve_error *err) {
    if (d->receive_faults) return d->receive_faults(d->context, b, err);
    return d->receive(d->context, &b->rows, b->order, b->faults.arena, err);
}

static calve_status pull_all(void *context, unsigned thread, size_t worker, calve_error *err) {
    (void)thread;
    drain *d = context;
    SCOPED(arena_free) arena a = {0};
    while (!d->broken) {
        stream_batch b;
        calve_status status = pull(d->job, (unsigned)worker, &a, &b, err);
        if (status == CALVE_OK && b.rows.rows == 0) break;
        if (status == CALVE_OK) status = deliver(d, &b, err);
        if (status == CALVE_OK) continue;
        d->broken = true;
        return status;
    }
    return CALVE_OK;
}

static calve_status take_from_duck(void *context, const batch *rows, arena *a, calve_error *err) {
    drain *d = context;
    stream_batch b = {.faults.arena = a, .order = d->batches++};
    steps_pass pass = {.arena = a, .faults = d->job->keeps_faults ? &b.faults : NULL};
    TRY(steps_apply(&d->job->steps, &pass, rows, &b.rows, err));
    return deliver(d, &b, err);
}

static calve_status run_drain(drain *d) {
    job *j = d->job;
    query_state *run = j->run;
    if (!j->direct && !j->order.count && !d->serial)
        return duck_drain(run->cx.engine->duck, &j->work.statement, take_from_duck, d, run->err);
    unsigned threads = j->direct ? j->budget.threads : 1;
    return threads_for(threads, threads, pull_all, d, run->err);
}

calve_status job_drain(job *j, query_sink receive, void *context) {
    return run_drain(&(drain){.job = j, .receive = receive, .context = context});
}

calve_status job_drain_with_faults(job *j, bool serial, query_fault_sink receive, void *context) {
    return run_drain(&(drain){.job = j, .receive_faults = receive, .context = context, .serial = serial});
}

static calve_status keep_row(query_state *run, const batch *b, arena *scratch, value *row) {
    for (size_t i = 0; i < b->count; i++) {
        column first;
        RUN_ALLOC(run, column_slice(&b->columns[i], 0, 1, scratch, &first) && column_flatten(&first, scratch, &first));
        row[i] = column_value(&first, 0);
        RUN_ALLOC(run, value_keep(first.type, &row[i], &run->arena));
    }
    return CALVE_OK;
}

static calve_status read_first(query_state *run, plan_table table, size_t enough, value *row, size_t *rows) {
    SCOPED(job_close) job j = {0};
    SCOPED(arena_free) arena a = {0};
    TRY(job_begin(&j, run, table.plan, (plan_order){0}));
    TRY(job_finish(&j, table.columns, true));
    if (run->explanation) return job_explain(&j);
    TRY(job_open(&j));
    for (batch b; *rows < enough; *rows += b.rows) {
        TRY(job_next(&j, &a, &b, run->err));
        if (b.rows == 0) break;
        if (*rows == 0) TRY(keep_row(run, &b, &a, row));
    }
    return CALVE_OK;
}

calve_status job_first_row(query_state *run, plan_table table, size_t enough, value *row, size_t *rows) {
    *rows = 0;
    run->depth++;
    calve_status status = read_first(run, table, enough, row, rows);
    run->depth--;
    return status;
}
