#include "query/query.h"

#include "column/cast.h"
#include "column/number.h"
#include "query/job.h"

#include <stdlib.h>

struct query {
    arena arena;
    bound_query bound;
};

struct query_cursor {
    query_state run;
    job job;
    arena rows;
    bool ended;
};

calve_status query_engine_new(const char *spill_folder, query_engine **out, calve_error *err) {
    query_engine *engine = malloc(sizeof *engine);
    TRY_ALLOC(engine);
    if (duck_open(spill_folder, &engine->duck, err) != CALVE_OK) return free(engine), err->code;
    *out = engine;
    return CALVE_OK;
}

void query_engine_free(query_engine *engine) {
    if (engine) duck_close(engine->duck);
    free(engine);
}

calve_status query_prepare(const sql_query *syntax, const resolver *names, query **out, calve_error *err) {
    query *q = calloc(1, sizeof *q);
    TRY_ALLOC(q);
    if (bind_query(syntax, names, &q->arena, &q->bound, err) != CALVE_OK) return query_free(q), err->code;
    *out = q;
    return CALVE_OK;
}

calve_status query_prepare_values(const sql_expr *const *values, size_t count, const resolver *names, query **out,
                                  calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    sql_select select = {.at = values[0]->at, .items = {ARENA_NEW(&a, sql_select_item, count), count}};
    TRY_ALLOC(select.items.items);
    for (size_t i = 0; i < count; i++) select.items.items[i].expr = (sql_expr *)values[i];
    return query_prepare(&(sql_query){.at = select.at, .kind = QUERY_SELECT, .select = &select}, names, out, err);
}

void query_free(query *q) {
    if (!q) return;
    bound_query_release(&q->bound);
    arena_free(&q->arena);
    free(q);
}

const bound_query *query_bound(const query *q) { return &q->bound; }
const schema *query_columns(const query *q) { return &q->bound.result; }
bool query_column_is_named(const query *q, size_t index) { return q->bound.named[index]; }

const bound *query_column_expr(const query *q, size_t index) {
    return plan_meaning(&q->bound, q->bound.rows.columns.items[index]);
}

bool query_column_is_stored(const query *q, size_t index) {
    return plan_is_stored(&q->bound, q->bound.rows.columns.items[index]);
}

bool query_holds_rows(const query *q) { return !job_direct_base(&q->bound, q->bound.rows.plan, q->bound.order); }

static void cursor_end(query_cursor *c) {
    job_close(&c->job);
    arena_free(&c->rows);
    arena_free(&c->run.arena);
}

static calve_status cursor_begin(query_cursor *c, const query *q, const query_context *cx, calve_error *err) {
    query_state *run = &c->run;
    run->query = &q->bound, run->cx = *cx, run->err = err;
    run->needs_session = q->bound.needs_session;
    run->force_duck = getenv("CALVE_FORCE_DUCKDB") != NULL;
    TRY_ALLOC(run->subqueries = ARENA_NEW(&run->arena, const bound *, q->bound.nsubqueries));
    return job_begin(&c->job, run, q->bound.rows.plan, q->bound.order);
}

static calve_status cursor_start(query_cursor *c, const query *q, const query_context *cx, bool serial,
                                 calve_error *err) {
    TRY(cursor_begin(c, q, cx, err));
    TRY(job_finish(&c->job, q->bound.rows.columns, serial));
    return c->run.explanation ? job_explain(&c->job) : job_open(&c->job);
}

calve_status query_open(const query *q, const query_context *cx, query_cursor **out, calve_error *err) {
    query_cursor *c = calloc(1, sizeof *c);
    TRY_ALLOC(c);
    if (cursor_start(c, q, cx, true, err) != CALVE_OK) return query_close(c), err->code;
    *out = c;
    return CALVE_OK;
}

calve_status query_next(query_cursor *c, batch *out, calve_error *err) {
    *out = (batch){0};
    if (!c->job.run)
        return c->ended ? CALVE_OK : error_set(err, CALVE_ESQL, "the query has failed, and has no more rows");
    calve_status status = job_next(&c->job, &c->rows, out, err);
    c->ended = status == CALVE_OK && out->rows == 0;
    if (status != CALVE_OK || c->ended) job_close(&c->job);
    return status;
}

void query_close(query_cursor *c) {
    if (c) cursor_end(c);
    free(c);
}

calve_status query_run(const query *q, const query_context *cx, query_receiver receive, void *context,
                       calve_error *err) {
    SCOPED(cursor_end) query_cursor c = {0};
    TRY(cursor_start(&c, q, cx, true, err));
    for (;;) {
        batch rows;
        TRY(query_next(&c, &rows, err));
        if (rows.rows == 0) return CALVE_OK;
        TRY(receive(context, &rows, err));
    }
}

calve_status query_drain(const query *q, const query_context *cx, query_sink receive, void *context, calve_error *err) {
    SCOPED(cursor_end) query_cursor c = {0};
    TRY(cursor_start(&c, q, cx, false, err));
    return job_drain(&c.job, receive, context);
}

calve_status query_drain_with_faults(const query *q, const query_context *cx, bool in_order, query_fault_sink receive,
                                     void *context, calve_error *err) {
    SCOPED(cursor_end) query_cursor c = {0};
    TRY(cursor_begin(&c, q, cx, err));
    bounds outputs = {0};
    for (size_t i = 0; i < q->bound.rows.columns.count; i++)
        RUN_ADD(&c.run, outputs, steps_expression(&c.job.steps, q->bound.rows.columns.items[i]));
    TRY(job_finish(&c.job, outputs, in_order));
    c.job.keeps_faults = !c.run.needs_session;
    TRY(job_open(&c.job));
    return job_drain_with_faults(&c.job, in_order, receive, context);
}

calve_status query_explain(const query *q, const query_context *cx, buffer *out, calve_error *err) {
    SCOPED(cursor_end) query_cursor c = {.run.explanation = out};
    TRY(cursor_start(&c, q, cx, false, err));
    TRY_ALLOC(!out->failed);
    return CALVE_OK;
}

/* The load converts what needs no more than its own cast. The rest depends on the session's settings, or is a
 * computed number, which rounds where a stored one would have to fit. */
static calve_status convert_for(query_cursor *c, const bound *column_node, const field *target, const bound **out) {
    const bound_query *q = c->run.query;
    const bound *meaning = plan_meaning(q, column_node);
    *out = meaning->untyped ? meaning : steps_expression(&c->job.steps, column_node);
    const datatype *from = &(*out)->type;
    datatype to = target->type;
    bool rounds = type_family_of(&to) == FAMILY_NUMBER && !plan_is_stored(q, meaning);
    bool same_kind = from->kind == to.kind || type_family_of(from) == FAMILY_NUMBER;
    bool cuts = to.kind == TYPE_TIMESTAMP && type_is_oracle_date(&to) && !type_is_oracle_date(from);
    if (!rounds && !cuts && same_kind && type_family_of(from) == type_family_of(&to) && cast_possible(from, &to))
        return CALVE_OK;
    if ((rounds ? bind_assign_computed : bind_assign)(*out, &to, &c->run.arena, out, c->run.err) == CALVE_OK)
        return CALVE_OK;
    return error_wrap(c->run.err, "column %s", target->name);
}

static calve_status push_to_load(void *into, const stream_batch *b, calve_error *err) {
    return load_push_judged(into, &b->rows, b->order, &(load_verdict){.faults = b->faults}, err);
}

calve_status query_load(const query *q, const query_context *cx, const schema *columns, const query_target *targets,
                        load *into, calve_error *err) {
    SCOPED(cursor_end) query_cursor c = {0};
    TRY(cursor_begin(&c, q, cx, err));
    bounds outputs = {0};
    for (size_t i = 0; i < columns->count; i++) {
        query_target target = targets ? targets[i] : (query_target){.column = (int)i};
        const bound *e = target.column != QUERY_NO_COLUMN ? q->bound.rows.columns.items[target.column] : target.initial;
        TRY_ALLOC(e || (e = bound_null((sql_place){0}, &c.run.arena)));
        TRY(convert_for(&c, e, &columns->fields[i], &e));
        RUN_ADD(&c.run, outputs, e);
        c.run.needs_session |= (e->traits & BOUND_NEEDS_SESSION) != 0;
    }
    TRY(job_finish(&c.job, outputs, false));
    c.job.keeps_faults = !c.run.needs_session;
    TRY(job_open(&c.job));
    return c.job.direct && c.job.keeps_faults ? load_drain(into, &c.job.stream, err)
                                              : job_drain_with_faults(&c.job, false, push_to_load, into);
}
