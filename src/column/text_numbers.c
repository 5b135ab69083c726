/* Numbers of the form -123.45: those of up to eight characters as vectors, and longer ones a word at a time. */
#include "base/cpu.h"
#include "column/guess.h"
#include "column/number.h"
#include "column/text_kernels.h"

typedef struct {
    uint64_t limit; /* the greatest size of a value, unscaled */
    uint64_t scale;
    bool guessed; /* refuses a leading zero and a negative zero */
} number_rules;

enum { MINUS = '-' ^ '0', POINT = '.' ^ '0' };

ALWAYS_INLINE uint64_t bytes_set(uint64_t mask) {
    uint64_t sum = mask & EACH_BYTE(1);
    sum += sum >> 32;
    sum += sum >> 16;
    return (sum + (sum >> 8)) & 0xff;
}

/* Returns whether the cell was read, as 0 or 1. `scaled` is a constant: whether the type has decimal places. */
ALWAYS_INLINE uint64_t read_short(uint64_t word, uint64_t size, number_rules rules, bool scaled, int64_t *out) {
    word ^= EACH_BYTE('0');
    uint64_t ok = size <= 8, negative = (word & 0xff) == MINUS;
    word >>= 8 * negative;
    size -= negative;
    uint64_t leading_zero = (word & 0xff) == 0, whole = size;
    if (scaled) {
        uint64_t cell = ~UINT64_C(0) >> (-8 * size & 63);
        word &= cell;
        uint64_t marks = word_non_digits(word), point = (marks & -marks) >> 7;
        uint64_t at_point = (point << 8) - point, before = (point - 1) & cell;
        whole = bytes_set(before);
        ok &= ((word ^ EACH_BYTE(POINT)) & at_point) == 0;
        ok &= (size != whole + 1) & (size <= whole + 1 + rules.scale) & (whole + rules.scale <= 8) & (size != 0);
        word = ((word & before) | ((word >> 8) & ~before)) << (-8 * (whole + rules.scale) & 63);
    } else {
        ok &= size != 0;
        word <<= -8 * size & 63;
    }
    uint64_t number = word_value(word);
    ok &= (word_non_digits(word) == 0) & (number <= rules.limit);
    ok &= ~((uint64_t)rules.guessed & ((leading_zero & (whole > 1)) | (negative & (number == 0))));
    *out = (int64_t)(((number ^ -negative) + negative) & -ok);
    return ok;
}

ALWAYS_INLINE void read_shorts_as(const text_cells *cells, number_rules rules, bool scaled, bool small, void *slots,
                                  uint8_t *restrict states) {
    const char *base = cells->base;
    for (size_t first = 0; first < cells->count; first += TEXT_BLOCK) {
        size_t count = MIN(cells->count - first, TEXT_BLOCK);
        const uint32_t *restrict starts = cells->starts + first, *restrict ends = cells->ends + first;
        int32_t *restrict ints = (int32_t *)slots + first;
        int64_t *restrict longs = (int64_t *)slots + (small ? 0 : first);
        uint64_t words[TEXT_BLOCK];
        for (size_t i = 0; i < count; i++) words[i] = load_u64(base + starts[i]);
        for (size_t i = 0; i < count; i++) {
            uint32_t size = ends[i] - starts[i];
            int64_t number;
            uint32_t ok = (uint32_t)read_short(words[i], size, rules, scaled, &number);
            if (small)
                ints[i] = (int32_t)number;
            else
                longs[i] = number;
            states[first + i] = (uint8_t)(size ? ROW_PENDING - ok : ROW_NULL);
        }
    }
}

ALWAYS_INLINE void read_shorts_body(const text_cells *cells, number_rules rules, bool small, void *slots,
                                    uint8_t *states) {
    if (small)
        read_shorts_as(cells, rules, false, true, slots, states);
    else if (rules.scale)
        read_shorts_as(cells, rules, true, false, slots, states);
    else
        read_shorts_as(cells, rules, false, false, slots, states);
}
KERNEL_VOID(read_shorts, (const text_cells *cells, number_rules rules, bool small, void *slots, uint8_t *states),
            (cells, rules, small, slots, states))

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

typedef struct {
    uint64_t digits; /* all of them, without the point */
    size_t whole, places;
    bool negative;
} plain_number;

/* Reads up to 19 digits. */
ALWAYS_INLINE bool read_plain(span text, bool guessed, plain_number *n) {
    const char *end = text.data + text.size;
    *n = (plain_number){.negative = text.data[0] == '-'};
    const char *first = text.data + n->negative, *at = take_digits(first, end, &n->digits);
    n->whole = (size_t)(at - first);
    if (at + 1 < end && *at == '.') {
        n->places = (size_t)(end - at - 1);
        at = take_digits(at + 1, end, &n->digits);
    }
    if (guessed && ((*first == '0' && n->whole > 1) || (n->negative && !n->digits))) return false;
    return at == end && n->whole + n->places - 1 < 19;
}

void text_read_exact(const text_cells *cells, const datatype *t, bool guessed, void *slots, uint8_t *states) {
    int128 limit = guessed ? guess_limit(t) : number_limit(t);
    number_rules rules = {(uint64_t)MIN(limit, INT64_MAX), t->kind == TYPE_DECIMAL ? (uint64_t)t->scale : 0, guessed};
    if (t->whole_zeros) rules.limit = 0;
    bool small = t->kind == TYPE_INT;
    read_shorts(cells, rules, small, slots, states);

    size_t count = cells->count;
    for (size_t i = builder_next_pending(states, 0, count); i < count; i = builder_next_pending(states, i + 1, count)) {
        plain_number n;
        uint64_t size;
        if (!read_plain(text_cell(cells, i), guessed, &n) || rules.scale - n.places >= COUNT_OF(powers_of_ten) ||
            __builtin_mul_overflow(n.digits, powers_of_ten[rules.scale - n.places], &size) || size > rules.limit)
            continue;
        int64_t number = n.negative ? -(int64_t)size : (int64_t)size;
        if (small)
            ((int32_t *)slots)[i] = (int32_t)number;
        else
            ((int64_t *)slots)[i] = number;
        states[i] = ROW_DONE;
    }
}

/* Up to 15 digits and their power of ten are exact as doubles, so one division rounds correctly. */
void text_read_doubles(const text_cells *cells, bool guessed, double *slots, uint8_t *states) {
    for (size_t i = 0; i < cells->count; i++) {
        span text = text_cell(cells, i);
        plain_number n;
        if (text.size && text.size <= 18 && read_plain(text, guessed, &n) && n.digits < powers_of_ten[15]) {
            slots[i] = (double)(int64_t)n.digits / real_powers_of_ten[n.places] * (1 - 2 * n.negative);
            states[i] = ROW_DONE;
        } else {
            slots[i] = 0;
            states[i] = text.size ? ROW_PENDING : ROW_NULL;
        }
    }
}
