/* scope.h: what the files of the query binder share. Columns are numbered as they are met, so those of an outer query
 * are always below the first of an inner one. */
#pragma once

#include "bind/plan.h"

enum { PLAN_MAX_HEIGHT = 500, PLAN_MAX_COLUMNS = 1 << 20, PLAN_MAX_WITH = 500, VIEW_MAX_DEPTH = 32 };

/* Collects the outer columns that a part of the statement reads. */
typedef struct watch watch;
struct watch {
    watch *enclosing;
    size_t first_column;
    bounds outer;
};

typedef struct {
    bound_query *query;
    const resolver *names;
    arena *arena;
    calve_error *err;
    watch *watch;
} binding;

typedef struct {
    const char *name;
    const char *table, *schema; /* what may qualify it; either may be NULL */
    const bound *column;
    bool required;
    bool unnamed;        /* its name is the text of an expression */
    bool hidden;         /* no star has it */
    bool qualified_only; /* a join has merged it with another */
} named_column;

/* A FROM item, or the result of a query. */
typedef struct {
    const plan *plan;
    SQL_LIST(named_column) columns;
    plan_order order;
} rowset;

typedef struct with_name with_name;
struct with_name {
    const with_name *earlier;
    const char *name;
    plan_with *with;
    rowset rows;
    bounds outer;
    bool inside; /* its recursive step is being bound */
};

typedef struct block block;

typedef struct scope scope;
struct scope {
    binding *bn;
    const scope *outer;
    const with_name *with;
    const char *view_schema;
    unsigned view_depth;
    const rowset *visible; /* may be NULL */
    block *block;          /* NULL where nothing but columns has a meaning */
};

/* Calls are computed in this order. The two kinds of helper are windows that other calls are built from. */
typedef enum { STAGE_GROUP_HELPERS, STAGE_GROUPS, STAGE_TOTALS, STAGE_WINDOW_HELPERS, STAGE_WINDOWS, STAGES } stage;

enum {
    ALLOW_AGGREGATES = 1,
    ALLOW_WINDOWS = 2,
    ALLOW_OUTER_JOIN = 4, /* (+) */
    ALLOW_ALIASES = 8,    /* where no column has the name */
    PREFER_ALIASES = 16,
};

/* One SELECT. */
struct block {
    const sql_select *syntax; /* NULL for the clauses that follow a set operation */
    size_t first_column;
    unsigned allowed;
    rowset items; /* the select list, whose columns are still expressions */
    const bound *rownum, *level;
    bool rownum_used;
    bounds marked;     /* columns that had (+) */
    bounds conditions; /* of WHERE and ON, so far */
    bounds keys;       /* of GROUP BY, as written */
    bool has_sets;
    plan_calls calls[STAGES];
};

#define BIND_ALLOC(bn, allocated)                                                                                      \
    do {                                                                                                               \
        if (UNLIKELY(!(allocated))) return error_no_memory((bn)->err);                                                 \
    } while (0)
#define BIND_ADD(bn, list, item)                                                                                       \
    do {                                                                                                               \
        __typeof__(*(list).items) item_ = (item);                                                                      \
        BIND_ALLOC(bn, ARENA_PUSH((bn)->arena, (list).items, (list).count));                                           \
        (list).items[(list).count - 1] = item_;                                                                        \
    } while (0)

/* build.c */
FALLIBLE plan_new(binding *bn, const plan *model, const plan **out);
FALLIBLE plan_new_column(binding *bn, const datatype *t, const char *name, sql_place at, const bound **out);
/* Leaves *input as it is if there are no conditions. */
FALLIBLE plan_filter(binding *bn, bounds conditions, const plan **source);
FALLIBLE plan_conjuncts(binding *bn, const bound *condition, bounds *list);

/* Turns expressions into columns, in one COMPUTE step. Equal expressions share a column. */
typedef struct {
    binding *bn;
    size_t first_column; /* a plain column below this belongs to an outer query, and is copied */
    bounds exprs, columns;
} computer;
FALLIBLE compute_column(computer *c, const bound **e);
FALLIBLE compute_finish(computer *c, const plan **source);

void watch_begin(binding *bn, watch *w);
void watch_end(binding *bn);
FALLIBLE watch_note(binding *bn, const bound *column_node);

/* names.c */
FALLIBLE scope_bind(const scope *s, const sql_expr *e, const bound **out);
FALLIBLE scope_bind_condition(const scope *s, const sql_expr *e, const bound **out);
/* Sets *out to NULL if there is no such column. */
FALLIBLE rowset_find(binding *bn, const rowset *rows, sql_names path, const named_column **out);
bool column_is_of(const named_column *c, const sql_name *qualifier, size_t count);

/* query.c */
FALLIBLE bind_rowset(const scope *outer, const sql_query *q, rowset *out);
FALLIBLE rowset_rename(binding *bn, rowset *rows, sql_names names, sql_place at, int number);
FALLIBLE rowset_table(binding *bn, const rowset *rows, plan_table *out);
/* UNION and its kin over operands that are bound already. */
FALLIBLE bind_set(binding *bn, sql_query_kind kind, rowset *operands, size_t count, sql_place at, rowset *out);
/* A column, or the untyped NULL that it holds. */
const bound *column_or_null(const binding *bn, const bound *column_node);

/* with.c */
FALLIBLE bind_with(const scope *s, const sql_with *syntax, const with_name **out);
FALLIBLE bind_with_use(binding *bn, const with_name *w, sql_place at, rowset *out);

/* from.c */
FALLIBLE bind_from(const scope *s, const sql_from *from, const rowset *before, rowset *out);
FALLIBLE bind_dual(binding *bn, sql_place at, rowset *out);
FALLIBLE rowset_append(binding *bn, rowset *to, const rowset *from);

/* where.c: FROM, WHERE, CONNECT BY and ROWNUM, into the rowset that s->visible points to. */
FALLIBLE bind_input(const scope *s, rowset *source, bounds *rownum_conditions);

/* select.c */
FALLIBLE bind_select(const scope *outer, const sql_query *q, rowset *out);
/* ORDER BY, OFFSET and FETCH over the result of a set operation. */
FALLIBLE bind_tail(const scope *outer, const sql_query *q, rowset *rows);

/* group.c */
FALLIBLE bind_group_by(const scope *s, plan *group);
/* Replaces keys by their columns, and refuses the block's other columns but for the results of calls from `first` on.
 */
typedef struct {
    const scope *scope;
    bounds keys, columns;
    stage first;
    int number;
} grouping;
FALLIBLE grouping_apply(const grouping *g, const bound **e);

/* calls.c: leaves *out NULL if it is no aggregate or window function. */
FALLIBLE bind_call(const scope *s, const sql_expr *e, const bound **out);
bool block_computes(const block *b, stage first, stage last, const bound *e);

/* subquery.c */
FALLIBLE bind_subquery(const scope *s, const sql_expr *e, const bound **out);
