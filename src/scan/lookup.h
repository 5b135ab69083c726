/* lookup.h: the rows of a data file that its sidecars leave. */
#pragma once

#include "format/format.h"
#include "index/sidecar.h"
#include "scan/state.h"

/* An index that can answer some of a plan's conditions. */
typedef struct index_use {
    const index_definition *definition;
    const field *fields[INDEX_MOST_COLUMNS];
    const sidecar_search *search;
} index_use;

/* Sets p->uses, from the plan's filter and the box conditions among these. */
FALLIBLE lookup_choose(plan *p, const scan_condition *conditions, size_t count, calve_error *err);

/* That which a sidecar of this open data file must have. */
uint64_t lookup_identity(const data_file *f, const input *in, const index_definition *d, const field *const *fields);

typedef struct {
    size_t *files; /* for each use, those whose sidecars answered; may be NULL */
    uint64_t bytes;
} lookup_tally;

/* The set is in the arena. It has no words if no sidecar could tell. */
FALLIBLE lookup_rows(const plan *p, const scan_part *part, const input *in, arena *a, row_set *out, lookup_tally *tally,
                     calve_error *err);
