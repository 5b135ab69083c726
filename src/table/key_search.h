/* key_search.h: finds the keys that break a constraint, in any amount of data and within the budget.
 * Fingerprints are checked a bucket at a time (key_buckets.h). Only the key columns are read, and of the other side
 * only the files whose bounds meet the range of the keys in question. */
#pragma once

#include "table/file_scan.h"
#include "table/key_set.h"

typedef struct {
    file_choice files;
    const size_t *columns; /* the key's */
} key_side;

/* The marks of the keys that are found. */
enum { KEY_REPEATED, KEY_HELD, KEY_ORPHANED };

/* Adds to `found`, up to what the budget allows:
 * - for a unique key, those of `ours` that `theirs` has (KEY_HELD), or else that occur twice (KEY_REPEATED);
 * - for a foreign key, those of `ours` that `theirs` lacks (KEY_ORPHANED).
 * `theirs` has columns of the form's types, and may be NULL for a unique key. *any tells whether there is such a key.
 */
FALLIBLE key_search(const workspace *space, const key_form *form, const key_side *ours, const key_side *theirs,
                    key_set *found, bool *any, calve_error *err);

/* Adds to `found` the keys of `lost` that `kept` lacks and `users` has, as far as the budget allows. */
FALLIBLE key_search_lost(const workspace *space, const key_form *form, const key_side *lost, const key_side *kept,
                         const key_side *users, key_set *found, bool *any, calve_error *err);

/* Appends the text of one key of the side that the set has. */
FALLIBLE key_search_example(const workspace *space, const key_form *form, const key_side *side, const key_set *among,
                            buffer *out, calve_error *err);
