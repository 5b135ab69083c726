/* registry.h: the shards that a warehouse knows. Each is a dictionary object that holds its address, and a secret that
 * holds its password. Its database has the table calve.shard, which names it, so that a connection which reaches
 * another database is refused. That table's comment is the folder of the one warehouse that may change the shard. */
#pragma once

#include "base/text_list.h"
#include "shard/link.h"
#include "table/transaction.h"

/* In order of name. */
FALLIBLE shards_list(transaction *tx, arena *a, text_list *out, calve_error *err);
/* Without the password; NULL if there is no such shard. */
FALLIBLE shard_settings(transaction *tx, const char *name, const char **out, calve_error *err);
/* With it. CALVE_EUSAGE if there is none. */
FALLIBLE shard_find(transaction *tx, const char *name, arena *a, shard_address *out, calve_error *err);
/* The same for recovery, which has the settings that a ledger entry holds in case the shard is not registered. */
FALLIBLE shard_recall(warehouse *w, const char *name, const char *settings, arena *a, shard_address *out,
                      calve_error *err);

/* Checks the server, marks its database, and keeps the password, none of which a rollback undoes. If tables are using
 * the shard, the database must have the mark already. */
FALLIBLE shard_register(transaction *tx, const shard_address *address, bool in_use, calve_error *err);
/* No table may be using it. The mark is removed if the server can be reached and the shard is ours. */
FALLIBLE shard_unregister(transaction *tx, const char *name, calve_error *err);

/* link_open, and a check of the mark. From any thread. */
FALLIBLE shard_connect(const shard_address *address, const char *tag, const atomic_bool *canceled, shard_link **out,
                       calve_error *err);
/* Refuses a shard of another warehouse, such as the one that this is a copy of. From any thread. */
FALLIBLE shard_check_ours(const warehouse *w, shard_link *l, const char *name, calve_error *err);
/* Refuses a server that cannot prepare transactions. */
FALLIBLE shard_check_prepares(shard_link *l, const char *name, calve_error *err);

/* Makes the handle act as one shard: sharded tables have just its rows, and its directories and external tables
 * are its own. */
FALLIBLE warehouse_act_as_shard(warehouse *w, const char *name, calve_error *err);
/* That shard, or NULL. */
const char *shard_acted_as(const transaction *tx);
