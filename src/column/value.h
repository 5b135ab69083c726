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

typedef enum { VALUE_INTEGER, VALUE_REAL, VALUE_WIDE, VALUE_BYTES } value_member;

static inline value_member value_member_of(const datatype *t) {
    if (t->kind == TYPE_FLOAT || t->kind == TYPE_DOUBLE) return VALUE_REAL;
    if (t->kind == TYPE_DECIMAL || t->nanos) return VALUE_WIDE;
    return t->kind >= TYPE_STRING ? VALUE_BYTES : VALUE_INTEGER;
}

/* Iceberg's order: NULL first, -0.0 before 0.0, NaN last. */
int value_compare(const datatype *t, const value *a, const value *b);

/* Appends bytes that are equal exactly when value_compare says that the values are. */
void value_append_key(const datatype *t, const value *v, buffer *key);

/* Makes the value own its bytes in the arena. False when memory runs out. */
MUST_USE bool value_keep(const datatype *t, value *v, arena *a);

/* What a file holds in one primitive column. */
typedef struct {
    int32_t field_id;
    const datatype *type;
    int64_t values, nulls, nans, stored_bytes; /* `values` counts NULL and NaN too; -1 where unknown */
    value lower, upper;                        /* true bounds, never NaN, perhaps loose; null where unknown */
} column_stats;
