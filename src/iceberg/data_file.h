/* data_file.h: a file as a manifest describes it (table spec: Data File Fields). */
#pragma once

#include "column/value.h"

typedef enum { CONTENT_DATA, CONTENT_POSITION_DELETES, CONTENT_EQUALITY_DELETES } file_content;

/* All zero beside what a writer knows is a Parquet data file in no particular order. */
typedef struct {
    const char *location;
    file_content content;
    int64_t rows, size_bytes;
    int32_t spec_id;
    value *partition; /* one for each field of that spec, of the transform's result type */
    column_stats *stats;
    size_t nstats;
    int64_t *split_offsets;
    size_t nsplits;
    int32_t sort_order_id;
} data_file;
