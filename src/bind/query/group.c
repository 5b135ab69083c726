/* GROUP BY: its keys and grouping sets, and the rule that what follows may read only those and aggregates. */
#include "bind/query/scope.h"

enum { MAX_GROUPING_SETS = 4096 };

typedef SQL_LIST(bounds) set_list;

static calve_status add_unique(binding *bn, bounds *set, const bound *key) {
    if (bounds_find(*set, key) == set->count) BIND_ADD(bn, *set, key);
    return CALVE_OK;
}

static calve_status unite(binding *bn, bounds *set, bounds more) {
    for (size_t i = 0; i < more.count; i++) TRY(add_unique(bn, set, more.items[i]));
    return CALVE_OK;
}

/* An expression, or several in parentheses. */
static calve_status add_keys(const scope *s, const sql_expr *e, bounds *set) {
    if (e->kind == EXPR_ROW) {
        for (size_t i = 0; i < e->args.count; i++) TRY(add_keys(s, e->args.items[i], set));
        return CALVE_OK;
    }
    const bound *key;
    TRY(scope_bind(s, e, &key));
    TRY(add_unique(s->bn, &s->block->keys, key));
    return add_unique(s->bn, set, key);
}

static calve_status add_set(const scope *s, const sql_expr *e, set_list *sets, bounds first, bounds second) {
    if (sets->count == MAX_GROUPING_SETS)
        return sql_error(e->at, 0, s->bn->err, "GROUP BY may have at most %d grouping sets", MAX_GROUPING_SETS);
    bounds set = {0};
    TRY(unite(s->bn, &set, first));
    TRY(unite(s->bn, &set, second));
    BIND_ADD(s->bn, *sets, set);
    return CALVE_OK;
}

/* The grouping sets that one item stands for. */
static calve_status expand(const scope *s, const sql_expr *e, set_list *out) {
    bounds keys = {0};
    if (e->kind != EXPR_ROLLUP && e->kind != EXPR_CUBE && e->kind != EXPR_GROUPING_SETS) {
        TRY(add_keys(s, e, &keys));
        return add_set(s, e, out, keys, (bounds){0});
    }
    s->block->has_sets = true;
    size_t first = out->count;
    if (e->kind != EXPR_GROUPING_SETS) TRY(add_set(s, e, out, keys, keys));
    for (size_t i = 0; i < e->args.count; i++) {
        if (e->kind == EXPR_GROUPING_SETS) {
            TRY(expand(s, e->args.items[i], out));
            continue;
        }
        keys = (bounds){0};
        TRY(add_keys(s, e->args.items[i], &keys));
        for (size_t end = out->count, k = e->kind == EXPR_CUBE ? first : end - 1; k < end; k++)
            TRY(add_set(s, e, out, out->items[k], keys));
    }
    return CALVE_OK;
}

/* Fills the block's keys, and the sets of the step. Both still hold expressions. */
calve_status bind_group_by(const scope *s, plan *group) {
    sql_exprs list = s->block->syntax->group_by;
    set_list sets = {0};
    BIND_ADD(s->bn, sets, (bounds){0});
    for (size_t i = 0; i < list.count; i++) {
        set_list choices = {0}, product = {0};
        TRY(expand(s, list.items[i], &choices));
        for (size_t j = 0; j < sets.count; j++)
            for (size_t k = 0; k < choices.count; k++)
                TRY(add_set(s, list.items[i], &product, sets.items[j], choices.items[k]));
        sets = product;
    }
    if (s->block->has_sets) group->sets.items = sets.items, group->sets.count = sets.count;
    return CALVE_OK;
}

static calve_status replace_key(void *context, const bound *e, const bound **out, calve_error *err) {
    const grouping *g = context;
    const block *b = g->scope->block;
    if (e->kind == BOUND_CONSTANT) return *out = e, CALVE_OK;
    /* Two draws of a random number are written alike, so a key that is this very node comes first. */
    size_t own = bounds_find(g->keys, e);
    if (own < g->keys.count) return *out = g->columns.items[own], CALVE_OK;
    for (size_t i = 0; e->traits & BOUND_VOLATILE && i < g->keys.count; i++)
        if (bound_equal(g->keys.items[i], e)) return *out = g->columns.items[i], CALVE_OK;
    if (e->kind != BOUND_COLUMN || e->index < b->first_column || block_computes(b, g->first, STAGE_WINDOWS, e))
        return CALVE_OK;
    const char *why = g->number == 1791  ? "must be in the select list, to order the rows of SELECT DISTINCT"
                      : g->number == 979 ? "is not a GROUP BY expression, nor inside an aggregate"
                                         : "is not inside an aggregate, so the query needs it in GROUP BY";
    return sql_error(e->at, g->number, err, "%s %s", e->name ? e->name : "this", why);
}

calve_status grouping_apply(const grouping *g, const bound **e) {
    binding *bn = g->scope->bn;
    return bound_rewrite(*e, replace_key, (void *)g, bn->arena, e, bn->err);
}
