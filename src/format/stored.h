/* stored.h: values as a typed file stores them, made into checked values of their column's type. */
#pragma once

#include "column/column.h"
#include "column/fault.h"

typedef enum {
    FORM_SAME,
    FORM_NULL, /* there are no values */
    FORM_TEXT,
    FORM_UINT32,
    FORM_UINT64,
    FORM_FLOAT16,
    FORM_MILLIS, /* these three: integers of either width, for a time or a timestamp */
    FORM_MICROS,
    FORM_NANOS,
    FORM_INT96,
    FORM_DECIMAL,       /* unscaled integers of 4, 8 or 16 bytes */
    FORM_DECIMAL_BYTES, /* big-endian, of a fixed width or with offsets */
} stored_form;

/* The column has its final type and no NULLs, but the width and the arrays of the stored values. It is converted in
 * place or in faults->arena. A value that its type does not allow becomes a harmless one, with a fault whose row is its
 * index. False when memory runs out. */
MUST_USE bool stored_convert(stored_form form, column *c, fault_list *faults);

/* Adds a fault that shows a number. */
void stored_refuse_number(fault_list *faults, size_t index, int128 unscaled, int8_t scale, const char *reason);

/* Dates and timestamps without NULLs, counted in a calendar that is Julian before 15 October 1582, become those with
 * the same year, month and day in the Gregorian one. A leap day that it lacks gets a fault. */
void stored_from_julian(column *c, fault_list *faults);
