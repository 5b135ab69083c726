/* binder.c: the walk over an expression's syntax, and what a name or a call stands for. */
#include "bind/bind_parts.h"
#include "bind/functions/geometries.h"
#include "bind/functions/json.h"

#include <stdio.h>

/* Operands that are used twice, as in NULLIF, could otherwise make the work double with each level. */
enum { MOST_NODES = 5000000 };

calve_status bind_arguments(const binder *b, const sql_expr *e, const bound ***out, calve_error *err) {
    TRY_ALLOC(*out = ARENA_NEW(b->arena, const bound *, e->args.count + 1));
    for (size_t i = 0; i < e->args.count; i++) TRY(bind_expr(b, e->args.items[i], &(*out)[i], err));
    return CALVE_OK;
}

typedef struct {
    char text[400];
} dotted_name;

static dotted_name dotted(sql_names path, size_t first) {
    dotted_name name = {""};
    for (size_t i = first; i < path.count; i++) {
        size_t used = strlen(name.text);
        snprintf(name.text + used, sizeof name.text - used, "%s%s", i > first ? "." : "", path.items[i].text);
    }
    return name;
}

static const special_form *find_form(const char *name) {
    const special_form *tables[] = {choice_forms, conversion_forms, geometry_forms};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const special_form *form = tables[i]; form->name; form++)
            if (strcmp(form->name, name) == 0) return form;
    return NULL;
}

static bool has_modifiers(const sql_expr *e) {
    const sql_call *c = e->kind == EXPR_CALL ? e->call : NULL;
    return c && (c->distinct || c->ignore_nulls || c->absent_on_null || c->null_on_null || c->returning.kind ||
                 c->ordering || c->window);
}

static calve_status bind_call(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    TRY(bind_json_call(b, e, out, err));
    if (*out) return CALVE_OK;
    const char *owner = e->path.count > 1 ? e->path.items[0].text : "";
    dotted_name name = dotted(e->path, !strcmp(owner, "sys") || !strcmp(owner, "mdsys") || !strcmp(owner, "standard"));
    const special_form *form = e->kind == EXPR_CALL ? find_form(name.text) : NULL;
    bool built_in = form || (bind_has_function(name.text) && (e->kind == EXPR_CALL || e->path.count > 1));
    if (!built_in) {
        if (b->resolve_function) TRY(b->resolve_function(b, e, out, err));
        if (*out) return CALVE_OK;
        return sql_error(e->at, 904, err, "there is no %s named %s",
                         e->kind == EXPR_CALL ? "function" : "column or variable", dotted(e->path, 0).text);
    }
    if (has_modifiers(e)) return sql_error(e->at, 30482, err, "%s takes only a plain list of arguments", name.text);
    if (form && (e->args.count < form->least || e->args.count > form->most))
        return sql_error(e->at, 909, err, "%s does not take %zu argument%s", name.text, e->args.count,
                         e->args.count == 1 ? "" : "s");
    if (form) return form->bind(b, e, out, err);
    const bound **args;
    TRY(bind_arguments(b, e, &args, err));
    return bind_function(name.text, args, e->args.count, e->at, b->arena, out, err);
}

static calve_status bind_operation(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    static const char *const trims[] = {
        [TRIM_BOTH] = "trim", [TRIM_LEADING] = "trim leading", [TRIM_TRAILING] = "trim trailing"};
    const bound **args;
    TRY(bind_arguments(b, e, &args, err));
    bound model = {.at = e->at, .args = args, .count = e->args.count};
    switch (e->kind) {
    case EXPR_NEGATE: return bind_negation(args[0], e->at, b->arena, out, err);
    case EXPR_CONCAT: model.function = &operator_concat; break;
    case EXPR_LIKE: model.function = model.count == 2 ? &operator_like : &operator_like_escape; break;
    case EXPR_TRIM: return bind_function(trims[e->side], args, model.count, e->at, b->arena, out, err);
    default: return bind_arithmetic(e->kind, args[0], args[1], e->at, b->arena, out, err);
    }
    return bind_operator(model, NULL, b->arena, out, err);
}

static calve_status not_allowed(const sql_expr *e, calve_error *err) {
    if (e->query) return sql_error(e->at, 22818, err, "a subquery is not allowed here");
    switch (e->kind) {
    case EXPR_BIND: return sql_error(e->at, 1008, err, "the bind variable :%s has no value", e->text.data);
    case EXPR_ROWNUM:
    case EXPR_LEVEL:
    case EXPR_PRIOR: return sql_error(e->at, 976, err, "ROWNUM, LEVEL and PRIOR are not allowed here");
    case EXPR_NAMED: return sql_error(e->at, 907, err, "a named argument is not allowed here");
    case EXPR_ROW: return sql_error(e->at, 907, err, "a list of values is not allowed here");
    default: return sql_error(e->at, 936, err, "%s is not allowed here", error_quote(sql_text(e->at)).text);
    }
}

static calve_status bind_syntax(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    if (e->query) return not_allowed(e, err);
    switch (e->kind) {
    case EXPR_NULL ... EXPR_INTERVAL: return bind_literal(e, b->arena, out, err);
    case EXPR_NAME:
    case EXPR_CALL: return bind_call(b, e, out, err);
    case EXPR_NEGATE ... EXPR_CONCAT:
    case EXPR_LIKE:
    case EXPR_TRIM: return bind_operation(b, e, out, err);
    case EXPR_AND ... EXPR_BETWEEN: return bind_predicate(b, e, out, err);
    case EXPR_CASE:
    case EXPR_CASE_OF: return bind_case(b, e, out, err);
    case EXPR_CAST:
    case EXPR_CAN_CAST: return bind_cast(b, e, out, err);
    case EXPR_EXTRACT: return bind_extract(b, e, out, err);
    case EXPR_AT_TIME_ZONE: return bind_at_time_zone(b, e, out, err);
    default: return not_allowed(e, err);
    }
}

calve_status bind_expr(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    *out = NULL;
    if (b->resolve) TRY(b->resolve(b, e, out, err));
    if (!*out) TRY(bind_geometry_attribute(b, e, out, err));
    if (!*out) TRY(bind_syntax(b, e, out, err));
    if ((*out)->weight > MOST_NODES)
        return sql_error(e->at, 0, err, "the expression needs more than %d steps", MOST_NODES);
    return CALVE_OK;
}

calve_status bind_condition(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    TRY(bind_expr(b, e, out, err));
    if ((*out)->untyped) return bind_convert(*out, &type_boolean, 0, b->arena, out, err);
    if ((*out)->type.kind != TYPE_BOOL) return sql_error(e->at, 920, err, "expected a condition, such as a comparison");
    return CALVE_OK;
}
