/* groups.h: the row groups and pages of a data file that a plan's conditions leave, by sidecars and statistics. */
#pragma once

#include "scan/lookup.h"
#include "scan/projection.h"

typedef struct {
    size_t groups, groups_chosen;
    uint64_t rows_chosen;
    lookup_tally lookups;
} group_tally;

/* Checks the file against its manifest entry, makes the input skip the other rows, and adds to the tally. The input
 * then borrows from the projection's arena. */
FALLIBLE groups_choose(const plan *p, const scan_part *part, const projection *columns, input *in, group_tally *tally,
                       calve_error *err);
