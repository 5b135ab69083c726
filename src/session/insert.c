/* insert.c: INSERT ... VALUES, whose rows are checked and then held, and INSERT ... SELECT, which is a load. */
#include "bind/eval.h"
#include "session/partitions/choice.h"
#include "session/target.h"

#define MOST_HELD_BYTES (32 * MIB)

typedef struct {
    const bound **cells; /* row after row; NULL for a nested column */
    size_t rows;
    returning returning;
} values_insert;

static calve_status evaluate_row(const run *r, const bound **cells, arena *a, value *row, calve_error *err) {
    const schema *columns = target_columns(r->action);
    eval_context cx = {.settings = &r->settings, .parameters = r->cx.parameters, .arena = a};
    for (size_t i = 0; i < columns->count; i++) {
        const field *f = &columns->fields[i];
        row[i] = (value){.null = true};
        if (cells[i] && eval_value(&cx, cells[i], &row[i], err) != CALVE_OK)
            return err->code == CALVE_EDATA ? error_wrap(err, "the value for %s", f->name) : err->code;
        if (!row[i].null || !f->required) continue;
        error_fill(err, CALVE_EDATA, "cannot insert NULL into %s.%s.%s, which is NOT NULL",
                   NAME_ARGS(table_name(r->action->target)), f->name);
        err->number = 1400;
        return cells[i] && cells[i]->at.source ? sql_error_locate(cells[i]->at, err) : err->code;
    }
    return r->action->partition.placer ? partition_check_row(r->action->target, &r->action->partition, row, err)
                                       : CALVE_OK;
}

static calve_status return_last_row(const run *r, const returning *clause, arena *a, calve_error *err) {
    const held_part *part = held_find(&r->action->session->held, r->action->target);
    size_t count = target_columns(r->action)->count;
    batch row = {1, count, ARENA_NEW(a, column, count)};
    TRY_ALLOC(row.columns);
    for (size_t i = 0; i < count; i++) TRY_ALLOC(held_column(part, i, part->count - 1, 1, a, &row.columns[i]));
    return returning_give(clause, r, &row, a, err);
}

static calve_status insert_values(run *r, calve_error *err) {
    const values_insert *insert = r->action->details;
    session *s = r->action->session;
    size_t width = target_columns(r->action)->count;
    bool returns = insert->returning.columns.count;
    /* No row is added until all are known, so that a subquery sees none of them. */
    value *rows = ARENA_NEW(&r->arena, value, insert->rows * width);
    TRY_ALLOC(rows);
    for (size_t i = 0; i < insert->rows; i++)
        TRY(evaluate_row(r, insert->cells + i * width, &r->arena, rows + i * width, err));
    if (returns) TRY(sink_begin(r->rows, &insert->returning.columns, err));
    for (; r->count < insert->rows; r->count++) {
        TRY_ALLOC(held_add(&s->held, r->action->target, rows + r->count * width));
        if (returns) TRY(return_last_row(r, &insert->returning, &r->arena, err));
    }
    if (held_bytes(&s->held) > MIN(s->budget.total_bytes / 16, MOST_HELD_BYTES)) TRY(session_flush_all(s, err));
    return returns ? sink_end(r->rows, err) : CALVE_OK;
}

static calve_status bind_row(action *p, sql_names names, const sql_expr *row, const bound **cells, calve_error *err) {
    const schema *columns = target_columns(p);
    sql_expr **values;
    TRY(target_row(p, names, row, &values, err));
    for (size_t i = 0; i < columns->count; i++) {
        if (!type_is_nested(&columns->fields[i].type)) {
            TRY(target_bind_value(p, &p->values, i, values[i], true, &cells[i], err));
        } else if (values[i] && values[i]->kind != EXPR_NULL && values[i]->kind != EXPR_DEFAULT) {
            return sql_error(values[i]->at, 932, err,
                             "VALUES can give a nested column only NULL; use INSERT ... SELECT");
        }
    }
    return CALVE_OK;
}

static calve_status bind_insert_values(action *p, const sql_insert *syntax, calve_error *err) {
    sql_exprs rows = syntax->into.rows;
    size_t width = target_columns(p)->count;
    values_insert *insert = p->details = ARENA_NEW(&p->arena, values_insert, 1);
    TRY_ALLOC(insert && (insert->cells = ARENA_NEW(&p->arena, const bound *, rows.count *width)));
    insert->rows = rows.count;
    for (size_t i = 0; i < rows.count; i++)
        TRY(bind_row(p, syntax->into.columns, rows.items[i], insert->cells + i * width, err));
    p->execute = insert_values;
    return returning_bind(p, &syntax->returning, &insert->returning, err);
}

static calve_status load_query(void *context, load *into, const schema *columns, calve_error *err) {
    const run *r = context;
    return query_load(r->action->query, &r->cx, columns, r->action->details, into, err);
}

calve_status insert_query(run *r, calve_error *err) {
    load_result result;
    write_request request = {.fill = load_query, .context = r, .shares_memory = query_holds_rows(r->action->query)};
    if (r->action->target_from && r->action->target_from->partition) request.only = &r->action->partition;
    TRY(session_write(r->action->session, r->action->target, &request, &result, err));
    r->count = result.rows_loaded;
    return CALVE_OK;
}

static calve_status bind_insert_select(action *p, const sql_insert *syntax, calve_error *err) {
    if (syntax->returning.values.count)
        return sql_error(syntax->returning.values.items[0]->at, 933, err, "RETURNING needs VALUES, and not a query");
    const schema *columns = target_columns(p);
    int *places;
    TRY(action_query(p, syntax->query, &p->query, err));
    TRY(target_places(p, syntax->into.columns, query_columns(p->query)->count, syntax->query->at, &places, err));
    query_target *targets = p->details = ARENA_NEW(&p->arena, query_target, columns->count);
    TRY_ALLOC(targets);
    for (size_t i = 0; i < columns->count; i++) {
        targets[i].column = places[i];
        if (places[i] == QUERY_NO_COLUMN)
            TRY(session_bind_default(p->target, &columns->fields[i], &p->arena, &targets[i].initial, err));
    }
    p->execute = insert_query;
    return CALVE_OK;
}

calve_status bind_insert(action *p, const sql_insert *insert, calve_error *err) {
    TRY(target_open(p, insert->into.table, insert->into.log_errors, err));
    return insert->query ? bind_insert_select(p, insert, err) : bind_insert_values(p, insert, err);
}
