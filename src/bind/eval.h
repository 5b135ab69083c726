/* eval.h: the one evaluator. Any number of threads may run one tree, each with its own context. */
#pragma once

#include "bind/bound.h"
#include "bind/decimal.h"
#include "bind/settings.h"
#include "column/fault.h"

typedef struct {
    const sql_settings *settings;
    const value *parameters; /* by index, each of its node's type */
    arena *arena;            /* for results, which may also share the arrays of the input and of the tree */

    /* If this is set, a value that raises an error becomes NULL with a fault at its row and at `fault_column`. */
    fault_list *faults;
    int32_t fault_column;
    /* Otherwise the evaluation fails, with CALVE_EDATA, Oracle's number and the place in the text, and sets this. */
    size_t failed_row;

    const struct kept_value *kept; /* the evaluator's own */
} eval_context;

/* A column of the expression's type with input->rows rows. It may be coded or narrow. */
FALLIBLE eval_column(eval_context *cx, const bound *e, const batch *input, column *out, calve_error *err);

/* The rows for which a condition is true, in ascending order. */
FALLIBLE eval_filter(eval_context *cx, const bound *condition, const batch *input, uint32_t **rows, size_t *count,
                     calve_error *err);

/* The value of an expression of a primitive type that reads no column. A geometry comes as WKB. */
FALLIBLE eval_value(eval_context *cx, const bound *e, value *out, calve_error *err);

/* The same for an exact number, with arithmetic left at 38 digits instead of being rounded to its type. */
FALLIBLE eval_decimal(eval_context *cx, const bound *e, decimal *out, bool *null, calve_error *err);

/* A tree, in cx->arena, with constants for the parts that are fixed, parameters and the clock included. A part that
 * raises an error stays, to raise it if it is ever reached. */
FALLIBLE eval_fold(eval_context *cx, const bound *e, const bound **out, calve_error *err);
