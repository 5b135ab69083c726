/* page.h: finding a chunk's pages, and bringing one into memory. */
#pragma once

#include "format/codec.h"
#include "format/parquet/read/footer.h"

/* Sizes and counts are never negative, and the body lies within the file. */
typedef struct {
    int32_t type;
    uint64_t body_offset;
    uint32_t stored_bytes, plain_bytes;
    uint32_t entries;
    int32_t encoding;
    int32_t definition_encoding, repetition_encoding; /* version 1 */
    uint32_t definition_bytes, repetition_bytes;      /* version 2; together within both sizes */
    bool compressed;
    bool has_crc;
    uint32_t crc;
} page_header;

/* What the columns of one cursor share. A zeroed one is ready. */
typedef struct {
    buffer stored;
    decompressor decompressor;
} page_loader;

void page_loader_free(page_loader *l);

FALLIBLE page_read_header(page_loader *l, const footer *f, uint64_t offset, page_header *out, calve_error *err);
/* Replaces the buffer's contents with the page's body, checked and decompressed. */
FALLIBLE page_read_body(page_loader *l, const footer *f, const chunk_info *chunk, const page_header *h, buffer *out,
                        calve_error *err);

#define page_damaged(err, what) error_set(err, CALVE_EDATA, "the file is damaged: " what)
