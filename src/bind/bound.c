/* bound.c: making, comparing and rewriting nodes. */
#include "bind/function.h"

static unsigned own_traits(const bound *e) {
    switch (e->kind) {
    case BOUND_COLUMN: return BOUND_HAS_COLUMN;
    case BOUND_PARAMETER: return BOUND_HAS_PARAMETER;
    case BOUND_OPAQUE: return BOUND_HAS_OPAQUE;
    case BOUND_CAST: return e->manner & (MANNER_SAFE | MANNER_LENIENT) ? 0 : BOUND_MAY_FAIL;
    case BOUND_CALL: break;
    default: return 0;
    }
    unsigned traits = e->function->traits;
    return (traits & (FUNCTION_VOLATILE | FUNCTION_NEEDS_SESSION) ? BOUND_VOLATILE : 0) |
           (traits & FUNCTION_NEEDS_SESSION ? BOUND_NEEDS_SESSION : 0) |
           (traits & FUNCTION_NEVER_FAILS || e->manner & MANNER_SAFE ? 0 : BOUND_MAY_FAIL);
}

const bound *bound_new(const bound *model, arena *a) {
    bound *e = arena_alloc(a, sizeof *e + model->count * sizeof *e->args);
    if (!e) return NULL;
    *e = *model;
    e->args = (const bound **)(e + 1);
    e->traits = own_traits(e);
    e->weight = 1;
    for (size_t i = 0; i < e->count; i++) {
        if (!(e->args[i] = model->args[i])) return NULL;
        e->traits |= e->args[i]->traits;
        e->weight += e->args[i]->weight;
    }
    return e;
}

static const bound *new_constant(const datatype *t, value v, bool untyped, sql_place at, arena *a) {
    bound *e = arena_alloc(a, sizeof *e);
    if (!e) return NULL;
    *e = (bound){.kind = BOUND_CONSTANT, .type = *t, .at = at, .constant = v, .untyped = untyped, .weight = 1};
    if (!column_repeat(&e->type, &v, 1, a, &e->one_row)) return NULL;
    e->constant = column_value(&e->one_row, 0);
    if (t->kind == TYPE_DECIMAL && (v.null || v.wide == (int64_t)v.wide)) e->one_row.width = 8;
    return e;
}

const bound *bound_constant(const datatype *t, value v, sql_place at, arena *a) {
    return new_constant(t, v, false, at, a);
}

const bound *bound_null(sql_place at, arena *a) {
    return new_constant(&type_varchar2, (value){.null = true}, true, at, a);
}

const bound *bound_column(size_t index, const datatype *t, const char *name, sql_place at, arena *a) {
    return bound_new(&(bound){.kind = BOUND_COLUMN, .type = *t, .index = index, .name = name, .at = at}, a);
}

const bound *bound_parameter(size_t index, const datatype *t, const char *name, sql_place at, arena *a) {
    return bound_new(&(bound){.kind = BOUND_PARAMETER, .type = *t, .index = index, .name = name, .at = at}, a);
}

const bound *bound_all_of(const bound *const *conditions, size_t count, arena *a) {
    if (!count) return bound_constant(&type_boolean, (value){.integer = 1}, (sql_place){0}, a);
    if (count == 1 || !conditions[0]) return conditions[0];
    bound all = {BOUND_AND, .type = type_boolean, .at = conditions[0]->at, .args = (const bound **)conditions,
                 .count = count};
    return bound_new(&all, a);
}

bool bound_equal(const bound *x, const bound *y) {
    if (x == y) return true;
    if (x->kind != y->kind || x->count != y->count || x->index != y->index || x->comparison != y->comparison ||
        x->function != y->function || x->manner != y->manner || !type_equal(&x->type, &y->type))
        return false;
    if (x->kind == BOUND_CONSTANT) return value_compare(&x->type, &x->constant, &y->constant) == 0;
    /* What a built-in function keeps in `data` follows from its arguments. */
    if (x->kind == BOUND_OPAQUE && x->data != y->data) return false;
    if (x->kind == BOUND_CALL && x->name && strcmp(x->name, y->name) != 0) return false;
    for (size_t i = 0; i < x->count; i++)
        if (!bound_equal(x->args[i], y->args[i])) return false;
    return true;
}

void bound_mark_columns(const bound *e, bool *used) {
    if (e->kind == BOUND_COLUMN) used[e->index] = true;
    for (size_t i = 0; i < e->count; i++) bound_mark_columns(e->args[i], used);
}

calve_status bound_rewrite(const bound *e, bound_replacer replace, void *context, arena *a, const bound **out,
                           calve_error *err) {
    const bound *replaced = NULL;
    TRY(replace(context, e, &replaced, err));
    if (replaced) return *out = replaced, CALVE_OK;
    bound copy = *e;
    for (size_t i = 0; i < e->count; i++) {
        const bound *arg;
        TRY(bound_rewrite(e->args[i], replace, context, a, &arg, err));
        if (arg == e->args[i]) continue;
        if (copy.args == e->args) {
            TRY_ALLOC(copy.args = ARENA_NEW(a, const bound *, e->count));
            memcpy(copy.args, e->args, e->count * sizeof *e->args);
        }
        copy.args[i] = arg;
    }
    TRY_ALLOC(*out = copy.args == e->args ? e : bound_new(&copy, a));
    return CALVE_OK;
}

bool bound_conjuncts(const bound *e, arena *a, const bound ***list, size_t *count) {
    if (e->kind != BOUND_AND) {
        const bound **slot = ARENA_PUSH(a, *list, *count);
        return slot && (*slot = e);
    }
    for (size_t i = 0; i < e->count; i++)
        if (!bound_conjuncts(e->args[i], a, list, count)) return false;
    return true;
}
