/* bind_call.c: choosing among a function's overloads, and converting its arguments. */
#include "bind/bind_parts.h"
#include "column/number.h"

/* The letter for an argument, or 0 if there are not that many. */
static char letter_at(const char *signature, size_t index) {
    char last = 0;
    for (; *signature; signature++) {
        if (*signature == '|') continue;
        if (*signature == '*') return last;
        last = *signature;
        if (!index--) return last;
    }
    return 0;
}

static bool takes_count(const char *signature, size_t count) {
    return count >= strcspn(signature, "|*") && (!count || letter_at(signature, count - 1));
}

enum {
    COST_NONE,
    COST_SLIGHT,
    COST_WITHIN_FAMILY,
    COST_FROM_FLOAT, /* more than to one, so that a float among the arguments wins */

    COST_FROM_STRING = 10,
    COST_TO_STRING = 100,
    COST_IMPOSSIBLE = 10000
};

static int cost_of(char letter, const bound *e) {
    const datatype *t = &e->type;
    type_family family = bound_family(e);
    int otherwise = family == FAMILY_STRING ? COST_FROM_STRING : COST_IMPOSSIBLE;
    if (e->untyped) return COST_NONE;
    switch (letter) {
    case 's': return family == FAMILY_STRING ? COST_NONE : COST_TO_STRING;
    case 'n':
    case 'i': return family != FAMILY_NUMBER ? otherwise : type_is_real(t) ? COST_FROM_FLOAT : COST_NONE;
    case 'f': return family != FAMILY_NUMBER ? otherwise : type_is_real(t) ? COST_NONE : COST_WITHIN_FAMILY;
    case 'd':
        return family != FAMILY_DATETIME ? otherwise : t->kind == TYPE_TIMESTAMPTZ ? COST_WITHIN_FAMILY : COST_NONE;
    case 'z':
        return family != FAMILY_DATETIME ? otherwise : t->kind == TYPE_TIMESTAMPTZ ? COST_NONE : COST_WITHIN_FAMILY;
    case 'r': return family == FAMILY_BINARY || family == FAMILY_GEOMETRY ? COST_NONE : otherwise;
    case 'c': return family == FAMILY_BOOLEAN ? COST_NONE : otherwise;
    case 'v': return t->interval ? COST_NONE : otherwise;
    default: return COST_SLIGHT;
    }
}

static calve_status as_decimal(const bound **e, arena *a, calve_error *err) {
    TRY(bind_as_number(*e, a, e, err));
    const datatype *t = &(*e)->type;
    if (t->kind == TYPE_DECIMAL) return CALVE_OK;
    datatype wanted = type_is_real(t) ? type_exact(TYPE_MAX_PRECISION, QUOTIENT_SCALE, QUOTIENT_SCALE)
                                      : type_exact(type_whole_digits(t), 0, 0);
    wanted.kind = TYPE_DECIMAL;
    return bind_convert(*e, &wanted, 0, a, e, err);
}

static calve_status as_integer(const bound **e, arena *a, calve_error *err) {
    TRY(bind_as_number(*e, a, e, err));
    if ((*e)->type.kind == TYPE_LONG) return CALVE_OK;
    if ((*e)->type.kind == TYPE_INT) return bind_convert(*e, &type_integer, 0, a, e, err);
    MAKE(e, a, BOUND_CALL, .type = type_integer, .at = (*e)->at, .function = &operator_trunc, OPERANDS(*e));
    return bind_fold(e, a, err);
}

static calve_status convert_argument(char letter, const bound **e, arena *a, calve_error *err) {
    const datatype *t = &(*e)->type;
    switch (letter) {
    case 's': return bind_as_string(*e, a, e, err);
    case 'n': return as_decimal(e, a, err);
    case 'i': return as_integer(e, a, err);
    case 'f': return bind_convert(*e, &type_double, 0, a, e, err);
    case 'c': return bind_convert(*e, &type_boolean, 0, a, e, err);
    case 'd':
        return t->kind == TYPE_TIMESTAMPTZ ? bind_convert(*e, &type_timestamp, 0, a, e, err)
                                           : bind_as_datetime(*e, a, e, err);
    case 'z': return t->kind == TYPE_TIMESTAMPTZ ? CALVE_OK : bind_convert(*e, &type_timestamp_tz, 0, a, e, err);
    case 'r': return t->kind == TYPE_BINARY ? CALVE_OK : bind_convert(*e, &type_raw, 0, a, e, err);
    case 'v': return t->interval ? CALVE_OK : bind_convert(*e, &type_day_interval, 0, a, e, err);
    default: return type_is_nested(t) ? bind_mismatch(*e, "a single value", err) : CALVE_OK;
    }
}

calve_status bind_operator(bound model, const datatype *type, arena *a, const bound **out, calve_error *err) {
    const sql_function *f = model.function;
    const bound **args = ARENA_NEW(a, const bound *, model.count);
    TRY_ALLOC(args);
    for (size_t i = 0; i < model.count; i++) {
        args[i] = model.args[i];
        TRY(convert_argument(letter_at(f->signature, i), &args[i], a, err));
    }
    model.kind = BOUND_CALL;
    model.args = args;
    if (type || f->result) model.type = *(type ? type : f->result);
    if (f->resolve) TRY(f->resolve(&model, a, err));
    TRY_ALLOC(*out = bound_new(&model, a));
    return CALVE_OK;
}

bool bind_has_function(const char *name) {
    for (const sql_function *const *table = function_library; *table; table++)
        for (const sql_function *f = *table; f->name; f++)
            if (strcmp(f->name, name) == 0) return true;
    return false;
}

calve_status bind_function(const char *name, const bound *const *args, size_t count, sql_place at, arena *a,
                           const bound **out, calve_error *err) {
    const sql_function *best = NULL;
    int64_t least_cost = INT64_MAX;
    for (const sql_function *const *table = function_library; *table; table++) {
        for (const sql_function *f = *table; f->name; f++) {
            if (strcmp(f->name, name) != 0 || !takes_count(f->signature, count)) continue;
            int64_t cost = 0;
            for (size_t i = 0; i < count; i++) cost += cost_of(letter_at(f->signature, i), args[i]);
            if (cost < least_cost) best = f, least_cost = cost;
        }
    }
    if (best)
        return bind_operator((bound){.function = best, .at = at, .args = (const bound **)args, .count = count}, NULL, a,
                             out, err);
    if (!bind_has_function(name)) return sql_error(at, 904, err, "there is no function named %s", name);
    return sql_error(at, 909, err, "%s does not take %zu argument%s", name, count, count == 1 ? "" : "s");
}

static calve_status call_stored(function_call *call, const value *args, value *out) {
    const stored_function *f = call->node->data;
    if (f->call_as) return f->call_as(f->self, args, &call->node->type, call->arena, out, call->err);
    return f->call(f->self, args, call->node->count, call->arena, out, call->err);
}

calve_status bind_stored_call(const stored_function *f, const bound *const *args, size_t count, sql_place at, arena *a,
                              const bound **out, calve_error *err) {
    static const sql_function stored = {.each = call_stored, .traits = FUNCTION_SEES_NULLS | FUNCTION_NEEDS_SESSION};
    stored_function *kept = ARENA_NEW(a, stored_function, 1);
    TRY_ALLOC(kept);
    *kept = *f;
    MAKE(out, a, BOUND_CALL, .type = f->result, .at = at, .function = &stored, .data = kept, .name = f->name,
         .manner = f->call_as ? MANNER_GUESSED : 0, .args = (const bound **)args, .count = count);
    return CALVE_OK;
}
