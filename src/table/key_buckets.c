#include "table/key_buckets.h"

#include <stdlib.h>

enum { BUCKET_ITEMS = 16384, BUCKET_BITS = 12 };

calve_status key_buckets_open(key_buckets *b, const workspace *space, uint64_t likely_items, size_t sides,
                              calve_error *err) {
    size_t bytes = space->budget.buffer_bytes;
    *b = (key_buckets){.count = 1, .sides = sides, .most_held_bytes = bytes / 2, .workers = space->budget.threads};
    run_store_open(&b->store, bytes, space->spill_folder);
    size_t most = MIN(bytes / 8 / b->workers / b->store.page_bytes, 1 << BUCKET_BITS);
    while (b->count * BUCKET_ITEMS < likely_items && 2 * b->count <= most) b->count *= 2;
    TRY_ALLOC(b->lists = calloc(b->workers * sides * b->count, sizeof(run *)));
    return CALVE_OK;
}

void key_buckets_close(key_buckets *b) {
    if (!b->count) return;
    for (size_t i = 0; b->lists && i < b->workers * b->sides * b->count; i++) run_free(&b->store, b->lists[i]);
    free((void *)b->lists);
    run_store_close(&b->store);
    *b = (key_buckets){0};
}

size_t key_buckets_bytes(const key_buckets *b, size_t side, size_t bucket) {
    size_t bytes = 0;
    for (unsigned worker = 0; worker < b->workers; worker++)
        for (const run *r = *key_buckets_list(b, worker, side, bucket); r; r = r->next) bytes += r->bytes;
    return bytes;
}

/* By the top bits of the hash, since sets and filters take the low ones. */
static inline size_t bucket_of(const key_print *item, size_t buckets) {
    return (item->hash >> (64 - BUCKET_BITS)) & (buckets - 1);
}

/* A counting sort of items that are `width` key_prints long. Leaves the end of each bucket in `ends`. */
ALWAYS_INLINE void deal(const key_print *items, size_t count, size_t width, size_t buckets, uint32_t *ends,
                        key_print *dealt) {
    for (size_t i = 0; i < count; i++) ends[bucket_of(items + i * width, buckets) + 1]++;
    for (size_t bucket = 0; bucket < buckets; bucket++) ends[bucket + 1] += ends[bucket];
    for (size_t i = 0; i < count; i++)
        memcpy(dealt + ends[bucket_of(items + i * width, buckets)]++ * width, items + i * width, width * sizeof *items);
}

calve_status key_buckets_add(key_buckets *b, unsigned worker, size_t side, const void *items, size_t count,
                             size_t item_bytes, arena *a, calve_error *err) {
    uint32_t *ends = ARENA_NEW(a, uint32_t, b->count + 1);
    key_print *dealt = arena_padded(a, count, item_bytes);
    TRY_ALLOC(ends && dealt);
    switch (item_bytes / sizeof *dealt) {
    case 1: deal(items, count, 1, b->count, ends, dealt); break;
    case 2: deal(items, count, 2, b->count, ends, dealt); break;
    default: deal(items, count, item_bytes / sizeof *dealt, b->count, ends, dealt);
    }
    for (size_t bucket = 0, start = 0; bucket < b->count; start = ends[bucket++]) {
        span bytes = {(const char *)dealt + start * item_bytes, (ends[bucket] - start) * item_bytes};
        if (bytes.size) TRY(runs_append(&b->store, key_buckets_list(b, worker, side, bucket), bytes, err));
    }
    if (b->store.held_bytes <= b->most_held_bytes) return CALVE_OK;
    run **own = key_buckets_list(b, worker, 0, 0);
    for (size_t i = 0; i < b->sides * b->count; i++)
        if (own[i] && !run_is_spilled(own[i])) TRY(run_spill(&b->store, own[i], err));
    return CALVE_OK;
}
