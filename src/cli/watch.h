/* watch.h: calve load --watch. */
#pragma once

#include "cli/cli.h"

/* One load, with its report if it read any file. */
typedef calve_status (*watch_round)(calve_session *session, invocation *call, calve_error *err);

/* Runs rounds until a signal comes, which is a success, or a failure that waiting will not mend. */
calve_status watch_run(calve_session *session, invocation *call, watch_round round, uint64_t interval_ms,
                       calve_error *err);
