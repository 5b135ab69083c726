#include "load/curve.h"

#include "base/cpu.h"
#include "load/sort.h"

enum {
    BLOCK = 256,
    MOST_SAMPLED = 8192,
    MOST_AXIS_BITS = 12,
    MOST_POSITION_BITS = 31,
    HEAVY_ONLY_BITS = 8, /* of a position, decided before light columns have a say */
};

typedef struct {
    size_t key;
    span prefix;
    unsigned bits;
    uint64_t *quantiles; /* a search tree in breadth-first order, from index 1 */
} axis;

/* A position is the index on a curve through the heavy axes' top levels, then the index within that cell on a curve
 * through all axes. */
struct curve {
    axis axes[CURVE_MOST_COLUMNS]; /* the heavy ones first */
    unsigned count, heavy, top_levels, low_levels;
};

/* The hints of evenly spaced rows, in order. */
static uint64_t *sorted_hints(const column *c, span prefix, size_t count, arena *a) {
    static const datatype integers = {.kind = TYPE_LONG};
    column hints, sorted;
    if (!column_new(&integers, count, 0, a, &hints)) return NULL;
    uint64_t *values = hints.values, sign = UINT64_C(1) << 63;
    for (size_t i = 0; i < count; i++) {
        sort_hints(c, prefix, i * c->rows / count, 1, &values[i]);
        values[i] ^= sign;
    }
    const uint32_t *order = sort_rows(&(batch){count, 1, &hints}, a);
    if (!order || !column_take(&hints, order, count, a, &sorted)) return NULL;
    values = sorted.values;
    for (size_t i = 0; i < count; i++) values[i] ^= sign;
    return values;
}

/* Turns the sorted sample that the axis holds into its tree. A quantile starts the upper side of its node, unless it
 * is the least value, which would leave the lower side empty. */
static bool plant_tree(axis *x, size_t sampled, arena *a) {
    const uint64_t *sorted = x->quantiles;
    if (!(x->quantiles = ARENA_NEW(a, uint64_t, (size_t)1 << x->bits))) return false;
    for (unsigned level = 0; level < x->bits; level++) {
        for (size_t i = 0; i < (size_t)1 << level; i++) {
            uint64_t middle = sorted[(2 * i + 1) * sampled >> (level + 1)];
            x->quantiles[((size_t)1 << level) + i] = middle == sorted[0] ? middle : middle - 1;
        }
    }
    return true;
}

static void choose_levels(curve *c, size_t rows) {
    /* About four positions for each row: any finer order would not help a reader. */
    unsigned wanted = MIN(66 - (unsigned)__builtin_clzll(rows), MOST_POSITION_BITS);
    if (c->heavy == 0) c->heavy = c->count;
    c->top_levels = c->heavy == c->count ? 0 : (HEAVY_ONLY_BITS + c->heavy - 1) / c->heavy;
    unsigned top_bits = c->top_levels * c->heavy, left = wanted - MIN(wanted, top_bits);
    c->low_levels = MIN((left + c->count - 1) / c->count, (MOST_POSITION_BITS - top_bits) / c->count);
    c->low_levels = CLAMP(c->low_levels, 1, MOST_AXIS_BITS - c->top_levels);
}

curve *curve_fit(const batch *sample, const bool *light, size_t rows, arena *a) {
    curve *c = ARENA_NEW(a, curve, 1);
    if (!c) return NULL;
    size_t sampled = MIN(sample->rows, MOST_SAMPLED);
    for (int lights = 0; lights < 2; lights++) {
        c->heavy = c->count;
        for (size_t key = 0; key < sample->count; key++) {
            if (light[key] != lights) continue;
            axis x = {.key = key, .prefix = sort_common_prefix(&sample->columns[key])};
            if (!(x.quantiles = sorted_hints(&sample->columns[key], x.prefix, sampled, a))) return NULL;
            if (x.quantiles[0] != x.quantiles[sampled - 1]) c->axes[c->count++] = x; /* a constant is no axis */
        }
    }
    if (c->count) choose_levels(c, rows);
    for (unsigned i = 0; i < c->count; i++) {
        c->axes[i].bits = c->low_levels + (i < c->heavy ? c->top_levels : 0);
        if (!plant_tree(&c->axes[i], sampled, a)) return NULL;
    }
    return c;
}

/* Descends the tree a level at a time for all rows, so that no load waits for the one before. */
static void rank_block(const axis *x, const uint64_t *restrict hints, uint32_t *restrict ranks) {
    const uint64_t *tree = x->quantiles;
    enum { LANES = 8 };
    for (size_t i = 0; i < BLOCK; i += LANES) {
        size_t at[LANES] = {1, 1, 1, 1, 1, 1, 1, 1};
        for (unsigned level = 0; level < x->bits; level++)
            for (size_t k = 0; k < LANES; k++) at[k] = 2 * at[k] + (tree[at[k]] < hints[i + k]);
        for (size_t k = 0; k < LANES; k++) ranks[i + k] = (uint32_t)at[k] - (1U << x->bits);
    }
}

/* Appends each row's Hilbert index to its position, by Skilling's method ("Programming the Hilbert curve", 2004)
 * with the branches turned into masks. It destroys the coordinates. */
ALWAYS_INLINE void hilbert_body(uint32_t (*x)[BLOCK], unsigned axes, unsigned levels, uint32_t *restrict positions) {
    for (unsigned level = levels - 1; level > 0; level--) {
        uint32_t below = (1U << level) - 1, *restrict lead = x[0];
        for (size_t i = 0; i < BLOCK; i++) lead[i] ^= below & -(lead[i] >> level & 1);
        for (unsigned d = 1; d < axes; d++) {
            uint32_t *restrict other = x[d];
            for (size_t i = 0; i < BLOCK; i++) {
                uint32_t set = -(other[i] >> level & 1), swapped = (lead[i] ^ other[i]) & below & ~set;
                lead[i] ^= (below & set) | swapped;
                other[i] ^= swapped;
            }
        }
    }
    /* Interleaving gives a Gray code, and a running parity decodes it. */
    uint32_t parity[BLOCK] = {0};
    for (unsigned level = levels; level-- > 0;) {
        for (unsigned d = 0; d < axes; d++) {
            for (size_t i = 0; i < BLOCK; i++) {
                parity[i] ^= x[d][i] >> level & 1;
                positions[i] = positions[i] << 1 | parity[i];
            }
        }
    }
}
KERNEL_VOID(hilbert, (uint32_t(*x)[BLOCK], unsigned axes, unsigned levels, uint32_t *restrict positions),
            (x, axes, levels, positions))

bool curve_positions(const curve *c, const batch *keys, arena *a, column *out) {
    static const datatype integers = {.kind = TYPE_INT};
    if (!column_new(&integers, keys->rows, 0, a, out)) return false;
    uint64_t hints[BLOCK] = {0};
    for (size_t first = 0; first < keys->rows; first += BLOCK) {
        size_t count = MIN(keys->rows - first, BLOCK);
        uint32_t ranks[CURVE_MOST_COLUMNS][BLOCK], tops[CURVE_MOST_COLUMNS][BLOCK], positions[BLOCK] = {0};
        for (unsigned d = 0; d < c->count; d++) {
            sort_hints(&keys->columns[c->axes[d].key], c->axes[d].prefix, first, count, hints);
            rank_block(&c->axes[d], hints, ranks[d]);
            for (size_t i = 0; i < BLOCK; i++) tops[d][i] = ranks[d][i] >> c->low_levels;
        }
        if (c->top_levels) hilbert(tops, c->heavy, c->top_levels, positions);
        if (c->count) hilbert(ranks, c->count, c->low_levels, positions);
        memcpy((uint32_t *)out->values + first, positions, count * sizeof *positions);
    }
    return true;
}
