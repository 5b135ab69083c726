/* Making the steps and columns of a plan. */
#include "bind/query/scope.h"

static unsigned height_of(const plan *p) { return p ? p->height : 0; }

calve_status plan_new(binding *bn, const plan *model, const plan **out) {
    plan *p = arena_alloc(bn->arena, sizeof *p);
    BIND_ALLOC(bn, p);
    *p = *model;
    if (!p->at.source && p->input) p->at = p->input->at;
    p->height = MAX(height_of(p->input), height_of(p->right));
    if (p->with) p->height = MAX(height_of(p->with->body.plan), height_of(p->with->step.plan));
    for (size_t i = 0; i < p->operands.count; i++) p->height = MAX(p->height, p->operands.items[i].plan->height);
    if (++p->height > PLAN_MAX_HEIGHT)
        return sql_error(p->at, 0, bn->err, "the query has more than %d steps on top of each other", PLAN_MAX_HEIGHT);
    *out = p;
    return CALVE_OK;
}

calve_status plan_new_column(binding *bn, const datatype *t, const char *name, sql_place at, const bound **out) {
    size_t number = bn->query->columns.count;
    if (number == PLAN_MAX_COLUMNS)
        return error_set(bn->err, CALVE_ESQL, "the query and its views have more than %d columns", PLAN_MAX_COLUMNS);
    BIND_ADD(bn, bn->query->columns, (plan_column){0});
    BIND_ALLOC(bn, *out = bound_column(number, t, name, at, bn->arena));
    return CALVE_OK;
}

calve_status plan_filter(binding *bn, bounds conditions, const plan **source) {
    if (!conditions.count) return CALVE_OK;
    return plan_new(bn, &(plan){.kind = PLAN_FILTER, .input = *source, .conditions = conditions}, source);
}

calve_status plan_conjuncts(binding *bn, const bound *condition, bounds *list) {
    BIND_ALLOC(bn, bound_conjuncts(condition, bn->arena, &list->items, &list->count));
    return CALVE_OK;
}

calve_status compute_column(computer *c, const bound **e) {
    if ((*e)->kind == BOUND_COLUMN && (*e)->index >= c->first_column) return CALVE_OK;
    size_t i = bounds_find(c->exprs, *e);
    if (i == c->exprs.count) {
        const bound *made;
        TRY(plan_new_column(c->bn, &(*e)->type, NULL, (*e)->at, &made));
        const bound *inner = *e;
        while (inner->kind == BOUND_CAST) inner = inner->args[0];
        c->bn->query->columns.items[made->index] =
            (plan_column){.definition = *e, .borrowed = inner->kind == BOUND_COLUMN && inner->index < c->first_column};
        BIND_ADD(c->bn, c->exprs, *e);
        BIND_ADD(c->bn, c->columns, made);
    }
    *e = c->columns.items[i];
    return CALVE_OK;
}

calve_status compute_finish(computer *c, const plan **source) {
    if (!c->columns.count) return CALVE_OK;
    return plan_new(c->bn, &(plan){.kind = PLAN_COMPUTE, .input = *source, .columns = c->columns}, source);
}

void watch_begin(binding *bn, watch *w) {
    *w = (watch){.enclosing = bn->watch, .first_column = bn->query->columns.count};
    bn->watch = w;
}

void watch_end(binding *bn) { bn->watch = bn->watch->enclosing; }

calve_status watch_note(binding *bn, const bound *column_node) {
    for (watch *w = bn->watch; w && column_node->index < w->first_column; w = w->enclosing)
        if (bounds_find(w->outer, column_node) == w->outer.count) BIND_ADD(bn, w->outer, column_node);
    return CALVE_OK;
}
