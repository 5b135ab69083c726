/* sketch.h: a count of distinct hashes that can be merged. It is exact up to SKETCH_EXACT, and from there on a
 * HyperLogLog with a standard error of 1.15%. A zeroed sketch is empty. */
#pragma once

#include "base/buffer.h"

enum { SKETCH_BITS = 13, SKETCH_REGISTERS = 1 << SKETCH_BITS, SKETCH_EXACT = 1000, SKETCH_SLOTS = 2048 };

typedef struct {
    uint32_t count; /* of the hashes in `slots`; above SKETCH_EXACT, the registers are in use instead */
    union {
        uint64_t slots[SKETCH_SLOTS];
        uint8_t registers[SKETCH_REGISTERS];
    };
} sketch;

void sketch_add(sketch *s, const uint64_t *hashes, size_t count);
void sketch_merge(sketch *into, const sketch *from);
int64_t sketch_estimate(const sketch *s);

void sketch_encode(const sketch *s, buffer *out);
/* Adds what sketch_encode wrote. False for other bytes. */
MUST_USE bool sketch_merge_encoded(sketch *into, span bytes);
