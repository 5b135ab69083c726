/* from_sql.c: functions and table functions that a SQL statement calls. */
#include "session/parts.h"
#include "session/plsql/compile.h"

typedef struct {
    pl_machine *machine;
    const pl_callee *callee;
    const bound **args;
    const size_t *positions;
    size_t count;
    sql_place at;
} sql_caller;

/* Leaves call->callee NULL if there is no routine of that name. */
static calve_status match_call(session *s, const binder *b, const sql_expr *e, const char *schema_name, arena *a,
                               sql_caller *call, calve_error *err) {
    *call = (sql_caller){.count = e->args.count, .at = e->at};
    pl_overloads overloads;
    TRY(pl_machine_of(s, &call->machine, err));
    TRY(pl_find_routines(&(pl_compiler){.machine = call->machine, .arena = a}, e->path, schema_name, &overloads, err));
    if (!overloads.count) return CALVE_OK;
    const pl_type **types = ARENA_NEW(a, const pl_type *, call->count);
    TRY_ALLOC(types && (call->args = ARENA_NEW(a, const bound *, call->count)));
    for (size_t i = 0; i < call->count; i++) {
        TRY(bind_expr(b, pl_argument_value(e->args.items[i]), &call->args[i], err));
        if (type_is_nested(&call->args[i]->type))
            return sql_error(e->args.items[i]->at, 932, err, "a function cannot be given a nested value");
        if (!call->args[i]->untyped) TRY(pl_type_holding(&call->args[i]->type, a, &types[i], err));
    }
    TRY(pl_choose(overloads, e, types, a, &call->callee, &call->positions, err));
    for (size_t i = 0; i < call->callee->count; i++)
        if (call->callee->parameters[i].mode != PL_IN)
            return sql_error(e->at, 6572, err, "SQL cannot call %s, which has an OUT parameter", call->callee->name);
    return CALVE_OK;
}

static calve_status pass_values(const sql_caller *call, const value *args, pl_values *slots, bool **given,
                                calve_error *err) {
    pl_machine *m = call->machine;
    TRY(pl_values_new(m, call->callee->slots, slots, err));
    TRY_ALLOC(*given = ARENA_NEW(&m->scratch, bool, call->callee->count));
    for (size_t i = 0; i < call->count; i++) {
        size_t position = call->positions[i];
        (*given)[position] = true;
        TRY(pl_scalar(&m->heap, &call->args[i]->type, &args[i], &slots->items[position], err));
        TRY(pl_convert(m, &slots->items[position], call->callee->parameters[position].type, err));
    }
    return CALVE_OK;
}

/* As in Oracle, a function that finds no data gives NULL. */
static calve_status call_as(void *self, const value *args, const datatype *type, arena *a, value *out,
                            calve_error *err) {
    const sql_caller *call = self;
    pl_machine *m = call->machine;
    SCOPED(pl_values_free) pl_values slots = {0};
    PL_LOCAL(result);
    bool *given;
    TRY(pass_values(call, args, &slots, &given, err));
    calve_status status = pl_invoke(m, call->callee, slots.items, given, call->at, &result, err);
    if (status != CALVE_OK && err->number != 1403) return status;
    m->failing = false;

    pl_type fixed = {.scalar = *type};
    TRY(pl_convert(m, &result, &fixed, err));
    *out = result.scalar;
    TRY_ALLOC(value_keep(&fixed.scalar, out, a));
    return CALVE_OK;
}

static calve_status call_function(void *self, const value *args, size_t count, arena *a, value *out, calve_error *err) {
    (void)count;
    return call_as(self, args, &((const sql_caller *)self)->callee->returns->scalar, a, out, err);
}

calve_status plsql_bind_function(session *s, const binder *b, const sql_expr *e, const char *view_schema,
                                 const bound **out, calve_error *err) {
    sql_caller *call = ARENA_NEW(b->arena, sql_caller, 1);
    stored_function *f = ARENA_NEW(b->arena, stored_function, 1);
    TRY_ALLOC(call && f);
    TRY(match_call(s, b, e, view_schema, b->arena, call, err));
    if (!call->callee) return CALVE_OK;
    const pl_type *returns = call->callee->returns;
    if (!returns || returns->shape != PL_SCALAR)
        return sql_error(e->at, 904, err, "%s is not a function that gives one plain value", call->callee->name);
    *f = (stored_function){call->callee->name, returns->scalar, call_function, call,
                           returns->any_scale ? call_as : NULL};
    return bind_stored_call(f, call->args, call->count, e->at, b->arena, out, err);
}

/* TABLE(SYS.ODCIVARCHAR2LIST('a', 'b')) */
static calve_status list_rows(const pl_type *list, const sql_expr *e, const value_reader *reader, arena *a,
                              relation **out, calve_error *err) {
    field *only = ARENA_NEW(a, field, 1);
    value *values = ARENA_NEW(a, value, e->args.count);
    TRY_ALLOC(only && values);
    *only = (field){"column_value", .type = list->element->scalar};
    for (size_t i = 0; i < e->args.count; i++) {
        const bound *item;
        values[i].null = true;
        TRY(bind_expr(reader->binder, e->args.items[i], &item, err));
        TRY(bind_assign(item, &only->type, a, &item, err));
        if (reader->evaluate) TRY(reader->evaluate(reader->self, item, &values[i], err));
    }
    TRY_ALLOC(*out = relation_of_values("a list", &(schema){only, 1}, values, e->args.count, a));
    return CALVE_OK;
}

calve_status package_table_function(session *s, const sql_expr *e, const value_reader *reader, arena *a, relation **out,
                                    calve_error *err) {
    const pl_type *list = e->kind == EXPR_CALL ? pl_predefined_list(e->path) : NULL;
    if (list) return list_rows(list, e, reader, a, out, err);
    sql_caller call = {0};
    if (e->kind == EXPR_CALL || e->kind == EXPR_NAME) TRY(match_call(s, reader->binder, e, NULL, a, &call, err));
    if (!call.callee || !call.callee->builtin || !call.callee->builtin->rows)
        return sql_error(e->at, 22905, err,
                         "TABLE() takes a built-in table function, or a list such as SYS.ODCIVARCHAR2LIST(...)");
    value *written = ARENA_NEW(a, value, call.count);
    package_call run = {s, ARENA_NEW(a, value, call.callee->count), {.null = true}, a, e->at, !reader->evaluate};
    TRY_ALLOC(written && run.args);
    for (size_t i = 0; i < call.count; i++) {
        written[i].null = true;
        if (reader->evaluate) TRY(reader->evaluate(reader->self, call.args[i], &written[i], err));
    }

    SCOPED(pl_values_free) pl_values slots = {0};
    bool *given;
    TRY(pass_values(&call, written, &slots, &given, err));
    TRY(pl_fill_defaults(call.machine, call.callee, slots.items, given, err));
    for (size_t i = 0; i < call.callee->count; i++) {
        run.args[i] = slots.items[i].scalar;
        TRY_ALLOC(value_keep(&call.callee->parameters[i].type->scalar, &run.args[i], a));
    }
    if (call.callee->builtin->rows(&run, out, err) == CALVE_OK) return CALVE_OK;
    return sql_error_has_place(err) ? err->code : sql_error_locate(e->at, err);
}
