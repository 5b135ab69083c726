/* target.h: what the statements that change rows share: their table, the values for its columns, and RETURNING. */
#pragma once

#include "session/action.h"

/* Sets p->target and what goes with it. */
FALLIBLE target_open(action *p, const sql_from *from, const sql_log_errors *log_errors, calve_error *err);
static inline const schema *target_columns(const action *p) { return &table_view(p->target)->schema; }

/* For each of the table's columns, its place in an INSERT's list of them, or QUERY_NO_COLUMN. No names mean all.
 * `given` is the number of values. */
FALLIBLE target_places(action *p, sql_names names, size_t given, sql_place at, int **out, calve_error *err);

/* For each of the table's columns, its expression in a row of VALUES or a record, or NULL. */
FALLIBLE target_row(action *p, sql_names names, const sql_expr *row, sql_expr ***out, calve_error *err);

/* What is stored in a column. `e` is NULL, or EXPR_DEFAULT, for its default. */
FALLIBLE target_bind_value(action *p, const binder *b, size_t index, const sql_expr *e, bool inserting,
                           const bound **out, calve_error *err);
/* Notes a value for a column, before it is converted, in case the column is to take its SRID. */
FALLIBLE target_offer_srid(action *p, size_t index, const bound *e, calve_error *err);
/* For action_run: has the columns take those SRIDs. If any does, the action is no longer current. */
FALLIBLE target_adopt_srids(run *r, calve_error *err);
/* Syntax that stands for what is stored in a query; NULL when memory runs out. */
sql_expr *target_marker(action *p, size_t index, sql_expr *e, bool inserting, sql_place at);
/* Leaves *out alone for any other syntax. */
FALLIBLE target_bind_marker(action *p, const binder *b, const sql_expr *e, const bound **out, calve_error *err);

/* The table's column that an expression names, or -1. */
int target_column_named(const action *p, const sql_expr *e);

/* No columns mean no such clause. */
typedef struct {
    schema columns;
    const bound **values;
} returning;

FALLIBLE returning_bind(action *p, const sql_returning *clause, returning *out, calve_error *err);
/* `rows` has the table's columns. */
FALLIBLE returning_give(const returning *clause, const run *r, const batch *rows, arena *a, calve_error *err);

/* Each binds a statement into a new action. */
FALLIBLE bind_insert(action *p, const sql_insert *insert, calve_error *err);
FALLIBLE bind_multi_insert(action *p, const sql_multi_insert *insert, calve_error *err);
FALLIBLE bind_change(action *p, const sql_change *change, calve_error *err);
FALLIBLE bind_merge(action *p, const sql_merge *merge, calve_error *err);

/* Loads the action's query into its target. Its `details` are query_load's `targets`. */
FALLIBLE insert_query(run *r, calve_error *err);
