/* condition.h: what is known of every row that a reader wants. A source may leave out rows that fail a condition, and
 * need not: the reader still tests them. */
#pragma once

#include "column/value.h"
#include "geo/box.h"

typedef enum {
    CONDITION_RANGE, /* not NULL, and from `lower` to `upper`; a null end is open, so two mean IS NOT NULL */
    CONDITION_IN,    /* one of `values`, none of which is NULL; with none, no row is wanted */
    CONDITION_NULL,
    CONDITION_BOXES, /* a geometry that meets one of `boxes`; with none, no row is wanted */
} condition_kind;

/* Values have the type of the column, which is primitive. None is NaN. As in SQL, NaN is above every number, and -0.0
 * equals 0.0. */
typedef struct {
    size_t column; /* its index in the source's whole schema */
    condition_kind kind;
    value lower, upper;
    bool lower_excluded, upper_excluded;
    const value *values;
    const geo_box *boxes;
    size_t count; /* of the values or the boxes */
} scan_condition;
