/* convert.h: stored values to values of the leaf's type. */
#pragma once

#include "column/column.h"
#include "column/fault.h"
#include "format/parquet/read/values.h"

/* Makes a column without NULLs, as stored_convert does, with its faults in order. Not for FORM_NULL. */
MUST_USE bool convert_values(const schema_leaf *leaf, dense_values *stored, fault_list *faults, column *out);

/* The values as they are stored, under the leaf's type. */
column convert_nothing(const schema_leaf *leaf, const dense_values *stored);
