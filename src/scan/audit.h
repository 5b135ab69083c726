/* audit.h: whether a data file holds what its manifest says. It reads every stored row, deleted ones too. */
#pragma once

#include "index/definition.h"
#include "scan/scan.h"

typedef struct {
    const data_file *file; /* with its statistics */
    index_list indexes;    /* those of which it must have a sound sidecar */
} audit_job;

/* Checks the number of rows, counts, bounds, partition values and sidecars. The first that is wrong is CALVE_EDATA.
 * Any number of threads may call at once, each within the budget's share for one worker. */
FALLIBLE audit_file(const scan_table *t, const budget *b, const audit_job *job, calve_error *err);

/* False if either is null. The two zeros count as equal, as they do when files are pruned. */
bool audit_is_below(const datatype *t, const value *a, const value *b);
