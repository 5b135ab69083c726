/* transaction.c: a transaction's life, its tables and its savepoints. */
#include "base/json_memory.h"
#include "column/utf8.h"
#include "storage/storage.h"
#include "table/background.h"
#include "table/indexes.h"
#include "table/layout.h"
#include "table/markers.h"
#include "table/recovery.h"
#include "table/retention.h"
#include "table/shards/branch.h"
#include "table/state.h"

enum { PIN_ATTEMPTS = 100 };

calve_status transaction_begin(warehouse *w, transaction **out, calve_error *err) {
    transaction *tx = malloc(sizeof *tx);
    TRY_ALLOC(tx);
    *tx = (transaction){.warehouse = w,
                        .catalog = w->catalog,
                        .id = random_uuid(),
                        .json_failures = json_memory_failures(),
                        .locks = NO_LOCKS,
                        .naming = PTHREAD_MUTEX_INITIALIZER};
    tx->attempt_id = tx->id;
    *out = tx;
    return CALVE_OK;
}

void transaction_rehearse(transaction *tx) { tx->is_rehearsal = true; }
const char *transaction_id(const transaction *tx) { return tx->id.text; }

/* The transaction's own copies of its entries say WRITING unless it has committed. */
static calve_status leave_ledger(transaction *tx, calve_error *err) {
    ledger_entries entries = {ARENA_NEW(&tx->memory, ledger_entry, tx->ntables + 1), 0};
    TRY_ALLOC(entries.items);
    if (tx->shard_entry) entries.items[entries.count++] = *tx->shard_entry;
    for (size_t i = 0; i < tx->ntables; i++)
        if (tx->tables[i]->in_ledger) entries.items[entries.count++] = tx->tables[i]->entry;
    return recovery_carry_out(tx->warehouse, entries, &tx->memory, &(recovery_report){0}, err);
}

void transaction_end(transaction *tx) {
    if (!tx) return;
    calve_error ignored;
    storage_abandon_all(layout_transaction_mark(tx->id.text));
    for (size_t i = 0; i < tx->ntables; i++)
        if (tx->tables[i]->in_ledger) locks_let_go(&tx->locks, lock_of_table(tx->tables[i]->pinned->uuid));
    branches_end(tx);
    markers_stop(tx);
    if (tx->phase != TRANSACTION_IN_DOUBT) (void)!leave_ledger(tx, &ignored);
    locks_release(&tx->locks);
    for (size_t i = 0; i < tx->nowned; i++) metadata_free(tx->owned[i]);
    pthread_mutex_destroy(&tx->naming);
    arena_free(&tx->memory);
    free(tx);
}

calve_status transaction_check_open(const transaction *tx, calve_error *err) {
    if (tx->phase == TRANSACTION_OPEN) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE, "the transaction has failed or is over, and can only be ended");
}

calve_status transaction_take(transaction *tx, table_metadata *m, calve_error *err) {
    table_metadata **slot = ARENA_PUSH(&tx->memory, tx->owned, tx->nowned);
    if (slot) {
        *slot = m;
        return CALVE_OK;
    }
    metadata_free(m);
    return error_no_memory(err);
}

static calve_status unreadable(const transaction *tx, qualified_name name, calve_error *err) {
    const char *home = schema_catalog(name.schema) ? NULL : warehouse_former_home(tx->warehouse);
    if (home)
        return error_set(err, CALVE_EIO,
                         "table %s.%s: %s; Iceberg stores absolute paths, so move the warehouse back to %s, or make "
                         "that path a symbolic link to it",
                         NAME_ARGS(name), err->text, home);
    return error_set(err, CALVE_EIO, "table %s.%s has lost its metadata: %s", NAME_ARGS(name), err->text);
}

calve_status transaction_load(transaction *tx, qualified_name name, table_metadata *known, table_metadata **out,
                              calve_error *err) {
    table_catalog *c;
    TRY(warehouse_catalog(tx->warehouse, schema_catalog(name.schema), &c, err));
    calve_status status = c->ops->load(c, name, known, out, err);
    if (status != CALVE_OK) return status == CALVE_ENOTFOUND ? unreadable(tx, name, err) : status;
    if (!*out || *out == known) return CALVE_OK;
    (*out)->catalog = schema_catalog(name.schema) ? c->mount.name : NULL;
    return transaction_take(tx, *out, err);
}

/* Expiry locks a snapshot from before its commit until its files are gone. So a snapshot that the table still has
 * after the hold was taken is safe. */
calve_status transaction_hold(transaction *tx, qualified_name name, table_metadata *m, int64_t snapshot_id, bool *held,
                              calve_error *err) {
    TRY(locks_share(&tx->locks, tx->warehouse->root, lock_of_table(m->uuid), held, err)); /* puts off a purge */
    TRY(locks_share(&tx->locks, tx->warehouse->root, lock_of_snapshot(m->uuid, snapshot_id), held, err));
    if (!*held) return CALVE_OK;
    table_metadata *now;
    TRY(transaction_load(tx, name, m, &now, err));
    *held = now && metadata_snapshot(now, snapshot_id);
    return CALVE_OK;
}

static calve_status no_such_table(qualified_name name, calve_error *err) {
    return error_set(err, CALVE_ENOTFOUND, "there is no table %s.%s", NAME_ARGS(name));
}

static calve_status pin(transaction *tx, qualified_name name, table_metadata **out, calve_error *err) {
    for (int attempt = 0; attempt < PIN_ATTEMPTS; attempt++) {
        TRY(transaction_load(tx, name, NULL, out, err));
        if (!*out) return no_such_table(name, err);
        bool held = true;
        if ((*out)->current) TRY(transaction_hold(tx, name, *out, (*out)->current->id, &held, err));
        if (held) return CALVE_OK;
    }
    return error_set(err, CALVE_ECONFLICT, "the snapshots of %s.%s expire faster than it can be opened",
                     NAME_ARGS(name));
}

bool transaction_keep_name(transaction *tx, qualified_name name, qualified_name *out) {
    *out = (qualified_name){arena_strdup(&tx->memory, name.schema), arena_strdup(&tx->memory, name.name)};
    return out->schema && out->name;
}

static calve_status add_table(transaction *tx, qualified_name name, table_metadata *m, table **out, calve_error *err) {
    table *t = ARENA_NEW(&tx->memory, table, 1);
    TRY_ALLOC(t);
    *t = (table){.tx = tx, .is_new = !m->file, .pinned = m, .new_snapshot_id = NO_SNAPSHOT};
    TRY_ALLOC(transaction_keep_name(tx, name, &t->pinned_name));
    TRY(warehouse_catalog(tx->warehouse, schema_catalog(name.schema), &t->catalog, err));
    m->catalog = schema_catalog(t->pinned_name.schema);
    t->entry = (ledger_entry){tx->id.text, m->uuid, t->pinned_name, .catalog = m->catalog};
    TRY(table_replay(t, err));
    table **slot = ARENA_PUSH(&tx->memory, tx->tables, tx->ntables);
    TRY_ALLOC(slot);
    *out = *slot = t;
    return CALVE_OK;
}

/* The open table that has this name now. *vacated says that the committed table of that name no longer does. */
static table *find_open(const transaction *tx, qualified_name name, bool *vacated) {
    *vacated = false;
    for (size_t i = 0; i < tx->ntables; i++) {
        table *t = tx->tables[i];
        if (t->pending.exists && name_equal(t->pending.name, name)) return t;
        *vacated |= !t->is_new && name_equal(t->pinned_name, name);
    }
    return NULL;
}

calve_status transaction_open_table(transaction *tx, qualified_name name, table **out, calve_error *err) {
    bool vacated;
    if ((*out = find_open(tx, name, &vacated))) return CALVE_OK;
    if (vacated) return no_such_table(name, err);
    table_metadata *m;
    TRY(pin(tx, name, &m, err));
    return add_table(tx, name, m, out, err);
}

static calve_status check_name_part(const char *part, calve_error *err) {
    if (*part && strlen(part) <= NAME_LIMIT_BYTES && utf8_valid(span_of(part))) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE, "the name %s must be 1 to %d bytes of UTF-8", error_quote(span_of(part)).text,
                     NAME_LIMIT_BYTES);
}

calve_status transaction_check_name(qualified_name name, calve_error *err) {
    TRY(check_name_part(schema_alone(name.schema).text, err));
    return check_name_part(name.name, err);
}

calve_status transaction_check_free(transaction *tx, qualified_name name, calve_error *err) {
    TRY(transaction_check_name(name, err));
    for (size_t i = 0; i < NAMESPACE_KIND_COUNT; i++) {
        const char *definition;
        TRY(transaction_get_object(tx, NAMESPACE_KINDS[i], name, &definition, err));
        if (definition)
            return error_set(err, CALVE_EUSAGE, "the name %s.%s is taken by an object of the kind %s", NAME_ARGS(name),
                             NAMESPACE_KINDS[i]);
    }
    bool vacated;
    const char *committed = NULL;
    const table *open = find_open(tx, name, &vacated);
    table_catalog *c;
    TRY(warehouse_catalog(tx->warehouse, schema_catalog(name.schema), &c, err));
    if (!open && !vacated) TRY(c->ops->find(c, name, &tx->memory, &committed, err));
    if (!open && !committed) return CALVE_OK;
    return error_set(err, CALVE_ECONFLICT, "the table %s.%s already exists", NAME_ARGS(name));
}

static calve_status choose_location(transaction *tx, qualified_name name, table_definition *d, calve_error *err) {
    arena *a = &tx->memory;
    table_catalog *c;
    TRY(warehouse_catalog(tx->warehouse, schema_catalog(name.schema), &c, err));
    const char *root = mount_property(&c->mount, "location"), *parent = NULL;
    if (!d->location && root) TRY_ALLOC(d->location = layout_default_location(root, name, d->uuid, a));
    if (d->location) TRY(layout_table_location(d->location, a, &d->location, err));
    if (!tx->is_rehearsal) TRY(c->ops->stage(c, name, d, a, &parent, err));
    if (!d->location && parent) {
        TRY_ALLOC(d->location = layout_default_location(parent, (qualified_name){NULL, name.name}, d->uuid, a));
        TRY(layout_table_location(d->location, a, &d->location, err));
    }
    if (d->location) return catalog_grant_storage(c, name, d->location, err);
    TRY_ALLOC(root = layout_default_location(tx->warehouse->root, name, d->uuid, a));
    TRY_ALLOC(d->location = arena_printf(a, "file://%s", root));
    return CALVE_OK;
}

calve_status transaction_create_table(transaction *tx, qualified_name name, const table_definition *definition,
                                      table **out, calve_error *err) {
    TRY(transaction_check_free(tx, name, err));
    uuid_text uuid = random_uuid();
    table_definition d = *definition;
    d.uuid = uuid.text;
    TRY(choose_location(tx, name, &d, err));
    TRY_ALLOC(retention_add_defaults(&d.properties, &tx->memory));
    table_metadata *m;
    TRY(metadata_new(&d, &m, err));
    TRY(transaction_take(tx, m, err));
    TRY(add_table(tx, name, m, out, err));
    return table_log(*out, (table_change){.kind = CHANGE_CREATE}, err);
}

void transaction_recover_others(transaction *tx) {
    if (!tx->recovered) tx->recovered = background_recover(tx->warehouse);
}

calve_status transaction_become_writer(transaction *tx, calve_error *err) {
    if (tx->is_writer) return CALVE_OK;
    TRY(catalog_create(tx->catalog, err));
    transaction_recover_others(tx);
    if (tx->recovered) catalog_keep_reserve(tx->catalog);
    TRY(locks_take(&tx->locks, tx->warehouse->root, lock_of_writer(tx->id.text), &tx->is_writer, err));
    if (tx->is_writer) return CALVE_OK;
    return error_set(err, CALVE_EIO, "another program has locked %s/catalog.locks", tx->warehouse->root);
}

static calve_status add_entries(transaction *tx, table *const *tables, size_t count, calve_error *err) {
    for (size_t i = 0; i < count; i++)
        if (!tables[i]->in_ledger) TRY(ledger_add(tx->catalog, &tables[i]->entry, err));
    return CALVE_OK;
}

calve_status transaction_enter(transaction *tx, table *const *tables, size_t count, calve_error *err) {
    bool all_in = true;
    for (size_t i = 0; i < count; i++) all_in &= tables[i]->in_ledger;
    if (all_in) return CALVE_OK;
    TRY(transaction_become_writer(tx, err));
    TRY(catalog_begin(tx->catalog, COMMIT_DURABLE, err));
    TRY(catalog_finish(tx->catalog, add_entries(tx, tables, count, err), err));
    calve_status status = CALVE_OK;
    for (size_t i = 0; i < count; i++) {
        if (!tables[i]->in_ledger && status == CALVE_OK) status = markers_start(tables[i], err);
        tables[i]->in_ledger = true;
    }
    return status;
}

savepoint transaction_savepoint(const transaction *tx) {
    return (savepoint){.changes = tx->nchanges, .objects = tx->nobjects, .files = tx->files.count};
}

calve_status transaction_remove_file(transaction *tx, const char *location, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    text_list files = {0};
    TRY_ALLOC(text_list_add(&files, &a, location));
    for (size_t i = 0; files.count == 1 && i < tx->ntables; i++) {
        const table *t = tx->tables[i];
        if (t->in_ledger && layout_name_carries(strrchr(location, '/'), t->pinned->uuid))
            TRY(indexes_add_sidecars(t->pinned, &files, &a, err));
    }
    while (files.count) TRY(storage_remove(files.items[--files.count], err));
    return CALVE_OK;
}

static calve_status undo(transaction *tx, savepoint point, calve_error *err) {
    TRY(branches_go_back(tx, point, err));
    tx->nobjects = MIN(tx->nobjects, point.objects);
    if (tx->nchanges > point.changes) {
        tx->nchanges = point.changes;
        for (size_t i = 0; i < tx->ntables; i++) TRY(table_replay(tx->tables[i], err));
    }
    while (tx->files.count > point.files) TRY(transaction_remove_file(tx, tx->files.items[--tx->files.count], err));
    return CALVE_OK;
}

calve_status transaction_rollback_to(transaction *tx, savepoint point, calve_error *err) {
    TRY(transaction_check_open(tx, err));
    calve_status status = undo(tx, point, err);
    if (status != CALVE_OK) tx->phase = TRANSACTION_CLOSED;
    return status;
}
