#include "column/builder.h"

#include "column/text_bits.h"

bool text_begin(text_builder *b, const datatype *t, size_t row_capacity, arena *a) {
    *b = (text_builder){.column = {.type = t}, .row_capacity = row_capacity, .arena = a};
    column *c = &b->column;
    b->states = arena_padded(a, row_capacity, 1);
    if (!b->states) return false;
    if (type_is_nested(t)) return column_nulls(t, 0, a, c);
    c->width = t->kind == TYPE_DECIMAL ? 8 : type_width(t);
    c->values = arena_padded(a, row_capacity, c->width);
    if (!type_is_bytes(t)) return c->values;
    c->offsets = arena_padded(a, row_capacity + 1, sizeof *c->offsets);
    if (c->offsets) c->offsets[0] = 0;
    return c->values && c->offsets;
}

size_t builder_list_pending(const uint8_t *states, size_t from, size_t end, uint32_t *rows) {
    size_t count = 0;
    for (; from < end; from += 64) {
        uint64_t bits = 0;
        for (size_t i = 0; i < 64; i += 8)
            bits |= gather_tops((load_u64(states + from + i) & EACH_BYTE(ROW_PENDING)) * (0x80 / ROW_PENDING)) << i;
        if (end - from < 64) bits &= (UINT64_C(1) << (end - from)) - 1;
        if (bits == UINT64_MAX) {
            for (uint32_t i = 0; i < 64; i++) rows[count + i] = (uint32_t)from + i;
            count += 64;
            continue;
        }
        for (; bits; bits &= bits - 1) rows[count++] = (uint32_t)from + (uint32_t)__builtin_ctzll(bits);
    }
    return count;
}

/* Goes backwards, so the two arrays may begin at one address. */
static void widen(const int64_t *narrow, size_t count, int128 *wide) {
    while (count--) wide[count] = narrow[count];
}

void builder_match_width(text_builder *b, size_t count) {
    if (b->column.type->kind == TYPE_DECIMAL && b->column.width == 16) widen(builder_slots(b), count, builder_slots(b));
}

static bool make_wide(text_builder *b, size_t count) {
    int128 *wide = arena_padded(b->arena, b->row_capacity, sizeof *wide);
    if (!wide) return false;
    widen(b->column.values, b->column.rows + count, wide);
    b->column.values = wide;
    b->column.width = sizeof *wide;
    return true;
}

bool builder_set(text_builder *b, size_t at, size_t count, const value *v) {
    const column *c = &b->column;
    builder_states(b)[at] = v->null ? ROW_NULL : ROW_DONE;
    if (v->null) return true;
    if (c->type->kind == TYPE_DECIMAL && c->width == 8 && v->wide != (int64_t)v->wide && !make_wide(b, count))
        return false;
    void *slot = (char *)builder_slots(b) + at * c->width;
    switch (c->type->kind) {
    case TYPE_BOOL: *(uint8_t *)slot = (uint8_t)v->integer; break;
    case TYPE_INT:
    case TYPE_DATE: *(int32_t *)slot = (int32_t)v->integer; break;
    case TYPE_FLOAT: *(float *)slot = (float)v->real; break;
    case TYPE_DOUBLE: *(double *)slot = v->real; break;
    case TYPE_DECIMAL:
        if (c->width == 8)
            *(int64_t *)slot = (int64_t)v->wide;
        else
            *(int128 *)slot = v->wide;
        break;
    case TYPE_FIXED:
    case TYPE_UUID: memmove(slot, v->bytes.data, c->width); break;
    default: *(int64_t *)slot = v->integer;
    }
    return true;
}

char *builder_room(text_builder *b, size_t at, size_t bytes) {
    column *c = &b->column;
    size_t used = c->offsets[c->rows + at];
    if (bytes <= b->byte_capacity - used) return (char *)c->values + used;
    if (bytes >= 2 * GIB - used) return NULL;
    size_t capacity = MIN(MAX(used + bytes, 2 * b->byte_capacity), 2 * GIB - 1);
    char *grown = arena_padded(b->arena, capacity, 1);
    if (!grown) return NULL;
    c->values = memcpy(grown, c->values, used);
    b->byte_capacity = capacity;
    return grown + used;
}

void builder_advance(text_builder *b, size_t count) {
    if (!b->column.valid && memchr(builder_states(b), ROW_NULL, count)) b->column.valid = b->states;
    b->column.rows += count;
}
