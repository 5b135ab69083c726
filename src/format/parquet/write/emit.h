/* emit.h: writes Thrift's compact protocol. Fields come in rising order of id, and failure sticks in the buffer. */
#pragma once

#include "base/buffer.h"
#include "format/parquet/spec.h"
#include "format/varint.h"

/* One open struct. A list's element, or an outermost struct, starts as (emitter){out, 0}. */
typedef struct {
    buffer *out;
    int last_id;
} emitter;

/* The elements of lists. */
static inline void emit_bare_int(buffer *out, int64_t v) { varint_append(out, zigzag_encode(v)); }
static inline void emit_bare_bool(buffer *out, bool v) { buffer_byte(out, v ? THRIFT_TRUE : THRIFT_FALSE); }
static inline void emit_bare_bytes(buffer *out, span v) {
    varint_append(out, v.size);
    buffer_append(out, v.data, v.size);
}

/* No struct that we write skips more than 14 ids, so the short form of the header always serves. */
static inline void emit_field(emitter *s, int id, thrift_type type) {
    buffer_byte(s->out, (uint8_t)((id - s->last_id) << 4 | (int)type));
    s->last_id = id;
}

static inline void emit_bool(emitter *s, int id, bool v) { emit_field(s, id, v ? THRIFT_TRUE : THRIFT_FALSE); }

static inline void emit_i32(emitter *s, int id, int32_t v) {
    emit_field(s, id, THRIFT_I32);
    emit_bare_int(s->out, v);
}

static inline void emit_i64(emitter *s, int id, int64_t v) {
    emit_field(s, id, THRIFT_I64);
    emit_bare_int(s->out, v);
}

static inline void emit_bytes(emitter *s, int id, span v) {
    emit_field(s, id, THRIFT_BINARY);
    emit_bare_bytes(s->out, v);
}

static inline void emit_list(emitter *s, int id, thrift_type element, size_t count) {
    emit_field(s, id, THRIFT_LIST);
    buffer_byte(s->out, (uint8_t)(MIN(count, 15) << 4 | element));
    if (count >= 15) varint_append(s->out, count);
}

static inline emitter emit_struct(emitter *s, int id) {
    emit_field(s, id, THRIFT_STRUCT);
    return (emitter){s->out, 0};
}

static inline void emit_end(emitter *s) { buffer_byte(s->out, THRIFT_STOP); }

/* A union whose member is an empty struct. */
static inline void emit_tag(emitter *u, int member) {
    emitter empty = emit_struct(u, member);
    emit_end(&empty);
    emit_end(u);
}
