/* choice.h: from the way that SQL names a partition to a partition_choice.
 * holdings_find gives a choice's files, and table_relation_narrow makes a relation of its rows. */
#pragma once

#include "session/work.h"
#include "table/holdings.h"
#include "table/occupancy.h"

/* The table's partitions as they are now. *out is NULL if it has none. */
FALLIBLE partitions_of_table(const table *t, arena *a, const placer **out, calve_error *err);
/* The same, but ORA-14501 if it has none. */
FALLIBLE partitions_required(const table *t, sql_place at, arena *a, const placer **out, calve_error *err);

/* As occupancy_of, with the rows that the session holds in memory. */
FALLIBLE partitions_occupancy(session *s, table *t, const placer *p, arena *a, occupancy *out, calve_error *err);

/* A value of the level's type for its column `index`. Its bytes are the reader's. */
FALLIBLE partition_read_key(const value_reader *reader, const schema *columns, const scheme_level *level, size_t index,
                            const sql_expr *e, value *out, calve_error *err);

/* ORA-02149 or ORA-14251 if there is no such partition or subpartition. The reader serves only FOR (values). */
FALLIBLE partition_choose(const table *t, const placer *p, const sql_partition_ref *ref, const value_reader *reader,
                          partition_choice *out, calve_error *err);

/* ORA-14400 unless a row of the table's columns fits some partition, and ORA-14401 unless it is in the choice. */
FALLIBLE partition_check_row(const table *t, const partition_choice *choice, const value *row, calve_error *err);
