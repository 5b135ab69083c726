#include "column/fault.h"

#include "base/error.h"

void fault_add(fault_list *faults, fault f) {
    bool has_value = f.value.data != NULL;
    if (has_value) f.value.data = arena_copy(faults->arena, f.value);
    bool whole = f.reason && has_value == (f.value.data != NULL);
    fault *slot = whole ? ARENA_PUSH(faults->arena, faults->items, faults->count) : NULL;
    if (slot) {
        *slot = f;
    } else {
        faults->failed = true;
    }
}

const char *fault_describe(const fault *f, arena *a) {
    return f->value.data ? arena_printf(a, "%s %s", error_quote(f->value).text, f->reason) : f->reason;
}

bool *fault_rows(const fault_list *faults, size_t rows) {
    bool *bad = ARENA_NEW(faults->arena, bool, rows);
    for (size_t i = 0; bad && i < faults->count; i++) bad[faults->items[i].row] = true;
    return bad;
}

void fault_lift(const uint32_t *offsets, size_t rows, fault_list *faults, size_t first) {
    for (size_t i = first; i < faults->count; i++) {
        fault *f = &faults->items[i];
        size_t low = 0, high = rows;
        while (high - low > 1) {
            size_t middle = low + (high - low) / 2;
            *(offsets[middle] <= f->row ? &low : &high) = middle;
        }
        f->row = (uint32_t)low;
    }
}
