#include "session/shards/views.h"

#include "column/declare.h"
#include "session/dictionary/rows.h"
#include "session/partitions/choice.h"
#include "session/shards/shards.h"
#include "table/shards/registry.h"

static calve_status fill_shards(view_rows *rows, calve_error *err) {
    transaction *tx;
    text_list names;
    TRY(session_transaction(view_session(rows), &tx, err));
    TRY(shards_list(tx, view_arena(rows), &names, err));
    for (size_t i = 0; i < names.count; i++) {
        const char *settings;
        TRY(shard_settings(tx, names.items[i], &settings, err));
        view_row(rows, "sys");
        view_name(rows, "shard_name", names.items[i]);
        view_text(rows, "connect_string", settings);
    }
    return CALVE_OK;
}

const view_definition shards_view = {"shards", "owner VARCHAR2, shard_name VARCHAR2, connect_string VARCHAR2",
                                     .fill = fill_shards, .keeps_owner = true};

/* *router is NULL unless there is a sharded table of that name. */
static calve_status find_sharded(view_rows *rows, qualified_name name, table **t, const shard_router **router,
                                 calve_error *err) {
    named_object found;
    TRY(session_find(view_session(rows), name, &found, err));
    *t = found.table, *router = NULL;
    if (!*t || sharding_kind_of(table_view(*t)) != SHARDING_SHARDED) return CALVE_OK;
    return shard_router_new(*t, view_arena(rows), router, err);
}

static void put_chunk(view_rows *rows, const char *owner, const shard_router *r, size_t chunk) {
    view_row(rows, owner);
    view_integer(rows, "chunk_number", (int64_t)chunk + 1);
    if (r->map.shards.count) view_name(rows, "shard_name", r->map.shards.items[r->map.owners[chunk]]);
    if (r->scheme.level.method != SCHEME_HASH) return;
    int64_t low, high;
    sharding_hash_range(chunk, r->scheme.parts.count, &low, &high);
    view_integer(rows, "low_key", low);
    view_integer(rows, "high_key", high);
}

static calve_status visit_chunks(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    table *t;
    const shard_router *r;
    occupancy used = {0};
    TRY(find_sharded(rows, name, &t, &r, err));
    if (r && view_wants(rows, "num_rows"))
        TRY(partitions_occupancy(view_session(rows), t, r->placer, view_arena(rows), &used, err));
    for (size_t chunk = 0; r && chunk < r->scheme.parts.count; chunk++) {
        if (!shard_router_has(r, chunk)) continue;
        put_chunk(rows, name.schema, r, chunk);
        view_name(rows, "table_name", name.name);
        view_name(rows, "partition_name", r->scheme.parts.items[chunk].name);
        view_integer(rows, "num_rows", (int64_t)occupancy_at(used, (int32_t)chunk, -1).rows);
    }
    return CALVE_OK;
}

const view_definition shard_chunks_view = {
    "shard_chunks",
    "owner VARCHAR2, table_name VARCHAR2, shard_name VARCHAR2, chunk_number BIGINT, partition_name VARCHAR2, "
    "low_key BIGINT, high_key BIGINT, num_rows BIGINT",
    "table_name", 1U << NAME_TABLE, .visit = visit_chunks};

/* All hashed tables have the same chunks, so the first speaks for them. */
static calve_status gather_hash_chunks(view_rows *rows, const void *context, calve_error *err) {
    (void)context;
    name_list names;
    TRY(warehouse_list_tables(session_warehouse(view_session(rows)), NULL, view_arena(rows), &names, err));
    for (size_t i = 0; i < names.count; i++) {
        table *t;
        const shard_router *r;
        TRY(find_sharded(rows, names.items[i], &t, &r, err));
        if (!r || r->scheme.level.method != SCHEME_HASH) continue;
        for (size_t chunk = 0; chunk < r->scheme.parts.count; chunk++)
            if (shard_router_has(r, chunk)) put_chunk(rows, "sys", r, chunk);
        break;
    }
    return CALVE_OK;
}

calve_status shards_internal_view(session *s, const sql_object *name, arena *a, relation **out, calve_error *err) {
    if (!text_equal(name->schema, "gsmadmin_internal") || strcmp(name->name, "chunks") != 0) return CALVE_OK;
    schema columns;
    TRY(schema_parse("chunk_number BIGINT, low_key BIGINT, high_key BIGINT, shard_name VARCHAR2", a, &columns, err));
    TRY_ALLOC(*out = view_relation(s, "chunks", columns, gather_hash_chunks, NULL, a));
    return CALVE_OK;
}
