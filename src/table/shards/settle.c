#include "table/shards/settle.h"

#include "column/print.h"
#include "table/shards/branch.h"
#include "table/shards/mirror.h"
#include "table/shards/sharding.h"
#include "table/state.h"

#include "table/intent.h"
#include <stdio.h>
#include <unistd.h>

enum { PAUSE_US = 10000, MOST_PAUSES = 3000 };

/* The branches that have begun. */
typedef struct {
    branch **items;
    size_t count;
} branch_list;

static calve_status list_branches(transaction *tx, branch_list *out, calve_error *err) {
    *out = (branch_list){0};
    for (branch *b = tx->branches; b; b = b->next) {
        branch **slot = b->link ? ARENA_PUSH(&tx->memory, out->items, out->count) : &b;
        TRY_ALLOC(slot);
        *slot = b;
    }
    return CALVE_OK;
}

/* The intent is a JSON object of each shard's settings. */
static calve_status enter_ledger(transaction *tx, branch_list all, calve_error *err) {
    SCOPED(buffer_free) buffer intent = {0};
    for (size_t i = 0; i < all.count; i++) {
        buffer_byte(&intent, i ? ',' : '{');
        print_json_string(span_of(all.items[i]->address.name), &intent);
        buffer_byte(&intent, ':');
        print_json_string(span_of(all.items[i]->address.settings), &intent);
    }
    buffer_byte(&intent, '}');
    ledger_entry *e = ARENA_NEW(&tx->memory, ledger_entry, 1);
    TRY_ALLOC(e && !intent.failed);
    *e = (ledger_entry){tx->id.text, "shards", {"", ""}, .folder = "", .files = "", .kind = LEDGER_SHARDS};
    TRY_ALLOC(e->intent = arena_copy(&tx->memory, buffer_span(&intent)));
    for (const table_change *c = tx->changes; c < tx->changes + tx->nchanges; c++)
        if (sharding_is_real(c->table->pending.view)) e->table = c->table->pinned_name;
    TRY(transaction_become_writer(tx, err));
    TRY(catalog_begin(tx->catalog, COMMIT_DURABLE, err));
    TRY(catalog_finish(tx->catalog, ledger_add(tx->catalog, e, err), err));
    tx->shard_entry = e;
    return CALVE_OK;
}

/* The first statement checks the foreign keys. It also fails in a transaction that has failed, which PREPARE would
 * roll back without an error. */
static calve_status prepare_branch(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    branch *b = ((branch **)context)[index];
    SCOPED(buffer_free) buffer sql = {0};
    buffer_printf(&sql, "SET CONSTRAINTS ALL IMMEDIATE; %.*sPREPARE TRANSACTION '%s'",
                  SPAN_ARGS(buffer_span(&b->closing)), b->id);
    TRY_ALLOC(!b->closing.failed);
    return link_run(b->link, buffer_string(&sql), err);
}

calve_status shards_prepare(transaction *tx, calve_error *err) {
    branch_list all;
    TRY(mirror_changes(tx, err));
    TRY(list_branches(tx, &all, err));
    if (!all.count) return CALVE_OK;
    TRY(enter_ledger(tx, all, err));
    return threads_for((unsigned)all.count, all.count, prepare_branch, all.items, err);
}

calve_status shards_decide(transaction *tx, calve_error *err) {
    if (!tx->shard_entry) return CALVE_OK;
    ledger_entry decided = *tx->shard_entry;
    decided.state = LEDGER_COMMITTED;
    return ledger_advance(tx->catalog, &decided, err);
}

/* One that is not there has been ended already, or was never prepared. A busy one is being ended by another. */
static calve_status end_prepared(shard_link *l, const char *id, bool commits, calve_error *err) {
    char sql[128];
    snprintf(sql, sizeof sql, "%s PREPARED '%s'", commits ? "COMMIT" : "ROLLBACK", id);
    for (int pauses = 0; link_run(l, sql, err) != CALVE_OK && !link_failed_with(l, "42704"); pauses++) {
        if (!link_failed_with(l, "55000") || pauses == MOST_PAUSES) return err->code;
        usleep(PAUSE_US);
    }
    return CALVE_OK;
}

static calve_status commit_branch(void *context, unsigned worker, size_t index, calve_error *err) {
    (void)worker;
    branch *b = ((branch **)context)[index];
    link_persist(b->link);
    return end_prepared(b->link, b->id, true, err);
}

static calve_status commit_branches(transaction *tx, calve_error *err) {
    branch_list all;
    TRY(list_branches(tx, &all, err));
    return threads_for((unsigned)all.count, all.count, commit_branch, all.items, err);
}

calve_status shards_finish(transaction *tx, calve_status outcome, calve_error *err) {
    ledger_entry *e = tx->shard_entry;
    calve_error why;
    if (e && outcome == CALVE_OK) e->state = LEDGER_COMMITTED;
    bool settled = e && outcome == CALVE_OK && commit_branches(tx, &why) == CALVE_OK;
    for (branch *b = tx->branches; b; b = b->next) branch_close(b);
    if (!e || tx->phase == TRANSACTION_IN_DOUBT) return outcome;
    if (settled || shards_settle(tx->warehouse, e, &why) == CALVE_OK) return e->intent = NULL, outcome;
    if (outcome == CALVE_OK)
        return error_set(err, CALVE_EUNSURE,
                         "the commit stands, so do not repeat it, but a shard has yet to apply it: %s; then run `calve "
                         "recover`",
                         why.text);
    size_t size = strlen(err->text);
    snprintf(err->text + size, sizeof err->text - size,
             ". Nothing was committed; when all shards are up, run `calve recover`");
    return outcome;
}

/* The writer's connection may outlive it, and still be preparing. */
static calve_status end_connection(shard_link *l, const char *name, const char *id, calve_error *err) {
    char sql[192];
    snprintf(sql, sizeof sql, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = '%s'",
             id);
    for (int pauses = 0; pauses < MOST_PAUSES; pauses++) {
        const char *found;
        TRY(link_ask(l, sql, &found, err));
        if (!found) return CALVE_OK;
        usleep(PAUSE_US);
    }
    return error_set(err, CALVE_EIO, "the shard %s does not end the connection %s; restart its server", name, id);
}

static calve_status settle_shard(warehouse *w, const ledger_entry *e, const char *name, const char *settings,
                                 calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    SCOPED(link_release) shard_link *l = NULL;
    shard_address address;
    const char *id = branch_id(e->transaction_id, name, &a);
    TRY_ALLOC(id && settings);
    TRY(shard_recall(w, name, settings, &a, &address, err));
    TRY(shard_connect(&address, NULL, NULL, &l, err));
    TRY(shard_check_ours(w, l, name, err)); /* a copy of a ledger does not know how its commits have ended */
    if (!ledger_has_landed(e)) TRY(end_connection(l, name, id, err));
    return end_prepared(l, id, ledger_has_landed(e), err);
}

calve_status shards_settle(warehouse *w, const ledger_entry *e, calve_error *err) {
    if (!e->intent) return CALVE_OK;
    json_auto_t *shards = NULL;
    TRY(intent_read(e->intent, &shards, err));
    calve_status status = CALVE_OK;
    calve_error later;
    for (void *at = json_object_iter(shards); at; at = json_object_iter_next(shards, at)) {
        calve_status own = settle_shard(w, e, json_object_iter_key(at), json_string_value(json_object_iter_value(at)),
                                        status == CALVE_OK ? err : &later);
        if (status == CALVE_OK) status = own;
    }
    return status;
}

calve_status shards_catch_up(ledger_entries ledger, const char *shard, shard_link *l, arena *a, calve_error *err) {
    for (const ledger_entry *e = ledger.items; e < ledger.items + ledger.count; e++) {
        if (e->kind != LEDGER_SHARDS || !ledger_has_landed(e)) continue;
        const char *id = branch_id(e->transaction_id, shard, a);
        TRY_ALLOC(id);
        TRY(end_prepared(l, id, true, err));
    }
    return CALVE_OK;
}
