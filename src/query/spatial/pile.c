#include "query/spatial/pile.h"

/* What a row's prepared geometry and its place in a tree take. */
enum { ROW_OVERHEAD_BYTES = 192 };

static size_t bytes_of(const column *c) {
    size_t bytes = c->rows * (c->offsets ? sizeof *c->offsets : c->width);
    if (c->offsets && !type_is_nested(c->type)) bytes += c->offsets[c->rows] - c->offsets[0];
    for (size_t i = 0; type_is_nested(c->type) && i < c->type->children.count; i++) bytes += bytes_of(&c->children[i]);
    return bytes;
}

/* A batch's own types may end with its stream. */
static void set_type(column *c, const datatype *t) {
    c->type = t;
    for (size_t i = 0; type_is_nested(t) && i < t->children.count; i++)
        set_type(&c->children[i], &t->children.fields[i].type);
}

static bool join_last_two(pile *h) {
    pile_piece *first = &h->pieces[h->count - 2], *second = first + 1, both = {.rows = first->rows};
    both.rows.rows += second->rows.rows;
    bool made = (both.rows.columns = ARENA_NEW(&both.arena, column, both.rows.count));
    for (size_t i = 0; made && i < both.rows.count; i++)
        made = column_concat(&first->rows.columns[i], &second->rows.columns[i], &both.arena, &both.rows.columns[i]);
    arena_free(&first->arena);
    arena_free(&second->arena);
    *first = both, *second = (pile_piece){0};
    h->count = made ? h->count - 1 : h->count;
    return made;
}

static calve_status add_piece(pile *h, const batch *b, arena *scratch, calve_error *err) {
    pile_piece *piece = &h->pieces[h->count++];
    piece->rows = (batch){b->rows, b->count, ARENA_NEW(&piece->arena, column, b->count)};
    TRY_ALLOC(piece->rows.columns);
    for (size_t i = 0; i < b->count; i++) {
        column flat, none;
        TRY_ALLOC(column_flatten(&b->columns[i], scratch, &flat) && column_slice(&flat, 0, 0, scratch, &none) &&
                  column_concat(&flat, &none, &piece->arena, &piece->rows.columns[i]));
        set_type(&piece->rows.columns[i], &h->columns.fields[i].type);
        h->bytes += bytes_of(&flat);
    }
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
    if (add_piece(h, &chosen, scratch, err) == CALVE_OK) return CALVE_OK;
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
