/* box_tree.h: a packed R-tree in memory. Once built it never changes, and serves any number of threads. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "geo/box.h"

typedef struct {
    geo_box box; /* not empty */
    uint32_t item;
    uint32_t place; /* the tree's own */
} box_entry;

enum { BOX_TREE_FANOUT = 8, BOX_TREE_MOST_LEVELS = 13 };

/* Level 0 has the entries' boxes. Each box above covers the next BOX_TREE_FANOUT of the level below. */
typedef struct {
    struct {
        geo_box *boxes;
        size_t count;
    } levels[BOX_TREE_MOST_LEVELS];
    size_t top;
    uint32_t *items;
} box_tree;

/* Reorders the entries, and borrows nothing. False when memory runs out. */
MUST_USE bool box_tree_build(box_entry *entries, size_t count, arena *a, box_tree *out);

/* Sets `found` to the items that have a box that meets one of these, as ascending and distinct uint32_t. */
void box_tree_search(const box_tree *t, const geo_box *boxes, size_t count, buffer *found);
