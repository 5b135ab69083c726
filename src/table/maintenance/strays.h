/* strays.h: removing the files that Calve wrote for a table and that nothing needs, though no ledger entry says so.
 * The files are listed first, the writers next, and the metadata last. So the writer of a listed file is either seen to
 * be at work, or has finished, and then the metadata shows whether the table gained the file. */
#pragma once

#include "table/table.h"

#define STRAY_AGE_MS (INT64_C(3) * 24 * 3600 * 1000)

/* Where another warehouse may write too, a file stays until it, and its writer's marker, are `least_age_ms` old. Sets
 * the report's counts of orphans. CALVE_ECONFLICT if the table changed in a way that calls for another try. */
FALLIBLE strays_sweep(table *t, int64_t least_age_ms, bool dry_run, calve_maintain_report *report, calve_error *err);
