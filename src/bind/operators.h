/* operators.h: functions that the binder reaches by syntax, not by name. */
#pragma once

#include "bind/function.h"

/* By sql_expr_kind, from EXPR_ADD to EXPR_DIVIDE. The exact ones are run by eval_arithmetic. */
enum { ARITHMETIC_OPERATORS = 4 };
extern const sql_function exact_operators[ARITHMETIC_OPERATORS], real_operators[ARITHMETIC_OPERATORS];

static inline bool bound_is_exact_arithmetic(const bound *e) {
    for (size_t i = 0; i < ARITHMETIC_OPERATORS; i++)
        if (e->function == &exact_operators[i]) return true;
    return false;
}

/* Finds the factor that stands for dividing by a constant, where one is exact: .25 for 4. */
bool arithmetic_reciprocal(const bound *divisor, int64_t *digits, int *scale);

/* [subject, value, result, ..., otherwise], run by eval_decode. Only in DECODE does NULL match NULL. */
extern const sql_function operator_decode, operator_case_of;

/* [value, body], run by eval_once: the body, in which operator_kept stands for the value. */
extern const sql_function operator_once, operator_kept;

extern const sql_function operator_order; /* -1, 0 or 1, for exact numbers that no one type holds */
extern const sql_function operator_greatest, operator_least;

extern const sql_function operator_concat, operator_like, operator_like_escape;
extern const sql_function operator_unpad;     /* drops the spaces at the end, but never gives NULL for a value */
extern const sql_function operator_clip;      /* cuts a string to the length of the type in the node's data */
extern const sql_function operator_to_text;   /* of a number */
extern const sql_function operator_to_number; /* into the node's type */
extern const sql_function operator_trunc;     /* a number cut to a whole one */

/* Both operands are counts of one unit: microseconds, or months. */
extern const sql_function operator_add_time, operator_subtract_time;
extern const sql_function operator_add_months, operator_subtract_months; /* a datetime and an interval */
extern const sql_function operator_days;                                 /* a number as an interval in whole seconds */
extern const sql_function operator_seconds_between;
extern const sql_function operator_multiply_interval, operator_divide_interval;
extern const sql_function operator_to_datetime; /* [text] or [text, mask], into the node's type */
extern const sql_function operator_rezone;      /* between the datetime types, where a zone or a fraction goes */
extern const sql_function operator_to_day_interval, operator_to_month_interval;
extern const sql_function operator_extract; /* [operand], with an extract_field as the node's index */
extern const sql_function operator_point;   /* [x, y] */

typedef enum {
    EXTRACT_ZONE_HOUR = UNIT_SECOND + 1, /* the fields before it are those of sql_time_unit */
    EXTRACT_ZONE_MINUTE,
} extract_field;

/* Reads an interval's text, such as -1 02:30 for DAY TO MINUTE, as months or microseconds. */
bool interval_parse(span text, sql_time_unit first, sql_time_unit last, int64_t *out);

/* Tables of the library. */
extern const sql_function clock_functions[], interval_functions[];
