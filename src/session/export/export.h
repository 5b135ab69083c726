/* export.h: the rows of a query, in its order, as one file of another format.
 * E1. A file appears whole or not at all, and takes the place of another only if that was asked for.
 * E2. Memory does not grow with the result, but for a Parquet file's footer. */
#pragma once

#include "session/session.h"

FALLIBLE export_run(session *s, const sql_statement *select, const calve_export_options *options,
                    calve_export_report *out, calve_error *err);
