#include "iceberg/bound.h"

#include "base/calendar.h"

#include <ctype.h>
#include <math.h>

static const value unknown = {.null = true};

static value decode_real(span bytes) {
    float narrow;
    value v = {0};
    if (bytes.size == sizeof narrow) {
        memcpy(&narrow, bytes.data, sizeof narrow);
        v.real = narrow;
    } else if (bytes.size == sizeof v.real) {
        memcpy(&v.real, bytes.data, sizeof v.real);
    } else {
        return unknown;
    }
    return isnan(v.real) ? unknown : v;
}

static value decode_decimal(span bytes) {
    if (bytes.size == 0 || bytes.size > 16) return unknown;
    uint128 bits = (int8_t)bytes.data[0] < 0 ? ~(uint128)0 : 0;
    for (size_t i = 0; i < bytes.size; i++) bits = bits << 8 | (uint8_t)bytes.data[i];
    return (value){.wide = (int128)bits};
}

static value decode_integer(const datatype *t, span bytes) {
    if (bytes.size == 8 && type_width(t) == 8) return (value){.integer = (int64_t)load_u64(bytes.data)};
    if (bytes.size != 4 || t->kind == TYPE_TIME) return unknown;
    value v = {.integer = (int32_t)load_u32(bytes.data)};
    bool was_date = t->kind == TYPE_TIMESTAMP || t->kind == TYPE_TIMESTAMPTZ;
    return was_date && __builtin_mul_overflow(v.integer, US_PER_DAY, &v.integer) ? unknown : v;
}

value bound_decode(const datatype *t, span bytes) {
    if (!bytes.data || type_is_nested(t)) return unknown;
    switch (t->kind) {
    case TYPE_BOOL: return bytes.size == 1 ? (value){.integer = bytes.data[0] != 0} : unknown;
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return decode_real(bytes);
    case TYPE_DECIMAL: return decode_decimal(bytes);
    case TYPE_UUID:
    case TYPE_FIXED: return bytes.size == type_width(t) ? (value){.bytes = bytes} : unknown;
    case TYPE_STRING:
    case TYPE_BINARY: return (value){.bytes = bytes};
    default: return decode_integer(t, bytes);
    }
}

static span encode_decimal(int128 unscaled, char scratch[16]) {
    size_t first = 16;
    do {
        scratch[--first] = (char)unscaled;
        unscaled >>= 8;
    } while (unscaled != ((int8_t)scratch[first] < 0 ? -1 : 0));
    return (span){scratch + first, 16 - first};
}

span bound_encode(const datatype *t, const value *v, char scratch[16]) {
    switch (t->kind) {
    case TYPE_DECIMAL: return encode_decimal(v->wide, scratch);
    case TYPE_STRING:
    case TYPE_BINARY:
    case TYPE_UUID:
    case TYPE_FIXED: return v->bytes.data ? v->bytes : span_of("");
    case TYPE_FLOAT: memcpy(scratch, &(float){(float)v->real}, sizeof(float)); break;
    case TYPE_DOUBLE: memcpy(scratch, &v->real, sizeof v->real); break;
    default: memcpy(scratch, &v->integer, sizeof v->integer);
    }
    return (span){scratch, type_width(t)};
}

span bytes_from_hex(span text, char *out) {
    size_t digits = 0;
    unsigned byte = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c == '-') continue;
        if (!isxdigit(c)) return (span){0};
        byte = byte << 4 | (isdigit(c) ? c - '0' : (c | 0x20) - 'a' + 10);
        if (++digits % 2 == 0) out[digits / 2 - 1] = (char)byte;
    }
    return digits % 2 ? (span){0} : (span){out, digits / 2};
}
