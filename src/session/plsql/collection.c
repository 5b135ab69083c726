/* collection.c: the entries of a collection, in a treap. Ranks are pseudo-random, so its depth is logarithmic whatever
 * the order of the keys. */
#include "session/plsql/data.h"

#include <stdlib.h>

static int compare(const pl_value *x, const pl_value *y) {
    if (x->shared) return span_compare(x->scalar.bytes, y->scalar.bytes);
    return (x->scalar.integer > y->scalar.integer) - (x->scalar.integer < y->scalar.integer);
}

static calve_status entry_new(pl_collection *c, const pl_value *key, uint64_t rank, pl_entry **out, calve_error *err) {
    TRY(pl_heap_take(c->shared.heap, sizeof **out, err));
    if (!(*out = malloc(sizeof **out))) return c->shared.heap->used_bytes -= sizeof **out, error_no_memory(err);
    **out = (pl_entry){pl_share(key), PL_NOTHING, .rank = rank};
    c->count++;
    return CALVE_OK;
}

static void entry_free(pl_collection *c, pl_entry *e) {
    pl_release(&e->key);
    pl_release(&e->value);
    free(e);
    c->shared.heap->used_bytes -= sizeof *e;
    c->count--;
}

static void free_tree(pl_collection *c, pl_entry *e) {
    if (!e) return;
    free_tree(c, e->sides[0]);
    free_tree(c, e->sides[1]);
    entry_free(c, e);
}

static void clear_collection(pl_shared *self) { free_tree((pl_collection *)self, ((pl_collection *)self)->root); }

static calve_status copy_tree(pl_collection *c, const pl_entry *from, pl_entry **to, calve_error *err) {
    if (!from) return CALVE_OK;
    TRY(entry_new(c, &from->key, from->rank, to, err));
    (*to)->value = pl_share(&from->value);
    TRY(copy_tree(c, from->sides[0], &(*to)->sides[0], err));
    return copy_tree(c, from->sides[1], &(*to)->sides[1], err);
}

calve_status pl_collection_edit(pl_heap *heap, pl_value *v, pl_collection **out, calve_error *err) {
    const pl_collection *old = *out = (pl_collection *)v->shared;
    if (old && old->shared.holders == 1) return CALVE_OK;
    TRY(pl_shared_new(heap, sizeof **out, clear_collection, out, err));
    SCOPED(pl_release) pl_value made = {.shared = &(*out)->shared};
    if (old) {
        (*out)->size = old->size, (*out)->seed = old->seed;
        TRY(copy_tree(*out, old->root, &(*out)->root, err));
    }
    pl_move(v, &made);
    return CALVE_OK;
}

pl_entry *pl_collection_find(const pl_collection *c, const pl_value *key) {
    pl_entry *e = c ? c->root : NULL;
    for (int order; e && (order = compare(key, &e->key)) != 0;) e = e->sides[order > 0];
    return e;
}

pl_entry *pl_collection_beside(const pl_collection *c, const pl_value *key, bool after) {
    pl_entry *nearest = NULL;
    for (pl_entry *e = c ? c->root : NULL; e;) {
        bool beyond = !key || (after ? compare(&e->key, key) > 0 : compare(&e->key, key) < 0);
        if (beyond) nearest = e;
        e = e->sides[beyond != after];
    }
    return nearest;
}

static uint64_t next_rank(pl_collection *c) {
    uint64_t x = c->seed += UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    return (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
}

/* The key is not there yet. The entry takes the place that its rank gives it, and what was there is split below it. */
static calve_status insert(pl_collection *c, const pl_value *key, pl_value **out, calve_error *err) {
    pl_entry *added, **link = &c->root;
    TRY(entry_new(c, key, next_rank(c), &added, err));
    while (*link && (*link)->rank > added->rank) link = &(*link)->sides[compare(key, &(*link)->key) > 0];
    pl_entry **ends[2] = {&added->sides[0], &added->sides[1]};
    for (pl_entry *e = *link; e;) {
        bool side = compare(&e->key, key) > 0;
        *ends[side] = e;
        ends[side] = &e->sides[!side];
        e = *ends[side];
    }
    *ends[0] = *ends[1] = NULL;
    *link = added;
    *out = &added->value;
    return CALVE_OK;
}

calve_status pl_collection_put(pl_collection *c, const pl_value *key, pl_value **out, calve_error *err) {
    pl_entry *e = pl_collection_find(c, key);
    if (!e) return insert(c, key, out, err);
    *out = &e->value;
    return CALVE_OK;
}

calve_status pl_collection_append(pl_collection *c, pl_value *element, calve_error *err) {
    pl_value key = pl_integer(c->size + 1), *place;
    TRY(insert(c, &key, &place, err));
    c->size++;
    pl_move(place, element);
    return CALVE_OK;
}

void pl_collection_remove(pl_collection *c, const pl_value *key) {
    pl_entry **link = &c->root;
    for (int order; *link && (order = compare(key, &(*link)->key)) != 0;) link = &(*link)->sides[order > 0];
    pl_entry *gone = *link;
    if (!gone) return;
    pl_entry *rest[2] = {gone->sides[0], gone->sides[1]};
    while (rest[0] && rest[1]) {
        bool side = rest[1]->rank > rest[0]->rank;
        *link = rest[side];
        link = &rest[side]->sides[!side];
        rest[side] = *link;
    }
    *link = rest[0] ? rest[0] : rest[1];
    entry_free(c, gone);
}
