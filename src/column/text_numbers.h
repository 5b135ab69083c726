/* text_numbers.h: what the portable and the AVX2 readers of numbers such as -123.45 share. */
#pragma once

#include "column/number.h"
#include "column/text_kernels.h"

typedef struct {
    uint64_t limit; /* the greatest size of a value, unscaled */
    uint64_t scale;
    bool small;   /* the slots have 32 bits */
    bool guessed; /* a leading zero is refused, and so is a negative zero */
} number_rules;

enum { DIGIT_RUN = 128, UNREAD = INT32_MIN };

/* Some cells of a column as digits and powers of ten. A cell that could not be read has the exponent UNREAD. */
typedef struct {
    size_t count;
    uint32_t rows[DIGIT_RUN];
    real_digits numbers[DIGIT_RUN];
    uint64_t highs[DIGIT_RUN]; /* the digits' bits from the 64th on; only for a wide decimal */
} digit_run;

/* Only a real may have an exponent, and only a wide decimal more than 19 digits after its leading zeros. */
typedef enum { DIGITS_NARROW, DIGITS_WIDE, DIGITS_REAL } digit_syntax;

#define AVX2_INLINE TARGET_AVX2 ALWAYS_INLINE

/* These exist only on x86-64. The first two take at least SHORT_GROUP cells, and give up, with false, if most of
 * the first are beyond them. */
enum { SHORT_GROUP = 8 };
bool text_read_exact_avx2(const text_cells *cells, number_rules rules, void *slots, uint8_t *states);
bool text_read_doubles_avx2(const text_cells *cells, bool guessed, double *slots, uint8_t *states);
/* Reads the run's rows, and returns whether it could read them all. */
bool text_read_digits_avx2(const text_cells *cells, digit_syntax syntax, bool guessed, digit_run *run);
