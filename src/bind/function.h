/* function.h: the registry of built-in functions. A function is one entry in a table of functions/library.c's list:
 *
 *   static calve_status length_of(function_call *call, const value *args, value *out) {
 *       out->integer = (int64_t)utf8_length(args[0].bytes);
 *       return CALVE_OK;
 *   }
 *   {"length", "s", &type_integer, length_of, .traits = FUNCTION_NEVER_FAILS},
 *
 * The evaluator runs a body once where all arguments are constant, and once for each entry of a coded column. */
#pragma once

#include "bind/eval.h"

/* One run of a function over a batch. */
typedef struct {
    const bound *node; /* node->type is the result's; node->args[i]->type and node->count describe the arguments */
    const sql_settings *settings;
    arena *arena; /* lasts as long as the batch */
    buffer *text; /* empty at each call of a body, for building its result: see function_text */
    void *state;  /* NULL at the start of a batch: for a compiled mask or pattern */
    size_t row;   /* where function_fail reports; a kernel sets it itself */
    fault_list *faults;
    calve_error *err;
} function_call;

enum {
    FUNCTION_SEES_NULLS = 1, /* otherwise a NULL argument gives NULL, and the body is not called */
    FUNCTION_VOLATILE = 2,
    FUNCTION_NEEDS_SESSION = 4,
    FUNCTION_NEVER_FAILS = 8, /* so it may be run on rows that a CASE does not need */
    FUNCTION_INFIX = 16,      /* is printed between its arguments */
    FUNCTION_ADVANCES = 32,   /* NEXTVAL of the sequence in the node's data: see advances.h */
    FUNCTION_RECALLS = 64,    /* CURRVAL */
    FUNCTION_PREPARES = 128,  /* `resolve` runs again once folding has made more of its arguments constant */
};

struct sql_function {
    const char *name; /* in lower case, with its package if it has one: "dbms_random.value" */

    /* A letter for each argument, which says what it is converted to and which member of `value` holds it:
     *   s  a string, in bytes            n  an exact number as a DECIMAL of its own scale, in wide
     *   r  a binary, in bytes            i  a number cut to a whole one, in integer
     *   c  a BOOLEAN, in integer         f  a DOUBLE, in real
     *   a  anything, as it is            d  a DATE or timestamp, as microseconds in integer
     *   v  an interval, in integer       z  a TIMESTAMP WITH TIME ZONE, in UTC; for d it is made local first
     * Those after | are optional, and * repeats the last. Entries with one name are overloads: the one wins whose
     * arguments need the least conversion, or else the first. */
    const char *signature;

    const datatype *result; /* or NULL, if `resolve` sets it */

    /* The body, for one row; `out` starts as zero. An empty string or binary becomes NULL if the type says so. */
    calve_status (*each)(function_call *call, const value *args, value *out);

    unsigned traits;

    /* Optional. Sees the node with its arguments converted; may set its type and data, and replace its arguments. */
    calve_status (*resolve)(bound *node, arena *a, calve_error *err);

    /* Optional. Frees a `state` that is not NULL, at the end of a batch. */
    void (*release)(void *state);

    /* In place of `each`: makes a column of `rows` rows and deals with NULLs. An argument with one row stands for that
     * value in every row. */
    calve_status (*kernel)(function_call *call, const column *args, size_t rows, column *out);
};

/* Raises Oracle's error `number` for the current row, whose result is then NULL. Return what it returns. A body that
 * returns any other failure, with call->err filled, ends the whole evaluation. */
MUST_USE PRINTF_LIKE(3, 4) calve_status function_fail(function_call *call, int number, const char *format, ...);

/* Makes call->text the result. */
static inline calve_status function_text(function_call *call, value *out) {
    out->bytes = buffer_span(call->text);
    return call->text->failed ? error_no_memory(call->err) : CALVE_OK;
}

/* The offset east of UTC at which values of a TIMESTAMPTZ type are local. */
static inline int64_t function_zone_us(const function_call *call, const datatype *t) {
    return (t->zoned ? t->zone_minutes * 60 : call->settings->zone_seconds) * INT64_C(1000000);
}

/* The tables end with an entry that has no name, and their list with NULL. */
extern const sql_function *const function_library[];
