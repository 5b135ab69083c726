/* The rows that a SELECT starts from: its FROM list, joined by commas or by (+), then CONNECT BY and WHERE. */
#include "bind/query/scope.h"

/* An item of the FROM list. */
typedef struct {
    const plan *plan;
    size_t first_column, end_column; /* the numbers that were given out for it */
    size_t first_name, end_name;     /* its place among the visible columns */
    bounds on;                       /* the conditions that have (+) on its columns */
    bool joined;
} item;
typedef SQL_LIST(item) item_list;

static bool reads_between(const bound *e, size_t first, size_t end) {
    if (e->kind == BOUND_COLUMN) return e->index >= first && e->index < end;
    for (size_t i = 0; i < e->count; i++)
        if ((e->args[i]->traits & BOUND_HAS_COLUMN) && reads_between(e->args[i], first, end)) return true;
    return false;
}

static bool reads_item(const bound *e, const item *it) { return reads_between(e, it->first_column, it->end_column); }

static calve_status bind_items(const scope *s, rowset *source, item_list *items) {
    binding *bn = s->bn;
    const sql_select *syntax = s->block->syntax;
    for (size_t i = 0; i < MAX(syntax->from.count, 1); i++) {
        item it = {.first_column = bn->query->columns.count, .first_name = source->columns.count};
        rowset rows;
        if (syntax->from.count) {
            TRY(bind_from(s, syntax->from.items[i], source, &rows));
        } else {
            TRY(bind_dual(bn, syntax->at, &rows));
        }
        TRY(rowset_append(bn, source, &rows));
        it.plan = rows.plan, it.end_column = bn->query->columns.count, it.end_name = source->columns.count;
        BIND_ADD(bn, *items, it);
        source->order = i == 0 ? rows.order : (plan_order){0};
    }
    return CALVE_OK;
}

/* The item that the marked columns of a condition belong to, or NULL if there are none. */
static calve_status marked_item(const scope *s, const sql_expr *e, item_list items, item **out) {
    bounds marked = s->block->marked;
    *out = NULL;
    for (size_t i = 0; i < marked.count; i++) {
        for (item *it = items.items; it < items.items + items.count; it++) {
            if (!reads_item(marked.items[i], it)) continue;
            if (*out && *out != it)
                return sql_error(e->at, 1468, s->bn->err, "a condition may have (+) on the columns of only one table");
            *out = it;
        }
    }
    return CALVE_OK;
}

typedef struct {
    bounds plain, rownum;
} conditions;

static calve_status add_rownum_condition(const scope *s, const bound *e, bounds *list) {
    size_t rownum = s->block->rownum->index;
    if (reads_between(e, 0, rownum) || reads_between(e, rownum + 1, SIZE_MAX) || (e->traits & BOUND_VOLATILE))
        return sql_error(e->at, 0, s->bn->err,
                         "a condition that has both ROWNUM and a column is not supported; "
                         "give ROWNUM an alias in an inline view, and test that");
    BIND_ADD(s->bn, *list, e);
    return CALVE_OK;
}

static calve_status bind_where(const scope *s, const sql_expr *e, item_list items, conditions *out) {
    if (e->kind == EXPR_AND) {
        for (size_t i = 0; i < e->args.count; i++) TRY(bind_where(s, e->args.items[i], items, out));
        return CALVE_OK;
    }
    const bound *condition;
    item *optional;
    s->block->marked = (bounds){0};
    TRY(scope_bind_condition(s, e, &condition));
    size_t rownum = s->block->rownum->index;
    if (reads_between(condition, rownum, rownum + 1)) return add_rownum_condition(s, condition, &out->rownum);
    TRY(plan_conjuncts(s->bn, condition, &s->block->conditions));
    TRY(marked_item(s, e, items, &optional));
    return plan_conjuncts(s->bn, condition, optional ? &optional->on : &out->plain);
}

/* Whether its conditions read another item: any, or only one that has not been joined yet. */
static bool depends(const item *it, item_list items, bool only_waiting) {
    for (const item *other = items.items; other < items.items + items.count; other++)
        for (size_t i = 0; other != it && !(only_waiting && other->joined) && i < it->on.count; i++)
            if (reads_item(it->on.items[i], other)) return true;
    return false;
}

static calve_status join_item(binding *bn, item *it, sql_join_kind kind, rowset *source) {
    it->joined = true;
    if (!source->plan) return source->plan = it->plan, CALVE_OK;
    for (size_t i = it->first_name; kind == JOIN_LEFT && i < it->end_name; i++)
        source->columns.items[i].required = false;
    plan join = {.kind = PLAN_JOIN, .join = kind, .input = source->plan, .right = it->plan, .conditions = it->on};
    return plan_new(bn, &join, &source->plan);
}

/* Items without (+) are joined first. Each other one follows the items that it is optional for. */
static calve_status join_items(const scope *s, item_list items, rowset *source, bounds *plain) {
    size_t left = items.count;
    for (item *it = items.items; it < items.items + items.count; it++) {
        if (depends(it, items, false)) continue;
        for (size_t i = 0; i < it->on.count; i++) BIND_ADD(s->bn, *plain, it->on.items[i]);
        it->on = (bounds){0};
        TRY(join_item(s->bn, it, JOIN_CROSS, source));
        left--;
    }
    for (; left; left--) {
        item *it = items.items;
        while (it < items.items + items.count && (it->joined || depends(it, items, true))) it++;
        if (it == items.items + items.count)
            return sql_error(s->block->syntax->where->at, 1416, s->bn->err,
                             "two tables cannot be outer-joined to each other; use FULL JOIN");
        TRY(join_item(s->bn, it, JOIN_LEFT, source));
    }
    return CALVE_OK;
}

static calve_status bind_levels(const scope *s, rowset *source) {
    binding *bn = s->bn;
    block *b = s->block;
    plan levels = {.kind = PLAN_LEVELS, .input = source->plan, .counter = b->level, .at = b->syntax->connect_by->at};
    const bound *condition, *rownum = b->rownum;
    if (b->syntax->start_with) {
        bounds start = {0};
        TRY(scope_bind_condition(s, b->syntax->start_with, &condition));
        TRY(plan_conjuncts(bn, condition, &start));
        TRY(plan_filter(bn, start, &levels.input));
    }
    b->rownum = b->level;
    TRY(scope_bind_condition(s, b->syntax->connect_by, &condition));
    b->rownum = rownum;
    TRY(plan_conjuncts(bn, condition, &levels.conditions));
    for (size_t i = 0; i < source->columns.count; i++) {
        const bound *c = source->columns.items[i].column;
        if (bounds_find(levels.columns, c) == levels.columns.count) BIND_ADD(bn, levels.columns, c);
    }
    BIND_ADD(bn, levels.columns, b->level);
    source->order = (plan_order){0};
    return plan_new(bn, &levels, &source->plan);
}

static calve_status bind_generator(const scope *s, item_list items, rowset *source) {
    bounds none = {0};
    TRY(join_items(s, items, source, &none));
    TRY(plan_new_column(s->bn, &type_integer, "level", s->block->syntax->at, &s->block->level));
    TRY(bind_levels(s, source));
    if (!s->bn->watch->outer.count) return CALVE_OK;
    return sql_error(s->bn->watch->outer.items[0]->at, 0, s->bn->err,
                     "CONNECT BY cannot read an outer query's columns; join to a generator of enough rows instead");
}

static calve_status bind_source(const scope *s, rowset *source, item_list *items) {
    TRY(bind_items(s, source, items));
    return s->block->syntax->connect_by ? bind_generator(s, *items, source) : CALVE_OK;
}

calve_status bind_input(const scope *s, rowset *source, bounds *rownum_conditions) {
    binding *bn = s->bn;
    block *b = s->block;
    item_list items = {0};
    watch reads;
    watch_begin(bn, &reads);
    calve_status status = bind_source(s, source, &items);
    watch_end(bn);
    TRY(status);

    /* Where nothing is filtered out, the rows of a generator are numbered already. */
    if (b->level && !b->syntax->where) return b->rownum = b->level, CALVE_OK;
    TRY(plan_new_column(bn, &type_integer, "rownum", b->syntax->at, &b->rownum));
    conditions where = {0};
    b->allowed = b->level ? 0 : ALLOW_OUTER_JOIN;
    if (b->syntax->where) TRY(bind_where(s, b->syntax->where, items, &where));
    if (!b->level) TRY(join_items(s, items, source, &where.plain));
    *rownum_conditions = where.rownum;
    return plan_filter(bn, where.plain, &source->plan);
}
