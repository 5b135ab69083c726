/* Coding without hashing: each value becomes a small number that keeps its order, the numbers in use are marked in an
 * array, and one walk over that array numbers them densely. */
#include "format/parquet/write/coding.h"

#include "base/cpu.h"
#include "column/grid.h"
#include "format/parquet/write/hybrid.h"

/* A grid's array is to stay in the cache, and walking it must cost less than hashing the values would. */
enum { MAX_STEPS = 1 << 20, STEPS_PER_VALUE = 32 };

static void look_up(const uint32_t *restrict table, const uint32_t *from, size_t count, uint32_t *to) {
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) to[i] = table[from[i]];
}

/* Stops once everything is marked, which is soon where the keys are few. */
static void mark_keys(const uint32_t *restrict keys, size_t count, size_t range, uint8_t *restrict marks) {
    enum { STRETCH = 2048 };
    const uint8_t *unmarked = marks;
    for (size_t start = 0; start < count && unmarked; start += STRETCH) {
        size_t end = MIN(start + STRETCH, count);
#pragma GCC unroll 8
        for (size_t i = start; i < end; i++) marks[keys[i]] = 1;
        unmarked = memchr(unmarked, 0, range - (size_t)(unmarked - marks));
    }
}

ALWAYS_INLINE size_t list_marks_body(const uint8_t *marks, size_t range, uint32_t *restrict used) {
    size_t count = 0;
    for (size_t start = 0; start < range; start += 64) {
        uint64_t bits = 0;
        for (size_t word = 0; word < 8; word++) bits |= (uint64_t)bits_of_flags(marks + start + 8 * word) << 8 * word;
        /* Four at a time whether they are there or not, which spares most mispredicted branches. */
        size_t end = count + (size_t)__builtin_popcountll(bits);
        for (; count < end; count += 4)
            for (size_t i = 0; i < 4; i++, bits &= bits - 1)
                used[count + i] = (uint32_t)start + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
        count = end;
    }
    return count;
}
KERNEL(size_t, list_marks, (const uint8_t *marks, size_t range, uint32_t *used), (marks, range, used))

/* Turns keys below `range` into codes, and returns the key of each code. NULL when memory runs out. */
static uint32_t *number_densely(uint32_t *keys, size_t count, size_t range, arena *a, size_t *distinct) {
    uint32_t *used = arena_padded(a, MIN(count, range), sizeof *used);
    arena_mark mark = arena_here(a);
    uint8_t *marks = arena_padded(a, range, 1);
    uint32_t *code_of = arena_padded(a, range, sizeof *code_of);
    if (!used || !marks || !code_of) return NULL;
    memset(marks, 0, range + PADDING);
    mark_keys(keys, count, range, marks);
    size_t found = *distinct = list_marks(marks, range, used);
    if (used[found - 1] != found - 1) {
        for (size_t code = 0; code < found; code++) code_of[used[code]] = (uint32_t)code;
        look_up(code_of, keys, count, keys);
    }
    arena_rewind(a, mark);
    return used;
}

bool coding_by_rank(const column *c, ranking *r, arena *a, coding *out) {
    uint32_t *keys = arena_padded(a, c->rows, sizeof *keys);
    if (!keys || !ranking_update(r, c->dictionary, a)) return false;
    look_up((const uint32_t *)r->rank_of.data, c->codes, c->rows, keys);
    size_t distinct;
    uint32_t *used = number_densely(keys, c->rows, r->nranks, a, &distinct);
    if (!used) return false;
    look_up((const uint32_t *)r->entry_of.data, used, distinct, used);
    *out = (coding){.codes = keys, .entries = *c, .sorted = true};
    out->entries.codes = used;
    out->entries.rows = distinct;
    return true;
}

bool coding_by_grid(const column *c, arena *a, coding *out) {
    grid g;
    uint64_t last = !column_holds_points(c) && grid_guess(c, &g) ? grid_span(c, &g) : UINT64_MAX;
    if (last >= MIN(MAX_STEPS, STEPS_PER_VALUE * c->rows)) return true;
    uint32_t *keys = arena_padded(a, c->rows, sizeof *keys);
    if (!keys) return false;
    if (!grid_place(c, g, (uint32_t)last, keys)) return true;
    column entries = {.type = c->type, .width = c->width};
    uint32_t *used = number_densely(keys, c->rows, last + 1, a, &entries.rows);
    if (!used || !(entries.values = arena_padded(a, entries.rows, c->width))) return false;
    grid_restore(g, used, entries.rows, c->width, entries.values);
    *out = (coding){keys, entries, .sorted = true};
    return true;
}
