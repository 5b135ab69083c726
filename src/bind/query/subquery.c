/* Subqueries in expressions. */
#include "bind/query/scope.h"

static calve_status bind_rows(const scope *s, const sql_expr *e, plan_subquery *sub, bounds *outer) {
    rowset rows;
    watch reads;
    watch_begin(s->bn, &reads);
    calve_status status = bind_rowset(s, e->query, &rows);
    watch_end(s->bn);
    TRY(status);
    *outer = reads.outer;
    sub->correlated = outer->count;
    return rowset_table(s->bn, &rows, &sub->rows);
}

static calve_status check_width(binding *bn, const sql_expr *e, size_t wanted, size_t count) {
    if (count == wanted) return CALVE_OK;
    return sql_error(e->query->at, count > wanted ? 913 : 947, bn->err,
                     "the subquery has %zu column%s, and must have %zu", count, count == 1 ? "" : "s", wanted);
}

/* Binds what stands left of IN, ANY or ALL, and converts both sides so that they compare. */
static calve_status bind_compared(const scope *s, const sql_expr *e, plan_subquery *sub, bounds *args) {
    binding *bn = s->bn;
    sql_exprs left = e->args.items[0]->kind == EXPR_ROW ? e->args.items[0]->args : (sql_exprs){e->args.items, 1};
    TRY(check_width(bn, e, left.count, sub->rows.columns.count));
    computer c = {.bn = bn};
    for (size_t i = 0; i < left.count; i++) {
        const bound *mine, **theirs = &sub->rows.columns.items[i];
        *theirs = column_or_null(bn, *theirs);
        TRY(scope_bind(s, left.items[i], &mine));
        TRY(bind_comparable(&mine, theirs, bn->arena, bn->err));
        TRY(compute_column(&c, theirs));
        BIND_ADD(bn, *args, mine);
    }
    return compute_finish(&c, &sub->rows.plan);
}

static calve_status negate(binding *bn, const bound **e) {
    bound model = {.kind = BOUND_NOT, .type = type_boolean, .at = (*e)->at, .args = e, .count = 1};
    BIND_ALLOC(bn, *e = bound_new(&model, bn->arena));
    return CALVE_OK;
}

calve_status bind_subquery(const scope *s, const sql_expr *e, const bound **out) {
    binding *bn = s->bn;
    plan_subquery *sub = ARENA_NEW(bn->arena, plan_subquery, 1);
    BIND_ALLOC(bn, sub);
    bounds outer, args = {0};
    TRY(bind_rows(s, e, sub, &outer));
    sub->number = bn->query->nsubqueries++;
    bound node = {.kind = BOUND_OPAQUE, .type = type_boolean, .at = e->at, .name = "(subquery)", .data = sub};
    bool not_in = e->kind == EXPR_ALL && e->comparison == COMPARE_NE;
    if (e->kind == EXPR_SUBQUERY) {
        TRY(check_width(bn, e, 1, sub->rows.columns.count));
        sub->kind = SUBQUERY_VALUE;
        node.type = sub->rows.columns.items[0]->type;
    } else if (e->kind == EXPR_EXISTS) {
        sub->kind = SUBQUERY_EXISTS;
        sub->rows.columns.count = 0;
    } else {
        sub->kind = e->kind == EXPR_ALL && !not_in ? SUBQUERY_ALL : SUBQUERY_ANY;
        sub->comparison = e->kind == EXPR_IN || not_in ? COMPARE_EQ : e->comparison;
        TRY(bind_compared(s, e, sub, &args));
        if (args.count > 1 && (sub->kind != SUBQUERY_ANY || sub->comparison != COMPARE_EQ))
            return sql_error(e->at, 1796, bn->err, "a list of values can be tested only with IN or NOT IN");
    }
    for (size_t i = 0; i < outer.count; i++) BIND_ADD(bn, args, outer.items[i]);
    node.index = sub->number, node.args = args.items, node.count = args.count;
    BIND_ALLOC(bn, *out = bound_new(&node, bn->arena));
    return not_in ? negate(bn, out) : CALVE_OK;
}
