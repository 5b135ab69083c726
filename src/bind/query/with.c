/* WITH queries. Each is bound once, and each use of it gets columns of its own. */
#include "bind/query/scope.h"
#include "column/number.h"

static bool query_reads(const sql_query *q, const char *name);

static bool from_reads(const sql_from *f, const char *name) {
    if (f->kind == FROM_JOIN) return from_reads(f->join.left, name) || from_reads(f->join.right, name);
    if (f->kind == FROM_QUERY) return query_reads(f->query, name);
    return f->kind == FROM_TABLE && !f->table.schema && !f->table.catalog && strcmp(f->table.name, name) == 0;
}

static bool query_reads(const sql_query *q, const char *name) {
    for (size_t i = 0; i < q->operands.count; i++)
        if (query_reads(q->operands.items[i], name)) return true;
    for (size_t i = 0; q->select && i < q->select->from.count; i++)
        if (from_reads(q->select->from.items[i], name)) return true;
    return false;
}

static bool is_recursive(const sql_with *w) {
    const sql_query *q = w->query;
    return q->kind == QUERY_UNION_ALL && query_reads(q, w->name.text);
}

/* The UNION ALL of the operands that read the WITH query itself, or of the others. */
static calve_status bind_members(const scope *s, const sql_with *syntax, bool recursive, rowset *out) {
    const sql_query *q = syntax->query;
    SQL_LIST(rowset) members = {0};
    for (size_t i = 0; i < q->operands.count; i++) {
        if (query_reads(q->operands.items[i], syntax->name.text) != recursive) continue;
        rowset member;
        TRY(bind_rowset(s, q->operands.items[i], &member));
        BIND_ADD(s->bn, members, member);
    }
    if (!members.count)
        return sql_error(syntax->name.at, 32043, s->bn->err, "%s needs a branch that does not read it, to start from",
                         syntax->name.text);
    return bind_set(s->bn, QUERY_UNION_ALL, members.items, members.count, q->at, out);
}

/* A type with room for whatever the steps make of such values. */
static datatype roomy(const datatype *t) {
    if (t->kind == TYPE_STRING) return (datatype){.kind = TYPE_STRING, .empty_is_null = t->empty_is_null};
    if (t->kind == TYPE_DATE) return type_oracle_date;
    if (t->interval || !type_is_exact(t)) return *t;
    return (datatype){.kind = TYPE_DECIMAL, .precision = TYPE_MAX_PRECISION, .scale = t->scale, .rounds = true};
}

static calve_status convert(binding *bn, const rowset *rows, const rowset *like, plan_table *out) {
    computer c = {.bn = bn};
    TRY(rowset_table(bn, rows, out));
    for (size_t i = 0; i < out->columns.count; i++) {
        const bound **e = &out->columns.items[i];
        TRY(bind_assign(column_or_null(bn, *e), &like->columns.items[i].column->type, bn->arena, e, bn->err));
        TRY(compute_column(&c, e));
    }
    return compute_finish(&c, &out->plan);
}

/* Widens the types of w's columns to take the values of `step` too. */
static calve_status widen(binding *bn, with_name *w, const rowset *start, const rowset *step, bool *changed) {
    if (step->columns.count != start->columns.count)
        return sql_error(step->plan->at, 1789, bn->err, "this query has %zu columns, but the first has %zu",
                         step->columns.count, start->columns.count);
    for (size_t i = 0; i < start->columns.count; i++) {
        named_column *c = &w->rows.columns.items[i];
        const bound *both[] = {column_or_null(bn, start->columns.items[i].column),
                               column_or_null(bn, step->columns.items[i].column)};
        int first_scale = both[0]->type.scale;
        datatype common;
        TRY(bind_unify(both, 2, bn->arena, &common, bn->err));
        common = roomy(&common);
        if (common.kind == TYPE_DECIMAL && common.scale > first_scale)
            common.scale = MAX(common.scale, type_number.scale);
        *changed |= !type_equal(&common, &c->column->type);
        c->required = false;
        TRY(plan_new_column(bn, &common, c->name, c->column->at, &c->column));
    }
    return CALVE_OK;
}

static calve_status bind_recursive(const scope *s, const sql_with *syntax, with_name *w) {
    binding *bn = s->bn;
    const sql_query *q = syntax->query;
    if (q->with.count || q->order.count || q->offset || q->fetch)
        return sql_error(q->at, 32486, bn->err, "a recursive WITH query cannot have WITH, ORDER BY or FETCH");
    rowset start, step;
    bool changed = false;
    TRY(bind_members(s, syntax, false, &start));
    TRY(rowset_append(bn, &w->rows, &start));
    TRY(rowset_rename(bn, &w->rows, syntax->columns, syntax->name.at, 32038));
    TRY(widen(bn, w, &start, &start, &changed));

    scope inner = *s;
    inner.with = w;
    w->inside = true;
    changed = false;
    TRY(bind_members(&inner, syntax, true, &step));
    TRY(widen(bn, w, &start, &step, &changed));
    if (changed) TRY(bind_members(&inner, syntax, true, &step));
    w->inside = false;
    TRY(convert(bn, &start, &w->rows, &w->with->body));
    return convert(bn, &step, &w->rows, &w->with->step);
}

/* The keys of its order follow its columns, so that ROWNUM in a query over it can respect them. */
static calve_status bind_plain(const scope *s, const sql_with *syntax, with_name *w) {
    TRY(bind_rowset(s, syntax->query, &w->rows));
    TRY(rowset_rename(s->bn, &w->rows, syntax->columns, syntax->name.at, 32038));
    TRY(rowset_table(s->bn, &w->rows, &w->with->body));
    for (size_t i = 0; i < w->rows.order.count; i++)
        BIND_ADD(s->bn, w->with->body.columns, w->rows.order.items[i].expr);
    return CALVE_OK;
}

calve_status bind_with(const scope *s, const sql_with *syntax, const with_name **out) {
    binding *bn = s->bn;
    if (bn->query->nwith >= PLAN_MAX_WITH)
        return sql_error(syntax->name.at, 0, bn->err, "a statement may have at most %d WITH queries", PLAN_MAX_WITH);
    with_name *w = ARENA_NEW(bn->arena, with_name, 1);
    plan_with *with = ARENA_NEW(bn->arena, plan_with, 1);
    BIND_ALLOC(bn, w && with);
    *w = (with_name){.earlier = s->with, .name = syntax->name.text, .with = with};
    watch reads;
    watch_begin(bn, &reads);
    calve_status status = (is_recursive(syntax) ? bind_recursive : bind_plain)(s, syntax, w);
    watch_end(bn);
    TRY(status);
    with->number = bn->query->nwith++;
    w->outer = reads.outer;
    with->correlated = reads.outer.count;
    if (with->correlated && with->step.plan)
        return sql_error(syntax->name.at, 0, bn->err, "a recursive WITH query cannot read an outer query's columns");
    *out = w;
    return CALVE_OK;
}

calve_status bind_with_use(binding *bn, const with_name *w, sql_place at, rowset *out) {
    plan use = {.kind = w->inside ? PLAN_RECURSION : PLAN_WITH, .with = w->with, .at = at};
    *out = (rowset){0};
    for (size_t i = 0; i < w->rows.columns.count; i++) {
        named_column c = w->rows.columns.items[i];
        const bound *held = column_or_null(bn, c.column);
        TRY(plan_new_column(bn, &c.column->type, c.name, at, &c.column));
        bn->query->columns.items[c.column->index] =
            (plan_column){.definition = held->untyped ? held : NULL, .stored = plan_is_stored(bn->query, held)};
        BIND_ADD(bn, out->columns, c);
        BIND_ADD(bn, use.columns, c.column);
    }
    for (size_t i = 0; i < w->rows.order.count; i++) {
        plan_key key = w->rows.order.items[i];
        TRY(plan_new_column(bn, &key.expr->type, NULL, at, &key.expr));
        BIND_ADD(bn, out->order, key);
        BIND_ADD(bn, use.columns, key.expr);
    }
    for (size_t i = 0; i < w->outer.count; i++) TRY(watch_note(bn, w->outer.items[i]));
    w->with->uses++;
    return plan_new(bn, &use, &out->plan);
}
