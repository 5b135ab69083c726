#include "format/parquet/read/thrift.h"

#include "format/varint.h"

enum { MAX_DEPTH = 32, LONG_LIST = 15 };

void thrift_fail(thrift *t) {
    t->failed = true;
    t->at = t->end;
}

static void run_out(thrift *t) {
    t->ran_out |= !t->failed;
    thrift_fail(t);
}

static bool has(thrift *t, uint64_t bytes) {
    if (LIKELY(bytes <= (size_t)(t->end - t->at))) return true;
    run_out(t);
    return false;
}

static bool expect(thrift *t, bool holds) {
    if (UNLIKELY(!holds)) thrift_fail(t);
    return holds;
}

static uint8_t take_byte(thrift *t) { return has(t, 1) ? *t->at++ : 0; }

static uint64_t take_varint(thrift *t) {
    uint64_t v;
    if (LIKELY(varint_take(&t->at, t->end, &v))) return v;
    if (has(t, 1)) thrift_fail(t);
    return 0;
}

static span take_bytes(thrift *t, uint64_t size) {
    if (!has(t, size)) return span_of("");
    t->at += size;
    return (span){(const char *)t->at - size, size};
}

static size_t take_list(thrift *t, thrift_type *element) {
    uint8_t head = take_byte(t);
    uint64_t count = head >> 4 == LONG_LIST ? take_varint(t) : (uint64_t)head >> 4;
    *element = head & 15;
    return has(t, count) ? count : 0;
}

thrift_field thrift_struct(thrift *t, thrift_field f) {
    expect(t, f.type == THRIFT_STRUCT);
    return (thrift_field){0};
}

bool thrift_next(thrift *t, thrift_field *f) {
    uint8_t head = take_byte(t);
    f->type = head & 15;
    if (f->type == THRIFT_STOP) return false;
    f->id = (int16_t)(head >> 4 ? (uint64_t)f->id + (head >> 4) : zigzag_decode(take_varint(t)));
    return true;
}

bool thrift_bool(thrift *t, thrift_field f) {
    expect(t, f.type == THRIFT_TRUE || f.type == THRIFT_FALSE);
    return f.type == THRIFT_TRUE;
}

int64_t thrift_i64(thrift *t, thrift_field f) {
    if (f.type == THRIFT_I8) return (int8_t)take_byte(t);
    return expect(t, f.type >= THRIFT_I16 && f.type <= THRIFT_I64) ? (int64_t)zigzag_decode(take_varint(t)) : 0;
}

int32_t thrift_i32(thrift *t, thrift_field f) {
    int64_t v = thrift_i64(t, f);
    return expect(t, v == (int32_t)v) ? (int32_t)v : 0;
}

span thrift_binary(thrift *t, thrift_field f) {
    expect(t, f.type == THRIFT_BINARY);
    return take_bytes(t, take_varint(t));
}

size_t thrift_list(thrift *t, thrift_field f, thrift_field *element) {
    expect(t, f.type == THRIFT_LIST);
    *element = (thrift_field){0};
    size_t count = take_list(t, &element->type);
    if (element->type == THRIFT_TRUE || element->type == THRIFT_FALSE) element->type = THRIFT_I8;
    return count;
}

size_t thrift_struct_list(thrift *t, thrift_field f) {
    thrift_field element;
    size_t count = thrift_list(t, f, &element);
    return expect(t, !count || element.type == THRIFT_STRUCT) ? count : 0;
}

static void skip(thrift *t, thrift_type type, unsigned depth);

/* Outside a struct a boolean takes a byte of its own. */
static void skip_element(thrift *t, thrift_type type, unsigned depth) {
    skip(t, type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_I8 : type, depth + 1);
}

static void skip(thrift *t, thrift_type type, unsigned depth) {
    if (!expect(t, depth < MAX_DEPTH)) return;
    switch (type) {
    case THRIFT_TRUE:
    case THRIFT_FALSE: break;
    case THRIFT_I8: take_byte(t); break;
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64: take_varint(t); break;
    case THRIFT_DOUBLE: take_bytes(t, 8); break;
    case THRIFT_UUID: take_bytes(t, 16); break;
    case THRIFT_BINARY: take_bytes(t, take_varint(t)); break;
    case THRIFT_LIST:
    case THRIFT_SET: {
        thrift_type element;
        for (size_t left = take_list(t, &element); left && !t->failed; left--) skip_element(t, element, depth);
        break;
    }
    case THRIFT_MAP: {
        uint64_t left = take_varint(t);
        for (uint8_t types = left ? take_byte(t) : 0; left && !t->failed; left--) {
            skip_element(t, types >> 4, depth);
            skip_element(t, types & 15, depth);
        }
        break;
    }
    case THRIFT_STRUCT:
        for (thrift_field f = {0}; thrift_next(t, &f);) skip(t, f.type, depth + 1);
        break;
    default: thrift_fail(t);
    }
}

void thrift_skip(thrift *t, thrift_field f) { skip(t, f.type, 0); }
