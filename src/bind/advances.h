/* advances.h: a sequence advances once for a row, however often the row mentions its NEXTVAL and CURRVAL.
 * So where a row does mention one more than once, the NEXTVAL is evaluated first and the mentions read its value. */
#pragma once

#include "bind/bound.h"

typedef struct {
    const void *sequence;
    const bound *next; /* or NULL, if there is only CURRVAL */
    size_t mentions;
    const bound *value; /* the caller's: what the mentions become, or NULL to leave them */
} advance;

typedef struct {
    arena *arena;
    advance *items;
    size_t count;
} advances;

/* Call the first on each of the row's expressions, and then the second. */
FALLIBLE advances_note(advances *list, const bound *e, calve_error *err);
FALLIBLE advances_apply(advances *list, const bound **e, calve_error *err);

static inline bool advance_is_shared(const advance *a) { return a->next && a->mentions > 1; }
