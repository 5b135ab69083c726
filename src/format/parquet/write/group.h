/* group.h: an encoded row group, and the notes from which its part of the footer is written later.
 * Nothing in it depends on where in a file it will lie. */
#pragma once

#include "format/parquet/writer.h"

struct parquet_group {
    buffer bytes; /* the file's magic, then the chunks */
    buffer notes; /* one for each chunk */
};

/* Followed, unaligned, by `npages` page_notes, the two stored bounds and the finished ColumnIndex. */
typedef struct {
    int64_t slots, nulls, nans;
    int64_t raw_bytes;         /* of all pages with their headers, before compression */
    uint32_t dictionary_bytes; /* as stored; 0 for a chunk without one */
    uint32_t npages, lower_bytes, upper_bytes, index_bytes;
    bool compressed, bounded, lower_exact, upper_exact;
} chunk_note;

/* A data page. They follow the dictionary page and each other with no gap. */
typedef struct {
    uint32_t bytes, rows;
} page_note;
