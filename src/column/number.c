#include "column/number.h"

#include "column/ascii.h"

#include <math.h>

const uint64_t powers_of_ten[20] = {1u,
                                    10u,
                                    100u,
                                    1000u,
                                    10000u,
                                    100000u,
                                    1000000u,
                                    10000000u,
                                    100000000u,
                                    1000000000u,
                                    10000000000u,
                                    100000000000u,
                                    1000000000000u,
                                    10000000000000u,
                                    100000000000000u,
                                    1000000000000000u,
                                    10000000000000000u,
                                    100000000000000000u,
                                    1000000000000000000u,
                                    10000000000000000000u};

const double real_powers_of_ten[23] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                       1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

int128 number_limit(const datatype *t) {
    int128 most = t->kind == TYPE_INT ? INT32_MAX : INT64_MAX;
    if (!t->precision) return most;
    int128 declared = power_of_ten(t->precision) - 1;
    return t->kind == TYPE_DECIMAL ? declared : MIN(declared, most);
}

static char take_sign(span *text) { return ascii_take(text, '-') ? '-' : ascii_take(text, '+') ? '+' : 0; }

bool numeral_parse(span text, numeral *out) {
    *out = (numeral){.sign = take_sign(&text)};
    out->whole = ascii_take_digits(&text);
    out->has_point = ascii_take(&text, '.');
    out->fraction = ascii_take_digits(&text);
    if (!out->whole.size && !out->fraction.size) return false;
    out->has_exponent = ascii_take(&text, 'e') || ascii_take(&text, 'E');
    if (!out->has_exponent) return !text.size;

    char sign = take_sign(&text);
    span digits = ascii_take_digits(&text);
    for (size_t i = 0; i < digits.size && out->exponent < INT64_C(1) << 40; i++)
        out->exponent = out->exponent * 10 + (digits.data[i] - '0');
    if (sign == '-') out->exponent = -out->exponent;
    out->exponent_signed = sign;
    return digits.size && !text.size;
}

numeral numeral_of_real(double v, bool single, char digits[REAL_MAX_CHARS]) {
    numeral n;
    numeral_parse((span){digits, real_shortest(v, single, false, digits)}, &n);
    return n;
}

/* Digits are numbered from the first one written, across the point. */
static int digit_at(const numeral *n, int64_t at) {
    int64_t whole = (int64_t)n->whole.size;
    return (at < whole ? n->whole.data[at] : n->fraction.data[at - whole]) - '0';
}

/* The digits from `first` up to `end` begin and end with one that is not zero. There are none in zero. The number is
 * 0.digits times ten to the `magnitude`. */
typedef struct {
    int64_t first, end, magnitude;
} digit_run;

static digit_run significant_digits(const numeral *n) {
    digit_run s = {0, (int64_t)(n->whole.size + n->fraction.size), 0};
    while (s.first < s.end && !digit_at(n, s.first)) s.first++;
    while (s.first < s.end && !digit_at(n, s.end - 1)) s.end--;
    if (s.first < s.end) s.magnitude = (int64_t)n->whole.size - s.first + n->exponent;
    return s;
}

bool numeral_survives_double(const numeral *n, span text) {
    digit_run written = significant_digits(n);
    int64_t count = written.end - written.first;
    if (count <= 15 && written.magnitude > -300 && written.magnitude < 300) return true;

    double nearest;
    if (count > 17 || number_nearest_real(text, &(datatype){.kind = TYPE_DOUBLE}, &nearest) != FITS) return false;
    char digits[REAL_MAX_CHARS];
    numeral back = numeral_of_real(nearest, false, digits);
    digit_run shortest = significant_digits(&back);
    if (shortest.end - shortest.first != count || shortest.magnitude != written.magnitude) return false;
    for (int64_t i = 0; i < count; i++)
        if (digit_at(n, written.first + i) != digit_at(&back, shortest.first + i)) return false;
    return true;
}

bool number_is_special(span text) {
    take_sign(&text);
    return ascii_is_word(text, "nan") || ascii_is_word(text, "inf") || ascii_is_word(text, "infinity");
}

/* What was cut from the end of a number, in units of the last digit kept. */
typedef enum { CUT_NOTHING, CUT_UNDER_HALF, CUT_HALF_OR_MORE } cut;

static int places_kept(const datatype *t) { return (t->kind == TYPE_DECIMAL ? t->scale : 0) - t->whole_zeros; }

static verdict round_and_check(bool negative, uint128 kept, cut lost, const datatype *to, int128 *out) {
    if (lost && !to->rounds) return type_is_integer(to) ? MISFIT_INTEGER : MISFIT_SCALE;
    kept += lost == CUT_HALF_OR_MORE;
    if (to->whole_zeros && __builtin_mul_overflow(kept, (uint128)power_of_ten(to->whole_zeros), &kept))
        return MISFIT_RANGE;
    if (kept > (uint128)number_limit(to) + (negative && !to->precision)) return MISFIT_RANGE;
    *out = negative ? -(int128)kept : (int128)kept;
    return lost ? FITS_ROUNDED : FITS;
}

verdict number_from_numeral(const numeral *n, const datatype *to, int128 *out) {
    digit_run s = significant_digits(n);
    if (s.first == s.end) return *out = 0, FITS;
    int64_t wanted = s.magnitude + places_kept(to);
    if (wanted > TYPE_MAX_PRECISION) return MISFIT_RANGE;

    int64_t stop = s.first + wanted;
    uint128 kept = 0;
    for (int64_t at = s.first; at < MIN(stop, s.end); at++) kept = kept * 10 + (unsigned)digit_at(n, at);
    cut lost = CUT_NOTHING;
    if (stop >= s.end)
        kept *= (uint128)power_of_ten((int)(stop - s.end));
    else
        lost = wanted >= 0 && digit_at(n, stop) >= 5 ? CUT_HALF_OR_MORE : CUT_UNDER_HALF;
    return round_and_check(n->sign == '-', kept, lost, to, out);
}

verdict number_rescale(int128 unscaled, int scale, const datatype *to, int128 *out) {
    uint128 size = unscaled < 0 ? -(uint128)unscaled : (uint128)unscaled, kept = 0;
    int shift = places_kept(to) - scale;
    cut lost = CUT_NOTHING;
    if (shift >= 0) {
        if (size && (shift > TYPE_MAX_PRECISION || __builtin_mul_overflow(size, (uint128)power_of_ten(shift), &kept)))
            return MISFIT_RANGE;
    } else if (-shift > TYPE_MAX_PRECISION) {
        lost = size ? CUT_UNDER_HALF : CUT_NOTHING;
    } else {
        uint128 unit = (uint128)power_of_ten(-shift), rest = size % unit;
        kept = size / unit;
        lost = !rest ? CUT_NOTHING : rest >= unit / 2 ? CUT_HALF_OR_MORE : CUT_UNDER_HALF;
    }
    return round_and_check(unscaled < 0, kept, lost, to, out);
}

verdict number_nearest_real(span text, const datatype *to, double *out) {
    span digits = text;
    if (ascii_take(&digits, '+') && digits.size && digits.data[0] == '-') return MISFIT_NUMBER;
    if (!real_parse(digits.data, digits.size, to->kind == TYPE_FLOAT, out)) return MISFIT_NUMBER;
    if ((isfinite(*out) && *out != 0) || number_is_special(text)) return FITS;
    numeral n;
    if (!numeral_parse(text, &n)) return MISFIT_NUMBER;
    digit_run s = significant_digits(&n);
    return s.first == s.end ? FITS : MISFIT_RANGE;
}

size_t number_format(int128 unscaled, int scale, char out[NUMBER_MAX_CHARS]) {
    uint128 size = unscaled < 0 ? -(uint128)unscaled : (uint128)unscaled;
    char *end = out + NUMBER_MAX_CHARS, *at = end;
    for (int place = 0; size || place <= scale; place++) {
        if (place && place == scale) *--at = '.';
        uint128 tens = size >> 64 ? size / 10 : (uint64_t)size / 10;
        *--at = (char)('0' + (size - tens * 10));
        size = tens;
    }
    if (unscaled < 0) *--at = '-';
    memmove(out, at, (size_t)(end - at));
    return (size_t)(end - at);
}
