/* column.c: making columns, and moving single values in and out of them. */
#include "column/column.h"

#include "base/cpu.h"

#include <stdatomic.h>

uint64_t dictionary_next_id(void) {
    static atomic_uint_fast64_t last;
    return atomic_fetch_add(&last, 1) + 1;
}

value column_value(const column *c, size_t row) {
    if (column_is_null(c, row)) return (value){.null = true};
    if (type_is_bytes(c->type)) return (value){.bytes = column_bytes(c, row)};
    const char *at = (const char *)c->values + row * c->width;
    switch (value_member_of(c->type)) {
    case VALUE_BYTES: return (value){.bytes = {at, c->width}};
    case VALUE_WIDE: return (value){.wide = column_decimal(c, row)};
    case VALUE_REAL: return (value){.real = c->width == 4 ? *(const float *)at : *(const double *)at};
    case VALUE_INTEGER: break;
    }
    return (value){.integer = c->width == 1 ? *at : c->width == 4 ? (int32_t)load_u32(at) : (int64_t)load_u64(at)};
}

bool column_new(const datatype *t, size_t rows, size_t bytes, arena *a, column *out) {
    *out = (column){.type = t, .rows = rows, .width = type_width(t)};
    if (!type_is_bytes(t)) return (out->values = arena_padded(a, rows, out->width)) != NULL;
    out->values = bytes <= INT32_MAX ? arena_padded(a, bytes, 1) : NULL;
    out->offsets = arena_padded(a, rows + 1, sizeof(uint32_t));
    if (!out->values || !out->offsets) return false;
    out->offsets[0] = 0;
    return true;
}

static void *zeroes(arena *a, size_t count, size_t size) {
    void *start = arena_padded(a, count, size);
    return start ? memset(start, 0, count * size) : NULL;
}

bool column_nulls(const datatype *t, size_t rows, arena *a, column *out) {
    *out = (column){.type = t, .rows = rows, .width = type_width(t), .valid = zeroes(a, rows, 1)};
    if (!out->valid) return false;
    if (out->width == 0 && t->kind != TYPE_STRUCT && !(out->offsets = zeroes(a, rows + 1, sizeof(uint32_t))))
        return false;
    if (!type_is_nested(t)) return (out->values = zeroes(a, rows, out->width)) != NULL;
    if (!(out->children = ARENA_NEW(a, column, t->children.count))) return false;
    for (size_t i = 0; i < t->children.count; i++)
        if (!column_nulls(&t->children.fields[i].type, t->kind == TYPE_STRUCT ? rows : 0, a, &out->children[i]))
            return false;
    return true;
}

/* Rows are stored in order. Narrowing keeps the low bytes, which come first on the processors that Calve runs on. */
static void store(column *c, size_t row, const value *v) {
    if (c->offsets) {
        size_t size = v->null ? 0 : v->bytes.size;
        if (size) memcpy((char *)c->values + c->offsets[row], v->bytes.data, size);
        c->offsets[row + 1] = c->offsets[row] + (uint32_t)size;
        return;
    }
    char *at = (char *)c->values + row * c->width;
    if (v->null) {
        memset(at, 0, c->width);
    } else if (c->type->kind == TYPE_FLOAT) {
        *(float *)at = (float)v->real;
    } else {
        memcpy(at, value_member_of(c->type) == VALUE_BYTES ? (const void *)v->bytes.data : &v->wide, c->width);
    }
}

static bool fill(const datatype *t, const value *values, size_t step, size_t rows, arena *a, column *out) {
    size_t bytes = 0;
    bool nulls = false;
    for (size_t i = 0; i < rows; i++) {
        nulls |= values[i * step].null;
        if (type_is_bytes(t) && !values[i * step].null) bytes += values[i * step].bytes.size;
    }
    if (!column_new(t, rows, bytes, a, out) || (nulls && !(out->valid = arena_padded(a, rows, 1)))) return false;
    for (size_t i = 0; i < rows; i++) {
        store(out, i, &values[i * step]);
        if (nulls) out->valid[i] = !values[i * step].null;
    }
    return true;
}

bool column_of_values(const datatype *t, const value *values, size_t rows, arena *a, column *out) {
    return fill(t, values, 1, rows, a, out);
}

bool column_repeat(const datatype *t, const value *v, size_t rows, arena *a, column *out) {
    return v->null ? column_nulls(t, rows, a, out) : fill(t, v, 0, rows, a, out);
}

ALWAYS_INLINE void clear_words(char *restrict slots, size_t width, const uint8_t *restrict valid, size_t rows) {
    for (size_t i = 0; i < rows; i++) {
        uint64_t word = 0;
        memcpy(&word, slots + i * width, width);
        word &= -(uint64_t)valid[i];
        memcpy(slots + i * width, &word, width);
    }
}

ALWAYS_INLINE void clear_nulls_body(char *restrict slots, size_t width, const uint8_t *restrict valid, size_t rows) {
    switch (width) {
    case 1: clear_words(slots, 1, valid, rows); break;
    case 4: clear_words(slots, 4, valid, rows); break;
    case 8: clear_words(slots, 8, valid, rows); break;
    default:
        for (size_t i = 0; i < rows; i++)
            if (!valid[i]) memset(slots + i * width, 0, width);
    }
}
KERNEL_VOID(clear_nulls, (char *restrict slots, size_t width, const uint8_t *restrict valid, size_t rows),
            (slots, width, valid, rows))

void column_clear_nulls(void *slots, size_t width, const uint8_t *valid, size_t rows) {
    clear_nulls(slots, width, valid, rows);
}
