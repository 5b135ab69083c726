/* cast.h: the one conversion between types. */
#pragma once

#include "column/text.h"

/* Whether values of one type can be tried in the other at all. Struct members match by name. */
bool cast_possible(const datatype *from, const datatype *to);

/* Converts under every rule of the target, and shares the input's arrays where nothing changes. A value that does
 * not fit becomes NULL with a fault at `column_index`. Codes are kept where the target is a string or binary.
 * `style` serves a string source and may be NULL. The result's type is `to`. False when memory runs out. */
MUST_USE bool cast_column(const column *from, const datatype *to, const text_style *style, int32_t column_index,
                          fault_list *faults, arena *a, column *out);

/* Adds a fault for each NULL in a required field, nested ones included. */
void cast_check_required(const column *c, const field *f, int32_t column_index, fault_list *faults);

/* A type that a table can have and that holds every value of both: for files whose schemas differ. Pass one type
 * twice for its own storable form. Fails with CALVE_EDATA where there is none. */
FALLIBLE cast_common_type(const datatype *x, const datatype *y, arena *a, datatype *out, calve_error *err);
