/* buffer.h: growing bytes. A zeroed buffer is ready.
 * Failure sticks: after memory runs out, appends do nothing, so check `failed` once at the end.
 * PADDING bytes past the capacity may be read and overwritten. */
#pragma once

#include "base/common.h"

typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} buffer;

MUST_USE char *buffer_grow(buffer *b, size_t more);

/* Room for `more` bytes at the end, or NULL. The caller adds what it wrote to `size`. */
MUST_USE static inline char *buffer_room(buffer *b, size_t more) {
    return LIKELY(b->capacity - b->size > more) ? b->data + b->size : buffer_grow(b, more);
}

static inline void buffer_append(buffer *b, const void *bytes, size_t size) {
    char *to = size ? buffer_room(b, size) : NULL;
    if (!to) return;
    memcpy(to, bytes, size);
    b->size += size;
}

static inline void buffer_byte(buffer *b, uint8_t byte) { buffer_append(b, &byte, 1); }
static inline void buffer_text(buffer *b, const char *text) { buffer_append(b, text, strlen(text)); }
static inline span buffer_span(const buffer *b) { return (span){b->data ? b->data : "", b->size}; }
PRINTF_LIKE(2, 3) void buffer_printf(buffer *b, const char *format, ...);

/* The contents with a terminating zero that `size` does not count, or NULL after a failure. */
MUST_USE const char *buffer_string(buffer *b);

/* Empties the buffer and forgets a failure, keeping the memory. */
static inline void buffer_clear(buffer *b) { b->size = 0, b->failed = false; }
void buffer_free(buffer *b);
