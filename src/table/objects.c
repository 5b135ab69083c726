/* objects.c: a transaction's changes to dictionary objects. */
#include "table/state.h"

const char *const NAMESPACE_KINDS[NAMESPACE_KIND_COUNT] = {"VIEW", "EXTERNAL TABLE", "PROCEDURE", "FUNCTION",
                                                           "SEQUENCE"};

/* Each shard has directories and external tables of its own, so that all can run one script at the same time. */
static const char *own_kind(const transaction *tx, const char *kind) {
    const warehouse *w = tx->warehouse;
    return !w->shard                             ? kind
           : strcmp(kind, "DIRECTORY") == 0      ? w->shard_directories
           : strcmp(kind, "EXTERNAL TABLE") == 0 ? w->shard_external_tables
                                                 : kind;
}

static const object_change *latest_change(const transaction *tx, const char *kind, qualified_name name) {
    for (size_t i = tx->nobjects; i--;)
        if (strcmp(tx->objects[i].kind, kind) == 0 && name_equal(tx->objects[i].name, name)) return &tx->objects[i];
    return NULL;
}

static calve_status read_object(transaction *tx, const char *kind, qualified_name name, const char **definition,
                                calve_error *err) {
    arena_mark before = arena_here(&tx->memory);
    TRY(catalog_get_object(tx->catalog, kind, name, &tx->memory, definition, err));
    if (!*definition) return CALVE_OK;
    for (size_t i = 0; i < tx->definitions.count; i++) {
        if (strcmp(tx->definitions.items[i], *definition) != 0) continue;
        *definition = tx->definitions.items[i];
        arena_rewind(&tx->memory, before);
        return CALVE_OK;
    }
    TRY_ALLOC(text_list_add(&tx->definitions, &tx->memory, *definition));
    return CALVE_OK;
}

static calve_status get_object(transaction *tx, const char *kind, qualified_name name, const char **definition,
                               calve_error *err) {
    const object_change *pending = latest_change(tx, kind, name);
    if (!pending) return read_object(tx, kind, name, definition, err);
    *definition = pending->definition;
    return CALVE_OK;
}

/* A shard sees the coordinator's directories too. */
calve_status transaction_get_object(transaction *tx, const char *kind, qualified_name name, const char **definition,
                                    calve_error *err) {
    const char *own = own_kind(tx, kind);
    TRY(get_object(tx, own, name, definition, err));
    return !*definition && own == tx->warehouse->shard_directories ? get_object(tx, kind, name, definition, err)
                                                                   : CALVE_OK;
}

calve_status transaction_put_object(transaction *tx, const char *kind, qualified_name name, const char *definition,
                                    calve_error *err) {
    TRY(transaction_check_open(tx, err));
    TRY(transaction_check_name(name, err));
    object_change change = {.kind = arena_strdup(&tx->memory, own_kind(tx, kind))};
    TRY_ALLOC(change.kind && transaction_keep_name(tx, name, &change.name));
    if (definition) TRY_ALLOC(change.definition = arena_strdup(&tx->memory, definition));
    TRY(get_object(tx, change.kind, name, &change.replaces, err));
    if (!definition && !change.replaces && own_kind(tx, kind) != kind)
        return error_set(err, CALVE_EUSAGE, "%s is the coordinator's, so drop it without --shard", name.name);
    object_change *slot = ARENA_PUSH(&tx->memory, tx->objects, tx->nobjects);
    TRY_ALLOC(slot);
    *slot = change;
    return CALVE_OK;
}

calve_status transaction_list_objects(transaction *tx, const char *kind, const char *schema_name, arena *a,
                                      name_list *out, calve_error *err) {
    name_list committed;
    kind = own_kind(tx, kind);
    TRY(catalog_list_objects(tx->catalog, kind, schema_name, a, &committed, err));
    *out = (name_list){ARENA_NEW(a, qualified_name, committed.count + tx->nobjects), 0};
    TRY_ALLOC(out->items);
    for (size_t i = 0; i < committed.count; i++)
        if (!latest_change(tx, kind, committed.items[i])) out->items[out->count++] = committed.items[i];
    for (size_t i = 0; i < tx->nobjects; i++) {
        const object_change *c = &tx->objects[i];
        bool wanted = !schema_name || strcmp(c->name.schema, schema_name) == 0;
        if (wanted && c->definition && latest_change(tx, kind, c->name) == c) out->items[out->count++] = c->name;
    }
    name_list_sort(*out);
    return CALVE_OK;
}

static bool is_first_change(const transaction *tx, const object_change *c) {
    for (const object_change *earlier = tx->objects; earlier < c; earlier++)
        if (strcmp(earlier->kind, c->kind) == 0 && name_equal(earlier->name, c->name)) return false;
    return true;
}

calve_status objects_recheck(transaction *tx, calve_error *err) {
    for (const object_change *c = tx->objects; c < tx->objects + tx->nobjects; c++) {
        if (!is_first_change(tx, c)) continue;
        const char *now;
        TRY(catalog_get_object(tx->catalog, c->kind, c->name, &tx->memory, &now, err));
        if (!text_equal(now, c->replaces))
            return error_set(err, CALVE_ECONFLICT, "another writer has changed %s %s.%s", c->kind, NAME_ARGS(c->name));
    }
    return CALVE_OK;
}

calve_status objects_commit(transaction *tx, calve_error *err) {
    TRY(objects_recheck(tx, err));
    for (const object_change *c = tx->objects; c < tx->objects + tx->nobjects; c++)
        TRY(catalog_put_object(tx->catalog, c->kind, c->name, c->definition, err));
    return CALVE_OK;
}

static calve_status check_name(transaction *tx, qualified_name name, calve_error *err) {
    const char *found;
    TRY(catalog_find_table(tx->catalog, name, &tx->memory, &found, err));
    size_t uses = found != NULL;
    for (size_t i = 0; i < NAMESPACE_KIND_COUNT; i++) {
        TRY(read_object(tx, NAMESPACE_KINDS[i], name, &found, err));
        uses += found != NULL;
    }
    return uses < 2 ? CALVE_OK
                    : error_set(err, CALVE_ECONFLICT, "another writer has taken the name %s.%s", NAME_ARGS(name));
}

calve_status objects_check_names(transaction *tx, calve_error *err) {
    for (size_t i = 0; i < tx->nobjects; i++)
        if (tx->objects[i].definition && !tx->objects[i].replaces) TRY(check_name(tx, tx->objects[i].name, err));
    for (size_t i = 0; i < tx->ntables; i++) {
        const table *t = tx->tables[i];
        if ((t->pending.exists && t->is_new) || table_is_renamed(t)) TRY(check_name(tx, t->pending.name, err));
    }
    return CALVE_OK;
}
