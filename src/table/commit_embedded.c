/* commit_embedded.c: a step in the warehouse's own catalog. With the catalog locked: recheck, build on the latest
 * metadata, sync, swap. Building under the lock means that it never loses a race, so no writer starves and there is
 * nothing to redo. The ledger and the dictionary change in the same SQLite transaction. */
#include "table/commit.h"
#include "table/recovery.h"
#include "table/shards/settle.h"

static calve_status publish(commit *c, calve_error *err) {
    c->nswaps = 0;
    TRY(steps_recheck_others(c, err));
    EACH_TABLE (tc, c) {
        table_metadata *latest;
        if (!tc->in_step) continue;
        TRY(table_recheck(tc->table, tc->writes, &latest, err));
        TRY(commit_build(tc, latest, err));
    }
    TRY(steps_record(c, true, err));
    if (c->decides) TRY(objects_commit(c->tx, err));
    if (c->decides) TRY(shards_decide(c->tx, err));
    TRY(catalog_swap_tables(c->tx->catalog, c->swaps, c->nswaps, err)); /* seen by nobody until it is finished */
    if (c->decides) TRY(objects_check_names(c->tx, err));
    TRY_ALLOC(json_memory_failures() == c->tx->json_failures);
    return commit_sync(c, err);
}

static const ledger_entry *find_witness(const commit *c, ledger_entries entries) {
    for (const ledger_entry *e = entries.items; e < entries.items + entries.count; e++) {
        if (e->kind != LEDGER_TABLE) return e;
        EACH_TABLE (tc, c)
            if (tc->in_step && text_equal(e->table_uuid, tc->table->pinned->uuid)) return e;
    }
    return NULL;
}

static calve_status settle_doubt(commit *c, calve_error *err) {
    transaction *tx = c->tx;
    ledger_entries entries;
    calve_error second;
    if (recovery_fence(tx->warehouse, tx->id.text, &tx->memory, &entries, &second) != CALVE_OK) return CALVE_EUNSURE;
    const ledger_entry *witness = find_witness(c, entries);
    return !witness ? CALVE_EUNSURE : ledger_has_landed(witness) ? CALVE_OK : (err->code = CALVE_EIO);
}

calve_status commit_embedded(commit *c, calve_error *err) {
    TRY(catalog_begin(c->tx->catalog, COMMIT_PUBLISH, err));
    calve_status status = catalog_finish(c->tx->catalog, publish(c, err), err);
    if (status == CALVE_EUNSURE) status = settle_doubt(c, err);
    if (status == CALVE_OK) steps_recorded(c, true);
    return status;
}
