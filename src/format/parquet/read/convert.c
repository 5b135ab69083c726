#include "format/parquet/read/convert.h"

column convert_nothing(const schema_leaf *leaf, const dense_values *stored) {
    return (column){.type = &leaf->node->field->type,
                    .rows = stored->count,
                    .width = leaf->stored_width,
                    .values = stored->bytes.data,
                    .offsets = leaf->stored_width ? NULL : (uint32_t *)stored->offsets.data};
}

bool convert_values(const schema_leaf *leaf, dense_values *stored, fault_list *faults, column *out) {
    *out = convert_nothing(leaf, stored);
    bool bytes = leaf->form == FORM_DECIMAL && leaf->physical >= PARQUET_BYTE_ARRAY;
    return stored_convert(bytes ? FORM_DECIMAL_BYTES : leaf->form, out, faults);
}
