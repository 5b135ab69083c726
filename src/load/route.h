/* route.h: sorts the rows of a batch into groups of equal keys, keeping their order within each group. */
#pragma once

#include "column/column.h"

typedef struct {
    uint32_t *rows;   /* group after group; NULL when one group has every row */
    uint32_t *starts; /* count + 1 positions in `rows` */
    size_t count;     /* of groups, none of them empty */
} routing;

static inline uint32_t routing_first_row(const routing *r, size_t group) {
    return r->rows ? r->rows[r->starts[group]] : 0;
}

/* Rows where `keep` is 0 go nowhere; it may be NULL. Equal keys may be parted over several groups (a dictionary can
 * repeat an entry), but unequal ones never share a group. */
MUST_USE bool route_rows(const batch *keys, const uint8_t *keep, arena *a, routing *out);
