#include "table/distributed/outpost.h"

#include "storage/access.h"
#include "table/state.h"

#include <stdio.h>

static calve_status check_lease(const outpost *o, calve_error *err) {
    calve_status status = storage_stat(o->brief.lease, &(file_info){0}, err);
    if (status != CALVE_ENOTFOUND) return status;
    const char *location = table_view(o->table)->location;
    if (!storage_path(location)) return error_set(err, CALVE_ENOTFOUND, "this task's round of the load is over");
    return error_set(err, CALVE_ENOTFOUND,
                     "this task's round of the load is over, or this machine does not share the table's folder %s",
                     storage_path(location));
}

calve_status outpost_add_table(outpost *o, table_metadata *m, table **out, calve_error *err) {
    transaction *tx = o->tx;
    table *t = ARENA_NEW(&tx->memory, table, 1), **slot = t ? ARENA_PUSH(&tx->memory, tx->tables, tx->ntables) : NULL;
    TRY_ALLOC(slot);
    *t = (table){.tx = tx, .pinned_name = o->brief.name, .pinned = m, .entry.folder = m->location, .in_ledger = true};
    *out = *slot = t;
    return table_replay(t, err);
}

calve_status outpost_open(outpost *o, warehouse *w, const calve_task *task, const workspace *space, calve_error *err) {
    *o = (outpost){.space = *space, .folder = warehouse_folder(w)};
    TRY(wire_read(&BRIEF_MESSAGE, task->brief, &o->arena, &o->brief, err));
    if (task->secrets.size) TRY(wire_read(&SECRETS_MESSAGE, task->secrets, &o->arena, &o->secrets, err));
    TRY(transaction_begin(w, &o->tx, err));
    snprintf(o->tx->id.text, sizeof o->tx->id.text, "%s", o->brief.transaction_id);
    /* So that no two attempts give a file the same name. */
    random_bytes(&o->tx->next_serial, sizeof o->tx->next_serial);
    o->tx->next_serial /= 2;
    table_metadata *m;
    TRY(metadata_parse(o->brief.metadata, NULL, &m, err));
    TRY(transaction_take(o->tx, m, err));
    TRY(outpost_add_table(o, m, &o->table, err));
    if (o->secrets.count && !storage_path(m->location))
        TRY(access_grant(warehouse_access(w), m->location, o->secrets.items, NULL, err));
    return check_lease(o, err);
}

void outpost_close(outpost *o) {
    if (o->tx && !o->succeeded) (void)!transaction_rollback_to(o->tx, (savepoint){0}, &(calve_error){0});
    for (size_t i = 0; o->tx && i < o->tx->ntables; i++) o->tx->tables[i]->in_ledger = false;
    transaction_end(o->tx);
    arena_free(&o->arena);
}

calve_status outpost_list_files(outpost *o, const table *t, data_file **files, size_t *count, calve_error *err) {
    TRY_ALLOC(*files = ARENA_NEW(&o->arena, data_file, t->pending.nadded));
    for (*count = 0; *count < t->pending.nadded; ++*count) (*files)[*count] = *t->pending.added[*count];
    return CALVE_OK;
}

/* The driver ends the lease before it sweeps. So if that is still there once the files are, the sweep will see them. */
calve_status outpost_finish(outpost *o, task_result *r, arena *a, calve_message *out, calve_error *err) {
    text_list all = {0};
    for (size_t i = 0; i < r->nfiles; i++) TRY_ALLOC(text_list_add(&all, &o->arena, r->files[i].location));
    for (size_t i = 0; i < r->nrejects; i++) TRY_ALLOC(text_list_add(&all, &o->arena, r->rejects[i].location));
    TRY(storage_sync(all.items, all.count, err));
    if (all.count) TRY(check_lease(o, err));
    r->metadata = table_view(o->table), r->round = o->brief.round;
    TRY(wire_write(&RESULT_MESSAGE, r, a, out, err));
    o->succeeded = true;
    return CALVE_OK;
}
