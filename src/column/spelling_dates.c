/* Dates in the orders and with the marks that people use, and times with AM and PM. */
#include "column/ascii.h"
#include "column/number.h"
#include "column/spelling.h"

/* A number or a month's name. */
typedef struct {
    uint32_t number;
    unsigned digits; /* 0 for a name */
} date_part;

static bool take_month_name(span *text, uint32_t *month) {
    if (text->size < 3) return false;
    char start[3] = {(char)(text->data[0] & ~0x20), ascii_lower(text->data[1]), ascii_lower(text->data[2])};
    for (*month = 1; *month <= 12; ++*month) {
        const char *name = mask_month_names[*month - 1];
        if (memcmp(start, name, 3)) continue;
        span_skip(text, 3);
        if (text->size && ascii_is_letter(text->data[0]) && !ascii_take_word(text, name + 3) && *month == 9)
            ascii_take_word(text, "t");
        return true;
    }
    return false;
}

ALWAYS_INLINE bool take_part(span *text, date_part *part) {
    part->digits = ascii_take_number(text, 4, &part->number);
    return part->digits ? part->digits != 3 : take_month_name(text, &part->number);
}

/* One of - / . , and perhaps a space, or a space alone. 0 for none. */
ALWAYS_INLINE char take_mark(span *text) {
    char c = text->size ? text->data[0] : 0;
    if (c != '/' && c != '-' && c != '.' && c != ',' && c != ' ') return 0;
    span_skip(text, 1);
    ascii_take(text, ' ');
    return c;
}

typedef enum {
    FORM_NONE,
    FORM_CLEAR,
    FORM_YEAR_LAST, /* the day and the month are numbers, and are set as if the day came first */
    FORM_SHORT_YEAR,
} date_form;

static bool is_likely_year(uint32_t year) { return (year >= 1800 && year < 2200) || year == 1 || year == 9999; }

static date_form arrange_named(date_part a, date_part b, date_part c, moment *m) {
    date_part day = a.digits ? a : b, month = a.digits ? b : a;
    if (day.digits < 1 || day.digits > 2 || (c.digits != 4 && (c.digits != 2 || !a.digits))) return FORM_NONE;
    uint32_t century = c.digits == 4 ? 0 : c.number < 50 ? 2000 : 1900;
    m->date = (civil_date){(int32_t)(century + c.number), month.number, day.number};
    return FORM_CLEAR;
}

ALWAYS_INLINE date_form take_date(span *text, moment *m) {
    date_part a, b, c;
    char first, second;
    if (!take_part(text, &a) || !(first = take_mark(text)) || !take_part(text, &b) || !(second = take_mark(text)) ||
        !take_part(text, &c) || b.digits > 2 || !c.digits)
        return FORM_NONE;
    bool named = !a.digits || !b.digits;
    if (!named && (first != second || first == ' ' || first == ',')) return FORM_NONE;
    if (a.digits == 4) {
        m->date = (civil_date){(int32_t)a.number, b.number, c.number};
        bool iso = first == '-' && b.digits == 2 && c.digits == 2;
        m->loose = first == '.' ? !text->size : !iso && !is_likely_year(a.number);
        return c.digits <= 2 ? FORM_CLEAR : FORM_NONE;
    }
    if (named) return arrange_named(a, b, c, m);
    m->date = (civil_date){(int32_t)c.number, b.number, a.number};
    m->loose = !is_likely_year(c.number);
    return c.digits == 4 ? FORM_YEAR_LAST : c.digits == 2 ? FORM_SHORT_YEAR : FORM_NONE;
}

/* Newer spreadsheets put a narrow no-break space before AM and PM. */
static bool take_meridian(span *text, bool *afternoon) {
    span rest = *text;
    if (!ascii_take(&rest, ' ')) ascii_take_word(&rest, "\u202f");
    *afternoon = ascii_take_word(&rest, "P");
    if (!*afternoon && !ascii_take_word(&rest, "A")) return false;
    if (!ascii_take_word(&rest, "M") && !ascii_take_word(&rest, ".M.")) return false;
    *text = rest;
    return true;
}

/* All of the text. Oracle parts hours, minutes and seconds with points, but then always says AM or PM. */
static bool read_time(span text, moment *m) {
    bool loose = m->loose, afternoon, points = !memchr(text.data, ':', MIN(text.size, 3));
    if (!moment_take_time(&text, points ? '.' : ':', m)) return false;
    if (text.size && take_meridian(&text, &afternoon)) {
        if (m->hour < 1 || m->hour > 12) return false;
        m->hour = m->hour % 12 + (afternoon ? 12 : 0);
    } else if (points) {
        return false;
    }
    if (text.size) {
        ascii_take(&text, ' ');
        if (moment_take_zone(&text, m) != FITS) return false;
    }
    m->loose = loose;
    return !text.size;
}

static date_form read_form(span text, moment *m) {
    *m = (moment){0};
    date_form form = take_date(&text, m);
    if (form == FORM_NONE || (!m->date.year && form != FORM_SHORT_YEAR)) return FORM_NONE;
    if (!text.size) return form;
    ascii_take(&text, ',');
    if (!ascii_take(&text, ' ') && !ascii_take(&text, 'T')) return FORM_NONE;
    ascii_take_spaces(&text);
    return read_time(text, m) ? form : FORM_NONE;
}

static spelling_clue order_clue(civil_date day_first) {
    if (!day_first.day || !day_first.month || (day_first.day > 12 && day_first.month > 12)) return CLUE_TEXT;
    if (day_first.day == day_first.month) return CLUE_DATE;
    return day_first.day > 12 ? CLUE_DAY_FIRST : day_first.month > 12 ? CLUE_MONTH_FIRST : CLUE_OPEN_ORDER;
}

static verdict put_in_order(date_order order, civil_date *date) {
    if (order == ORDER_UNKNOWN && date->day != date->month)
        return order_clue(*date) == CLUE_TEXT ? MISFIT_MONTH : MISFIT_OPEN_ORDER;
    if (order == ORDER_MONTH_FIRST) *date = (civil_date){date->year, date->day, date->month};
    if (date->month <= 12 || date->day > 12) return FITS;
    return order == ORDER_MONTH_FIRST ? MISFIT_NOT_MONTH_FIRST : MISFIT_NOT_DAY_FIRST;
}

static verdict read_unmasked(const text_spelling *s, span text, const datatype *to, moment *out) {
    switch (read_form(text, out)) {
    case FORM_CLEAR: return FITS;
    case FORM_YEAR_LAST: return put_in_order(s->order, &out->date);
    case FORM_SHORT_YEAR: return MISFIT_SHORT_YEAR;
    default: return moment_parse(text, to, out);
    }
}

/* The place of the first element from `from` to `to` of mask_kind, or the count. */
static size_t place_of(const date_mask *mask, mask_kind from, mask_kind to) {
    size_t i = 0;
    while (i < mask->count && (mask->elements[i].kind < from || mask->elements[i].kind > to)) i++;
    return i;
}

static size_t year_place(const date_mask *mask) { return place_of(mask, MASK_YYYY, MASK_RR); }
static size_t month_place(const date_mask *mask) { return place_of(mask, MASK_MM, MASK_MONTH); }
static size_t day_place(const date_mask *mask) { return place_of(mask, MASK_DD, MASK_DD); }

/* What the mask does not read may have another spelling, unless the mask is YYYY-DD-MM, which ISO contradicts. */
static verdict read_masked(const text_spelling *s, span text, const datatype *to, moment *out) {
    verdict v = mask_read(s->mask, text, out);
    if (v == FITS && out->date.year < 1000) v = MISFIT_MASK; /* Oracle's YYYY takes 24 for the year 24 */
    numeral unused;
    out->loose = numeral_parse(text, &unused);
    const date_mask *mask = &s->mask->mask;
    if (v == FITS || (year_place(mask) < day_place(mask) && day_place(mask) < month_place(mask))) return v;
    moment other;
    return read_unmasked(s, text, to, &other) == FITS ? (*out = other, FITS) : v;
}

verdict spelling_moment(const text_spelling *s, span text, const datatype *to, moment *out) {
    if (!s->loose) return moment_parse(text, to, out);
    if (to->kind != TYPE_TIME) return s->mask ? read_masked(s, text, to, out) : read_unmasked(s, text, to, out);
    *out = (moment){.date = {1970, 1, 1}};
    return read_time(text, out) ? FITS : moment_parse(text, to, out);
}

spelling_clue spelling_date_clue(span text) {
    moment m;
    date_form form = read_form(text, &m);
    if (m.loose || form == FORM_NONE || form == FORM_SHORT_YEAR) return CLUE_TEXT;
    return form == FORM_CLEAR ? CLUE_DATE : order_clue(m.date);
}

/* Whether the mask is a day, a month and four digits of a year, parted by marks, and then a usual time of day. */
static bool says_only_order(const date_mask *mask) {
    const mask_element *e = mask->elements;
    if (mask->count < 5 || day_place(mask) + place_of(mask, MASK_MM, MASK_MM) != 2 || e[4].kind != MASK_YYYY ||
        e[1].kind != MASK_PUNCTUATION || !strchr("/-.", *e[1].text.data) || e[3].kind != MASK_PUNCTUATION ||
        *e[3].text.data != *e[1].text.data || e->exact)
        return false;
    mask_kind last = MASK_DAY;
    for (size_t i = 5; i < mask->count; i++) {
        if (e[i].kind == MASK_PUNCTUATION && strchr(" :", *e[i].text.data)) continue;
        if (e[i].kind <= last || e[i].kind > MASK_MERIDIAN || e[i - 1].kind != MASK_PUNCTUATION) return false;
        last = e[i].kind;
    }
    return true;
}

calve_status spelling_set_format(text_spelling *s, const char *format, mask_reader *reader, calve_error *err) {
    TRY(mask_reader_init(reader, format, err));
    const date_mask *mask = &reader->mask;
    size_t year = year_place(mask), month = month_place(mask), day = day_place(mask);
    if (year == mask->count || MIN(month, place_of(mask, MASK_DDD, MASK_DDD)) == mask->count)
        return error_set(err, CALVE_EUSAGE, "the date mask %s needs a year and a month, as DD/MM/YYYY has",
                         error_quote(span_of(format)).text);
    s->format = format;
    s->mask = says_only_order(mask) ? NULL : reader;
    if (day < year && month < year) s->order = day < month ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
    return CALVE_OK;
}
