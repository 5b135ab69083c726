/* sort.h: ordering rows by key columns, as value_compare orders values. Ties keep their order. */
#pragma once

#include "column/column.h"

/* The row numbers in sorted order, or NULL when memory runs out. */
MUST_USE uint32_t *sort_rows(const batch *keys, arena *a);

int sort_compare_rows(const batch *a, size_t row_a, const batch *b, size_t row_b);

/* A number for each of `count` rows from `first`, such that a lesser value never has a greater number. For strings
 * they tell apart best the values that start with `prefix`. They agree between columns of one type in any form. */
void sort_hints(const column *c, span prefix, size_t first, size_t count, uint64_t *out);

/* What all the strings of a column start with; empty for other types. */
span sort_common_prefix(const column *c);
