/* replacement.h: what `calve load --replace-partition` adds to a load. The partition's old rows leave in the same
 * commit as the new ones arrive, and rows of other partitions, the late ones, are appended.
 * R1. No file's late rows are appended twice.
 * R2. A partition is never replaced by nothing.
 * R3. Rows that another writer adds to the partition meanwhile are never lost: the load fails instead. */
#pragma once

#include "format/feed.h"
#include "load/sink.h"
#include "table/holdings.h"

/* Zeroed at first, and kept over all the tries of one load. */
typedef struct {
    const char *name; /* the partition's, in the arena of the latest try */
    int64_t rows_replaced;
    _Atomic uint64_t rows_swapped_in, rows_late;
    bool overtaken; /* the partition has changed, so trying again is no cure */

    partition_choice choice;
    const feed_plan *files;
    const bool *held;
    bool looked;
    uint128 contents; /* a hash of the partition's files as they were at the first try */
} replacement;

/* Removes the partition's rows, unless it is a dry run. `held` tells for each file whether the table holds it already,
 * and may be NULL for none. */
FALLIBLE replacement_begin(replacement *r, const workspace *space, transaction *tx, table *t, const char *text,
                           const feed_plan *files, const bool *held, bool dry_run, arena *a, calve_error *err);

/* Whenever the reading of the files starts. */
static inline void replacement_restart(replacement *r) {
    r->rows_swapped_in = 0;
    r->rows_late = 0;
}

/* For append_options.observe. */
FALLIBLE replacement_observe(void *context, const sink_batch *b, const fault_list *faults, calve_error *err);

FALLIBLE replacement_end(const replacement *r, calve_error *err);
