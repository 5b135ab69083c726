/* history.h: which source files a table holds. Records commit together with the rows that came from those files. */
#pragma once

#include "table/transaction.h"

typedef struct {
    const char *location; /* compared exactly, so give one spelling for each file */
    uint64_t size;
    int64_t modified_ns, changed_ns;
    uint128 hash; /* of the content */
    int64_t rows;
    const char *load_id;
    int64_t loaded_at_us;
} loaded_file;

/* The `rows` of a record that takes its file out of the history. No such record is ever found or listed. */
#define HISTORY_FORGOTTEN INT64_C(-1)

/* A pipeline's name follows the id of each of its loads, after a space. NULL for another load. */
static inline const char *history_pipeline(const char *load_id) {
    const char *space = strchr(load_id, ' ');
    return space ? space + 1 : NULL;
}

/* Sets found[i] to the latest record of locations[i], pending ones included, or to NULL. A history that is missing or
 * damaged is CALVE_EIO. CALVE_ECONFLICT if other writers have replaced it since the table was opened. */
FALLIBLE history_find(table *t, const char *const *locations, size_t count, const loaded_file **found,
                      calve_error *err);

/* The same for every file, in order of location. */
FALLIBLE history_list(table *t, arena *a, const loaded_file **out, size_t *count, calve_error *err);

/* A record supersedes any earlier one of its location. Unless `forced`, the commit conflicts if another writer has
 * changed the record of one of these locations since the table was opened. Records alone make no snapshot. */
FALLIBLE history_add(table *t, const loaded_file *records, size_t count, bool forced, calve_error *err);
