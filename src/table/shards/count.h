/* count.h: how many rows each chunk of a table in shards holds, from their keys. */
#pragma once

#include "table/occupancy.h"

/* Fails if a row is on another shard than its chunk. */
FALLIBLE shards_count_rows(const workspace *space, table *t, arena *a, occupancy *out, calve_error *err);
