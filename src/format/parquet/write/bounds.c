#include "format/parquet/write/bounds.h"

#include "column/extremes.h"
#include "column/number.h"
#include "format/parquet/write/layout.h"
#include "format/parquet/write/plain.h"

/* In code points or bytes. */
enum { STORED_BOUND_LIMIT = 64 };

static value integer_value(const datatype *t, int64_t v) {
    return t->kind == TYPE_DECIMAL ? (value){.wide = v} : (value){.integer = v};
}

static bounds real_bounds(const void *v, size_t width, size_t count) {
    real_extremes e = extremes_of_reals(v, width, count);
    bounds b = NO_BOUNDS;
    b.nans = (int64_t)e.nans;
    if (e.nans == count) return b;
    b.lower = (value){.real = e.low == 0 ? -0.0 : e.low};
    b.upper = (value){.real = e.high == 0 ? 0.0 : e.high};
    return b;
}

static bounds wide_bounds(const column *c, size_t first, size_t count) {
    int128 low = column_decimal(c, first), high = low;
    for (size_t row = first; row < first + count; row++) {
        int128 v = column_decimal(c, row);
        low = MIN(low, v), high = MAX(high, v);
    }
    return (bounds){.lower.wide = low, .upper.wide = high};
}

/* Most values are ruled out by their first 8 bytes. */
static bounds byte_bounds(const column *from, size_t first, size_t count) {
    const column c = *from;
    span low = plain_identity(&c, first), high = low;
    uint64_t low_key = string_key(low, 0), high_key = low_key;
    for (size_t row = first; row < first + count; row++) {
        span v = plain_identity(&c, row);
        uint64_t key = string_key(v, 0);
        if (UNLIKELY(key <= low_key) && span_compare(v, low) < 0) low = v, low_key = key;
        if (UNLIKELY(key >= high_key) && span_compare(v, high) > 0) high = v, high_key = key;
    }
    return (bounds){.lower.bytes = low, .upper.bytes = high};
}

bounds bounds_of(const column *c, size_t first, size_t count) {
    const datatype *t = c->type;
    if (!count || !bounds_are_kept(t)) return NO_BOUNDS;
    if (t->kind >= TYPE_STRING) return byte_bounds(c, first, count);
    const void *v = (const char *)c->values + first * c->width;
    if (type_is_real(t)) return real_bounds(v, c->width, count);
    if (c->width == 16) return wide_bounds(c, first, count);
    integer_extremes e = extremes_of_integers(v, c->width, count);
    return (bounds){.lower = integer_value(t, e.low), .upper = integer_value(t, e.high)};
}

bounds bounds_of_codes(const column *sorted_entries, const uint32_t *codes, size_t count) {
    if (!count) return NO_BOUNDS;
    integer_extremes e = extremes_of_integers(codes, sizeof *codes, count);
    return (bounds){.lower = bounds_of(sorted_entries, (size_t)e.low, 1).lower,
                    .upper = bounds_of(sorted_entries, (size_t)e.high, 1).upper};
}

void bounds_merge(const datatype *t, bounds *into, const bounds *other) {
    into->nans += other->nans;
    if (other->lower.null) return;
    if (into->lower.null || value_compare(t, &other->lower, &into->lower) < 0) into->lower = other->lower;
    if (into->upper.null || value_compare(t, &other->upper, &into->upper) > 0) into->upper = other->upper;
}

static bool continues(char byte) { return (byte & 0xc0) == 0x80; }

/* Appends the code point after the one in `unit`, unless that is the last of all. */
static bool append_next_code_point(span unit, buffer *out) {
    uint32_t point = (uint8_t)unit.data[0] & (unit.size == 1 ? 0x7f : 0xff >> (unit.size + 1));
    for (size_t i = 1; i < unit.size; i++) point = point << 6 | (unit.data[i] & 0x3f);
    if (++point > 0x10ffff) return false;
    if (point == 0xd800) point = 0xe000; /* surrogates are not characters */
    unsigned more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    buffer_byte(out, (uint8_t)((more ? 0xff80 >> more : 0) | point >> 6 * more));
    while (more--) buffer_byte(out, 0x80 | (point >> 6 * more & 0x3f));
    return true;
}

static bool append_next_byte(span unit, buffer *out) {
    uint8_t next = (uint8_t)(unit.data[0] + 1);
    if (next) buffer_byte(out, next);
    return next;
}

static size_t prefix_bytes(span v, bool text, size_t limit) {
    if (!text || v.size <= limit) return MIN(v.size, limit);
    for (size_t at = 0; at < v.size; at++)
        if (!continues(v.data[at]) && !limit--) return at;
    return v.size;
}

bool bounds_shorten(span v, bool text, size_t limit, bool upper, buffer *out) {
    size_t end = prefix_bytes(v, text, limit), base = out->size;
    buffer_append(out, v.data, end);
    if (!upper || end == v.size || out->failed) return true;
    while (end) {
        size_t start = end - 1;
        while (text && start && end - start < 4 && continues(v.data[start])) start--;
        out->size = base + start;
        span unit = {v.data + start, end - start};
        if (text ? append_next_code_point(unit, out) : append_next_byte(unit, out)) return true;
        end = start;
    }
    return false;
}

bool bounds_store(const datatype *t, const value *v, bool upper, buffer *out) {
    bool text = t->kind == TYPE_STRING;
    if (type_is_bytes(t) && prefix_bytes(v->bytes, text, STORED_BOUND_LIMIT) < v->bytes.size &&
        bounds_shorten(v->bytes, text, STORED_BOUND_LIMIT, upper, out))
        return false;
    uint32_t width = layout_width(t);
    if (t->kind >= TYPE_STRING) {
        buffer_append(out, v->bytes.data, v->bytes.size);
    } else if (t->kind == TYPE_FLOAT) {
        buffer_append(out, &(float){(float)v->real}, width);
    } else if (width > 8) {
        char digits[16];
        plain_decimal(v->wide, width, digits);
        buffer_append(out, digits, width);
    } else {
        buffer_append(out, &v->integer, width); /* also the low bytes of a decimal, and a double */
    }
    return true;
}

value bounds_load(const datatype *t, span stored) {
    if (t->kind >= TYPE_STRING) return (value){.bytes = stored};
    if (type_is_real(t)) return (value){.real = load_real(stored.data, stored.size)};
    if (stored.size == 1) return integer_value(t, stored.data[0]);
    if (stored.size == 4) return integer_value(t, (int32_t)load_u32(stored.data));
    if (stored.size == 8) return integer_value(t, (int64_t)load_u64(stored.data));
    int128 wide = (int8_t)stored.data[0];
    for (size_t i = 1; i < stored.size; i++) wide = wide * 256 + (uint8_t)stored.data[i];
    return (value){.wide = wide};
}
