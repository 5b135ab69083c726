/* ledger.h: the writes that are under way, one entry for each transaction and table.
 *
 *     WRITING -> COMMITTED | PURGING    in the catalog transaction that swaps the tables
 *     WRITING -> ABANDONED              by a fence
 *
 * An entry leaves once the files that it stands for are gone. Changes go between catalog_begin and catalog_finish. */
#pragma once

#include "catalog/catalog.h"

typedef enum { LEDGER_WRITING, LEDGER_ABANDONED, LEDGER_COMMITTED, LEDGER_PURGING } ledger_state;

typedef struct {
    const char *transaction_id, *table_uuid;
    qualified_name table;
    const char *folder; /* relative where it is inside the warehouse, so that a copy of the ledger speaks of the copy */
    int own_levels;     /* of the folder and its parents, how many may be removed once they are empty */
    ledger_state state;
    /* One on each line, relative to the folder. COMMITTED: those to remove. PURGING: the last metadata file. */
    const char *files;
} ledger_entry;

static inline bool ledger_has_landed(const ledger_entry *e) {
    return e->state == LEDGER_COMMITTED || e->state == LEDGER_PURGING;
}

typedef struct {
    ledger_entry *items;
    size_t count;
} ledger_entries;

/* Those of one transaction or, where it is NULL, of all, with each transaction's entries together. */
FALLIBLE ledger_read(catalog *c, const char *transaction_id, arena *a, ledger_entries *out, calve_error *err);

/* Enters a write as WRITING. */
FALLIBLE ledger_add(catalog *c, const ledger_entry *entry, calve_error *err);

/* Records the entry's state and files. CALVE_ECONFLICT unless it is still WRITING. */
FALLIBLE ledger_advance(catalog *c, const ledger_entry *entry, calve_error *err);

/* Abandons what the transaction has not committed. This always writes, so that once it is durable no lost commit can
 * land any more, and none that can be seen can be lost. */
FALLIBLE ledger_fence(catalog *c, const char *transaction_id, calve_error *err);

FALLIBLE ledger_remove(catalog *c, const char *transaction_id, calve_error *err);
