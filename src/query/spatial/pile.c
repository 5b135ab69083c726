#include "query/spatial/pile.h"

#include "column/join.h"

/* What a row's prepared geometry and its place in a tree take. */
enum { ROW_OVERHEAD_BYTES = 192 };

static bool join_last_two(pile *h) {
    pile_piece *first = &h->pieces[h->count - 2], *second = first + 1, both = {0};
    bool made = batch_join((batch[]){first->rows, second->rows}, 2, &h->columns, &both.arena, &both.rows);
    arena_free(&first->arena);
    arena_free(&second->arena);
    *first = both, *second = (pile_piece){0};
    h->count = made ? h->count - 1 : h->count;
    return made;
}

static calve_status add_piece(pile *h, const batch *b, calve_error *err) {
    pile_piece *piece = &h->pieces[h->count++];
    TRY_ALLOC(batch_join(b, 1, &h->columns, &piece->arena, &piece->rows));
    h->bytes += batch_joined_bytes(&piece->rows);
    h->rows += b->rows;
    if (h->bytes + h->rows * ROW_OVERHEAD_BYTES > h->most_bytes || h->rows >= UINT32_MAX)
        return error_set(err, CALVE_ENOMEM,
                         "one side of a spatial join is held in memory, and this needs more than %zu MiB; "
                         "filter that side, select fewer of its columns, or raise the memory limit",
                         h->most_bytes / MIB);
    while (h->count > 1 && h->pieces[h->count - 2].rows.rows <= 2 * h->pieces[h->count - 1].rows.rows)
        TRY_ALLOC(join_last_two(h));
    return CALVE_OK;
}

calve_status pile_add(pile *h, const batch *b, const uint32_t *rows, size_t count, arena *scratch, calve_error *err) {
    batch chosen = *b;
    if (!count) return CALVE_OK;
    if (rows) TRY_ALLOC(batch_take(b, rows, count, scratch, &chosen));
    LOCKED(&h->lock);
    if (add_piece(h, &chosen, err) == CALVE_OK) return CALVE_OK;
    pile_clear(h);
    return err->code;
}

calve_status pile_finish(pile *h, batch *out, calve_error *err) {
    const schema *columns = &h->columns;
    pile_piece *last = &h->pieces[h->count++];
    last->rows = (batch){1, columns->count, ARENA_NEW(&last->arena, column, columns->count)};
    TRY_ALLOC(last->rows.columns);
    for (size_t i = 0; i < columns->count; i++)
        TRY_ALLOC(column_nulls(&columns->fields[i].type, 1, &last->arena, &last->rows.columns[i]));
    while (h->count > 1) TRY_ALLOC(join_last_two(h));
    *out = h->pieces[0].rows;
    out->rows--;
    return CALVE_OK;
}

void pile_clear(pile *h) {
    for (size_t i = 0; i < h->count; i++) arena_free(&h->pieces[i].arena);
    memset(h->pieces, 0, sizeof h->pieces);
    h->count = h->rows = h->bytes = 0;
}
