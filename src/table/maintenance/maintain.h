/* maintain.h: `calve maintain`. Each step is a transaction of its own, which starts again after a conflict. */
#pragma once

#include "table/file_scan.h"

/* After a failure the report still holds what the earlier steps did. Its `table` and `seconds` are the caller's. */
FALLIBLE maintain_table(warehouse *w, const workspace *space, qualified_name name,
                        const calve_maintain_options *options, calve_maintain_report *out, calve_error *err);
