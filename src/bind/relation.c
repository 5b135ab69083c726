#include "bind/relation.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    relation base;
    batch rows;
} memory_relation;

typedef struct {
    stream base;
    const batch *rows;
    relation_request request;
    atomic_size_t taken;
} memory_stream;

static calve_status next_rows(stream *base, unsigned worker, stream_batch *b, calve_error *err) {
    (void)worker;
    memory_stream *s = (memory_stream *)base;
    size_t first = atomic_fetch_add(&s->taken, b->max_rows);
    b->rows = (batch){0};
    if (first >= s->rows->rows) return CALVE_OK;
    arena *a = b->faults.arena;
    b->order = first;
    b->rows =
        (batch){MIN(b->max_rows, s->rows->rows - first), s->request.count, ARENA_NEW(a, column, s->request.count)};
    TRY_ALLOC(b->rows.columns);
    for (size_t i = 0; i < s->request.count; i++)
        TRY_ALLOC(column_slice(&s->rows->columns[s->request.columns[i]], first, b->rows.rows, a, &b->rows.columns[i]));
    return CALVE_OK;
}

static calve_status open_rows(relation *r, const relation_request *request, stream **out, calve_error *err) {
    memory_stream *s = malloc(sizeof *s);
    TRY_ALLOC(s);
    *s = (memory_stream){.base.next = next_rows, .rows = &((memory_relation *)r)->rows, .request = *request};
    *out = &s->base;
    return CALVE_OK;
}

static void close_rows(relation *r, stream *s) {
    (void)r;
    free(s);
}

relation *relation_of_batch(const char *name, const schema *columns, const batch *rows, arena *a) {
    memory_relation *r = ARENA_NEW(a, memory_relation, 1);
    if (!r) return NULL;
    r->base = (relation){
        .name = name, .columns = *columns, .estimated_rows = rows->rows, .open = open_rows, .close = close_rows};
    r->rows = *rows;
    return &r->base;
}

relation *relation_of_values(const char *name, const schema *columns, const value *cells, size_t rows, arena *a) {
    batch all = {rows, columns->count, ARENA_NEW(a, column, columns->count)};
    value *values = ARENA_NEW(a, value, rows);
    if (!all.columns || !values) return NULL;
    for (size_t i = 0; i < all.count; i++) {
        for (size_t row = 0; row < rows; row++) values[row] = cells[row * all.count + i];
        if (!column_of_values(&columns->fields[i].type, values, rows, a, &all.columns[i])) return NULL;
    }
    return relation_of_batch(name, columns, &all, a);
}
