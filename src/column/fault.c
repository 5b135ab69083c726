#include "column/fault.h"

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
