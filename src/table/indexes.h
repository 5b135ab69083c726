/* indexes.h: keeping a table's sidecars in step with its data files.
 * X1. A data file gets its sidecars before the commit that adds it, unless the index or its partition is unusable.
 * X2. A sidecar's name holds its data file's, so it is swept with the transaction that wrote that file. Whoever else
 *     removes a data file removes its sidecars too.
 * X3. No answer depends on a sidecar, so one may be replaced or removed at any time. */
#pragma once

#include "index/definition.h"
#include "table/holdings.h"

/* Adds or replaces a definition, without looking at any row. */
FALLIBLE index_store(table *t, const index_definition *d, calve_error *err);
FALLIBLE index_remove(table *t, const char *name, calve_error *err);

bool index_part_is_usable(const index_definition *d, const char *partition);
/* Edits the definition only. False when memory runs out. */
MUST_USE bool index_set_part_usable(index_definition *d, const char *partition, bool usable, arena *a);

/* Whether the file, which has its statistics, is to have a sidecar of the index: it is if its partition is not plain
 * from its metadata. `p` is NULL without named partitions. False when memory runs out. */
MUST_USE bool index_covers_file(const index_definition *d, const table_metadata *m, const placer *p, const data_file *f,
                                arena *a, bool *out);

typedef enum { SIDECARS_ALL, SIDECARS_MISSING } sidecar_choice;

/* Writes and syncs the sidecars of these files, on all threads, for those of the indexes that are usable there. */
FALLIBLE indexes_build(const workspace *space, table *t, index_list indexes, const data_file *files, size_t count,
                       sidecar_choice which, calve_error *err);
/* The same for new files and one index. Each file that is another table's too links to its sidecar there, which is in
 * `inherited`, if that is sound. `inherited` may be NULL. */
FALLIBLE index_build_or_link(const workspace *space, table *t, const index_definition *d, const data_file *files,
                             const char *const *inherited, size_t count, calve_error *err);
/* The same for the files that have rows in some partitions. */
FALLIBLE indexes_build_in(const workspace *space, table *t, index_list indexes, const partition_choice *choice,
                          sidecar_choice which, calve_error *err);

/* For DDL: the commit is to remove the index's sidecars, all or those of some partitions' files. No savepoint undoes
 * this. */
FALLIBLE index_release(table *t, const index_definition *d, calve_error *err);
FALLIBLE index_release_in(const workspace *space, table *t, const index_definition *d, const partition_choice *choice,
                          calve_error *err);

/* For each of the locations that may be a data file, adds those that its sidecars would have. */
FALLIBLE indexes_add_sidecars(const table_metadata *m, text_list *locations, arena *a, calve_error *err);

/* Gives a fault to each row, without one, whose geometry a layer does not allow. The batch has the table's columns. */
MUST_USE bool indexes_check_layers(index_list indexes, const schema *columns, const batch *rows, fault_list *faults);
