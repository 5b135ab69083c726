/* task.h: one task of a round: a skim of a share, or a pass of the one pipeline over its files or its stream. */
#pragma once

#include "table/distributed/outpost.h"
#include "table/file_load.h"

/* Of the job, only what binds DEFAULTs is used. The report is in the arena. */
FALLIBLE task_write(outpost *o, const calve_task *given, file_load job, arena *a, calve_task_report *out,
                    calve_error *err);
