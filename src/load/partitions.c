/* partitions.c: from a partition tuple to the partition's state. */
#include "load/sink_parts.h"

#include <stdlib.h>
#include <xxhash.h>

enum { BYTES_TO_COMMIT_A_FILE = 1024 }; /* its name and its records, beside its statistics */

static void write_key(const batch *keys, size_t row, buffer *key) {
    buffer_clear(key);
    for (size_t i = 0; i < keys->count; i++) {
        value v = column_value(&keys->columns[i], row);
        value_append_key(keys->columns[i].type, &v, key);
    }
}

static partition **slot_of(partition **slots, size_t nslots, span key) {
    size_t at = XXH3_64bits(key.data, key.size) & (nslots - 1);
    while (slots[at] && !span_equal(slots[at]->key, key)) at = (at + 1) & (nslots - 1);
    return &slots[at];
}

/* Keeps the table at most half full, and room in `bins` for as many. */
static bool make_room(sink *s) {
    if (2 * s->nbins < s->nslots) return true;
    size_t nslots = MAX(2 * s->nslots, 64);
    bin **bins = realloc(s->bins, nslots / 2 * sizeof(bin *));
    if (bins) s->bins = bins;
    partition **slots = bins ? calloc(nslots, sizeof(partition *)) : NULL;
    if (!slots) return false;
    for (size_t i = 0; i < s->nbins; i++) *slot_of(slots, nslots, bins[i]->partition->key) = bins[i]->partition;
    free(s->slots);
    s->slots = slots;
    s->nslots = nslots;
    return true;
}

static partition *add_partition(sink *s, const batch *keys, size_t row, span key) {
    arena *a = &s->partitions_arena;
    partition *p = ARENA_NEW(a, partition, 1);
    if (!p || !make_room(s)) return NULL;
    *p = (partition){.bin = {.lock = PTHREAD_MUTEX_INITIALIZER, .partition = p},
                     .tuple = ARENA_NEW(a, value, keys->count),
                     .key = {arena_copy(a, key), key.size},
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .turn_passed = PTHREAD_COND_INITIALIZER};
    if (!p->tuple || !p->key.data) return NULL;
    for (size_t i = 0; i < keys->count; i++) {
        p->tuple[i] = column_value(&keys->columns[i], row);
        if (!value_keep(keys->columns[i].type, &p->tuple[i], a)) return NULL;
    }
    *slot_of(s->slots, s->nslots, key) = p;
    s->bins[s->nbins] = &p->bin;
    s->nbins++;
    /* Its file's description comes later, but a load that cannot hold that should fail now. */
    size_t description_bytes = BYTES_TO_COMMIT_A_FILE + s->plan.schema->count * sizeof(column_stats);
    s->overhead_bytes += sizeof *p + keys->count * sizeof(value) + 2 * key.size + description_bytes;
    return p;
}

/* Fills in the groups that have no bin yet, and tells whether all now have one. */
static bool find_all(sink *s, worker *w, const batch *keys, const routing *groups, bool create, bin **out) {
    bool complete = true;
    for (size_t g = 0; g < groups->count; g++) {
        if (out[g]) continue;
        size_t row = routing_first_row(groups, g);
        write_key(keys, row, &w->bytes);
        if (w->bytes.failed) return false;
        span key = buffer_span(&w->bytes);
        partition *p = s->nslots ? *slot_of(s->slots, s->nslots, key) : NULL;
        if (!p && create) p = add_partition(s, keys, row, key);
        out[g] = p ? &p->bin : NULL;
        complete &= p != NULL;
    }
    return complete;
}

calve_status partitions_find(sink *s, worker *w, const batch *keys, const routing *groups, bin **out,
                             calve_error *err) {
    pthread_rwlock_rdlock(&s->partitions_lock);
    bool complete = find_all(s, w, keys, groups, false, out);
    pthread_rwlock_unlock(&s->partitions_lock);
    if (complete) return CALVE_OK;
    pthread_rwlock_wrlock(&s->partitions_lock);
    complete = find_all(s, w, keys, groups, true, out);
    pthread_rwlock_unlock(&s->partitions_lock);
    TRY_ALLOC(complete);
    return CALVE_OK;
}
