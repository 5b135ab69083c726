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
        for (size_t i = 0, count = 0; i < text.size; i++) {
            if (i != 8 && i != 13 && i != 18 && i != 23)
                digits[count++] = text.data[i];
            else if (text.data[i] != '-')
                return MISFIT_UUID;
        }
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
    if (type_is_exact(t) || type_is_real(t)) return read_number(r, text, out);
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

static void read_common(text_builder *b, const text_cells *cells, const text_style *style) {
    const datatype *t = b->column.type;
    void *slots = builder_slots(b);
    uint8_t *states = builder_states(b);
    if (type_is_exact(t)) {
        text_read_exact(cells, t, style, slots, states);
        builder_match_width(b, cells->count);
    } else if (t->kind == TYPE_BOOL) {
        read_booleans(cells, style->guessed, slots, states);
    } else if (t->kind == TYPE_DOUBLE) {
        text_read_doubles(cells, style, slots, states);
    } else if (!type_has_date(t) || !read_dated(cells, t, style, slots, states)) {
        text_leave_pending(cells, b->column.width, slots, states);
    }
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
    } else {
        read_common(b, cells, style);
        if (text_may_be_wide(t) && !text_read_wide(b, cells, style)) return false;
        if (!read_pending(b, cells, style, column_index, faults)) return false;
    }
    builder_advance(b, cells->count);
    return true;
}
