/* tables.h: the families of built-in functions, and what their files share. */
#pragma once

#include "bind/decimal.h"
#include "bind/function.h"

extern const sql_function text_functions[], regexp_functions[], number_functions[], date_functions[],
    format_functions[], system_functions[], digest_functions[], geometry_functions[], spatial_functions[];

/* A function refuses to make a longer string than this. */
enum { FUNCTION_MAX_BYTES = 64 * MIB };
#define function_too_long(call) function_fail(call, 1489, "the result would be longer than 64 MiB")

/* The years of Oracle's dates, from 4712 BC. The calendar counts 1 BC as the year 0. */
enum { FIRST_YEAR = -4711, LAST_YEAR = 9999 };
#define function_bad_year(call) function_fail(call, 1841, "the year must be from 4712 BC to 9999")

static inline bool has_argument(const function_call *call, size_t index) { return index < call->node->count; }

static inline decimal decimal_argument(const function_call *call, const value *args, size_t index) {
    return (decimal){args[index].wide, call->node->args[index]->type.scale};
}

/* Rounds to the exact type of the result, or raises ORA-01426. */
FALLIBLE function_exact(function_call *call, decimal x, value *out);

/* The shortest digits of a finite float. */
decimal decimal_of_real(double v);

/* The size of the first `count` characters, or of all that there are. */
size_t text_prefix_size(span text, uint64_t count);
