/* One SELECT. Its expressions are all bound first, over the columns of its input. Then its steps are stacked:
 *
 *   input -> ROWNUM -> groups -> HAVING -> totals -> windows -> select list -> DISTINCT -> OFFSET and FETCH */
#include "bind/advances.h"
#include "bind/query/scope.h"

#include <stdlib.h>

typedef struct {
    scope scope;
    block block;
    const plan *plan;
    plan_order order;
    bounds having;
} selection;

static calve_status bind_star(const scope *s, const sql_expr *star) {
    rowset *items = &s->block->items;
    size_t before = items->columns.count;
    for (size_t i = 0; i < s->visible->columns.count; i++) {
        named_column c = s->visible->columns.items[i];
        if (c.hidden || !column_is_of(&c, star->path.items, star->path.count)) continue;
        BIND_ALLOC(s->bn, c.column = bound_column(c.column->index, &c.column->type, c.name, star->at, s->bn->arena));
        c.qualified_only = false;
        BIND_ADD(s->bn, items->columns, c);
    }
    if (items->columns.count > before) return CALVE_OK;
    return sql_error(star->at, 904, s->bn->err, "%.*s names no table of this query", SPAN_ARGS(sql_text(star->at)));
}

/* Oracle names an expression by its text, without spaces and in one case. */
static const char *name_from_text(span text, arena *a) {
    char *name = arena_copy(a, text), *end = name;
    for (size_t i = 0; name && i < text.size; i++) {
        char c = text.data[i];
        if (!strchr(" \t\r\n", c)) *end++ = c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
    }
    if (name) *end = 0;
    return name;
}

static calve_status bind_item(const scope *s, const sql_select_item *item) {
    const sql_expr *e = item->expr;
    if (e->kind == EXPR_STAR) return bind_star(s, e);
    named_column c = {.name = item->alias.text};
    const named_column *plain = NULL;
    TRY(scope_bind(s, e, &c.column));
    if (e->kind == EXPR_NAME) TRY(rowset_find(s->bn, s->visible, e->path, &plain));
    c.required = plain && plain->required;
    if (!c.name && e->kind == EXPR_NAME) c.name = plain ? plain->name : e->path.items[e->path.count - 1].text;
    c.unnamed = !c.name;
    if (!c.name) BIND_ALLOC(s->bn, c.name = e->at.source ? name_from_text(sql_text(e->at), s->bn->arena) : "value");
    BIND_ADD(s->bn, s->block->items.columns, c);
    return CALVE_OK;
}

static calve_status bind_sort_key(const scope *s, const sql_expr *e, const bound **out) {
    if (e->kind != EXPR_NUMBER || strspn(e->text.data, "0123456789") != e->text.size) return scope_bind(s, e, out);
    size_t count = s->block->items.columns.count;
    unsigned long long position = strtoull(e->text.data, NULL, 10);
    if (position < 1 || position > count)
        return sql_error(e->at, 1785, s->bn->err, "a position in ORDER BY must be from 1 to %zu", count);
    *out = s->block->items.columns.items[position - 1].column;
    return CALVE_OK;
}

static calve_status bind_order(selection *sel, sql_order order) {
    for (size_t i = 0; i < order.count; i++) {
        plan_key key = {.descending = order.items[i].descending, .nulls_first = order.items[i].nulls_first};
        TRY(bind_sort_key(&sel->scope, order.items[i].expr, &key.expr));
        BIND_ADD(sel->scope.bn, sel->order, key);
    }
    return CALVE_OK;
}

typedef calve_status (*visitor)(void *context, const bound **e);

static calve_status visit_list(bounds list, visitor visit, void *context) {
    for (size_t i = 0; i < list.count; i++) TRY(visit(context, &list.items[i]));
    return CALVE_OK;
}

static calve_status visit_order(plan_order order, visitor visit, void *context) {
    for (size_t i = 0; i < order.count; i++) TRY(visit(context, &order.items[i].expr));
    return CALVE_OK;
}

static calve_status visit_calls(plan_calls calls, visitor visit, void *context) {
    for (size_t i = 0; i < calls.count; i++) {
        plan_call *c = &calls.items[i];
        for (size_t k = 0; k < c->args.count; k++)
            if (k == 0 || c->function == CALL_GROUPING || !bound_is_fixed(c->args.items[k]))
                TRY(visit(context, &c->args.items[k]));
        TRY(visit_list(c->partition, visit, context));
        TRY(visit_order(c->within, visit, context));
        TRY(visit_order(c->order, visit, context));
        if (c->start.offset && !bound_is_fixed(c->start.offset)) TRY(visit(context, &c->start.offset));
        if (c->end.offset && !bound_is_fixed(c->end.offset)) TRY(visit(context, &c->end.offset));
    }
    return CALVE_OK;
}

static calve_status visit_result(selection *sel, visitor visit, void *context) {
    rowset *items = &sel->block.items;
    for (size_t i = 0; i < items->columns.count; i++) TRY(visit(context, &items->columns.items[i].column));
    return visit_order(sel->order, visit, context);
}

static calve_status to_column(void *context, const bound **e) { return compute_column(context, e); }
static calve_status to_grouped(void *context, const bound **e) { return grouping_apply(context, e); }

static computer computer_of(const selection *sel) {
    return (computer){.bn = sel->scope.bn, .first_column = sel->block.first_column};
}

static calve_status add_windows(selection *sel, stage which) {
    plan window = {.kind = PLAN_WINDOW, .calls = sel->block.calls[which]};
    if (!window.calls.count) return CALVE_OK;
    computer c = computer_of(sel);
    TRY(visit_calls(window.calls, to_column, &c));
    TRY(compute_finish(&c, &sel->plan));
    window.input = sel->plan;
    return plan_new(c.bn, &window, &sel->plan);
}

/* Stacks a GROUP step with g's keys, and makes all that comes later read its results. */
static calve_status add_groups(selection *sel, grouping *g, plan group) {
    computer c = computer_of(sel);
    for (size_t i = 0; i < g->keys.count; i++) BIND_ADD(c.bn, g->columns, g->keys.items[i]);
    TRY(visit_list(g->columns, to_column, &c));
    for (size_t i = 0; i < group.sets.count; i++) TRY(visit_list(group.sets.items[i], to_column, &c));
    group.calls = g->first < STAGES ? sel->block.calls[g->first] : (plan_calls){0};
    TRY(visit_calls(group.calls, to_column, &c));
    TRY(compute_finish(&c, &sel->plan));
    group.kind = PLAN_GROUP, group.input = sel->plan, group.columns = g->columns;
    TRY(plan_new(c.bn, &group, &sel->plan));
    for (stage later = g->first + 1; later < STAGES; later++) TRY(visit_calls(sel->block.calls[later], to_grouped, g));
    return visit_result(sel, to_grouped, g);
}

static calve_status add_grouping(selection *sel, plan group) {
    block *b = &sel->block;
    grouping g = {.scope = &sel->scope, .keys = b->keys, .first = STAGE_GROUPS, .number = b->keys.count ? 979 : 937};
    TRY(add_windows(sel, STAGE_GROUP_HELPERS));
    TRY(add_groups(sel, &g, group));
    TRY(visit_list(sel->having, to_grouped, &g));
    TRY(plan_filter(sel->scope.bn, sel->having, &sel->plan));
    for (size_t i = 0; b->has_sets && i < b->items.columns.count; i++) b->items.columns.items[i].required = false;
    if (!b->calls[STAGE_TOTALS].count) return CALVE_OK;
    return add_groups(sel, &(grouping){.scope = &sel->scope, .first = STAGE_TOTALS, .number = 937}, (plan){0});
}

static calve_status add_distinct(selection *sel) {
    grouping g = {.scope = &sel->scope, .first = STAGES, .number = 1791};
    for (size_t i = 0; i < sel->block.items.columns.count; i++) {
        const bound *item = sel->block.items.columns.items[i].column;
        if (bounds_find(g.keys, item) == g.keys.count) BIND_ADD(sel->scope.bn, g.keys, item);
    }
    return add_groups(sel, &g, (plan){0});
}

static calve_status add_advances(selection *sel) {
    computer c = computer_of(sel);
    rowset *items = &sel->block.items;
    advances list = {.arena = c.bn->arena};
    for (size_t i = 0; i < items->columns.count; i++)
        TRY(advances_note(&list, items->columns.items[i].column, c.bn->err));
    for (advance *a = list.items; a && a < list.items + list.count; a++) {
        if (!advance_is_shared(a)) continue;
        a->value = a->next;
        TRY(compute_column(&c, &a->value));
    }
    for (size_t i = 0; c.columns.count && i < items->columns.count; i++)
        TRY(advances_apply(&list, &items->columns.items[i].column, c.bn->err));
    return compute_finish(&c, &sel->plan);
}

static calve_status bind_row_count(const scope *s, const sql_expr *e, const bound **out) {
    if (!e) return CALVE_OK;
    scope alone = *s;
    alone.visible = NULL, alone.block = NULL;
    TRY(scope_bind(&alone, e, out));
    if ((*out)->traits & BOUND_HAS_COLUMN) return sql_error(e->at, 0, s->bn->err, "a row count cannot read a column");
    return bind_assign(*out, &type_double, s->bn->arena, out, s->bn->err);
}

/* Without an order of its own, the result keeps `inherited`. */
static calve_status finish(selection *sel, const sql_query *q, plan_order inherited, rowset *out) {
    computer c = computer_of(sel);
    TRY(visit_result(sel, to_column, &c));
    TRY(compute_finish(&c, &sel->plan));
    *out = sel->block.items;
    out->plan = sel->plan;
    out->order = q->order.count ? sel->order : inherited;
    if (!q->offset && !q->fetch) return CALVE_OK;
    plan limit = {.kind = PLAN_LIMIT, .input = sel->plan, .order = out->order, .percent = q->fetch_percent};
    limit.with_ties = q->with_ties && q->order.count;
    TRY(bind_row_count(&sel->scope, q->offset, &limit.offset));
    TRY(bind_row_count(&sel->scope, q->fetch, &limit.fetch));
    return plan_new(c.bn, &limit, &out->plan);
}

static calve_status bind_expressions(selection *sel, const sql_query *q, plan *group) {
    const scope *s = &sel->scope;
    const sql_select *syntax = q->select;
    sel->block.allowed = ALLOW_ALIASES;
    TRY(bind_group_by(s, group));
    sel->block.allowed = ALLOW_AGGREGATES | ALLOW_ALIASES;
    if (syntax->having) {
        const bound *having;
        TRY(scope_bind_condition(s, syntax->having, &having));
        if (sel->block.calls[STAGE_TOTALS].count)
            return sql_error(having->at, 935, s->bn->err, "HAVING cannot have one aggregate inside another");
        TRY(plan_conjuncts(s->bn, having, &sel->having));
    }
    sel->block.allowed = ALLOW_AGGREGATES | ALLOW_WINDOWS;
    for (size_t i = 0; i < syntax->items.count; i++) TRY(bind_item(s, &syntax->items.items[i]));
    sel->block.allowed |= PREFER_ALIASES;
    return bind_order(sel, q->order);
}

static calve_status add_rownum(selection *sel, bounds conditions, plan_order *order) {
    const block *b = &sel->block;
    if (!b->rownum_used || b->rownum == b->level) return CALVE_OK;
    plan numbered = {
        .kind = PLAN_ROWNUM, .input = sel->plan, .order = *order, .counter = b->rownum, .conditions = conditions};
    if (order->count) {
        *order = (plan_order){0};
        BIND_ADD(sel->scope.bn, *order, (plan_key){.expr = b->rownum});
    }
    return plan_new(sel->scope.bn, &numbered, &sel->plan);
}

calve_status bind_select(const scope *outer, const sql_query *q, rowset *out) {
    const sql_select *syntax = q->select;
    rowset source = {0};
    selection sel = {.scope = *outer, .block = {.syntax = syntax, .first_column = outer->bn->query->columns.count}};
    sel.scope.visible = &source, sel.scope.block = &sel.block;
    bounds rownum_conditions = {0};
    plan group = {0};
    TRY(bind_input(&sel.scope, &source, &rownum_conditions));
    TRY(bind_expressions(&sel, q, &group));

    sel.plan = source.plan;
    TRY(add_rownum(&sel, rownum_conditions, &source.order));
    bool grouped = syntax->group_by.count || syntax->having || sel.block.calls[STAGE_GROUPS].count;
    /* One row needs no order, and Oracle lets its keys name any column. */
    if (grouped && !syntax->group_by.count && !q->with_ties) sel.order.count = 0;
    if (grouped) TRY(add_grouping(&sel, group));
    TRY(add_windows(&sel, STAGE_WINDOW_HELPERS));
    TRY(add_windows(&sel, STAGE_WINDOWS));
    if (syntax->distinct) TRY(add_distinct(&sel));
    TRY(add_advances(&sel));
    return finish(&sel, q, grouped || syntax->distinct ? (plan_order){0} : source.order, out);
}

calve_status bind_tail(const scope *outer, const sql_query *q, rowset *rows) {
    rowset source = *rows;
    selection sel = {.scope = *outer, .block.allowed = PREFER_ALIASES, .plan = source.plan};
    sel.scope.visible = &source, sel.scope.block = &sel.block;
    TRY(rowset_append(outer->bn, &sel.block.items, &source));
    TRY(bind_order(&sel, q->order));
    return finish(&sel, q, source.order, rows);
}
