#include "session/plsql/data.h"

#include "column/number.h"

#include <stdlib.h>

#define FORM(places)                                                                                                   \
    { .kind = TYPE_DECIMAL, .precision = TYPE_MAX_PRECISION, .scale = (places) }
#define THREE_FORMS(first) FORM(first), FORM((first) + 1), FORM((first) + 2)
#define NINE_FORMS(first) THREE_FORMS(first), THREE_FORMS((first) + 3), THREE_FORMS((first) + 6)

static const datatype forms[TYPE_MAX_PRECISION + 1] = {NINE_FORMS(0), NINE_FORMS(9), NINE_FORMS(18), NINE_FORMS(27),
                                                       THREE_FORMS(36)};
const datatype pl_small_whole = {.kind = TYPE_LONG, .precision = 18};

const pl_type pl_type_number = {.scalar = FORM(10), .any_scale = true};
const pl_type pl_type_integer = {.scalar = {.kind = TYPE_INT, .rounds = true}, .low = INT32_MIN, .high = INT32_MAX};
const pl_type pl_type_boolean = {.scalar.kind = TYPE_BOOL};
const pl_type pl_type_text = {.scalar = {.kind = TYPE_STRING, .empty_is_null = true}};

calve_status pl_heap_take(pl_heap *heap, size_t bytes, calve_error *err) {
    if (heap->used_bytes + bytes > heap->limit_bytes) {
        error_fill(err, CALVE_ENOMEM,
                   "the variables need more than the memory limit of %zu MiB; fetch with LIMIT, or raise the limit",
                   heap->limit_bytes / MIB);
        err->number = 4030;
        return CALVE_ENOMEM;
    }
    heap->used_bytes += bytes;
    return CALVE_OK;
}

calve_status pl_shared_new(pl_heap *heap, size_t bytes, void (*clear)(pl_shared *), void *out_pointer,
                           calve_error *err) {
    TRY(pl_heap_take(heap, bytes, err));
    pl_shared *shared = calloc(1, bytes);
    if (!shared) return heap->used_bytes -= bytes, error_no_memory(err);
    *shared = (pl_shared){1, bytes, heap, clear};
    memcpy(out_pointer, &shared, sizeof(void *));
    return CALVE_OK;
}

void pl_shared_free(pl_shared *shared) {
    if (shared->clear) shared->clear(shared);
    shared->heap->used_bytes -= shared->bytes;
    free(shared);
}

calve_status pl_scalar(pl_heap *heap, const datatype *t, const value *v, pl_value *out, calve_error *err) {
    pl_value made = {*v, t, NULL};
    if (!v->null && value_member_of(t) == VALUE_BYTES) {
        TRY(pl_shared_new(heap, sizeof(pl_shared) + v->bytes.size + 1, NULL, &made.shared, err));
        if (v->bytes.size) memcpy(made.shared + 1, v->bytes.data, v->bytes.size);
        made.scalar.bytes.data = (const char *)(made.shared + 1);
    }
    *out = made;
    return CALVE_OK;
}

static decimal without_last_zeros(decimal n) {
    for (int step = 16; step && n.scale; step /= 2)
        while (n.scale >= step && n.digits % power_of_ten(step) == 0) n.digits /= power_of_ten(step), n.scale -= step;
    return n;
}

calve_status pl_number(decimal n, pl_value *out, calve_error *err) {
    int scale = CLAMP(n.scale, 0, TYPE_MAX_PRECISION);
    if (scale != n.scale && !decimal_at_scale(n, scale, &n.digits))
        return pl_error(err, 1426, "numeric overflow: a NUMBER has at most 38 digits before the point");
    n = without_last_zeros((decimal){n.digits, scale});
    if (n.scale == 0 && n.digits < power_of_ten(18) && n.digits > -power_of_ten(18)) {
        *out = (pl_value){.scalar.integer = (int64_t)n.digits, .type = &pl_small_whole};
        return CALVE_OK;
    }
    int usual = MIN((n.scale + 9) / 10 * 10, TYPE_MAX_PRECISION);
    int128 widened;
    if (decimal_at_scale(n, usual, &widened)) n = (decimal){widened, usual};
    *out = (pl_value){.scalar.wide = n.digits, .type = &forms[n.scale]};
    return CALVE_OK;
}

static void clear_record(pl_shared *self) {
    pl_record *r = (pl_record *)self;
    for (size_t i = 0; i < r->type->count; i++) pl_release(&r->fields[i]);
}

calve_status pl_record_edit(pl_heap *heap, const pl_type *type, pl_value *v, pl_record **out, calve_error *err) {
    const pl_record *old = *out = (pl_record *)v->shared;
    if (old && old->shared.holders == 1) return CALVE_OK;
    TRY(pl_shared_new(heap, sizeof(pl_record) + type->count * sizeof(pl_value), clear_record, out, err));
    (*out)->type = type;
    for (size_t i = 0; i < type->count; i++) (*out)->fields[i] = old ? pl_share(&old->fields[i]) : PL_NOTHING;
    pl_move(v, &(pl_value){.shared = &(*out)->shared});
    return CALVE_OK;
}
