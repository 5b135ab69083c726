/* points.h: geometry columns in the narrow form of points. */
#pragma once

#include "column/column.h"

static inline bool point_is_longitude(double x) { return __builtin_fabs(x) <= 360; }
static inline bool point_is_latitude(double y) { return __builtin_fabs(y) <= 90; }

/* Pairs two columns of doubles; a point is NULL where either is. Sets *strays if some pair may be no longitude and
 * latitude. False when memory runs out. */
MUST_USE bool points_from_columns(const datatype *t, const column *x, const column *y, arena *a, column *out,
                                  bool *strays);
