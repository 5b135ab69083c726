/* merge.h: `calve load --merge-key`. Each loaded row takes the place of the table's rows that have its key.
 *
 *     new rows --> the load --> new files       keys --> key_match <-- the keys of the old files that they may be in
 *     old files that lose rows --> the rows that stay --> new files
 *
 * M1. Of the good rows of one key the last in input order wins, so loading files together or in turn is the same.
 * M2. A bad row replaces nothing.
 * M3. The commit conflicts if another writer has changed the table's rows, so no key is ever there twice.
 * Rows are written as they come. If a key turns out to repeat, the input is read again without the rows that lose.
 * Keys of other constraints are checked after that, so a winner may yet prove bad. The rows that it beat then return.
 */
#pragma once

#include "table/append.h"

typedef struct merge merge;

typedef struct {
    uint64_t inserted, updated, superseded; /* they add up to the rows loaded */
} merge_counts;

/* Gives the rows, which are in the table's columns, to the load through merge_watch. */
typedef calve_status (*merge_filler)(void *context, merge *m, load *into, const schema *columns, calve_error *err);

/* As append_run, for options without `observe` or `complete`. `key` is a list of columns, and `input_bytes` a guess. */
FALLIBLE merge_run(table *t, const char *key, uint64_t input_bytes, const append_options *options, merge_filler fill,
                   void *context, load_result *out, merge_counts *counts, calve_error *err);

/* The stream to drain in place of `rows`, which is a feed with steady_pieces. With a NULL merge that is `rows` itself.
 */
FALLIBLE merge_watch(merge *m, stream *rows, stream **out, calve_error *err);
