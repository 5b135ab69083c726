/* rtree.h: a packed R-tree in a sidecar. An entry is a box and the run of rows that it covers: many neighbours where
 * the file is clustered by place, and else one row. */
#pragma once

#include "geo/box.h"
#include "index/sidecar.h"

/* Rounded to the nearest, and so widened by one step before it is stored. */
typedef struct {
    float min_x, min_y, max_x, max_y;
} rtree_box;

typedef struct {
    rtree_box box;
    uint32_t first, last; /* rows, counted from the first of the section */
} rtree_entry;

static inline rtree_entry rtree_entry_of(const geo_box *b, uint32_t row) {
    return (rtree_entry){{(float)b->min_x, (float)b->min_y, (float)b->max_x, (float)b->max_y}, row, row};
}

/* Takes entries in the order of their rows. If runs of them have boxes that seldom overlap, gives those in their place.
 * False when memory runs out. */
MUST_USE bool rtree_join_runs(const rtree_entry **entries, size_t *count, arena *a);

void rtree_widen(buffer *summary, span other);

/* `order` lists the entries so that those near each other come together. */
FALLIBLE rtree_write(sidecar_writer *w, const rtree_entry *entries, const uint32_t *order, size_t count,
                     uint64_t first_row, calve_error *err);

/* Borrows the boxes. NULL when memory runs out. */
MUST_USE const sidecar_search *rtree_search_new(const geo_box *boxes, size_t count, arena *a);
