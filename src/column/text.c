#include "column/text.h"

#include "column/ascii.h"
#include "column/guess.h"
#include "column/mask_read.h"
#include "column/number.h"
#include "column/spelling.h"
#include "column/text_kernels.h"

#include <assert.h>

static verdict read_boolean(span text, int64_t *out) {
    static const char *const words[] = {"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (ascii_is_word(text, words[i])) return *out = i % 2, FITS;
    return MISFIT_BOOLEAN;
}

/* The words true and false, and unless the type is a guess, 1 and 0 and t and f. */
static void read_booleans(const text_cells *cells, bool guessed, uint8_t *restrict slots, uint8_t *restrict states) {
    for (size_t i = 0; i < cells->count; i++) {
        span text = text_cell(cells, i);
        uint64_t lower = load_u64(text.data) | EACH_BYTE(0x20);
        bool single = (text.size == 1) & !guessed;
        bool yes = (text.size == 4) & ((uint32_t)lower == load_u32("true"));
        bool no = (text.size == 5) & ((char)lower == 'f') & ((uint32_t)(lower >> 8) == load_u32("alse"));
        yes |= single & ((text.data[0] == '1') | ((char)lower == 't'));
        no |= single & ((text.data[0] == '0') | ((char)lower == 'f'));
        slots[i] = yes;
        states[i] = (uint8_t)((text.size != 0) * (ROW_PENDING - (yes | no)));
    }
}

static verdict read_exact(span text, const datatype *t, value *out) {
    numeral n;
    if (!numeral_parse(text, &n)) return type_is_integer(t) ? MISFIT_INTEGER : MISFIT_NUMBER;
    verdict v = number_from_numeral(&n, t, &out->wide);
    if (type_is_integer(t)) out->integer = (int64_t)out->wide;
    return v;
}

static verdict read_fixed(span text, size_t width, char *out) {
    size_t size;
    TRY_FIT(text_decode_hex(text, out, width, &size));
    return size == width ? FITS : MISFIT_SIZE;
}

static verdict read_uuid(span text, char *out) {
    if (text.size == 38 && text.data[0] == '{' && text.data[37] == '}') text = (span){text.data + 1, 36};
    char digits[32];
    if (text.size == 36) {
        const char *at = text.data;
        if (at[8] != '-' || at[13] != '-' || at[18] != '-' || at[23] != '-') return MISFIT_UUID;
        memcpy(digits, at, 8);
        for (size_t group = 0; group < 3; group++) memcpy(digits + 8 + 4 * group, at + 9 + 5 * group, 4);
        memcpy(digits + 20, at + 24, 12);
        text = (span){digits, sizeof digits};
    }
    return read_fixed(text, 16, out) == FITS ? FITS : MISFIT_UUID;
}

typedef struct {
    const datatype *type;
    const text_style *style;
    const mask_reader *mask; /* NULL where the style has none, or a bad one */
} cell_reader;

static verdict read_temporal(const cell_reader *r, span text, int64_t *out) {
    if (r->style->mask && !r->mask) return MISFIT_BAD_MASK;
    moment m;
    verdict v = r->style->mask ? mask_read(r->mask, text, &m) : spelling_moment(&r->style->spelling, text, r->type, &m);
    if (v != FITS && !r->style->mask && r->mask && mask_read(r->mask, text, &m) == FITS) v = FITS;
    TRY_FIT(v);
    if (r->style->guessed && !guess_keeps_moment(r->type, &m)) return MISFIT_GUESS;
    return moment_fit(&m, r->type, out);
}

static verdict read_number(const cell_reader *r, span text, value *out) {
    const text_spelling *s = &r->style->spelling;
    respelled plain;
    verdict v = !spelling_plain_number(s, text, &plain) ? MISFIT_NUMBER
                : type_is_exact(r->type)                ? read_exact(plain.text, r->type, out)
                                                        : number_nearest_real(plain.text, r->type, &out->real);
    if (!s->loose || plain.text.data != text.data || (v != MISFIT_NUMBER && v != MISFIT_INTEGER)) return v;
    if (spelling_currency_of(text) && spelling_currency_of(text) != s->currency) return MISFIT_CURRENCY;
    bool other_mark = spelling_number(s->mark == MARK_COMMA ? MARK_POINT : MARK_COMMA, text, &plain);
    return !other_mark ? v : s->mark == MARK_COMMA ? MISFIT_NOT_COMMA : MISFIT_NOT_POINT;
}

/* The complete conversion of a cell that is not empty. FIXED and UUID are decoded in their slot. */
static verdict read_cell(const cell_reader *r, span text, char *slot, value *out) {
    const datatype *t = r->type;
    const text_spelling *s = &r->style->spelling;
    span trimmed = spelling_trim(s, text);
    if (r->style->guessed && !s->loose && trimmed.size != text.size) return MISFIT_GUESS;
    text = trimmed;
    if (!text.size) return out->null = true, FITS;
    if (type_is_temporal(t)) return read_temporal(r, text, &out->integer);
    if (r->style->guessed && !guess_keeps(t, s, text)) return MISFIT_GUESS;
    if (type_is_number(t)) return read_number(r, text, out);
    if (t->kind == TYPE_BOOL) return read_boolean(text, &out->integer);
    size_t width = type_width(t);
    out->bytes = (span){slot, width};
    verdict v = t->kind == TYPE_UUID ? read_uuid(text, slot) : read_fixed(text, width, slot);
    if (v != FITS) memset(slot, 0, width);
    return v;
}

static bool read_dated(const text_cells *cells, const datatype *t, const text_style *style, void *slots,
                       uint8_t *states) {
    static const char day_alone[] = "YYYY-MM-DD";
    if (style->spelling.mask) return false;
    if (style->mask) return !style->guessed && text_read_masked(cells, style->mask, t, slots, states);
    if (t->kind == TYPE_DATE) {
        text_read_dates(cells, slots, states);
    } else if (!style->guessed && text_cell(cells, 0).size == strlen(day_alone)) {
        return text_read_masked(cells, day_alone, t, slots, states);
    } else {
        text_read_timestamps(cells, t, style->guessed, slots, states);
    }
    return true;
}

ALWAYS_INLINE void mark_filled_body(const uint32_t *starts, const uint32_t *ends, size_t count,
                                    uint8_t *restrict states) {
    for (size_t i = 0; i < count; i++) states[i] = starts[i] != ends[i] ? ROW_PENDING : ROW_NULL;
}
KERNEL_VOID(mark_filled, (const uint32_t *starts, const uint32_t *ends, size_t count, uint8_t *states),
            (starts, ends, count, states))

void text_leave_pending(const text_cells *cells, size_t width, void *slots, uint8_t *states) {
    memset(slots, 0, cells->count * width);
    mark_filled(cells->starts, cells->ends, cells->count, states);
}

static void read_common(const text_cells *cells, const datatype *t, const text_style *style, void *slots,
                        uint8_t *states) {
    if (type_is_number(t))
        text_read_short_numbers(cells, t, style, slots, states);
    else if (t->kind == TYPE_BOOL)
        read_booleans(cells, style->guessed, slots, states);
    else if (!type_has_date(t) || !read_dated(cells, t, style, slots, states))
        text_leave_pending(cells, type_width(t), slots, states);
}

enum { SPARSE_SAMPLE = 16, SPARSE_RUN = 512 };

static bool seem_sparse(const text_cells *cells) {
    if (cells->count < 2 * SPARSE_SAMPLE) return false;
    unsigned filled = 0;
    for (size_t i = 0; i < SPARSE_SAMPLE; i++) filled += cells->starts[i] != cells->ends[i];
    return 4 * filled <= SPARSE_SAMPLE;
}

ALWAYS_INLINE void scatter(const char *values, const uint8_t *outcomes, size_t width, const uint32_t *rows,
                           size_t count, char *slots, uint8_t *states) {
    for (size_t i = 0; i < count; i++) {
        size_t row = rows[i];
        memcpy(slots + row * width, values + i * width, width);
        states[row] = outcomes[i];
    }
}

/* An empty cell costs a kernel as much as a value, so where most are empty it gets only the others. */
static void read_sparse(const text_cells *cells, const datatype *t, const text_style *style, void *slots,
                        uint8_t *states) {
    size_t width = text_slot_bytes(t);
    text_leave_pending(cells, width, slots, states);
    for (size_t from = 0; from < cells->count; from += SPARSE_RUN) {
        uint32_t rows[SPARSE_RUN], starts[SPARSE_RUN], ends[SPARSE_RUN];
        text_cells filled = {cells->base, starts, ends, NULL,
                             builder_list_pending(states, from, MIN(from + SPARSE_RUN, cells->count), rows)};
        if (!filled.count) continue;
        for (size_t i = 0; i < filled.count; i++) starts[i] = cells->starts[rows[i]], ends[i] = cells->ends[rows[i]];
        _Alignas(uint64_t) char values[SPARSE_RUN * sizeof(uint64_t)];
        uint8_t outcomes[SPARSE_RUN];
        read_common(&filled, t, style, values, outcomes);
        if (width == 8)
            scatter(values, outcomes, 8, rows, filled.count, slots, states);
        else if (width == 4)
            scatter(values, outcomes, 4, rows, filled.count, slots, states);
        else
            scatter(values, outcomes, 1, rows, filled.count, slots, states);
    }
}

static bool read_in_bulk(text_builder *b, const text_cells *cells, const text_style *style) {
    const datatype *t = b->column.type;
    bool has_kernel = type_is_number(t) || t->kind == TYPE_BOOL || type_has_date(t);
    (has_kernel && seem_sparse(cells) ? read_sparse : read_common)(cells, t, style, builder_slots(b),
                                                                   builder_states(b));
    builder_match_width(b, cells->count);
    return !type_is_number(t) || text_read_long_numbers(b, cells, style);
}

static bool read_pending(text_builder *b, const text_cells *cells, const text_style *style, int32_t column_index,
                         fault_list *faults) {
    cell_reader reader = {b->column.type, style, NULL};
    mask_reader mask;
    calve_error reported_for_each_value;
    const uint8_t *states = builder_states(b);
    size_t count = cells->count;
    const char *format = style->mask ? style->mask : style->second_mask;
    if (builder_next_pending(states, 0, count) == count) return true;
    if (format && mask_reader_init(&mask, format, &reported_for_each_value) == CALVE_OK) reader.mask = &mask;

    for (size_t i = builder_next_pending(states, 0, count); i < count; i = builder_next_pending(states, i + 1, count)) {
        span text = text_cell(cells, i);
        value converted = {.wide = 0};
        verdict v = read_cell(&reader, text, (char *)builder_slots(b) + i * b->column.width, &converted);
        faults->rounded += v == FITS_ROUNDED;
        if (!verdict_fits(v)) {
            fault where = {.row = (uint32_t)(b->column.rows + i), .column = column_index, .value = text};
            verdict_report(v, reader.type, style->mask ? style->mask : style->spelling.format, where, faults);
            converted.null = true;
        }
        if (!builder_set(b, i, count, &converted)) return false;
    }
    return true;
}

/* Text has no spelling for a nested value, so such a column holds only NULLs. */
static bool append_nested(text_builder *b, const text_cells *cells, int32_t column_index, fault_list *faults) {
    column *c = &b->column;
    for (size_t i = 0; i < cells->count; i++) {
        fault where = {.row = (uint32_t)(c->rows + i), .column = column_index, .value = text_cell(cells, i)};
        if (where.value.size) verdict_report(MISFIT_NESTED, c->type, NULL, where, faults);
    }
    return column_nulls(c->type, c->rows + cells->count, b->arena, c);
}

bool text_append(text_builder *b, const text_cells *cells, const text_style *style, int32_t column_index,
                 fault_list *faults) {
    assert(cells->count <= b->row_capacity - b->column.rows);
    static const text_style plain;
    if (!style) style = &plain;
    if (!cells->count) return true;
    const datatype *t = b->column.type;
    if (type_is_nested(t)) return append_nested(b, cells, column_index, faults);
    if (type_is_bytes(t)) {
        if (!text_read_bytes(b, cells, t->kind == TYPE_BINARY, column_index, faults)) return false;
    } else if (!read_in_bulk(b, cells, style) || !read_pending(b, cells, style, column_index, faults)) {
        return false;
    }
    builder_advance(b, cells->count);
    return true;
}
