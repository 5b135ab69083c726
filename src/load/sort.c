/* A key is read as a string of 64-bit words that order as unsigned numbers. Rows are radix-sorted by the leading bits
 * in which a word differs, and each stretch that still ties goes on a stack to be sorted by the bits that follow. */
#include "load/sort.h"

#include <math.h>

#define SIGN_BIT (UINT64_C(1) << 63)
enum { DIGIT_BITS = 11, SORTED_BITS = 3 * DIGIT_BITS, ROW_BITS = 64 - SORTED_BITS, FEW_ROWS = 48 };
enum { STRING_WORD_BYTES = 7 }; /* the eighth byte tells how many are left, so that "a" sorts before "a\0" */

static inline uint64_t real_word(double v) {
    if (isnan(v)) return UINT64_MAX;
    uint64_t bits = load_u64(&v);
    return bits ^ ((uint64_t)((int64_t)bits >> 63) | SIGN_BIT);
}

static inline span bytes_of(const column *c, size_t row) {
    return c->width ? (span){(const char *)c->values + row * c->width, c->width} : column_bytes(c, row);
}

static inline uint64_t string_word(span text, size_t from) {
    if (from >= text.size) return 0;
    size_t left = text.size - from;
    uint64_t kept = ~(UINT64_MAX >> 8 * MIN(left, STRING_WORD_BYTES));
    return (__builtin_bswap64(load_u64(text.data + from)) & kept) | MIN(left, STRING_WORD_BYTES + 1);
}

/* Word 0 of a key tells NULL from the rest, and its value follows. */
static void read_words(const column *c, size_t word, const uint32_t *rows, size_t count, uint64_t *restrict out) {
    const void *values = c->values;
#define EACH(expression)                                                                                               \
    for (size_t i = 0; i < count; i++) out[i] = (expression)
    if (word == 0) {
        EACH(c->valid[rows[i]]);
    } else if (value_member_of(c->type) == VALUE_BYTES) {
        EACH(string_word(bytes_of(c, rows[i]), (word - 1) * STRING_WORD_BYTES));
    } else if (value_member_of(c->type) == VALUE_REAL) {
        EACH(real_word(c->width == 4 ? ((const float *)values)[rows[i]] : ((const double *)values)[rows[i]]));
    } else if (c->width == 16) {
        EACH(word == 1 ? (uint64_t)(column_decimal(c, rows[i]) >> 64) ^ SIGN_BIT
                       : (uint64_t)column_decimal(c, rows[i]));
    } else if (c->width == 8) {
        EACH(((const uint64_t *)values)[rows[i]] ^ SIGN_BIT);
    } else {
        EACH(c->width == 4 ? ((const uint32_t *)values)[rows[i]] ^ 0x80000000U : ((const uint8_t *)values)[rows[i]]);
    }
#undef EACH
}

typedef struct {
    uint32_t first, count, key, word;
} stretch;

typedef struct {
    const batch *keys;
    uint32_t *rows;
    uint64_t *items, *spare;
    buffer stack;
} sorter;

static void push_key(sorter *s, stretch tied, uint32_t key) {
    if (key == s->keys->count) return;
    tied.key = key;
    tied.word = s->keys->columns[key].valid ? 0 : 1;
    buffer_append(&s->stack, &tied, sizeof tied);
}

/* The rows of the stretch are equal in its word, so what follows that word decides. */
static void push_following(sorter *s, stretch tied) {
    const column *c = &s->keys->columns[tied.key];
    uint32_t row = s->rows[tied.first];
    bool more = tied.word == 0 ? c->valid[row]
                : value_member_of(c->type) == VALUE_BYTES
                    ? bytes_of(c, row).size > (size_t)tied.word * STRING_WORD_BYTES
                    : tied.word == 1 && c->width == 16;
    if (!more) return push_key(s, tied, tied.key + 1);
    tied.word++;
    buffer_append(&s->stack, &tied, sizeof tied);
}

static void insertion_sort(uint64_t *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint64_t item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1] > item; at--) items[at] = items[at - 1];
        items[at] = item;
    }
}

/* Sorts by the `bits` bits above the row number, and gives the array that holds the result. */
static const uint64_t *radix_sort(uint64_t *items, uint64_t *spare, size_t count, unsigned bits) {
    if (count <= FEW_ROWS) return insertion_sort(items, count), items;
    unsigned widest = count < 1024 ? 8 : DIGIT_BITS, passes = (bits + widest - 1) / widest;
    unsigned digit_bits = (bits + passes - 1) / passes, mask = (1U << digit_bits) - 1;
    for (unsigned shift = ROW_BITS; shift < ROW_BITS + bits; shift += digit_bits) {
        uint32_t next[1 << DIGIT_BITS];
        memset(next, 0, sizeof *next << digit_bits);
        for (size_t i = 0; i < count; i++) next[items[i] >> shift & mask]++;
        for (uint32_t digit = 0, position = 0; digit <= mask; digit++) {
            uint32_t size = next[digit];
            next[digit] = position;
            position += size;
        }
        for (size_t i = 0; i < count; i++) spare[next[items[i] >> shift & mask]++] = items[i];
        uint64_t *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}

static void sort_stretch(sorter *s, stretch part) {
    uint32_t *rows = s->rows + part.first;
    uint64_t *items = s->items, low = UINT64_MAX, high = 0;
    const column *c = &s->keys->columns[part.key];
    read_words(c, part.word, rows, part.count, items);
    for (size_t i = 0; i < part.count; i++) low = MIN(low, items[i]), high = MAX(high, items[i]);
    if (low == high) return push_following(s, part);

    unsigned bits = 64 - (unsigned)__builtin_clzll(high - low), dropped = bits - MIN(bits, SORTED_BITS);
    for (size_t i = 0; i < part.count; i++) items[i] = (items[i] - low) >> dropped << ROW_BITS | rows[i];
    const uint64_t *sorted = radix_sort(items, s->spare, part.count, bits - dropped);
    for (size_t i = 0; i < part.count; i++) rows[i] = sorted[i] & ((1U << ROW_BITS) - 1);

    bool last_word = part.word > 0 && c->width <= 8 && value_member_of(c->type) != VALUE_BYTES;
    if (!dropped && last_word && part.key + 1 == s->keys->count) return;
    for (uint32_t start = 0, end = 1; start < part.count; start = end++) {
        while (end < part.count && (sorted[start] ^ sorted[end]) >> ROW_BITS == 0) end++;
        if (end - start == 1) continue;
        stretch tied = {part.first + start, end - start, part.key, part.word};
        if (dropped) {
            buffer_append(&s->stack, &tied, sizeof tied);
        } else {
            push_following(s, tied);
        }
    }
}

uint32_t *sort_rows(const batch *keys, arena *a) {
    sorter s = {.keys = keys, .rows = arena_padded(a, keys->rows, sizeof *s.rows)};
    arena_mark mark = arena_here(a);
    s.items = arena_padded(a, keys->rows, sizeof *s.items);
    s.spare = arena_padded(a, keys->rows, sizeof *s.spare);
    if (!s.rows || !s.items || !s.spare) return NULL;
    for (uint32_t i = 0; i < keys->rows; i++) s.rows[i] = i;
    if (keys->rows > 1) push_key(&s, (stretch){.count = (uint32_t)keys->rows}, 0);
    while (s.stack.size && !s.stack.failed) {
        stretch part;
        s.stack.size -= sizeof part;
        memcpy(&part, s.stack.data + s.stack.size, sizeof part);
        sort_stretch(&s, part);
    }
    bool failed = s.stack.failed;
    buffer_free(&s.stack);
    arena_rewind(a, mark);
    return failed ? NULL : s.rows;
}

int sort_compare_rows(const batch *a, size_t row_a, const batch *b, size_t row_b) {
    for (size_t i = 0; i < a->count; i++) {
        value x = column_value(&a->columns[i], row_a), y = column_value(&b->columns[i], row_b);
        int order = value_compare(a->columns[i].type, &x, &y);
        if (order) return order;
    }
    return 0;
}

static uint64_t string_hint(span text, span prefix) {
    int order = span_compare((span){text.data, MIN(text.size, prefix.size)}, prefix);
    return order < 0 ? 0 : order > 0 ? UINT64_MAX : string_word(text, prefix.size);
}

void sort_hints(const column *c, span prefix, size_t first, size_t count, uint64_t *restrict out) {
    const void *values = c->width ? (const char *)c->values + first * c->width : NULL;
    value_member member = value_member_of(c->type);
#define EACH(expression)                                                                                               \
    for (size_t i = 0; i < count; i++) out[i] = (expression)
    if (member == VALUE_BYTES) {
        EACH(string_hint(bytes_of(c, first + i), prefix));
    } else if (member == VALUE_REAL) {
        EACH(real_word(c->width == 4 ? ((const float *)values)[i] : ((const double *)values)[i]));
    } else if (member == VALUE_WIDE && c->width == 16) {
        EACH(real_word((double)column_decimal(c, first + i)));
    } else if (member == VALUE_WIDE) {
        EACH(real_word((double)((const int64_t *)values)[i]));
    } else if (c->width == 8) {
        EACH(((const uint64_t *)values)[i] ^ SIGN_BIT);
    } else {
        EACH(c->width == 4 ? ((const uint32_t *)values)[i] ^ 0x80000000U : ((const uint8_t *)values)[i]);
    }
    if (c->valid) EACH(out[i] * c->valid[first + i]);
#undef EACH
}

span sort_common_prefix(const column *c) {
    span prefix = {0};
    for (size_t i = 0; value_member_of(c->type) == VALUE_BYTES && i < c->rows; i++) {
        if (column_is_null(c, i)) continue;
        span text = bytes_of(c, i);
        if (!prefix.data) prefix = text;
        size_t same = 0;
        while (same < MIN(prefix.size, text.size) && prefix.data[same] == text.data[same]) same++;
        prefix.size = same;
    }
    return prefix;
}
