/* fields.h: the numbers and counted bytes that statistics files are made of. */
#pragma once

#include "base/buffer.h"

static inline void put_number(buffer *out, int64_t n) { buffer_append(out, &n, sizeof n); }

static inline void put_bytes(buffer *out, span bytes) {
    put_number(out, (int64_t)bytes.size);
    buffer_append(out, bytes.data, bytes.size);
}

/* Failure sticks, and gives zeros and empty bytes. */
typedef struct {
    span rest;
    bool failed;
} field_reader;

static inline span take_exactly(field_reader *r, uint64_t size) {
    if (r->failed || size > r->rest.size) return r->failed = true, span_of("");
    span taken = {r->rest.data, size};
    r->rest = (span){taken.data + size, r->rest.size - size};
    return taken;
}

static inline int64_t take_number(field_reader *r) {
    span bytes = take_exactly(r, sizeof(int64_t));
    return bytes.size ? (int64_t)load_u64(bytes.data) : 0;
}

static inline span take_bytes(field_reader *r) { return take_exactly(r, (uint64_t)take_number(r)); }
