/* binder.h: from the syntax of an expression to a bound one, by Oracle's rules for types.
 * Errors have a place in the text and Oracle's number. */
#pragma once

#include "bind/bound.h"

typedef struct binder binder;

/* Both callbacks may be NULL, may bind parts of the syntax with `b`, and leave *out NULL to decline. */
typedef calve_status (*bind_hook)(const binder *b, const sql_expr *e, const bound **out, calve_error *err);

struct binder {
    arena *arena;
    /* Is offered every node before the binder looks at it. Names, binds, ROWNUM, LEVEL, subqueries, aggregates, window
     * calls, attributes and elements of collections have a meaning only if it gives them one. */
    bind_hook resolve;
    /* Is offered a call, or a name, that is no built-in function: see bind_stored_call. */
    bind_hook resolve_function;
    void *scope; /* for the callbacks */
    /* Whether a column holds what a query has worked out, rather than stored values. May be NULL for "never". */
    bool (*is_computed)(const binder *b, const bound *column);
};

FALLIBLE bind_expr(const binder *b, const sql_expr *e, const bound **out, calve_error *err);
/* The same for what must be a BOOLEAN. */
FALLIBLE bind_condition(const binder *b, const sql_expr *e, const bound **out, calve_error *err);

/* These build on nodes that are bound already. `out` may be the address of an operand. */

/* Converts implicitly under every rule of the type, as storing into a column or a variable does. A computed number
 * rounds to the type's scale; one straight from an input column must fit, unless the type itself rounds. */
FALLIBLE bind_assign(const bound *e, const datatype *to, arena *a, const bound **out, calve_error *err);
/* The same where `e`, even if it is a column, holds computed values. */
FALLIBLE bind_assign_computed(const bound *e, const datatype *to, arena *a, const bound **out, calve_error *err);
/* Whichever of the two suits `e` in the binder's scope. */
FALLIBLE bind_store(const binder *b, const bound *e, const datatype *to, const bound **out, calve_error *err);

/* Converts all of them in place to one type, as the results of a CASE or the branches of a UNION need. */
FALLIBLE bind_unify(const bound **items, size_t count, arena *a, datatype *common, calve_error *err);

FALLIBLE bind_compare(sql_comparison how, const bound *left, const bound *right, sql_place at, arena *a,
                      const bound **out, calve_error *err);
/* Converts both in place so that B2 holds for comparing them: for IN (subquery) and the like. */
FALLIBLE bind_comparable(const bound **left, const bound **right, arena *a, calve_error *err);

/* `op` is EXPR_ADD, EXPR_SUBTRACT, EXPR_MULTIPLY or EXPR_DIVIDE, on numbers, dates or intervals. AVG is the quotient
 * of SUM and COUNT. */
FALLIBLE bind_arithmetic(sql_expr_kind op, const bound *left, const bound *right, sql_place at, arena *a,
                         const bound **out, calve_error *err);
/* Leaves a number as it is, and makes a NUMBER of a string or NULL: for the argument of SUM, say. */
FALLIBLE bind_as_number(const bound *e, arena *a, const bound **out, calve_error *err);
/* The type of a sum of such numbers: a DOUBLE, or a DECIMAL of 38 digits with the same scale. */
datatype bind_sum_type(const datatype *t);

/* The same for a string. Numbers and dates are written by the session's settings. */
FALLIBLE bind_as_string(const bound *e, arena *a, const bound **out, calve_error *err);

/* A built-in function by its name in lower case. */
FALLIBLE bind_function(const char *name, const bound *const *args, size_t count, sql_place at, arena *a,
                       const bound **out, calve_error *err);

/* A function that the session runs, row by row on its own thread. The arguments have been converted to the types of
 * its parameters. The result's bytes may be put in `a`, and are copied before the next call. */
typedef struct {
    const char *name;
    datatype result;
    calve_status (*call)(void *self, const value *args, size_t count, arena *a, value *out, calve_error *err);
    void *self;
    /* In place of `call`, for a number that has no scale of its own and can be given as any numeric type. */
    calve_status (*call_as)(void *self, const value *args, const datatype *type, arena *a, value *out,
                            calve_error *err);
} stored_function;
FALLIBLE bind_stored_call(const stored_function *f, const bound *const *args, size_t count, sql_place at, arena *a,
                          const bound **out, calve_error *err);

/* The type of the column that CREATE TABLE AS SELECT makes for it. A computed number gives a bare NUMBER, or more
 * places if it needs them to stay exact. Fails for an interval or an untyped NULL. */
FALLIBLE bind_column_type(const bound *e, datatype *out, calve_error *err);
