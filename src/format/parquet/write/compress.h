/* compress.h: pages to zstd frames, with no more effort than the data repays. */
#pragma once

#include "format/parquet/write/even.h"
#include "format/parquet/write/matches.h"
#include "format/parquet/write/schedule.h"

/* From the cheapest to the dearest. */
typedef enum {
    EFFORT_STORE,        /* raw blocks */
    EFFORT_EVEN,         /* matches of one length, and the other bytes as they are */
    EFFORT_HUFFMAN,      /* no matches */
    EFFORT_EVEN_HUFFMAN, /* the other bytes entropy-coded */
    EFFORT_BORDERS,      /* matches of any length, and the other bytes as they are */
    EFFORT_BORDERS_HUFFMAN,
    EFFORT_SEARCH, /* the library's level 1 */
} effort;

/* What was learned about one kind of page of one column. Zeroed, it knows nothing. */
typedef struct {
    effort effort;
    schedule trials; /* counts bytes */
    size_t sample_bytes;
    double ratio; /* of the first page after the trial */
} effort_choice;

/* A zeroed compressor is ready. One thread at a time. */
typedef struct {
    ZSTD_CCtx *guided, *searching;
    buffer sequences, literals, coded_literals, trial;
} compressor;

/* Appends one frame. A saving is judged against the page's size plus `beside_bytes`: for a dictionary, its codes. */
FALLIBLE compress_page(compressor *z, effort_choice *choice, const page_body *page, size_t beside_bytes, buffer *out,
                       calve_error *err);
void compressor_free(compressor *z);
