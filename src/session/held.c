#include "session/held.h"

#include <stdlib.h>

typedef struct {
    buffer valid, values, offsets;
} held_arrays;

struct held_rows {
    size_t users, bytes, ncolumns;
    held_arrays columns[];
};

static void release(held_rows *rows) {
    if (--rows->users) return;
    for (held_arrays *c = rows->columns; c < rows->columns + rows->ncolumns; c++)
        buffer_free(&c->valid), buffer_free(&c->values), buffer_free(&c->offsets);
    free(rows);
}

void held_free(held_set *set) {
    for (size_t i = 0; i < set->count; i++) release(set->parts[i].rows);
    free(set->parts);
    *set = (held_set){0};
}

bool held_assign(held_set *to, const held_set *from) {
    held_set copy = {from->count ? malloc(from->count * sizeof *copy.parts) : NULL, from->count};
    if (copy.count && !copy.parts) return false;
    for (size_t i = 0; i < copy.count; i++) (copy.parts[i] = from->parts[i]).rows->users++;
    held_free(to);
    *to = copy;
    return true;
}

static size_t place_of(const held_set *set, const table *t) {
    size_t i = 0;
    while (i < set->count && set->parts[i].table != t) i++;
    return i;
}

const held_part *held_find(const held_set *set, const table *t) {
    size_t i = place_of(set, t);
    return i < set->count ? &set->parts[i] : NULL;
}

void held_drop(held_set *set, const table *t) {
    size_t i = place_of(set, t);
    if (i == set->count) return;
    release(set->parts[i].rows);
    set->parts[i] = set->parts[--set->count];
}

size_t held_bytes(const held_set *set) {
    size_t bytes = 0;
    for (size_t i = 0; i < set->count; i++) bytes += set->parts[i].rows->bytes;
    return bytes;
}

static void cut(buffer *b, size_t size) { b->size = size, b->failed = false; }

static bool put_bytes(held_arrays *c, size_t row, const value *v) {
    uint32_t ends[2] = {row ? load_u32(c->offsets.data + row * sizeof *ends) : 0};
    cut(&c->values, ends[0]);
    cut(&c->offsets, row * sizeof *ends);
    if (!buffer_room(&c->values, 0)) return false;
    if (!v->null) buffer_append(&c->values, v->bytes.data, v->bytes.size);
    ends[1] = (uint32_t)c->values.size;
    buffer_append(&c->offsets, ends, sizeof ends);
    return !c->values.failed && !c->offsets.failed;
}

static bool put_fixed(held_arrays *c, const datatype *t, size_t row, const value *v) {
    size_t width = type_width(t);
    cut(&c->values, row * width);
    char *slot = buffer_room(&c->values, width);
    if (!slot) return false;
    c->values.size += width;
    float narrow = t->kind == TYPE_FLOAT && !v->null ? (float)v->real : 0;
    /* The low bytes of a number come first, and every member of a value starts at one address. */
    const void *from = t->kind == TYPE_FLOAT               ? (const void *)&narrow
                       : value_member_of(t) == VALUE_BYTES ? (const void *)v->bytes.data
                                                           : &v->wide;
    return v->null ? memset(slot, 0, width) : memcpy(slot, from, width);
}

static bool put_row(held_part *part, const value *row) {
    const field *fields = table_view(part->table)->schema.fields;
    held_rows *rows = part->rows;
    rows->bytes = 0;
    for (size_t i = 0; i < rows->ncolumns; i++) {
        held_arrays *c = &rows->columns[i];
        const datatype *t = &fields[i].type;
        if (type_is_nested(t)) continue;
        cut(&c->valid, part->count);
        buffer_byte(&c->valid, !row[i].null);
        if (c->valid.failed) return false;
        if (!(type_is_bytes(t) ? put_bytes(c, part->count, &row[i]) : put_fixed(c, t, part->count, &row[i])))
            return false;
        rows->bytes += c->valid.size + c->values.size + c->offsets.size;
    }
    part->count++;
    return true;
}

bool held_add(held_set *set, table *t, const value *row) {
    size_t i = place_of(set, t), ncolumns = table_view(t)->schema.count;
    if (i < set->count) return put_row(&set->parts[i], row);
    held_part *parts = realloc(set->parts, (i + 1) * sizeof *parts);
    if (!parts) return false;
    set->parts = parts;
    parts[i] = (held_part){t, calloc(1, sizeof(held_rows) + ncolumns * sizeof(held_arrays)), 0};
    if (!parts[i].rows) return false;
    parts[i].rows->users = 1, parts[i].rows->ncolumns = ncolumns;
    if (!put_row(&parts[i], row)) return release(parts[i].rows), false;
    set->count++;
    return true;
}

bool held_column(const held_part *part, size_t index, size_t first, size_t rows, arena *a, column *out) {
    const datatype *t = &table_view(part->table)->schema.fields[index].type;
    if (type_is_nested(t)) return column_nulls(t, rows, a, out);
    const held_arrays *c = &part->rows->columns[index];
    column whole = {.type = t,
                    .rows = part->count,
                    .width = type_width(t),
                    .valid = (uint8_t *)c->valid.data,
                    .values = c->values.data,
                    .offsets = (void *)c->offsets.data};
    if (!memchr(whole.valid + first, 0, rows)) whole.valid = NULL;
    return column_slice(&whole, first, rows, a, out);
}
