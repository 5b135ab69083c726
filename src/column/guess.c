#include "column/guess.h"

#include "column/ascii.h"
#include "column/moment.h"
#include "column/number.h"
#include "column/spelling.h"

enum {
    SEEN_TEXT = 1 << 0,
    SEEN_BOOLEAN = 1 << 1,
    SEEN_DATE = 1 << 2,
    SEEN_TIMESTAMP = 1 << 3,
    SEEN_ZONED = 1 << 4,
    SEEN_INTEGER = 1 << 5,
    SEEN_HUGE = 1 << 6,       /* an integer past 64 bits */
    SEEN_FIXED = 1 << 7,      /* 1.5 */
    SEEN_EXPONENT = 1 << 8,   /* 1.5e3 or 1e-3 */
    SEEN_CODE = 1 << 9,       /* 1E3, which is a number only beside others that are clearly no codes */
    SEEN_SPECIAL = 1 << 10,   /* NaN or Inf, which is a number only beside others */
    SEEN_NO_DOUBLE = 1 << 11, /* a number that a double would change */
    SEEN_DOUBTFUL = 1 << 12,  /* 555 123 456, which is an integer only beside clear numbers */

    ANY_EXACT = SEEN_INTEGER | SEEN_DOUBTFUL | SEEN_HUGE | SEEN_FIXED | SEEN_NO_DOUBLE,
    ANY_DOUBLE = SEEN_INTEGER | SEEN_DOUBTFUL | SEEN_HUGE | SEEN_FIXED | SEEN_EXPONENT | SEEN_CODE | SEEN_SPECIAL,
};

/* A decimal gets 18 digits while its values use at most 14 of them, since later loads must fit it too. */
enum { NARROW_PRECISION = 18, NARROW_DIGITS_USED = 14 };

static bool only(uint32_t seen, uint32_t kinds) { return seen && !(seen & ~kinds); }

static uint32_t number_kind(const numeral *n, bool is_number) {
    if (n->sign == '+' || (n->whole.size > 1 && n->whole.data[0] == '0') || (n->has_point && !n->fraction.size))
        return SEEN_TEXT;
    if (n->has_exponent) return is_number || n->has_point || n->exponent_signed ? SEEN_EXPONENT : SEEN_CODE;
    if (n->has_point) return SEEN_FIXED;
    if (n->sign && n->whole.data[0] == '0' && !is_number) return SEEN_TEXT;
    int128 unused;
    bool fits = n->whole.size < 19 || number_from_numeral(n, &(datatype){.kind = TYPE_LONG}, &unused) == FITS;
    return fits ? SEEN_INTEGER : SEEN_HUGE;
}

static uint32_t moment_kind(const moment *m) {
    return m->loose ? SEEN_TEXT : m->zoned ? SEEN_ZONED : m->has_time ? SEEN_TIMESTAMP : SEEN_DATE;
}

/* Under the user's own mask, 31/02/2024 is a bad date rather than text. */
static uint32_t classify_moment(const text_spelling *s, span text) {
    moment m;
    int64_t unused;
    const datatype widest = {.kind = TYPE_TIMESTAMPTZ};
    verdict v = spelling_moment(s, text, &widest, &m);
    if (v == FITS) v = moment_fit(&m, &widest, &unused);
    return v == FITS || (v == MISFIT_DAY && s->format) ? moment_kind(&m) : SEEN_TEXT;
}

/* The guess from one value. Trying it as a double is the costly part. */
static type_guess classify(const text_spelling *s, span text, bool try_double) {
    if (s->loose) text = spelling_trim(s, text);
    if (!text.size) return (type_guess){0};
    respelled plain;
    numeral n;
    if (spelling_plain_number(s, text, &plain) && !plain.code && numeral_parse(plain.text, &n)) {
        size_t whole = n.whole.size == 1 && n.whole.data[0] == '0' ? 0 : n.whole.size;
        uint32_t seen = number_kind(&n, s->numerals);
        if (plain.doubtful) seen = seen == SEEN_INTEGER ? SEEN_DOUBTFUL : SEEN_TEXT;
        if (try_double && !numeral_survives_double(&n, plain.text)) seen |= SEEN_NO_DOUBLE;
        return (type_guess){seen, (uint8_t)MIN(whole, UINT8_MAX), (uint8_t)MIN(n.fraction.size, UINT8_MAX)};
    }
    if (ascii_is_word(text, "true") || ascii_is_word(text, "false")) return (type_guess){.seen = SEEN_BOOLEAN};
    if (s->numerals && number_is_special(text)) return (type_guess){.seen = SEEN_EXPONENT};
    return (type_guess){.seen = number_is_special(text) ? SEEN_SPECIAL : classify_moment(s, text)};
}

void guess_add(type_guess *g, const text_spelling *s, span text) {
    if (g->seen & SEEN_TEXT) return;
    type_guess one = classify(s, text, !(g->seen & SEEN_NO_DOUBLE));
    guess_merge(g, &one);
}

void guess_merge(type_guess *g, const type_guess *other) {
    g->seen |= other->seen;
    g->whole_digits = MAX(g->whole_digits, other->whole_digits);
    g->scale = MAX(g->scale, other->scale);
}

/* The scale rises in steps, because each rise may cost a load a restart. */
static datatype decimal_for(const type_guess *g) {
    static const uint8_t steps[] = {0, 1, 2, 3, 4, 6, 9, 12, 18, 24, TYPE_MAX_PRECISION};
    size_t step = 0;
    while (steps[step] < g->scale) step++;
    int scale = MIN(steps[step], TYPE_MAX_PRECISION - g->whole_digits);
    bool narrow = g->whole_digits + scale <= NARROW_DIGITS_USED;
    return (datatype){
        .kind = TYPE_DECIMAL, .precision = narrow ? NARROW_PRECISION : TYPE_MAX_PRECISION, .scale = (int8_t)scale};
}

static type_kind kind_for(const type_guess *g) {
    uint32_t seen = g->seen;
    if (seen == SEEN_BOOLEAN) return TYPE_BOOL;
    if (seen == SEEN_DATE) return TYPE_DATE;
    if (only(seen, SEEN_DATE | SEEN_ZONED)) return TYPE_TIMESTAMPTZ;
    if (only(seen, SEEN_DATE | SEEN_TIMESTAMP)) return TYPE_TIMESTAMP;
    if (only(seen, SEEN_DOUBTFUL | SEEN_NO_DOUBLE)) return TYPE_STRING;
    if (only(seen, SEEN_INTEGER | SEEN_DOUBTFUL | SEEN_NO_DOUBLE)) return TYPE_LONG;
    if (only(seen, ANY_EXACT) && g->whole_digits + g->scale <= TYPE_MAX_PRECISION) return TYPE_DECIMAL;
    bool clearly_real = (seen & (SEEN_FIXED | SEEN_EXPONENT)) || ((seen & SEEN_INTEGER) && (seen & SEEN_SPECIAL));
    return only(seen, ANY_DOUBLE) && clearly_real ? TYPE_DOUBLE : TYPE_STRING;
}

datatype guess_result(const type_guess *g) {
    type_kind kind = kind_for(g);
    return kind == TYPE_DECIMAL ? decimal_for(g) : (datatype){.kind = kind};
}

static int digits_allowed(const datatype *t) {
    return t->precision == NARROW_PRECISION ? NARROW_DIGITS_USED : t->precision;
}

int128 guess_limit(const datatype *t) {
    return t->kind == TYPE_DECIMAL ? power_of_ten(digits_allowed(t)) - 1 : number_limit(t);
}

bool guess_keeps(const datatype *t, const text_spelling *s, span text) {
    type_guess one = classify(s, text, t->kind == TYPE_DOUBLE);
    if (!one.seen) return true;
    switch (t->kind) {
    case TYPE_BOOL: return one.seen == SEEN_BOOLEAN;
    case TYPE_LONG: return only(one.seen, SEEN_INTEGER | SEEN_DOUBTFUL);
    case TYPE_DECIMAL:
        return only(one.seen, ANY_EXACT) && one.scale <= t->scale && one.whole_digits + t->scale <= digits_allowed(t);
    case TYPE_DOUBLE: return only(one.seen, ANY_DOUBLE);
    default: return true;
    }
}

bool guess_keeps_moment(const datatype *t, const moment *m) {
    uint32_t timed = t->kind == TYPE_TIMESTAMP ? SEEN_TIMESTAMP : t->kind == TYPE_TIMESTAMPTZ ? SEEN_ZONED : 0;
    return only(moment_kind(m), SEEN_DATE | timed);
}
