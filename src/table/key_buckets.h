/* key_buckets.h: any number of keys, dealt by their fingerprints into buckets that can each be worked on in the cache.
 * They wait as rows do, and spill once they take half of the budget's buffer_bytes. An item starts with its key_print,
 * and its size is a power of two, so that none lies across two pages. Sides keep the items of several sources apart.
 * Threads: each worker adds to lists of its own; afterwards each bucket may be read by one thread. */
#pragma once

#include "load/runs.h"
#include "table/file_scan.h"
#include "table/key_set.h"

typedef struct {
    run_store store;
    size_t count, sides, most_held_bytes;
    unsigned workers;
    run **lists;
} key_buckets;

/* The number of items is only a guess. Close them even after a failure; zeroed ones may be closed. */
FALLIBLE key_buckets_open(key_buckets *b, const workspace *space, uint64_t likely_items, size_t sides,
                          calve_error *err);
void key_buckets_close(key_buckets *b);

/* A worker's runs, the newest first. */
static inline run **key_buckets_list(const key_buckets *b, unsigned worker, size_t side, size_t bucket) {
    return &b->lists[(worker * b->sides + side) * b->count + bucket];
}

/* Of one side, from all workers. */
size_t key_buckets_bytes(const key_buckets *b, size_t side, size_t bucket);

/* `a` is scratch space. */
FALLIBLE key_buckets_add(key_buckets *b, unsigned worker, size_t side, const void *items, size_t count,
                         size_t item_bytes, arena *a, calve_error *err);
