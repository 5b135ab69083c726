/* Seeded columns of awkward values, for the tests of the pipeline. */
#pragma once

#include "column/column.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const datatype RANDOM_TYPES[] = {
    {.kind = TYPE_BOOL},   {.kind = TYPE_INT},    {.kind = TYPE_LONG},
    {.kind = TYPE_FLOAT},  {.kind = TYPE_DOUBLE}, {.kind = TYPE_DECIMAL, .precision = 12, .scale = 2},
    {.kind = TYPE_STRING}, {.kind = TYPE_UUID},   {.kind = TYPE_DECIMAL, .precision = 38},
    {.kind = TYPE_BINARY},
};

static uint64_t random_state = 1;

static inline uint64_t random_below(uint64_t limit) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (random_state ^ random_state >> 29) * 0xbf58476d1ce4e5b9;
    return (mixed ^ mixed >> 32) % limit;
}

/* Numbers have about `bits` bits. Strings share long prefixes and hold zero bytes, or else are hexadecimal. */
static inline value random_value(const datatype *t, unsigned bits, arena *a) {
    static const double odd[] = {NAN, -INFINITY, INFINITY, 0.0, -0.0};
    int64_t n = (int64_t)random_below(UINT64_MAX) >> (64 - bits);
    switch (t->kind) {
    case TYPE_BOOL: return (value){.integer = n & 1};
    case TYPE_INT: return (value){.integer = (int32_t)n};
    case TYPE_LONG: return (value){.integer = n};
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return (value){.real = random_below(10) ? (float)n / 4 : odd[random_below(COUNT_OF(odd))]};
    case TYPE_DECIMAL: return (value){.wide = t->precision > 18 ? (int128)n * (n / 16) * (n % 3) : n % 1000000};
    default: break;
    }
    size_t size = t->kind == TYPE_UUID ? 16 : random_below(bits + 1);
    char *text = arena_padded(a, size, 1);
    for (size_t i = 0; i < size; i++)
        text[i] = bits == 20 ? "0123456789abcdef"[random_below(16)] : random_below(8) ? 'a' : "\0b"[random_below(2)];
    return (value){.bytes = {text, size}};
}

static inline column random_column(const datatype *t, size_t rows, arena *a) {
    static const unsigned widths[] = {1, 3, 8, 9, 16, 20, 33, 64};
    unsigned bits = widths[random_below(COUNT_OF(widths))], nulls = (unsigned)random_below(3);
    value *values = ARENA_NEW(a, value, rows);
    for (size_t i = 0; i < rows; i++)
        values[i] = random_below(8) < nulls ? (value){.null = true} : random_value(t, bits, a);
    column c;
    assert_true(column_of_values(t, values, rows, a, &c));
    return c;
}

static inline batch random_batch(size_t rows, size_t count, arena *a) {
    batch b = {rows, count, ARENA_NEW(a, column, count)};
    for (size_t i = 0; i < count; i++)
        b.columns[i] = random_column(&RANDOM_TYPES[random_below(COUNT_OF(RANDOM_TYPES))], rows, a);
    return b;
}

static inline void assert_same_cell(const column *x, size_t row_x, const column *y, size_t row_y) {
    value a = column_value(x, row_x), b = column_value(y, row_y);
    assert_int_equal(value_compare(x->type, &a, &b), 0);
}
