/* placement.h: the partition that a key, a row or a file belongs to. Once made, a placer serves any number of threads.
 */
#pragma once

#include "column/fault.h"
#include "iceberg/data_file.h"
#include "table/scheme.h"

enum { PLACE_NONE = -1, PLACE_UNKNOWN = -2 };

typedef struct placer placer;

/* Borrows the scheme, which must not change meanwhile. NULL when memory runs out. */
MUST_USE const placer *placer_new(const scheme *s, arena *a);

/* That of the table's named partitions, or NULL if it has none. */
FALLIBLE placer_of_table(const table_metadata *m, arena *a, const placer **out, calve_error *err);
const scheme *placer_scheme(const placer *p);

/* The partition of a tuple of the level's columns, or within a partition the subpartition; else PLACE_NONE. */
int32_t place_key(const placer *p, const value *key);
int32_t place_subkey(const placer *p, int32_t partition, const value *key);

/* The same for each row of a batch that has the table's columns; only those of the keys are looked at. `subparts` may
 * be NULL, and is left alone if there are none. False when memory runs out. */
MUST_USE bool place_rows(const placer *p, const batch *rows, arena *a, int32_t *parts, int32_t *subparts);

/* Gives each row's partition, and a fault to each row that fits none, or no subpartition, and has no fault yet. */
MUST_USE bool place_or_refuse(const placer *p, const batch *rows, fault_list *faults, int32_t **parts);

/* What a file's tuple and statistics prove. If `part` is PLACE_UNKNOWN its rows have to be read, though they lie in the
 * partitions from `first` to `last`, where last may be INT32_MAX for rows that perhaps fit none. */
typedef struct {
    int32_t part, subpart; /* of every row; or PLACE_NONE; or PLACE_UNKNOWN */
    int32_t first, last;
} file_place;

/* What the file's partition tuple holds for this transform of a column, or NULL if its spec has no such field. */
const value *file_partition_value(const table_metadata *owner, const data_file *f, int32_t source_id, transform t);

/* The file has its statistics. Its `owner` may be another table with the same columns in the same positions. */
file_place place_file(const placer *p, const table_metadata *owner, const data_file *f);

/* The tuple that the file would have under the spec of such a table. *tuple is NULL unless that is proved. False when
 * memory runs out. */
MUST_USE bool place_tuple(const table_metadata *owner, const data_file *f, const table_metadata *other, arena *a,
                          value **tuple);
