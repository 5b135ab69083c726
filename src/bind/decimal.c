#include "bind/decimal.h"

#include "column/number.h"

enum { LIMBS = 4, WIDE_DIGITS = 77, DIGITS = TYPE_MAX_PRECISION };

/* A size of up to 77 digits, with its lowest limb first. */
typedef struct {
    uint64_t limb[LIMBS];
} uint256;

static uint128 size_of(int128 v) { return v < 0 ? -(uint128)v : (uint128)v; }
static uint256 widen(uint128 v) { return (uint256){{(uint64_t)v, (uint64_t)(v >> 64)}}; }
static uint128 low_half(const uint256 *v) { return (uint128)v->limb[1] << 64 | v->limb[0]; }

static bool too_long(const uint256 *v) {
    return v->limb[3] || v->limb[2] || low_half(v) >= (uint128)power_of_ten(DIGITS);
}

/* The number of digits, or one fewer. */
static int least_digits(const uint256 *v) {
    for (int i = LIMBS - 1; i >= 0; i--)
        if (v->limb[i]) return ((64 * i + 63 - __builtin_clzll(v->limb[i])) * 1233 >> 12) + 1;
    return 0;
}

static int digit_count(uint128 size) {
    uint256 wide = widen(size);
    int least = least_digits(&wide);
    return least + (least <= DIGITS && size >= (uint128)power_of_ten(least));
}

static uint256 product(uint128 x, uint128 y) {
    uint64_t x0 = (uint64_t)x, x1 = (uint64_t)(x >> 64), y0 = (uint64_t)y, y1 = (uint64_t)(y >> 64);
    uint128 low = (uint128)x0 * y0, left = (uint128)x1 * y0 + (low >> 64), right = (uint128)x0 * y1 + (uint64_t)left;
    uint128 high = (uint128)x1 * y1 + (left >> 64) + (right >> 64);
    return (uint256){{(uint64_t)low, (uint64_t)right, (uint64_t)high, (uint64_t)(high >> 64)}};
}

/* The result must fit. */
static uint256 shifted(uint128 size, int places) {
    uint256 v = product(size, (uint128)power_of_ten(MIN(places, DIGITS)));
    for (places -= DIGITS; places > 0; places -= 19) {
        uint128 carry = 0;
        for (int i = 0; i < LIMBS; i++, carry >>= 64)
            v.limb[i] = (uint64_t)(carry += (uint128)v.limb[i] * powers_of_ten[MIN(places, 19)]);
    }
    return v;
}

/* Both of these leave the quotient in `v` and return the remainder. */
ALWAYS_INLINE uint64_t divide_short(uint256 *v, uint64_t by) {
    uint64_t rest = 0;
    for (int i = LIMBS - 1; i >= 0; i--) {
        if (!rest && v->limb[i] < by) {
            rest = v->limb[i];
            v->limb[i] = 0;
            continue;
        }
        uint64_t quotient = rest ? (uint64_t)(((uint128)rest << 64 | v->limb[i]) / by) : v->limb[i] / by;
        rest = v->limb[i] - quotient * by;
        v->limb[i] = quotient;
    }
    return rest;
}

/* Knuth's algorithm D, for a divisor of two limbs that is under 2^127. */
static uint128 divide(uint256 *v, uint128 by) {
    if (!(by >> 64)) return divide_short(v, (uint64_t)by);
    int shift = __builtin_clzll((uint64_t)(by >> 64));
    by <<= shift;
    uint64_t high = (uint64_t)(by >> 64), low = (uint64_t)by;
    uint128 rest = v->limb[LIMBS - 1] >> (64 - shift);
    for (int i = LIMBS - 1; i >= 0; i--) {
        uint64_t next = v->limb[i] << shift | (i ? v->limb[i - 1] >> (64 - shift) : 0);
        uint64_t guess = rest >> 64 >= high ? UINT64_MAX : (uint64_t)(rest / high);
        uint128 left = rest - (uint128)guess * high;
        for (; !(left >> 64) && (uint128)guess * low > (left << 64 | next); left += high) guess--;
        rest = (rest << 64 | next) - guess * by;
        v->limb[i] = guess;
    }
    return rest >> shift;
}

/* Only the first digit that is dropped decides, so `size` may itself have been cut short. */
static decimal rounded(uint256 size, bool negative, int scale, int wanted) {
    if (scale > wanted || too_long(&size)) {
        int drop = MAX(MAX(scale - wanted, least_digits(&size) - DIGITS), 1);
        if (drop > WIDE_DIGITS + 1) return (decimal){0, wanted};
        for (int left = drop - 1; left > 0; left -= 19) divide_short(&size, powers_of_ten[MIN(left, 19)]);
        uint64_t dropped = divide_short(&size, 10);
        for (; too_long(&size); drop++) dropped = divide_short(&size, 10);
        size = widen(low_half(&size) + (dropped >= 5));
        if (too_long(&size)) size = widen(low_half(&size) / 10), drop++;
        scale -= drop;
    }
    int128 digits = (int128)low_half(&size);
    return (decimal){negative ? -digits : digits, scale};
}

/* x + y or x - y, modulo 2^256. Returns the carry, which for a difference means that x was not the less. */
static bool accumulate(uint256 *x, const uint256 *y, bool subtract) {
    uint128 carry = subtract;
    for (int i = 0; i < LIMBS; i++, carry >>= 64)
        x->limb[i] = (uint64_t)(carry += (uint128)x->limb[i] + (subtract ? ~y->limb[i] : y->limb[i]));
    return carry;
}

decimal decimal_add(decimal x, decimal y, int scale) {
    if (x.scale > y.scale) return decimal_add(y, x, scale);
    uint128 x_size = size_of(x.digits), y_size = size_of(y.digits);
    if (!x_size) return rounded(widen(y_size), y.digits < 0, y.scale, scale);

    /* Of digits that lie far past the result's last, it matters only whether there are any. */
    int excess = digit_count(x_size) + y.scale - x.scale - (WIDE_DIGITS - 1);
    if (excess > 0) {
        uint128 unit = (uint128)power_of_ten(MIN(excess, DIGITS));
        y_size = y_size / unit | (y_size % unit != 0);
        y.scale -= excess;
    }
    uint256 sum = shifted(x_size, y.scale - x.scale), other = widen(y_size);
    bool subtract = (x.digits < 0) != (y.digits < 0);
    if (accumulate(&sum, &other, subtract) || !subtract) return rounded(sum, x.digits < 0, y.scale, scale);
    return rounded(widen(-low_half(&sum)), y.digits < 0, y.scale, scale);
}

decimal decimal_multiply(decimal x, decimal y, int scale) {
    return rounded(product(size_of(x.digits), size_of(y.digits)), (x.digits < 0) != (y.digits < 0), x.scale + y.scale,
                   scale);
}

decimal decimal_divide(decimal x, decimal y, int scale) {
    uint128 x_size = size_of(x.digits), y_size = size_of(y.digits);
    int places = scale - x.scale + y.scale;
    if (places >= 0 && places <= DIGITS && x_size < (uint128)power_of_ten(DIGITS - places)) {
        int128 digits = (int128)((x_size * (uint128)power_of_ten(places) + y_size / 2) / y_size);
        return (decimal){(x.digits < 0) != (y.digits < 0) ? -digits : digits, scale};
    }
    places = MAX(MIN(places, DIGITS - digit_count(x_size) + digit_count(y_size)) + 1, 0);
    uint256 quotient = shifted(x_size, places);
    divide(&quotient, y_size);
    return rounded(quotient, (x.digits < 0) != (y.digits < 0), x.scale + places - y.scale, scale);
}

decimal decimal_remainder(decimal x, decimal y) {
    uint128 rest = size_of(x.digits), by = size_of(y.digits);
    if (x.scale > y.scale) {
        if (digit_count(by) + x.scale - y.scale > DIGITS) return x;
        by *= (uint128)power_of_ten(x.scale - y.scale);
    }
    rest %= by;
    for (int places = y.scale - x.scale; places > 0; places -= DIGITS) {
        uint256 moved = shifted(rest, MIN(places, DIGITS));
        rest = divide(&moved, by);
    }
    return (decimal){x.digits < 0 ? -(int128)rest : (int128)rest, MAX(x.scale, y.scale)};
}

int decimal_compare(decimal x, decimal y) {
    int128 difference = decimal_add(x, (decimal){-y.digits, y.scale}, MAX(x.scale, y.scale)).digits;
    return (difference > 0) - (difference < 0);
}

bool decimal_at_scale(decimal x, int scale, int128 *out) {
    uint128 size = size_of(x.digits);
    int shift = scale - x.scale;
    if (shift < -DIGITS || !size) {
        size = 0;
    } else if (shift < 0) {
        uint128 unit = (uint128)power_of_ten(-shift);
        size = (size + unit / 2) / unit;
    } else if (shift) {
        if (shift > DIGITS || size >= (uint128)power_of_ten(DIGITS - shift)) return false;
        size *= (uint128)power_of_ten(shift);
    }
    *out = x.digits < 0 ? -(int128)size : (int128)size;
    return true;
}

void decimal_print(decimal x, char decimal_mark, buffer *out) {
    char digits[NUMBER_MAX_CHARS];
    int count = (int)number_format((int128)size_of(x.digits), 0, digits);
    if (!x.digits) x.scale = 0;
    for (; x.scale > 0 && digits[count - 1] == '0'; x.scale--) count--;
    if (x.digits < 0) buffer_byte(out, '-');
    int whole = CLAMP(count - x.scale, 0, count);
    buffer_append(out, digits, (size_t)whole);
    for (int i = x.scale; i < 0; i++) buffer_byte(out, '0');
    if (x.scale <= 0) return;
    buffer_byte(out, (uint8_t)decimal_mark);
    for (int i = count; i < x.scale; i++) buffer_byte(out, '0');
    buffer_append(out, digits + whole, (size_t)(count - whole));
}
