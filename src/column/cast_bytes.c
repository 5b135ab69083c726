/* Casts from strings, and to strings and binaries. They present their source as cells of text. */
#include "column/cast_parts.h"
#include "column/print.h"
#include "column/text_kernels.h"

/* A column of strings, binaries or fixed bytes, with no copy of them. */
static bool cells_of(const column *c, arena *a, text_cells *out) {
    uint8_t *present = c->valid;
    if (!present) {
        present = arena_padded(a, c->rows, 1);
        if (!present) return false;
        memset(present, 1, c->rows);
    }
    if (c->offsets) return *out = (text_cells){c->values, c->offsets, c->offsets + 1, present, c->rows}, true;

    uint32_t *starts = arena_padded(a, c->rows, sizeof *starts), *ends = arena_padded(a, c->rows, sizeof *ends);
    if (!starts || !ends) return false;
    const column *entries = c->codes ? &c->dictionary->entries : NULL;
    for (size_t i = 0; i < c->rows; i++) {
        starts[i] = entries ? entries->offsets[c->codes[i]] : (uint32_t)i * c->width;
        uint32_t end = entries ? entries->offsets[c->codes[i] + 1] : starts[i] + c->width;
        ends[i] = present[i] ? end : starts[i];
    }
    *out = (text_cells){entries ? entries->values : c->values, starts, ends, present, c->rows};
    return true;
}

bool cast_from_text(const cast_context *cx, const column *from, const datatype *to, column *out) {
    text_cells cells;
    text_builder b;
    if (!cells_of(from, cx->arena, &cells) || !text_begin(&b, to, from->rows, cx->arena) ||
        !text_append(&b, &cells, cx->style, cx->column_index, cx->faults))
        return false;
    *out = b.column;
    return true;
}

static bool convert_bytes(const cast_context *cx, const column *from, const datatype *to, column *out) {
    text_cells cells;
    text_builder b;
    bool hex = from->type->kind == TYPE_STRING && to->kind == TYPE_BINARY;
    if (!cells_of(from, cx->arena, &cells) || !text_begin(&b, to, from->rows, cx->arena) ||
        !(to->geometry ? text_read_geometries(&b, &cells, from->type, cx->column_index, cx->faults)
                       : text_read_bytes(&b, &cells, hex, cx->column_index, cx->faults)))
        return false;
    builder_advance(&b, from->rows);
    *out = b.column;
    return true;
}

/* Whether the sizes of the values alone show that all of them fit as they are. */
static bool sizes_fit(const column *from, const datatype *to) {
    if (from->type->kind != to->kind || to->padded || to->geometry) return false;
    uint32_t shortest = to->empty_is_null, longest = to->length ? to->length : UINT32_MAX;
    bool fit = true;
    for (size_t i = 0; i < from->rows; i++) {
        size_t size = column_bytes(from, i).size;
        fit &= (size >= shortest && size <= longest) | column_is_null(from, i);
    }
    return fit;
}

/* Gives the entries that rows use, in the order of their first use, and each row's place among them. */
static bool used_entries(const column *from, arena *a, uint32_t *codes, column *out) {
    const column *entries = &from->dictionary->entries;
    uint32_t *places = ARENA_NEW(a, uint32_t, entries->rows); /* from 1 */
    uint32_t *used = arena_padded(a, from->rows, sizeof *used), count = 0;
    if (!places || !used) return false;
    for (size_t i = 0; i < from->rows; i++) {
        uint32_t code = from->codes[i];
        if (!places[code]) {
            used[count] = code;
            places[code] = ++count;
        }
        codes[i] = places[code] - 1;
    }
    return column_take(entries, used, count, a, out);
}

/* Converts each used entry once, then hands its NULL and its fault on to the rows. */
static bool convert_coded(const cast_context *cx, const column *from, const datatype *to, column *out) {
    arena *a = cx->arena;
    dictionary *converted = ARENA_NEW(a, dictionary, 1);
    uint32_t *codes = arena_padded(a, from->rows, sizeof *codes);
    fault_list bad = {.arena = cx->faults->arena};
    column used;
    if (!converted || !codes || !used_entries(from, a, codes, &used) ||
        !convert_bytes(&(cast_context){NULL, cx->column_index, &bad, a}, &used, to, &converted->entries) || bad.failed)
        return false;
    const uint8_t *entry_valid = converted->entries.valid;
    converted->entries.valid = NULL;
    converted->id = dictionary_next_id();
    *out = (column){.type = to, .rows = from->rows, .valid = from->valid, .codes = codes, .dictionary = converted};
    if (!entry_valid) return true;

    const fault **fault_of = ARENA_NEW(a, const fault *, used.rows);
    out->valid = arena_padded(a, from->rows, 1);
    if (!fault_of || !out->valid) return false;
    for (size_t i = 0; i < bad.count; i++) fault_of[bad.items[i].row] = &bad.items[i];
    for (size_t i = 0; i < from->rows; i++) {
        out->valid[i] = entry_valid[codes[i]] && !column_is_null(from, i);
        if (!fault_of[codes[i]] || column_is_null(from, i)) continue;
        fault f = *fault_of[codes[i]];
        f.row = (uint32_t)i;
        fault_add(cx->faults, f);
    }
    return true;
}

static bool print_column(const column *from, arena *a, column *out) {
    static const datatype string = {.kind = TYPE_STRING};
    SCOPED(buffer_free) buffer text = {0};
    uint32_t *offsets = arena_padded(a, from->rows + 1, sizeof *offsets);
    if (!offsets) return false;
    offsets[0] = 0;
    for (size_t i = 0; i < from->rows; i++) {
        print_cell(from, i, &text);
        if (text.failed || text.size >= 2 * GIB) return false;
        offsets[i + 1] = (uint32_t)text.size;
    }
    char *values = arena_padded(a, text.size, 1);
    if (!values) return false;
    memcpy(values, buffer_span(&text).data, text.size);
    *out = (column){.type = &string, .rows = from->rows, .valid = from->valid, .values = values, .offsets = offsets};
    return true;
}

bool cast_to_bytes(const cast_context *cx, const column *from, const datatype *to, column *out) {
    column printed;
    if (to->kind == TYPE_STRING && (!type_is_bytes(from->type) || from->type->geometry)) {
        if (!print_column(from, cx->arena, &printed)) return false;
        from = &printed;
    }
    if (!sizes_fit(from, to)) return (from->codes && from->rows ? convert_coded : convert_bytes)(cx, from, to, out);
    *out = *from;
    out->type = to;
    return true;
}
