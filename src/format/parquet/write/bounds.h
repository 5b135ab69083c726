/* bounds.h: the least and the greatest value, and how statistics hold them. Columns here have no NULLs. */
#pragma once

#include "column/column.h"

/* Never NaN. A zero is negative in `lower` and positive in `upper`, as Parquet asks. */
typedef struct {
    value lower, upper; /* both null where there are none */
    int64_t nans;
} bounds;

#define NO_BOUNDS ((bounds){.lower.null = true, .upper.null = true})

/* Geometries have no order, and long fixed values would swell the footer since they cannot be shortened. */
static inline bool bounds_are_kept(const datatype *t) { return !t->geometry && type_width(t) <= 256; }

/* These borrow the column's bytes. */
bounds bounds_of(const column *c, size_t first, size_t count);
bounds bounds_of_codes(const column *sorted_entries, const uint32_t *codes, size_t count);

void bounds_merge(const datatype *t, bounds *into, const bounds *other);

/* Appends a bound as statistics store it, shortened if it is a long string or binary; returns whether it is whole. */
bool bounds_store(const datatype *t, const value *v, bool upper, buffer *out);
/* The reverse. Borrows the bytes. */
value bounds_load(const datatype *t, span stored);

/* Appends a bound on `v` of at most `limit` units: code points if `text`, else bytes. A lower bound is a prefix, and
 * an upper one has its last unit raised. Where no unit can be raised, it appends nothing and returns false. */
bool bounds_shorten(span v, bool text, size_t limit, bool upper, buffer *out);

/* The 8 bytes from `depth` on, filled up with zeros, as a number: where two differ, they order their strings. */
static inline uint64_t string_key(span v, size_t depth) {
    if (v.size <= depth) return 0;
    uint64_t key = __builtin_bswap64(load_u64(v.data + depth));
    return v.size - depth >= 8 ? key : key & ~(UINT64_MAX >> 8 * (v.size - depth));
}
