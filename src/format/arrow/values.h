/* values.h: Arrow's primitive values as those of Iceberg's types. */
#pragma once

#include "column/column.h"
#include "column/fault.h"
#include "format/arrow/layout.h"

/* Takes a column of values as Arrow holds them, with zero in each NULL's slot, and converts it in place or in
 * faults->arena. A value that its type does not allow becomes a harmless one, with a fault. False when memory runs
 * out. */
MUST_USE bool arrow_convert_values(const arrow_layout *l, column *c, fault_list *faults);

/* Integer `index` of an array of them. */
ALWAYS_INLINE int64_t arrow_integer(const void *values, uint32_t width, bool is_unsigned, int64_t index) {
    const char *at = (const char *)values + index * width;
    uint16_t half;
    switch (width) {
    case 1: return is_unsigned ? (int64_t)(uint8_t)*at : (int64_t)(int8_t)*at;
    case 2: return memcpy(&half, at, sizeof half), is_unsigned ? (int64_t)half : (int64_t)(int16_t)half;
    case 4: return is_unsigned ? (int64_t)load_u32(at) : (int64_t)(int32_t)load_u32(at);
    default: return (int64_t)load_u64(at);
    }
}
