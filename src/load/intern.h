/* intern.h: one dictionary for a string column, shared by a whole load. Rows then wait, move and sort as small codes,
 * and the encoder hashes nothing. Lookups take no lock; a batch's new strings are added under one.
 * A column whose values hardly repeat, or whose dictionary is full, stays plain from then on. */
#pragma once

#include "column/column.h"

#include <stdatomic.h>

typedef struct interner interner;

/* `allowance_bytes` is shared with the load's other interners, and drawn on as the dictionary grows. */
MUST_USE interner *interner_new(const datatype *t, atomic_llong *allowance_bytes);
void interner_free(interner *in);

/* Every code handed out so far is in it. Its entries stay where they are until interner_free. */
dictionary interner_dictionary(interner *in);

/* One worker's translation of the latest input dictionary. Zeroed, it is ready. */
typedef struct {
    uint64_t id;
    buffer codes;
} intern_cache;

/* Makes the column coded by this interner or else plain, never coded by another dictionary. */
MUST_USE bool interner_apply(interner *in, intern_cache *cache, arena *a, column *c);
