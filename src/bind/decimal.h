/* decimal.h: exact arithmetic on single numbers, through 256 bits. Rounding is half away from zero. */
#pragma once

#include "base/buffer.h"

/* digits / 10^scale, where the digits are fewer than 39 and the scale may be negative. */
typedef struct {
    int128 digits;
    int scale;
} decimal;

/* Each rounds the true result once: to `scale` places, or to 38 digits if that leaves fewer places. The result's own
 * scale may be less than was asked for. The divisor is not zero. */
enum { DECIMAL_ANY_SCALE = 130 };
decimal decimal_add(decimal x, decimal y, int scale);
decimal decimal_multiply(decimal x, decimal y, int scale);
decimal decimal_divide(decimal x, decimal y, int scale);

/* What is left of x after taking out y a whole number of times; it has the sign of x. */
decimal decimal_remainder(decimal x, decimal y);

int decimal_compare(decimal x, decimal y);

/* The digits of the number rounded to this scale. False if there would be more than 38. */
MUST_USE bool decimal_at_scale(decimal x, int scale, int128 *out);

/* As Oracle's TO_CHAR without a mask writes it: 12.5, -.25, 0. */
void decimal_print(decimal x, char decimal_mark, buffer *out);
