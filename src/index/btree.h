/* btree.h: sorted keys in a sidecar.
 *
 * A key is its columns' values as bytes that order as the values do in SQL, with NULL first. No key begins another.
 * Only enough of each is stored to tell it from its neighbours, and a little more, so a stored key stands for all that
 * begin with it. A lookup may therefore give a row too many, and never one too few. */
#pragma once

#include "index/sidecar.h"

enum { BTREE_KEY_BYTES = 255 };

/* Appends one column's part of a key. Past BTREE_KEY_BYTES, a long value may be cut short. */
void btree_append_value(const datatype *t, const value *v, buffer *key);

void btree_widen(buffer *summary, span other);

/* The keys of consecutive rows, each cut to BTREE_KEY_BYTES. */
typedef struct {
    const char *bytes;
    const uint32_t *offsets; /* count + 1 */
    const uint32_t *order;   /* the keys in ascending order; equal ones by row */
    size_t count;
    uint64_t first_row;
} btree_section;

FALLIBLE btree_write(sidecar_writer *w, const btree_section *section, calve_error *err);

/* The keys from those that begin with `lower` to those that begin with `upper`. */
typedef struct {
    span lower, upper;
    bool lower_excluded, upper_excluded;
} btree_range;

/* With this appended, a bound takes in every value of the next column but NULL. */
enum { BTREE_NOT_NULL = 1 };

/* Borrows the ranges, which are in ascending order. NULL when memory runs out. */
MUST_USE const sidecar_search *btree_search_new(const btree_range *ranges, size_t count, arena *a);
