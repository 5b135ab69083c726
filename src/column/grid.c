#include "column/grid.h"

#include "base/cpu.h"
#include "column/extremes.h"

enum { SAMPLE = 32 };
#define FINEST_SCALE 1e9
/* A step is not worth its arithmetic in a range this small. */
enum { SMALL_RANGE = 4096 };

ALWAYS_INLINE uint64_t integer_at(const void *v, size_t width, size_t i) {
    return (uint64_t)(width == 4 ? ((const int32_t *)v)[i] : ((const int64_t *)v)[i]);
}

static uint64_t greatest_divisor(uint64_t a, uint64_t b) {
    while (b) {
        uint64_t rest = a % b;
        a = b, b = rest;
    }
    return a;
}

/* Adding this rounds a double of less than 2^51 to an integer, which the low bits of the sum then hold. */
#define ROUNDER 0x1.8p52

ALWAYS_INLINE uint64_t nearest_integer(double v) {
    return load_u64(&(double){v + ROUNDER}) - load_u64(&(double){ROUNDER});
}

ALWAYS_INLINE double real_of_integer(uint64_t n) {
    return load_real(&(uint64_t){n + load_u64(&(double){ROUNDER})}, sizeof n) - ROUNDER;
}

/* Zero if v is, bit for bit, what its nearest point on the grid gives back. */
ALWAYS_INLINE uint64_t misfit(double v, double scale) {
    return load_u64(&v) ^ load_u64(&(double){(v * scale + ROUNDER - ROUNDER) / scale});
}

static size_t count_numbers(const column *c) { return c->rows * grid_numbers_per_row(c); }

static bool guess_scale(const double *v, size_t count, grid *out) {
    *out = (grid){.step = 1, .scale = 1};
    for (size_t i = 0; i < SAMPLE; i++)
        while (misfit(v[(i * count / SAMPLE) ^ (i & ~count & 1)], out->scale)) /* both coordinates of points */
            if ((out->scale *= 10) > FINEST_SCALE) return false;
    return true;
}

bool grid_guess(const column *c, grid *out) {
    if (c->type->kind == TYPE_DOUBLE || column_holds_points(c)) return guess_scale(c->values, count_numbers(c), out);
    if (!grid_holds_integers(c)) return false;
    *out = (grid){0};
    uint64_t first = integer_at(c->values, c->width, 0);
    for (size_t i = 1; i < SAMPLE && out->step != 1; i++) {
        uint64_t v = integer_at(c->values, c->width, i * c->rows / SAMPLE);
        out->step = greatest_divisor((int64_t)v < (int64_t)first ? first - v : v - first, out->step);
    }
    return true;
}

uint64_t grid_span(const column *c, grid *g) {
    if (g->scale) {
        real_extremes e = extremes_of_reals(c->values, sizeof(double), count_numbers(c));
        if (e.nans || e.low * g->scale < -0x1p50 || e.high * g->scale > 0x1p50) return UINT64_MAX;
        g->low = nearest_integer(e.low * g->scale);
        return nearest_integer(e.high * g->scale) - g->low;
    }
    integer_extremes e = extremes_of_integers(c->values, c->width, c->rows);
    uint64_t range = (uint64_t)e.high - (uint64_t)e.low;
    g->low = (uint64_t)e.low;
    g->step = range < SMALL_RANGE ? 1 : greatest_divisor(range, g->step);
    return range / g->step;
}

/* Divides by multiplying with the inverse of the step's odd part and rotating its zeros out. That maps the multiples
 * of the step to their quotients and all else to larger numbers, so the largest place tells whether the grid holds. */
ALWAYS_INLINE uint64_t place_integers(const void *v, size_t width, size_t count, grid g, uint32_t *restrict places) {
    if (g.step == 1) {
        for (size_t i = 0; i < count; i++) places[i] = (uint32_t)(integer_at(v, width, i) - g.low);
        return 0;
    }
    unsigned zeros = (unsigned)__builtin_ctzll(g.step);
    uint64_t odd = g.step >> zeros, inverse = odd, largest = 0;
    for (int correct_bits = 3; correct_bits < 64; correct_bits *= 2) inverse *= 2 - odd * inverse;
    for (size_t i = 0; i < count; i++) {
        uint64_t product = (integer_at(v, width, i) - g.low) * inverse;
        uint64_t place = product >> zeros | product << (-zeros & 63);
        largest = MAX(largest, place);
        places[i] = (uint32_t)place;
    }
    return largest;
}

ALWAYS_INLINE bool place_doubles(const double *v, size_t count, grid g, uint32_t *restrict places) {
    uint64_t misfits = 0;
    for (size_t i = 0; i < count; i++) {
        misfits |= misfit(v[i], g.scale);
        places[i] = (uint32_t)(nearest_integer(v[i] * g.scale) - g.low);
    }
    return !misfits;
}

ALWAYS_INLINE bool place_body(const column *c, grid g, uint32_t last, uint32_t *places) {
    if (g.scale) return place_doubles(c->values, count_numbers(c), g, places);
    return (c->width == 4 ? place_integers(c->values, 4, c->rows, g, places)
                          : place_integers(c->values, 8, c->rows, g, places)) <= last;
}
KERNEL(bool, place, (const column *c, grid g, uint32_t last, uint32_t *places), (c, g, last, places))

bool grid_place(const column *c, grid g, uint32_t last, uint32_t *places) { return place(c, g, last, places); }

ALWAYS_INLINE void restore_body(grid g, const uint32_t *restrict places, size_t count, size_t width,
                                void *restrict out) {
    if (g.scale) {
        for (size_t i = 0; i < count; i++) ((double *)out)[i] = real_of_integer(g.low + places[i]) / g.scale;
    } else if (width == 4) {
        for (size_t i = 0; i < count; i++) ((uint32_t *)out)[i] = (uint32_t)g.low + places[i] * (uint32_t)g.step;
    } else {
        for (size_t i = 0; i < count; i++) ((uint64_t *)out)[i] = g.low + places[i] * g.step;
    }
}
KERNEL_VOID(restore, (grid g, const uint32_t *restrict places, size_t count, size_t width, void *restrict out),
            (g, places, count, width, out))

void grid_restore(grid g, const uint32_t *places, size_t count, size_t width, void *out) {
    restore(g, places, count, width, out);
}
