/* bind_convert.c: which conversions there are, and which type several expressions share. */
#include "bind/bind_parts.h"
#include "column/ascii.h"
#include "column/cast.h"
#include "column/declare.h"
#include "column/geometry.h"
#include "column/number.h"

static const char *family_name(const bound *e) {
    static const char *const names[] = {"a BOOLEAN",
                                        "a number",
                                        "a string",
                                        "a date",
                                        "a time",
                                        "an INTERVAL DAY TO SECOND",
                                        "an INTERVAL YEAR TO MONTH",
                                        "a binary",
                                        "a geometry",
                                        "a list, map or struct"};
    return names[bound_family(e)];
}

calve_status bind_mismatch(const bound *e, const char *expected, calve_error *err) {
    error_fill(err, CALVE_ESQL, "inconsistent datatypes: expected %s, found %s", expected,
               e->type.srid > 0 ? type_name(&e->type).text : family_name(e));
    err->number = 932;
    return e->at.source ? sql_error_locate(e->at, err) : CALVE_ESQL;
}

calve_status bind_fold(const bound **e, arena *a, calve_error *err) {
    static const sql_settings none;
    for (size_t i = 0; i < (*e)->count; i++)
        if ((*e)->args[i]->kind != BOUND_CONSTANT) return CALVE_OK;
    return eval_fold(&(eval_context){.settings = &none, .arena = a}, *e, e, err);
}

static bool always_fits(const datatype *from, const datatype *to) {
    if (type_is_exact(from) && type_is_exact(to) && !to->whole_zeros)
        return to->scale >= from->scale && type_whole_digits(to) - !to->precision >= type_whole_digits(from);
    return type_family_of(from) == FAMILY_NUMBER && to->kind == TYPE_DOUBLE;
}

calve_status bind_plain_cast(const bound *e, const datatype *to, unsigned manner, arena *a, const bound **out,
                             calve_error *err) {
    if (!cast_possible(&e->type, to)) return bind_mismatch(e, type_name(to).text, err);
    if (always_fits(&e->type, to) && !(manner & MANNER_STRICT && type_is_real(to))) manner |= MANNER_SAFE;
    MAKE(out, a, BOUND_CAST, .type = *to, .at = e->at, .manner = manner, OPERANDS(e));
    return bind_fold(out, a, err);
}

static calve_status call_on(const sql_function *f, const bound *e, const datatype *to, unsigned manner, arena *a,
                            const bound **out, calve_error *err) {
    MAKE(out, a, BOUND_CALL, .type = *to, .at = e->at, .function = f, .manner = manner, OPERANDS(e));
    return CALVE_OK;
}

/* Digits alone mean the same in every session. */
static bool is_plain_integer(const bound *e) {
    if (e->kind != BOUND_CONSTANT || e->constant.null) return false;
    span text = e->constant.bytes;
    ascii_take(&text, '-');
    return ascii_take_digits(&text).size && !text.size;
}

static calve_status from_string(const bound *e, const datatype *to, unsigned manner, arena *a, const bound **out,
                                calve_error *err) {
    switch (type_family_of(to)) {
    case FAMILY_NUMBER:
        if (is_plain_integer(e)) break;
        /* Text from a row is a copied value, however it was tidied. */
        if (manner & MANNER_STORING && e->traits & BOUND_HAS_COLUMN && type_is_exact(to)) manner |= MANNER_STRICT;
        return call_on(&operator_to_number, e, to, manner, a, out, err);
    case FAMILY_DATETIME: return call_on(&operator_to_datetime, e, to, manner, a, out, err);
    case FAMILY_DAY_INTERVAL: return call_on(&operator_to_day_interval, e, to, manner, a, out, err);
    case FAMILY_MONTH_INTERVAL: return call_on(&operator_to_month_interval, e, to, manner, a, out, err);
    case FAMILY_NESTED: return bind_mismatch(e, type_name(to).text, err);
    default: break;
    }
    return bind_plain_cast(e, to, manner, a, out, err);
}

static calve_status between_datetimes(const bound *e, const datatype *to, unsigned manner, arena *a, const bound **out,
                                      calve_error *err) {
    bool zone_changes = (e->type.kind == TYPE_TIMESTAMPTZ) != (to->kind == TYPE_TIMESTAMPTZ);
    bool cut = to->kind == TYPE_TIMESTAMP && type_is_oracle_date(to) && !type_is_oracle_date(&e->type);
    if (zone_changes || cut) {
        const datatype *step = cut                            ? &type_oracle_date
                               : to->kind == TYPE_TIMESTAMPTZ ? &type_timestamp_tz
                                                              : &type_timestamp;
        TRY(bind_as_datetime(e, a, &e, err));
        TRY(call_on(&operator_rezone, e, step, manner, a, &e, err));
        if (type_equal(step, to)) return *out = e, CALVE_OK;
    }
    return bind_plain_cast(e, to, manner, a, out, err);
}

calve_status bind_convert(const bound *e, const datatype *to, unsigned manner, arena *a, const bound **out,
                          calve_error *err) {
    if (!(manner & MANNER_GUESSED) && bind_has_guessed_places(e, to))
        return bind_settle_places(e, to, manner, a, out, err);
    if (type_equal(&e->type, to) && !e->untyped) return *out = e, CALVE_OK;
    if (e->untyped) {
        TRY_ALLOC(*out = bound_constant(to, e->constant, e->at, a));
        return CALVE_OK;
    }
    if (to->kind == TYPE_STRING) {
        TRY(bind_as_string(e, a, &e, err));
        if (type_equal(&e->type, to)) return *out = e, CALVE_OK;
    }
    if (e->type.kind == TYPE_STRING) return from_string(e, to, manner, a, out, err);
    if (bound_family(e) == FAMILY_DATETIME && type_family_of(to) == FAMILY_DATETIME)
        return between_datetimes(e, to, manner, a, out, err);
    return bind_plain_cast(e, to, manner, a, out, err);
}

calve_status bind_assign(const bound *e, const datatype *to, arena *a, const bound **out, calve_error *err) {
    return bind_convert(e, to, e->kind == BOUND_COLUMN ? MANNER_STRICT : MANNER_STORING, a, out, err);
}

calve_status bind_assign_computed(const bound *e, const datatype *to, arena *a, const bound **out, calve_error *err) {
    return bound_family(e) == FAMILY_NUMBER ? bind_convert(e, to, MANNER_STORING, a, out, err)
                                            : bind_assign(e, to, a, out, err);
}

calve_status bind_store(const binder *b, const bound *e, const datatype *to, const bound **out, calve_error *err) {
    bool computed = e->kind == BOUND_COLUMN && b->is_computed && b->is_computed(b, e);
    return (computed ? bind_assign_computed : bind_assign)(e, to, b->arena, out, err);
}

calve_status bind_as_number(const bound *e, arena *a, const bound **out, calve_error *err) {
    if (bound_family(e) == FAMILY_NUMBER) return *out = e, CALVE_OK;
    if (e->type.kind != TYPE_STRING) return bind_mismatch(e, "a number", err);
    const bound *literal = NULL;
    if (e->kind == BOUND_CONSTANT && !e->constant.null)
        TRY(bind_numeral(ascii_trim(e->constant.bytes), e->at, a, &literal, err));
    if (literal && is_plain_integer(e)) return *out = literal, CALVE_OK;
    return bind_convert(e, literal ? &literal->type : &type_number, literal ? 0 : MANNER_GUESSED, a, out, err);
}

calve_status bind_as_string(const bound *e, arena *a, const bound **out, calve_error *err) {
    switch (bound_family(e)) {
    case FAMILY_STRING: return *out = e, CALVE_OK;
    case FAMILY_NUMBER: return call_on(&operator_to_text, e, &type_varchar2, 0, a, out, err);
    case FAMILY_DATETIME: return bind_function("to_char", &e, 1, e->at, a, out, err);
    case FAMILY_BINARY:
        if (e->type.kind == TYPE_BINARY) return call_on(&operator_to_text, e, &type_varchar2, 0, a, out, err);
        break;
    default: break;
    }
    return bind_plain_cast(e, &type_varchar2, 0, a, out, err);
}

calve_status bind_as_datetime(const bound *e, arena *a, const bound **out, calve_error *err) {
    if (e->type.kind == TYPE_TIMESTAMP || e->type.kind == TYPE_TIMESTAMPTZ) return *out = e, CALVE_OK;
    if (e->type.kind != TYPE_DATE && e->type.kind != TYPE_STRING) return bind_mismatch(e, "a date", err);
    return bind_convert(e, &type_oracle_date, 0, a, out, err);
}

static datatype common_number(const datatype *x, const datatype *y) {
    if (type_is_real(x) || type_is_real(y))
        return (datatype){.kind = x->kind == TYPE_DOUBLE || y->kind == TYPE_DOUBLE ? TYPE_DOUBLE : TYPE_FLOAT};
    if (type_is_integer(x) && type_is_integer(y) && (!x->precision || !y->precision)) return type_integer;
    return type_exact(MAX(type_whole_digits(x), type_whole_digits(y)), MAX(x->scale, y->scale), QUOTIENT_SCALE);
}

static datatype common_datetime(const datatype *x, const datatype *y) {
    if (x->kind == TYPE_TIMESTAMPTZ || y->kind == TYPE_TIMESTAMPTZ) return type_timestamp_tz;
    return type_is_oracle_date(x) && type_is_oracle_date(y) ? type_oracle_date : type_timestamp;
}

/* Widens `common` to take one more expression. A string gives way to any other family. */
static calve_status widen(datatype *common, const bound *e, calve_error *err) {
    const datatype *t = &e->type;
    type_family family = type_family_of(common), other = bound_family(e);
    if (type_equal(common, t)) return CALVE_OK;
    if (family == FAMILY_STRING && other != FAMILY_STRING) {
        *common = other == FAMILY_NUMBER ? common_number(t, &type_number) : *t;
        return CALVE_OK;
    }
    if (other == FAMILY_STRING && family != FAMILY_STRING) {
        if (family == FAMILY_NUMBER && !is_plain_integer(e)) *common = common_number(common, &type_number);
        if (family == FAMILY_NUMBER && is_plain_integer(e)) {
            datatype digits = type_exact((int)MIN(e->constant.bytes.size, TYPE_MAX_PRECISION), 0, 0);
            *common = common_number(common, &digits);
        }
        return CALVE_OK;
    }
    if (family != other || (family >= FAMILY_GEOMETRY && !cast_possible(t, common)))
        return bind_mismatch(e, common->srid > 0 ? type_name(common).text : family_name(&(bound){.type = *common}),
                             err);
    if (family == FAMILY_NUMBER) *common = common_number(common, t);
    if (family == FAMILY_DATETIME) *common = common_datetime(common, t);
    if (family == FAMILY_GEOMETRY && (!common->srid || t->srid == SRID_IN_VALUE)) *common = *t;
    if (family == FAMILY_TIME) *common = (datatype){.kind = TYPE_TIME};
    if (family == FAMILY_STRING || family == FAMILY_BINARY) {
        bool limited = common->length && t->length && common->length_in_chars == t->length_in_chars;
        *common = (datatype){.kind = family == FAMILY_STRING ? TYPE_STRING : TYPE_BINARY,
                             .length = limited ? MAX(common->length, t->length) : 0,
                             .length_in_chars = limited && t->length_in_chars,
                             .empty_is_null = common->empty_is_null && t->empty_is_null};
    }
    return CALVE_OK;
}

calve_status bind_common_type(const bound *const *items, size_t count, datatype *common, calve_error *err) {
    bool found = false;
    *common = type_varchar2;
    for (size_t i = 0; i < count; i++) {
        if (items[i]->untyped) continue;
        if (found)
            TRY(widen(common, items[i], err));
        else
            *common = items[i]->type;
        found = true;
    }
    return CALVE_OK;
}

calve_status bind_unify(const bound **items, size_t count, arena *a, datatype *common, calve_error *err) {
    TRY(bind_common_type(items, count, common, err));
    for (size_t i = 0; i < count; i++) {
        bool holds_already =
            type_is_bytes(common) && items[i]->type.kind == common->kind && !items[i]->untyped && !common->geometry;
        if (!holds_already)
            TRY(bind_convert(items[i], common, type_family_of(common) == FAMILY_NUMBER ? MANNER_GUESSED : 0, a,
                             &items[i], err));
    }
    return CALVE_OK;
}

datatype bind_sum_type(const datatype *t) {
    return type_is_real(t) ? type_double : type_exact(TYPE_MAX_PRECISION, t->scale, t->scale);
}

calve_status bind_column_type(const bound *e, datatype *out, calve_error *err) {
    if (e->type.interval || e->untyped) {
        error_fill(err, CALVE_ESQL, "%s",
                   e->untyped ? "a NULL gives its column no type; CAST it to one"
                              : "an interval cannot be stored in a table; store a number or text");
        err->number = e->untyped ? 1723 : 902;
        return e->at.source ? sql_error_locate(e->at, err) : CALVE_ESQL;
    }
    *out = e->type;
    if (out->srid == SRID_IN_VALUE) out->srid = 0;
    out->zoned = false, out->zone_minutes = 0;
    bool declared = e->kind == BOUND_COLUMN || e->manner & MANNER_DECLARED || out->rounds;
    if (declared || !type_is_exact(out)) return CALVE_OK;
    int least_scale = type_whole_digits(out) > type_whole_digits(&type_number) ? 0 : NUMBER_SCALE;
    *out = type_number;
    out->scale = (int8_t)MAX(e->type.scale, least_scale);
    return CALVE_OK;
}
