/* convert.c: putting values into variables. */
#include "bind/eval.h"
#include "column/number.h"
#include "session/plsql/machine.h"

#include <math.h>

calve_status pl_as_value_error(calve_error *err) {
    if (err->number == 1722 || err->number == 1438 || err->number == 12899) err->number = 6502;
    return err->code;
}

static calve_status cast(pl_machine *m, const pl_value *v, const datatype *to, pl_value *out, calve_error *err) {
    SCOPED(pl_values_free) pl_values scratch = {0};
    TRY(pl_values_new(m, 0, &scratch, err));
    eval_context cx = {.settings = session_settings(m->session), .parameters = &v->scalar, .arena = &m->scratch};
    const bound *e = bound_parameter(0, v->type, NULL, (sql_place){0}, cx.arena);
    value result;
    TRY_ALLOC(e);
    TRY(bind_assign(e, to, cx.arena, &e, err));
    if (eval_value(&cx, e, &result, err) != CALVE_OK) return pl_as_value_error(err);
    return pl_scalar(&m->heap, to, &result, out, err);
}

static bool is_plain_number(const datatype *t) { return type_is_exact(t) && !t->interval; }

static decimal decimal_of(const pl_value *v) {
    return v->type->kind == TYPE_DECIMAL ? (decimal){v->scalar.wide, v->type->scale} : (decimal){v->scalar.integer, 0};
}

/* A string or a binary float gets as many places as its size leaves room for. */
static calve_status to_number(pl_machine *m, pl_value *v, calve_error *err) {
    if (v->type == &pl_small_whole) return CALVE_OK;
    if (is_plain_number(v->type)) return pl_number(decimal_of(v), v, err);
    pl_value rough, exact;
    TRY(cast(m, v, &type_double, &rough, err));
    if (rough.scalar.null) return pl_release(v), CALVE_OK;
    double size = fabs(rough.scalar.real), limit = 1;
    datatype form = {
        .kind = TYPE_DECIMAL, .precision = TYPE_MAX_PRECISION, .scale = TYPE_MAX_PRECISION, .rounds = true};
    for (; form.scale > 0 && size >= limit * (1 - 1e-14); form.scale--) limit *= 10;
    TRY(cast(m, v, &form, &exact, err));
    pl_release(v);
    return pl_number(decimal_of(&exact), v, err);
}

/* The common conversions that change nothing but the type. */
static bool fits_as_it_is(const pl_value *v, const datatype *to) {
    const datatype *from = v->type;
    if (from == to) return true;
    if (type_is_integer(from) && type_is_integer(to) && from->interval == to->interval && !to->whole_zeros)
        return v->scalar.integer <= number_limit(to) && v->scalar.integer >= -number_limit(to);
    if (from->kind == TYPE_STRING && to->kind == TYPE_STRING && !(to->padded && to->length))
        return v->scalar.bytes.size > 0 && (!to->length || v->scalar.bytes.size <= to->length);
    return type_equal(from, to);
}

static calve_status to_scalar(pl_machine *m, pl_value *v, const pl_type *to, calve_error *err) {
    if (to->any_scale) return to_number(m, v, err);
    if (fits_as_it_is(v, &to->scalar)) {
        v->type = &to->scalar;
    } else {
        pl_value converted;
        if (cast(m, v, &to->scalar, &converted, err) != CALVE_OK) {
            if (to->high && is_plain_number(v->type)) err->number = 1426;
            return err->code;
        }
        pl_move(v, &converted);
    }
    if (to->high && !v->scalar.null && (v->scalar.integer < to->low || v->scalar.integer > to->high))
        return pl_error(err, 6502, "%lld is not from %d to %d", (long long)v->scalar.integer, to->low, to->high);
    return CALVE_OK;
}

static calve_status to_record(pl_machine *m, pl_value *v, const pl_type *to, calve_error *err) {
    pl_record *r = (pl_record *)v->shared;
    if (r->type->fields == to->fields) return CALVE_OK;
    TRY(pl_record_edit(&m->heap, to, v, &r, err));
    r->type = to;
    for (size_t i = 0; i < to->count; i++) TRY(pl_convert(m, &r->fields[i], to->fields[i].type, err));
    return CALVE_OK;
}

calve_status pl_convert(pl_machine *m, pl_value *v, const pl_type *to, calve_error *err) {
    if (!v->scalar.null && to->shape == PL_SCALAR) TRY(to_scalar(m, v, to, err));
    if (!v->scalar.null && to->shape == PL_RECORD) TRY(to_record(m, v, to, err));
    return v->scalar.null && to->not_null ? pl_error(err, 6502, "what is declared NOT NULL cannot be given NULL")
                                          : CALVE_OK;
}

calve_status pl_evaluate_as(pl_machine *m, const pl_expr *e, const pl_type *to, pl_value *out, calve_error *err) {
    TRY(e->evaluate(m, e, out, err));
    return pl_convert(m, out, to, err);
}

calve_status pl_evaluate_integer(pl_machine *m, const pl_expr *e, const char *what, int64_t *out, calve_error *err) {
    PL_LOCAL(v);
    TRY(pl_evaluate_as(m, e, &pl_type_integer, &v, err));
    *out = v.scalar.integer;
    return v.scalar.null ? pl_error(err, 6502, "%s is NULL", what) : CALVE_OK;
}

calve_status pl_test(pl_machine *m, const pl_expr *condition, bool *out, calve_error *err) {
    PL_LOCAL(v);
    TRY(condition->evaluate(m, condition, &v, err));
    *out = !v.scalar.null && v.scalar.integer;
    return CALVE_OK;
}

calve_status pl_assign(pl_machine *m, const pl_expr *target, pl_value *v, calve_error *err) {
    pl_value *place;
    TRY(pl_convert(m, v, target->type, err));
    TRY(target->locate(m, target, &place, err));
    pl_move(place, v);
    return CALVE_OK;
}
