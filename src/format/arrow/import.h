/* import.h: rows of Arrow arrays as a batch. Values are copied, since a column has padding and harmless NULL slots and
 * an Arrow array need not; a batch is small enough for the copy to stay in the cache. */
#pragma once

#include "column/column.h"
#include "column/fault.h"
#include "format/arrow/layout.h"

/* Whether the array has the buffers, children and lengths of its layout. Its values are checked as they are read. */
FALLIBLE arrow_check(const arrow_layout *l, const struct ArrowArray *array, calve_error *err);

/* Copies rows of a struct array into faults->arena, and takes what they need from *allowance_bytes. If that is not
 * enough, `out` has no rows. */
FALLIBLE arrow_import(const arrow_layout *root, const struct ArrowArray *array, int64_t first, size_t rows,
                      size_t *allowance_bytes, batch *out, fault_list *faults, calve_error *err);
