/* commit.c: makes a transaction's changes visible.
 *
 *     prepare    enter the ledger, remove unused files, write the new files' manifests
 *     publish    with the catalog locked: recheck, build on the latest metadata, sync, swap
 *
 * What the commit made garbage is in its ledger entries, which transaction_end carries out.
 * Building under the lock means that a commit never loses a race, so no writer starves and there is nothing to redo. */
#include "base/json_memory.h"
#include "iceberg/snapshot.h"
#include "storage/storage.h"
#include "table/history_head.h"
#include "table/indexes.h"
#include "table/layout.h"
#include "table/recovery.h"
#include "table/retention.h"
#include "table/shards/settle.h"
#include "table/state.h"

/* Past these, files are synced before the lock is taken. Below them, one round of syncs for all is quicker. */
#define SYNC_AHEAD_BYTES (4 * MIB)
enum { SYNC_AHEAD_FILES = 16 };

typedef struct commit commit;

typedef struct {
    commit *commit;
    table *table;
    bool writes, has_snapshot, swaps;
    snapshot_change change;
    snapshot_draft draft;
    text_list garbage;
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
};

/* Files that were added and removed again cancel out. */
static calve_status net_files(table_commit *tc, calve_error *err) {
    commit *c = tc->commit;
    const pending_state *p = &tc->table->pending;
    data_file *added = ARENA_NEW(c->memory, data_file, p->nadded);
    TRY_ALLOC(added);
    size_t nadded = 0;
    for (size_t i = 0; i < p->nadded; i++) {
        if (text_list_has(p->removed, p->added[i]->location)) continue;
        added[nadded++] = *p->added[i];
        TRY_ALLOC(text_list_add(&c->unsynced, c->memory, p->added[i]->location));
        c->unsynced_bytes += (uint64_t)p->added[i]->size_bytes;
    }
    text_list removed = {0};
    for (size_t i = 0; i < p->removed.count; i++) {
        const char *location = p->removed.items[i];
        bool repeated = i && strcmp(location, p->removed.items[i - 1]) == 0;
        if (!repeated && !layout_name_carries(location, c->tx->id.text))
            TRY_ALLOC(text_list_add(&removed, c->memory, location));
    }
    bool removes = removed.count || p->truncated;
    tc->has_snapshot = nadded || removes || p->shipped || tc->table->merges_manifests;
    tc->change = (snapshot_change){.snapshot_id = snapshot_new_id(),
                                   .operation = !removes ? "append"
                                                : nadded ? "overwrite"
                                                         : "delete",
                                   .added = added,
                                   .nadded = nadded,
                                   .removed = removed.items,
                                   .nremoved = removed.count,
                                   .read_sequence_number = p->view->current ? p->view->current->sequence_number : 0,
                                   .remove_all = p->truncated,
                                   .merges_all = tc->table->merges_manifests};
    if (tc->table->is_maintained) tc->change.operation = "replace";
    return CALVE_OK;
}

static calve_status side_files(table_commit *tc, calve_error *err) {
    commit *c = tc->commit;
    for (const table_change *change = c->tx->changes; change < c->tx->changes + c->tx->nchanges; change++) {
        if (change->table != tc->table || (change->kind != CHANGE_ATTACH && change->kind != CHANGE_RELEASE)) continue;
        text_list *list = change->kind == CHANGE_ATTACH ? &c->unsynced : &tc->garbage;
        for (size_t i = 0; i < change->count; i++) TRY_ALLOC(text_list_add(list, c->memory, change->locations[i]));
    }
    return CALVE_OK;
}

static calve_status plan(commit *c, bool *any, calve_error *err) {
    transaction *tx = c->tx;
    c->tables = ARENA_NEW(c->memory, table_commit, tx->ntables);
    c->swaps = ARENA_NEW(c->memory, table_swap, tx->ntables);
    TRY_ALLOC(c->tables && c->swaps);
    *any = tx->nobjects > 0;
    for (size_t i = 0; i < tx->ntables; i++) {
        table *t = tx->tables[i];
        const pending_state *p = &t->pending;
        table_commit *tc = &c->tables[i];
        *tc = (table_commit){.commit = c, .table = t};
        if (p->exists) TRY(net_files(tc, err));
        if (p->exists && p->altered) TRY(side_files(tc, err));
        tc->writes = p->exists && (tc->has_snapshot || p->altered || p->nrecords || t->expiry);
        tc->swaps = tc->writes || (!t->is_new && (!p->exists || !name_equal(p->name, t->pinned_name)));
        *any |= tc->swaps;
    }
    return CALVE_OK;
}

static bool purges(const table *t) { return t->pending.purge && !t->is_new; }

static calve_status enter_ledger(commit *c, calve_error *err) {
    table **tables = ARENA_NEW(c->memory, table *, c->tx->ntables);
    TRY_ALLOC(tables);
    size_t count = 0;
    for (size_t i = 0; i < c->tx->ntables; i++)
        if (c->tables[i].writes || purges(c->tables[i].table)) tables[count++] = c->tables[i].table;
    return transaction_enter(c->tx, tables, count, err);
}

/* A reader within the transaction may still need the file, so it stays until the end where a ledger entry can say so.
 */
static calve_status discard(commit *c, const char *location, calve_error *err) {
    for (table_commit *tc = c->tables; tc < c->tables + c->tx->ntables; tc++) {
        if (!tc->writes || !layout_name_carries(strrchr(location, '/'), tc->table->pinned->uuid)) continue;
        TRY_ALLOC(text_list_add(&tc->garbage, c->memory, location));
        return CALVE_OK;
    }
    return transaction_remove_file(c->tx, location, err);
}

/* Before the swap, since after it the ledger no longer stands for the files that the transaction has named. */
static calve_status remove_unused_files(commit *c, calve_error *err) {
    text_list gained = c->unsynced, named = c->tx->files;
    text_list_sort(gained);
    for (size_t i = 1; i < gained.count; i++)
        if (strcmp(gained.items[i - 1], gained.items[i]) == 0)
            return error_set(err, CALVE_EUSAGE, "%s was appended twice", gained.items[i]);
    for (size_t i = 0; i < named.count; i++)
        if (!text_list_has(gained, named.items[i])) TRY(discard(c, named.items[i], err));
    return CALVE_OK;
}

static calve_status next_avro_file(void *context, const char **location, calve_error *err) {
    table_commit *tc = context;
    commit *c = tc->commit;
    *location = layout_avro_file(tc->table->pinned, c->tx->id.text, c->tx->next_serial++, c->memory);
    TRY_ALLOC(text_list_add(&c->unsynced, c->memory, *location));
    return CALVE_OK;
}

static calve_status sync_files(commit *c, calve_error *err) {
    TRY(storage_sync(c->unsynced.items, c->unsynced.count, err));
    c->unsynced.count = 0;
    return CALVE_OK;
}

static calve_status prepare(commit *c, calve_error *err) {
    TRY(enter_ledger(c, err));
    TRY(remove_unused_files(c, err));
    for (table_commit *tc = c->tables; tc < c->tables + c->tx->ntables; tc++)
        if (tc->has_snapshot)
            TRY(snapshot_stage(tc->table->pending.view, &tc->change, (location_source){next_avro_file, tc}, c->memory,
                               &tc->draft, err));
    bool large = c->unsynced_bytes > SYNC_AHEAD_BYTES || c->unsynced.count > SYNC_AHEAD_FILES;
    return large ? sync_files(c, err) : CALVE_OK;
}

static calve_status add_snapshot(table_commit *tc, table_metadata *m, const char *head, calve_error *err) {
    property summary[] = {{HISTORY_HEAD_KEY, head}, {"calve.transaction-id", tc->commit->tx->id.text}};
    snapshot_draft draft = tc->draft;
    draft.change.summary = (property_list){summary, COUNT_OF(summary)};
    return snapshot_apply(m, &draft, (location_source){next_avro_file, tc}, err);
}

/* Turns the latest metadata into the next, and writes it. */
static calve_status build(table_commit *tc, table_metadata *m, text_list *garbage, calve_error *err) {
    commit *c = tc->commit;
    transaction *tx = c->tx;
    table *t = tc->table;
    int64_t previous_id = m->current ? m->current->id : NO_SNAPSHOT;
    for (size_t i = 0; i < tx->nchanges; i++)
        if (tx->changes[i].table == t) TRY(table_edit(m, &tx->changes[i], err));
    const char *head, *history_file;
    TRY(history_write(t, m, &head, &history_file, err));
    if (history_file) TRY_ALLOC(text_list_add(&c->unsynced, c->memory, history_file));
    if (tc->has_snapshot) TRY(add_snapshot(tc, m, head, err));
    TRY(history_set_head(m, head, err));
    TRY(retention_apply(t, m, previous_id, garbage, err));
    TRY(indexes_add_sidecars(m, garbage, c->memory, err));
    for (size_t i = 0; i < t->released.count; i++) TRY_ALLOC(text_list_add(garbage, c->memory, t->released.items[i]));
    const char *location = layout_metadata_file(m, tx->id.text, c->memory);
    TRY_ALLOC(text_list_add(&c->unsynced, c->memory, location));
    return metadata_write(m, location, err);
}

/* Of the files, those that lie elsewhere than in the table's folders are not provably its own, and stay. */
static calve_status advance_entry(table_commit *tc, text_list files, calve_error *err) {
    const table *t = tc->table;
    SCOPED(buffer_free) buffer lines = {0};
    for (size_t i = 0; i < files.count; i++) {
        const char *relative = layout_relative(t->pinned->location, files.items[i]);
        if (relative) buffer_printf(&lines, lines.size ? "\n%s" : "%s", relative);
    }
    tc->entry = t->entry;
    tc->entry.state = purges(t) ? LEDGER_PURGING : LEDGER_COMMITTED;
    TRY_ALLOC(!lines.failed && (tc->entry.files = arena_copy(tc->commit->memory, buffer_span(&lines))));
    return ledger_advance(t->tx->catalog, &tc->entry, err);
}

static calve_status publish_table(table_commit *tc, table_metadata *m, calve_error *err) {
    commit *c = tc->commit;
    table *t = tc->table;
    table_swap swap = {.old_name = t->pinned_name, .new_name = t->pending.name, .old_metadata = m->file};
    text_list files = tc->garbage;
    if (tc->writes && build(tc, m, &files, err) != CALVE_OK)
        return error_wrap(err, "committing to %s.%s", NAME_ARGS(t->pending.name));
    if (purges(t)) TRY_ALLOC(text_list_add(&files, c->memory, m->file));
    if (t->pending.exists) swap.new_metadata = m->file;
    if (tc->swaps) c->swaps[c->nswaps++] = swap;
    return t->in_ledger ? advance_entry(tc, files, err) : CALVE_OK;
}

static calve_status publish(commit *c, calve_error *err) {
    for (table_commit *tc = c->tables; tc < c->tables + c->tx->ntables; tc++) {
        table_metadata *latest = tc->table->pinned;
        if (tc->swaps || tc->table->pending.relies_on_rows || tc->table->pending.relies_on_staying)
            TRY(table_recheck(tc->table, tc->writes, &latest, err));
        TRY(publish_table(tc, latest, err));
    }
    TRY(objects_commit(c->tx, err));
    TRY(shards_decide(c->tx, err));
    TRY(catalog_swap_tables(c->tx->catalog, c->swaps, c->nswaps, err)); /* seen by nobody until it is finished */
    TRY(objects_check_names(c->tx, err));
    TRY_ALLOC(json_memory_failures() == c->tx->json_failures);
    return sync_files(c, err);
}

static calve_status settle_doubt(transaction *tx, calve_error *err) {
    ledger_entries entries;
    calve_error second;
    if (recovery_fence(tx->warehouse, tx->id.text, &tx->memory, &entries, &second) == CALVE_OK && entries.count)
        return ledger_has_landed(entries.items) ? CALVE_OK : (err->code = CALVE_EIO);
    tx->phase = TRANSACTION_IN_DOUBT;
    return error_set(err, CALVE_EUNSURE,
                     "the commit may or may not have happened (%s); once the cause is mended, `calve recover` or the "
                     "next write settles it",
                     err->text);
}

static calve_status commit_to_catalog(transaction *tx, calve_error *err) {
    transaction_recover_others(tx);
    commit c = {.tx = tx, .memory = &tx->memory};
    bool any;
    TRY(plan(&c, &any, err));
    if (!any) return CALVE_OK;
    TRY(prepare(&c, err));
    TRY(catalog_begin(tx->catalog, COMMIT_PUBLISH, err));
    calve_status status = catalog_finish(tx->catalog, publish(&c, err), err);
    if (status == CALVE_EUNSURE) status = settle_doubt(tx, err);
    /* A file that is not found here is no missing table or input, which is what that code tells the caller. */
    if (status != CALVE_OK) return status == CALVE_ENOTFOUND ? (err->code = CALVE_EIO) : status;
    for (table_commit *tc = c.tables; tc < c.tables + tx->ntables; tc++) {
        if (tc->has_snapshot) tc->table->new_snapshot_id = tc->change.snapshot_id;
        if (tc->table->in_ledger) tc->table->entry = tc->entry;
    }
    return CALVE_OK;
}

calve_status transaction_commit(transaction *tx, calve_error *err) {
    TRY(transaction_check_open(tx, err));
    calve_status prepared = shards_prepare(tx, err);
    tx->phase = TRANSACTION_CLOSED;
    return shards_finish(tx, prepared == CALVE_OK ? commit_to_catalog(tx, err) : prepared, err);
}
