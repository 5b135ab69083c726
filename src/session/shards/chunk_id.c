/* chunk_id.c: SHARD_CHUNK_ID(table, key...). */
#include "bind/eval_parts.h"
#include "session/shards/shards.h"
#include "sql/parse.h"

typedef struct {
    const shard_router *router;
    size_t ncolumns; /* of the table */
} chunk_finder;

/* A key that fits no partition is an error: with NULL every shard would drop its row in silence. */
static calve_status find_chunks(function_call *call, const column *args, size_t rows, column *out) {
    calve_error *err = call->err;
    const chunk_finder *finder = call->node->data;
    const shard_router *r = finder->router;
    arena *a = call->arena;
    batch keys = {rows, finder->ncolumns, ARENA_NEW(a, column, finder->ncolumns)};
    int32_t *chunks = arena_padded(a, rows, sizeof *chunks);
    uint32_t *zeros = ARENA_NEW(a, uint32_t, rows);
    TRY_ALLOC(keys.columns && chunks && zeros && column_new(&call->node->type, rows, 0, a, out));
    for (size_t i = 0; i < r->scheme.level.count; i++) {
        column *key = &keys.columns[r->scheme.level.columns[i]];
        *key = args[i];
        if (key->rows != rows) TRY_ALLOC(column_take(&args[i], zeros, rows, a, key));
    }
    TRY_ALLOC((out->valid = arena_padded(a, rows, 1)) && place_rows(r->placer, &keys, a, chunks, NULL));
    for (call->row = 0; call->row < rows; call->row++) {
        int32_t chunk = chunks[call->row];
        bool here = chunk >= 0 && shard_router_has(r, (size_t)chunk);
        out->valid[call->row] = here;
        ((int64_t *)out->values)[call->row] = here ? chunk + 1 : 0;
        if (chunk < 0) TRY(function_fail(call, 14400, "the key fits no partition, so it belongs to no shard"));
    }
    return CALVE_OK;
}

static const sql_function chunk_id = {"shard_chunk_id", .traits = FUNCTION_SEES_NULLS, .kernel = find_chunks};

static calve_status find_table(session *s, const binder *b, const sql_expr *e, const char *view_schema, table **out,
                               calve_error *err) {
    const bound *given;
    sql_object name;
    TRY(bind_expr(b, e, &given, err));
    bool is_text = given->kind == BOUND_CONSTANT && given->type.kind == TYPE_STRING && !given->constant.null;
    sql_source source = {.text = given->constant.bytes};
    if (!is_text || sql_parse_object(&source, b->arena, &name, err) != CALVE_OK)
        return sql_error(e->at, 903, err, "expected a sharded table's name in quotes");
    name.at = e->at;
    if (!name.schema) name.schema = view_schema;
    TRY(session_find_table(s, &name, out, err));
    if (sharding_kind_of(table_view(*out)) == SHARDING_SHARDED) return CALVE_OK;
    return sql_error(e->at, 2531, err, "%s.%s is not a sharded table", NAME_ARGS(table_name(*out)));
}

calve_status shard_chunk_id_bind(session *s, const binder *b, const sql_expr *e, const char *view_schema,
                                 const bound **out, calve_error *err) {
    if (e->kind != EXPR_CALL || !e->args.count || !sql_path_is(e->path, chunk_id.name)) return CALVE_OK;
    table *t;
    chunk_finder *finder = ARENA_NEW(b->arena, chunk_finder, 1);
    TRY_ALLOC(finder);
    TRY(find_table(s, b, e->args.items[0], view_schema, &t, err));
    TRY(shard_router_new(t, b->arena, &finder->router, err));
    const scheme_level *level = &finder->router->scheme.level;
    const schema *columns = &table_view(t)->schema;
    finder->ncolumns = columns->count;
    if (e->args.count != level->count + 1)
        return sql_error(e->at, 909, err, "after the table this needs a value for each sharding column, which are %zu",
                         level->count);
    const bound *keys[SCHEME_MOST_COLUMNS];
    for (size_t i = 0; i < level->count; i++) {
        TRY(bind_expr(b, e->args.items[i + 1], &keys[i], err));
        TRY(bind_store(b, keys[i], &columns->fields[level->columns[i]].type, &keys[i], err));
    }
    const bound call = {BOUND_CALL,    .type = type_integer,  .at = e->at,
                        .args = keys,  .count = level->count, .function = &chunk_id,
                        .data = finder};
    TRY_ALLOC(*out = bound_new(&call, b->arena));
    return CALVE_OK;
}
