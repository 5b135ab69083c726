/* commit_steps.c: which tables commit together, and in what order. */
#include "base/clock.h"
#include "table/commit.h"
#include "table/intent.h"
#include "table/markers.h"
#include "table/recovery.h"
#include "table/settle.h"

#include <unistd.h>

enum { TURN_WAIT_SECONDS = 30, TURN_NAP_US = 2000 };

static bool stays(const table *t) { return !t->is_new && t->pending.exists && !table_is_renamed(t); }

/* Whether the change still makes sense after whatever others may do to the table meanwhile. */
static bool can_be_owed(const table_commit *tc) {
    const table *t = tc->table;
    const pending_state *p = &t->pending;
    if (!stays(t) || p->truncated || p->went_back || p->nrecords || t->is_maintained || t->exchange == EXCHANGE_TARGET)
        return false;
    if (p->view->schema_id != t->pinned->schema_id || p->view->spec->id != t->pinned->spec->id ||
        p->view->order->id != t->pinned->order->id)
        return false;
    return t->exchange == EXCHANGE_STAGING || (!tc->change.nremoved && !p->relies_on_unique && !p->relies_on_rows);
}

static int rank(const table_commit *tc) {
    if (!tc->swaps) return 0;
    if (tc->table->commits_first) return 1;
    return (can_be_owed(tc) ? 2 : 4) + !table_is_mounted(tc->table);
}

static bool swaps_with(const table *t, const table *leader) {
    if (t == leader || (!table_is_mounted(t) && !table_is_mounted(leader))) return true;
    return t->catalog == leader->catalog && t->catalog->swaps_many && stays(t) && stays(leader);
}

/* Its check of the parent and its commit would be two steps. */
static calve_status check_foreign_keys(const table *t, arena *a, calve_error *err) {
    constraint_list all;
    TRY(constraints_read(t->pending.view, a, &all, err));
    for (const constraint *c = all.items; c < all.items + all.count; c++)
        if (c->kind == RULE_FOREIGN_KEY && c->enabled && !name_equal(c->parent, t->pending.name))
            return error_set(
                err, CALVE_EUSAGE,
                "the catalog %s cannot commit several tables at once, and so cannot enforce the foreign key "
                "%s of %s.%s; declare it RELY DISABLE",
                t->catalog->mount.name, c->name, NAME_ARGS(t->pending.name));
    return CALVE_OK;
}

calve_status steps_assign(commit *c, calve_error *err) {
    const table_commit *leader = c->tables;
    EACH_TABLE (tc, c)
        if (rank(tc) > rank(leader)) leader = tc;
    EACH_TABLE (tc, c) {
        const table *t = tc->table;
        if (!tc->swaps) continue;
        if (c->tx->shard_entry && table_is_mounted(t))
            return error_set(err, CALVE_EUSAGE,
                             "one transaction cannot write both to shards and to %s.%s, which is in a mounted catalog",
                             NAME_ARGS(t->pending.name));
        if (c->tx->is_repayment) return tc->step = STEP_OWED, CALVE_OK;
        if (tc->writes && !t->catalog->swaps_many) TRY(check_foreign_keys(t, c->memory, err));
        if (tc->writes && table_is_mounted(t) && table_is_renamed(t))
            return error_set(err, CALVE_EUSAGE,
                             "the catalog %s cannot rename %s.%s and change it in one step; drop the foreign keys that "
                             "it has to itself first",
                             t->catalog->mount.name, NAME_ARGS(t->pinned_name));
        tc->step = swaps_with(t, leader->table) ? STEP_MAIN : t->commits_first ? STEP_EARLY : STEP_OWED;
        if (tc->step == STEP_OWED && !can_be_owed(tc))
            return error_set(err, CALVE_EUSAGE,
                             "%s.%s and %s.%s cannot be committed at once, and then all tables but one may only gain "
                             "rows, with no key to check. Nothing was committed; COMMIT after each table",
                             NAME_ARGS(leader->table->pending.name), NAME_ARGS(t->pending.name));
    }
    return CALVE_OK;
}

calve_status steps_recheck_others(commit *c, calve_error *err) {
    EACH_TABLE (tc, c) {
        bool counts = tc->step == STEP_OWED || (tc->step == STEP_NONE && table_is_relied_on(tc->table));
        if (c->decides && counts) TRY(table_recheck(tc->table, tc->writes, &(table_metadata *){0}, err));
    }
    return CALVE_OK;
}

/* False if the step leaves the table's entry as it is. */
static bool entry_after(const table_commit *tc, bool landed, ledger_entry *out) {
    const table *t = tc->table;
    *out = tc->entry;
    if (!landed || !tc->in_step) out->state = LEDGER_SENT;
    return t->in_ledger && (tc->in_step || (tc->step == STEP_OWED && tc->commit->decides));
}

calve_status steps_record(commit *c, bool landed, calve_error *err) {
    ledger_entry e;
    EACH_TABLE (tc, c)
        if (entry_after(tc, landed, &e)) TRY(ledger_advance(c->tx->catalog, &e, err));
    return CALVE_OK;
}

void steps_recorded(commit *c, bool landed) {
    ledger_entry e;
    EACH_TABLE (tc, c) {
        if (entry_after(tc, landed, &e)) tc->table->entry = e;
        if (landed && tc->in_step && tc->has_snapshot && !tc->is_empty)
            tc->table->new_snapshot_id = tc->change.snapshot_id;
    }
}

/* A table that is still owed a step of an exchange holds rows that have moved on. Only an append may ignore that. */
static calve_status find_debtor(const commit *c, const table **found, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    ledger_entries all = {0};
    if (!c->tx->is_repayment) TRY(ledger_read(c->tx->catalog, NULL, &a, &all, err));
    *found = NULL;
    for (const ledger_entry *e = all.items; e < all.items + all.count; e++) {
        if (e->state != LEDGER_SENT || !intent_is_debt(e->intent)) continue;
        EACH_TABLE (tc, c) {
            bool minds = tc->swaps && (tc->table->exchange || !can_be_owed(tc));
            if (minds && text_equal(tc->table->pinned->uuid, e->table_uuid)) *found = tc->table;
        }
    }
    return CALVE_OK;
}

/* The writers of one warehouse take turns at a mounted table, which spares them lost attempts. The catalog's own
 * condition is what makes a commit safe, so one that has waited long goes ahead, though not past a debt. */
static calve_status wait_for_turn(commit *c, bool mounted, calve_error *err) {
    warehouse *w = c->tx->warehouse;
    for (double until = clock_steady_seconds() + TURN_WAIT_SECONDS;; usleep(TURN_NAP_US)) {
        bool taken = true, late = clock_steady_seconds() > until;
        EACH_TABLE (tc, c) {
            lock_key key = lock_of_writer(tc->table->pinned->uuid);
            if (mounted && taken && tc->swaps) TRY(locks_take(&c->turns, w->root, key, &taken, err));
        }
        const table *debtor = NULL;
        if (taken || late) TRY(find_debtor(c, &debtor, err));
        if ((taken || late) && !debtor) return CALVE_OK;
        locks_release(&c->turns);
        if (w->canceled && atomic_load(w->canceled))
            return error_set(err, CALVE_ECANCELED, "canceled while waiting to commit");
        if (!debtor) continue;
        SCOPED(arena_free) arena a = {0};
        calve_error why = {.text = "its writer is still at work"};
        if (warehouse_recover(w, &a, &(recovery_report){0}, &why) == CALVE_OK && !late) continue;
        TRY(find_debtor(c, &debtor, err));
        if (debtor)
            return error_set(err, CALVE_EIO, "an earlier commit to %s.%s is not finished: %s",
                             NAME_ARGS(debtor->pinned_name), why.text);
    }
}

/* `only` is NULL for STEP_MAIN. */
static calve_status take(commit *c, const table_commit *only, calve_error *err) {
    const table *one = NULL;
    c->decides = !only;
    EACH_TABLE (tc, c)
        if ((tc->in_step = only ? tc == only : tc->step == STEP_MAIN)) one = tc->table;
    return one && table_is_mounted(one) ? commit_mounted(c, one->catalog, err) : commit_embedded(c, err);
}

/* Another writer may have changed what the step assumed. It is owed all the same, and recovery knows how. */
static calve_status pay(commit *c, table_commit *tc, calve_error *err) {
    calve_status status = take(c, tc, err);
    c->unsynced.count = 0;
    if (status == CALVE_OK || c->tx->is_repayment) return status;
    locks_release(&c->turns);
    ledger_entry *e = &tc->table->entry;
    if (settle_debt(c->tx->warehouse, e, c->memory, err) == CALVE_OK) return CALVE_OK;
    error_wrap(err, "the transaction has committed, but %s.%s does not show it yet", NAME_ARGS(e->table));
    return err->code = CALVE_EUNSURE;
}

static calve_status take_all(commit *c, calve_error *err) {
    bool mounted = false, early = false;
    EACH_TABLE (tc, c) mounted |= tc->swaps && table_is_mounted(tc->table), early |= tc->step == STEP_EARLY;
    TRY(wait_for_turn(c, mounted, err));
    EACH_TABLE (tc, c) {
        if (early && tc->step > STEP_EARLY) TRY(table_recheck(tc->table, tc->writes, &(table_metadata *){0}, err));
        if (tc->step != STEP_OWED) continue;
        TRY(markers_owe(tc->table, err));
        TRY(intent_owe(tc, err));
    }
    EACH_TABLE (tc, c) {
        if (tc->step != STEP_EARLY || take(c, tc, err) == CALVE_OK) continue;
        /* Whatever becomes of the rejects, the rows have not been committed. */
        return err->code == CALVE_EUNSURE ? err->code = CALVE_EIO : err->code;
    }
    if (!c->tx->is_repayment && take(c, NULL, err) != CALVE_OK) {
        if (err->code != CALVE_EUNSURE) return err->code;
        return error_set(err, CALVE_EUNSURE,
                         "the commit may or may not have happened (%s); once the cause is mended, `calve recover` or "
                         "the next write settles it",
                         err->text);
    }
    EACH_TABLE (tc, c)
        if (tc->step == STEP_OWED) TRY(pay(c, tc, err));
    return CALVE_OK;
}

calve_status steps_take(commit *c, calve_error *err) {
    c->turns = NO_LOCKS;
    calve_status status = take_all(c, err);
    locks_release(&c->turns);
    EACH_TABLE (tc, c) json_decref(tc->debt);
    if (status == CALVE_EUNSURE) c->tx->phase = TRANSACTION_IN_DOUBT;
    return status;
}
