/* Dates whose mask gives every digit a fixed place, such as DD/MM/YYYY HH24:MI. They are copied into ISO form for the
 * kernels of text_dates.c, and any other spelling that the mask allows is left pending. */
#include "column/mask.h"
#include "column/text_kernels.h"

enum { MASK_BLOCK = 128, CELL_BYTES = 32, MASK_BYTES = 24, ISO_DATE = 10, ISO_TIMESTAMP = 19, MOST_PLACES = 6 };
enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, PARTS };

typedef struct {
    size_t size, tail; /* the tail is a point and the digits after it, and may be shorter or left out */
    size_t places[PARTS], parts;
    char marks[MASK_BYTES], is_mark[MASK_BYTES];
} fixed_mask;

static bool is_fraction(const mask_element *e, const mask_element *end) {
    return e + 2 == end && e[1].kind == MASK_FF &&
           (e->kind == MASK_RADIX || (e->kind == MASK_PUNCTUATION && *e->text.data == '.'));
}

static bool find_places(const date_mask *mask, fixed_mask *out) {
    static const mask_kind kinds[PARTS] = {MASK_YYYY, MASK_MM, MASK_DD, MASK_HH24, MASK_MI, MASK_SS};
    unsigned seen = 0;
    for (const mask_element *e = mask->elements, *end = e + mask->count; e < end; e++) {
        size_t part = 0;
        while (part < PARTS && kinds[part] != e->kind) part++;
        if (e->exact || e->fill || out->size + 4 > MASK_BYTES) return false;
        if (part < PARTS && !(seen >> part & 1)) {
            seen |= 1U << part, out->parts++;
            out->places[part] = out->size, out->size += e->digits;
        } else if (is_fraction(e, end) && out->parts == PARTS) {
            out->tail = 1 + (e[1].digits ? MIN(e[1].digits, MOST_PLACES) : MOST_PLACES);
            break;
        } else if (e->kind <= MASK_QUOTED && e->text.size == 1 && strchr("-/.,:; T", *e->text.data) && out->size &&
                   e + 1 < end && !out->is_mark[out->size - 1]) {
            out->is_mark[out->size] = -1, out->marks[out->size++] = *e->text.data;
        } else {
            return false;
        }
    }
    return out->parts > DAY && seen + 1 == 1U << out->parts;
}

/* The size of the ISO form, which is 1 for a cell that has none. */
ALWAYS_INLINE uint32_t spell_as_iso(const fixed_mask *m, span text, size_t iso_size, char *to) {
    uint64_t differs = text.size - m->size > m->tail;
    for (size_t i = 0; i < MASK_BYTES; i += 8)
        differs |= (load_u64(text.data + i) ^ load_u64(m->marks + i)) & load_u64(m->is_mark + i);
    memcpy(to, "0000-00-00 00:00:00", ISO_TIMESTAMP);
    memcpy(to, text.data + m->places[YEAR], 4);
    for (size_t part = MONTH; part < m->parts; part++) memcpy(to + 2 + 3 * part, text.data + m->places[part], 2);
    memcpy(to + ISO_TIMESTAMP, text.data + m->size, 8);
    return differs ? text.size != 0 : (uint32_t)(iso_size + text.size - m->size);
}

bool text_read_masked(const text_cells *cells, const char *mask, const datatype *t, void *slots, uint8_t *states) {
    date_mask elements;
    fixed_mask m = {0};
    calve_error reported_later;
    if (mask_split(span_of(mask), &elements, &reported_later) != CALVE_OK || !find_places(&elements, &m)) return false;
    bool date = t->kind == TYPE_DATE;
    if ((date && m.parts > HOUR) || (m.tail && t->kind != TYPE_TIMESTAMP)) return false;
    char text[MASK_BLOCK * CELL_BYTES + PADDING] = {0};
    uint32_t starts[MASK_BLOCK + PADDING] = {0}, ends[MASK_BLOCK + PADDING] = {0};
    for (size_t first = 0; first < cells->count; first += MASK_BLOCK) {
        text_cells iso = {text, starts, ends, NULL, MIN(cells->count - first, MASK_BLOCK)};
        for (uint32_t i = 0; i < iso.count; i++) {
            starts[i] = i * CELL_BYTES;
            ends[i] = starts[i] +
                      spell_as_iso(&m, text_cell(cells, first + i), date ? ISO_DATE : ISO_TIMESTAMP, text + starts[i]);
        }
        if (date) {
            text_read_dates(&iso, (int32_t *)slots + first, states + first);
        } else {
            text_read_timestamps(&iso, t, false, (int64_t *)slots + first, states + first);
        }
    }
    return true;
}
