#include "format/parquet/read/convert.h"

#include <stdlib.h>

column convert_nothing(const schema_leaf *leaf, const dense_values *stored) {
    return (column){.type = &leaf->node->field->type,
                    .rows = stored->count,
                    .width = leaf->stored_width,
                    .values = stored->bytes.data,
                    .offsets = leaf->stored_width ? NULL : (uint32_t *)stored->offsets.data};
}

static int by_row(const void *a, const void *b) {
    return (((const fault *)a)->row > ((const fault *)b)->row) - (((const fault *)a)->row < ((const fault *)b)->row);
}

bool convert_values(const schema_leaf *leaf, dense_values *stored, fault_list *faults, column *out) {
    *out = convert_nothing(leaf, stored);
    bool bytes = leaf->form == FORM_DECIMAL && leaf->physical >= PARQUET_BYTE_ARRAY;
    size_t first = faults->count;
    if (!stored_convert(bytes ? FORM_DECIMAL_BYTES : leaf->form, out, faults)) return false;
    spark_leave_calendar(leaf->calendar, out, faults);
    if (leaf->calendar && faults->count > first)
        qsort(faults->items + first, faults->count - first, sizeof(fault), by_row);
    return true;
}
