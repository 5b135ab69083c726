/* resolver.h: how the binder of queries asks the session what a name means. */
#pragma once

#include "bind/binder.h"
#include "bind/relation.h"
#include "sql/query.h"

/* One of `relation` and `view` is set, or neither if there is no such thing. */
typedef struct {
    relation *relation; /* is released with the query */
    const sql_query *view;
    sql_names view_columns;  /* if the view lists them */
    const char *view_schema; /* where the view's own names are looked for */
} resolved_from;

/* The callbacks are used only while a query is being prepared. What they give must last as long as the query does, as
 * whatever is in the arena `a` or b->arena will. Inside a view, `view_schema` is its schema; elsewhere it is NULL. */
typedef struct {
    /* A FROM_TABLE that is no WITH name and not DUAL, with its catalog, metadata suffix, partition and AS OF; or a
     * FROM_FUNCTION. Expressions there do not see the query's columns. */
    calve_status (*from)(void *self, const sql_from *from, const char *view_schema, arena *a, resolved_from *out,
                         calve_error *err);

    /* These two are like the hooks of a binder, but b->scope is the query's. Either may be NULL. */

    /* Is offered every node outside views that is no column, aggregate or subquery: for binds and variables. */
    calve_status (*variable)(void *self, const binder *b, const sql_expr *e, const bound **out, calve_error *err);
    /* Is offered a call, or a name, that is no built-in function. */
    calve_status (*function)(void *self, const binder *b, const sql_expr *e, const char *view_schema, const bound **out,
                             calve_error *err);
    void *self;
} resolver;
