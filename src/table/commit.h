/* commit.h: what the files that commit a transaction share.
 *
 * A commit is a row of steps, each of them one swap in one catalog. Most have one step. Where no swap can cover all the
 * tables, the MAIN step decides: those before it stand even if it fails, and those after it are owed once it has
 * landed, and are in the ledger from before it is tried. */
#pragma once

#include "base/json_text.h"
#include "iceberg/snapshot.h"
#include "table/state.h"

typedef enum {
    STEP_NONE,  /* the table does not change */
    STEP_EARLY, /* each by itself */
    STEP_MAIN,  /* all in one swap */
    STEP_OWED,  /* each by itself */
} step_kind;

/* Of a snapshot that changes no file. */
#define EMPTY_OPERATION "replace"

typedef struct commit commit;

typedef struct {
    commit *commit;
    table *table;
    bool writes, has_snapshot, swaps;
    bool is_empty; /* its snapshot changes no file */
    step_kind step;
    bool in_step; /* that is being taken */
    snapshot_change change;
    snapshot_draft draft;
    text_list garbage;
    json_t *debt;       /* of STEP_OWED: see intent.h */
    ledger_entry entry; /* as it is once the commit has landed */
} table_commit;

struct commit {
    transaction *tx;
    arena *memory;
    table_commit *tables; /* one for each of the transaction's */
    text_list unsynced;
    uint64_t unsynced_bytes;
    table_swap *swaps;
    size_t nswaps;
    bool decides; /* the step that is being taken is STEP_MAIN */
    lock_set turns;
};

#define EACH_TABLE(tc, c) for (table_commit * (tc) = (c)->tables; (tc) < (c)->tables + (c)->tx->ntables; (tc)++)

static inline bool table_is_mounted(const table *t) { return t->catalog->mount.kind != MOUNT_EMBEDDED; }
static inline bool table_is_relied_on(const table *t) {
    return t->pending.relies_on_rows || t->pending.relies_on_staying;
}

/* commit.c */

/* Turns the latest metadata into the next, adds the swap, and works out tc->entry. */
FALLIBLE commit_build(table_commit *tc, table_metadata *latest, calve_error *err);
FALLIBLE commit_sync(commit *c, calve_error *err);

/* commit_steps.c */

/* Gives each table that changes its step, or refuses the transaction as CALVE_EUSAGE. */
FALLIBLE steps_assign(commit *c, calve_error *err);
/* Takes them. CALVE_EUNSURE leaves the transaction in doubt. */
FALLIBLE steps_take(commit *c, calve_error *err);
/* Rechecks the tables that the step only relies on, and before STEP_MAIN those that are owed. */
FALLIBLE steps_recheck_others(commit *c, calve_error *err);
/* Inside a catalog transaction: records the step's entries in this state, and with STEP_MAIN the debts. */
FALLIBLE steps_record(commit *c, bool landed, calve_error *err);
/* Once that has committed: the transaction's own copies follow. */
void steps_recorded(commit *c, bool landed);

/* commit_embedded.c and commit_mounted.c: each takes one step. */

FALLIBLE commit_embedded(commit *c, calve_error *err);
FALLIBLE commit_mounted(commit *c, table_catalog *to, calve_error *err);
