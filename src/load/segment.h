/* segment.h: some rows of a batch as self-contained bytes, which is how they wait in a run.
 *
 *   segment = header, where each column starts, the columns
 *   column  = a bit for each row if it leaves NULLs out, then its form, then its arrays, then its children
 *
 * Numbers on a grid keep only their place on it, integer arrays their distance from their least value, in the fewest
 * bytes, and hexadecimal digits take half a byte each. Waiting rows then take less than half of the memory. Everything
 * is aligned to 8 bytes, so no number straddles two pages. */
#pragma once

#include "column/sparse.h"
#include "load/runs.h"

/* Rows that are packed into one segment after another. */
typedef struct {
    struct source_column *columns;
    size_t count, packed_rows;
} segment_source;

/* Takes `count` listed rows of the batch, or all of them if `rows` is NULL, to make about so many segments. */
MUST_USE bool segment_source_of(const batch *b, const uint32_t *rows, size_t count, size_t segments, arena *a,
                                segment_source *out);

/* Replaces the buffer's contents with the next rows, and gives their size in plain form. */
size_t segment_pack(segment_source *from, size_t rows, uint64_t order, buffer *out);

/* The segments of a list of runs, in input order. */
typedef struct {
    struct segment *items;
    size_t count, rows;
} segment_list;

/* Fetches the runs that were spilled. The list borrows them. */
FALLIBLE segments_of_runs(run_store *s, run *runs, arena *a, segment_list *out, calve_error *err);

/* Joins one column of all the segments. `codes` has the dictionary that coded ones refer to, for the column and
 * then for all that is nested in it, depth first. */
MUST_USE bool segments_unpack(const segment_list *list, size_t index, const datatype *t, const dictionary *codes,
                              arena *a, sparse_column *out);
