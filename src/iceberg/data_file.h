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

    /* The rest describes other engines' files only. */
    const char *format;    /* "ORC", "AVRO", "PUFFIN"; NULL for Parquet */
    span key_metadata;     /* empty unless the file is encrypted */
    int32_t *equality_ids; /* the columns that equality deletes compare */
    size_t nequality_ids;
    const char *referenced_file;          /* the one data file that position deletes apply to, or NULL */
    int64_t content_offset, content_size; /* of a deletion vector in its Puffin file */
} data_file;
