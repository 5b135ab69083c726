/* census.h: what each partition of a table holds, from its manifests. */
#pragma once

#include "table/file_scan.h"

typedef struct {
    const partition_spec *spec;
    value *tuple;
    int64_t rows, files, bytes; /* of data files; rows that delete files remove are still counted */
    int64_t delete_files;
    const char *name; /* of a named partition, which has an empty spec and no count of delete files */
} partition_census;

/* In order of spec and then of tuple. Pending changes are included. */
FALLIBLE census_take(const table *t, arena *a, partition_census **out, size_t *count, calve_error *err);

/* The same by named partitions (scheme.h) if the table has them, which may take reading keys: see occupancy.h. Rows
 * that fit none come under "(none)". */
FALLIBLE census_as_declared(const workspace *space, table *t, arena *a, partition_census **out, size_t *count,
                            calve_error *err);

/* Appends a partition's name, or else its tuple as "at_day=2024-05-01/id_bucket=7". */
void census_print_name(const table_metadata *m, const partition_census *p, buffer *out);
