/* text_list.h: a growing list of borrowed texts, which serves as a set once it is sorted. */
#pragma once

#include "base/arena.h"

#include <stdlib.h>

typedef struct {
    const char **items;
    size_t count;
} text_list;

/* False when memory runs out, which a NULL text is taken to mean too. */
MUST_USE static inline bool text_list_add(text_list *list, arena *a, const char *text) {
    const char **slot = text ? ARENA_PUSH(a, list->items, list->count) : NULL;
    if (slot) *slot = text;
    return slot;
}

static inline int text_list_order(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static inline void text_list_sort(text_list list) {
    if (list.count) qsort(list.items, list.count, sizeof *list.items, text_list_order);
}

/* Its index, or SIZE_MAX. */
static inline size_t text_list_find(text_list sorted, const char *text) {
    const char **found =
        sorted.count ? bsearch(&text, sorted.items, sorted.count, sizeof *sorted.items, text_list_order) : NULL;
    return found ? (size_t)(found - sorted.items) : SIZE_MAX;
}

static inline bool text_list_has(text_list sorted, const char *text) {
    return text_list_find(sorted, text) != SIZE_MAX;
}
