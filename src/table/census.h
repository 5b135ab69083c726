/* census.h: what each partition of a table holds, from its manifests. */
#pragma once

#include "table/table.h"

typedef struct {
    const partition_spec *spec;
    value *tuple;
    int64_t rows, files, bytes; /* of data files; rows that delete files remove are still counted */
    int64_t delete_files;
    /* In a table with named partitions, files are summed by those, and `spec` and `tuple` are one file's. Another
     * engine's files that are not proved to lie in one come under "(unplaced)". */
    const char *name;
    int32_t number;
} partition_census;

/* Those that have files, in order. Pending changes are included. */
FALLIBLE census_take(const table *t, arena *a, partition_census **out, size_t *count, calve_error *err);

/* Appends a partition's name, or else its tuple as "at_day=2024-05-01/id_bucket=7". */
void census_print_name(const table_metadata *m, const partition_census *p, buffer *out);
