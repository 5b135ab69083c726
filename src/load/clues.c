#include "load/clues.h"

enum { EURO_SIGN = 0x20ac };

void clues_add(column_clues *c, spelling_clue clue, span text) {
    c->counts[clue]++;
    if (!c->currency && clue >= CLUE_NUMBER && clue < CLUE_DATE) c->currency = spelling_currency_of(text);
    if (!c->first_order && (clue == CLUE_DAY_FIRST || clue == CLUE_MONTH_FIRST))
        c->first_order = clue == CLUE_DAY_FIRST ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
    if (clue == CLUE_POINT || clue == CLUE_OPEN_COMMA) c->groups_by_commas |= memchr(text.data, ',', text.size) != NULL;
    if (clue == CLUE_OPEN_POINT || clue == CLUE_OPEN_COMMA)
        c->open_fraction |= !memmem(text.data, text.size, clue == CLUE_OPEN_POINT ? ".000" : ",000", 4);
}

static uint64_t count_from(const column_clues *c, spelling_clue first, spelling_clue last) {
    uint64_t total = 0;
    for (spelling_clue clue = first; clue <= last; clue++) total += c->counts[clue];
    return total;
}

static bool is_text(const column_clues *c) {
    if (c->content != HOLDS_UNKNOWN) return c->content == HOLDS_OTHER;
    return c->counts[CLUE_TEXT] ||
           (count_from(c, CLUE_NUMBER, CLUE_OPEN_COMMA) && count_from(c, CLUE_DATE, CLUE_OPEN_ORDER));
}

static bool takes_dates(const column_clues *c) {
    return !is_text(c) && (c->content == HOLDS_DATES || c->content == HOLDS_UNKNOWN);
}

bool clues_take_numbers(const column_clues *c) { return !is_text(c) && c->content != HOLDS_DATES; }

static date_order own_order(const column_clues *c) {
    uint64_t day = c->counts[CLUE_DAY_FIRST], month = c->counts[CLUE_MONTH_FIRST];
    if (!takes_dates(c)) return ORDER_UNKNOWN;
    return day == month ? c->first_order : day > month ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
}

/* Spreadsheets part fields with semicolons where the decimal mark is a comma. Elsewhere 1,5 is no match for 1.234,
 * since one slip of the finger must not multiply a column by a thousand. */
static decimal_mark own_mark(const column_clues *c, bool semicolons) {
    if (!clues_take_numbers(c)) return MARK_UNKNOWN;
    const uint64_t *n = c->counts;
    uint64_t points = n[CLUE_POINT], commas = n[CLUE_COMMA] + n[CLUE_MAYBE_COMMA];
    bool declared = c->content == HOLDS_NUMBERS || (c->content == HOLDS_INTEGERS && semicolons);
    if (points && points >= commas) return MARK_POINT;
    if (commas && (n[CLUE_COMMA] || declared) && (semicolons || commas >= n[CLUE_OPEN_POINT])) return MARK_COMMA;
    if (c->content != HOLDS_INTEGERS || !c->open_fraction || commas) return MARK_UNKNOWN;
    if (n[CLUE_OPEN_COMMA]) return n[CLUE_OPEN_POINT] ? MARK_UNKNOWN : MARK_POINT;
    return semicolons ? MARK_COMMA : MARK_UNKNOWN;
}

bool clues_are_enough(const column_clues *c, bool semicolons) {
    return is_text(c) || own_order(c) != ORDER_UNKNOWN || own_mark(c, semicolons) != MARK_UNKNOWN;
}

static unsigned order_bit(date_order order) {
    return order == ORDER_DAY_FIRST ? SHOWS_DAY_FIRST : order == ORDER_MONTH_FIRST ? SHOWS_MONTH_FIRST : 0;
}

static unsigned mark_bit(decimal_mark mark) {
    return mark == MARK_POINT ? SHOWS_POINT : mark == MARK_COMMA ? SHOWS_COMMA : 0;
}

unsigned clues_show(const column_clues *c, bool semicolons) {
    bool hints = semicolons && clues_take_numbers(c) && c->counts[CLUE_MAYBE_COMMA];
    return order_bit(own_order(c)) | mark_bit(own_mark(c, semicolons)) | (hints ? HINTS_COMMA : 0);
}

static spelling_clue settle_order(const column_clues *c, unsigned others, text_spelling *s) {
    others &= SHOWS_DAY_FIRST | SHOWS_MONTH_FIRST;
    s->order = own_order(c);
    if (!s->order && others == SHOWS_DAY_FIRST) s->order = ORDER_DAY_FIRST;
    if (!s->order && others == SHOWS_MONTH_FIRST) s->order = ORDER_MONTH_FIRST;
    return !s->order && c->counts[CLUE_OPEN_ORDER] ? CLUE_OPEN_ORDER : CLUE_NONE;
}

static decimal_mark borrowed_mark(const column_clues *c, bool semicolons, unsigned others) {
    bool hinted = others & HINTS_COMMA;
    others &= SHOWS_POINT | SHOWS_COMMA;
    if (others == SHOWS_POINT && !hinted) return MARK_POINT;
    if (semicolons && (others == SHOWS_COMMA || (!others && hinted))) return MARK_COMMA;
    if (others == SHOWS_COMMA && !c->counts[CLUE_OPEN_POINT] && count_from(c, CLUE_MAYBE_COMMA, CLUE_OPEN_COMMA))
        return MARK_COMMA;
    /* 1.234 € is a price of fuel in one country, and over a thousand in the next. */
    return semicolons || others == SHOWS_COMMA || c->currency == EURO_SIGN ? MARK_UNKNOWN : MARK_PLAIN;
}

static spelling_clue settle_mark(const column_clues *c, bool semicolons, unsigned others, text_spelling *s) {
    s->mark = own_mark(c, semicolons);
    if (s->mark == MARK_UNKNOWN) s->mark = borrowed_mark(c, semicolons, others);
    if (s->mark == MARK_COMMA) return CLUE_NONE;
    if (c->content == HOLDS_UNKNOWN && c->counts[CLUE_MAYBE_COMMA] && !c->counts[CLUE_POINT]) return CLUE_MAYBE_COMMA;
    if (s->mark == MARK_POINT) return CLUE_NONE;
    if (c->counts[CLUE_OPEN_COMMA]) return CLUE_OPEN_COMMA;
    return s->mark == MARK_UNKNOWN && c->counts[CLUE_OPEN_POINT] ? CLUE_OPEN_POINT : CLUE_NONE;
}

spelling_clue clues_settle(const column_clues *c, bool semicolons, unsigned others, text_spelling *s) {
    spelling_clue order = takes_dates(c) && !s->format ? settle_order(c, others, s) : CLUE_NONE;
    spelling_clue mark =
        clues_take_numbers(c) && s->mark == MARK_PLAIN ? settle_mark(c, semicolons, others, s) : CLUE_NONE;
    return order ? order : mark;
}

unsigned clues_rely_on(const column_clues *c, const text_spelling *s) {
    bool dates = takes_dates(c) && count_from(c, CLUE_DAY_FIRST, CLUE_OPEN_ORDER);
    bool numbers = clues_take_numbers(c) &&
                   (s->mark == MARK_COMMA ? count_from(c, CLUE_COMMA, CLUE_OPEN_COMMA) > 0 : c->groups_by_commas);
    bool points = clues_take_numbers(c) && s->mark != MARK_COMMA && c->counts[CLUE_POINT] + c->counts[CLUE_OPEN_POINT];
    return (points ? USES_POINT : 0) | (dates ? order_bit(s->order) : 0) | (numbers ? mark_bit(s->mark) : 0);
}
