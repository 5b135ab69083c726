/* secrets.h: the credentials that a load's tasks need, which only the driver's warehouse knows. */
#pragma once

#include "table/distributed/messages.h"

/* `numbers` gets, for each file, that of its credential. */
FALLIBLE secrets_for_tasks(const char *table_location, const feed_plan *files, size_t *numbers, arena *a,
                           load_secrets *out, calve_error *err);
