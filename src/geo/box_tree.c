#include "geo/box_tree.h"

#include <stdlib.h>

/* Where the middle of a side lies between `least` and `most`, in 16 bits with a zero between each two. */
static uint32_t spread(double from, double to, double least, double most) {
    double share = (from / 2 + to / 2 - least) / (most - least);
    uint32_t bits = share > 0 ? (uint32_t)(MIN(share, 1) * UINT16_MAX) : 0;
    bits = (bits | bits << 8) & 0x00ff00ff;
    bits = (bits | bits << 4) & 0x0f0f0f0f;
    bits = (bits | bits << 2) & 0x33333333;
    return (bits | bits << 1) & 0x55555555;
}

static int compare_items(const void *a, const void *b) {
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

static int compare_places(const void *a, const void *b) {
    return compare_items(&((const box_entry *)a)->place, &((const box_entry *)b)->place);
}

static void sort_by_place(box_entry *entries, size_t count) {
    geo_box all = GEO_BOX_EMPTY;
    for (size_t i = 0; i < count; i++) geo_box_add(&all, &entries[i].box);
    for (size_t i = 0; i < count; i++) {
        const geo_box *b = &entries[i].box;
        entries[i].place =
            spread(b->min_x, b->max_x, all.min_x, all.max_x) << 1 | spread(b->min_y, b->max_y, all.min_y, all.max_y);
    }
    if (count) qsort(entries, count, sizeof *entries, compare_places);
}

bool box_tree_build(box_entry *entries, size_t count, arena *a, box_tree *out) {
    sort_by_place(entries, count);
    geo_box *below = ARENA_NEW(a, geo_box, count);
    *out = (box_tree){.levels = {{below, count}}, .items = ARENA_NEW(a, uint32_t, count)};
    if (!below || !out->items) return false;
    for (size_t i = 0; i < count; i++) below[i] = entries[i].box, out->items[i] = entries[i].item;
    while (count > BOX_TREE_FANOUT) {
        size_t parents = (count + BOX_TREE_FANOUT - 1) / BOX_TREE_FANOUT;
        geo_box *above = ARENA_NEW(a, geo_box, parents);
        if (!above) return false;
        for (size_t i = 0; i < parents; i++) above[i] = GEO_BOX_EMPTY;
        for (size_t i = 0; i < count; i++) geo_box_add(&above[i / BOX_TREE_FANOUT], &below[i]);
        out->top++;
        out->levels[out->top].boxes = below = above;
        out->levels[out->top].count = count = parents;
    }
    return true;
}

static void search_node(const box_tree *t, size_t level, size_t first, const geo_box *box, buffer *found) {
    size_t end = MIN(first + BOX_TREE_FANOUT, t->levels[level].count);
    for (size_t i = first; i < end; i++) {
        if (!geo_box_meets(&t->levels[level].boxes[i], box)) continue;
        if (level)
            search_node(t, level - 1, i * BOX_TREE_FANOUT, box, found);
        else
            buffer_append(found, &t->items[i], sizeof *t->items);
    }
}

void box_tree_search(const box_tree *t, const geo_box *boxes, size_t count, buffer *found) {
    found->size = 0;
    for (size_t i = 0; i < count; i++) search_node(t, t->top, 0, &boxes[i], found);
    uint32_t *items = (uint32_t *)found->data;
    size_t all = found->size / sizeof *items, kept = 1;
    if (all < 2) return;
    qsort(items, all, sizeof *items, compare_items);
    for (size_t i = 1; i < all; i++)
        if (items[i] != items[kept - 1]) items[kept++] = items[i];
    found->size = kept * sizeof *items;
}
