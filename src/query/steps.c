/* Planning the steps. */
#include "query/steps.h"

#include "bind/nearest.h"

static bool can_evaluate_all(const bound_query *q, bounds list, bool definitions) {
    for (size_t i = 0; i < list.count; i++) {
        const bound *e = definitions ? q->columns.items[list.items[i]->index].definition : list.items[i];
        if (!run_can_evaluate(e) || (!definitions && nearest_call_of(e))) return false;
    }
    return true;
}

const plan *steps_below(const bound_query *q, const plan *p) {
    switch (p->kind) {
    case PLAN_COMPUTE: return can_evaluate_all(q, p->columns, true) ? p->input : NULL;
    case PLAN_FILTER: return can_evaluate_all(q, p->conditions, false) ? p->input : NULL;
    case PLAN_ROWNUM:
    case PLAN_LIMIT: return p->order.count || p->percent ? NULL : p->input;
    case PLAN_WITH: return p->with->step.plan ? NULL : p->with->body.plan;
    default: return NULL;
    }
}

/* Makes sure of the columns that a settled expression reads. */
static calve_status need(steps *s, const bound *e) {
    for (size_t i = 0; (e->traits & BOUND_HAS_COLUMN) && i < e->count; i++) TRY(need(s, e->args[i]));
    if (e->kind != BOUND_COLUMN || s->present[e->index]) return CALVE_OK;
    const bound *definition = s->pending[e->index];
    s->present[e->index] = true;
    s->pending[e->index] = NULL;
    if (!definition) {
        RUN_ADD(s->run, s->inputs, e);
        return CALVE_OK;
    }
    TRY(run_settle(s->run, definition, &definition));
    TRY(need(s, definition));
    RUN_ADD(s->run, s->list, ((step){.kind = STEP_COMPUTE, .expr = definition, .column = e}));
    return CALVE_OK;
}

static calve_status add_limit(steps *s, step limit) {
    limit.kind = STEP_LIMIT;
    if (limit.column) s->present[limit.column->index] = true;
    RUN_ADD(s->run, s->list, limit);
    s->serial = true;
    return CALVE_OK;
}

static calve_status add_filter(steps *s, const bound *condition) {
    if (condition->kind == BOUND_CONSTANT)
        return !condition->constant.null && condition->constant.integer ? CALVE_OK : add_limit(s, (step){0});
    TRY(need(s, condition));
    step *last = s->list.count ? &s->list.items[s->list.count - 1] : NULL;
    if (!last || last->kind != STEP_FILTER) {
        RUN_ADD(s->run, s->list, ((step){.kind = STEP_FILTER, .expr = condition}));
        return CALVE_OK;
    }
    bounds both = {0};
    RUN_ALLOC(s->run, bound_conjuncts(last->expr, &s->run->arena, &both.items, &both.count));
    RUN_ADD(s->run, both, condition);
    RUN_ALLOC(s->run, last->expr = bound_all_of(both.items, both.count, &s->run->arena));
    return CALVE_OK;
}

static calve_status add_steps(steps *s, const plan *p, const plan *base) {
    query_state *run = s->run;
    if (p == base) return CALVE_OK;
    bounds conditions = {0};
    for (size_t i = 0; p->kind == PLAN_FILTER && i < p->conditions.count; i++) {
        const bound *settled;
        TRY(run_settle(run, p->conditions.items[i], &settled));
        TRY(known_add(run, (known){.kind = KNOWN_TRUE, .condition = settled}, &s->facts));
        RUN_ADD(run, conditions, settled);
    }
    if (p->kind == PLAN_LIMIT || p->kind == PLAN_ROWNUM) s->facts = NULL;
    if (p->kind == PLAN_WITH)
        TRY(known_add(run, (known){.kind = KNOWN_RENAMED, .outer = p->columns, .inner = p->with->body.columns},
                      &s->facts));
    TRY(add_steps(s, steps_below(run->query, p), base));

    for (size_t i = 0; i < conditions.count; i++) TRY(add_filter(s, conditions.items[i]));
    for (size_t i = 0; i < p->columns.count; i++) {
        size_t number = p->columns.items[i]->index;
        s->pending[number] = p->with ? p->with->body.columns.items[i] : run->query->columns.items[number].definition;
    }
    row_limit limit = {0};
    if (p->kind == PLAN_LIMIT) TRY(run_limit(run, p, &limit));
    if (p->kind == PLAN_ROWNUM) TRY(run_count_while(run, p->conditions, p->counter, 1, &limit.take));
    if (p->kind != PLAN_LIMIT && p->kind != PLAN_ROWNUM) return CALVE_OK;
    return add_limit(s, (step){.skip = limit.skip, .take = limit.take, .column = p->counter});
}

calve_status steps_begin(steps *s, query_state *run, const plan *top, const plan *base) {
    size_t columns = run->query->columns.count;
    *s = (steps){.run = run,
                 .pending = ARENA_NEW(&run->arena, const bound *, columns),
                 .present = ARENA_NEW(&run->arena, bool, columns)};
    RUN_ALLOC(run, s->pending && s->present);
    return add_steps(s, top, base);
}

static size_t count_reads(const bound *e, size_t index) {
    size_t reads = e->kind == BOUND_COLUMN && e->index == index;
    for (size_t i = 0; e->traits & BOUND_HAS_COLUMN && i < e->count; i++) reads += count_reads(e->args[i], index);
    return reads;
}

/* Whether it is one column of the query's result, and nothing else reads it. */
static bool is_only_a_result(const steps *s, size_t index) {
    const bound_query *q = s->run->query;
    for (size_t i = 0; i < q->columns.count; i++)
        if (s->pending[i] && count_reads(s->pending[i], index)) return false;
    size_t reads = 0;
    for (size_t i = 0; i < q->rows.columns.count; i++) reads += count_reads(q->rows.columns.items[i], index);
    return reads == 1;
}

const bound *steps_expression(const steps *s, const bound *e) {
    while (e->kind == BOUND_COLUMN && s->pending[e->index] &&
           (!(s->pending[e->index]->traits & BOUND_VOLATILE) || is_only_a_result(s, e->index)))
        e = s->pending[e->index];
    return e;
}

static calve_status carry(steps *s, step *st, const bound *column_node, const bool *needed) {
    if (column_node && needed[column_node->index]) RUN_ADD(s->run, st->carried, column_node);
    return CALVE_OK;
}

calve_status steps_finish(steps *s, bounds outputs) {
    bool *needed = ARENA_NEW(&s->run->arena, bool, s->run->query->columns.count);
    RUN_ALLOC(s->run, needed);
    for (size_t i = 0; i < outputs.count; i++) {
        const bound *e;
        TRY(run_settle(s->run, outputs.items[i], &e));
        TRY(need(s, e));
        bound_mark_columns(e, needed);
        RUN_ADD(s->run, s->outputs, e);
    }
    for (size_t at = s->list.count; at--;) {
        step *st = &s->list.items[at];
        for (size_t i = 0; st->kind != STEP_COMPUTE && i < s->inputs.count + at; i++)
            TRY(carry(s, st, i < at ? s->list.items[i].column : s->inputs.items[i - at], needed));
        if (st->expr) bound_mark_columns(st->expr, needed);
    }
    return CALVE_OK;
}
