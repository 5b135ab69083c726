/* text_numbers.h: what the portable and the AVX2 readers of numbers such as -123.45 share. */
#pragma once

#include "column/number.h"
#include "column/text_kernels.h"

typedef struct {
    uint64_t limit; /* the greatest size of a value, unscaled */
    uint64_t scale;
    bool small;   /* the slots have 32 bits */
    bool guessed; /* a leading zero is refused */
} number_rules;

typedef struct {
    uint64_t digits;   /* all of them, without the point */
    size_t places;     /* at most 22 */
    uint64_t negative; /* 1 or 0; a bool would share its register with the last cell's result, and wait for it */
} plain_number;

/* These return whether the number fits, and write zero if it does not or if it was not `read`. */

ALWAYS_INLINE bool plain_to_exact(plain_number n, bool read, number_rules rules, void *slots, size_t i) {
    uint64_t shift = rules.scale - n.places, size;
    read &= shift < COUNT_OF(powers_of_ten);
    read &= !__builtin_mul_overflow(n.digits, powers_of_ten[shift & -(uint64_t)read], &size);
    read &= size <= rules.limit;
    uint64_t number = ((size ^ -n.negative) + n.negative) & -(uint64_t)read;
    if (rules.small)
        ((int32_t *)slots)[i] = (int32_t)number;
    else
        ((int64_t *)slots)[i] = (int64_t)number;
    return read;
}

/* Up to 15 digits and their power of ten are exact as doubles, so one division rounds correctly. */
ALWAYS_INLINE bool plain_to_double(plain_number n, bool read, double *slot) {
    read &= n.digits < powers_of_ten[15];
    double size = (double)(int64_t)n.digits / real_powers_of_ten[n.places];
    uint64_t bits = (load_u64(&size) | n.negative << 63) & -(uint64_t)read;
    memcpy(slot, &bits, sizeof bits);
    return read;
}

/* Read the numbers of up to 16 characters. They exist only on x86-64. */
void text_read_exact_avx2(const text_cells *cells, number_rules rules, void *slots, uint8_t *states);
void text_read_doubles_avx2(const text_cells *cells, bool guessed, double *slots, uint8_t *states);
