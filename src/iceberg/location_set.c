#include "iceberg/location_set.h"

#include "storage/storage.h"

#include <xxhash.h>

bool location_same(const char *a, const char *b) { return strcmp(storage_spelling(a), storage_spelling(b)) == 0; }

/* The location's slot, or the free one where it belongs. */
static size_t *find_slot(const location_set *set, const char *location) {
    const char *key = storage_spelling(location);
    for (size_t at = XXH3_64bits(key, strlen(key));; at++) {
        size_t *slot = &set->slots[at & (set->nslots - 1)];
        if (!*slot || strcmp(storage_spelling(set->members[*slot - 1].location), key) == 0) return slot;
    }
}

static bool grow(location_set *set) {
    size_t nslots = MAX(64, 4 * set->nslots), *slots = ARENA_NEW(&set->arena, size_t, nslots);
    if (!slots) return false;
    set->slots = slots, set->nslots = nslots;
    for (size_t i = 0; i < set->count; i++) *find_slot(set, set->members[i].location) = i + 1;
    return true;
}

bool location_set_add(location_set *set, const char *location) {
    if (2 * set->count >= set->nslots && !grow(set)) return false;
    size_t *slot = find_slot(set, location);
    if (*slot) return true;
    const char *copy = arena_strdup(&set->arena, location);
    location_member *member = copy ? ARENA_PUSH(&set->arena, set->members, set->count) : NULL;
    if (!member) return false;
    member->location = copy;
    *slot = set->count;
    return true;
}

size_t location_set_find(const location_set *set, const char *location) {
    return set->count ? *find_slot(set, location) - 1 : SIZE_MAX;
}

bool location_set_has(const location_set *set, const char *location) {
    return location_set_find(set, location) != SIZE_MAX;
}

bool location_set_mark(location_set *set, const char *location) {
    size_t at = location_set_find(set, location);
    if (at == SIZE_MAX) return false;
    set->nmarked += !set->members[at].marked;
    set->members[at].marked = true;
    return true;
}

void location_set_free(location_set *set) { arena_free(&set->arena); }
