/* curve.h: a Hilbert curve through several columns. Each axis is a column's rank among the quantiles of a sample, so
 * skew and outliers cost no resolution. A light column joins the curve only below its top levels, which the other
 * columns get to themselves. */
#pragma once

#include "column/column.h"

enum { CURVE_MOST_COLUMNS = 8 };

typedef struct curve curve;

/* Fits a curve that is fine enough for `rows` rows to a sample of them, which it borrows. NULL when memory runs out. */
MUST_USE curve *curve_fit(const batch *sample, const bool *light, size_t rows, arena *a);

/* Each row's position along the curve, as a column of integers. */
MUST_USE bool curve_positions(const curve *c, const batch *keys, arena *a, column *out);
