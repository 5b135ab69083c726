/* matches.h: zstd's sequences for a page of PLAIN values, found without searching.
 * What neighbouring values share lies around the border between them: the high bytes of a little-endian number before
 * it; and after it the high bytes of a decimal, a string's length and prefix, or a point's header. So each border is
 * compared with the one before, in both directions. */
#pragma once

#include "base/buffer.h"

#define ZSTD_STATIC_LINKING_ONLY /* for ZSTD_compressSequences */
#include <zstd.h>

/* A page before compression. PADDING bytes may be read after it. */
typedef struct {
    span bytes;
    size_t values_at; /* where the PLAIN values start; bytes.size if there are none */
    size_t stride;    /* the bytes of each value; 0 where each starts with its length */
} page_body;

/* Fills `out` with ZSTD_Sequences that cover the page, in delimited blocks. The last value may be cut short. False
 * when memory runs out. */
MUST_USE bool matches_find(const page_body *page, buffer *out);
