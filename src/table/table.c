/* table.c: logging changes to a table, and what they add up to. */
#include "table/history_head.h"
#include "table/layout.h"
#include "table/retention.h"
#include "table/shards/sharding.h"
#include "table/state.h"

qualified_name table_name(const table *t) { return t->pending.name; }
const table_metadata *table_view(const table *t) { return t->pending.view; }
uint64_t table_version(const table *t) { return t->pending.files_version; }
transaction *table_transaction(const table *t) { return t->tx; }
int64_t table_new_snapshot_id(const table *t) { return t->new_snapshot_id; }

calve_status table_edit(table_metadata *m, const table_change *c, calve_error *err) {
    switch (c->kind) {
    case CHANGE_SCHEMA: return metadata_set_schema(m, &c->columns, err);
    case CHANGE_SPEC: return metadata_set_spec(m, &c->spec, err);
    case CHANGE_ORDER: return metadata_set_order(m, &c->order, err);
    case CHANGE_PROPERTY: return metadata_set_property(m, c->property.key, c->property.value, err);
    case CHANGE_GO_BACK: return history_go_back(m, c->snapshot_id, err);
    default: return CALVE_OK;
    }
}

static calve_status edit_view(table *t, const table_change *c, calve_error *err) {
    if (t->pending.view == t->pinned) {
        table_metadata *copy;
        TRY(metadata_copy(t->pinned, &copy, err));
        TRY(transaction_take(t->tx, copy, err));
        t->pending.view = copy;
    }
    t->pending.altered = true;
    return table_edit(t->pending.view, c, err);
}

static bool gather(pending_state *p, arena *a, const table_change *c) {
    for (size_t i = 0; i < c->count; i++) {
        if (c->kind == CHANGE_APPEND) {
            const data_file **slot = ARENA_PUSH(a, p->added, p->nadded);
            if (!slot) return false;
            *slot = &c->files[i];
        } else if (c->kind == CHANGE_RECORD) {
            pending_record *slot = ARENA_PUSH(a, p->records, p->nrecords);
            if (!slot) return false;
            *slot = (pending_record){&c->records[i], c->forced};
        } else if (!text_list_add(&p->removed, a, c->locations[i])) {
            return false;
        }
    }
    if (c->kind == CHANGE_REMOVE) text_list_sort(p->removed);
    return true;
}

static bool only_relies(const table_change *c) { return c->kind >= CHANGE_RELY && c->kind <= CHANGE_RELY_UNIQUE; }

static calve_status apply(table *t, const table_change *c, calve_error *err) {
    pending_state *p = &t->pending;
    if (!only_relies(c)) p->files_version = c->serial;
    if (c->kind == CHANGE_TRUNCATE || c->kind == CHANGE_GO_BACK) {
        p->nadded = p->removed.count = p->nrecords = 0;
        p->truncated = c->kind == CHANGE_TRUNCATE;
    }
    switch (c->kind) {
    case CHANGE_CREATE: p->exists = p->altered = true; break;
    case CHANGE_APPEND:
    case CHANGE_REMOVE:
    case CHANGE_RECORD: TRY_ALLOC(gather(p, &t->tx->memory, c)); break;
    case CHANGE_RESHAPE: p->reshaped = c->columns; break;
    case CHANGE_SHIP: p->shipped = true; break;
    case CHANGE_RELY: p->relies_on_rows = true; break;
    case CHANGE_RELY_STAYING: p->relies_on_staying = true; break;
    case CHANGE_RELY_UNIQUE: p->relies_on_unique = true; break;
    case CHANGE_ATTACH:
    case CHANGE_RELEASE:
    case CHANGE_TRUNCATE: break;
    case CHANGE_GO_BACK: p->went_back = p->relies_on_rows = true; return edit_view(t, c, err);
    case CHANGE_SCHEMA:
    case CHANGE_SPEC:
    case CHANGE_ORDER:
    case CHANGE_PROPERTY: return edit_view(t, c, err);
    case CHANGE_RENAME: p->name = c->name; break;
    case CHANGE_DROP: p->exists = false, p->purge = c->purge; break;
    }
    return CALVE_OK;
}

calve_status table_replay(table *t, calve_error *err) {
    t->pending = (pending_state){.name = t->pinned_name, .view = t->pinned, .exists = !t->is_new};
    for (size_t i = 0; i < t->tx->nchanges; i++)
        if (t->tx->changes[i].table == t) TRY(apply(t, &t->tx->changes[i], err));
    return CALVE_OK;
}

calve_status table_as_it_was(const table *t, savepoint point, arena *a, table **out, calve_error *err) {
    table *past = *out = ARENA_NEW(a, table, 1);
    table_metadata *view = ARENA_NEW(a, table_metadata, 1);
    TRY_ALLOC(past && view);
    *view = *t->pinned;
    view->schema = t->pending.view->schema;
    *past = (table){.tx = t->tx, .pinned = t->pinned, .pending = {.name = t->pending.name, .view = view}};
    for (const table_change *c = t->tx->changes; c < t->tx->changes + point.changes; c++)
        if (c->table == t && (c->kind == CHANGE_APPEND || c->kind == CHANGE_REMOVE))
            TRY_ALLOC(gather(&past->pending, a, c));
    return CALVE_OK;
}

static calve_status check_place(table *t, calve_error *err) {
    if (t->entry.folder) return CALVE_OK;
    if (!layout_is_uuid(t->pinned->uuid)) return error_set(err, CALVE_EUSAGE, "its metadata has no valid UUID");
    return warehouse_place(t->tx->warehouse, t->pinned->location, &t->tx->memory, &t->entry, err);
}

static calve_status check_ours(table *t, calve_error *err) {
    if (metadata_check_writable(t->pinned, err) == CALVE_OK && check_place(t, err) == CALVE_OK) return CALVE_OK;
    return error_wrap(err, "cannot write to %s.%s", NAME_ARGS(t->pending.name));
}

calve_status table_try_place(table *t, bool *placed, calve_error *err) {
    calve_status status = check_place(t, err);
    *placed = status == CALVE_OK;
    return status == CALVE_EUSAGE ? CALVE_OK : status;
}

void table_commits_first(table *t) { t->commits_first = true; }
void table_takes_part(table *t, exchange_part part) { t->exchange = part; }
void table_refreshes(table *t) { t->refreshes = true; }

calve_status table_check_writable(table *t, calve_error *err) {
    if (t->refreshes || !property_find(t->pinned->properties, MVIEW_PROPERTY)) return check_ours(t, err);
    return error_numbered(err, CALVE_EUSAGE, 1732,
                          "%s.%s is a materialized view, which only DBMS_MVIEW.REFRESH may change",
                          NAME_ARGS(t->pending.name));
}

calve_status table_announce_write(table *t, calve_error *err) {
    if (t->in_ledger || t->tx->is_rehearsal) return CALVE_OK;
    TRY(transaction_check_open(t->tx, err));
    TRY(table_check_writable(t, err));
    return transaction_enter(t->tx, &t, 1, err);
}

static calve_status check_sharding(const table *t, const table_change *c, calve_error *err) {
    bool repartitions =
        c->kind == CHANGE_SPEC || (c->kind == CHANGE_PROPERTY && text_equal(c->property.key, SCHEME_PROPERTY));
    if (repartitions && sharding_kind_of(t->pending.view) == SHARDING_SHARDED)
        return error_numbered(err, CALVE_EUSAGE, 3001,
                              "the partitions of %s.%s are its chunks, so changing them is not supported",
                              NAME_ARGS(t->pending.name));
    bool on_files = c->kind == CHANGE_APPEND || c->kind == CHANGE_REMOVE || c->kind == CHANGE_GO_BACK;
    return on_files && table_is_in_shards(t) ? sharding_refuse(t, "this is", err) : CALVE_OK;
}

calve_status table_log(table *t, table_change change, calve_error *err) {
    transaction *tx = t->tx;
    TRY(transaction_check_open(tx, err));
    if (change.kind == CHANGE_PROPERTY || change.kind == CHANGE_ATTACH || change.kind == CHANGE_RELEASE)
        TRY(check_ours(t, err));
    else if (!only_relies(&change) && change.kind != CHANGE_RENAME && change.kind != CHANGE_DROP)
        TRY(table_check_writable(t, err));
    TRY(check_sharding(t, &change, err));
    change.table = t, change.serial = ++tx->changes_logged;
    table_change *slot = ARENA_PUSH(&tx->memory, tx->changes, tx->nchanges);
    TRY_ALLOC(slot);
    *slot = change;
    calve_status status = apply(t, slot, err);
    if (status == CALVE_OK) return CALVE_OK;
    tx->nchanges--;
    calve_error second;
    if (table_replay(t, &second) != CALVE_OK) tx->phase = TRANSACTION_CLOSED;
    return status;
}

calve_status table_new_file(table *t, const char **location, calve_error *err) {
    transaction *tx = t->tx;
    LOCKED(&tx->naming);
    TRY(transaction_check_open(tx, err));
    TRY(table_check_writable(t, err));
    TRY(transaction_enter(tx, &t, 1, err));
    *location = layout_data_file(t->pinned, tx->id.text, tx->next_serial++, &tx->memory);
    TRY_ALLOC(text_list_add(&tx->files, &tx->memory, *location));
    return CALVE_OK;
}

calve_status table_new_statistics_file(table *t, const char **location, calve_error *err) {
    transaction *tx = t->tx;
    TRY(transaction_check_open(tx, err));
    TRY(check_ours(t, err));
    TRY(transaction_enter(tx, &t, 1, err));
    *location = layout_statistics_file(t->pinned, tx->id.text, tx->next_serial++, &tx->memory);
    TRY_ALLOC(text_list_add(&tx->files, &tx->memory, *location));
    return CALVE_OK;
}

static calve_status keep_file(table *t, const data_file *from, data_file *to, calve_error *err) {
    const table_metadata *m = t->pending.view;
    const char *name = layout_relative(m->location, from->location);
    if (!name || !layout_name_carries(name, t->tx->id.text) || !metadata_spec(m, from->spec_id))
        return error_set(err, CALVE_EUSAGE, "%s was not made for this table and transaction", from->location);
    TRY_ALLOC(data_file_keep(m, from, &t->tx->memory, to));
    /* The writer's types may be gone by the commit. */
    for (size_t i = 0; i < to->nstats; i++)
        if (!(to->stats[i].type = metadata_field_type(m, to->stats[i].field_id)))
            return error_set(err, CALVE_EUSAGE, "%s has a column that the table lacks", from->location);
    return CALVE_OK;
}

calve_status table_append(table *t, const data_file *files, size_t count, calve_error *err) {
    data_file *copies = ARENA_NEW(&t->tx->memory, data_file, count);
    TRY_ALLOC(copies);
    for (size_t i = 0; i < count; i++) TRY(keep_file(t, &files[i], &copies[i], err));
    return table_log(t, (table_change){.kind = CHANGE_APPEND, .files = copies, .count = count}, err);
}

static calve_status log_files(table *t, change_kind kind, const char *const *locations, size_t count,
                              calve_error *err) {
    const char **copies = ARENA_NEW(&t->tx->memory, const char *, count);
    TRY_ALLOC(copies);
    for (size_t i = 0; i < count; i++) TRY_ALLOC(copies[i] = arena_strdup(&t->tx->memory, locations[i]));
    return table_log(t, (table_change){.kind = kind, .locations = copies, .count = count}, err);
}

calve_status table_remove(table *t, const char *const *locations, size_t count, calve_error *err) {
    if (count) TRY(table_announce_write(t, err));
    return log_files(t, CHANGE_REMOVE, locations, count, err);
}

calve_status table_set_statistics(table *t, const char *location, const char *const *released, size_t count,
                                  calve_error *err) {
    TRY(log_files(t, CHANGE_ATTACH, &location, location != NULL, err));
    TRY(log_files(t, CHANGE_RELEASE, released, count, err));
    return table_set_property(t, STATISTICS_PROPERTY, location ? strrchr(location, '/') + 1 : NULL, err);
}

calve_status table_rely_on_rows(table *t, calve_error *err) {
    return t->pending.relies_on_rows ? CALVE_OK : table_log(t, (table_change){.kind = CHANGE_RELY}, err);
}

calve_status table_rely_on_rows_staying(table *t, calve_error *err) {
    return t->pending.relies_on_staying ? CALVE_OK : table_log(t, (table_change){.kind = CHANGE_RELY_STAYING}, err);
}

calve_status table_truncate(table *t, calve_error *err) {
    return table_log(t, (table_change){.kind = CHANGE_TRUNCATE}, err);
}

calve_status table_hold_snapshot(table *t, int64_t snapshot_id, calve_error *err) {
    if (table_is_in_shards(t)) return sharding_refuse(t, "going back in time is", err);
    bool held = false;
    if (metadata_snapshot(t->pinned, snapshot_id))
        TRY(transaction_hold(t->tx, t->pinned_name, t->pinned, snapshot_id, &held, err));
    if (held) return CALVE_OK;
    return error_set(err, CALVE_ENOTFOUND, "the table %s.%s has no snapshot %lld; it may have expired",
                     NAME_ARGS(t->pending.name), (long long)snapshot_id);
}

calve_status table_go_back(table *t, int64_t snapshot_id, calve_error *err) {
    TRY(table_hold_snapshot(t, snapshot_id, err));
    return table_log(t, (table_change){.kind = CHANGE_GO_BACK, .snapshot_id = snapshot_id}, err);
}

calve_status table_set_schema(table *t, const schema *columns, calve_error *err) {
    table_change change = {.kind = CHANGE_SCHEMA};
    TRY_ALLOC(schema_copy(columns, &t->tx->memory, &change.columns));
    return table_log(t, change, err);
}

calve_status table_set_spec(table *t, const partition_spec *spec, calve_error *err) {
    partition_spec copy = {.fields = ARENA_NEW(&t->tx->memory, partition_field, spec->count), .count = spec->count};
    TRY_ALLOC(copy.fields);
    for (size_t i = 0; i < spec->count; i++) {
        copy.fields[i] = spec->fields[i];
        TRY_ALLOC(copy.fields[i].name = arena_strdup(&t->tx->memory, spec->fields[i].name));
    }
    return table_log(t, (table_change){.kind = CHANGE_SPEC, .spec = copy}, err);
}

calve_status table_set_order(table *t, const sort_order *order, calve_error *err) {
    sort_order copy = {.fields = ARENA_NEW(&t->tx->memory, sort_field, order->count), .count = order->count};
    TRY_ALLOC(copy.fields);
    for (size_t i = 0; i < order->count; i++) copy.fields[i] = order->fields[i];
    return table_log(t, (table_change){.kind = CHANGE_ORDER, .order = copy}, err);
}

calve_status table_set_property(table *t, const char *key, const char *text, calve_error *err) {
    property p = {arena_strdup(&t->tx->memory, key), text ? arena_strdup(&t->tx->memory, text) : NULL};
    TRY_ALLOC(p.key && (p.value || !text));
    return table_log(t, (table_change){.kind = CHANGE_PROPERTY, .property = p}, err);
}

calve_status table_rename(table *t, qualified_name name, calve_error *err) {
    TRY(transaction_check_free(t->tx, name, err));
    table_change change = {.kind = CHANGE_RENAME};
    TRY_ALLOC(transaction_keep_name(t->tx, name, &change.name));
    return table_log(t, change, err);
}

calve_status table_drop(table *t, bool purge, calve_error *err) {
    /* A table whose files are not this warehouse's to touch is only forgotten. */
    purge = purge && retention_may_remove(t->pinned);
    if (purge && !t->catalog->purges) TRY(table_try_place(t, &purge, err));
    return table_log(t, (table_change){.kind = CHANGE_DROP, .purge = purge}, err);
}

typedef struct {
    const file_visitor *visitor;
    text_list removed;
} walk_filter;

static bool wants_manifest(void *context, const manifest_file *manifest) {
    const file_visitor *v = ((const walk_filter *)context)->visitor;
    return !v->wants || v->wants(v->context, manifest);
}

static calve_status visit_unless_removed(void *context, manifest_entry *entry, calve_error *err) {
    const walk_filter *f = context;
    return text_list_has(f->removed, entry->file.location) ? CALVE_OK
                                                           : f->visitor->visit(f->visitor->context, entry, err);
}

calve_status table_walk(const table *t, const file_visitor *visitor, calve_error *err) {
    const pending_state *p = &t->pending;
    if (table_is_in_shards(t)) return sharding_refuse(t, "what needs its files is", err);
    walk_filter filter = {visitor, p->removed};
    const file_visitor filtered = {wants_manifest, visit_unless_removed, &filter};
    if (!p->truncated) TRY(snapshot_walk(p->view, p->view->current, &filtered, err));
    for (size_t i = 0; i < p->nadded; i++) {
        manifest_entry entry = {.status = ENTRY_ADDED,
                                .snapshot_id = NO_SNAPSHOT,
                                .sequence_number = INT64_MAX,
                                .file_sequence_number = -1,
                                .file = *p->added[i]};
        TRY(visit_unless_removed(&filter, &entry, err));
    }
    return CALVE_OK;
}
