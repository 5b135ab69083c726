/* value.h: one value of a primitive type, for bounds, partition tuples and messages. Its type is known from context. */
#pragma once

#include "column/type.h"

typedef struct {
    bool null;
    union {
        int64_t integer; /* BOOL, INT, LONG, DATE, TIME and the timestamps */
        double real;     /* FLOAT and DOUBLE */
        int128 wide;     /* DECIMAL, unscaled; and nanoseconds */
        span bytes;      /* STRING, BINARY, FIXED and UUID; borrowed */
    };
} value;

/* Iceberg's order: NULL first, -0.0 before 0.0, NaN last. */
int value_compare(const datatype *t, const value *a, const value *b);

/* Makes the value own its bytes in the arena. False when memory runs out. */
MUST_USE bool value_keep(const datatype *t, value *v, arena *a);

/* What a file holds in one primitive column. */
typedef struct {
    int32_t field_id;
    const datatype *type;
    int64_t values, nulls, nans, stored_bytes; /* `values` counts NULL and NaN too; -1 where unknown */
    value lower, upper;                        /* true bounds, never NaN, perhaps loose; null where unknown */
} column_stats;
