/* A chunk's statistics. The numbers in the switch are the field ids of parquet.thrift. */
#include "format/parquet/read/convert.h"
#include "format/parquet/read/input.h"
#include "format/parquet/reader.h"

#include <math.h>

/* The old pair of bounds was compared as signed, which is wrong for all but signed numbers. */
static bool old_bounds_hold(const schema_leaf *leaf) {
    return leaf->physical < PARQUET_BYTE_ARRAY && leaf->form != FORM_UINT32 && leaf->form != FORM_UINT64;
}

static bool has_order(const schema_leaf *leaf) {
    return leaf->physical != PARQUET_INT96 && leaf->form != FORM_NULL && !leaf->node->field->type.geometry;
}

/* Leaves the bound unknown unless the bytes are a value of the type: a shortened string may not be. `zero` is the
 * zero that a bound of either zero could stand for. */
static FALLIBLE decode_bound(const schema_leaf *leaf, span stored, double zero, arena *a, value *out,
                             calve_error *err) {
    if (!stored.data || (leaf->stored_width && stored.size != leaf->stored_width)) return CALVE_OK;
    uint32_t *offsets = arena_padded(a, 2, sizeof *offsets);
    char *bytes = arena_padded(a, stored.size, 1);
    TRY_ALLOC(offsets && bytes);
    memcpy(bytes, stored.data, stored.size);
    offsets[0] = 0, offsets[1] = (uint32_t)stored.size;
    if (leaf->physical == PARQUET_BOOLEAN) bytes[0] &= 1;

    fault_list faults = {.arena = a};
    dense_values one = {.count = 1, .bytes.data = bytes, .offsets.data = (char *)offsets};
    column c;
    TRY_ALLOC(convert_values(leaf, &one, &faults, &c) && !faults.failed);
    if (faults.count) return CALVE_OK;
    *out = column_value(&c, 0);
    if (c.type->kind != TYPE_FLOAT && c.type->kind != TYPE_DOUBLE) return CALVE_OK;
    out->null = isnan(out->real);
    if (out->real == 0) out->real = zero;
    return CALVE_OK;
}

static FALLIBLE read_stats(const schema_leaf *leaf, span encoded, bool ordered, arena *a, column_stats *out,
                           calve_error *err) {
    span lower = {0}, upper = {0}, old_lower = {0}, old_upper = {0};
    int64_t nulls = -1, nans = -1;
    thrift t = thrift_over(encoded);
    for (thrift_field f = {0}; thrift_next(&t, &f);) {
        switch (f.id) {
        case 1: old_upper = thrift_binary(&t, f); break;
        case 2: old_lower = thrift_binary(&t, f); break;
        case 3: nulls = thrift_i64(&t, f); break;
        case 5: upper = thrift_binary(&t, f); break;
        case 6: lower = thrift_binary(&t, f); break;
        case 9: nans = thrift_i64(&t, f); break;
        default: thrift_skip(&t, f);
        }
    }
    if (t.failed) return CALVE_OK;
    out->nulls = MAX(nulls, -1), out->nans = MAX(nans, -1);
    if (!has_order(leaf)) return CALVE_OK;
    if (!ordered || (!lower.data && !upper.data)) {
        if (!old_bounds_hold(leaf)) return CALVE_OK;
        lower = old_lower, upper = old_upper;
    }
    TRY(decode_bound(leaf, lower, -0.0, a, &out->lower, err));
    TRY(decode_bound(leaf, upper, 0.0, a, &out->upper, err));
    /* A writer that let NaN into one bound may have lost track of the other. */
    bool real = out->type->kind == TYPE_FLOAT || out->type->kind == TYPE_DOUBLE;
    if (real && out->lower.null != out->upper.null) out->lower.null = out->upper.null = true;
    return CALVE_OK;
}

calve_status parquet_row_group_stats(const input *in, size_t group, const field *f, arena *a, column_stats *out,
                                     calve_error *err) {
    const footer *about = &parquet_input_of(in)->footer;
    *out = (column_stats){f->id, &f->type, -1, -1, -1, -1, {.null = true}, {.null = true}};
    for (size_t i = 0; i < about->schema.leaf_count; i++) {
        const schema_leaf *leaf = &about->schema.leaves[i];
        if (!leaf->node || leaf->node->field != f) continue;
        const chunk_info *chunk = &about->groups[group].chunks[i];
        out->values = chunk->entries, out->stored_bytes = chunk->stored_bytes;
        if (chunk->statistics.size)
            TRY(read_stats(leaf, chunk->statistics, about->ordered && about->ordered[i], a, out, err));
    }
    return CALVE_OK;
}
