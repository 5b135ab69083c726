/* id_set.h: a set of snapshot ids, as a sorted array. */
#pragma once

#include "base/arena.h"

#include <stdlib.h>

typedef struct {
    int64_t *ids;
    size_t count;
} id_set;

static inline int id_set_order(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* False when memory runs out. */
MUST_USE static inline bool id_set_of(const int64_t *ids, size_t count, arena *a, id_set *out) {
    *out = (id_set){ARENA_NEW(a, int64_t, count), count};
    if (!out->ids) return false;
    if (count) memcpy(out->ids, ids, count * sizeof *ids);
    qsort(out->ids, count, sizeof *ids, id_set_order);
    return true;
}

static inline bool id_set_has(id_set set, int64_t id) {
    return bsearch(&id, set.ids, set.count, sizeof id, id_set_order) != NULL;
}
