/* number.h: one number into a numeric type, from its digits or from another number.
 * The exact types are INT, LONG and DECIMAL. Their values are unscaled integers. */
#pragma once

#include "column/real.h"
#include "column/value.h"
#include "column/verdict.h"

static inline bool type_is_integer(const datatype *t) { return t->kind == TYPE_INT || t->kind == TYPE_LONG; }
static inline bool type_is_exact(const datatype *t) { return type_is_integer(t) || t->kind == TYPE_DECIMAL; }
static inline bool type_is_real(const datatype *t) { return t->kind == TYPE_FLOAT || t->kind == TYPE_DOUBLE; }
static inline bool type_is_number(const datatype *t) { return type_is_exact(t) || type_is_real(t); }

extern const uint64_t powers_of_ten[20];
/* Every power that a double holds exactly. */
extern const double real_powers_of_ten[23];

/* The exponent is from 0 to 38. */
static inline int128 power_of_ten(int exponent) {
    return exponent < 20 ? powers_of_ten[exponent] : (int128)powers_of_ten[19] * powers_of_ten[exponent - 19];
}

/* The greatest value of an exact type. The least is its negative, or one less for a plain INT or LONG. */
int128 number_limit(const datatype *t);

/* A number as it was written: [sign] whole [. fraction] [e exponent], with a digit before or after the point. */
typedef struct {
    char sign; /* '+', '-' or 0 */
    span whole, fraction;
    bool has_point, has_exponent, exponent_signed;
    int64_t exponent; /* held back at a size that no text can make up for */
} numeral;

bool numeral_parse(span text, numeral *out);
/* The shortest digits of a finite float, kept in `digits`. */
numeral numeral_of_real(double v, bool single, char digits[REAL_MAX_CHARS]);
/* Whether the nearest double has the same value as its shortest digits. `text` is what was parsed. */
bool numeral_survives_double(const numeral *n, span text);
/* NaN, Inf or Infinity in any case, perhaps with a sign. */
bool number_is_special(span text);

/* Into an exact type. */
verdict number_from_numeral(const numeral *n, const datatype *to, int128 *out);
verdict number_rescale(int128 unscaled, int scale, const datatype *to, int128 *out);

/* Into FLOAT or DOUBLE: the nearest, unless that is zero or infinite and the number is not. */
verdict number_nearest_real(span text, const datatype *to, double *out);

/* Writes an unscaled value with all its decimal places, and returns the length. */
enum { NUMBER_MAX_CHARS = 48 };
size_t number_format(int128 unscaled, int scale, char out[NUMBER_MAX_CHARS]);

/* The length of a text that ends in a number with a point, without its last zeros or a point that they leave. */
static inline size_t number_trimmed_size(span text) {
    while (text.data[text.size - 1] == '0') text.size--;
    return text.size - (text.data[text.size - 1] == '.');
}
