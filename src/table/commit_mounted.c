/* commit_mounted.c: a step in a REST or Glue catalog, which nobody can lock. Each attempt rechecks, builds on the
 * latest metadata, says in the ledger what it is about to send, and sends it on condition that the table has not
 * changed. The next begins only when this one is known never to land. */
#include "base/clock.h"
#include "storage/storage.h"
#include "table/commit.h"
#include "table/intent.h"
#include "table/layout.h"
#include "table/settle.h"

#include <unistd.h>

/* A conflict means that another writer got on, so it is worth many more tries than a failure. */
enum { MOST_CONFLICTS = 200, MOST_FAILURES = 4, SHORTEST_NAP_US = 5000, LONGEST_NAP_US = 500000 };

static calve_status check_name_is_free(table_catalog *to, const table *t, arena *a, calve_error *err) {
    const char *found;
    TRY(to->ops->find(to, t->pending.name, a, &found, err));
    return found ? error_set(err, CALVE_ECONFLICT, "the table %s.%s already exists", NAME_ARGS(t->pending.name))
                 : CALVE_OK;
}

static calve_status build_table(table_commit *tc, table_catalog *to, bool again, calve_error *err) {
    commit *c = tc->commit;
    table *t = tc->table;
    table_metadata *latest;
    if (again && (t->is_new || table_is_renamed(t))) TRY(check_name_is_free(to, t, c->memory, err));
    TRY(table_recheck(t, tc->writes, &latest, err));
    TRY(commit_build(tc, latest, err));
    return intent_write(tc, &c->swaps[c->nswaps - 1], err);
}

static bool is_plain(const table_swap *s) { return s->base && s->next && name_equal(s->old_name, s->new_name); }

/* Where the catalog can, it makes sure of the tables that are only relied on too. */
static calve_status add_conditions(commit *c, table_catalog *to, calve_error *err) {
    if (!c->decides || !to->swaps_many || !is_plain(c->swaps)) return CALVE_OK;
    EACH_TABLE (tc, c) {
        table *t = tc->table;
        table_metadata *latest;
        if (tc->step != STEP_NONE || t->catalog != to || t->is_new || !table_is_relied_on(t)) continue;
        TRY(table_recheck(t, false, &latest, err));
        c->swaps[c->nswaps++] = (table_swap){t->pinned_name, t->pinned_name, .base = latest, .next = latest};
    }
    return CALVE_OK;
}

static calve_status announce(commit *c, calve_error *err) {
    if (c->decides) TRY(objects_recheck(c->tx, err));
    return steps_record(c, false, err);
}

/* The files that it writes are in c->unsynced, synced or not. */
static calve_status prepare_attempt(commit *c, table_catalog *to, bool again, calve_error *err) {
    transaction *tx = c->tx;
    c->nswaps = 0;
    if (again) tx->attempt_id = layout_attempt_id(tx->id.text);
    TRY(steps_recheck_others(c, err));
    EACH_TABLE (tc, c)
        if (tc->in_step) TRY(build_table(tc, to, again, err));
    TRY(add_conditions(c, to, err));
    TRY_ALLOC(json_memory_failures() == tx->json_failures);
    TRY(storage_sync(c->unsynced.items, c->unsynced.count, err));
    TRY(catalog_begin(tx->catalog, COMMIT_DURABLE, err));
    steps_recorded(c, false); /* since a failure may land too */
    return catalog_finish(tx->catalog, announce(c, err), err);
}

/* A conflict is looked into as well, since a proxy may have sent the request twice. One table speaks for the swap. */
static calve_status send_attempt(commit *c, table_catalog *to, bool *may_retry, calve_error *err) {
    calve_status status = to->ops->swap(to, c->swaps, c->nswaps, err);
    *may_retry = false;
    if (status != CALVE_ECONFLICT && status != CALVE_EUNSURE) return status;
    const table_commit *tc = c->tables;
    while (!tc->in_step) tc++;
    calve_error second;
    outcome found;
    if (settle_request(c->tx->warehouse, &tc->entry, status == CALVE_ECONFLICT, &found, &second) != CALVE_OK)
        return err->code = CALVE_EUNSURE;
    *may_retry = found == OUTCOME_LOST;
    if (found == OUTCOME_LANDED) return CALVE_OK;
    return found == OUTCOME_LOST && status == CALVE_EUNSURE ? err->code = CALVE_EIO : status;
}

static calve_status nap(const commit *c, int attempts, calve_error *err) {
    const atomic_bool *canceled = c->tx->warehouse->canceled;
    if (canceled && atomic_load(canceled)) return error_set(err, CALVE_ECANCELED, "canceled between tries to commit");
    uint32_t chance;
    random_bytes(&chance, sizeof chance);
    usleep(chance % (uint32_t)MIN((int64_t)SHORTEST_NAP_US << MIN(attempts, 10), LONGEST_NAP_US));
    return CALVE_OK;
}

static calve_status record_in(commit *c, calve_status (*record)(commit *, calve_error *), calve_error *err) {
    TRY(catalog_begin(c->tx->catalog, COMMIT_DURABLE, err));
    return catalog_finish(c->tx->catalog, record(c, err), err);
}

static calve_status record_landing(commit *c, calve_error *err) {
    EACH_TABLE (tc, c) {
        if (!tc->in_step) continue;
        if (tc->table->in_ledger) TRY(ledger_advance(c->tx->catalog, &tc->entry, err));
        TRY(intent_put_objects(c->tx->catalog, tc->entry.intent, err));
    }
    return CALVE_OK;
}

static bool is_given_up(const table_commit *tc) {
    return tc->table->entry.state == LEDGER_SENT && (tc->step == STEP_OWED ? tc->commit->decides : tc->in_step);
}

static calve_status record_failure(commit *c, calve_error *err) {
    EACH_TABLE (tc, c) {
        if (!is_given_up(tc)) continue;
        ledger_entry e = tc->table->entry;
        e.state = LEDGER_ABANDONED;
        TRY(ledger_advance(c->tx->catalog, &e, err));
    }
    return CALVE_OK;
}

/* Recovery finishes the creation of a table that it finds SENT, so that must be taken back before its files go. */
static calve_status give_up(commit *c, calve_status status, calve_error *err) {
    bool any = false, creates = false;
    EACH_TABLE (tc, c) any |= is_given_up(tc), creates |= is_given_up(tc) && tc->table->is_new;
    calve_error second;
    if (any && record_in(c, record_failure, &second) != CALVE_OK && creates) return err->code = CALVE_EUNSURE;
    EACH_TABLE (tc, c)
        if (is_given_up(tc)) tc->table->entry.state = LEDGER_ABANDONED;
    return status;
}

static calve_status attempt_until_settled(commit *c, table_catalog *to, calve_error *err) {
    TRY(commit_sync(c, err));
    for (int conflicts = 0, failures = 0;;) {
        bool may_retry;
        TRY(prepare_attempt(c, to, conflicts + failures > 0, err));
        calve_status status = send_attempt(c, to, &may_retry, err);
        if (!may_retry || (status == CALVE_ECONFLICT ? ++conflicts > MOST_CONFLICTS : ++failures > MOST_FAILURES))
            return status;
        /* The metadata file goes first, since recovery would create a table from it. */
        while (c->unsynced.count) TRY(storage_remove(c->unsynced.items[--c->unsynced.count], err));
        TRY(nap(c, conflicts + failures, err));
    }
}

calve_status commit_mounted(commit *c, table_catalog *to, calve_error *err) {
    calve_status status = attempt_until_settled(c, to, err);
    if (status != CALVE_OK) return status == CALVE_EUNSURE ? status : give_up(c, status, err);
    c->unsynced.count = 0;
    /* Without this record recovery would come to the same outcome, so only the dictionary's changes hang on it. */
    if (record_in(c, record_landing, err) != CALVE_OK && c->decides && c->tx->nobjects)
        return err->code = CALVE_EUNSURE;
    steps_recorded(c, true);
    return CALVE_OK;
}
