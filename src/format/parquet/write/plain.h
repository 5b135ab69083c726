/* plain.h: the PLAIN encoding, which is also where the narrow forms widen. Columns here have no NULLs. */
#pragma once

#include "column/column.h"

/* Appends `count` values from `first` on. Returns the bytes of each if all take the same, else 0. */
size_t plain_append(const column *c, size_t first, size_t count, buffer *out);

/* About the bytes that those values would take. Constant time unless the column is coded. */
size_t plain_bytes(const column *c, size_t first, size_t count);

/* The bytes that identify a value of any column, narrow or not. */
static inline span plain_identity(const column *c, size_t row) {
    if (c->codes || !c->width) return column_bytes(c, row);
    return (span){(const char *)c->values + row * c->width, c->width};
}

/* A decimal as `width` big-endian bytes. Writes 16. */
static inline void plain_decimal(int128 v, uint32_t width, char *to) {
    uint128 aligned = (uint128)v << (128 - 8 * width);
    uint64_t words[2] = {__builtin_bswap64((uint64_t)(aligned >> 64)), __builtin_bswap64((uint64_t)aligned)};
    memcpy(to, words, sizeof words);
}
