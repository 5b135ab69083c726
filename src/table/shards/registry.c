#include "table/shards/registry.h"

#include "shard/dialect.h"
#include "storage/secrets.h"
#include "table/state.h"

#define SHARD_KIND "SHARD"
#define SHARD_SCHEMA "sys"
#define SECRET_KIND "shard"
#define PLAIN_TAG "calve"

static qualified_name entry_of(const char *name) { return (qualified_name){SHARD_SCHEMA, name}; }

calve_status shards_list(transaction *tx, arena *a, text_list *out, calve_error *err) {
    name_list all;
    *out = (text_list){0};
    TRY(transaction_list_objects(tx, SHARD_KIND, SHARD_SCHEMA, a, &all, err));
    for (size_t i = 0; i < all.count; i++) TRY_ALLOC(text_list_add(out, a, arena_strdup(a, all.items[i].name)));
    return CALVE_OK;
}

calve_status shard_settings(transaction *tx, const char *name, const char **out, calve_error *err) {
    return transaction_get_object(tx, SHARD_KIND, entry_of(name), out, err);
}

static calve_status no_such_shard(const char *name, calve_error *err) {
    return error_set(err, CALVE_EUSAGE, "there is no shard %s; DBA_SHARDS lists them, and CREATE SHARD adds one", name);
}

static calve_status complete(warehouse *w, const char *name, const char *settings, arena *a, shard_address *out,
                             calve_error *err) {
    *out = (shard_address){arena_strdup(a, name), settings, NULL};
    TRY_ALLOC(out->name);
    secret kept;
    calve_status status = secrets_get(w->root, SECRET_KIND, name, a, &kept, err);
    if (status == CALVE_OK) out->password = secret_value(&kept, "password");
    return status == CALVE_ENOTFOUND ? CALVE_OK : status;
}

static calve_status keep_password(const warehouse *w, const char *name, const char *password, calve_error *err) {
    const secret kept = {name, &(secret_field){"password", password}, 1};
    calve_status status = secrets_change(w->root, SECRET_KIND, password ? SECRET_REPLACE : SECRET_REMOVE, &kept, err);
    return status == CALVE_ENOTFOUND && !password ? CALVE_OK : status;
}

calve_status shard_find(transaction *tx, const char *name, arena *a, shard_address *out, calve_error *err) {
    const char *settings;
    TRY(shard_settings(tx, name, &settings, err));
    return settings ? complete(tx->warehouse, name, settings, a, out, err) : no_such_shard(name, err);
}

calve_status shard_recall(warehouse *w, const char *name, const char *settings, arena *a, shard_address *out,
                          calve_error *err) {
    const char *registered;
    TRY(catalog_get_object(w->catalog, SHARD_KIND, entry_of(name), a, &registered, err));
    return complete(w, name, registered ? registered : settings, a, out, err);
}

static calve_status check_mark(shard_link *l, const char *name, calve_error *err) {
    const char *mark = NULL;
    calve_status status = link_ask(l, "SELECT name FROM calve.shard", &mark, err);
    if (status != CALVE_OK && !link_failed_with(l, "42P01")) return status;
    if (text_equal(mark, name)) return CALVE_OK;
    return error_set(err, CALVE_EIO,
                     "the address of the shard %s leads to a database that is %s%s, by its table calve.shard; give "
                     "the right address with CREATE OR REPLACE SHARD",
                     name, mark ? "the shard " : "no shard", mark ? mark : "");
}

calve_status shard_connect(const shard_address *address, const char *tag, const atomic_bool *canceled, shard_link **out,
                           calve_error *err) {
    shard_link *l;
    TRY(link_open(address, tag ? tag : PLAIN_TAG, canceled, &l, err));
    if (check_mark(l, address->name, err) != CALVE_OK) return link_close(l), err->code;
    *out = l;
    return CALVE_OK;
}

/* A mark without a comment was made by hand. It is anybody's to claim, and no copy's to use before that. */
static calve_status check_owner(const warehouse *w, shard_link *l, const char *name, const char *if_unnamed,
                                calve_error *err) {
    const char *owner;
    TRY(link_ask(l, "SELECT c FROM obj_description('calve.shard'::regclass, 'pg_class') c WHERE c <> ''", &owner, err));
    if (!owner) owner = if_unnamed;
    if (!owner || warehouse_is_at(w, owner)) return CALVE_OK;
    return error_set(
        err, CALVE_EUSAGE,
        "the shard %s belongs to the warehouse at %s; use that one, or move this one back there. If it is "
        "gone for good, run COMMENT ON TABLE calve.shard IS NULL on the shard, then CREATE OR REPLACE SHARD",
        name, owner);
}

calve_status shard_check_ours(const warehouse *w, shard_link *l, const char *name, calve_error *err) {
    return check_owner(w, l, name, warehouse_former_home(w), err);
}

calve_status shard_check_prepares(shard_link *l, const char *name, calve_error *err) {
    const char *most;
    TRY(link_ask(l, "SHOW max_prepared_transactions", &most, err));
    if (!text_equal(most, "0")) return CALVE_OK;
    return error_set(err, CALVE_EIO,
                     "the shard %s cannot prepare transactions; set max_prepared_transactions to 10 or more in its "
                     "postgresql.conf, and restart it",
                     name);
}

/* In another encoding the server would refuse or miscount some text. */
static calve_status check_encoding(shard_link *l, const char *name, calve_error *err) {
    const char *encoding;
    TRY(link_ask(l, "SHOW server_encoding", &encoding, err));
    if (text_equal(encoding, "UTF8")) return CALVE_OK;
    return error_set(err, CALVE_EIO, "the database of the shard %s is in %s; create one with ENCODING 'UTF8'", name,
                     encoding);
}

static calve_status set_mark(shard_link *l, const char *name, calve_error *err) {
    SCOPED(buffer_free) buffer sql = {0};
    buffer_text(&sql, "CREATE SCHEMA IF NOT EXISTS calve; CREATE TABLE IF NOT EXISTS calve.shard AS SELECT text ");
    dialect_string(span_of(name), &sql);
    buffer_text(&sql, " AS name");
    TRY(link_run(l, buffer_string(&sql), err));
    return check_mark(l, name, err);
}

static calve_status claim(const warehouse *w, shard_link *l, const char *name, calve_error *err) {
    SCOPED(buffer_free) buffer sql = {0};
    TRY(check_owner(w, l, name, NULL, err));
    buffer_text(&sql, "COMMENT ON TABLE calve.shard IS ");
    dialect_string(span_of(w->root), &sql);
    return link_run(l, buffer_string(&sql), err);
}

calve_status shard_register(transaction *tx, const shard_address *address, bool in_use, calve_error *err) {
    SCOPED(link_release) shard_link *l = NULL;
    TRY(transaction_put_object(tx, SHARD_KIND, entry_of(address->name), address->settings, err));
    TRY(link_open(address, PLAIN_TAG, tx->warehouse->canceled, &l, err));
    TRY(shard_check_prepares(l, address->name, err));
    TRY(check_encoding(l, address->name, err));
    TRY((in_use ? check_mark : set_mark)(l, address->name, err));
    TRY(catalog_create(tx->catalog, err));
    TRY(claim(tx->warehouse, l, address->name, err));
    return keep_password(tx->warehouse, address->name, address->password, err);
}

static calve_status check_settled(transaction *tx, arena *a, calve_error *err) {
    ledger_entries all;
    TRY(warehouse_recover(tx->warehouse, a, &(recovery_report){0}, err));
    TRY(ledger_read(tx->catalog, NULL, a, &all, err));
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].kind == LEDGER_SHARDS)
            return error_set(err, CALVE_EIO, "a commit to the shards is under way; try again when it has ended");
    return CALVE_OK;
}

calve_status shard_unregister(transaction *tx, const char *name, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    SCOPED(link_release) shard_link *l = NULL;
    shard_address address;
    calve_error ignored;
    TRY(shard_find(tx, name, &a, &address, err));
    TRY(check_settled(tx, &a, err));
    TRY(transaction_put_object(tx, SHARD_KIND, entry_of(name), NULL, err));
    if (shard_connect(&address, NULL, tx->warehouse->canceled, &l, &ignored) == CALVE_OK &&
        shard_check_ours(tx->warehouse, l, name, &ignored) == CALVE_OK)
        TRY(link_run(l, "DROP TABLE calve.shard", err));
    return keep_password(tx->warehouse, name, NULL, err);
}

calve_status warehouse_act_as_shard(warehouse *w, const char *name, calve_error *err) {
    const char *settings;
    TRY(catalog_get_object(w->catalog, SHARD_KIND, entry_of(name), &w->memory, &settings, err));
    if (!settings) return no_such_shard(name, err);
    TRY_ALLOC(w->shard_directories = arena_printf(&w->memory, "DIRECTORY OF %s", name));
    TRY_ALLOC(w->shard_external_tables = arena_printf(&w->memory, "EXTERNAL TABLE OF %s", name));
    TRY_ALLOC(w->shard = arena_strdup(&w->memory, name));
    return CALVE_OK;
}

const char *shard_acted_as(const transaction *tx) { return tx->warehouse->shard; }
