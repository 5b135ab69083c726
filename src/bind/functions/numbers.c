/* numbers.c: functions of numbers. An exact argument gives an exact result, and a binary float gives a DOUBLE. */
#include "bind/functions/kernel.h"
#include "bind/functions/tables.h"
#include "column/number.h"

#include <math.h>

/* What cannot be exact is worked out as a long double, and kept to this many digits and places. */
enum { INEXACT_DIGITS = 18, INEXACT_SCALE = 16 };
static const datatype type_inexact = {.kind = TYPE_DECIMAL, .precision = TYPE_MAX_PRECISION, .scale = INEXACT_SCALE};

static calve_status overflow(function_call *call) {
    return function_fail(call, 1426, "the result of %s is too large", call->node->function->name);
}

calve_status function_exact(function_call *call, decimal x, value *out) {
    const datatype *t = &call->node->type;
    int128 digits = x.digits, limit = t->precision ? power_of_ten(t->precision) - 1 : INT64_MAX;
    if ((x.scale != t->scale && !decimal_at_scale(x, t->scale, &digits)) || digits > limit || digits < -limit)
        return overflow(call);
    if (t->kind == TYPE_DECIMAL) return out->wide = digits, CALVE_OK;
    out->integer = (int64_t)digits;
    return CALVE_OK;
}

static int sign_of(decimal x) { return (x.digits > 0) - (x.digits < 0); }
static decimal negated(decimal x) { return (decimal){-x.digits, x.scale}; }
static decimal absolute(decimal x) { return x.digits < 0 ? negated(x) : x; }

static long double long_double_of(decimal x) { return (long double)x.digits / (long double)power_of_ten(x.scale); }

static calve_status give_inexact(function_call *call, long double x, value *out) {
    if (isnan(x)) return function_fail(call, 1428, "an argument of %s is out of range", call->node->function->name);
    if (fabsl(x) >= 1e38L) return overflow(call);
    if (fabsl(x) < 1e-39L) return CALVE_OK;
    int scale = INEXACT_DIGITS - 1 - (int)floorl(log10l(fabsl(x)));
    return function_exact(call, (decimal){llroundl(x * powl(10, scale)), scale}, out);
}

/* Rounding */

static bool constant_integer(const bound *e, int64_t *out) {
    *out = e->constant.integer;
    return e->kind == BOUND_CONSTANT && !e->constant.null;
}

static calve_status same_digits(bound *node, arena *a, calve_error *err) {
    (void)a, (void)err;
    node->type = type_exact(type_whole_digits(&node->args[0]->type), node->args[0]->type.scale, 0);
    return CALVE_OK;
}

static calve_status rounded_digits(bound *node, arena *a, calve_error *err) {
    (void)a, (void)err;
    const datatype *t = &node->args[0]->type;
    int64_t places = 0;
    if (node->count > 1 && !constant_integer(node->args[1], &places)) places = t->scale;
    int scale = (int)CLAMP(places, 0, t->scale);
    node->type = type_exact(type_whole_digits(t) + 1, scale, scale);
    return CALVE_OK;
}

typedef enum { TO_NEAREST, TO_ZERO, TO_ABOVE, TO_BELOW } direction;

ALWAYS_INLINE decimal round_to(decimal x, int64_t places, direction to) {
    if (places >= x.scale) return x;
    if (places < x.scale - TYPE_MAX_PRECISION) return (decimal){0, 0};
    int128 unit = power_of_ten(x.scale - (int)places);
    bool small = x.digits == (int64_t)x.digits && unit <= INT64_MAX;
    int128 kept = small ? (int64_t)x.digits / (int64_t)unit : x.digits / unit, rest = x.digits - kept * unit;
    if (to == TO_NEAREST) kept += (rest >= unit >> 1) - (-rest >= unit >> 1);
    if (to == TO_ABOVE) kept += rest > 0;
    if (to == TO_BELOW) kept -= rest < 0;
    return (decimal){kept, (int)places};
}

ALWAYS_INLINE calve_status round_exact(function_call *call, const value *args, direction to, value *out) {
    int64_t places = has_argument(call, 1) ? args[1].integer : 0;
    return function_exact(call, round_to(decimal_argument(call, args, 0), places, to), out);
}

ALWAYS_INLINE calve_status nearest(function_call *c, const value *args, value *out) {
    return round_exact(c, args, TO_NEAREST, out);
}
ALWAYS_INLINE calve_status to_zero(function_call *c, const value *args, value *out) {
    return round_exact(c, args, TO_ZERO, out);
}
static calve_status above(function_call *c, const value *args, value *out) {
    return round_exact(c, args, TO_ABOVE, out);
}
static calve_status below(function_call *c, const value *args, value *out) {
    return round_exact(c, args, TO_BELOW, out);
}
FUNCTION_KERNEL(round_kernel, nearest, VALUE_WIDE)
FUNCTION_KERNEL(trunc_kernel, to_zero, VALUE_WIDE)

decimal decimal_of_real(double v) {
    char text[REAL_MAX_CHARS];
    numeral n = numeral_of_real(v, false, text);
    decimal x = {0, (int)((int64_t)n.fraction.size - n.exponent)};
    for (size_t i = 0; i < n.whole.size; i++) x.digits = x.digits * 10 + (n.whole.data[i] - '0');
    for (size_t i = 0; i < n.fraction.size; i++) x.digits = x.digits * 10 + (n.fraction.data[i] - '0');
    return v < 0 ? negated(x) : x;
}

/* A float is rounded by its shortest digits, as it converts everywhere. Far from a tie, arithmetic gives the same. */
static inline double round_real(double v, int64_t places, direction to) {
    if (!isfinite(v)) return v;
    if (places >= 0 && places < (int64_t)COUNT_OF(real_powers_of_ten)) {
        double unit = real_powers_of_ten[places], scaled = fabs(v) * unit + (to == TO_NEAREST ? 0.5 : 0);
        double kept = scaled < 1e12 ? (double)(int64_t)scaled : scaled;
        if (fabs(scaled - kept - 0.5) < 0.499) return kept ? copysign(kept / unit, v) : 0;
    }
    decimal x = round_to(decimal_of_real(v), places, to);
    char text[2 * NUMBER_MAX_CHARS];
    size_t size = number_format(x.digits, 0, text);
    text[size++] = 'e';
    size += number_format(-x.scale, 0, text + size);
    real_parse(text, size, false, &v);
    return v;
}

/* Without places, Oracle rounds a binary float's half to the even neighbour. */
ALWAYS_INLINE calve_status nearest_real(function_call *call, const value *args, value *out) {
    out->real =
        has_argument(call, 1) ? round_real(args[0].real, args[1].integer, TO_NEAREST) : rint(args[0].real) + 0.0;
    return CALVE_OK;
}
FUNCTION_KERNEL(round_real_kernel, nearest_real, VALUE_REAL)

static calve_status real_to_zero(function_call *call, const value *args, value *out) {
    out->real = has_argument(call, 1) ? round_real(args[0].real, args[1].integer, TO_ZERO) : trunc(args[0].real) + 0.0;
    return CALVE_OK;
}

/* Signs and remainders */

static calve_status abs_exact(function_call *call, const value *args, value *out) {
    return function_exact(call, absolute(decimal_argument(call, args, 0)), out);
}

static calve_status sign_exact(function_call *call, const value *args, value *out) {
    out->integer = sign_of(decimal_argument(call, args, 0));
    return CALVE_OK;
}

/* Oracle's SIGN of a binary float is its sign bit, and never 0. */
static calve_status sign_real(function_call *call, const value *args, value *out) {
    (void)call;
    out->integer = args[0].real < 0 ? -1 : 1;
    return CALVE_OK;
}

static calve_status remainder_digits(bound *node, arena *a, calve_error *err) {
    (void)a, (void)err;
    const datatype *x = &node->args[0]->type, *y = &node->args[1]->type;
    const bound *divisor = node->args[1];
    bool bounded = divisor->kind == BOUND_CONSTANT && divisor->constant.wide;
    int scale = MAX(x->scale, y->scale);
    node->type =
        type_exact(bounded ? MIN(type_whole_digits(x), type_whole_digits(y)) : type_whole_digits(x), scale, scale);
    return CALVE_OK;
}

ALWAYS_INLINE calve_status mod_exact(function_call *call, const value *args, value *out) {
    decimal x = decimal_argument(call, args, 0), y = decimal_argument(call, args, 1);
    if (x.scale == y.scale && x.digits == (int64_t)x.digits && y.digits > 0 && y.digits <= INT64_MAX)
        return function_exact(call, (decimal){(int64_t)x.digits % (int64_t)y.digits, x.scale}, out);
    return function_exact(call, y.digits ? decimal_remainder(x, y) : x, out);
}
FUNCTION_KERNEL(mod_kernel, mod_exact, VALUE_WIDE)

/* What is left after the nearest multiple, or at a tie the even one. */
static calve_status remainder_exact(function_call *call, const value *args, value *out) {
    decimal x = decimal_argument(call, args, 0), y = absolute(decimal_argument(call, args, 1));
    if (!y.digits) return function_fail(call, 1476, "division by zero");
    decimal rest = decimal_remainder(absolute(x), y), other = decimal_add(y, negated(rest), DECIMAL_ANY_SCALE);
    int order = decimal_compare(rest, other);
    if (order == 0) order = decimal_compare(decimal_remainder(absolute(x), decimal_add(y, y, DECIMAL_ANY_SCALE)), y);
    if (order > 0) rest = negated(other);
    return function_exact(call, x.digits < 0 ? negated(rest) : rest, out);
}

static calve_status bitand(function_call *call, const value *args, value *out) {
    decimal x = round_to(decimal_argument(call, args, 0), 0, TO_ZERO),
            y = round_to(decimal_argument(call, args, 1), 0, TO_ZERO);
    return function_exact(call, (decimal){x.digits & y.digits, 0}, out);
}

static calve_status width_bucket(function_call *call, const value *args, value *out) {
    decimal x = decimal_argument(call, args, 0), from = decimal_argument(call, args, 1),
            to = decimal_argument(call, args, 2);
    int64_t buckets = args[3].integer;
    int way = decimal_compare(from, to) < 0 ? 1 : -1;
    if (buckets < 1 || buckets == INT64_MAX)
        return function_fail(call, 30494, "the number of buckets must be 1 or more");
    if (way * decimal_compare(x, from) < 0) return CALVE_OK;
    if (way * decimal_compare(x, to) >= 0) return out->integer = buckets + 1, CALVE_OK;
    decimal way_in =
        decimal_multiply(decimal_add(x, negated(from), DECIMAL_ANY_SCALE), (decimal){buckets, 0}, DECIMAL_ANY_SCALE);
    decimal share = decimal_divide(way_in, decimal_add(to, negated(from), DECIMAL_ANY_SCALE), DECIMAL_ANY_SCALE);
    TRY(function_exact(call, round_to(share, 0, TO_ZERO), out));
    out->integer++;
    return CALVE_OK;
}

/* Powers */

/* A constant whole exponent says how many digits are needed. Whole numbers may need them all before the point. */
static calve_status power_digits(bound *node, arena *a, calve_error *err) {
    (void)a, (void)err;
    const datatype *base = &node->args[0]->type;
    const bound *exponent = node->args[1];
    int128 n = exponent->constant.wide;
    bool whole = exponent->type.scale == 0, constant = exponent->kind == BOUND_CONSTANT;
    if (constant && whole && n >= 0) {
        int times = (int)MIN(n, TYPE_MAX_PRECISION), scale = MIN(base->scale * times, TYPE_MAX_PRECISION);
        node->type = type_exact(MAX(type_whole_digits(base) * times, 1), scale, MIN(scale, type_number.scale));
    } else {
        node->type = whole && !constant && base->scale == 0 ? type_number : type_inexact;
    }
    return CALVE_OK;
}

static calve_status power_exact(function_call *call, const value *args, value *out) {
    decimal base = decimal_argument(call, args, 0), exponent = decimal_argument(call, args, 1), result = {1, 0};
    if (!base.digits && exponent.digits < 0) return function_fail(call, 1476, "division by zero");
    long double estimate = powl(long_double_of(base), long_double_of(exponent));
    decimal times = round_to(absolute(exponent), 0, TO_ZERO);
    bool in_range = fabsl(estimate) < 1e38L && fabsl(estimate) > 1e-38L;
    if (!in_range || decimal_compare(times, absolute(exponent))) return give_inexact(call, estimate, out);
    for (int128 left = times.digits; left; left >>= 1) {
        if (left & 1) result = decimal_multiply(result, base, DECIMAL_ANY_SCALE);
        if (left > 1) base = decimal_multiply(base, base, DECIMAL_ANY_SCALE);
    }
    if (exponent.digits < 0) result = decimal_divide((decimal){1, 0}, result, call->node->type.scale);
    return function_exact(call, result, out);
}

/* The rest is the C library's. NaN stands for an argument out of range. */

static long double positive_log(long double x) { return x > 0 ? logl(x) : NAN; }
static long double log_to_base(long double base, long double x) {
    return base == 1 ? NAN : positive_log(x) / positive_log(base);
}
static long double angle(long double y, long double x) { return x == 0 && y == 0 ? NAN : atan2l(y, x); }
static double real_log_to_base(double base, double x) { return (double)(logl(x) / logl(base)); }
static double real_mod(double x, double y) { return y == 0 ? x : fmod(x, y); }

#define EXACT_OF(index) long_double_of(decimal_argument(call, args, index))
#define INEXACT_BODY(name, expression)                                                                                 \
    static calve_status name##_exact(function_call *call, const value *args, value *out) {                             \
        return give_inexact(call, expression, out);                                                                    \
    }
#define REAL_BODY(name, expression)                                                                                    \
    static calve_status name##_real(function_call *call, const value *args, value *out) {                              \
        (void)call;                                                                                                    \
        return out->real = (expression), CALVE_OK;                                                                     \
    }
#define BODIES(name) INEXACT_BODY(name, name##l(EXACT_OF(0))) REAL_BODY(name, name(args[0].real))

// clang-format off
BODIES(sqrt) BODIES(exp) BODIES(sin) BODIES(cos) BODIES(tan) BODIES(asin) BODIES(acos) BODIES(atan)
BODIES(sinh) BODIES(cosh) BODIES(tanh)
INEXACT_BODY(ln, positive_log(EXACT_OF(0)))
INEXACT_BODY(log, log_to_base(EXACT_OF(0), EXACT_OF(1)))
INEXACT_BODY(atan2, angle(EXACT_OF(0), EXACT_OF(1)))
REAL_BODY(ln, log(args[0].real))
REAL_BODY(log, real_log_to_base(args[0].real, args[1].real))
REAL_BODY(atan2, atan2(args[0].real, args[1].real))
REAL_BODY(abs, fabs(args[0].real))
REAL_BODY(ceil, ceil(args[0].real) + 0.0)
REAL_BODY(floor, floor(args[0].real))
REAL_BODY(mod, real_mod(args[0].real, args[1].real))
REAL_BODY(remainder, remainder(args[0].real, args[1].real))
REAL_BODY(power, pow(args[0].real, args[1].real))

#define REAL(name, signature) {#name, signature, &type_double, name##_real, .traits = FUNCTION_NEVER_FAILS}
#define BOTH(name, exact, real) {#name, exact, &type_inexact, .each = name##_exact}, REAL(name, real)
    // clang-format on

    static calve_status nanvl(function_call *call, const value *args, value *out) {
    (void)call;
    *out = args[!args[0].null && isnan(args[0].real)];
    return CALVE_OK;
}

static calve_status first_exact(function_call *call, const value *args, value *out) {
    return args[0].null ? out->null = true, CALVE_OK : function_exact(call, decimal_argument(call, args, 0), out);
}

static const datatype type_whole = {.kind = TYPE_DECIMAL, .precision = TYPE_MAX_PRECISION};

const sql_function number_functions[] = {
    {"round", "n|i", .resolve = rounded_digits, .kernel = round_kernel},
    {"round", "f|i", &type_double, .kernel = round_real_kernel, .traits = FUNCTION_NEVER_FAILS},
    {"trunc", "n|i", .resolve = rounded_digits, .kernel = trunc_kernel},
    {"trunc", "f|i", &type_double, real_to_zero, .traits = FUNCTION_NEVER_FAILS},
    {"ceil", "n", .resolve = rounded_digits, .each = above},
    REAL(ceil, "f"),
    {"floor", "n", .resolve = rounded_digits, .each = below},
    REAL(floor, "f"),
    {"abs", "n", .resolve = same_digits, .each = abs_exact},
    REAL(abs, "f"),
    {"sign", "n", &type_integer, sign_exact, .traits = FUNCTION_NEVER_FAILS},
    {"sign", "f", &type_integer, sign_real, .traits = FUNCTION_NEVER_FAILS},
    {"mod", "nn", .resolve = remainder_digits, .kernel = mod_kernel},
    REAL(mod, "ff"),
    {"remainder", "nn", .resolve = remainder_digits, .each = remainder_exact},
    REAL(remainder, "ff"),
    {"power", "nn", .resolve = power_digits, .each = power_exact},
    REAL(power, "ff"),
    {"nanvl", "nn", .resolve = same_digits, .each = first_exact, .traits = FUNCTION_SEES_NULLS},
    {"nanvl", "ff", &type_double, nanvl, .traits = FUNCTION_SEES_NULLS | FUNCTION_NEVER_FAILS},
    {"bitand", "nn", &type_whole, .each = bitand},
    {"width_bucket", "nnni", &type_integer, .each = width_bucket},
    BOTH(sqrt, "n", "f"),
    BOTH(exp, "n", "f"),
    BOTH(ln, "n", "f"),
    BOTH(log, "nn", "ff"),
    BOTH(sin, "n", "f"),
    BOTH(cos, "n", "f"),
    BOTH(tan, "n", "f"),
    BOTH(asin, "n", "f"),
    BOTH(acos, "n", "f"),
    BOTH(atan, "n", "f"),
    BOTH(atan2, "nn", "ff"),
    BOTH(sinh, "n", "f"),
    BOTH(cosh, "n", "f"),
    BOTH(tanh, "n", "f"),
    {0},
};
