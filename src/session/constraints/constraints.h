/* constraints.h: what DDL does about constraints. Each is called inside session_define, which also refuses any
 * statement that takes a key from under a foreign key. */
#pragma once

#include "session/work.h"
#include "table/constraint.h"

/* define.c */

/* Checks the table's rows against those that are to be validated. */
FALLIBLE constraints_add(session *s, table *t, sql_constraints declared, calve_error *err);
/* Drops or renames one, or changes its state. */
FALLIBLE constraints_alter(session *s, table *t, const sql_alteration *change, calve_error *err);
/* Whether a column of that name is in a declared primary key. */
bool constraints_require(sql_constraints declared, const char *column);

/* Constraints' names are unique in a schema, so each is also an entry in the dictionary, which names its table. */
FALLIBLE constraint_keep(table *t, const constraint *c, calve_error *err);
FALLIBLE constraint_drop(table *t, const constraint *c, calve_error *err);
/* Whether a foreign key, or a key of the same table, has exactly the columns of this key. */
bool constraint_has_columns(const constraint *key, const int32_t *ids, size_t count);
FALLIBLE constraint_check_types(const constraint *c, const schema *child, const schema *parent, sql_place at,
                                calve_error *err);

/* follow.c: keeping constraints true to changes of their tables. */

/* Before the change. */
FALLIBLE constraints_drop_table(table *t, bool cascade, sql_place at, calve_error *err);
FALLIBLE constraints_drop_columns(table *t, sql_names names, bool cascade, calve_error *err);
FALLIBLE constraints_rename_column(table *t, size_t index, const char *name, calve_error *err);
/* In place of table_rename. */
FALLIBLE constraints_rename_table(table *t, qualified_name name, calve_error *err);
/* After columns have changed their types, and perhaps their ids, and the rows have been written anew. */
FALLIBLE constraints_modify_columns(session *s, table *t, const schema *before, sql_place at, calve_error *err);
/* After a return to an earlier snapshot. */
FALLIBLE constraints_revalidate(session *s, table *t, calve_error *err);
