/* varint.h: the variable-length integers of Thrift, Parquet's encodings and Snappy. */
#pragma once

#include "base/common.h"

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

static inline uint64_t zigzag_decode(uint64_t v) { return (v >> 1) ^ -(v & 1); }
