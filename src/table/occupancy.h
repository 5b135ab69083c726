/* occupancy.h: how much each of a table's named partitions holds. Only files that straddle an edge, lack bounds or have
 * deletes are read. */
#pragma once

#include "table/file_scan.h"
#include "table/placement.h"

typedef struct {
    int32_t part, subpart;       /* PLACE_NONE for another engine's rows that fit none; 0 without subpartitions */
    uint64_t rows, files, bytes; /* a file counts wherever it has rows, with their share of its size */
} occupant;

/* Those that hold rows, in ascending order. */
typedef struct {
    occupant *items;
    size_t count;
} occupancy;

FALLIBLE occupancy_of(const workspace *space, table *t, const placer *p, arena *a, occupancy *out, calve_error *err);
/* Counts rows that have the table's columns, of which only the key's are looked at. False when memory runs out. */
MUST_USE bool occupancy_add_rows(const placer *p, const batch *rows, arena *scratch, arena *a, occupancy *out);

/* The sum over the subpartitions of one partition, or just one of them if `subpart` is not negative. */
occupant occupancy_at(occupancy all, int32_t part, int32_t subpart);
