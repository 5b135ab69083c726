/* key_match.h: which rows give way to a newer row of the same key, in any amount of data and within the budget.
 *
 *     add the new rows -> key_match_repeats -> add the old rows -> key_match_replaced
 *
 * Keys are matched a bucket at a time (key_buckets.h). A filter made of the new keys turns away most old ones first. */
#pragma once

#include "table/file_scan.h"
#include "table/key_set.h"
#include "table/row_marks.h"

/* Rows that follow each other. Of two new rows the newer is that of the higher rank, or else the later one. */
typedef struct {
    row_marks *marks;
    uint64_t rank;
} row_range;

typedef struct {
    key_print key;
    const row_range *range;
    uint64_t row;
} keyed_row;

typedef struct key_match key_match;

/* Uses the budget's buffer_bytes. The number of new rows is only a guess. */
FALLIBLE key_match_new(const workspace *space, uint64_t likely_rows, key_match **out, calve_error *err);
void key_match_free(key_match *m); /* takes NULL */

/* Each worker of the budget may add rows at once. None has an absent key. `a` is scratch space. */
FALLIBLE key_match_add(key_match *m, unsigned worker, const keyed_row *rows, size_t count, arena *a, calve_error *err);
/* False only if no new row has the key. After key_match_repeats. */
bool key_match_may_have(const key_match *m, key_print key);

/* Marks each new row whose key a newer one has, and counts them. Rows that are added afterwards are old ones. */
FALLIBLE key_match_repeats(key_match *m, uint64_t *count, calve_error *err);
/* Takes the mark from each new row of `first` whose key no new row of `later` has, and counts them. Both were made with
 * the same arguments. */
FALLIBLE key_match_revive(key_match *first, key_match *later, uint64_t *count, calve_error *err);
/* Marks each old row whose key a new one has, and counts the keys. */
FALLIBLE key_match_replaced(key_match *m, uint64_t *count, calve_error *err);
