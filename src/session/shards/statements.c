/* statements.c: CREATE and DROP SHARD. No error here has a place in the text, which would show the password. */
#include "session/partitions/draft.h"
#include "session/shards/shards.h"
#include "session/state.h"
#include "session/table_relation.h"
#include "table/shards/registry.h"
#include "table/shards/rules.h"

typedef struct {
    table **items;
    size_t count;
} table_list;

static calve_status list_spread_tables(session *s, arena *a, table_list *out, calve_error *err) {
    name_list names;
    *out = (table_list){0};
    TRY(warehouse_list_tables(session_warehouse(s), NULL, a, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        named_object found;
        TRY(session_find(s, names.items[i], &found, err));
        if (!found.table || !sharding_kind_of(table_view(found.table))) continue;
        table **slot = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(slot);
        *slot = found.table;
    }
    return CALVE_OK;
}

static calve_status check_empty(session *s, table *t, arena *a, calve_error *err) {
    relation *r;
    stream *rows;
    relation_request request = {.budget = s->budget};
    stream_batch b = {.max_rows = 1, .max_bytes = KIB, .faults.arena = a};
    request.budget.threads = 1;
    TRY(table_rely_on_rows(t, err));
    TRY(table_relation_new(s, t, NO_SNAPSHOT, NULL, a, &r, err));
    TRY(r->open(r, &request, &rows, err));
    calve_status status = rows->next(rows, 0, &b, err);
    r->close(r, rows);
    return status == CALVE_OK && b.rows.rows ? shards_refuse_growth(t, err) : status;
}

/* A hashed table gets as many chunks as suit the number of shards. */
static calve_status count_chunks(session *s, table *t, size_t nshards, size_t *out, calve_error *err) {
    SCOPED(draft_end) draft d = {0};
    TRY(draft_begin_from(&d, s, t, (sql_place){0}, err));
    scheme_parts *parts = &d.scheme.parts;
    *out = d.scheme.level.method == SCHEME_HASH ? sharding_hash_chunks(nshards) : parts->count;
    if (*out == parts->count) return CALVE_OK;
    TRY(draft_number_partitions(&d, (int64_t)*out, (sql_place){0}, err));
    TRY(table_set_property(t, SHARDING_PROPERTY, NULL, err)); /* which guards the partitions */
    return draft_store(&d, t, err);
}

static calve_status spread(session *s, table *t, text_list shards, arena *a, calve_error *err) {
    sharding before, after;
    TRY(sharding_read(table_view(t), a, &before, err));
    after = before, after.shards = shards;
    size_t nchunks = 0;
    if (before.kind == SHARDING_SHARDED) TRY(count_chunks(s, t, shards.count, &nchunks, err));
    TRY_ALLOC(sharding_deal(&after, nchunks, a));
    for (size_t i = 0; before.placed && i < nchunks; i++)
        after.owners[i] = (uint32_t)sharding_find(&after, before.shards.items[before.owners[i]]);
    return sharding_store(t, &after, err);
}

/* *user is a table that the shard has, or NULL. */
static calve_status find_user(session *s, const char *name, arena *a, const table **user, calve_error *err) {
    table_list tables;
    *user = NULL;
    TRY(list_spread_tables(s, a, &tables, err));
    for (size_t i = 0; i < tables.count && !*user; i++) {
        sharding map;
        TRY(sharding_read(table_view(tables.items[i]), a, &map, err));
        if (sharding_find(&map, name) >= 0) *user = tables.items[i];
    }
    return CALVE_OK;
}

static calve_status add_shard(session *s, const shard_address *address, arena *a, calve_error *err) {
    table_list tables;
    text_list shards;
    TRY(list_spread_tables(s, a, &tables, err));
    for (size_t i = 0; i < tables.count; i++)
        if (sharding_kind_of(table_view(tables.items[i])) == SHARDING_SHARDED)
            TRY(check_empty(s, tables.items[i], a, err));
    TRY(shard_register(s->open->tx, address, false, err));
    TRY(shards_list(s->open->tx, a, &shards, err));
    for (size_t i = 0; i < tables.count; i++) TRY(spread(s, tables.items[i], shards, a, err));
    return CALVE_OK;
}

static calve_status create_shard(session *s, const sql_shard *statement, bool exists, arena *a, calve_error *err) {
    shard_address address;
    const table *user;
    TRY(shard_address_parse(statement->name.text, statement->url, a, &address, err));
    if (!exists) return add_shard(s, &address, a, err);
    TRY(find_user(s, address.name, a, &user, err));
    return shard_register(s->open->tx, &address, user, err);
}

static calve_status drop_shard(session *s, const char *name, arena *a, calve_error *err) {
    const table *user;
    TRY(find_user(s, name, a, &user, err));
    if (!user) return shard_unregister(s->open->tx, name, err);
    return error_set(err, CALVE_ESQL, "the shard %s has the table %s.%s; drop that first", name,
                     NAME_ARGS(table_name(user)));
}

calve_status run_shard(session *s, const sql_shard *statement, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const char *name = statement->name.text, *settings;
    transaction *tx;
    TRY(session_transaction(s, &tx, err));
    if (shard_acted_as(tx)) return error_set(err, CALVE_ESQL, "shards are created and dropped without --shard");
    TRY(shard_settings(tx, name, &settings, err));
    if (statement->conditional && (settings != NULL) == (statement->url != NULL)) return CALVE_OK;
    if (!statement->url) return drop_shard(s, name, &a, err);
    if (!settings || statement->or_replace) return create_shard(s, statement, settings, &a, err);
    return error_numbered(err, CALVE_ESQL, 955,
                          "there is already a shard %s; CREATE OR REPLACE SHARD changes its address", name);
}
