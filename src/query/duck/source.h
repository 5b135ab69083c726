/* source.h: calve_scan(n), the table function over a stream. */
#pragma once

#include "query/duck/instance.h"

FALLIBLE duck_scan_register(duck_instance *in, calve_error *err);

/* Makes in->run.scans, in the arena. */
FALLIBLE duck_scans_begin(duck_instance *in, arena *a, calve_error *err);
void duck_scans_end(duck_instance *in);
