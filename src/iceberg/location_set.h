/* location_set.h: a set of file locations, each with a mark. A path and its file: URIs are one member.
 * A zeroed set is ready. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *location; /* as first added */
    bool marked;
} location_member;

typedef struct {
    location_member *members; /* in the order of adding */
    size_t count, nmarked;

    /* private */
    size_t *slots; /* an index in `members` plus one, or 0 */
    size_t nslots;
    arena arena;
} location_set;

/* Whether a set would hold the two as one member. */
bool location_same(const char *a, const char *b);

/* Copies the location, unless the set has it. False when memory runs out. */
MUST_USE bool location_set_add(location_set *set, const char *location);
/* Its index in `members`, or SIZE_MAX. */
size_t location_set_find(const location_set *set, const char *location);
bool location_set_has(const location_set *set, const char *location);
/* Marks the location if the set has it, and says whether it has. */
bool location_set_mark(location_set *set, const char *location);
void location_set_free(location_set *set);
