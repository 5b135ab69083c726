/* Numbers of the form -123.45, a word at a time: those too long for the vector code, or all where that cannot run. */
#include "column/text_numbers.h"

#include "base/cpu.h"
#include "column/guess.h"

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

/* Reads up to 19 digits. */
ALWAYS_INLINE bool read_plain(span text, bool guessed, plain_number *n) {
    const char *end = text.data + text.size;
    *n = (plain_number){.negative = text.data[0] == '-'};
    const char *first = text.data + n->negative, *at = take_digits(first, end, &n->digits);
    size_t whole = (size_t)(at - first);
    if (at + 1 < end && *at == '.') {
        n->places = (size_t)(end - at - 1);
        at = take_digits(at + 1, end, &n->digits);
    }
    if (guessed && ((*first == '0' && whole > 1) || (n->negative && !n->digits))) return false;
    return at == end && whole + n->places - 1 < 19;
}

#ifdef __x86_64__
#define RAN_AVX2(call) (cpu_active >= CPU_AVX2 && ((call), true))
#else
#define RAN_AVX2(call) false
#endif

void text_read_exact(const text_cells *cells, const datatype *t, bool guessed, void *slots, uint8_t *states) {
    int128 limit = t->whole_zeros ? 0 : guessed ? guess_limit(t) : number_limit(t);
    number_rules rules = {(uint64_t)MIN(limit, INT64_MAX), (uint64_t)t->scale, t->kind == TYPE_INT, guessed};
    if (!RAN_AVX2(text_read_exact_avx2(cells, rules, slots, states)))
        text_leave_pending(cells, rules.small ? 4 : 8, slots, states);
    size_t count = cells->count;
    for (size_t i = builder_next_pending(states, 0, count); i < count; i = builder_next_pending(states, i + 1, count)) {
        plain_number n;
        if (read_plain(text_cell(cells, i), guessed, &n) && plain_to_exact(n, true, rules, slots, i))
            states[i] = ROW_DONE;
    }
}

void text_read_doubles(const text_cells *cells, bool guessed, double *slots, uint8_t *states) {
    if (!RAN_AVX2(text_read_doubles_avx2(cells, guessed, slots, states))) text_leave_pending(cells, 8, slots, states);
}
