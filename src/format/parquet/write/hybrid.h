/* hybrid.h: the mix of runs and bit packing that holds levels and dictionary codes (Encodings.md, RLE).
 * Each function appends to a buffer, in which failure sticks, and reads its input's padding. */
#pragma once

#include "base/buffer.h"
#include "column/sparse.h"

/* The bits that the numbers up to `largest` need. */
static inline unsigned bits_for(uint64_t largest) { return largest ? 64 - (unsigned)__builtin_clzll(largest) : 0; }

/* A v1 page's levels, after their length. `levels` is NULL when all equal `largest`, which is not 0. */
void hybrid_levels(const uint8_t *levels, size_t count, uint8_t largest, buffer *out);

/* Codes below `entries`, after their bit width. */
void hybrid_codes(const uint32_t *codes, size_t count, size_t entries, buffer *out);

/* Bytes of 0 or 1 as bits and nothing else, which is also how PLAIN stores booleans. */
void hybrid_bits(const uint8_t *flags, size_t count, buffer *out);
