/* script_variables.c: &substitution variables, which are text, and :bind variables, which are typed values. */
#include "bind/eval.h"
#include "column/terms.h"
#include "session/script_runner.h"

#include <strings.h>

substitution *runner_find_substitution(runner *r, const char *name) {
    for (size_t i = 0; i < r->substitutions.count; i++)
        if (strcasecmp(r->substitutions.items[i].name, name) == 0) return &r->substitutions.items[i];
    return NULL;
}

static calve_status find_or_add(runner *r, const char *name, substitution **out, calve_error *err) {
    if ((*out = runner_find_substitution(r, name))) return CALVE_OK;
    TRY_ALLOC(name = name_stored(span_of(name), false, &r->arena));
    TRY_ALLOC(*out = ARENA_PUSH(&r->arena, r->substitutions.items, r->substitutions.count));
    (*out)->name = name;
    return CALVE_OK;
}

calve_status runner_define(runner *r, const char *name, span text, calve_error *err) {
    substitution *v;
    TRY(find_or_add(r, name, &v, err));
    buffer_clear(&v->value);
    buffer_append(&v->value, text.data, text.size);
    TRY_ALLOC(v->defined = buffer_string(&v->value));
    return CALVE_OK;
}

const char *runner_lookup(void *self, const char *name) {
    runner *r = self;
    const substitution *v = runner_find_substitution(r, name);
    if (v && v->defined) return v->value.data;
    if (!r->options.ask) return NULL;
    char prompt[320];
    snprintf(prompt, sizeof prompt, "Enter value for %s: ", name);
    const char *answer = r->options.ask(r->options.context, prompt);
    calve_error ignored;
    return answer && r->reading.doubled && runner_define(r, name, span_of(answer), &ignored) ? NULL : answer;
}

static calve_status evaluate(runner *r, const bound *e, const datatype *to, arena *a, value *out, calve_error *err) {
    eval_context cx = {.settings = session_settings(r->session), .arena = a};
    TRY_ALLOC(e);
    TRY(bind_assign(e, to, a, &e, err));
    return eval_value(&cx, e, out, err);
}

calve_status runner_convert(runner *r, const datatype *from, value v, const datatype *to, arena *a, value *out,
                            calve_error *err) {
    return evaluate(r, bound_constant(from, v, (sql_place){0}, a), to, a, out, err);
}

calve_status runner_watch_column(runner *r, const char *column_name, const char *name, calve_error *err) {
    substitution *v;
    TRY(find_or_add(r, name, &v, err));
    TRY_ALLOC(v->column = arena_strdup(&r->arena, column_name));
    return CALVE_OK;
}

/* A query without rows defines the variable as empty, unless it has a value already. */
calve_status runner_take_new_values(runner *r, const schema *columns, const batch *rows, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    for (size_t i = 0; i < r->substitutions.count; i++) {
        const substitution *v = &r->substitutions.items[i];
        int index = v->column ? schema_find(columns, v->column) : -1;
        if (index < 0 || type_is_nested(&columns->fields[index].type) || (!rows->rows && v->defined)) continue;
        value text = {.null = true};
        if (rows->rows) {
            column last;
            TRY_ALLOC(column_slice(&rows->columns[index], rows->rows - 1, 1, &a, &last));
            TRY_ALLOC(column_flatten(&last, &a, &last));
            TRY(runner_convert(r, last.type, column_value(&last, 0), &type_varchar2, &a, &text, err));
        }
        TRY(runner_define(r, v->name, text.null ? span_of("") : text.bytes, err));
    }
    return CALVE_OK;
}

static bind_variable *find_bind(runner *r, const char *name) {
    for (size_t i = 0; i < r->binds.count; i++)
        if (strcmp(r->binds.items[i].name, name) == 0) return &r->binds.items[i];
    return NULL;
}

calve_status runner_find_bind(runner *r, const char *name, bind_variable **out, calve_error *err) {
    if ((*out = find_bind(r, name))) return CALVE_OK;
    return error_numbered(err, CALVE_ESQL, 1008, "the bind variable :%s is not declared; use VARIABLE %s TYPE", name,
                          name);
}

static calve_status store(bind_variable *b, value v, calve_error *err) {
    buffer bytes = {0};
    if (!v.null && value_member_of(&b->type) == VALUE_BYTES) {
        buffer_append(&bytes, v.bytes.data, v.bytes.size);
        TRY_ALLOC(!bytes.failed);
        v.bytes = buffer_span(&bytes);
    }
    buffer_free(&b->bytes);
    b->bytes = bytes, b->value = v;
    return CALVE_OK;
}

calve_status runner_declare_bind(runner *r, const script_command *c, arena *a, calve_error *err) {
    datatype type;
    value initial = {.null = true};
    if (c->type.kind != SQL_TYPE_WRITTEN) return sql_error(c->type.at, 0, err, "expected the name of a type");
    TRY(type_parse_sql(c->type.text, c->type.at, a, &type, err));
    if (type_is_nested(&type)) return sql_error(c->type.at, 0, err, "a bind variable cannot have a nested type");
    type = type_of_variable(type);
    if (c->value) {
        const bound *e;
        session_set_clock(r->session);
        TRY(bind_expr(&(binder){.arena = a}, c->value, &e, err));
        TRY(evaluate(r, e, &type, a, &initial, err));
    }
    bind_variable *b = find_bind(r, c->name);
    if (!b) {
        const char *name = arena_strdup(&r->arena, c->name);
        TRY_ALLOC(name && (b = ARENA_PUSH(&r->arena, r->binds.items, r->binds.count)));
        b->name = name;
    }
    b->type = type, b->value = (value){.null = true};
    return store(b, initial, err);
}

static calve_status resolve_bind(void *self, const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    runner *r = self;
    bind_variable *v;
    if (e->kind != EXPR_BIND) return CALVE_OK;
    if (runner_find_bind(r, e->text.data, &v, err) != CALVE_OK) return sql_error_locate(e->at, err);
    TRY_ALLOC(*out = bound_parameter((size_t)(v - r->binds.items), &v->type, v->name, e->at, b->arena));
    return CALVE_OK;
}

static calve_status bind_values(void *self, arena *a, const value **out, calve_error *err) {
    runner *r = self;
    value *values = ARENA_NEW(a, value, r->binds.count);
    TRY_ALLOC(*out = values);
    for (size_t i = 0; i < r->binds.count; i++) {
        values[i] = r->binds.items[i].value;
        TRY_ALLOC(value_keep(&r->binds.items[i].type, &values[i], a));
    }
    return CALVE_OK;
}

static calve_status assign_bind(void *self, const sql_expr *e, const datatype *t, const value *v, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    bind_variable *b;
    value converted;
    TRY(runner_find_bind(self, e->text.data, &b, err));
    TRY(runner_convert(self, t, *v, &b->type, &a, &converted, err));
    return store(b, converted, err);
}

session_scope runner_scope(runner *r) {
    return (session_scope){.variable = resolve_bind, .parameters = bind_values, .assign = assign_bind, .self = r};
}
