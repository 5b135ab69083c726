/* types.h: the types of expressions, by Oracle's families. */
#pragma once

#include "column/column.h"
#include "sql/source.h"

extern const datatype type_boolean;
extern const datatype type_integer; /* LONG */
extern const datatype type_number;  /* bare NUMBER: decimal(38,10) */
extern const datatype type_double;
extern const datatype type_varchar2; /* of any length */
extern const datatype type_raw;
extern const datatype type_oracle_date; /* a timestamp in whole seconds */
extern const datatype type_timestamp, type_timestamp_tz;
extern const datatype type_day_interval, type_month_interval;

typedef enum {
    FAMILY_BOOLEAN,
    FAMILY_NUMBER, /* exact or binary */
    FAMILY_STRING,
    FAMILY_DATETIME, /* DATE and the timestamps */
    FAMILY_TIME,
    FAMILY_DAY_INTERVAL,
    FAMILY_MONTH_INTERVAL,
    FAMILY_BINARY, /* with FIXED and UUID */
    FAMILY_GEOMETRY,
    FAMILY_NESTED,
} type_family;

type_family type_family_of(const datatype *t);

/* Whether Oracle would call it a DATE: an Iceberg date, or a timestamp in whole seconds. */
static inline bool type_is_oracle_date(const datatype *t) {
    return t->kind == TYPE_DATE || (t->kind == TYPE_TIMESTAMP && t->rounds && t->scale == 0);
}

/* The digits that an exact type may have before the point. */
int type_whole_digits(const datatype *t);

/* The exact type with these digits: a LONG where that is enough, else a DECIMAL. Past 38 digits in all, places are
 * given up, but not below `least_scale`. */
datatype type_exact(int whole_digits, int scale, int least_scale);

/* The type of a variable that is declared with this one: a geometry with no SRID can hold any. */
datatype type_of_variable(datatype declared);

/* type_parse in Oracle's dialect, with the intervals, which only expressions and variables have. */
FALLIBLE type_parse_sql(span text, sql_place at, arena *a, datatype *out, calve_error *err);
