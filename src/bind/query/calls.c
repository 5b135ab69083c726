/* The clauses of aggregate and window calls, and where such calls may stand. */
#include "bind/query/calls.h"

#include "base/calendar.h"
#include "column/number.h"

bool block_computes(const block *b, stage first, stage last, const bound *e) {
    for (stage s = first; e->kind == BOUND_COLUMN && s <= last; s++)
        for (size_t i = 0; i < b->calls[s].count; i++)
            if (b->calls[s].items[i].result->index == e->index) return true;
    for (size_t i = 0; i < e->count; i++)
        if (block_computes(b, first, last, e->args[i])) return true;
    return false;
}

static bool same(const bound *x, const bound *y) {
    return x == y || (x && y && !(x->traits & BOUND_VOLATILE) && bound_equal(x, y));
}

static bool same_list(bounds x, bounds y) {
    for (size_t i = 0; i < x.count && i < y.count; i++)
        if (!same(x.items[i], y.items[i])) return false;
    return x.count == y.count;
}

static bool same_order(plan_order x, plan_order y) {
    for (size_t i = 0; i < x.count && i < y.count; i++) {
        const plan_key *a = &x.items[i], *b = &y.items[i];
        if (!same(a->expr, b->expr) || a->descending != b->descending || a->nulls_first != b->nulls_first) return false;
    }
    return x.count == y.count;
}

static bool same_call(const plan_call *x, const plan_call *y) {
    return x->function == y->function && x->distinct == y->distinct && x->ignore_nulls == y->ignore_nulls &&
           same_list(x->args, y->args) && same_order(x->within, y->within) && same_list(x->partition, y->partition) &&
           same_order(x->order, y->order) && x->frame == y->frame && x->start.edge == y->start.edge &&
           x->end.edge == y->end.edge && same(x->start.offset, y->start.offset) && same(x->end.offset, y->end.offset);
}

/* Each call gets lists of its own, since their items are replaced later. */
#define OWN_COPY(bn, list)                                                                                             \
    do {                                                                                                               \
        __typeof__(list) shared = (list);                                                                              \
        (list).items = NULL, (list).count = 0;                                                                         \
        for (size_t i_ = 0; i_ < shared.count; i_++) BIND_ADD(bn, list, shared.items[i_]);                             \
    } while (0)

calve_status call_add(const written_call *w, stage which, plan_call call, const datatype *type, const bound **out) {
    plan_calls *calls = &w->scope->block->calls[which];
    for (size_t i = 0; i < calls->count; i++)
        if (same_call(&calls->items[i], &call)) return *out = calls->items[i].result, CALVE_OK;
    OWN_COPY(w->bn, call.args);
    OWN_COPY(w->bn, call.partition);
    OWN_COPY(w->bn, call.within);
    OWN_COPY(w->bn, call.order);
    TRY(plan_new_column(w->bn, type, w->name, w->syntax->at, &call.result));
    BIND_ADD(w->bn, *calls, call);
    *out = call.result;
    return CALVE_OK;
}

calve_status call_with(const written_call *w, plan_function function, const bound *const *args, size_t count,
                       const datatype *type, const bound **out) {
    plan_call call = w->call;
    call.function = function;
    call.args = (bounds){(const bound **)args, count};
    return call_add(w, w->stage, call, type, out);
}

calve_status call_helper(const written_call *w, plan_call helper, const bound *also, const bound **out) {
    const block *b = w->scope->block;
    if (w->stage == STAGE_TOTALS || (w->stage == STAGE_GROUPS && b->has_sets))
        return sql_error(w->syntax->at, 0, w->bn->err,
                         "this form of %s is not supported with ROLLUP, CUBE or GROUPING SETS, or over aggregates",
                         w->name);
    helper.partition = w->stage == STAGE_GROUPS ? b->keys : w->call.partition;
    OWN_COPY(w->bn, helper.partition);
    if (also) BIND_ADD(w->bn, helper.partition, also);
    return call_add(w, w->stage == STAGE_GROUPS ? STAGE_GROUP_HELPERS : STAGE_WINDOW_HELPERS, helper, &type_integer,
                    out);
}

calve_status call_integer(const written_call *w, int64_t n, const bound **out) {
    datatype one_digit = {.kind = TYPE_LONG, .precision = 1};
    BIND_ALLOC(w->bn, *out = bound_constant(&one_digit, (value){.integer = n}, w->syntax->at, w->bn->arena));
    return CALVE_OK;
}

calve_status call_choose(const written_call *w, const bound *left, const bound *right, const bound *then,
                         const bound *otherwise, const bound **out) {
    arena *a = w->bn->arena;
    sql_place at = w->syntax->at;
    const bound *null = bound_null(at, a), *args[] = {NULL, then ? then : null, otherwise ? otherwise : null};
    BIND_ALLOC(w->bn, null);
    bound choice = {.kind = BOUND_CASE, .at = at, .args = args, .count = 3};
    TRY(bind_compare(COMPARE_EQ, left, right, at, a, &args[0], w->bn->err));
    TRY(bind_unify(args + 1, 2, a, &choice.type, w->bn->err));
    BIND_ALLOC(w->bn, *out = bound_new(&choice, a));
    return CALVE_OK;
}

static calve_status bind_list(const scope *s, sql_exprs list, bounds *out) {
    for (size_t i = 0; i < list.count; i++) {
        const bound *e;
        TRY(scope_bind(s, list.items[i], &e));
        BIND_ADD(s->bn, *out, e);
    }
    return CALVE_OK;
}

static calve_status bind_keys(const scope *s, sql_order order, plan_order *out) {
    for (size_t i = 0; i < order.count; i++) {
        plan_key key = {.descending = order.items[i].descending, .nulls_first = order.items[i].nulls_first};
        TRY(scope_bind(s, order.items[i].expr, &key.expr));
        BIND_ADD(s->bn, *out, key);
    }
    return CALVE_OK;
}

/* The distance of a RANGE: an interval from a date, or a number that is given the key's type. */
static calve_status convert_distance(written_call *w, const bound **offset) {
    binding *bn = w->bn;
    if (w->call.order.count != 1)
        return sql_error((*offset)->at, 30486, bn->err, "RANGE with a distance needs exactly one key in ORDER BY");
    const bound **key = &w->call.order.items[0].expr;
    if (type_family_of(&(*key)->type) == FAMILY_DATETIME) {
        TRY(bind_assign(*key, &type_timestamp, bn->arena, key, bn->err));
        if ((*offset)->type.interval) return CALVE_OK;
        const bound *day = bound_constant(&type_day_interval, (value){.integer = US_PER_DAY}, (*offset)->at, bn->arena);
        BIND_ALLOC(bn, day);
        return bind_arithmetic(EXPR_MULTIPLY, day, *offset, (*offset)->at, bn->arena, offset, bn->err);
    }
    if (type_family_of(&(*key)->type) != FAMILY_NUMBER)
        return sql_error((*offset)->at, 902, bn->err, "RANGE with a distance needs a number or a date in ORDER BY");
    TRY(bind_as_number(*offset, bn->arena, offset, bn->err));
    datatype wide = bind_sum_type(&(*key)->type);
    if (type_is_exact(&wide) && type_is_exact(&(*offset)->type)) wide.scale = MAX(wide.scale, (*offset)->type.scale);
    TRY(bind_assign(*key, &wide, bn->arena, key, bn->err));
    return bind_assign(*offset, &wide, bn->arena, offset, bn->err);
}

static calve_status bind_frame_bound(written_call *w, sql_frame_bound syntax, plan_frame_bound *out) {
    out->edge = syntax.edge;
    if (!syntax.offset) return CALVE_OK;
    TRY(scope_bind(w->scope, syntax.offset, &out->offset));
    if (w->call.frame == FRAME_RANGE) return convert_distance(w, &out->offset);
    return bind_assign(out->offset, &type_integer, w->bn->arena, &out->offset, w->bn->err);
}

static calve_status bind_operands(written_call *w) {
    const sql_expr *e = w->syntax;
    const sql_window *window = e->call->window;
    bool star = w->call.function == CALL_COUNT && e->args.count == 1 && e->args.items[0]->kind == EXPR_STAR;
    if (!star) TRY(bind_list(w->scope, e->args, &w->call.args));
    TRY(bind_keys(w->scope, e->call->order, &w->call.within));
    if (!window) return CALVE_OK;
    TRY(bind_list(w->scope, window->partition, &w->call.partition));
    TRY(bind_keys(w->scope, window->order, &w->call.order));
    w->call.frame = (int)window->frame;
    if (window->frame == FRAME_DEFAULT) return CALVE_OK;
    TRY(bind_frame_bound(w, window->start, &w->call.start));
    return bind_frame_bound(w, window->end, &w->call.end);
}

/* What is wrong with the clauses of a call, or NULL. */
static const char *objection(const sql_expr *e, const call_form *form, int *number) {
    const sql_call *c = e->call;
    const sql_window *window = c->window;
    unsigned traits = form->traits;
    bool keep = c->ordering == CALL_KEEP_FIRST || c->ordering == CALL_KEEP_LAST;
    if (e->args.count < form->least || e->args.count > form->most)
        return *number = 909, "has the wrong number of arguments";
    if (!window && !(traits & IS_AGGREGATE)) return *number = 30484, "needs OVER (...)";
    if (window && !(traits & IS_WINDOW)) return *number = 923, "cannot have OVER";
    if (c->distinct && (keep || !(traits & TAKES_DISTINCT))) return *number = 30482, "cannot have DISTINCT";
    if (keep && !(traits & TAKES_KEEP)) return *number = 923, "cannot have KEEP";
    if (c->ordering == CALL_WITHIN_GROUP && !(traits & TAKES_WITHIN)) return *number = 923, "cannot have WITHIN GROUP";
    if (c->ignore_nulls && !(traits & TAKES_IGNORE_NULLS)) return *number = 907, "cannot have IGNORE NULLS";
    if (c->absent_on_null || c->null_on_null || c->returning.kind) return *number = 907, "cannot have JSON clauses";
    if (!window) return NULL;
    if (!window->order.count && ((traits & NEEDS_ORDER) || window->frame))
        return *number = 30485, "needs ORDER BY in its window";
    if (window->order.count && (keep || c->distinct || (traits & WHOLE_PARTITION)))
        return *number = 30487, "cannot have ORDER BY in its window";
    return window->frame && !(traits & TAKES_FRAME) ? (*number = 907, "cannot have ROWS or RANGE") : NULL;
}

/* KEEP is the aggregate of only the rows that rank first, or last. */
static calve_status apply_keep(written_call *w) {
    plan_call rank = {.function = CALL_DENSE_RANK, .order = w->call.within};
    for (size_t i = 0; w->syntax->call->ordering == CALL_KEEP_LAST && i < rank.order.count; i++) {
        rank.order.items[i].descending ^= true;
        rank.order.items[i].nulls_first ^= true;
    }
    const bound *ranked, *one;
    TRY(call_helper(w, rank, NULL, &ranked));
    TRY(call_integer(w, 1, &one));
    if (!w->call.args.count) BIND_ADD(w->bn, w->call.args, one);
    w->call.within = (plan_order){0};
    return call_choose(w, ranked, one, w->call.args.items[0], NULL, &w->call.args.items[0]);
}

static calve_status choose_stage(written_call *w) {
    const block *b = w->scope->block;
    w->stage = w->syntax->call->window ? STAGE_WINDOWS : STAGE_GROUPS;
    for (size_t i = 0; w->stage != STAGE_WINDOWS && i < w->call.args.count + w->call.within.count; i++) {
        const bound *e =
            i < w->call.args.count ? w->call.args.items[i] : w->call.within.items[i - w->call.args.count].expr;
        if (block_computes(b, STAGE_TOTALS, STAGE_TOTALS, e))
            return sql_error(w->syntax->at, 935, w->bn->err, "aggregates are nested too deeply");
        if (block_computes(b, STAGE_GROUPS, STAGE_GROUPS, e)) w->stage = STAGE_TOTALS;
    }
    if (w->stage != STAGE_TOTALS || b->syntax->group_by.count) return CALVE_OK;
    return sql_error(w->syntax->at, 978, w->bn->err, "an aggregate of an aggregate needs GROUP BY");
}

calve_status bind_call(const scope *s, const sql_expr *e, const bound **out) {
    const call_form *form = e->path.count == 1 ? call_form_named(e->path.items[0].text) : NULL;
    if (!form) return CALVE_OK;
    int number;
    const char *wrong = objection(e, form, &number);
    if (wrong) return sql_error(e->at, number, s->bn->err, "%s %s", form->name, wrong);
    unsigned allowed = s->block ? s->block->allowed : 0;
    if (e->call->window && !(allowed & ALLOW_WINDOWS))
        return sql_error(e->at, 30483, s->bn->err, "a window function is not allowed here");
    if (!e->call->window && !(allowed & ALLOW_AGGREGATES))
        return sql_error(e->at, 934, s->bn->err, "an aggregate is not allowed here");

    written_call w = {.scope = s, .bn = s->bn, .syntax = e, .name = form->name};
    w.call =
        (plan_call){.function = form->function, .distinct = e->call->distinct, .ignore_nulls = e->call->ignore_nulls};
    s->block->allowed = allowed & (ALLOW_AGGREGATES | ALLOW_ALIASES);
    TRY(bind_operands(&w));
    s->block->allowed = allowed;
    TRY(choose_stage(&w));
    if (e->call->ordering == CALL_KEEP_FIRST || e->call->ordering == CALL_KEEP_LAST) TRY(apply_keep(&w));
    return form->bind(&w, out);
}
