/* fault.h: the bad rows of one batch. A bad row stays in its batch, with a harmless value, until the pipeline drops
 * it. A row may have several faults, and the list is in no order. */
#pragma once

#include "base/arena.h"

enum { FAULT_WHOLE_ROW = -1 };

typedef struct {
    uint32_t row;
    int32_t column;     /* the index in the batch, or FAULT_WHOLE_ROW */
    span value;         /* the value as text, whole; data is NULL where there is none to show */
    const char *reason; /* follows the value in a message: "is not an integer". Without a value it stands alone */
    int number;         /* Oracle's error number for this kind of fault, or 0 */
} fault;

typedef struct {
    arena *arena; /* the batch's; holds the items and their texts */
    fault *items;
    size_t count;
    uint64_t rounded; /* values that lost digits to a declared scale */
    bool failed;      /* memory ran out, so a fault is missing */
} fault_list;

/* Copies the value. The reason is borrowed, and may be NULL after a failed arena_printf. */
void fault_add(fault_list *faults, fault f);

/* The value and the reason together, or NULL when memory runs out. */
MUST_USE const char *fault_describe(const fault *f, arena *a);

/* For each row, whether it has a fault. NULL when memory runs out. */
MUST_USE bool *fault_rows(const fault_list *faults, size_t rows);

/* Moves the faults from `first` on, which name entries of a list or map, to the rows that hold those entries. */
void fault_lift(const uint32_t *offsets, size_t rows, fault_list *faults, size_t first);
