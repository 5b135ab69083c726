/* plan.h: a query with its names resolved, as a tree of steps over rows.
 * P1. Each column of a statement has one number, which is the index of its BOUND_COLUMN nodes wherever they stand. So
 *     a view adds no step, and a correlated reference is like any other.
 * P2. FILTER, COMPUTE, JOIN, WINDOW, ROWNUM and LIMIT pass on all the columns of their inputs. The other steps give
 *     only their `columns` and the results of their calls.
 * P3. Rows have no order between steps. A step that needs one names the keys.
 * P4. A BOUND_OPAQUE node is a subquery, and its `data` a plan_subquery. */
#pragma once

#include "bind/resolver.h"

typedef struct plan plan;
typedef struct pairing pairing;
typedef SQL_LIST(const bound *) bounds;

typedef struct {
    const bound *expr; /* a column, once it is in a plan */
    bool descending, nulls_first;
} plan_key;
typedef SQL_LIST(plan_key) plan_order;

typedef enum {
    CALL_COUNT, /* of rows, without an argument */
    CALL_SUM,
    CALL_MIN,
    CALL_MAX,
    CALL_MODE,
    CALL_LOW_MEDIAN,
    CALL_HIGH_MEDIAN,
    CALL_LISTAGG,
    CALL_GROUPING,
    /* Of doubles. */
    CALL_VAR_POP,
    CALL_VAR_SAMP,
    CALL_STDDEV_POP,
    CALL_STDDEV_SAMP,
    CALL_COVAR_POP,
    CALL_COVAR_SAMP,
    CALL_CORR,
    CALL_REGR_SLOPE,
    CALL_REGR_INTERCEPT,
    CALL_REGR_R2,
    /* Only over windows. */
    CALL_ROW_NUMBER,
    CALL_RANK,
    CALL_DENSE_RANK,
    CALL_PERCENT_RANK,
    CALL_CUME_DIST,
    CALL_NTILE,
    CALL_LAG,
    CALL_LEAD,
    CALL_FIRST_VALUE,
    CALL_LAST_VALUE,
    CALL_NTH_VALUE,
} plan_function;

typedef struct {
    sql_frame_edge edge;
    const bound *offset; /* a count, or for RANGE a number of the key's type or an interval */
} plan_frame_bound;

/* An aggregate or a window function. Its operands are columns, or else fixed. */
typedef struct {
    plan_function function;
    const bound *result;
    bounds args;
    bool distinct, ignore_nulls;
    plan_order within; /* the order in which it takes its values */

    bounds partition;
    plan_order order;
    int frame; /* as in sql_window */
    plan_frame_bound start, end;
} plan_call;
typedef SQL_LIST(plan_call) plan_calls;

/* Rows with a list of columns. */
typedef struct {
    const plan *plan;
    bounds columns;
} plan_table;

enum { PLAN_MAX_RECURSION = 100000 }; /* steps of a recursive WITH query */

/* A WITH query. */
typedef struct {
    size_t number; /* from 0; it reads only those with lower numbers, and itself */
    plan_table body;
    plan_table step; /* if it is recursive: what is added to the body, again and again */
    size_t uses;
    bool correlated;
} plan_with;

typedef enum {
    PLAN_DUAL,      /* columns */
    PLAN_SCAN,      /* relation, and `columns` for its fields */
    PLAN_LEVELS,    /* input, of one row at most, is repeated while `conditions` hold for `counter`; columns */
    PLAN_WITH,      /* with, and `columns` for those of its body */
    PLAN_RECURSION, /* the same, for the rows that its last step added */
    PLAN_SET,       /* set, operands, columns */
    PLAN_FILTER,    /* input, conditions */
    PLAN_COMPUTE,   /* input, and `columns` that have definitions */
    PLAN_JOIN,      /* join, input, right, conditions; the right may use the columns of the left */
    PLAN_GROUP,     /* input, `columns` as the keys, sets, calls */
    PLAN_WINDOW,    /* input, calls */
    PLAN_ROWNUM,    /* input, order; numbers rows in `counter`, and ends at the first for which `conditions` fail */
    PLAN_LIMIT,     /* input, order, offset, fetch, percent, with_ties */
    PLAN_PAIRS,     /* pairing, columns: a spatial join, which is made only as a query runs */
} plan_kind;

struct plan {
    plan_kind kind;
    unsigned height;
    sql_place at;
    const plan *input, *right;
    bounds columns;
    bounds conditions; /* all must hold */
    relation *relation;
    const plan_with *with;
    sql_query_kind set;
    SQL_LIST(plan_table) operands;
    sql_join_kind join;
    SQL_LIST(bounds) sets; /* grouping sets; none for a plain GROUP BY */
    plan_calls calls;
    const bound *counter;
    plan_order order;
    const bound *offset, *fetch; /* doubles that read no column; either may be NULL */
    bool percent, with_ties;
    const pairing *pairing;
};

/* The node's arguments are first the values that are compared with the subquery's columns, if any, and then the
 * columns of outer queries that it reads. */
typedef struct {
    enum { SUBQUERY_VALUE, SUBQUERY_EXISTS, SUBQUERY_ANY, SUBQUERY_ALL } kind;
    size_t number; /* from 0, within the statement */
    plan_table rows;
    sql_comparison comparison;
    bool correlated;
} plan_subquery;

typedef struct {
    const bound *definition; /* if a COMPUTE step makes it */
    const plan *scan;        /* if it comes straight from a relation */
    bool stored;             /* its values are those of relations' columns, perhaps through WITH or a set operation */
    bool borrowed;           /* its definition is a column of an outer query, perhaps cast */
} plan_column;

typedef struct bound_query {
    plan_table rows;
    plan_order order;
    schema result;
    bool *named; /* for each of the result's columns: it has an alias, or is a plain column */

    SQL_LIST(plan_column) columns; /* by number */
    SQL_LIST(relation *) relations;
    size_t nwith, nsubqueries;
    bool needs_session; /* some expression does */
} bound_query;

/* Release `out` even after a failure. */
FALLIBLE bind_query(const sql_query *syntax, const resolver *names, arena *a, bound_query *out, calve_error *err);
void bound_query_release(bound_query *q);

/* What a column stands for: its definition, through any columns that only rename, or else the column itself. */
const bound *plan_meaning(const bound_query *q, const bound *column_node);
bool plan_is_stored(const bound_query *q, const bound *e);

/* False when memory runs out or `e` is NULL. */
MUST_USE bool bounds_add(bounds *list, const bound *e, arena *a);
/* The index of the first that is the same computation, or the count. Volatile ones match only themselves. */
size_t bounds_find(bounds list, const bound *e);
