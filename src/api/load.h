/* load.h: what a load in one process and a planned one share. */
#pragma once

#include "api/handle.h"
#include "table/file_load.h"

/* Checks the options, which are borrowed. The job's context is its sql_settings. */
FALLIBLE call_prepare_load(calve_session *s, const calve_load_options *o, arena *a, file_load *out, calve_error *err);
FALLIBLE call_run_load(calve_session *s, const file_load *job, arena *a, calve_load_report *out, calve_error *err);
