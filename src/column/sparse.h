/* sparse.h: a column without the slots of its NULLs, as it waits in memory and as Parquet stores it. */
#pragma once

#include "column/column.h"

/* A nested column is kept whole in `present`, with its own NULLs. */
typedef struct {
    size_t rows;
    uint8_t *valid; /* one byte for each row, 1 or 0; may be NULL if no row is left out */
    column present; /* the rows where it is 1 */
} sparse_column;

/* These return false when memory runs out. Results may share arrays with their input. */

MUST_USE bool sparse_of(const column *c, arena *a, sparse_column *out);
/* The listed rows in that order. */
MUST_USE bool sparse_take(const column *c, const uint32_t *rows, size_t count, arena *a, sparse_column *out);
/* Moves the first rows of `rest` to `out`, with no copy of the data. */
MUST_USE bool sparse_split(sparse_column *rest, size_t rows, arena *a, sparse_column *out);

size_t count_equal(const uint8_t *bytes, size_t count, uint8_t wanted);
/* How many of these bytes, each 1 or 0, are 1. */
static inline size_t count_flags(const uint8_t *flags, size_t count) { return count_equal(flags, count, 1); }

/* Eight bytes of 0 or 1 as eight bits, and back. A byte of padding spoils only its own bit. */
static inline uint8_t bits_of_flags(const void *flags) {
    return (uint8_t)((load_u64(flags) & UINT64_C(0x0101010101010101)) * UINT64_C(0x0102040810204080) >> 56);
}
static inline uint64_t flags_of_bits(uint8_t bits) {
    return ((bits & 0x7f) * UINT64_C(0x0002040810204081) | (uint64_t)bits << 49) & UINT64_C(0x0101010101010101);
}
