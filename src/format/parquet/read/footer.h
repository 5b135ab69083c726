/* footer.h: a file's metadata. Once read it does not change, so threads share it freely. */
#pragma once

#include "format/parquet/read/schema.h"
#include "storage/storage.h"

/* Not yet checked. The size is 0 where a chunk has no such index. */
typedef struct {
    int64_t offset, size;
} index_place;

/* As the file states it: the page reader checks these numbers. */
typedef struct {
    int64_t start, stored_bytes, plain_bytes;
    int64_t entries; /* values, NULLs and empty lists */
    int32_t codec;
    span statistics; /* still in Thrift's encoding, or empty */
    uint64_t dictionary_id;
    index_place offset_index, column_index;
} chunk_info;

typedef struct {
    uint64_t first_row, rows;
    uint64_t stored_bytes, plain_bytes; /* of the chunks, each capped so that sums cannot overflow */
    chunk_info *chunks;                 /* one for each leaf */
} group_info;

typedef struct {
    span key, value;
} metadata_pair;

typedef struct {
    file *file;
    span tail; /* the file's last bytes: the footer, and all of a small file */
    uint64_t tail_offset;
    uint64_t pages_end;

    file_schema schema;
    bool *ordered; /* for each leaf: min_value and max_value follow the order of its type. May be NULL */
    group_info *groups;
    size_t group_count;
    metadata_pair *metadata;
    size_t metadata_count;
} footer;

FALLIBLE footer_read(file *f, arena *a, footer *out, calve_error *err);

/* Copies bytes that lie before pages_end. */
FALLIBLE footer_fetch(const footer *f, uint64_t offset, void *out, size_t size, calve_error *err);
