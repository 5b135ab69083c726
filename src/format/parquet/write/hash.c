/* Coding by hashing, for values that have no cheaper way. Entries stay in the order of first use. */
#include "format/parquet/write/coding.h"
#include "format/parquet/write/hybrid.h"
#include "format/parquet/write/plain.h"

#include <math.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Readers hold a dictionary whole. */
#define MAX_DICTIONARY_BYTES (16 * MIB)

enum { FIRST_CAPACITY = 256 };

/* Open addressing, at most a quarter full, so that a probe seldom meets another value. */
typedef struct {
    uint32_t *slots; /* a code plus one, or 0 */
    unsigned shift;
    size_t mask, count, capacity;
    uint64_t *hashes; /* for each code */
    uint32_t *rows;   /* for each code, where it was first seen */
} table;

static bool table_resize(table *t, size_t capacity, arena *a) {
    unsigned bits = bits_for(4 * capacity - 1);
    t->slots = ARENA_NEW(a, uint32_t, (size_t)1 << bits);
    if (!t->slots) return false;
    t->shift = 64 - bits, t->mask = ((size_t)1 << bits) - 1, t->capacity = capacity;
    for (size_t code = 0; code < t->count; code++) {
        size_t at = t->hashes[code] >> t->shift;
        while (t->slots[at]) at = (at + 1) & t->mask;
        t->slots[at] = (uint32_t)code + 1;
    }
    return true;
}

/* One to one, so numbers with the same hash are the same. */
static uint64_t scramble(uint64_t v) {
    v *= UINT64_C(0x9e3779b97f4a7c15);
    return (v ^ v >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

/* Codes rows from `row` on until a new value finds the table full, and returns where it stopped. `width` is 4 or 8
 * for values that are hashed as numbers, else 0. */
ALWAYS_INLINE size_t table_fill(table *shared, const column *from, size_t width, size_t row, uint32_t *codes) {
    const column c = *from;
    table t = *shared;
    for (; row < c.rows; row++) {
        span v = width ? (span){(const char *)c.values + row * width, width} : plain_identity(&c, row);
        uint64_t hash =
            width ? scramble(width == 4 ? load_u32(v.data) : load_u64(v.data)) : XXH3_64bits(v.data, v.size);
        size_t at = hash >> t.shift;
        uint32_t slot;
        for (; (slot = t.slots[at]); at = (at + 1) & t.mask)
            if (t.hashes[slot - 1] == hash && (width || span_equal(v, plain_identity(&c, t.rows[slot - 1])))) break;
        if (!slot) {
            if (t.count == t.capacity) break;
            t.hashes[t.count] = hash, t.rows[t.count] = (uint32_t)row;
            slot = t.slots[at] = (uint32_t)++t.count;
        }
        codes[row] = slot - 1;
    }
    shared->count = t.count;
    return row;
}

static size_t fill(table *t, const column *c, size_t row, uint32_t *codes) {
    if (!c->codes && c->width == 4) return table_fill(t, c, 4, row, codes);
    if (!c->codes && c->width == 8) return table_fill(t, c, 8, row, codes);
    return table_fill(t, c, 0, row, codes);
}

/* Leaves `codes` NULL if more than `limit` values are distinct. */
static bool find_codes(const column *c, size_t limit, arena *a, table *t, uint32_t **codes) {
    *codes = arena_padded(a, c->rows, sizeof **codes);
    *t = (table){.hashes = arena_padded(a, limit, sizeof *t->hashes), .rows = arena_padded(a, limit, sizeof *t->rows)};
    if (!*codes || !t->hashes || !t->rows) return false;
    for (size_t row = 0; row < c->rows; row = fill(t, c, row, *codes)) {
        if (t->count == limit) {
            *codes = NULL;
            return true;
        }
        if (!table_resize(t, MIN(MAX(8 * t->capacity, FIRST_CAPACITY), limit), a)) return false;
    }
    return true;
}

/* Among m values drawn evenly from d, about m * m / 2d repeat, and more if some are commoner than others. So a sample
 * of 16 * sqrt(rows) has over a hundred repeats where a dictionary could pay, and one with few rules it out. */
static bool sample_repeats(const column *c, arena *a, bool *repeats) {
    enum { FEWEST_REPEATS = 24 };
    size_t count = 16 * (size_t)sqrt((double)c->rows), gap = c->rows / count;
    *repeats = true;
    if (gap < 4) return true;
    arena_mark mark = arena_here(a);
    uint32_t *rows = arena_padded(a, count, sizeof *rows), *codes;
    if (!rows) return false;
    for (size_t i = 0; i < count; i++) rows[i] = (uint32_t)(i * c->rows / count + (scramble(i) >> 32) % gap);
    column sample;
    table t;
    if (!column_take(c, rows, count, a, &sample) || !find_codes(&sample, count - FEWEST_REPEATS, a, &t, &codes))
        return false;
    *repeats = codes != NULL;
    arena_rewind(a, mark);
    return true;
}

bool coding_by_hash(const column *c, size_t limit, bool doubtful, arena *a, coding *out) {
    bool hopeful = true;
    if (doubtful && !sample_repeats(c, a, &hopeful)) return false;
    table t;
    uint32_t *codes = NULL;
    if (hopeful && !find_codes(c, limit, a, &t, &codes)) return false;
    if (!codes) return true;
    column entries;
    if (!column_take(c, t.rows, t.count, a, &entries)) return false;
    if (plain_bytes(&entries, 0, t.count) <= MAX_DICTIONARY_BYTES) *out = (coding){codes, entries, .sorted = false};
    return true;
}
