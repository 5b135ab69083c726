/* compact.h: writing a table's small files, and those that have deleted rows, anew. */
#pragma once

#include "table/file_scan.h"

/* Of the options it reads recluster, target_file_bytes and dry_run. Sets the report's counts of files, rows and bytes
 * compacted and written. The commit conflicts only if another writer has removed one of those files, or rows in one. */
FALLIBLE compact_table(const workspace *space, table *t, const calve_maintain_options *o, calve_maintain_report *report,
                       calve_error *err);
