/* chunk.h: one leaf of one row group, as pages and a note. */
#pragma once

#include "format/parquet/write/bounds.h"
#include "format/parquet/write/coding.h"
#include "format/parquet/write/compress.h"
#include "format/parquet/write/group.h"
#include "format/parquet/write/layout.h"
#include "format/parquet/write/shred.h"

/* What the chunks of one thread share. Zeroed but for `page_rows`, it is ready. */
typedef struct {
    size_t page_rows;
    arena scratch;
    compressor compressor;
    buffer body, header;
} chunk_tools;

/* For each kind of page that a leaf can have. */
typedef struct {
    effort_choice plain, codes, entries;
    size_t code_bytes; /* what the last chunk's pages of codes came to */
} chunk_efforts;

typedef struct {
    size_t first_slot, slots, first_value, values;
    page_note note;
    bounds bounds;
} chunk_page;

typedef struct {
    const layout_leaf *leaf;
    const shredded *data;
    coding coding;
    chunk_efforts *efforts;
    /* Results. */
    chunk_page *pages;
    size_t npages;
    chunk_note note;
} chunk;

/* Appends the pages, with a dictionary if the chunk has a coding. */
FALLIBLE chunk_write(chunk_tools *tools, chunk *c, buffer *out, calve_error *err);

/* What the chunk would take without a dictionary, judging by its first page. */
FALLIBLE chunk_estimate_plain(chunk_tools *tools, const chunk *c, size_t *bytes, calve_error *err);

/* Appends the note on a chunk that was written. Failure sticks in the buffer. */
void chunk_append_note(const chunk *c, buffer *notes);
