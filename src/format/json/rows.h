/* rows.h: a source of whole records as batches. */
#pragma once

#include "format/json/parse.h"

/* As `next` of format.h. Adds to the layout's findings, if it has any. */
FALLIBLE json_rows_next(json_parser *p, size_t max_rows, size_t max_bytes, batch *out, fault_list *faults,
                        calve_error *err);
