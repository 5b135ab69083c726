/* page_body.h: a page before compression, and what its neighbouring values share.
 * That lies around the border between them: the high bytes of a little-endian number before it; and after it the high
 * bytes of a decimal, a string's length and prefix, or a point's header. */
#pragma once

#include "base/buffer.h"

#define ZSTD_STATIC_LINKING_ONLY /* for ZSTD_compressSequences */
#include <zstd.h>

/* PADDING bytes may be read after it. */
typedef struct {
    span bytes;
    size_t values_at; /* where the PLAIN values start; bytes.size if there are none */
    size_t stride;    /* the bytes of each value; 0 where each starts with its length */
} page_body;

enum { MIN_MATCH = 3, WORD = 8 };

/* Equal bytes at and after `at`, and before it, against those `offset` earlier. Both stop at a word, or at the byte
 * in which `stop` has a bit. */
ALWAYS_INLINE size_t same_after(const char *at, size_t offset, uint64_t stop) {
    uint64_t difference = (load_u64(at) ^ load_u64(at - offset)) | stop;
    return (unsigned)(difference ? __builtin_ctzll(difference) : 64) / 8;
}

ALWAYS_INLINE size_t same_before(const char *at, size_t offset, uint64_t stop) {
    uint64_t difference = (load_u64(at - WORD) ^ load_u64(at - WORD - offset)) | stop;
    return (unsigned)(difference ? __builtin_clzll(difference) : 64) / 8;
}

ALWAYS_INLINE size_t match_after(const char *at, size_t offset, size_t limit) {
    size_t length = 0, more;
    do length += more = same_after(at + length, offset, 0);
    while (length < limit && more == WORD);
    return MIN(length, limit);
}
