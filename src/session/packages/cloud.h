/* cloud.h: what DBMS_CLOUD_PIPELINE takes from DBMS_CLOUD. */
#pragma once

#include "session/packages/package.h"

/* A COPY_DATA, whose arguments the call has, of only the finished files that the table's history lacks. It commits, and
 * records the files and the run under the pipeline's name. */
FALLIBLE cloud_run_pipeline(package_call *call, qualified_name pipeline, const sql_object *target,
                            int64_t *operation_id, calve_error *err);

/* Gives a failure without a number the package's own. */
FALLIBLE cloud_numbered(calve_status status, calve_error *err);
