/* Whole queries, and set operations. */
#include "bind/query/scope.h"

const bound *column_or_null(const binding *bn, const bound *column_node) {
    const bound *meaning = plan_meaning(bn->query, column_node);
    return meaning->untyped ? meaning : column_node;
}

calve_status rowset_table(binding *bn, const rowset *rows, plan_table *out) {
    *out = (plan_table){.plan = rows->plan};
    for (size_t i = 0; i < rows->columns.count; i++) BIND_ADD(bn, out->columns, rows->columns.items[i].column);
    return CALVE_OK;
}

calve_status rowset_rename(binding *bn, rowset *rows, sql_names names, sql_place at, int number) {
    if (names.count && names.count != rows->columns.count)
        return sql_error(at, number, bn->err, "%zu names are listed for a query of %zu columns", names.count,
                         rows->columns.count);
    for (size_t i = 0; i < names.count; i++) {
        rows->columns.items[i].name = names.items[i].text;
        rows->columns.items[i].unnamed = false;
    }
    return CALVE_OK;
}

/* Converts one column of each operand, in place, to the type of the result's. */
static calve_status unify_column(binding *bn, rowset *operands, size_t count, size_t index, sql_place at,
                                 named_column *out) {
    const bound **items = ARENA_NEW(bn->arena, const bound *, count), *typed = NULL;
    BIND_ALLOC(bn, items);
    const named_column *first = &operands[0].columns.items[index];
    *out = (named_column){.name = first->name, .unnamed = first->unnamed};
    bool alike = true, stored = true;
    for (size_t i = 0; i < count; i++) {
        items[i] = column_or_null(bn, operands[i].columns.items[index].column);
        alike = alike && type_equal(&items[i]->type, &items[0]->type);
        if (items[i]->untyped) continue;
        if (typed && type_family_of(&typed->type) != type_family_of(&items[i]->type))
            return sql_error(operands[i].plan->at, 1790, bn->err,
                             "column %zu must have the same kind of type in each query of a set operation", index + 1);
        typed = items[i];
        stored = stored && plan_is_stored(bn->query, typed);
    }
    datatype common = items[0]->type;
    if (!alike) TRY(bind_unify(items, count, bn->arena, &common, bn->err));
    for (size_t i = 0; i < count; i++) operands[i].columns.items[index].column = items[i];
    TRY(plan_new_column(bn, &common, out->name, at, &out->column));
    bn->query->columns.items[out->column->index].stored = stored;
    return CALVE_OK;
}

static calve_status add_operand(binding *bn, rowset *operand, plan *set) {
    computer c = {.bn = bn};
    for (size_t i = 0; i < operand->columns.count; i++) TRY(compute_column(&c, &operand->columns.items[i].column));
    TRY(compute_finish(&c, &operand->plan));
    plan_table table;
    TRY(rowset_table(bn, operand, &table));
    BIND_ADD(bn, set->operands, table);
    return CALVE_OK;
}

calve_status bind_set(binding *bn, sql_query_kind kind, rowset *operands, size_t count, sql_place at, rowset *out) {
    if (count == 1) return *out = operands[0], CALVE_OK;
    size_t width = operands[0].columns.count;
    for (size_t i = 1; i < count; i++)
        if (operands[i].columns.count != width)
            return sql_error(operands[i].plan->at, 1789, bn->err, "this query has %zu columns, but the first has %zu",
                             operands[i].columns.count, width);
    *out = (rowset){0};
    plan set = {.kind = PLAN_SET, .set = kind, .at = at};
    for (size_t i = 0; i < width; i++) {
        named_column c;
        TRY(unify_column(bn, operands, count, i, at, &c));
        BIND_ADD(bn, out->columns, c);
        BIND_ADD(bn, set.columns, c.column);
    }
    for (size_t i = 0; i < count; i++) TRY(add_operand(bn, &operands[i], &set));
    return plan_new(bn, &set, &out->plan);
}

calve_status bind_rowset(const scope *outer, const sql_query *q, rowset *out) {
    binding *bn = outer->bn;
    scope s = *outer;
    s.outer = outer, s.visible = NULL, s.block = NULL;
    for (size_t i = 0; i < q->with.count; i++) TRY(bind_with(&s, &q->with.items[i], &s.with));
    if (q->kind == QUERY_SELECT) return bind_select(&s, q, out);

    rowset *operands = ARENA_NEW(bn->arena, rowset, q->operands.count);
    BIND_ALLOC(bn, operands);
    for (size_t i = 0; i < q->operands.count; i++) TRY(bind_rowset(&s, q->operands.items[i], &operands[i]));
    TRY(bind_set(bn, q->kind, operands, q->operands.count, q->at, out));
    return bind_tail(&s, q, out);
}

calve_status bind_query(const sql_query *syntax, const resolver *names, arena *a, bound_query *out, calve_error *err) {
    *out = (bound_query){0};
    binding bn = {.query = out, .names = names, .arena = a, .err = err};
    rowset rows;
    TRY(bind_rowset(&(scope){.bn = &bn}, syntax, &rows));
    TRY(rowset_table(&bn, &rows, &out->rows));
    out->order = rows.order;
    out->result = (schema){ARENA_NEW(a, field, rows.columns.count), rows.columns.count};
    TRY_ALLOC(out->result.fields && (out->named = ARENA_NEW(a, bool, rows.columns.count)));
    for (size_t i = 0; i < rows.columns.count; i++) {
        const named_column *c = &rows.columns.items[i];
        out->result.fields[i] = (field){.name = c->name, .required = c->required, .type = c->column->type};
        out->named[i] = !c->unnamed;
    }
    return CALVE_OK;
}
