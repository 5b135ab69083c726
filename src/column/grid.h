/* grid.h: numbers that lie on an even grid, as their places on it. Whole seconds, prices and rounded coordinates do.
 * A place takes fewer bytes than its number, keeps its order, and gives it back bit for bit. */
#pragma once

#include "column/column.h"

/* The number at a place is low + place * step. A double is that integer divided by `scale`, which is otherwise 0. */
typedef struct {
    uint64_t low, step;
    double scale;
} grid;

/* Whether the values are signed integers of 4 or 8 bytes. */
static inline bool grid_holds_integers(const column *c) {
    value_member member = value_member_of(c->type);
    return (member == VALUE_INTEGER || member == VALUE_WIDE) && (c->width == 4 || c->width == 8);
}

/* The coordinates of points count as numbers of their own. */
static inline size_t grid_numbers_per_row(const column *c) { return column_holds_points(c) ? 2 : 1; }

/* Guesses the step or the scale from a few rows of a column that has some. False if no grid can hold them. */
bool grid_guess(const column *c, grid *out);
/* Fits the guess to the column's range, and gives the last place, or UINT64_MAX if there is none. */
uint64_t grid_span(const column *c, grid *g);
/* For a grid whose last place fits 32 bits. False if any number is off it. */
MUST_USE bool grid_place(const column *c, grid g, uint32_t last, uint32_t *places);
/* The numbers at these places, of 4 or 8 bytes each. */
void grid_restore(grid g, const uint32_t *places, size_t count, size_t width, void *out);
