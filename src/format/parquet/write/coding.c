/* Coding without hashing: each value becomes a small number that keeps its order, the numbers in use are marked in an
 * array, and one walk over that array numbers them densely. */
#include "format/parquet/write/coding.h"

#include "base/cpu.h"
#include "format/parquet/write/bounds.h"
#include "format/parquet/write/hybrid.h"

/* A grid's array is to stay in the cache, and walking it must cost less than hashing the values would. */
enum { MAX_STEPS = 1 << 20, STEPS_PER_VALUE = 32, SAMPLE = 64 };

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

/* The values are low + key * step, for keys up to `last`. Doubles are those integers divided by `scale`. */
typedef struct {
    uint64_t low, step, last;
    double scale;
} grid;

#define NO_GRID ((grid){.last = UINT64_MAX})

static uint64_t integer_at(const void *v, size_t width, size_t row) {
    return (uint64_t)(width == 4 ? ((const int32_t *)v)[row] : ((const int64_t *)v)[row]);
}

static uint64_t greatest_divisor(uint64_t a, uint64_t b) {
    while (b) {
        uint64_t rest = a % b;
        a = b, b = rest;
    }
    return a;
}

/* The step is a guess from a sample, which place_on_grid checks. */
static grid guess_integer_grid(const column *c) {
    bounds b = bounds_of(c, 0, c->rows);
    bool wide = c->type->kind == TYPE_DECIMAL;
    uint64_t low = (uint64_t)(wide ? b.lower.wide : b.lower.integer);
    uint64_t extent = (uint64_t)(wide ? b.upper.wide : b.upper.integer) - low, step = extent < 4096 ? 1 : extent;
    for (size_t i = 0; i < SAMPLE && step > 1; i++)
        step = greatest_divisor(integer_at(c->values, c->width, i * c->rows / SAMPLE) - low, step);
    return (grid){low, step, extent / step, 1};
}

/* Divides by multiplying with the inverse of the step's odd part and rotating its zeros out. That maps the multiples
 * of the step to their quotients and all else to larger numbers, so the largest key tells whether the grid holds. */
ALWAYS_INLINE uint64_t place_integers(const void *v, size_t width, size_t count, grid g, uint32_t *restrict keys) {
    if (g.step == 1) {
        for (size_t i = 0; i < count; i++) keys[i] = (uint32_t)(integer_at(v, width, i) - g.low);
        return g.last;
    }
    unsigned zeros = (unsigned)__builtin_ctzll(g.step);
    uint64_t odd = g.step >> zeros, inverse = odd, largest = 0;
    for (int correct_bits = 3; correct_bits < 64; correct_bits *= 2) inverse *= 2 - odd * inverse;
    for (size_t i = 0; i < count; i++) {
        uint64_t product = (integer_at(v, width, i) - g.low) * inverse;
        uint64_t key = product >> zeros | product << (-zeros & 63);
        largest = MAX(largest, key);
        keys[i] = (uint32_t)key;
    }
    return largest;
}

/* Adding this rounds a double of less than 2^51 to an integer, which the low bits of the sum then hold. */
#define ROUNDER 0x1.8p52

ALWAYS_INLINE uint64_t nearest_integer(double v) {
    return load_u64(&(double){v + ROUNDER}) - load_u64(&(double){ROUNDER});
}

/* Zero if v is, bit for bit, what its nearest point on the grid gives back. */
ALWAYS_INLINE uint64_t misfit(double v, double scale) {
    return load_u64(&v) ^ load_u64(&(double){(v * scale + ROUNDER - ROUNDER) / scale});
}

/* For doubles that were written with a few decimal places. */
static grid guess_decimal_grid(const column *c) {
    const double *v = c->values;
    double scale = 1;
    for (size_t i = 0; i < SAMPLE; i++)
        while (misfit(v[i * c->rows / SAMPLE], scale))
            if ((scale *= 10) > MAX_STEPS) return NO_GRID;
    bounds b = bounds_of(c, 0, c->rows);
    if (b.nans || b.lower.real * scale < -0x1p50 || b.upper.real * scale > 0x1p50) return NO_GRID;
    uint64_t low = nearest_integer(b.lower.real * scale);
    return (grid){low, 1, nearest_integer(b.upper.real * scale) - low, scale};
}

ALWAYS_INLINE bool place_doubles(const double *v, size_t count, grid g, uint32_t *restrict keys) {
    uint64_t misfits = 0;
    for (size_t i = 0; i < count; i++) {
        misfits |= misfit(v[i], g.scale);
        keys[i] = (uint32_t)(nearest_integer(v[i] * g.scale) - g.low);
    }
    return !misfits;
}

ALWAYS_INLINE bool place_on_grid_body(const column *c, grid g, uint32_t *keys) {
    if (c->type->kind == TYPE_DOUBLE) return place_doubles(c->values, c->rows, g, keys);
    return (c->width == 4 ? place_integers(c->values, 4, c->rows, g, keys)
                          : place_integers(c->values, 8, c->rows, g, keys)) <= g.last;
}
KERNEL(bool, place_on_grid, (const column *c, grid g, uint32_t *keys), (c, g, keys))

static void fill_entries(const column *entries, grid g, const uint32_t *keys) {
    char *to = entries->values;
    bool real = entries->type->kind == TYPE_DOUBLE;
    for (size_t code = 0, count = entries->rows, width = entries->width; code < count; code++, to += width) {
        uint64_t v = g.low + keys[code] * g.step;
        if (real) v = load_u64(&(double){(double)(int64_t)v / g.scale});
        memcpy(to, &v, sizeof v);
    }
}

bool coding_by_grid(const column *c, arena *a, coding *out) {
    grid g = c->type->kind == TYPE_DOUBLE ? guess_decimal_grid(c) : holds_integers(c) ? guess_integer_grid(c) : NO_GRID;
    if (g.last >= MIN(MAX_STEPS, STEPS_PER_VALUE * c->rows)) return true;
    uint32_t *keys = arena_padded(a, c->rows, sizeof *keys);
    if (!keys) return false;
    if (!place_on_grid(c, g, keys)) return true;
    column entries = {.type = c->type, .width = c->width};
    uint32_t *used = number_densely(keys, c->rows, g.last + 1, a, &entries.rows);
    if (!used || !(entries.values = arena_padded(a, entries.rows, c->width))) return false;
    fill_entries(&entries, g, used);
    *out = (coding){keys, entries, .sorted = true};
    return true;
}
