/* gather.h: brings a table's statistics up to date. A partition whose files are those that were read before is never
 * read again, and the table's figures are merged from the synopses of its partitions. */
#pragma once

#include "table/file_scan.h"

typedef struct {
    const char *partition; /* in any case; NULL for all */
    bool alone;            /* leave out even those other partitions that have no synopsis yet */
    bool forget;           /* remove the partition's synopsis instead, and so the table's figures */
} gather_request;

FALLIBLE statistics_gather(const workspace *space, table *t, const gather_request *request, calve_error *err);
