#include "format/parquet/write/plain.h"

#include "base/cpu.h"
#include "format/parquet/write/hybrid.h"
#include "format/parquet/write/layout.h"

enum { LENGTH_BYTES = 4, POINT_RECORD = LENGTH_BYTES + WKB_POINT_BYTES, AHEAD = 24 };

size_t plain_bytes(const column *c, size_t first, size_t count) {
    if (!type_is_bytes(c->type)) return count * layout_width(c->type);
    if (column_holds_points(c)) return count * POINT_RECORD;
    size_t bytes = count * LENGTH_BYTES;
    if (!c->codes) return bytes + (c->offsets[first + count] - c->offsets[first]);
    for (size_t row = first; row < first + count; row++) bytes += column_bytes(c, row).size;
    return bytes;
}

/* Returns the strings' common length, or SIZE_MAX. Short ones are copied in one piece, padding and all. */
ALWAYS_INLINE size_t put_strings_body(const column *from, size_t first, size_t count, char *to) {
    const column c = *from;
    size_t common = column_bytes(&c, first).size, difference = 0;
    for (size_t row = first; row < first + count; row++) {
        if (c.codes) __builtin_prefetch(column_bytes(&c, MIN(row + AHEAD, first + count - 1)).data);
        span text = column_bytes(&c, row);
        uint32_t length = (uint32_t)text.size;
        memcpy(to, &length, LENGTH_BYTES);
        to += LENGTH_BYTES;
        if (text.size <= 48) {
            memcpy(to, text.data, 48);
        } else {
            memcpy(to, text.data, text.size);
        }
        to += text.size;
        difference |= text.size ^ common;
    }
    return difference ? SIZE_MAX : common;
}
KERNEL(size_t, put_strings, (const column *from, size_t first, size_t count, char *to), (from, first, count, to))

static void put_points(const char *restrict xy, size_t count, char *restrict to) {
    const uint32_t length = WKB_POINT_BYTES;
    for (size_t i = 0; i < count; i++, to += POINT_RECORD) {
        memcpy(to, &length, LENGTH_BYTES);
        column_point_wkb(xy + 16 * i, to + LENGTH_BYTES);
    }
}

static void put_narrow_decimals(const int64_t *restrict v, size_t count, uint32_t width, char *restrict to) {
    for (size_t i = 0; i < count; i++, to += width) {
        uint64_t sign = (uint64_t)(v[i] >> 63), digits = __builtin_bswap64((uint64_t)v[i]);
        memcpy(to, &sign, 8);
        memcpy(to + width - 8, &digits, 8);
    }
}

static void put_decimals(const column *c, size_t first, size_t count, uint32_t width, char *to) {
    const int64_t *narrow = (const int64_t *)c->values + first;
    if (c->width == 16) {
        for (size_t i = 0; i < count; i++) plain_decimal(column_decimal(c, first + i), width, to + i * width);
    } else if (width == 4) {
        for (size_t i = 0; i < count; i++) memcpy(to + 4 * i, &(int32_t){(int32_t)narrow[i]}, 4);
    } else {
        put_narrow_decimals(narrow, count, width, to);
    }
}

size_t plain_append(const column *c, size_t first, size_t count, buffer *out) {
    if (!count) return 0;
    if (c->type->kind == TYPE_BOOL) {
        hybrid_bits((const uint8_t *)c->values + first, count, out);
        return 1;
    }
    size_t bytes = plain_bytes(c, first, count);
    char *to = buffer_room(out, bytes);
    if (!to) return 0;
    out->size += bytes;
    uint32_t width = layout_width(c->type);
    if (column_holds_points(c)) {
        put_points((const char *)c->values + 16 * first, count, to);
        return POINT_RECORD;
    }
    if (type_is_bytes(c->type)) {
        size_t length = put_strings(c, first, count, to);
        return length == SIZE_MAX ? 0 : LENGTH_BYTES + length;
    }
    if (c->type->kind == TYPE_DECIMAL && width != 8) {
        put_decimals(c, first, count, width, to);
    } else {
        memcpy(to, (const char *)c->values + first * width, bytes);
    }
    return width;
}
