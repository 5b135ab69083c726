/* convert.h: stored values to values of the leaf's type. */
#pragma once

#include "column/column.h"
#include "column/fault.h"
#include "format/parquet/read/values.h"

/* Makes a column without NULLs, in place or in faults->arena. A value that its type does not allow becomes a harmless
 * one, with a fault whose row is its index. False when memory runs out. Not for FORM_NULL. */
MUST_USE bool convert_values(const schema_leaf *leaf, dense_values *stored, fault_list *faults, column *out);

/* The values as they are stored, under the leaf's type. */
column convert_nothing(const schema_leaf *leaf, const dense_values *stored);
