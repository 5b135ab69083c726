/* bound.h: expressions with their names resolved and their types known.
 * B1. A node lives in the binder's arena, borrows the SQL text, and never changes, so threads may share it and trees
 *     may share nodes.
 * B2. Conversions are explicit. The operands of COMPARE and IN, and the results of CASE and COALESCE, have one kind and
 *     scale (lengths and precisions may differ), and strings compare as bytes. So every kind of node but CAST, CALL
 *     and OPAQUE means what it does in standard SQL, given that NaN equals itself and is greatest, and -0 equals 0.
 * B3. Nested NUMBER arithmetic rounds only at its outermost node, so evaluate such a subtree in one piece. */
#pragma once

#include "bind/types.h"
#include "sql/expr.h"

typedef struct bound bound;
typedef struct sql_function sql_function;

typedef enum {
    BOUND_CONSTANT,  /* constant */
    BOUND_COLUMN,    /* index: of a column in the input batch */
    BOUND_PARAMETER, /* index: of a value supplied at run time */
    BOUND_OPAQUE,    /* index, data, args: an aggregate, a subquery or the like, to be replaced before evaluation */
    BOUND_AND,       /* [two or more], from left to right and only as far as needed */
    BOUND_OR,        /* the same */
    BOUND_NOT,       /* [operand] */
    BOUND_COMPARE,   /* comparison, [left, right] */
    BOUND_IN,        /* [operand, constant...]: distinct, in ascending order and not NULL */
    BOUND_IS_NULL,   /* [operand] */
    BOUND_CASE,      /* [condition, result, ..., otherwise]; what is not reached is not evaluated */
    BOUND_COALESCE,  /* [two or more]; likewise */
    BOUND_CAST,      /* [operand] */
    BOUND_CALL,      /* function, data, [argument...]: operators too */
} bound_kind;

/* What holds for a node or for any node below it. */
enum {
    BOUND_HAS_COLUMN = 1,
    BOUND_HAS_PARAMETER = 2,
    BOUND_HAS_OPAQUE = 4,
    BOUND_VOLATILE = 8,       /* each evaluation may give another value */
    BOUND_NEEDS_SESSION = 16, /* must run on the session's own thread; implies BOUND_VOLATILE */
    BOUND_MAY_FAIL = 32,      /* some input makes it raise an error */
};

/* How a CAST or a CALL goes about its work. */
enum {
    MANNER_SAFE = 1,     /* the types of its arguments rule out an error */
    MANNER_LENIENT = 2,  /* an error of its own gives NULL */
    MANNER_STRICT = 4,   /* a cast rounds only if its type says so */
    MANNER_DECLARED = 8, /* the user named the cast's type */
    MANNER_GUESSED = 16, /* its scale is only the binder's guess, and gives way to that of a later conversion */
    MANNER_STORING = 32, /* the result goes into a column or a variable */
};

struct bound {
    bound_kind kind;
    unsigned traits;
    datatype type;
    size_t weight; /* the nodes in the tree, with shared ones counted each time */
    sql_place at;  /* `source` is NULL where no text stands behind the node */
    const bound **args;
    size_t count;

    value constant;
    bool untyped;   /* a NULL that takes any type; until then it is a VARCHAR2 */
    column one_row; /* the constant again, for the evaluator */
    size_t index;
    const char *name; /* of a column, parameter, opaque node or stored function, for printing; may be NULL */
    sql_comparison comparison;
    unsigned manner;
    const sql_function *function;
    const void *data;
};

/* Making nodes. Each returns NULL when memory runs out or an argument is NULL. Types are copied, but not their
 * children; a constant's bytes and the list of arguments are copied. */
MUST_USE const bound *bound_constant(const datatype *t, value v, sql_place at, arena *a);
MUST_USE const bound *bound_null(sql_place at, arena *a);
MUST_USE const bound *bound_column(size_t index, const datatype *t, const char *name, sql_place at, arena *a);
MUST_USE const bound *bound_parameter(size_t index, const datatype *t, const char *name, sql_place at, arena *a);
/* Any node but a constant, from a model whose traits are worked out here:
 *   bound_new(&(bound){.kind = BOUND_OPAQUE, .type = t, .index = n, .at = at}, a) */
MUST_USE const bound *bound_new(const bound *model, arena *a);
/* The AND of the conditions: the one itself, or TRUE for none. */
MUST_USE const bound *bound_all_of(const bound *const *conditions, size_t count, arena *a);

/* Whether it has one value throughout a statement, given the parameters. */
static inline bool bound_is_fixed(const bound *e) {
    return !(e->traits & (BOUND_HAS_COLUMN | BOUND_HAS_OPAQUE | BOUND_VOLATILE));
}

/* The same computation. Places and names do not count; opaque nodes match by index, data and arguments. */
bool bound_equal(const bound *x, const bound *y);

/* Sets used[i] for each input column i that it reads. */
void bound_mark_columns(const bound *e, bool *used);

/* A tree in which nodes are replaced, from the top down. `replace` sets *out to a node of the same type, or leaves it
 * NULL to keep the node and go on to its arguments. */
typedef calve_status (*bound_replacer)(void *context, const bound *e, const bound **out, calve_error *err);
FALLIBLE bound_rewrite(const bound *e, bound_replacer replace, void *context, arena *a, const bound **out,
                       calve_error *err);

/* Appends the operands of nested ANDs to a list that ARENA_PUSH grows. False when memory runs out. */
MUST_USE bool bound_conjuncts(const bound *e, arena *a, const bound ***list, size_t *count);

/* Appends it as SQL for people to read. */
void bound_print(const bound *e, buffer *out);
