/* What is worked out once as a run starts. A subquery such as (SELECT MAX(d) FROM t) becomes a constant here, so the
 * query around it can prune by it and take the direct path. */
#include "bind/eval.h"
#include "query/job.h"

static bool runs_first(const bound *e) {
    const plan_subquery *sub = e->data;
    return !sub->correlated && sub->kind <= SUBQUERY_EXISTS && !type_is_nested(&e->type);
}

bool run_can_evaluate(const bound *e) {
    if (e->kind == BOUND_OPAQUE) return runs_first(e);
    for (size_t i = 0; (e->traits & BOUND_HAS_OPAQUE) && i < e->count; i++)
        if (!run_can_evaluate(e->args[i])) return false;
    return true;
}

static calve_status refuse_rows(void *self, const value *args, size_t count, arena *a, value *out, calve_error *err) {
    (void)args, (void)count, (void)a, (void)out;
    return sql_error(((const bound *)self)->at, 1427, err, "a subquery that stands for one value gave several rows");
}

/* The error is raised only if the value is ever needed. */
static calve_status defer_refusal(query_state *run, const bound *e, const bound **out) {
    stored_function *f = ARENA_NEW(&run->arena, stored_function, 1);
    RUN_ALLOC(run, f);
    *f = (stored_function){.name = "subquery", .result = e->type, .call = refuse_rows, .self = (void *)e};
    return bind_stored_call(f, NULL, 0, e->at, &run->arena, out, run->err);
}

static calve_status run_subquery(query_state *run, const bound *e, const bound **out) {
    const plan_subquery *sub = e->data;
    value v = {.null = true};
    size_t rows;
    TRY(job_first_row(run, sub->rows, sub->kind == SUBQUERY_EXISTS ? 1 : 2, &v, &rows));
    if (run->explanation || (sub->kind == SUBQUERY_VALUE && rows > 1)) return defer_refusal(run, e, out);
    if (sub->kind == SUBQUERY_EXISTS) v = (value){.integer = rows > 0};
    RUN_ALLOC(run, *out = bound_constant(&e->type, v, e->at, &run->arena));
    return CALVE_OK;
}

static calve_status settle_node(void *context, const bound *e, const bound **out, calve_error *err) {
    query_state *run = context;
    if (!(e->traits & (BOUND_HAS_PARAMETER | BOUND_HAS_OPAQUE))) *out = e;
    if (e->kind == BOUND_PARAMETER)
        TRY_ALLOC(*out = bound_constant(&e->type, run->cx.parameters[e->index], e->at, &run->arena));
    if (e->kind != BOUND_OPAQUE || !runs_first(e)) return CALVE_OK;
    const bound **kept = &run->subqueries[e->index];
    if (!*kept) TRY(run_subquery(run, e, kept));
    *out = *kept;
    return CALVE_OK;
}

calve_status run_settle(query_state *run, const bound *e, const bound **out) {
    if (e->kind == BOUND_COLUMN) return *out = e, CALVE_OK;
    TRY(bound_rewrite(e, settle_node, run, &run->arena, &e, run->err));
    return eval_fold(&(eval_context){.settings = run->cx.settings, .arena = &run->arena}, e, out, run->err);
}

/* NULL and negative numbers count as 0. */
static calve_status evaluate_count(query_state *run, const bound *e, double *out) {
    value v = {.real = 1};
    TRY(run_settle(run, e, &e));
    if (!run->explanation || e->kind == BOUND_CONSTANT)
        TRY(eval_value(&(eval_context){.settings = run->cx.settings, .arena = &run->arena}, e, &v, run->err));
    *out = v.null || !(v.real > 0) ? 0 : MIN(v.real, 0x1p60);
    return CALVE_OK;
}

calve_status run_limit(query_state *run, const plan *limit, row_limit *out) {
    double skip = 0, take = 0;
    if (limit->offset) TRY(evaluate_count(run, limit->offset, &skip));
    if (limit->fetch) TRY(evaluate_count(run, limit->fetch, &take));
    *out = (row_limit){(uint64_t)skip, limit->fetch ? (uint64_t)take : RUN_NO_LIMIT, take};
    return CALVE_OK;
}
