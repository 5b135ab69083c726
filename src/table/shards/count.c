#include "table/shards/count.h"

#include "base/threads.h"
#include "table/shards/fetch.h"

enum { BATCH_ROWS = 8192 };

typedef struct {
    const table *table;
    const shard_router *router;
    stream *keys;
    _Atomic uint64_t *rows; /* for each chunk */
} count;

static calve_status count_batch(const count *c, const stream_batch *b, calve_error *err) {
    const shard_router *r = c->router;
    size_t width = table_view(c->table)->schema.count, shard = fetch_shard_of(b);
    batch rows;
    TRY_ALLOC(columns_in_place(&b->rows, r->scheme.level.columns, b->rows.count, width, b->faults.arena, &rows));
    int32_t *chunks = arena_padded(b->faults.arena, rows.rows, sizeof *chunks);
    uint32_t *own = ARENA_NEW(b->faults.arena, uint32_t, r->map.nchunks);
    TRY_ALLOC(chunks && own);
    TRY_ALLOC(place_rows(r->placer, &rows, b->faults.arena, chunks, NULL));
    for (size_t row = 0; row < rows.rows; own[chunks[row++]]++)
        if (chunks[row] < 0 || r->map.owners[chunks[row]] != shard)
            return error_set(err, CALVE_EDATA,
                             "the shard %s has a row of %s.%s that does not belong there; delete it on that server",
                             r->map.shards.items[shard], NAME_ARGS(table_name(c->table)));
    for (size_t i = 0; i < r->map.nchunks; i++) c->rows[i] += own[i];
    return CALVE_OK;
}

static calve_status count_batches(void *context, unsigned thread, size_t worker, calve_error *err) {
    (void)thread;
    const count *c = context;
    for (SCOPED(arena_free) arena a = {0};; arena_reset(&a)) {
        stream_batch b = {BATCH_ROWS, MIB, .faults.arena = &a};
        TRY(c->keys->next(c->keys, (unsigned)worker, &b, err));
        if (!b.rows.rows) return CALVE_OK;
        TRY(count_batch(c, &b, err));
    }
}

calve_status shards_count_rows(const workspace *space, table *t, arena *a, occupancy *out, calve_error *err) {
    SCOPED(file_scan_close) file_scan scan = {0};
    count c = {.table = t};
    TRY(shard_router_new(t, a, &c.router, err));
    const scheme_level *key = &c.router->scheme.level;
    size_t nchunks = c.router->map.nchunks;
    *out = (occupancy){ARENA_NEW(a, occupant, nchunks), 0};
    TRY_ALLOC(out->items && (c.rows = ARENA_NEW(a, _Atomic uint64_t, nchunks)));
    TRY(fetch_as_scan(space, t, key->columns, key->count, &scan, err));
    c.keys = scan.rows;
    TRY(threads_for(space->budget.threads, space->budget.threads, count_batches, &c, err));
    for (size_t i = 0; i < nchunks; i++)
        if (c.rows[i]) out->items[out->count++] = (occupant){(int32_t)i, .rows = c.rows[i]};
    return CALVE_OK;
}
