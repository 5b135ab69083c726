/* values.h: between calve_value and the values of columns. */
#pragma once

#include "column/column.h"

calve_kind api_kind_of(const datatype *t);

/* The value's bytes are copied to the arena. */
FALLIBLE api_value_take(const calve_value *given, arena *a, datatype *type, value *out, calve_error *err);

/* These two leave `name` alone and copy the bytes to the arena. False when memory runs out. */
MUST_USE bool api_value_give(const datatype *t, const value *v, arena *a, calve_value *out);
/* Takes a column of any type in its plain form, and fills every `stride`th value. */
MUST_USE bool api_column_give(const column *c, size_t stride, arena *a, calve_value *out);
