/* settle.h: what became of a commit that went to a mounted catalog, from its entries in the ledger alone.
 *
 * Every update of a mounted table adds a snapshot, on condition that the current one is still its parent. So the table
 * shows whether it landed, and once any other snapshot is current it never can. Until then an empty one is committed:
 * the fence. A table that is not there cannot be fenced, so its creation is sent again instead; a drop or a rename that
 * lands late does no harm, since no file is removed on the word that it did not.
 * The caller is the writer itself, or holds the dead writer's lock. */
#pragma once

#include "catalog/ledger.h"
#include "table/warehouse.h"

/* In the summary of a fence: the transaction that it shuts out. */
#define FENCE_KEY "calve.fences"

typedef enum {
    OUTCOME_LANDED,
    OUTCOME_LOST,      /* and never will */
    OUTCOME_FORGOTTEN, /* the table, or all trace of that time, is gone, so nothing may be removed */
} outcome;

/* Of the entry's request. One that the catalog has `refused` cannot land later, and needs no fence. */
FALLIBLE settle_request(warehouse *w, const ledger_entry *e, bool refused, outcome *out, calve_error *err);

/* Pays a debt that is due, unless its last request has landed, and records that in the ledger and in the entry. */
FALLIBLE settle_debt(warehouse *w, ledger_entry *e, arena *a, calve_error *err);

/* Settles all the SENT entries of one transaction, in the ledger and in the list. */
FALLIBLE settle_transaction(warehouse *w, ledger_entries entries, arena *a, calve_error *err);
