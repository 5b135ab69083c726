/* merge_old.h: the second half of a merge, in which the table's earlier rows give way. */
#pragma once

#include "table/constraint.h"
#include "table/key_match.h"

/* It must not move. */
typedef struct {
    table *table;
    key_form form;
    size_t columns[CONSTRAINT_MOST_COLUMNS + SCAN_HIDDEN_COLUMNS];
    datatype types[CONSTRAINT_MOST_COLUMNS];
} merge_key;

/* The new rows are in `match` and in the table's pending files. Writes anew each committed file that has one of their
 * keys, without those rows, and counts the keys. A dry run only counts, and leaves *copied as it is. */
FALLIBLE merge_replace_old(merge_key *key, key_match *match, const workspace *space, bool dry_run, uint64_t *keys_found,
                           load_result *copied, calve_error *err);
