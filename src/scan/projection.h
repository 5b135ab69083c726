/* projection.h: how one Parquet file's columns become the table's (table spec: Column Projection). */
#pragma once

#include "format/parquet/reader.h"
#include "scan/state.h"

typedef struct {
    const scan_table *table;
    const data_file *file;
    const input *input;
    schema stored; /* the input's columns, with ids from the name mapping where the file has none */
    arena *arena;

    read_column *requested; /* what to ask the reader for */
    size_t nrequested;
    struct projected *outputs;
    size_t count;
} projection;

/* Refuses a file that is not plain Parquet, before it is opened. */
FALLIBLE projection_check_format(const data_file *f, calve_error *err);

/* Borrows all that it is given, and lives in the arena. */
FALLIBLE projection_start(const scan_table *t, const data_file *f, const input *in, arena *a, projection *out,
                          calve_error *err);

/* Adds an output: a column of the table, or a member of its structs. Borrows the field. In a data file, one that is
 * missing holds its partition value, its default or NULL; in a delete file that is an error. */
FALLIBLE projection_add(projection *p, const field *f, calve_error *err);

/* Fills a column for each output from a batch of the request. The reader's faults, and any value that its column
 * cannot hold, are an error. `first_row` is for the message. */
FALLIBLE projection_apply(const projection *p, const batch *read, uint64_t first_row, fault_list *faults, column *out,
                          calve_error *err);

/* What a row group, or each of its pages, holds in a primitive column of the table, with bounds of that column's type.
 */
FALLIBLE projection_group_stats(const projection *p, size_t group, const field *f, arena *a, column_stats *out,
                                calve_error *err);
FALLIBLE projection_page_stats(const projection *p, size_t group, const field *f, arena *a, parquet_pages *out,
                               calve_error *err);
