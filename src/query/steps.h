/* steps.h: filters, limits and computed columns, run by our own evaluator on each batch of a source.
 * S1. A plain column is passed on without a copy, unless a filter thins it out.
 * S2. A column is computed just before its first use, so not for rows that were filtered out, and never if unused.
 * S3. Any number of threads may apply them at once, unless they are `serial`. */
#pragma once

#include "query/prune.h"

typedef struct {
    enum { STEP_COMPUTE, STEP_FILTER, STEP_LIMIT } kind;
    const bound *expr;
    const bound *column; /* that COMPUTE fills, or that LIMIT numbers the rows in; else NULL */
    uint64_t skip, take;
    int64_t numbered;
    bounds carried; /* FILTER and LIMIT: the columns that are still needed after it */
} step;

typedef struct {
    query_state *run;
    SQL_LIST(step) list;
    bounds inputs; /* the columns that the source must give, in this order */
    bounds outputs;
    const known *facts; /* what holds for the rows that matter, of those that the source gives */
    bool serial;        /* they count rows */

    const bound **pending; /* by column: its definition, until a step computes it */
    bool *present;
} steps;

/* Steps for the part of a plan from `top` down to, and without, `base`. */
FALLIBLE steps_begin(steps *s, query_state *run, const plan *top, const plan *base);
/* The expression of a column of the result if it may be evaluated in its place, or else the column. */
const bound *steps_expression(const steps *s, const bound *column_node);
FALLIBLE steps_finish(steps *s, bounds outputs);

/* The next step down for a plan that these steps can run, or NULL. */
const plan *steps_below(const bound_query *q, const plan *p);

/* The most rows that are worth reading, if fewer than `rows`. */
size_t steps_appetite(const steps *s, size_t rows);

typedef struct {
    arena *arena;
    fault_list *faults; /* if set, an error in an output is a fault at its row */
    /* For each row of the result, its place in the source's batch; NULL where they are the same. */
    const uint32_t *origins;
    size_t failed_row; /* after a failure, the row of the source's batch that caused it, or SIZE_MAX */
} steps_pass;
FALLIBLE steps_apply(steps *s, steps_pass *pass, const batch *from, batch *out, calve_error *err);
