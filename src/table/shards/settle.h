/* settle.h: committing on all shards or on none.
 *
 *     ledger entry, WRITING -> PREPARE on each shard -> the catalog's swap makes it COMMITTED -> COMMIT PREPARED
 *
 * T1. The entry is durable before any shard prepares, and leaves the ledger only when no shard has it prepared.
 * T2. The entry's state is the decision. Whoever finds it COMMITTED may finish the commit. */
#pragma once

#include "catalog/ledger.h"
#include "shard/link.h"
#include "table/transaction.h"

/* The steps of transaction_commit. They do nothing in a transaction that has no work for shards. */

/* While the transaction is still open. */
FALLIBLE shards_prepare(transaction *tx, calve_error *err);
/* Inside the catalog transaction. */
FALLIBLE shards_decide(transaction *tx, calve_error *err);
/* Given the outcome of all the rest, with its error. Gives the outcome of the whole. */
FALLIBLE shards_finish(transaction *tx, calve_status outcome, calve_error *err);

/* Carries out the decision of a fenced entry on each of its shards that can be reached. It can be repeated. */
FALLIBLE shards_settle(warehouse *w, const ledger_entry *entry, calve_error *err);

/* Finishes on one shard whatever the ledger shows as committed, whether or not its writer lives. */
FALLIBLE shards_catch_up(ledger_entries ledger, const char *shard, shard_link *l, arena *a, calve_error *err);
