/* copy_read.c: one walk checks the lengths and finds the rows, and then one column after another is read. */
#include "shard/copy.h"

static uint16_t get_16(const char *from) { return (uint16_t)((uint8_t)from[0] << 8 | (uint8_t)from[1]); }
static int32_t get_32(const char *from) { return (int32_t)__builtin_bswap32(load_u32(from)); }
static int64_t get_64(const char *from) { return (int64_t)__builtin_bswap64(load_u64(from)); }

/* Sets at[row] to each row's first value, and adds up the bytes of each column. */
static bool find_rows(span bytes, size_t columns, const char **at, size_t *totals, size_t *rows) {
    const char *next = bytes.data, *end = next + bytes.size;
    for (*rows = 0; next < end; ++*rows) {
        if ((size_t)(end - next) < 2 + 4 * columns || get_16(next) != columns) return false;
        at[*rows] = next += 2;
        for (size_t i = 0; i < columns; i++) {
            if (end - next < 4) return false;
            int32_t size = MAX(get_32(next), 0);
            if (size > end - next - 4) return false;
            totals[i] += (size_t)size, next += 4 + (size_t)size;
        }
    }
    return true;
}

/* False for NaN, an infinity, or more digits than the type has. */
static bool get_numeric(span bytes, const datatype *t, int128 *out) {
    if (bytes.size < NUMERIC_HEADER_BYTES) return false;
    int digits = get_16(bytes.data), weight = (int16_t)get_16(bytes.data + 2), sign = get_16(bytes.data + 4);
    if (bytes.size != NUMERIC_HEADER_BYTES + 2 * (size_t)digits || (sign && sign != NUMERIC_NEGATIVE)) return false;
    int128 v = 0;
    int place = 4 * weight + 4, i = 0; /* v counts units of ten to the power of `place` */
    for (; place > -t->scale; i++) {
        int digit = i < digits ? get_16(bytes.data + NUMERIC_HEADER_BYTES + 2 * i) : 0, factor = NUMERIC_BASE;
        for (place -= 4; place < -t->scale; place++, digit /= 10, factor /= 10)
            if (digit % 10) return false;
        if (__builtin_mul_overflow(v, factor, &v) || __builtin_add_overflow(v, digit, &v)) return false;
    }
    *out = sign ? -v : v;
    return i >= digits && (type_width(t) == 16 || v <= INT64_MAX);
}

static bool get_fixed(span bytes, const datatype *t, char *to) {
    if (t->kind == TYPE_DECIMAL) {
        int128 v;
        return get_numeric(bytes, t, &v) && memcpy(to, &v, type_width(t));
    }
    if (bytes.size != type_width(t)) return false;
    if (t->kind == TYPE_BOOL) return *to = (char)(*bytes.data != 0), true;
    if (t->kind == TYPE_FIXED || t->kind == TYPE_UUID) return memcpy(to, bytes.data, bytes.size);
    if (bytes.size == 4) {
        int32_t v = get_32(bytes.data);
        if (t->kind == TYPE_DATE && (v == INT32_MIN || __builtin_add_overflow(v, COPY_EPOCH_DAYS, &v))) return false;
        return memcpy(to, &v, sizeof v);
    }
    int64_t v = get_64(bytes.data);
    bool moment = t->kind == TYPE_TIMESTAMP || t->kind == TYPE_TIMESTAMPTZ;
    if (moment && (v == INT64_MIN || __builtin_add_overflow(v, COPY_EPOCH_US, &v))) return false;
    return memcpy(to, &v, sizeof v);
}

/* The server pads a CHAR to its length in characters, where that may be one in bytes. */
static span without_extra_padding(span text, const datatype *t) {
    while (t->padded && !t->length_in_chars && text.size > t->length && text.data[text.size - 1] == ' ') text.size--;
    return text;
}

static calve_status get_column(const field *f, const char **at, size_t rows, size_t bytes, arena *a, column *out,
                               calve_error *err) {
    const datatype *t = &f->type;
    uint8_t *valid = arena_padded(a, rows, 1), all_valid = 1;
    TRY_ALLOC(valid && column_new(t, rows, bytes, a, out));
    for (size_t row = 0; row < rows; row++) {
        int32_t size = get_32(at[row]);
        span v = {at[row] + 4, (size_t)MAX(size, 0)};
        at[row] = v.data + v.size;
        all_valid &= valid[row] = size > 0 || (size == 0 && !t->empty_is_null);
        if (out->offsets) {
            v = without_extra_padding(v, t);
            memcpy((char *)out->values + out->offsets[row], v.data, v.size);
            out->offsets[row + 1] = out->offsets[row] + (uint32_t)v.size;
        } else if (!valid[row]) {
            memset((char *)out->values + row * out->width, 0, out->width);
        } else if (!get_fixed(v, t, (char *)out->values + row * out->width)) {
            return error_set(err, CALVE_EDATA, "the column %s holds a value that its type here cannot, such as NaN",
                             f->name);
        }
    }
    out->valid = all_valid ? NULL : valid;
    return CALVE_OK;
}

calve_status copy_decode(span bytes, const schema *columns, arena *a, batch *out, calve_error *err) {
    const char **at = arena_padded(a, bytes.size / (2 + 4 * columns->count), sizeof *at);
    size_t *totals = ARENA_NEW(a, size_t, columns->count);
    *out = (batch){0, columns->count, ARENA_NEW(a, column, columns->count)};
    TRY_ALLOC(at && totals && out->columns);
    if (bytes.size >= 2 * GIB || !find_rows(bytes, columns->count, at, totals, &out->rows))
        return error_set(err, CALVE_EIO, "its rows are not in the binary COPY format");
    for (size_t i = 0; i < columns->count; i++)
        TRY(get_column(&columns->fields[i], at, out->rows, totals[i], a, &out->columns[i], err));
    return CALVE_OK;
}
