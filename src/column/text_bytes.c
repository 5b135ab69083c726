/* Strings and binaries: copied and checked in bulk where every cell fits as it is, else one by one. */
#include "base/cpu.h"
#include "column/ascii.h"
#include "column/geometry.h"
#include "column/text_kernels.h"
#include "column/utf8.h"

typedef struct {
    size_t total;
    uint32_t longest;
} cell_sizes;

/* Also sets the states, as if every cell fits. */
ALWAYS_INLINE cell_sizes measure_body(const text_cells *cells, const uint8_t *restrict kept_empty,
                                      uint8_t *restrict states) {
    const uint32_t *restrict starts = cells->starts, *restrict ends = cells->ends;
    size_t count = cells->count, total = 0;
    uint32_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t size = ends[i] - starts[i];
        total += size;
        longest = MAX(longest, size);
        states[i] = size != 0;
    }
    if (kept_empty)
        for (size_t i = 0; i < count; i++) states[i] |= kept_empty[i];
    return (cell_sizes){total, longest};
}
KERNEL(cell_sizes, measure, (const text_cells *cells, const uint8_t *kept_empty, uint8_t *states),
       (cells, kept_empty, states))

/* Copies a constant `step` of bytes at a time, and so past the end of each cell. */
ALWAYS_INLINE void copy_by(const text_cells *cells, size_t step, bool loops, char *values, uint32_t *offsets) {
    const char *base = cells->base;
    const uint32_t *starts = cells->starts, *ends = cells->ends;
    size_t count = cells->count, at = offsets[0];
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        size_t start = starts[i], size = ends[i] - start;
        memcpy(values + at, base + start, step);
        if (loops && size > step) memcpy(values + at + step, base + start + step, size - step);
        at += size;
        offsets[i + 1] = (uint32_t)at;
    }
}

ALWAYS_INLINE void copy_cells_body(const text_cells *cells, uint32_t longest, char *values, uint32_t *offsets) {
    if (longest <= 16)
        copy_by(cells, 16, false, values, offsets);
    else if (longest <= 32)
        copy_by(cells, 32, false, values, offsets);
    else
        copy_by(cells, PADDING, true, values, offsets);
}
KERNEL_VOID(copy_cells, (const text_cells *cells, uint32_t longest, char *values, uint32_t *offsets),
            (cells, longest, values, offsets))

/* Without a branch, since digits and letters come in no order. Over 15 for any other character. */
static unsigned hex_digit(char c) {
    unsigned sound = (unsigned)ascii_is_digit(c) | ((uint8_t)((c | 0x20) - 'a') < 6);
    return ((c & 0xf) + 9 * (c >> 6 & 1)) | (sound ^ 1) << 4;
}

verdict text_decode_hex(span text, char *out, size_t capacity, size_t *size) {
    if (!ascii_take_word(&text, "0x")) ascii_take_word(&text, "\\x");
    *size = text.size / 2;
    if (text.size % 2) return MISFIT_HEX;
    for (size_t i = 0; i < *size; i++) {
        unsigned high = hex_digit(text.data[2 * i]), low = hex_digit(text.data[2 * i + 1]);
        if ((high | low) > 15) return MISFIT_HEX;
        if (i < capacity) out[i] = (char)(high << 4 | low);
    }
    return *size > capacity ? MISFIT_SIZE : FITS;
}

/* `out` has room for the text and its padding. */
static verdict convert(span text, const datatype *t, bool hex, char *out, size_t *size) {
    if (hex) {
        TRY_FIT(text_decode_hex(ascii_trim(text), out, text.size, size));
    } else {
        if (t->kind == TYPE_STRING && !utf8_valid(text)) return MISFIT_UTF8;
        memcpy(out, text.data, *size = text.size);
    }
    if (!t->length) return FITS;
    size_t length = t->length_in_chars ? utf8_length(text) : *size;
    if (length > t->length) return MISFIT_LONG;
    if (t->padded) {
        memset(out + *size, ' ', t->length - length);
        *size += t->length - length;
    }
    return FITS;
}

static bool convert_each(text_builder *b, const text_cells *cells, bool hex, int32_t column_index, fault_list *faults) {
    const datatype *t = b->column.type;
    uint32_t *offsets = b->column.offsets + b->column.rows;
    uint8_t *states = builder_states(b);
    for (size_t i = 0; i < cells->count; i++) {
        offsets[i + 1] = offsets[i];
        if (states[i] == ROW_NULL) continue;
        span text = text_cell(cells, i);
        char *out = builder_room(b, i, text.size + (t->padded ? t->length : 0));
        if (!out) return false;
        size_t size;
        verdict v = convert(text, t, hex, out, &size);
        if (v != FITS) {
            fault where = {.row = (uint32_t)(b->column.rows + i), .column = column_index, .value = text};
            verdict_report(v, t, NULL, where, faults);
        }
        if (v != FITS || (!size && t->empty_is_null))
            states[i] = ROW_NULL;
        else
            offsets[i + 1] += (uint32_t)size;
    }
    return true;
}

bool text_read_geometries(text_builder *b, const text_cells *cells, const datatype *from, int32_t column_index,
                          fault_list *faults) {
    SCOPED(buffer_free) buffer made = {0};
    uint32_t *offsets = b->column.offsets + b->column.rows;
    uint8_t *states = builder_states(b);
    bool is_text = !from || from->kind == TYPE_STRING;
    measure(cells, is_text ? NULL : cells->quoted, states);
    if (!builder_room(b, 0, 0)) return false;
    for (size_t i = 0; i < cells->count; i++) {
        offsets[i + 1] = offsets[i];
        if (states[i] == ROW_NULL) continue;
        span input = text_cell(cells, i);
        int32_t srid = is_text ? 0 : geometry_unwrap(from, &input);
        const char *reason = geometry_read(input, is_text, srid, b->column.type, faults->arena, &made);
        char *out = made.failed ? NULL : builder_room(b, i, made.size);
        if (!out) return false;
        if (reason) {
            states[i] = ROW_NULL;
            fault_add(faults, (fault){.row = (uint32_t)(b->column.rows + i),
                                      .column = column_index,
                                      .value = is_text ? input : span_of("WKB"),
                                      .reason = reason,
                                      .number = 13199});
        } else {
            memcpy(out, made.data, made.size);
            offsets[i + 1] += (uint32_t)made.size;
        }
    }
    return true;
}

/* The first run makes room for those to come, on the guess that they are like it, so that few columns have to move. */
static size_t room_wanted(const text_builder *b, size_t count, size_t bytes) {
    if (b->byte_capacity || count >= b->row_capacity) return bytes;
    size_t expected = (bytes + bytes / 8) / count * b->row_capacity + b->row_capacity;
    return MAX(bytes, MIN(expected, 4 * MIB));
}

bool text_read_bytes(text_builder *b, const text_cells *cells, bool hex, int32_t column_index, fault_list *faults) {
    const datatype *t = b->column.type;
    if (t->geometry) return text_read_geometries(b, cells, NULL, column_index, faults);
    cell_sizes sizes = measure(cells, t->empty_is_null ? NULL : cells->quoted, builder_states(b));
    if (!builder_room(b, 0, room_wanted(b, cells->count, sizes.total))) return false;
    if (!hex && !t->padded && (!t->length || sizes.longest <= t->length)) {
        uint32_t *offsets = b->column.offsets + b->column.rows;
        copy_cells(cells, sizes.longest, b->column.values, offsets);
        if (t->kind != TYPE_STRING || utf8_all_valid(b->column.values, offsets, cells->count)) return true;
    }
    return convert_each(b, cells, hex, column_index, faults);
}
