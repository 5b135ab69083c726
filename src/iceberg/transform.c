/* transform.c: the partition transforms, on whole columns. */
#include "base/calendar.h"
#include "base/cpu.h"
#include "column/print.h"
#include "iceberg/bound.h"
#include "iceberg/partition.h"

const datatype *transform_result_type(transform t, const datatype *source) {
    static const datatype integer = {.kind = TYPE_INT}, date = {.kind = TYPE_DATE};
    switch (t.kind) {
    case TRANSFORM_BUCKET:
    case TRANSFORM_YEAR:
    case TRANSFORM_MONTH:
    case TRANSFORM_HOUR: return &integer;
    case TRANSFORM_DAY: return &date;
    default: return source;
    }
}

/* 32-bit Murmur3 for x86 with seed 0 (table spec, Appendix B). */

ALWAYS_INLINE uint32_t rotate(uint32_t x, int by) { return x << by | x >> (32 - by); }
ALWAYS_INLINE uint32_t scramble(uint32_t word) { return rotate(word * 0xcc9e2d51, 15) * 0x1b873593; }
ALWAYS_INLINE uint32_t absorb(uint32_t hash, uint32_t word) {
    return rotate(hash ^ scramble(word), 13) * 5 + 0xe6546b64;
}

ALWAYS_INLINE uint32_t avalanche(uint32_t hash, uint32_t size) {
    hash ^= size;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

ALWAYS_INLINE uint32_t hash_long(int64_t v) {
    return avalanche(absorb(absorb(0, (uint32_t)v), (uint32_t)((uint64_t)v >> 32)), 8);
}

static uint32_t hash_bytes(span bytes) {
    uint32_t hash = 0, tail = 0;
    size_t at = 0;
    for (; at + 4 <= bytes.size; at += 4) hash = absorb(hash, load_u32(bytes.data + at));
    for (size_t i = at; i < bytes.size; i++) tail |= (uint32_t)(uint8_t)bytes.data[i] << 8 * (i - at);
    return avalanche(hash ^ scramble(tail), (uint32_t)bytes.size);
}

ALWAYS_INLINE void hash_integers_body(const column *c, uint32_t *restrict out) {
    const int32_t *narrow = c->values;
    const int64_t *wide = c->values;
    size_t rows = c->rows;
    if (c->width == 4) {
        for (size_t i = 0; i < rows; i++) out[i] = hash_long(narrow[i]);
    } else {
        for (size_t i = 0; i < rows; i++) out[i] = hash_long(wide[i]);
    }
}
KERNEL_VOID(hash_integers, (const column *c, uint32_t *restrict out), (c, out))

/* Divides by multiplying, which vectorises. The reciprocal is exact for every 31-bit dividend. */
ALWAYS_INLINE void take_remainders_body(uint32_t *hashes, size_t count, uint32_t buckets) {
    unsigned shift = 31 + (buckets > 1 ? 32 - (unsigned)__builtin_clz(buckets - 1) : 0);
    uint32_t reciprocal = (uint32_t)(((UINT64_C(1) << shift) + buckets - 1) / buckets);
    for (size_t i = 0; i < count; i++) {
        uint32_t hash = hashes[i] & INT32_MAX;
        hashes[i] = hash - (uint32_t)((uint64_t)hash * reciprocal >> shift) * buckets;
    }
}
KERNEL_VOID(take_remainders, (uint32_t * hashes, size_t count, uint32_t buckets), (hashes, count, buckets))

static uint32_t hash_value(const datatype *type, const value *v) {
    char scratch[16];
    return value_member_of(type) == VALUE_INTEGER ? hash_long(v->integer) : hash_bytes(bound_encode(type, v, scratch));
}

int32_t transform_bucket(int32_t buckets, const datatype *type, const value *source) {
    return (int32_t)(hash_value(type, source) & INT32_MAX) % buckets;
}

void transform_hashes(const column *c, uint32_t *out) {
    bool integers = value_member_of(c->type) == VALUE_INTEGER;
    if (integers) hash_integers(c, out);
    for (size_t i = 0; !integers && i < c->rows; i++) {
        value v = column_value(c, i);
        out[i] = v.null ? 0 : hash_value(c->type, &v);
    }
}

ALWAYS_INLINE int32_t calendar_unit(int32_t days, bool months) {
    civil_date date = calendar_date(days);
    return months ? (date.year - 1970) * 12 + (int32_t)date.month - 1 : date.year - 1970;
}

/* A batch spans few days as a rule, so each is worked out once. */
ALWAYS_INLINE void calendar_units_body(const int32_t *days, size_t count, bool months, int32_t *out) {
    int32_t low = INT32_MAX, high = INT32_MIN, table[8192];
    for (size_t i = 0; i < count; i++) low = MIN(low, days[i]), high = MAX(high, days[i]);
    uint32_t spread = (uint32_t)high - (uint32_t)low;
    if (spread >= MIN(count / 2, COUNT_OF(table))) {
        for (size_t i = 0; i < count; i++) out[i] = calendar_unit(days[i], months);
        return;
    }
    for (uint32_t i = 0; i <= spread; i++) table[i] = calendar_unit(low + (int32_t)i, months);
    for (size_t i = 0; i < count; i++) out[i] = table[days[i] - low];
}
KERNEL_VOID(calendar_units, (const int32_t *days, size_t count, bool months, int32_t *out), (days, count, months, out))

static void time_units(const column *c, transform_kind kind, int32_t *out) {
    const int64_t *us = c->values;
    size_t rows = c->rows;
    if (kind == TRANSFORM_HOUR) {
        for (size_t i = 0; i < rows; i++) out[i] = (int32_t)floor_div(us[i], US_PER_HOUR);
        return;
    }
    if (c->type->kind == TYPE_DATE) {
        memcpy(out, c->values, rows * sizeof *out);
    } else {
        for (size_t i = 0; i < rows; i++) out[i] = (int32_t)floor_div(us[i], US_PER_DAY);
    }
    if (kind != TRANSFORM_DAY) calendar_units(out, rows, kind == TRANSFORM_MONTH, out);
}

/* Integers wrap at their lowest value, as they do in every other engine. */
static void truncate_numbers(const column *c, int32_t width, column *out) {
    for (size_t i = 0; i < c->rows; i++) {
        int128 v = c->width == 4 ? ((const int32_t *)c->values)[i] : column_decimal(c, i);
        int64_t rest = v == (int64_t)v ? (int64_t)v % width : (int64_t)(v % width);
        v -= rest < 0 ? rest + width : rest;
        memcpy((char *)out->values + i * out->width, &v, out->width);
    }
}

static size_t truncated_size(const column *c, size_t row, size_t width) {
    span text = column_is_null(c, row) ? (span){0} : column_bytes(c, row);
    if (text.size <= width || c->type->kind == TYPE_BINARY) return MIN(text.size, width);
    size_t size = 0;
    for (size_t points = 0; size < text.size; size++)
        if ((text.data[size] & 0xc0) != 0x80 && points++ == width) break;
    return size;
}

static bool truncate_bytes(const column *c, size_t width, arena *a, column *out) {
    size_t total = 0;
    for (size_t i = 0; i < c->rows; i++) total += MIN(column_bytes(c, i).size, 4 * width);
    if (!column_new(c->type, c->rows, total, a, out)) return false;
    for (size_t i = 0; i < c->rows; i++) {
        size_t size = truncated_size(c, i, width);
        memcpy((char *)out->values + out->offsets[i], column_bytes(c, i).data, size);
        out->offsets[i + 1] = out->offsets[i] + (uint32_t)size;
    }
    return true;
}

bool transform_column(transform t, const column *source, arena *a, column *out) {
    const datatype *type = transform_result_type(t, source->type);
    if (t.kind == TRANSFORM_IDENTITY) return *out = *source, true;
    if (t.kind == TRANSFORM_VOID || t.kind == TRANSFORM_UNKNOWN) return column_nulls(type, source->rows, a, out);
    if (type_is_bytes(type)) {
        if (!truncate_bytes(source, (size_t)t.parameter, a, out)) return false;
    } else if (!column_new(type, source->rows, 0, a, out)) {
        return false;
    } else if (t.kind == TRANSFORM_TRUNCATE) {
        truncate_numbers(source, t.parameter, out);
    } else if (t.kind == TRANSFORM_BUCKET) {
        transform_hashes(source, out->values);
        take_remainders(out->values, source->rows, (uint32_t)t.parameter);
        for (size_t i = 0; source->valid && i < source->rows; i++) ((int32_t *)out->values)[i] *= source->valid[i];
    } else {
        time_units(source, t.kind, out->values);
    }
    out->valid = source->valid;
    return true;
}

bool transform_value(transform t, const datatype *type, const value *source, arena *a, value *out) {
    column one, result;
    if (!column_of_values(type, source, 1, a, &one) || !transform_column(t, &one, a, &result)) return false;
    *out = column_value(&result, 0);
    return true;
}

void transform_print(transform t, const datatype *source, const value *result, buffer *out) {
    if (result->null) return;
    if (t.kind == TRANSFORM_YEAR) {
        buffer_printf(out, "%04lld", 1970 + (long long)result->integer);
    } else if (t.kind == TRANSFORM_MONTH) {
        long long years = floor_div(result->integer, 12);
        buffer_printf(out, "%04lld-%02lld", 1970 + years, result->integer - 12 * years + 1);
    } else if (t.kind == TRANSFORM_HOUR) {
        value day = {.integer = floor_div(result->integer, 24)};
        print_value(&(datatype){.kind = TYPE_DATE}, &day, out);
        buffer_printf(out, " %02d:00", (int)(result->integer - 24 * day.integer));
    } else {
        print_value(transform_result_type(t, source), result, out);
    }
}
