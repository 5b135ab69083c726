/* partitions.h: the DDL that says where a table's rows go. All but the gathering runs inside session_define. */
#pragma once

#include "session/work.h"

/* define.c */

/* Adds the partitions, clustering and retention to a new table's definition, which has its schema. `model` is the table
 * of FOR EXCHANGE WITH, or NULL. */
FALLIBLE layout_define(session *s, const sql_create_table *create, const table *model, arena *a,
                       table_definition *definition, calve_error *err);
/* Adds just the partitions, from a scheme that is made already. */
FALLIBLE layout_define_scheme(const scheme *parts, sql_place at, arena *a, table_definition *definition,
                              calve_error *err);
FALLIBLE layout_set_clustering(table *t, const sql_clustering *declared, calve_error *err);
/* Fails with this number if the column is part of a partition key. */
FALLIBLE layout_check_not_key(const table *t, const field *f, sql_place at, int number, calve_error *err);

/* alter.c */

/* It must be its statement's only change, since an exchange commits before it gives its notes. */
FALLIBLE partitions_alter(session *s, table *t, const sql_alteration *change, calve_error *err);

/* gather.c: ADD PARTITIONs that follow each other in a block are checked as they come, and share one commit. That
 * comes before the session next uses the warehouse, and as the block ends, by an error too. */

typedef struct gathering gathering;

bool gathering_takes(const sql_statement *statement);
FALLIBLE gathering_add(session *s, const sql_alter_table *statement, calve_error *err);
/* Commits what has been gathered, if anything, or the states of an index that is being rebuilt. */
FALLIBLE gathering_settle(session *s, calve_error *err);
