/* relation.c: a table that is in shards, as queries see it. */
#include "session/shards/shards.h"
#include "table/shards/fetch.h"

typedef struct {
    relation base;
    session *session;
    table *table;
} shard_relation;

static fetch_request as_fetch(const relation_request *r) {
    return (fetch_request){r->columns, r->count, r->conditions, r->nconditions};
}

static calve_status open_rows(relation *base, const relation_request *request, stream **out, calve_error *err) {
    const shard_relation *r = (shard_relation *)base;
    const fetch_request wanted = as_fetch(request);
    workspace space = session_workspace(r->session);
    space.budget = request->budget;
    return fetch_open(&space, r->table, &wanted, out, err);
}

static void close_rows(relation *r, stream *rows) { (void)r, fetch_close(rows); }

static calve_status explain(relation *base, const relation_request *request, buffer *out, calve_error *err) {
    const fetch_request wanted = as_fetch(request);
    return fetch_explain(((shard_relation *)base)->table, &wanted, out, err);
}

calve_status shard_relation_new(session *s, table *t, arena *a, relation **out, calve_error *err) {
    shard_relation *r = ARENA_NEW(a, shard_relation, 1);
    TRY_ALLOC(r);
    *r = (shard_relation){{.open = open_rows, .close = close_rows, .explain = explain}, s, t};
    TRY_ALLOC(r->base.name = arena_printf(a, "%s.%s", NAME_ARGS(table_name(t))));
    TRY_ALLOC(schema_copy(&table_view(t)->schema, a, &r->base.columns));
    *out = &r->base;
    return CALVE_OK;
}
