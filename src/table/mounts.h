/* mounts.h: the catalogs that a warehouse knows. Each is a dictionary object, and is opened when it is first used. */
#pragma once

#include "catalog/mount.h"
#include "table/transaction.h"

/* CALVE_ENOTFOUND if none has that name. OWN_CATALOG is always there. */
FALLIBLE mounts_find(transaction *tx, const char *name, arena *a, mount *out, calve_error *err);
/* Those that are mounted, after the warehouse's own. */
FALLIBLE mounts_list(transaction *tx, arena *a, mount **out, size_t *count, calve_error *err);
/* Creates or replaces. The catalog is asked something first, so that a wrong endpoint or credential shows now. */
FALLIBLE mounts_put(transaction *tx, const mount *m, calve_error *err);
/* Its tables stay where they are. CALVE_ECONFLICT while the ledger has a write to it. */
FALLIBLE mounts_remove(transaction *tx, const char *name, calve_error *err);
