/* real.h: binary floats to and from decimal digits, correctly rounded and in no locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reads the whole text, which has no plus sign, as the nearest double or, if `single`, the nearest float. NaN and
 * Infinity are read in any case. A number out of range gives zero or an infinity. */
bool real_parse(const char *text, size_t size, bool single, double *out);

/* The number `digits` times ten to the `exponent`. */
typedef struct {
    uint64_t digits;
    int32_t exponent;
    uint32_t negative; /* 1 or 0 */
} real_digits;

/* As real_parse, but gives NaN for a number out of range, and for the rare one that only real_parse can decide. */
void real_nearest(const real_digits *numbers, size_t count, bool single, double *out);

/* Writes the fewest digits that read back the same, as in -1.5e+07 or, if `plain`, -15000000. Returns their length.
 * The value is finite, and from 1e-7 up to 1e16 in size if `plain`. */
enum { REAL_MAX_CHARS = 32 };
size_t real_shortest(double v, bool single, bool plain, char out[REAL_MAX_CHARS]);

#ifdef __cplusplus
}
#endif
