/* Numbers of the form -123.45, a word at a time: those too long for the vector code, or all where that cannot run. */
#include "column/text_numbers.h"

#include "base/cpu.h"
#include "column/ascii.h"
#include "column/guess.h"
#include "column/spelling.h"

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
    if (at != end) return false;
    size_t digits = whole + n->places;
    if (digits > 19 && whole == 1 && *first == '0') {
        digits--;
        for (const char *zero = first + 2; zero < first + 5 && *zero == '0'; zero++) digits--;
    }
    return digits - 1 < 19;
}

#ifdef __x86_64__
#define RAN_AVX2(call) (cpu_active >= CPU_AVX2 && ((call), true))
#else
#define RAN_AVX2(call) false
#endif

/* Leaves in `text` the plain spelling that was read, which may be in `room`. */
ALWAYS_INLINE bool read_spelled(span *text, const text_style *style, respelled *room, plain_number *n) {
    const text_spelling *s = &style->spelling;
    if (!spelling_doubts_points(s) && read_plain(*text, style->guessed, n)) return true;
    if (!spelling_loose_number(s, ascii_trim(*text), room) || room->code || room->doubtful) return false;
    return read_plain(*text = room->text, style->guessed, n);
}

/* Whether the vector code would be wasted, going by a few cells: it reads a sign and 16 characters. */
static bool are_long(const text_cells *cells) {
    size_t count = MIN(cells->count, 8), longer = 0;
    for (size_t i = 0; i < count; i++) longer += text_cell(cells, i).size > 16;
    return 2 * longer > count;
}

void text_read_exact(const text_cells *cells, const datatype *t, const text_style *style, void *slots,
                     uint8_t *states) {
    int128 limit = t->whole_zeros ? 0 : style->guessed ? guess_limit(t) : number_limit(t);
    number_rules rules = {(uint64_t)MIN(limit, INT64_MAX), (uint64_t)t->scale, t->kind == TYPE_INT, style->guessed};
    /* Without a scale, the vector code reads no point. */
    if ((t->scale && spelling_doubts_points(&style->spelling)) || are_long(cells) ||
        !RAN_AVX2(text_read_exact_avx2(cells, rules, slots, states)))
        text_leave_pending(cells, rules.small ? 4 : 8, slots, states);
    if (text_may_be_wide(t)) return;
    size_t count = cells->count;
    respelled room;
    for (size_t i = builder_next_pending(states, 0, count); i < count; i = builder_next_pending(states, i + 1, count)) {
        span text = text_cell(cells, i);
        plain_number n;
        if (read_spelled(&text, style, &room, &n) && plain_to_exact(n, true, rules, slots, i)) states[i] = ROW_DONE;
    }
}

bool text_read_wide(text_builder *b, const text_cells *cells, const text_style *style) {
    const datatype *t = b->column.type;
    uint8_t *states = builder_states(b);
    size_t count = cells->count, scale = (size_t)t->scale;
    respelled room;
    for (size_t i = builder_next_pending(states, 0, count); i < count; i = builder_next_pending(states, i + 1, count)) {
        span text = text_cell(cells, i);
        plain_number n;
        if (!read_spelled(&text, style, &room, &n) || n.places > scale) continue;
        size_t shift = scale - n.places, most_digits = t->precision - shift;
        if (most_digits < COUNT_OF(powers_of_ten) && n.digits >= powers_of_ten[most_digits]) continue;
        int128 size = n.digits * power_of_ten((int)shift), number = n.negative ? -size : size;
        if (b->column.width == sizeof number) {
            memcpy((char *)builder_slots(b) + i * sizeof number, &number, sizeof number);
            states[i] = ROW_DONE;
        } else if (!builder_set(b, i, count, &(value){.wide = number})) {
            return false;
        }
    }
    return true;
}

/* True only if the digits are the shortest of their nearest double: none of their length are closer to it, and no
 * shorter ones lie within half a step of it. All is scaled by 10^places * 2^shift, which makes it whole. */
static bool are_shortest(plain_number n, double nearest) {
    while (n.places && n.digits % 10 == 0) n.digits /= 10, n.places--;
    if (n.digits < powers_of_ten[15]) return true;
    uint64_t bits = load_u64(&nearest), mantissa = (bits & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1) << 52;
    int shift = 1075 - (int)(bits >> 52 & 0x7ff) - (int)n.places;
    if (shift < 0 || shift > 60) return false;
    uint64_t step = (uint64_t)(power_of_ten((int)n.places) >> n.places);
    int128 exact = (int128)mantissa * step, unit = (int128)1 << shift;
    int128 error = exact - n.digits * unit, below = (n.digits - n.digits % 10) * unit;
    return 2 * error < unit && -2 * error < unit && 2 * (exact - below) > step &&
           2 * (below + 10 * unit - exact) > step;
}

void text_read_doubles(const text_cells *cells, const text_style *style, double *slots, uint8_t *states) {
    if (spelling_doubts_points(&style->spelling) || are_long(cells) ||
        !RAN_AVX2(text_read_doubles_avx2(cells, style->guessed, slots, states)))
        text_leave_pending(cells, 8, slots, states);
    size_t count = cells->count;
    respelled room;
    for (size_t i = builder_next_pending(states, 0, count); i < count; i = builder_next_pending(states, i + 1, count)) {
        span text = text_cell(cells, i);
        plain_number n;
        double nearest;
        if (!read_spelled(&text, style, &room, &n)) continue;
        if (plain_to_double(n, true, &nearest) ||
            (real_parse(text.data, text.size, false, &nearest) && (!style->guessed || are_shortest(n, nearest))))
            slots[i] = nearest, states[i] = ROW_DONE;
    }
}
