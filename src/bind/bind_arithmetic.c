/* bind_arithmetic.c: the types of + - * and /. docs/expressions.md states the rules. */
#include "bind/bind_parts.h"
#include "column/number.h"

/* Arithmetic that has used up all 38 digits may hand any size on to the next operator. */
static int whole_digits(const bound *e) {
    bool full = bound_is_exact_arithmetic(e) && e->traits & BOUND_MAY_FAIL && e->type.precision == TYPE_MAX_PRECISION;
    return full ? TYPE_MAX_PRECISION : type_whole_digits(&e->type);
}

static calve_status exact_arithmetic(sql_expr_kind op, const bound *x, const bound *y, sql_place at, arena *a,
                                     const bound **out, calve_error *err) {
    int whole = MAX(whole_digits(x), whole_digits(y)) + 1, scale = MAX(x->type.scale, y->type.scale);
    int least_scale = CLAMP(scale, NUMBER_SCALE, QUOTIENT_SCALE), places;
    int64_t factor;
    bool exact = true;
    if (op == EXPR_MULTIPLY) {
        whole = whole_digits(x) + whole_digits(y);
        scale = x->type.scale + y->type.scale;
    } else if (op == EXPR_DIVIDE) {
        exact = arithmetic_reciprocal(y, &factor, &places);
        whole = whole_digits(x) + y->type.scale;
        scale = x->type.scale + (exact ? places : QUOTIENT_SCALE);
        least_scale = QUOTIENT_SCALE;
    }
    MAKE(out, a, BOUND_CALL, .type = type_exact(whole, scale, least_scale), .at = at, OPERANDS(x, y),
         .function = &exact_operators[op - EXPR_ADD],
         .manner = exact && whole + scale <= TYPE_MAX_PRECISION ? MANNER_SAFE : 0);
    return CALVE_OK;
}

static calve_status number_arithmetic(sql_expr_kind op, const bound *x, const bound *y, sql_place at, arena *a,
                                      const bound **out, calve_error *err) {
    if (!type_is_real(&x->type) && !type_is_real(&y->type)) {
        TRY(bind_as_number(x, a, &x, err));
        TRY(bind_as_number(y, a, &y, err));
        return exact_arithmetic(op, x, y, at, a, out, err);
    }
    bool single = x->type.kind != TYPE_DOUBLE && y->type.kind != TYPE_DOUBLE;
    TRY(bind_operator((bound){.function = &real_operators[op - EXPR_ADD], .at = at, OPERANDS(x, y)}, NULL, a, out,
                      err));
    return single ? bind_convert(*out, &(datatype){.kind = TYPE_FLOAT}, 0, a, out, err) : CALVE_OK;
}

static calve_status add_time(sql_expr_kind op, const bound *x, const bound *y, datatype type, sql_place at, arena *a,
                             const bound **out, calve_error *err) {
    const sql_function *f = op == EXPR_ADD ? &operator_add_time : &operator_subtract_time;
    if (!type.interval && y->type.interval == INTERVAL_YEAR_TO_MONTH)
        f = op == EXPR_ADD ? &operator_add_months : &operator_subtract_months;
    if (!type_is_oracle_date(&type)) type.rounds = false, type.scale = 0;
    MAKE(out, a, BOUND_CALL, .type = type, .at = at, .function = f, OPERANDS(x, y));
    return CALVE_OK;
}

static calve_status date_difference(const bound *x, const bound *y, sql_place at, arena *a, const bound **out,
                                    calve_error *err) {
    const bound *pair[] = {x, y}, *seconds, *day;
    datatype common;
    TRY(bind_unify(pair, 2, a, &common, err));
    if (!type_is_oracle_date(&common))
        return add_time(EXPR_SUBTRACT, pair[0], pair[1], type_day_interval, at, a, out, err);
    TRY(bind_operator((bound){.function = &operator_seconds_between, .at = at, OPERANDS(x, y)}, NULL, a, &seconds,
                      err));
    TRY(bind_numeral(span_of("86400"), at, a, &day, err));
    return exact_arithmetic(EXPR_DIVIDE, seconds, day, at, a, out, err);
}

static calve_status date_arithmetic(sql_expr_kind op, const bound *date, const bound *y, sql_place at, arena *a,
                                    const bound **out, calve_error *err) {
    if (bound_family(y) == FAMILY_DATETIME) {
        if (op == EXPR_ADD) return sql_error(at, 975, err, "two dates cannot be added");
        return date_difference(date, y, at, a, out, err);
    }
    if (y->type.interval) {
        TRY(bind_as_datetime(date, a, &date, err));
    } else {
        TRY(bind_convert(date, &type_oracle_date, 0, a, &date, err));
        TRY(bind_operator((bound){.function = &operator_days, .at = at, OPERANDS(y)}, NULL, a, &y, err));
    }
    return add_time(op, date, y, date->type, at, a, out, err);
}

calve_status bind_arithmetic(sql_expr_kind op, const bound *x, const bound *y, sql_place at, arena *a,
                             const bound **out, calve_error *err) {
    bool additive = op == EXPR_ADD || op == EXPR_SUBTRACT;
    bool x_leads = bound_family(x) == FAMILY_DATETIME || (x->type.interval && bound_family(y) != FAMILY_DATETIME);
    bool y_leads = !x_leads && (bound_family(y) == FAMILY_DATETIME || y->type.interval);
    if (y_leads && (op == EXPR_ADD || op == EXPR_MULTIPLY)) return bind_arithmetic(op, y, x, at, a, out, err);
    if (y_leads && op == EXPR_SUBTRACT && x->untyped) {
        TRY(bind_convert(x, &y->type, 0, a, &x, err));
        x_leads = true;
    }
    if (!x_leads) return number_arithmetic(op, x, y, at, a, out, err);
    if (!x->type.interval)
        return additive ? date_arithmetic(op, x, y, at, a, out, err) : bind_mismatch(x, "a number", err);
    if (additive) {
        TRY(bind_convert(y, &x->type, 0, a, &y, err));
        return add_time(op, x, y, x->type, at, a, out, err);
    }
    const sql_function *f = op == EXPR_MULTIPLY ? &operator_multiply_interval : &operator_divide_interval;
    return bind_operator((bound){.function = f, .at = at, OPERANDS(x, y)}, &x->type, a, out, err);
}

calve_status bind_negation(const bound *e, sql_place at, arena *a, const bound **out, calve_error *err) {
    if (e->kind == BOUND_CONSTANT && !e->constant.null && bound_family(e) == FAMILY_NUMBER &&
        (e->type.precision || type_is_real(&e->type))) {
        value v = e->constant;
        if (type_is_real(&e->type))
            v.real = -v.real;
        else
            v.wide = e->type.kind == TYPE_DECIMAL ? -v.wide : -v.integer;
        TRY_ALLOC(*out = bound_constant(&e->type, v, at, a));
        return CALVE_OK;
    }
    const bound *minus_one;
    TRY(bind_numeral(span_of("-1"), at, a, &minus_one, err));
    return bind_arithmetic(EXPR_MULTIPLY, minus_one, e, at, a, out, err);
}
