/* The common casts between numbers and between times, in bulk. Each maps zero to zero, and so keeps NULLs harmless. */
#include "base/cpu.h"
#include "column/cast_parts.h"
#include "column/moment.h"
#include "column/number.h"

#include <math.h>

/* Element `i` of an array of integers whose width is a constant. False where it does not fit 64 bits. */
ALWAYS_INLINE bool load_integer(const void *values, uint32_t width, size_t i, int64_t *out) {
    if (width == 4) return *out = ((const int32_t *)values)[i], true;
    if (width == 8) return *out = ((const int64_t *)values)[i], true;
    *out = ((const int64_t *)values)[2 * i];
    return ((const int64_t *)values)[2 * i + 1] == *out >> 63;
}

typedef struct {
    int64_t factor;
    int64_t limit; /* the greatest size of a value before it is multiplied */
} scaling;

ALWAYS_INLINE void multiply_as(const void *restrict values, uint32_t width, size_t rows, scaling by, bool small,
                               void *restrict slots, uint8_t *restrict states) {
    for (size_t i = 0; i < rows; i++) {
        int64_t v;
        bool ok = load_integer(values, width, i, &v);
        ok &= (v <= by.limit) & (v >= -by.limit);
        v &= -(int64_t)ok;
        if (small)
            ((int32_t *)slots)[i] = (int32_t)v;
        else
            ((int64_t *)slots)[i] = v * by.factor;
        states[i] = ROW_PENDING - ok;
    }
}

/* A `small` target is INT, for which the factor is 1. */
ALWAYS_INLINE void multiply_body(const column *c, scaling by, bool small, void *slots, uint8_t *states) {
    if (c->width == 4 && small) multiply_as(c->values, 4, c->rows, by, true, slots, states);
    if (c->width == 8 && small) multiply_as(c->values, 8, c->rows, by, true, slots, states);
    if (c->width == 16 && small) multiply_as(c->values, 16, c->rows, by, true, slots, states);
    if (c->width == 4 && !small) multiply_as(c->values, 4, c->rows, by, false, slots, states);
    if (c->width == 8 && !small) multiply_as(c->values, 8, c->rows, by, false, slots, states);
    if (c->width == 16 && !small) multiply_as(c->values, 16, c->rows, by, false, slots, states);
}
KERNEL_VOID(multiply, (const column *c, scaling by, bool small, void *slots, uint8_t *states),
            (c, by, small, slots, states))

/* Takes the values that the divisor divides, and multiplies the quotients. */
ALWAYS_INLINE void divide_as(const column *c, uint32_t width, int64_t divisor, scaling by, int64_t *restrict slots,
                             uint8_t *restrict states) {
    for (size_t i = 0; i < c->rows; i++) {
        int64_t v;
        bool ok = load_integer(c->values, width, i, &v);
        int64_t quotient = v / divisor;
        ok &= (v % divisor == 0) & (quotient <= by.limit) & (quotient >= -by.limit);
        slots[i] = ok ? quotient * by.factor : 0;
        states[i] = ROW_PENDING - ok;
    }
}

static scaling scaling_to(const datatype *to, int places) {
    int64_t factor = (int64_t)powers_of_ten[places];
    return (scaling){factor, (int64_t)MIN(number_limit(to), INT64_MAX) / factor};
}

static bool exact_to_exact(const column *from, const datatype *to, void *slots, uint8_t *states) {
    int shift = to->scale - from->type->scale;
    if (shift >= 0 && shift <= 18)
        multiply(from, scaling_to(to, shift), to->kind == TYPE_INT, slots, states);
    else if (shift < 0 && shift >= -18 && to->kind != TYPE_INT)
        divide_as(from, from->width, (int64_t)powers_of_ten[-shift], scaling_to(to, 0), slots, states);
    else
        return false;
    return true;
}

enum { SAFE_DIGITS = 15, BLOCK = 512 };

/* Adding this rounds a double under 2^51 in size to an integer, and leaves that integer in its low bits. */
#define INTEGER_MAKER 0x1.8p52

ALWAYS_INLINE int64_t bits_of(double v) { return (int64_t)load_u64(&v); }

/* The digits before the point in the largest value that has at most SAFE_DIGITS of them. */
ALWAYS_INLINE int most_whole_digits(const double *values, size_t count) {
    int32_t top = 0, beyond = (int32_t)(bits_of(1e15) >> 32);
    for (size_t i = 0; i < count; i++) {
        int32_t size = (int32_t)(load_u64(&values[i]) >> 32) & INT32_MAX;
        size &= -(int32_t)(size < beyond);
        top = MAX(top, size);
    }
    int digits = 0;
    while (digits < SAFE_DIGITS && top >= bits_of(real_powers_of_ten[digits]) >> 32) digits++;
    return digits;
}

/* Let n be an integer of at most 15 digits, and p a power of ten that a double holds. Both are exact, so n / p computes
 * the double nearest to the decimal n/p. If that is x, then x reads back from this decimal. No two decimals of at most
 * 15 digits read as the same double, so the shortest digits of x, being no longer, are this very number. How n was
 * found does not matter: a poor choice only fails the test. */
ALWAYS_INLINE void doubles_to_exact_body(const double *restrict values, size_t rows, const datatype *to,
                                         int64_t *restrict slots, uint8_t *restrict states) {
    for (size_t first = 0; first < rows; first += BLOCK) {
        size_t end = MIN(rows, first + BLOCK);
        int places = SAFE_DIGITS - most_whole_digits(values + first, end - first);
        places = MIN(places, to->scale);
        scaling by = scaling_to(to, to->scale - places);
        double power = real_powers_of_ten[places],
               limit = (double)MIN(by.limit, (int64_t)powers_of_ten[SAFE_DIGITS] - 1);
        for (size_t i = first; i < end; i++) {
            double shifted = values[i] * power + INTEGER_MAKER, n = shifted - INTEGER_MAKER;
            uint64_t ok = (uint64_t)(fabs(n) <= limit) & (n / power == values[i]);
            uint64_t integer = (uint64_t)bits_of(shifted) - (uint64_t)bits_of(INTEGER_MAKER);
            slots[i] = (int64_t)(integer * (uint64_t)by.factor & -ok);
            states[i] = (uint8_t)(ROW_PENDING - ok);
        }
    }
}
KERNEL_VOID(doubles_to_exact, (const double *values, size_t rows, const datatype *to, int64_t *slots, uint8_t *states),
            (values, rows, to, slots, states))

/* Where a double holds both the unscaled value and the power of ten, one division rounds correctly. */
ALWAYS_INLINE void to_doubles_as(const void *restrict values, uint32_t width, size_t rows, double power,
                                 double *restrict slots, uint8_t *restrict states) {
    for (size_t i = 0; i < rows; i++) {
        int64_t v;
        bool ok = load_integer(values, width, i, &v);
        uint64_t size = v < 0 ? -(uint64_t)v : (uint64_t)v;
        ok &= (size >> 53) <= (size & -size) - 1; /* its bits span at most 53 places */
        slots[i] = (double)(v & -(int64_t)ok) / power;
        states[i] = ROW_PENDING - ok;
    }
}

ALWAYS_INLINE void to_doubles_body(const column *c, double power, double *slots, uint8_t *states) {
    if (c->width == 4) to_doubles_as(c->values, 4, c->rows, power, slots, states);
    if (c->width == 8) to_doubles_as(c->values, 8, c->rows, power, slots, states);
    if (c->width == 16) to_doubles_as(c->values, 16, c->rows, power, slots, states);
}
KERNEL_VOID(to_doubles, (const column *c, double power, double *slots, uint8_t *states), (c, power, slots, states))

static void widen_floats(const float *restrict values, size_t rows, double *restrict slots, uint8_t *states) {
    for (size_t i = 0; i < rows; i++) slots[i] = values[i];
    memset(states, ROW_DONE, rows);
}

static void to_timestamps(const column *from, const datatype *to, int64_t *slots, uint8_t *states) {
    int64_t unit_us = to->rounds ? (int64_t)powers_of_ten[6 - to->scale] : 1;
    if (from->type->kind == TYPE_DATE)
        multiply(from, (scaling){US_PER_DAY, INT64_MAX / US_PER_DAY}, false, slots, states);
    else if (from->type->nanos && unit_us == 1)
        divide_as(from, 16, 1000, (scaling){1, INT64_MAX}, slots, states);
    else
        divide_as(from, from->width, unit_us * (from->type->nanos ? 1000 : 1), (scaling){unit_us, INT64_MAX}, slots,
                  states);
}

bool cast_in_bulk(const column *from, const datatype *to, void *slots, uint8_t *states) {
    const datatype *t = from->type;
    if (to->whole_zeros) return false;
    if (type_is_exact(t) && type_is_exact(to)) return exact_to_exact(from, to, slots, states);
    if (t->kind == TYPE_DOUBLE && (to->kind == TYPE_DECIMAL || to->kind == TYPE_LONG) && to->scale <= 18)
        doubles_to_exact(from->values, from->rows, to, slots, states);
    else if (type_is_exact(t) && to->kind == TYPE_DOUBLE && t->scale < (int)COUNT_OF(real_powers_of_ten))
        to_doubles(from, real_powers_of_ten[t->scale], slots, states);
    else if (t->kind == TYPE_FLOAT && to->kind == TYPE_DOUBLE)
        widen_floats(from->values, from->rows, slots, states);
    else if (type_has_date(t) && type_has_date(to) && to->kind != TYPE_DATE)
        to_timestamps(from, to, slots, states);
    else
        return false;
    return true;
}
