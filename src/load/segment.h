/* segment.h: some rows of a batch as self-contained bytes, which is how they wait in a run.
 *
 *   segment = header, where each column starts, the columns
 *   column  = form, then its arrays, then its children
 *
 * Integer arrays keep only their distance from their least value, in the fewest bytes, and hexadecimal digits take
 * half a byte each, which about halves the memory that waiting rows take. Everything is aligned to 8 bytes, so no
 * number straddles two pages. */
#pragma once

#include "column/column.h"
#include "load/runs.h"

/* Replaces the buffer's contents with rows first to first + rows - 1, and gives their size in plain form. */
size_t segment_pack(const batch *b, size_t first, size_t rows, uint64_t order, buffer *out);

/* The segments of a list of runs, in input order. */
typedef struct {
    struct segment *items;
    size_t count, rows;
} segment_list;

/* Fetches the runs that were spilled. The list borrows them. */
FALLIBLE segments_of_runs(run_store *s, run *runs, arena *a, segment_list *out, calve_error *err);

/* Joins one column of all the segments. `codes` is the dictionary that any coded ones refer to. */
MUST_USE bool segments_unpack(const segment_list *list, size_t index, const datatype *t, const dictionary *codes,
                              arena *a, column *out);
