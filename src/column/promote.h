/* promote.h: the widenings under which files that are already written read the same (table spec: Schema Evolution). */
#pragma once

#include "column/type.h"

/* `stored`, widened toward `wanted` as far as that allows: INT to BIGINT, FLOAT to DOUBLE, more digits before a
 * decimal's point, and further members of a struct, whose ids are 0. The result may borrow from both. False when memory
 * runs out. */
MUST_USE bool type_promote(const datatype *stored, const datatype *wanted, arena *a, datatype *out);
