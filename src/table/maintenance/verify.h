/* verify.h: `calve verify`. It only reads, and goes on past each problem that it finds. */
#pragma once

#include "table/file_scan.h"

/* Fails only if it cannot tell, as when storage does not answer. The problems' texts are in the arena. */
FALLIBLE verify_table(const workspace *space, table *t, const calve_verify_options *options, arena *a,
                      calve_verify_report *out, calve_error *err);
