/* insert.c: INSERT ... VALUES, whose rows are checked and then held, and INSERT ... SELECT, which is a load. */
#include "bind/advances.h"
#include "bind/eval.h"
#include "session/constraints/error_log.h"
#include "session/constraints/row_rules.h"
#include "session/identity.h"
#include "session/partitions/choice.h"
#include "session/sequences.h"
#include "session/target.h"
#include "table/constraint.h"
#include "table/shards/sharding.h"

#define MOST_HELD_BYTES (32 * MIB)

typedef struct {
    const bound **cells; /* row after row; NULL for a nested column */
    advances *advances;  /* for each row */
    size_t rows;
    const row_rules *rules; /* or NULL */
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
        return cells[i] ? sql_error_locate(cells[i]->at, err) : err->code;
    }
    return r->action->partition.placer ? partition_check_row(r->action->target, &r->action->partition, row, err)
                                       : CALVE_OK;
}

static calve_status advance_sequences(run *r, const advances *list, calve_error *err) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].value)
            TRY(eval_value(&(eval_context){&r->settings, .arena = &r->arena}, list->items[i].next, &(value){0}, err));
    return CALVE_OK;
}

static calve_status return_last_row(const run *r, const returning *clause, arena *a, calve_error *err) {
    const held_part *part = held_find(&r->action->session->held, r->action->target);
    size_t count = target_columns(r->action)->count;
    batch row = {1, count, ARENA_NEW(a, column, count)};
    TRY_ALLOC(row.columns);
    for (size_t i = 0; i < count; i++) TRY_ALLOC(held_column(part, i, part->count - 1, 1, a, &row.columns[i]));
    return returning_give(clause, r, &row, a, err);
}

static calve_status check_rules(const run *r, unsigned which, const value *row, arena *a, calve_error *err) {
    const row_rules *rules = ((const values_insert *)r->action->details)->rules;
    fault_list faults = {.arena = a};
    if (rules) TRY(row_rules_check(r->action->session, rules, which, row, &faults, err));
    return faults.count ? constraint_refuse(r->action->target, faults.items, a, err) : CALVE_OK;
}

static calve_status hold_row(run *r, const value *row, calve_error *err) {
    const values_insert *insert = r->action->details;
    TRY(table_announce_write(r->action->target, err));
    TRY_ALLOC(held_add(&r->action->session->held, r->action->target, row));
    r->count++;
    return insert->returning.columns.count ? return_last_row(r, &insert->returning, &r->arena, err) : CALVE_OK;
}

/* No row is added until all are known, so that a subquery sees none of them. */
static calve_status hold_all(run *r, value *rows, size_t width, calve_error *err) {
    const values_insert *insert = r->action->details;
    for (size_t i = 0; i < insert->rows; i++) {
        TRY(advance_sequences(r, &insert->advances[i], err));
        TRY(evaluate_row(r, insert->cells + i * width, &r->arena, rows + i * width, err));
    }
    for (size_t i = 0; i < insert->rows; i++) {
        TRY(check_rules(r, RULES_OTHERS, rows + i * width, &r->arena, err));
        TRY(hold_row(r, rows + i * width, err));
    }
    for (size_t i = 0; i < insert->rows; i++) TRY(check_rules(r, RULES_OF_ITSELF, rows + i * width, &r->arena, err));
    return CALVE_OK;
}

/* Logs the row that `why` is about, with each value as it was before its conversion. */
static calve_status log_row(run *r, const error_logger *logger, const bound **cells, size_t width,
                            const calve_error *why, calve_error *err) {
    fault_list faults = {.arena = &r->arena};
    eval_context cx = {&r->settings, r->cx.parameters, &r->arena, .faults = &faults};
    batch given = {1, width, ARENA_NEW(&r->arena, column, width)};
    TRY_ALLOC(given.columns);
    for (size_t i = 0; i < width; i++) {
        cx.fault_column = (int32_t)i;
        if (cells[i])
            TRY(eval_column(&cx, cells[i], &(batch){.rows = 1}, &given.columns[i], err));
        else
            TRY_ALLOC(column_nulls(&target_columns(r->action)->fields[i].type, 1, &r->arena, &given.columns[i]));
    }
    bad_row bad = {.reason = arena_copy(&r->arena, (span){why->text, strcspn(why->text, "\n")}),
                   .number = why->number,
                   .rows = &given,
                   .faults = faults.items,
                   .nfaults = faults.count};
    TRY_ALLOC(bad.reason && !faults.failed);
    return error_logger_hold(logger, r->action->session, &bad, &r->arena, err);
}

/* Counts the error as one more bad row, if it is about the row and the limit allows. */
static calve_status set_aside(run *r, const error_logger *logger, size_t row, uint64_t *logged, calve_error *err) {
    const values_insert *insert = r->action->details;
    size_t width = target_columns(r->action)->count;
    const calve_error why = *err;
    if (why.code != CALVE_EDATA || !why.number || (*logged)++ == logger->log->limit) return why.code;
    return log_row(r, logger, insert->cells + row * width, width, &why, err);
}

static calve_status hold_or_log(run *r, value *rows, size_t width, calve_error *err) {
    const values_insert *insert = r->action->details;
    error_logger logger;
    uint64_t logged = 0;
    bool *good = ARENA_NEW(&r->arena, bool, insert->rows);
    TRY_ALLOC(good);
    TRY(error_logger_start(r, r->action->error_log, &logger, err));
    for (size_t i = 0; i < insert->rows; i++) {
        TRY(advance_sequences(r, &insert->advances[i], err));
        good[i] = evaluate_row(r, insert->cells + i * width, &r->arena, rows + i * width, err) == CALVE_OK;
        if (!good[i]) TRY(set_aside(r, &logger, i, &logged, err));
    }
    for (size_t i = 0; i < insert->rows; i++) {
        if (!good[i]) continue;
        good[i] = check_rules(r, RULES_OTHERS | RULES_OF_ITSELF, rows + i * width, &r->arena, err) == CALVE_OK;
        TRY(good[i] ? hold_row(r, rows + i * width, err) : set_aside(r, &logger, i, &logged, err));
    }
    return CALVE_OK;
}

static calve_status insert_values(run *r, calve_error *err) {
    const values_insert *insert = r->action->details;
    session *s = r->action->session;
    size_t width = target_columns(r->action)->count;
    bool returns = insert->returning.columns.count;
    value *rows = ARENA_NEW(&r->arena, value, insert->rows * width);
    TRY_ALLOC(rows);
    if (returns) TRY(sink_begin(r->rows, &insert->returning.columns, err));
    TRY(r->action->error_log ? hold_or_log(r, rows, width, err) : hold_all(r, rows, width, err));
    if (table_is_in_shards(r->action->target)) TRY(session_flush(s, r->action->target, err)); /* for its keys */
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

static calve_status share_advances(const bound **cells, size_t width, arena *a, advances *list, calve_error *err) {
    *list = (advances){.arena = a};
    for (size_t i = 0; i < width; i++)
        if (cells[i]) TRY(advances_note(list, cells[i], err));
    for (size_t i = 0; i < list->count; i++)
        if (advance_is_shared(&list->items[i]))
            TRY_ALLOC(list->items[i].value = sequence_recall(list->items[i].next, a));
    for (size_t i = 0; list->count && i < width; i++)
        if (cells[i]) TRY(advances_apply(list, &cells[i], err));
    return CALVE_OK;
}

static calve_status bind_insert_values(action *p, const sql_insert *syntax, calve_error *err) {
    sql_exprs rows = syntax->into.rows;
    size_t width = target_columns(p)->count;
    values_insert *insert = p->details = ARENA_NEW(&p->arena, values_insert, 1);
    TRY_ALLOC(insert && (insert->cells = ARENA_NEW(&p->arena, const bound *, rows.count *width)));
    insert->rows = rows.count;
    TRY_ALLOC(insert->advances = ARENA_NEW(&p->arena, advances, rows.count));
    for (size_t i = 0; i < rows.count; i++) {
        TRY(bind_row(p, syntax->into.columns, rows.items[i], insert->cells + i * width, err));
        TRY(share_advances(insert->cells + i * width, width, &p->arena, &insert->advances[i], err));
    }
    TRY(row_rules_bind(p->target, &p->arena, &insert->rules, err));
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
    error_logger logger;
    if (r->action->error_log) TRY(error_logger_attach(r, r->action->error_log, &logger, &request, err));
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
        if (places[i] == QUERY_NO_COLUMN) {
            TRY(session_bind_default(p->target, &columns->fields[i], &p->arena, &targets[i].initial, err));
            continue;
        }
        TRY(identity_check_given(p->target, &columns->fields[i], true, syntax->query->at, err));
        const field *given = &query_columns(p->query)->fields[places[i]];
        const bound *e = bound_column((size_t)places[i], &given->type, given->name, syntax->query->at, &p->arena);
        TRY_ALLOC(e);
        TRY(target_offer_srid(p, i, e, err));
    }
    p->execute = insert_query;
    return CALVE_OK;
}

calve_status bind_insert(action *p, const sql_insert *insert, calve_error *err) {
    TRY(target_open(p, insert->into.table, insert->into.log_errors, err));
    return insert->query ? bind_insert_select(p, insert, err) : bind_insert_values(p, insert, err);
}
