/* rules.h: what a sharded or duplicated table may be like. A shard sees only its own rows, so every key must be one
 * that it can enforce alone. Embedded tables are held to that too, so that they can move to real shards. */
#pragma once

#include "table/shards/sharding.h"

/* Checks the table as the transaction has left it. */
FALLIBLE sharding_check_rules(table *t, calve_error *err);

/* A sharded or duplicated table that the transaction has altered, renamed, truncated or dropped, or NULL. */
const table *sharding_find_redefined(const transaction *tx);

/* The error for adding a shard while this sharded table has rows. */
FALLIBLE shards_refuse_growth(const table *t, calve_error *err);
