/* positions.h: the rows that are deleted by position, as one bit for each row of a data file. */
#pragma once

#include "scan/delete_rows.h"

/* Reads the delete files that several data files share, each once. Gives, for each part of the plan, its bits in the
 * arena or NULL. */
FALLIBLE positions_read_shared(delete_context *cx, const plan *p, arena *a, const uint8_t ***out, calve_error *err);

/* All of one file's bits, or NULL if there are none: the shared ones, and those of its own delete files. Any thread may
 * call it, once the file's row count has been checked. */
FALLIBLE positions_of_file(const delete_context *cx, const table_file *f, const uint8_t *shared, arena *a,
                           const uint8_t **out, calve_error *err);

static inline bool position_is_deleted(const uint8_t *bits, uint64_t position) {
    return bits[position / 8] >> position % 8 & 1;
}
