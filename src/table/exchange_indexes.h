/* exchange_indexes.h: what an exchange does to the two tables' indexes. The target's global ones stay as they are, and
 * the files that it gains get sidecars for them. */
#pragma once

#include "table/indexes.h"

/* Before any file moves. With `including`, the partition of each local index and the staging table's matching index
 * swap their states, and one that has no match is refused with ORA-14098. Without, both become unusable. */
FALLIBLE exchange_index_states(table *target, const partition_choice *choice, table *staging, bool including, arena *a,
                               calve_error *err);

/* Gives files that have moved unaltered, from the locations `before`, their sidecars: hard links where the giver has a
 * matching index, and else new ones. */
FALLIBLE exchange_sidecars(const workspace *space, table *giver, const char *const *before, table *receiver,
                           const data_file *moved, size_t count, calve_error *err);
