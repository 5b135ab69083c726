/* evidence.h: what the first rows of a file suggest. Shared by the guesses at the delimiter and at the header. */
#pragma once

#include "format/csv/block.h"

/* A cell without the spaces around it. Empty past the end of the row, and in a misquoted row. */
span csv_trimmed_cell(const csv_block *b, size_t row, size_t index);

/* True for what is spelled like a number, a date, a time, a truth value or a long hexadecimal id, and so unlike a
 * name. */
bool csv_looks_like_value(span text);

/* True for the words that programs write for a missing value, such as NULL and N/A. */
bool csv_looks_missing(span text);

/* The most common number of fields among the rows from `first_row` on, or 0 without any. */
size_t csv_usual_fields(const csv_block *b, size_t first_row);

/* How many cells of the row name an expected column. `expected` may be NULL. */
size_t csv_count_names(const csv_block *b, size_t row, const schema *expected);
