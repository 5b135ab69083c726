#include "bind/plan.h"

void bound_query_release(bound_query *q) {
    for (size_t i = 0; i < q->relations.count; i++)
        if (q->relations.items[i]->release) q->relations.items[i]->release(q->relations.items[i]);
    q->relations.count = 0;
}

const bound *plan_meaning(const bound_query *q, const bound *e) {
    while (e->kind == BOUND_COLUMN && q->columns.items[e->index].definition) e = q->columns.items[e->index].definition;
    return e;
}

bool plan_is_stored(const bound_query *q, const bound *e) {
    e = plan_meaning(q, e);
    return e->kind == BOUND_COLUMN && q->columns.items[e->index].stored;
}

bool bounds_add(bounds *list, const bound *e, arena *a) {
    const bound **slot = e ? ARENA_PUSH(a, list->items, list->count) : NULL;
    if (slot) *slot = e;
    return slot;
}

size_t bounds_find(bounds list, const bound *e) {
    size_t i = 0;
    while (i < list.count && list.items[i] != e && ((e->traits & BOUND_VOLATILE) || !bound_equal(list.items[i], e)))
        i++;
    return i;
}
