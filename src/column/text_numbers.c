/* Numbers of the form -123.45. The short ones go straight to their slots where there is vector code. The others become
 * digits and a power of ten first, a word at a time where the vector code cannot read them. */
#include "column/text_numbers.h"

#include "base/cpu.h"
#include "column/ascii.h"
#include "column/guess.h"
#include "column/spelling.h"

#include <math.h>

/* Adds the digits at `at` to the end of `number`, which may wrap around, and returns where they stop. */
ALWAYS_INLINE const char *take_digits(const char *at, const char *end, uint64_t *number) {
    for (;;) {
        uint64_t word = load_u64(at) ^ EACH_BYTE('0'), marks = word_non_digits(word);
        size_t digits = marks ? (size_t)__builtin_ctzll(marks) / 8 : 8, left = (size_t)(end - at);
        digits = MIN(digits, left);
        *number = *number * powers_of_ten[digits] + word_value(word << (32 - 4 * digits) << (32 - 4 * digits));
        at += digits;
        if (digits < 8) return at;
    }
}

/* Reads up to 19 digits, after perhaps 0.000. */
ALWAYS_INLINE bool read_plain(span text, bool guessed, real_digits *n) {
    const char *end = text.data + text.size;
    *n = (real_digits){.negative = text.data[0] == '-'};
    const char *first = text.data + n->negative, *at = take_digits(first, end, &n->digits);
    size_t whole = (size_t)(at - first), places = 0;
    if (at + 1 < end && *at == '.') {
        places = (size_t)(end - at - 1);
        at = take_digits(at + 1, end, &n->digits);
    }
    n->exponent = -(int32_t)places;
    if (guessed && ((*first == '0' && whole > 1) || (n->negative && !n->digits))) return false;
    if (at != end) return false;
    size_t digits = whole + places;
    if (digits > 19 && whole == 1 && *first == '0') {
        digits--;
        for (const char *zero = first + 2; zero < first + 5 && *zero == '0'; zero++) digits--;
    }
    return digits - 1 < 19;
}

/* The call's result where it can run, and else false. */
#ifdef __x86_64__
#define WITH_AVX2(call) (cpu_active >= CPU_AVX2 && (call))
#else
#define WITH_AVX2(call) (false && (call))
#endif

static number_rules rules_of(const datatype *t, const text_style *style) {
    int128 limit = t->whole_zeros ? 0 : style->guessed ? guess_limit(t) : number_limit(t);
    return (number_rules){(uint64_t)MIN(limit, INT64_MAX), (uint64_t)t->scale, t->kind == TYPE_INT, style->guessed};
}

static digit_syntax syntax_of(const datatype *t) {
    bool wide = t->kind == TYPE_DECIMAL && t->precision > 18 && !t->whole_zeros;
    return type_is_real(t) ? DIGITS_REAL : wide ? DIGITS_WIDE : DIGITS_NARROW;
}

/* Without a scale, the code for short numbers reads no point. */
static bool read_short(const text_cells *cells, const datatype *t, const text_style *style, void *slots,
                       uint8_t *states) {
    if (cells->count < SHORT_GROUP || ((type_is_real(t) || t->scale) && spelling_doubts_points(&style->spelling)))
        return false;
    if (type_is_real(t))
        return t->kind == TYPE_DOUBLE && WITH_AVX2(text_read_doubles_avx2(cells, style->guessed, slots, states));
    return WITH_AVX2(text_read_exact_avx2(cells, rules_of(t, style), slots, states));
}

void text_read_short_numbers(const text_cells *cells, const datatype *t, const text_style *style, void *slots,
                             uint8_t *states) {
    if (!read_short(cells, t, style, slots, states)) text_leave_pending(cells, text_slot_bytes(t), slots, states);
}

ALWAYS_INLINE bool read_spelled(span text, const text_style *style, real_digits *n) {
    const text_spelling *s = &style->spelling;
    if (!spelling_doubts_points(s) && read_plain(text, style->guessed, n)) return true;
    respelled plain;
    return spelling_loose_number(s, ascii_trim(text), &plain) && !plain.code && !plain.doubtful &&
           read_plain(plain.text, style->guessed, n);
}

/* Leaves in the run only the rows that could be read. */
static void read_digits(const text_cells *cells, digit_syntax syntax, const text_style *style, digit_run *run) {
    bool tried = cpu_active >= CPU_AVX2 && !spelling_doubts_points(&style->spelling);
    if (tried && WITH_AVX2(text_read_digits_avx2(cells, syntax, style->guessed, run))) return;
    size_t kept = 0;
    for (size_t i = 0; i < run->count; i++) {
        if (!tried || run->numbers[i].exponent == UNREAD) {
            if (!read_spelled(text_cell(cells, run->rows[i]), style, &run->numbers[i])) continue;
            run->highs[i] = 0;
        }
        if (kept != i)
            run->rows[kept] = run->rows[i], run->numbers[kept] = run->numbers[i], run->highs[kept] = run->highs[i];
        kept++;
    }
    run->count = kept;
}

static void put_narrow(const digit_run *run, number_rules rules, void *slots, uint8_t *states) {
    for (size_t i = 0, count = run->count; i < count; i++) {
        real_digits n = run->numbers[i];
        uint64_t shift = rules.scale + (uint64_t)n.exponent, size, sign = -(uint64_t)n.negative;
        if (shift >= COUNT_OF(powers_of_ten) || __builtin_mul_overflow(n.digits, powers_of_ten[shift], &size) ||
            size > rules.limit)
            continue;
        uint32_t row = run->rows[i];
        if (rules.small)
            ((int32_t *)slots)[row] = (int32_t)((size ^ sign) - sign);
        else
            ((int64_t *)slots)[row] = (int64_t)((size ^ sign) - sign);
        states[row] = ROW_DONE;
    }
}

static bool put_wide(const digit_run *run, text_builder *b, size_t cells) {
    const size_t scale = (size_t)b->column.type->scale, precision = b->column.type->precision;
    const uint128 bound = (uint128)power_of_ten((int)precision);
    uint8_t *states = builder_states(b);
    char *slots = builder_slots(b);
    bool is_wide = b->column.width == sizeof(int128);
    for (size_t i = 0, count = run->count; i < count; i++) {
        real_digits n = run->numbers[i];
        uint128 size = (uint128)run->highs[i] << 64 | n.digits;
        size_t shift = scale + (size_t)n.exponent, row = run->rows[i];
        if (LIKELY(!shift) ? size >= bound : shift > scale || size >= (uint128)power_of_ten((int)(precision - shift)))
            continue;
        if (shift) size *= (uint128)power_of_ten((int)shift);
        int128 sign = -(int128)n.negative, number = ((int128)size ^ sign) - sign;
        states[row] = ROW_DONE;
        if (is_wide) {
            memcpy(slots + row * sizeof number, &number, sizeof number);
        } else if (number == (int64_t)number) {
            ((int64_t *)slots)[row] = (int64_t)number;
        } else {
            if (!builder_set(b, row, cells, &(value){.wide = number})) return false;
            slots = builder_slots(b), is_wide = true;
        }
    }
    return true;
}

/* Past these, a power of five overflows below, and a double may have fewer than 15 digits. */
enum { MOST_CHECKED_PLACES = 22, SAFE_EXPONENT = 280 };

/* True only if the digits are the shortest of their nearest double: none of their length are closer to it, and no
 * shorter ones lie within half a step of it. All is scaled by 10^places * 2^shift, which makes it whole. */
static bool are_shortest(real_digits n, double nearest) {
    while (n.exponent < 0 && n.digits % 10 == 0) n.digits /= 10, n.exponent++;
    if (n.digits < powers_of_ten[15]) return n.exponent > -SAFE_EXPONENT && n.exponent < SAFE_EXPONENT;
    uint64_t bits = load_u64(&nearest), mantissa = (bits & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1) << 52;
    int places = -n.exponent, shift = 1075 - (int)(bits >> 52 & 0x7ff) - places;
    if (places < 0 || places > MOST_CHECKED_PLACES || shift < 0 || shift > 60) return false;
    uint64_t step = (uint64_t)(power_of_ten(places) >> places);
    int128 exact = (int128)mantissa * step, unit = (int128)1 << shift;
    int128 error = exact - n.digits * unit, below = (n.digits - n.digits % 10) * unit;
    return 2 * error < unit && -2 * error < unit && 2 * (exact - below) > step &&
           2 * (below + 10 * unit - exact) > step;
}

static void put_reals(const digit_run *run, bool single, bool guessed, void *slots, uint8_t *states) {
    double nearest[DIGIT_RUN];
    real_nearest(run->numbers, run->count, single, nearest);
    for (size_t i = 0, count = run->count; i < count; i++) {
        if (isnan(nearest[i]) || (guessed && !are_shortest(run->numbers[i], nearest[i]))) continue;
        uint32_t row = run->rows[i];
        if (single)
            ((float *)slots)[row] = (float)nearest[i];
        else
            ((double *)slots)[row] = nearest[i];
        states[row] = ROW_DONE;
    }
}

bool text_read_long_numbers(text_builder *b, const text_cells *cells, const text_style *style) {
    const datatype *t = b->column.type;
    uint8_t *states = builder_states(b);
    digit_run run;
    for (size_t from = 0; (from = builder_next_pending(states, from, cells->count)) < cells->count;) {
        size_t end = MIN(from + DIGIT_RUN, cells->count);
        run.count = builder_list_pending(states, from, end, run.rows);
        read_digits(cells, syntax_of(t), style, &run);
        if (type_is_real(t))
            put_reals(&run, t->kind == TYPE_FLOAT, style->guessed, builder_slots(b), states);
        else if (syntax_of(t) == DIGITS_NARROW)
            put_narrow(&run, rules_of(t, style), builder_slots(b), states);
        else if (!put_wide(&run, b, cells->count))
            return false;
        from = end;
    }
    return true;
}
