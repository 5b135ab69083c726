#include "table/shards/ship.h"

#include "shard/copy.h"
#include "shard/dialect.h"
#include "table/constraint.h"
#include "table/file_scan.h"
#include "table/shards/branch.h"
#include "table/shards/mirror.h"
#include "table/state.h"

#define COPIES_BUDGET_BYTES (64 * MIB)

struct shipment {
    table *table;
    const shard_router *router;
    const char *statement;
    branch **branches; /* one for each shard */
    size_t count, position;
    _Atomic size_t turn;
    atomic_bool sent;
};

static calve_status start(shipment *s, table *t, text_list shards, arena *a, calve_error *err) {
    SCOPED(buffer_free) buffer sql = {0};
    const schema *columns = &table_view(t)->schema;
    buffer_text(&sql, "COPY ");
    dialect_table(table_name(t), &sql);
    for (size_t i = 0; i < columns->count; i++) {
        buffer_text(&sql, i ? ", " : " (");
        dialect_name(columns->fields[i].name, &sql);
    }
    buffer_text(&sql, ") FROM STDIN (FORMAT binary)");
    s->table = t, s->count = shards.count, s->position = t->tx->nchanges;
    TRY_ALLOC(!sql.failed && (s->statement = arena_copy(a, buffer_span(&sql))));
    TRY_ALLOC(s->branches = ARENA_NEW(a, branch *, s->count));
    for (size_t i = 0; i < s->count; i++) TRY(branch_find(t->tx, shards.items[i], &s->branches[i], err));
    return CALVE_OK;
}

calve_status shipment_new(table *t, bool dry_run, arena *a, shipment **out, calve_error *err) {
    shipment *s = *out = ARENA_NEW(a, shipment, 1);
    TRY_ALLOC(s);
    TRY(shard_router_new(t, a, &s->router, err));
    if (t->pending.truncated) return sharding_refuse(t, "replacing its rows in one transaction is", err);
    if (dry_run) return s->table = t, CALVE_OK;
    TRY(mirror_columns(t, err));
    return start(s, t, s->router->map.shards, a, err);
}

void shipment_check(const shipment *s, const sink_batch *b, fault_list *faults) {
    const shard_router *r = s->router;
    const bool *bad = r->own < 0 ? NULL : fault_rows(faults, b->rows.rows);
    if (r->own >= 0 && !bad) faults->failed = true;
    SCOPED(buffer_free) buffer key = {0};
    size_t first = r->scheme.level.columns[0];
    for (size_t row = 0; bad && row < b->rows.rows; row++) {
        if (bad[row] || shard_router_has(r, (size_t)b->cuts[row])) continue;
        buffer_clear(&key);
        print_cell_trimmed(&b->rows.columns[first], row, &key);
        const char *reason =
            arena_printf(faults->arena, "belongs to the shard %s, not to %s; select the rows with SHARD_CHUNK_ID",
                         r->map.shards.items[r->map.owners[b->cuts[row]]], shard_acted_as(s->table->tx));
        fault_add(faults, (fault){(uint32_t)row, (int32_t)first, buffer_span(&key), reason, 14401});
    }
}

static calve_status write_locked(const shipment *s, branch *b, span rows, calve_error *err) {
    TRY(branch_enter(b, s->position, err));
    return link_write(b->link, s->statement, rows, err);
}

/* The first round passes over shards that another worker is writing to, so a slow one does not starve the rest. */
static calve_status hand_out(shipment *s, span *rows, calve_error *err) {
    size_t first = s->turn++;
    for (size_t k = 0; k < 2 * s->count; k++) {
        size_t i = (first + k) % s->count;
        pthread_mutex_t *lock = &s->branches[i]->lock;
        if (!rows[i].size || (k < s->count ? pthread_mutex_trylock(lock) : pthread_mutex_lock(lock)) != 0) continue;
        calve_status status = write_locked(s, s->branches[i], rows[i], err);
        pthread_mutex_unlock(lock);
        TRY(status);
        rows[i].size = 0, s->sent = true;
    }
    return CALVE_OK;
}

calve_status shipment_send(shipment *s, const sink_batch *b, arena *scratch, calve_error *err) {
    uint32_t *lanes = arena_padded(scratch, b->rows.rows, sizeof *lanes);
    span *encoded = ARENA_NEW(scratch, span, s->count);
    TRY_ALLOC(lanes && encoded);
    for (size_t row = 0; row < b->rows.rows; row++)
        lanes[row] = b->keep && !b->keep[row] ? (uint32_t)s->count : s->router->map.owners[b->cuts[row]];
    TRY_ALLOC(copy_encode(&b->rows, lanes, s->count, scratch, encoded));
    return hand_out(s, encoded, err);
}

/* The servers go on working while each is waited for in turn. */
static calve_status drain(const shipment *s, calve_error *err) {
    for (size_t i = 0; i < s->count; i++)
        if (s->branches[i]->link) TRY(link_drain(s->branches[i]->link, err));
    return CALVE_OK;
}

calve_status shipment_finish(shipment *s, calve_error *err) {
    TRY(drain(s, err));
    return s->sent ? table_log(s->table, (table_change){.kind = CHANGE_SHIP}, err) : CALVE_OK;
}

static calve_status send_to_all(shipment *s, const batch *rows, arena *a, calve_error *err) {
    fault_list faults = {.arena = a};
    copy_check(rows, &faults);
    if (faults.count) return constraint_refuse(s->table, faults.items, a, err);
    uint32_t *lanes = ARENA_NEW(a, uint32_t, rows->rows);
    span *encoded = ARENA_NEW(a, span, s->count);
    TRY_ALLOC(lanes && encoded && copy_encode(rows, lanes, 1, a, encoded));
    for (size_t i = 1; i < s->count; i++) encoded[i] = encoded[0];
    return hand_out(s, encoded, err);
}

calve_status ship_copies(table *t, const text_list *files, text_list shards, calve_error *err) {
    if (!shards.count) return CALVE_OK;
    SCOPED(arena_free) arena a = {0};
    SCOPED(arena_free) arena scratch = {0};
    SCOPED(file_scan_close) file_scan scan = {0};
    shipment s = {0};
    workspace space = {.spill_folder = t->tx->warehouse->spill};
    size_t count = table_view(t)->schema.count, *all = columns_up_to(count, &a);
    TRY_ALLOC(all);
    TRY(start(&s, t, shards, &a, err));
    TRY(budget_divide(COPIES_BUDGET_BYTES, 1, &space.budget, err));
    TRY(file_scan_plan(&space, (file_choice){t, files, false}, NULL, &scan, err));
    TRY(file_scan_start(&space, &scan, all, count, err));
    for (batch rows;;) {
        TRY(file_scan_next(&space, &scan, 0, &scratch, &rows, err));
        if (!rows.rows) return drain(&s, err);
        TRY(send_to_all(&s, &rows, &scratch, err));
    }
}
