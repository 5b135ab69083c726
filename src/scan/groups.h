/* groups.h: the row groups of a data file that a plan's conditions leave. */
#pragma once

#include "scan/projection.h"

/* Checks the file against its manifest entry, and makes the input skip the other groups. */
FALLIBLE groups_choose(const plan *p, const scan_part *part, const projection *columns, input *in, size_t *chosen,
                       calve_error *err);
