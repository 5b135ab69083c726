/* indexes.h: what DDL does about indexes. Each runs inside session_define. */
#pragma once

#include "session/work.h"
#include "table/indexes.h"

/* define.c */

FALLIBLE run_create_index(session *s, const sql_create_index *create, calve_error *err);
FALLIBLE run_alter_index(session *s, const sql_alter_index *alter, calve_error *err);
FALLIBLE run_drop_index(session *s, const sql_drop *drop, calve_error *err);

/* subject.c */

/* The partitions of a LOCAL index, in their order. None for a global one, or if the table names none. */
FALLIBLE index_list_parts(session *s, table *t, const index_definition *d, arena *a, text_list *out, calve_error *err);

/* rebuilds.c: REBUILD PARTITIONs that follow each other in a block write their sidecars as they come, and share the
 * commit that marks the partitions usable. These run outside session_define, as the gathering of partitions does. */

bool rebuilds_take(const sql_statement *statement);
FALLIBLE rebuilds_add(session *s, const sql_alter_index *alter, calve_error *err);
FALLIBLE rebuilds_settle(session *s, calve_error *err);

/* parameters.c */

/* Sets the parameters of a spatial index, and its layer. `given->text` may be NULL. */
FALLIBLE index_read_parameters(const sql_name *given, index_definition *d, calve_error *err);

/* follow.c: keeping indexes true to changes of their tables. */

/* Before the change. With a NULL column, for the whole table. */
FALLIBLE indexes_drop_with(table *t, const field *f, calve_error *err);
/* After the new name is set. */
FALLIBLE indexes_rename_table(table *t, calve_error *err);
/* After columns have changed their types, and perhaps their ids, and before the rows are written anew. Sets *retyped if
 * one is in an index. */
FALLIBLE indexes_modify_columns(table *t, const schema *before, sql_place at, bool *retyped, calve_error *err);
/* After the rows of those are written, or after a return to an earlier snapshot: builds what is missing, and checks the
 * unique ones. */
FALLIBLE indexes_revalidate(session *s, table *t, calve_error *err);
/* After partitions were dropped, split, merged or renamed. `renamed` is the former name, or NULL. */
FALLIBLE indexes_follow_partitions(session *s, table *t, const sql_partition_change *change, const char *renamed,
                                   calve_error *err);
