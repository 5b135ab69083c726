/* stops.h: where strings and runs of digits stop, as a bit for each byte of a text.
 * Each value starts where the one before it ends. Looking that up in a word takes about half as long as searching for
 * it, and the words are made with no such wait. */
#pragma once

#include "base/buffer.h"

typedef struct {
    const char *string_stops; /* quotes, backslashes and control characters */
    const char *digits;
} json_stops;

/* Covers the text and the byte after it. False when memory runs out. */
MUST_USE bool json_stops_find(span text, buffer *memory, json_stops *out);

/* The bits from a place in the text on; at least 57 of them, and then zeros. */
ALWAYS_INLINE uint64_t json_stops_at(const char *bits, size_t offset) {
    return load_u64(bits + offset / 8) >> offset % 8;
}
