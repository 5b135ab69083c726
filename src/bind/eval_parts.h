/* eval_parts.h: what the parts of the evaluator share.
 * Inside it a result has either as many rows as its frame, or one row that stands for all of them. */
#pragma once

#include "bind/function.h"

/* The rows of the input that a node is wanted for. There is at least one. */
typedef struct {
    eval_context *cx;
    const batch *input;
    const uint32_t *rows; /* NULL for all */
    size_t count;
    calve_error *err;
} frame;

FALLIBLE eval_node(const frame *f, const bound *e, column *out);

/* Records or raises the faults that a node met in a result of `rows` rows. */
FALLIBLE eval_raise(const frame *f, const bound *e, const fault_list *faults, size_t rows);

/* Runs a function, or the kernel of another kind of node, on evaluated arguments. */
FALLIBLE eval_apply(const frame *f, const bound *e, const sql_function *function, const column *args, size_t count,
                    column *out);

/* The nodes that decide for themselves how their arguments are evaluated. */
FALLIBLE eval_logic(const frame *f, const bound *e, column *out);
FALLIBLE eval_case(const frame *f, const bound *e, column *out);
FALLIBLE eval_coalesce(const frame *f, const bound *e, column *out);
FALLIBLE eval_decode(const frame *f, const bound *e, column *out);
FALLIBLE eval_once(const frame *f, const bound *e, column *out);
FALLIBLE eval_kept(const frame *f, column *out);
FALLIBLE eval_arithmetic(const frame *f, const bound *e, column *out);

extern const sql_function kernel_compare, kernel_in, kernel_cast;

/* The index of a row in a result that may stand for all rows. */
static inline size_t vector_row(const column *c, size_t row) { return c->rows == 1 ? 0 : row; }

/* These return false when memory runs out. */

/* Gives a result `rows` rows. */
MUST_USE bool vector_expand(column *c, size_t rows, arena *a);
/* Makes `out` NULL wherever `arg` is, without writing to the validity that it had. The slots of a column of fixed
 * width become zero, so they must be its own. */
MUST_USE bool vector_inherit_nulls(column *out, const column *arg, arena *a);
/* Makes one row NULL, in a column whose slots and validity are its own. */
MUST_USE bool vector_set_null(column *c, size_t row, arena *a);
/* Rounds away the last `places` digits of exact numbers in 8 or 16 bytes, into 8 bytes each. False if they do not fit
 * there or `places` is not from 1 to 19. */
bool vector_drop_places(const column *c, int places, int64_t *out);
/* Moves wide decimals to 8 bytes each, in place, if all of them fit. */
void vector_narrow(column *c);
