#include "load/bundle.h"

#include "column/join.h"

/* A batch of this many rows is not worth two more copies. */
enum { ENOUGH_ROWS = 2048 };

calve_status bundle_flush(bundle *u, calve_error *err) {
    if (!u->count) return CALVE_OK;
    TRY_ALLOC(!u->keep.failed && !u->cuts.failed);
    sink_batch whole = {.keep = memchr(u->keep.data, 0, u->rows) ? (const uint8_t *)u->keep.data : NULL,
                        .cuts = u->cuts.size ? (int32_t *)u->cuts.data : NULL,
                        .order = u->order};
    TRY_ALLOC(batch_join(u->batches, u->count, u->plan->schema, &u->arena, &whole.rows));
    TRY(sink_push(u->sink, &whole, err));
    arena_reset(&u->arena);
    buffer_clear(&u->keep);
    buffer_clear(&u->cuts);
    u->batches = NULL, u->count = u->rows = u->bytes = 0;
    return CALVE_OK;
}

calve_status bundle_push(bundle *u, const sink_batch *b, uint64_t stretch, calve_error *err) {
    /* Rows wait in the plain form, where coded strings can take far more than they came in. */
    size_t rows = b->rows.rows, enough_bytes = budget_batch_bytes(&u->plan->budget) / 2;
    size_t bytes = stretch && rows < ENOUGH_ROWS ? batch_joined_bytes(&b->rows) : SIZE_MAX;
    bool waits = bytes < enough_bytes;
    if (!waits || stretch != u->stretch) TRY(bundle_flush(u, err));
    if (!waits) return sink_push(u->sink, b, err);

    if (!u->count) u->stretch = stretch, u->order = b->order;
    batch *copy = ARENA_PUSH(&u->arena, u->batches, u->count);
    char *keep = buffer_room(&u->keep, rows);
    TRY_ALLOC(copy && keep && batch_join(&b->rows, 1, u->plan->schema, &u->arena, copy));
    b->keep ? memcpy(keep, b->keep, rows) : memset(keep, 1, rows);
    if (b->cuts) buffer_append(&u->cuts, b->cuts, rows * sizeof *b->cuts);
    u->keep.size = u->rows += rows;
    u->bytes += bytes;
    bool full = u->rows >= sink_batch_rows(u->sink) || u->bytes >= enough_bytes;
    return full ? bundle_flush(u, err) : CALVE_OK;
}

void bundle_free(bundle *u) {
    arena_free(&u->arena);
    buffer_free(&u->keep);
    buffer_free(&u->cuts);
}
