/* narrow.h: reading only the rows of some partitions. */
#pragma once

#include "session/partitions/choice.h"

/* Leaves the plan those of its files that have rows in the choice. *mixed tells whether any has others too,
 * which only another engine's file can. */
FALLIBLE narrow_plan(session *s, table *t, const partition_choice *choice, scan_plan *plan, bool *mixed,
                     calve_error *err);

/* Leaves out the rows of a stream that are not in the choice. */
typedef struct {
    const partition_choice *choice;
    size_t table_columns;
    size_t *columns, count; /* to read: the wanted ones and then the rest of the key */
    size_t wanted;
} row_narrower;

MUST_USE bool narrower_start(row_narrower *n, const partition_choice *choice, size_t table_columns,
                             const size_t *wanted, size_t count, arena *a);
/* May leave no rows. False when memory runs out. */
MUST_USE bool narrower_apply(const row_narrower *n, batch *rows, arena *a);
