#include "bind/types.h"

#include "column/ascii.h"
#include "column/declare.h"
#include "column/geometry.h"
#include "column/moment.h"

const datatype type_boolean = {.kind = TYPE_BOOL};
const datatype type_integer = {.kind = TYPE_LONG};
const datatype type_number = {.kind = TYPE_DECIMAL, .precision = TYPE_MAX_PRECISION, .scale = NUMBER_SCALE};
const datatype type_double = {.kind = TYPE_DOUBLE};
const datatype type_varchar2 = {.kind = TYPE_STRING, .empty_is_null = true};
const datatype type_raw = {.kind = TYPE_BINARY, .empty_is_null = true};
const datatype type_oracle_date = {.kind = TYPE_TIMESTAMP, .rounds = true};
const datatype type_timestamp = {.kind = TYPE_TIMESTAMP};
const datatype type_timestamp_tz = {.kind = TYPE_TIMESTAMPTZ};
const datatype type_day_interval = {.kind = TYPE_LONG, .interval = INTERVAL_DAY_TO_SECOND};
const datatype type_month_interval = {.kind = TYPE_LONG, .interval = INTERVAL_YEAR_TO_MONTH};

type_family type_family_of(const datatype *t) {
    if (t->interval) return t->interval == INTERVAL_DAY_TO_SECOND ? FAMILY_DAY_INTERVAL : FAMILY_MONTH_INTERVAL;
    if (t->geometry) return FAMILY_GEOMETRY;
    if (type_is_nested(t)) return FAMILY_NESTED;
    if (type_has_date(t)) return FAMILY_DATETIME;
    if (t->kind == TYPE_BOOL) return FAMILY_BOOLEAN;
    if (t->kind == TYPE_TIME) return FAMILY_TIME;
    if (t->kind == TYPE_STRING) return FAMILY_STRING;
    return t->kind > TYPE_STRING ? FAMILY_BINARY : FAMILY_NUMBER;
}

int type_whole_digits(const datatype *t) {
    return t->precision ? t->precision - t->scale : t->kind == TYPE_INT ? 10 : 19;
}

datatype type_exact(int whole_digits, int scale, int least_scale) {
    whole_digits = MAX(whole_digits, 0);
    scale = MIN(scale, MAX(TYPE_MAX_PRECISION - whole_digits, least_scale));
    int precision = CLAMP(whole_digits + scale, 1, TYPE_MAX_PRECISION);
    return (datatype){.kind = !scale && precision <= 18 ? TYPE_LONG : TYPE_DECIMAL,
                      .precision = (uint8_t)precision,
                      .scale = (int8_t)scale};
}

static bool take_word(span *text, const char *word) {
    ascii_take_spaces(text);
    return ascii_take_word(text, word);
}

/* An interval holds every precision that can be declared. */
static bool take_unit(span *text, const char *unit) {
    if (!take_word(text, unit)) return false;
    if (!take_word(text, "(")) return true;
    ascii_take_spaces(text);
    return ascii_take_digits(text).size == 1 && take_word(text, ")");
}

static bool is_interval(span text, const char *first, const char *last) {
    return take_word(&text, "INTERVAL") && take_unit(&text, first) && take_word(&text, "TO") &&
           take_unit(&text, last) && !ascii_trim(text).size;
}

datatype type_of_variable(datatype declared) {
    if (declared.geometry && !declared.srid) declared.srid = SRID_IN_VALUE;
    return declared;
}

calve_status type_parse_sql(span text, sql_place at, arena *a, datatype *out, calve_error *err) {
    if (is_interval(text, "DAY", "SECOND")) return *out = type_day_interval, CALVE_OK;
    if (is_interval(text, "YEAR", "MONTH")) return *out = type_month_interval, CALVE_OK;
    calve_status status = type_parse(text, DIALECT_ORACLE, a, out, err);
    if (status != CALVE_EUSAGE) return status;
    err->code = CALVE_ESQL;
    err->number = 902;
    return sql_error_locate(at, err);
}
