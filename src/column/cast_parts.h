/* cast_parts.h: the parts of cast_column. */
#pragma once

#include "column/builder.h"
#include "column/cast.h"

typedef struct {
    const text_style *style;
    int32_t column_index;
    fault_list *faults;
    arena *arena;
} cast_context;

static inline bool type_is_binary(const datatype *t) {
    return t->kind == TYPE_BINARY || t->kind == TYPE_FIXED || t->kind == TYPE_UUID;
}

/* Between primitive types, with `out` apart from `from`. The first takes strings as its source and anything but
 * strings as its target, the second makes strings and binaries, and the third does all else. */
MUST_USE bool cast_from_text(const cast_context *cx, const column *from, const datatype *to, column *out);
MUST_USE bool cast_to_bytes(const cast_context *cx, const column *from, const datatype *to, column *out);
MUST_USE bool cast_fixed_width(const cast_context *cx, const column *from, const datatype *to, column *out);

/* Writes the slot and the state of every row, with decimals in 8 bytes and NULLs not told apart. False where no kernel
 * serves the pair. */
bool cast_in_bulk(const column *from, const datatype *to, void *slots, uint8_t *states);
