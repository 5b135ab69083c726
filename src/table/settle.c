#include "table/settle.h"

#include "iceberg/reach.h"
#include "storage/storage.h"
#include "table/intent.h"
#include "table/layout.h"
#include "table/recovery.h"
#include "table/repay.h"
#include "table/row_origin.h"

enum { MOST_FENCES = 4 };

/* A table as its catalog has it now, under whatever name. */
typedef struct {
    transaction *tx; /* owns what is read */
    const ledger_entry *entry;
    table_catalog *catalog;
    json_t *intent;
    const json_t *request, *debt;
    bool refused;
    qualified_name name;
    table_metadata *m; /* NULL if it is not there */
} inquiry;

static void inquiry_end(inquiry *q) {
    json_decref(q->intent);
    transaction_end(q->tx);
}

static calve_status inquiry_begin(inquiry *q, warehouse *w, const ledger_entry *e, calve_error *err) {
    q->entry = e, q->name = e->table;
    TRY(transaction_begin(w, &q->tx, err));
    TRY(intent_read(e->intent, &q->intent, err));
    q->request = json_object_get(q->intent, "request"), q->debt = json_object_get(q->intent, "debt");
    return warehouse_catalog(w, schema_catalog(e->table.schema), &q->catalog, err);
}

static calve_status look_at(inquiry *q, qualified_name name, calve_error *err) {
    TRY(transaction_load(q->tx, name, NULL, &q->m, err));
    if (q->m && !text_equal(q->m->uuid, q->entry->table_uuid)) q->m = NULL;
    if (q->m) q->name = name;
    return CALVE_OK;
}

/* Whether another try might read what this one could not. */
static bool may_pass(const calve_error *err) {
    if (err->code == CALVE_EIO) return !strstr(err->text, " 403") && !strstr(err->text, "AccessDenied");
    return err->code == CALVE_ENOMEM || err->code == CALVE_ECANCELED;
}

/* It may have been renamed since. A table that Calve can never read is not one that it wrote to. */
static calve_status look(inquiry *q, calve_error *err) {
    TRY(look_at(q, q->name, err));
    if (q->m || q->refused) return CALVE_OK;
    name_list all;
    TRY(warehouse_list_tables(q->tx->warehouse, q->name.schema, &q->tx->memory, &all, err));
    for (size_t i = 0; !q->m && i < all.count; i++) {
        calve_status status = look_at(q, all.items[i], err);
        if (status != CALVE_OK) q->m = NULL;
        if (status != CALVE_OK && may_pass(err)) return error_wrap(err, "looking at %s.%s", NAME_ARGS(all.items[i]));
    }
    return CALVE_OK;
}

typedef struct {
    const char *id;
    arena *memory;
    text_list names;
} gathering;

static calve_status gather_name(void *context, reach_kind kind, const char *location, calve_error *err) {
    (void)kind;
    gathering *g = context;
    const char *name = strrchr(location, '/');
    if (name && layout_name_carries(name, g->id))
        TRY_ALLOC(text_list_add(&g->names, g->memory, arena_strdup(g->memory, name + 1)));
    return CALVE_OK;
}

/* The names of the files that the table reaches and that carry the id. */
static calve_status find_reached(const inquiry *q, const char *id, text_list *out, calve_error *err) {
    gathering g = {id, &q->tx->memory, {0}};
    TRY(reach_all(q->m, &(reach_visitor){gather_name, &g, .skip_missing = true}, err));
    text_list_sort(*out = g.names);
    return CALVE_OK;
}

static bool is_staged(const inquiry *q, const char *name) {
    const json_t *all = json_object_get(q->debt, "manifests");
    for (size_t i = 0; i < json_array_size(all); i++) {
        const char *location = json_text_at(json_array_get(all, i), "location");
        if (location && strrchr(location, '/') && strcmp(strrchr(location, '/') + 1, name) == 0) return true;
    }
    return false;
}

/* Removes the metadata of attempts that can no longer land, but for the manifests that a debt is paid from. */
static calve_status remove_strays(const inquiry *q, const char *id, calve_error *err) {
    arena *a = &q->tx->memory;
    const char *folder = layout_inner_folder(q->m->location, METADATA_FOLDER, a);
    TRY_ALLOC(folder);
    text_list names, strays = {0}, reached = {0};
    TRY(storage_list(folder, a, &names, err));
    bool of_fence = !text_equal(id, q->entry->transaction_id);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (layout_name_carries(name, id) && (of_fence || layout_name_is_for(name, q->m->uuid)) && !is_staged(q, name))
            TRY_ALLOC(text_list_add(&strays, a, name));
    }
    if (strays.count) TRY(find_reached(q, id, &reached, err));
    for (size_t i = 0; i < strays.count; i++) {
        const char *location = arena_printf(a, "%s/%s", folder, strays.items[i]);
        TRY_ALLOC(location);
        if (!text_list_has(reached, strays.items[i])) TRY(storage_remove(location, err));
    }
    return CALVE_OK;
}

typedef struct {
    inquiry *inquiry;
    uuid_text id;
    text_list files;
} fence;

static calve_status name_fence_file(void *context, const char **location, calve_error *err) {
    fence *f = context;
    arena *a = &f->inquiry->tx->memory;
    *location = layout_avro_file(f->inquiry->m, layout_attempt_id(f->id.text).text, 0, a);
    TRY_ALLOC(text_list_add(&f->files, a, *location));
    return CALVE_OK;
}

/* Its own outcome does not matter: the table is looked at again. */
static calve_status put_fence(inquiry *q, calve_error *err) {
    fence f = {q, layout_fence_id(q->entry->transaction_id, q->entry->table_uuid), {0}};
    table_metadata *next;
    TRY(metadata_copy(q->m, &next, err));
    TRY(transaction_take(q->tx, next, err));
    property summary[1 + ROW_ORIGIN_PROPERTIES] = {{FENCE_KEY, q->entry->transaction_id}};
    TRY_ALLOC(row_origin_carry(q->m, &q->tx->memory, summary + 1));
    const snapshot_draft draft = {
        .change = {snapshot_new_id(), EMPTY_OPERATION, .summary = {summary, COUNT_OF(summary)}}};
    TRY(snapshot_apply(next, &draft, (location_source){name_fence_file, &f}, err));
    if (!q->catalog->writes_metadata) {
        const char *location = layout_fence_file(next, f.id.text, &q->tx->memory);
        TRY_ALLOC(text_list_add(&f.files, &q->tx->memory, location));
        TRY(metadata_write(next, location, err));
    }
    TRY(storage_sync(f.files.items, f.files.count, err));
    const table_swap swap = {q->name, q->name, q->m->file, next->file, q->m, next, false};
    calve_status status = q->catalog->ops->swap(q->catalog, &swap, 1, err);
    return status == CALVE_ECONFLICT || status == CALVE_EUNSURE ? CALVE_OK : status;
}

static calve_status takes_no_commit(const inquiry *q, calve_error *err) {
    return error_set(err, CALVE_EUNSURE, "the catalog %s takes no commit for now", q->catalog->mount.name);
}

static bool has_snapshot(const inquiry *q) {
    return metadata_snapshot(q->m, json_integer_at(q->request, "snapshot", NO_SNAPSHOT));
}

static bool may_yet_land(const inquiry *q) {
    return q->m && !has_snapshot(q) &&
           (q->m->current ? q->m->current->id : NO_SNAPSHOT) == json_integer_at(q->request, "parent", 0);
}

/* After so long that the snapshots of that time have expired, only the rows' own files can tell. */
static calve_status judge_update(const inquiry *q, outcome *out, calve_error *err) {
    *out = !q->m ? OUTCOME_FORGOTTEN : has_snapshot(q) ? OUTCOME_LANDED : OUTCOME_LOST;
    if (*out != OUTCOME_LOST) return CALVE_OK;
    int64_t sequence = json_integer_at(q->request, "sequence", 0);
    if (q->m->last_sequence_number < sequence) return CALVE_OK;
    for (size_t i = 0; i < q->m->nsnapshots; i++)
        if (q->m->snapshots[i].sequence_number == sequence) return CALVE_OK;
    text_list reached;
    TRY(find_reached(q, q->entry->transaction_id, &reached, err));
    *out = reached.count ? OUTCOME_LANDED : OUTCOME_FORGOTTEN;
    return CALVE_OK;
}

static calve_status settle_update(inquiry *q, outcome *out, calve_error *err) {
    TRY(look(q, err));
    if (q->refused) return *out = q->m && has_snapshot(q) ? OUTCOME_LANDED : OUTCOME_LOST, CALVE_OK;
    for (int fences = 0; may_yet_land(q); fences++) {
        if (fences == MOST_FENCES) return takes_no_commit(q, err);
        TRY(put_fence(q, err));
        TRY(look(q, err));
    }
    if (q->m) TRY(remove_strays(q, layout_fence_id(q->entry->transaction_id, q->entry->table_uuid).text, err));
    return judge_update(q, out, err);
}

/* Without its metadata file, the attempt was given up, or the table has been created and purged since. */
static calve_status settle_creation(inquiry *q, const char *metadata, outcome *out, calve_error *err) {
    TRY(look(q, err));
    for (int tries = 0; !q->m && !q->refused; tries++) {
        if (tries == MOST_FENCES) return takes_no_commit(q, err);
        table_metadata *first;
        const char *folder = recovery_folder(q->tx->warehouse, q->entry, &q->tx->memory);
        TRY_ALLOC(folder);
        TRY(q->catalog->ops->reach(q->catalog, q->name, folder, err));
        calve_status status = metadata_read(metadata, &first, err);
        if (status == CALVE_ENOTFOUND) break;
        TRY(status);
        TRY(transaction_take(q->tx, first, err));
        status =
            q->catalog->ops->swap(q->catalog, &(table_swap){q->name, q->name, NULL, metadata, .next = first}, 1, err);
        if (status == CALVE_OK) return *out = OUTCOME_LANDED, CALVE_OK;
        if (status != CALVE_ECONFLICT && status != CALVE_EUNSURE) return status;
        table_metadata *holder;
        TRY(transaction_load(q->tx, q->name, NULL, &holder, err));
        if (!holder) continue;
        q->refused = true;
        if (text_equal(holder->uuid, q->entry->table_uuid)) q->m = holder;
    }
    *out = q->m ? OUTCOME_LANDED : OUTCOME_LOST;
    return CALVE_OK;
}

/* Glue renames in several steps, and sending it again takes the rest. */
static calve_status settle_rename(inquiry *q, const char *metadata, const char *to, outcome *out, calve_error *err) {
    const qualified_name old = q->name, renamed = {old.schema, to};
    TRY(look_at(q, renamed, err));
    if (q->m && q->catalog->mount.kind == MOUNT_GLUE) {
        const table_swap swap = {old, renamed, metadata, metadata, q->m, q->m, false};
        calve_status status = q->catalog->ops->swap(q->catalog, &swap, 1, err);
        TRY(status == CALVE_ECONFLICT ? look_at(q, renamed, err) : status);
    }
    *out = q->m ? OUTCOME_LANDED : OUTCOME_LOST;
    return CALVE_OK;
}

static calve_status settle(inquiry *q, outcome *out, calve_error *err) {
    const char *action = json_text_at(q->request, "action"), *metadata = json_text_at(q->request, "file");
    const char *to = json_text_at(q->request, "to");
    if (text_equal(action, "update")) return settle_update(q, out, err);
    if (metadata && text_equal(action, "create")) return settle_creation(q, metadata, out, err);
    if (metadata && to && text_equal(action, "rename")) return settle_rename(q, metadata, to, out, err);
    if (!text_equal(action, "drop")) return error_set(err, CALVE_EIO, "an entry of the ledger is damaged");
    if (!q->refused) TRY(look(q, err));
    *out = q->m || q->refused ? OUTCOME_LOST : OUTCOME_LANDED;
    return CALVE_OK;
}

calve_status settle_request(warehouse *w, const ledger_entry *e, bool refused, outcome *out, calve_error *err) {
    SCOPED(inquiry_end) inquiry q = {.refused = refused};
    TRY(inquiry_begin(&q, w, e, err));
    return settle(&q, out, err);
}

static calve_status write_outcome(warehouse *w, const ledger_entry *e, bool landed, calve_error *err) {
    TRY(ledger_advance(w->catalog, e, err));
    return landed ? intent_put_objects(w->catalog, e->intent, err) : CALVE_OK;
}

static calve_status record(const inquiry *q, ledger_entry *e, outcome found, calve_error *err) {
    warehouse *w = q->tx->warehouse;
    ledger_entry settled = *e;
    bool purges = found == OUTCOME_LANDED && json_is_true(json_object_get(q->request, "purges"));
    settled.state = found == OUTCOME_LOST ? LEDGER_ABANDONED : purges ? LEDGER_PURGING : LEDGER_COMMITTED;
    if (found != OUTCOME_LANDED) settled.files = "";
    TRY(catalog_begin(w->catalog, COMMIT_DURABLE, err));
    TRY(catalog_finish(w->catalog, write_outcome(w, &settled, found == OUTCOME_LANDED, err), err));
    *e = settled;
    return CALVE_OK;
}

calve_status settle_debt(warehouse *w, ledger_entry *e, arena *a, calve_error *err) {
    /* An attempt in the embedded catalog shows in the ledger itself, once that is fenced. */
    ledger_entries known;
    TRY(recovery_fence(w, e->transaction_id, a, &known, err));
    for (size_t i = 0; i < known.count; i++)
        if (text_equal(known.items[i].table_uuid, e->table_uuid)) *e = known.items[i];
    if (e->state != LEDGER_SENT) return CALVE_OK;
    SCOPED(inquiry_end) inquiry q = {0};
    outcome found = OUTCOME_LOST;
    TRY(inquiry_begin(&q, w, e, err));
    TRY(q.request ? settle(&q, &found, err) : look(&q, err));
    if (found != OUTCOME_LOST || !q.m) return record(&q, e, q.m ? found : OUTCOME_FORGOTTEN, err);
    TRY(remove_strays(&q, e->transaction_id, err));
    return repay(w, q.name, q.debt, e, a, err);
}

static calve_status settle_entry(warehouse *w, ledger_entry *e, ledger_entries all, calve_error *err) {
    SCOPED(inquiry_end) inquiry q = {0};
    outcome found;
    TRY(inquiry_begin(&q, w, e, err));
    TRY(settle(&q, &found, err));
    /* What hangs on an outcome that cannot be known is neither done nor removed. */
    for (ledger_entry *other = all.items; found == OUTCOME_FORGOTTEN && other < all.items + all.count; other++)
        if (other->state == LEDGER_SENT && intent_is_debt(other->intent)) TRY(record(&q, other, found, err));
    return record(&q, e, found, err);
}

static calve_status settle_if_due(warehouse *w, ledger_entry *e, ledger_entries all, arena *a, calve_error *err) {
    SCOPED(inquiry_end) inquiry q = {0};
    TRY(inquiry_begin(&q, w, e, err));
    for (const ledger_entry *other = all.items; other < all.items + all.count; other++)
        if (text_equal(other->table_uuid, json_text_at(q.debt, "after")) && ledger_has_landed(other))
            return settle_debt(w, e, a, err);
    return record(&q, e, OUTCOME_LOST, err);
}

calve_status settle_transaction(warehouse *w, ledger_entries entries, arena *a, calve_error *err) {
    for (ledger_entry *e = entries.items; e < entries.items + entries.count; e++)
        if (e->state == LEDGER_SENT && !intent_is_debt(e->intent)) TRY(settle_entry(w, e, entries, err));
    for (ledger_entry *e = entries.items; e < entries.items + entries.count; e++)
        if (e->state == LEDGER_SENT) TRY(settle_if_due(w, e, entries, a, err));
    return CALVE_OK;
}
