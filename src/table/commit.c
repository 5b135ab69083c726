/* commit.c: makes a transaction's changes visible.
 *
 *     prepare    enter the ledger, remove unused files, write the new files' manifests
 *     steps      for each catalog: recheck, build on the latest metadata, sync, swap (see commit.h)
 *
 * What the commit made garbage is in its ledger entries, which transaction_end carries out. */
#include "table/commit.h"

#include "storage/storage.h"
#include "table/history_head.h"
#include "table/indexes.h"
#include "table/layout.h"
#include "table/markers.h"
#include "table/retention.h"
#include "table/row_origin.h"
#include "table/shards/settle.h"

/* Past these, files are synced before the lock is taken. Below them, one round of syncs for all is quicker. */
#define SYNC_AHEAD_BYTES (4 * MIB)
enum { SYNC_AHEAD_FILES = 16 };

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
                                   .merges_all = tc->table->merges_manifests,
                                   .threads = c->tx->threads};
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

/* A rename stores the table's constraints again, mostly as they were. A mounted catalog can do only one of the two. */
static bool is_only_renamed(const table *t) {
    for (const table_change *change = t->tx->changes; change < t->tx->changes + t->tx->nchanges; change++) {
        if (change->table != t || change->kind == CHANGE_RENAME) continue;
        if (change->kind != CHANGE_PROPERTY ||
            !text_equal(property_find(t->pinned->properties, change->property.key), change->property.value))
            return false;
    }
    return table_is_renamed(t);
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
        bool altered = p->altered && !(table_is_mounted(t) && is_only_renamed(t));
        tc->writes = p->exists && (tc->has_snapshot || altered || p->nrecords || t->expiry);
        tc->writes |= tx->is_repayment;
        /* REST has no condition on properties, and a lost request shows only by its snapshot (see settle.h). */
        if (tc->writes && !tc->has_snapshot && !t->is_new && table_is_mounted(t))
            tc->has_snapshot = tc->is_empty = true, tc->change.operation = EMPTY_OPERATION;
        tc->swaps = tc->writes || (!t->is_new && !p->exists) || table_is_renamed(t);
        *any |= tc->swaps;
    }
    return CALVE_OK;
}

static bool purges(const table *t) { return t->pending.purge && !t->is_new && !t->catalog->purges; }

static calve_status enter_ledger(commit *c, calve_error *err) {
    table **tables = ARENA_NEW(c->memory, table *, c->tx->ntables);
    TRY_ALLOC(tables);
    size_t count = 0;
    EACH_TABLE (tc, c) {
        bool placed = tc->writes || purges(tc->table);
        if (!placed && tc->swaps && table_is_mounted(tc->table)) TRY(table_try_place(tc->table, &placed, err));
        if (placed) tables[count++] = tc->table;
    }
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

calve_status commit_sync(commit *c, calve_error *err) {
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
    return large ? commit_sync(c, err) : CALVE_OK;
}

static calve_status add_snapshot(table_commit *tc, table_metadata *m, const char *head, calve_error *err) {
    property summary[2 + ROW_ORIGIN_PROPERTIES] = {{HISTORY_HEAD_KEY, head},
                                                   {TRANSACTION_KEY, tc->commit->tx->id.text}};
    if (tc->is_empty) TRY_ALLOC(row_origin_carry(m, tc->commit->memory, summary + 2));
    snapshot_draft draft = tc->draft;
    draft.change.summary = (property_list){summary, tc->is_empty ? COUNT_OF(summary) : 2};
    return snapshot_apply(m, &draft, (location_source){next_avro_file, tc}, err);
}

static void leave_metadata_files(text_list *garbage) {
    size_t kept = 0;
    for (size_t i = 0; i < garbage->count; i++)
        if (!strstr(garbage->items[i], ".metadata.json")) garbage->items[kept++] = garbage->items[i];
    garbage->count = kept;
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
    if (t->catalog->writes_metadata) leave_metadata_files(garbage);
    if (t->catalog->writes_metadata && !t->is_new) return CALVE_OK;
    const char *location = layout_metadata_file(m, tx->id.text, c->memory);
    /* Such a catalog has no use for it, but recovery has if it must send the creation again. */
    if (t->catalog->writes_metadata) TRY_ALLOC(text_list_add(garbage, c->memory, location));
    TRY_ALLOC(text_list_add(&c->unsynced, c->memory, location));
    return metadata_write(m, location, err);
}

/* Of the files, those that lie elsewhere than in the table's folders are not provably its own, and stay. */
static calve_status describe_entry(table_commit *tc, text_list files, calve_error *err) {
    const table *t = tc->table;
    SCOPED(buffer_free) buffer lines = {0};
    for (size_t i = 0; i < files.count; i++) {
        const char *relative = layout_relative(t->pinned->location, files.items[i]);
        if (relative) buffer_printf(&lines, lines.size ? "\n%s" : "%s", relative);
    }
    tc->entry = t->entry;
    tc->entry.state = purges(t) ? LEDGER_PURGING : LEDGER_COMMITTED;
    TRY_ALLOC(!lines.failed && (tc->entry.files = arena_copy(tc->commit->memory, buffer_span(&lines))));
    return CALVE_OK;
}

calve_status commit_build(table_commit *tc, table_metadata *latest, calve_error *err) {
    commit *c = tc->commit;
    table *t = tc->table;
    table_swap swap = {t->pinned_name, t->pending.name, latest->file, .base = t->is_new ? NULL : latest,
                       .purge = t->pending.purge};
    table_metadata *m = latest;
    if (tc->writes && table_is_mounted(t)) { /* a further attempt needs the original */
        TRY(metadata_copy(latest, &m, err));
        TRY(transaction_take(c->tx, m, err));
    }
    text_list files = {0};
    for (size_t i = 0; i < tc->garbage.count; i++) TRY_ALLOC(text_list_add(&files, c->memory, tc->garbage.items[i]));
    if (tc->writes && build(tc, m, &files, err) != CALVE_OK)
        return error_wrap(err, "committing to %s.%s", NAME_ARGS(t->pending.name));
    if (purges(t)) TRY_ALLOC(text_list_add(&files, c->memory, m->file));
    if (t->pending.exists) swap.new_metadata = m->file, swap.next = m;
    c->swaps[c->nswaps++] = swap;
    return describe_entry(tc, files, err);
}

static calve_status commit_to_catalog(transaction *tx, calve_error *err) {
    transaction_recover_others(tx);
    commit c = {.tx = tx, .memory = &tx->memory};
    bool any;
    TRY(plan(&c, &any, err));
    if (!any) return CALVE_OK;
    TRY(steps_assign(&c, err));
    TRY(prepare(&c, err));
    TRY(markers_check(tx, err));
    calve_status status = steps_take(&c, err);
    /* A file that is not found here is no missing table or input, which is what that code tells the caller. */
    return status == CALVE_ENOTFOUND ? (err->code = CALVE_EIO) : status;
}

calve_status transaction_commit(transaction *tx, calve_error *err) {
    TRY(transaction_check_open(tx, err));
    calve_status prepared = shards_prepare(tx, err);
    tx->phase = TRANSACTION_CLOSED;
    return shards_finish(tx, prepared == CALVE_OK ? commit_to_catalog(tx, err) : prepared, err);
}
