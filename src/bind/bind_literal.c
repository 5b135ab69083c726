/* bind_literal.c: constants from their spelling. */
#include "bind/bind_parts.h"
#include "column/ascii.h"
#include "column/moment.h"
#include "column/number.h"

calve_status bind_numeral(span text, sql_place at, arena *a, const bound **out, calve_error *err) {
    numeral n;
    *out = NULL;
    if (!numeral_parse(text, &n)) return CALVE_OK;
    span whole = n.whole, fraction = n.fraction;
    while (ascii_take(&whole, '0')) continue;
    while (fraction.size && fraction.data[fraction.size - 1] == '0') fraction.size--;
    int64_t whole_digits = (int64_t)whole.size + n.exponent, scale = (int64_t)fraction.size - n.exponent;
    while (!whole.size && ascii_take(&fraction, '0')) whole_digits--;
    bool zero = !whole.size && !fraction.size;
    if (zero) whole_digits = scale = 0;
    if (whole_digits > TYPE_MAX_PRECISION) return CALVE_OK;

    datatype t = type_exact((int)MAX(whole_digits, 0), (int)CLAMP(scale, 0, TYPE_MAX_PRECISION), 0), rounding = t;
    rounding.rounds = true;
    value v = {0};
    if (!verdict_fits(number_from_numeral(&n, &rounding, &v.wide)) || (!v.wide && !zero)) return CALVE_OK;
    TRY_ALLOC(*out = bound_constant(&t, v, at, a));
    return CALVE_OK;
}

static calve_status read_moment(const sql_expr *e, datatype *t, int64_t *out, calve_error *err) {
    moment m;
    *t = e->kind == EXPR_DATE ? (datatype){.kind = TYPE_DATE} : type_timestamp;
    verdict v = moment_parse(ascii_trim(e->text), t, &m);
    if (v == FITS && e->kind == EXPR_DATE && m.has_time) v = MISFIT_ISO_DATE;
    if (v == FITS && m.zoned)
        *t = (datatype){.kind = TYPE_TIMESTAMPTZ, .zoned = true, .zone_minutes = (int16_t)(m.offset_seconds / 60)};
    if (v == FITS)
        v = moment_fit(&m, &(datatype){m.zoned ? TYPE_TIMESTAMPTZ : TYPE_TIMESTAMP, .scale = 6, .rounds = true}, out);
    if (e->kind == EXPR_DATE) *t = type_oracle_date;
    if (verdict_fits(v)) return CALVE_OK;

    SCOPED(arena_free) arena scratch = {0};
    fault_list why = {.arena = &scratch};
    verdict_report(v, t, NULL, (fault){0}, &why);
    TRY_ALLOC(!why.failed);
    return sql_error(e->at, why.items->number, err, "%s %s", error_quote(e->text).text, why.items->reason);
}

calve_status bind_literal(const sql_expr *e, arena *a, const bound **out, calve_error *err) {
    datatype t = type_boolean;
    value v = {0};
    switch (e->kind) {
    case EXPR_NUMBER:
        TRY(bind_numeral(e->text, e->at, a, out, err));
        if (*out) return CALVE_OK;
        return sql_error(e->at, 1426, err,
                         "numeric overflow: a NUMBER has 38 digits; end it with d for a BINARY_DOUBLE");
    case EXPR_FLOAT: {
        span written = sql_text(e->at);
        t.kind = ascii_lower(written.data[written.size - 1]) == 'f' ? TYPE_FLOAT : TYPE_DOUBLE;
        if (number_nearest_real(e->text, &t, &v.real) != FITS) return sql_error(e->at, 1426, err, "numeric overflow");
        break;
    }
    case EXPR_STRING:
        t = (datatype){.kind = TYPE_STRING, .length = (uint32_t)e->text.size, .padded = true, .empty_is_null = true};
        v.bytes = e->text;
        break;
    case EXPR_DATE:
    case EXPR_TIMESTAMP: TRY(read_moment(e, &t, &v.integer, err)); break;
    case EXPR_INTERVAL:
        t = e->interval.first <= UNIT_MONTH ? type_month_interval : type_day_interval;
        if (!interval_parse(e->text, e->interval.first, e->interval.last, &v.integer))
            return sql_error(e->at, 1867, err, "%s is not an interval of these units", error_quote(e->text).text);
        break;
    default: v.integer = e->kind == EXPR_TRUE;
    }
    bool null = e->kind == EXPR_NULL || (e->kind == EXPR_STRING && !e->text.size);
    TRY_ALLOC(*out = null ? bound_null(e->at, a) : bound_constant(&t, v, e->at, a));
    return CALVE_OK;
}
