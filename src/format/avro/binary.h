/* binary.h: Avro's primitives (Avro spec: Binary Encoding). */
#pragma once

#include "base/buffer.h"
#include "format/varint.h"

/* Failure sticks: past the end or after a malformed value every read gives zero, so check `failed` once per record. */
typedef struct {
    const char *at, *end;
    bool failed;
} avro_cursor;

static inline avro_cursor avro_cursor_of(span bytes) {
    return (avro_cursor){bytes.data, bytes.data + bytes.size, false};
}
static inline size_t avro_left(const avro_cursor *c) { return (size_t)(c->end - c->at); }
static inline void avro_fail(avro_cursor *c) { c->at = c->end, c->failed = true; }

/* An int or a long. */
static inline int64_t avro_long(avro_cursor *c) {
    const uint8_t *at = (const uint8_t *)c->at;
    uint64_t bits;
    if (varint_take(&at, (const uint8_t *)c->end, &bits)) return c->at = (const char *)at, (int64_t)zigzag_decode(bits);
    avro_fail(c);
    return 0;
}

/* Empty after a failure. */
static inline span avro_fixed(avro_cursor *c, uint64_t size) {
    if (size > avro_left(c)) avro_fail(c), size = 0;
    c->at += size;
    return (span){c->at - size, size};
}

/* Bytes or a string, whose UTF-8 is not checked. */
static inline span avro_bytes(avro_cursor *c) { return avro_fixed(c, (uint64_t)avro_long(c)); }

/* Steps through an array or a map: for (uint64_t left = 0; avro_next_item(c, &left);) read one item. */
static inline bool avro_next_item(avro_cursor *c, uint64_t *left) {
    if (*left == 0) {
        int64_t count = avro_long(c);
        if (count < 0) avro_long(c); /* the size of this run in bytes */
        *left = count < 0 ? -(uint64_t)count : (uint64_t)count;
        if (*left == 0) return false;
    }
    --*left;
    return !c->failed;
}

static inline void avro_put_long(buffer *out, int64_t number) { varint_append(out, zigzag_encode(number)); }

static inline void avro_put_bytes(buffer *out, span bytes) {
    avro_put_long(out, (int64_t)bytes.size);
    buffer_append(out, bytes.data, bytes.size);
}

/* An array or a map is its start, `count` items and its end. */
static inline void avro_put_start(buffer *out, size_t count) {
    if (count) avro_put_long(out, (int64_t)count);
}
static inline void avro_put_end(buffer *out) { buffer_byte(out, 0); }
