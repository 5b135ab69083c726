/* header.h: whether the first row is a header, and the names of the columns. The block holds a file's first rows,
 * at least one. */
#pragma once

#include "format/csv/problem.h"

/* How many rows of titles and notes stand above the header. Fails, naming the flags, where they may be data.
 */
FALLIBLE csv_header_titles(const csv_source *from, const csv_block *b, const schema *expected, size_t *rows,
                           calve_error *err);

/* Fails, naming the flags, where a guess could eat a row or load a header as one. `expected` may be NULL. */
FALLIBLE csv_header_guess(const csv_source *from, const csv_block *b, const schema *expected, bool *present,
                          calve_error *err);

/* `count` string columns. With a header they have its names, trimmed and made unique whatever their case; without
 * one they are c1, c2, ... */
FALLIBLE csv_header_columns(const csv_source *from, const csv_block *b, bool present, size_t count, arena *a,
                            schema *out, calve_error *err);
