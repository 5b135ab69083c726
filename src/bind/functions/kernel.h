/* kernel.h: turns the body of a common function into a kernel, so that it is inlined into the loop over the rows. */
#pragma once

#include "bind/eval_parts.h"

/* `in` is the member of `value` that holds the first argument, whose type is 8 bytes wide if that is not the bytes or
 * a decimal. A NULL argument gives NULL, and there are at most three. */
#define FUNCTION_KERNEL(name, body, in)                                                                                \
    static calve_status name(function_call *call, const column *args, size_t rows, column *out) {                      \
        SCOPED(buffer_free) buffer bytes = {0};                                                                        \
        return kernel_run(call, args, rows, body, in, &bytes, out);                                                    \
    }

typedef calve_status (*function_body)(function_call *call, const value *args, value *out);

ALWAYS_INLINE void kernel_load(const column *c, size_t row, value_member member, value *out) {
    out->null = column_is_null(c, row);
    if (member == VALUE_BYTES) out->bytes = column_bytes(c, row);
    if (member == VALUE_WIDE) out->wide = column_decimal(c, row);
    if (member == VALUE_INTEGER || member == VALUE_REAL) out->integer = (int64_t)load_u64((char *)c->values + 8 * row);
}

ALWAYS_INLINE calve_status kernel_run(function_call *call, const column *args, size_t rows, function_body body,
                                      value_member in, buffer *bytes, column *out) {
    calve_error *err = call->err;
    column made;
    uint8_t *valid = arena_padded(call->arena, rows, 1), all_valid = 1;
    TRY_ALLOC(valid && column_new(&call->node->type, rows, 0, call->arena, &made));
    const column first = args[0], to = made;
    value values[3] = {0};
    size_t count = call->node->count, step = first.rows > 1;
    bool others_vary = false, others_null = false;
    for (size_t i = 1; i < count; i++) others_vary |= args[i].rows > 1;
    for (size_t row = 0; row < rows; row++) {
        if (UNLIKELY(others_vary || row == 0)) {
            for (size_t i = 1; i < count; i++) values[i] = column_value(&args[i], vector_row(&args[i], row));
            others_null = values[1].null || values[2].null;
        }
        kernel_load(&first, row * step, in, &values[0]);
        value result = {.null = values[0].null || others_null, .wide = 0};
        size_t earlier_faults = call->faults->count;
        call->row = row, call->text->size = 0;
        if (!result.null) TRY(body(call, values, &result));
        if (result.null || call->faults->count > earlier_faults) result = (value){.null = true, .wide = 0};
        if (to.offsets) {
            result.null |= !result.bytes.size;
            buffer_append(bytes, result.bytes.data, result.bytes.size);
            to.offsets[row + 1] = (uint32_t)bytes->size;
        } else if (to.width == 8) {
            ((int64_t *)to.values)[row] = result.integer; /* which is also the low half of a wide one */
        } else {
            memcpy((char *)to.values + 16 * row, &result.wide, 16);
        }
        all_valid &= valid[row] = !result.null;
    }
    *out = made;
    out->valid = all_valid ? NULL : valid;
    TRY_ALLOC(!call->faults->failed && !bytes->failed && bytes->size < 2 * GIB);
    if (bytes->size) {
        TRY_ALLOC(out->values = arena_padded(call->arena, bytes->size, 1));
        memcpy(out->values, bytes->data, bytes->size);
    }
    vector_narrow(out);
    return CALVE_OK;
}
