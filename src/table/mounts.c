#include "table/mounts.h"

#include "table/state.h"

/* One whose definition has been replaced stays open, since transactions and granted credentials may still use it. */
typedef struct opened_catalog {
    struct opened_catalog *next;
    const char *definition;
    table_catalog *catalog;
} opened_catalog;

static qualified_name entry_of(const char *name) { return (qualified_name){MOUNT_SCHEMA, name}; }
static catalog_setting setting_of(warehouse *w) {
    return (catalog_setting){w->catalog, w->root, w->access, w->canceled};
}

static calve_status check_found(const char *name, const char *definition, calve_error *err) {
    if (definition || strcmp(name, OWN_CATALOG) == 0) return CALVE_OK;
    return error_set(err, CALVE_ENOTFOUND,
                     "there is no catalog %s; the warehouse's own is called " OWN_CATALOG
                     ", and `calve mount` or DBMS_CATALOG.MOUNT_ICEBERG adds others",
                     name);
}

calve_status warehouse_check_catalog(warehouse *w, const char *name, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const char *definition;
    TRY(catalog_get_object(w->catalog, MOUNT_KIND, entry_of(name), &a, &definition, err));
    return check_found(name, definition, err);
}

calve_status warehouse_catalog(warehouse *w, const char *name, table_catalog **out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const char *definition;
    if (!name) name = OWN_CATALOG;
    TRY(catalog_get_object(w->catalog, MOUNT_KIND, entry_of(name), &a, &definition, err));
    /* CALVE_ENOTFOUND would say that the catalog has no such table. */
    if (check_found(name, definition, err) != CALVE_OK) return err->code = CALVE_EUSAGE;
    for (const opened_catalog *o = w->opened; o; o = o->next)
        if (strcmp(o->catalog->mount.name, name) == 0 && text_equal(o->definition, definition))
            return *out = o->catalog, CALVE_OK;
    const catalog_setting setting = setting_of(w);
    opened_catalog *o = ARENA_NEW(&w->memory, opened_catalog, 1);
    TRY_ALLOC(o && (!definition || (o->definition = arena_strdup(&w->memory, definition))));
    TRY(table_catalog_open(&setting, name, definition, &o->catalog, err));
    o->next = w->opened, w->opened = o;
    *out = o->catalog;
    return CALVE_OK;
}

void warehouse_close_catalogs(warehouse *w) {
    for (; w->opened; w->opened = w->opened->next) table_catalog_close(w->opened->catalog);
}

static calve_status list(warehouse *w, const char *catalog_name, const char *schema_name, arena *a, name_list *out,
                         calve_error *err) {
    table_catalog *c;
    *out = (name_list){0};
    TRY(warehouse_catalog(w, catalog_name, &c, err));
    TRY(c->ops->list(c, schema_name, a, out, err));
    name_list_sort(*out);
    return CALVE_OK;
}

calve_status warehouse_list_tables(warehouse *w, const char *schema_name, arena *a, name_list *out, calve_error *err) {
    return list(w, schema_name ? schema_catalog(schema_name) : NULL, schema_name, a, out, err);
}

calve_status warehouse_list_catalog(warehouse *w, const char *catalog_name, arena *a, name_list *out,
                                    calve_error *err) {
    return list(w, catalog_name, NULL, a, out, err);
}

calve_status warehouse_reach_table(warehouse *w, qualified_name name, const char *folder, calve_error *err) {
    table_catalog *c;
    TRY(warehouse_catalog(w, schema_catalog(name.schema), &c, err));
    return c->ops->reach(c, name, folder, err);
}

calve_status mounts_find(transaction *tx, const char *name, arena *a, mount *out, calve_error *err) {
    const char *definition;
    TRY(transaction_get_object(tx, MOUNT_KIND, entry_of(name), &definition, err));
    TRY(check_found(name, definition, err));
    return mount_read(name, definition, a, out, err);
}

calve_status mounts_list(transaction *tx, arena *a, mount **out, size_t *count, calve_error *err) {
    name_list names;
    TRY(transaction_list_objects(tx, MOUNT_KIND, MOUNT_SCHEMA, a, &names, err));
    TRY_ALLOC(*out = ARENA_NEW(a, mount, names.count + 1));
    *count = 1;
    TRY(mounts_find(tx, OWN_CATALOG, a, *out, err));
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i].name, OWN_CATALOG) != 0)
            TRY(mounts_find(tx, names.items[i].name, a, &(*out)[(*count)++], err));
    return CALVE_OK;
}

/* Recovery would look for those commits in the wrong place, or nowhere. */
static calve_status check_unused(transaction *tx, const char *name, calve_error *err) {
    ledger_entries all;
    TRY(ledger_read(tx->catalog, NULL, &tx->memory, &all, err));
    for (const ledger_entry *e = all.items; e < all.items + all.count; e++)
        if (text_equal(schema_catalog(e->table.schema), name))
            return error_set(err, CALVE_ECONFLICT,
                             "a write to %s.%s is under way or was cut short; let it end, or run `calve recover`",
                             NAME_ARGS(e->table));
    return CALVE_OK;
}

static void close_catalog(table_catalog **c) { table_catalog_close(*c); }

static calve_status try_out(transaction *tx, const char *name, const char *definition, calve_error *err) {
    const catalog_setting setting = setting_of(tx->warehouse);
    SCOPED(close_catalog) table_catalog *c = NULL;
    TRY(table_catalog_open(&setting, name, definition, &c, err));
    if (c->mount.storage_credential)
        TRY(catalog_credential(c, c->mount.storage_credential, &tx->memory, &(credential){0}, err));
    return c->ops->greet ? c->ops->greet(c, err) : CALVE_OK;
}

static bool is_same_place(const mount *a, const mount *b) {
    static const char *const keys[] = {"warehouse", "prefix", "catalog-id", "region"};
    bool same = a->kind == b->kind && text_equal(a->endpoint, b->endpoint);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        same &= text_equal(mount_property(a, keys[i]), mount_property(b, keys[i]));
    return same;
}

calve_status mounts_put(transaction *tx, const mount *m, calve_error *err) {
    const char *definition;
    mount old;
    TRY(transaction_check_name(entry_of(m->name), err));
    TRY(mount_write(m, &tx->memory, &definition, err));
    calve_status found = mounts_find(tx, m->name, &tx->memory, &old, err);
    if (found != CALVE_ENOTFOUND) TRY(found);
    if (found == CALVE_OK && !is_same_place(&old, m)) TRY(check_unused(tx, m->name, err));
    TRY(try_out(tx, m->name, definition, err));
    return transaction_put_object(tx, MOUNT_KIND, entry_of(m->name), definition, err);
}

calve_status mounts_remove(transaction *tx, const char *name, calve_error *err) {
    if (strcmp(name, OWN_CATALOG) == 0)
        return error_set(err, CALVE_EUSAGE, "the warehouse's own catalog cannot be unmounted");
    TRY(mounts_find(tx, name, &tx->memory, &(mount){0}, err));
    TRY(check_unused(tx, name, err));
    return transaction_put_object(tx, MOUNT_KIND, entry_of(name), NULL, err);
}
