/* ledger.h: the writes that are under way, one entry for each transaction and table.
 *
 *     WRITING -> COMMITTED | PURGING    in the catalog transaction that swaps the tables
 *     WRITING -> ABANDONED              by a fence
 *     WRITING -> SENT                   durably, before a commit goes to a mounted catalog, and again before each retry
 *     SENT -> COMMITTED | PURGING | ABANDONED    once that catalog has shown the outcome; a fence leaves SENT as it is
 *
 * An entry leaves once the files that it stands for are gone. Changes go between catalog_begin and catalog_finish. */
#pragma once

#include "catalog/catalog.h"

typedef enum { LEDGER_WRITING, LEDGER_ABANDONED, LEDGER_COMMITTED, LEDGER_PURGING, LEDGER_SENT } ledger_state;

typedef enum {
    LEDGER_TABLE,
    LEDGER_SHARDS, /* transactions on database shards, whose decision is the entry's state; `folder` is "" */
} ledger_kind;

typedef struct {
    const char *transaction_id, *table_uuid;
    qualified_name table;
    /* A URI on object storage. A local one is relative where it is inside the warehouse, so that a copy of the ledger
     * speaks of the copy. */
    const char *folder;
    int own_levels; /* of the folder and its parents, how many may be removed once they are empty */
    ledger_state state;
    /* One on each line, relative to the folder. COMMITTED: those to remove. PURGING: the last metadata file. SENT: as
     * for the state that it has if it lands. */
    const char *files;
    ledger_kind kind;
    const char *catalog; /* the mounted catalog that has the table, or NULL */
    const char *intent;  /* or NULL: what it takes to settle the entry, in its writer's own terms, and no secret */
    int64_t started_us;  /* only read */
} ledger_entry;

static inline bool ledger_has_landed(const ledger_entry *e) {
    return e->state == LEDGER_COMMITTED || e->state == LEDGER_PURGING;
}

const char *ledger_state_name(ledger_state state);

typedef struct {
    ledger_entry *items;
    size_t count;
} ledger_entries;

/* Those of one transaction or, where it is NULL, of all, with each transaction's entries together and in the order in
 * which they were added. */
FALLIBLE ledger_read(catalog *c, const char *transaction_id, arena *a, ledger_entries *out, calve_error *err);

/* Enters a write as WRITING. */
FALLIBLE ledger_add(catalog *c, const ledger_entry *entry, calve_error *err);

/* Records the entry's state, files and intent. CALVE_ECONFLICT unless it is still WRITING or SENT. */
FALLIBLE ledger_advance(catalog *c, const ledger_entry *entry, calve_error *err);

/* Abandons what the transaction has neither committed nor sent. This always writes, so that once it is durable no lost
 * commit to catalog.db can land any more, and none that can be seen can be lost. */
FALLIBLE ledger_fence(catalog *c, const char *transaction_id, calve_error *err);

FALLIBLE ledger_remove(catalog *c, const char *transaction_id, calve_error *err);
