/* varint.h: the variable-length integers of Thrift, Protocol Buffers, Parquet, Avro, ORC and Snappy. */
#pragma once

#include "base/buffer.h"

/* An unsigned LEB128 number. False if the bytes end first, or it is too long. */
MUST_USE static inline bool varint_take(const uint8_t **at, const uint8_t *end, uint64_t *out) {
    *out = 0;
    for (unsigned shift = 0; shift < 64 && *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        *out |= (uint64_t)(byte & 127) << shift;
        if (LIKELY(byte < 128)) return true;
    }
    return false;
}

/* The same for bytes that are followed by padding: the caller checks afterwards that they did not end first. Gives the
 * place after the number, or NULL if it is too long. A number under 2^56 takes no branch on its length. */
ALWAYS_INLINE const uint8_t *varint_take_padded(const uint8_t *at, uint64_t *out) {
    uint64_t word = load_u64(at), stops = ~word & UINT64_C(0x8080808080808080);
    word &= (stops ^ (stops - 1)) & UINT64_C(0x7f7f7f7f7f7f7f7f);
    word = (word & UINT64_C(0x007f007f007f007f)) | (word >> 1 & UINT64_C(0x3f803f803f803f80));
    word = (word & UINT64_C(0x00003fff00003fff)) | (word >> 2 & UINT64_C(0x0fffc0000fffc000));
    *out = (word & UINT64_C(0x000000000fffffff)) | (word >> 4 & UINT64_C(0x00fffffff0000000));
    if (LIKELY(stops)) return at + (unsigned)__builtin_ctzll(stops) / 8 + 1;
    *out |= (uint64_t)(at[8] & 127) << 56;
    if (at[8] < 128) return at + 9;
    *out |= (uint64_t)at[9] << 63;
    return at[9] <= 1 ? at + 10 : NULL;
}

enum { VARINT_MAX_BYTES = 10 };

/* Gives the place after the number. */
static inline char *varint_put(char *to, uint64_t v) {
    for (; v >= 0x80; v >>= 7) *to++ = (char)(v | 0x80);
    *to = (char)v;
    return to + 1;
}

static inline void varint_append(buffer *out, uint64_t v) {
    char *to = buffer_room(out, VARINT_MAX_BYTES);
    if (to) out->size += (size_t)(varint_put(to, v) - to);
}

static inline uint64_t zigzag_encode(int64_t v) { return (uint64_t)v << 1 ^ (uint64_t)(v >> 63); }
static inline uint64_t zigzag_decode(uint64_t v) { return (v >> 1) ^ -(v & 1); }
