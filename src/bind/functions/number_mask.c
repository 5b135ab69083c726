#include "bind/functions/number_mask.h"

#include "column/ascii.h"
#include "column/number.h"
#include "column/utf8.h"

/* Parsing */

static char take_one_of(span *rest, const char *characters) {
    for (const char *c = characters; *c; c++)
        if (ascii_take_prefix(rest, (span){c, 1})) return *c;
    return 0;
}

static void take_whole_part(span *rest, number_mask *m) {
    for (char c; (c = take_one_of(rest, "90,GX$"));) {
        if (c == '$') {
            m->currency = c;
            continue;
        }
        m->whole[m->whole_size++] = c;
        if (c == ',' || c == 'G') continue;
        m->whole_digits++;
        m->least_digits += c == '0' || m->least_digits;
        m->hexadecimal |= c == 'X', m->lower_case |= rest->data[-1] == 'x';
    }
}

static void take_fraction(span *rest, number_mask *m) {
    if (take_one_of(rest, "V")) {
        int before = m->whole_digits;
        take_whole_part(rest, m);
        m->shift = m->whole_digits - before;
    } else if ((m->point = take_one_of(rest, ".D"))) {
        for (char c; (c = take_one_of(rest, "90"));) {
            m->places++;
            if (c == '0') m->least_places = m->places;
        }
    }
}

bool number_mask_parse(span text, number_mask *m) {
    *m = (number_mask){0};
    if (text.size >= NUMBER_MASK_MAX) return false;
    if (ascii_is_word(text, "TM") || ascii_is_word(text, "TM9")) return m->minimal = true;
    if (ascii_take_word(&text, "S")) m->sign = SIGN_BEFORE;
    m->fill = ascii_take_word(&text, "FM");
    if (!m->sign && ascii_take_word(&text, "S")) m->sign = SIGN_BEFORE;
    m->blank_zero = ascii_take_word(&text, "B");
    m->currency = take_one_of(&text, "$LC");
    m->blank_zero |= ascii_take_word(&text, "B");
    take_whole_part(&text, m);
    take_fraction(&text, m);
    m->scientific = ascii_take_word(&text, "EEEE");
    if (!m->currency) m->currency = take_one_of(&text, "$LC"), m->currency_after = m->currency && m->currency != '$';
    if (!m->sign)
        m->sign = ascii_take_word(&text, "S")    ? SIGN_AFTER
                  : ascii_take_word(&text, "MI") ? SIGN_MINUS_AFTER
                  : ascii_take_word(&text, "PR") ? SIGN_BRACKETS
                                                 : SIGN_PLAIN;
    bool grouped = m->whole_size > m->whole_digits;
    if (m->hexadecimal && (grouped || m->point || m->shift || m->currency || m->sign || m->scientific)) return false;
    if (m->scientific && (grouped || !m->whole_digits)) return false;
    return !text.size && m->whole_digits + m->places && m->whole[0] != ',' && m->whole[0] != 'G';
}

static char point_of(const number_mask *m, const number_style *s) { return m->point == 'D' ? s->decimal_mark : '.'; }

/* The separator at this place of the whole part, or 0 if a digit goes there. */
static char separator_at(const number_mask *m, const number_style *s, int index) {
    return m->whole[index] == 'G' ? s->group_mark : m->whole[index] == ',' ? ',' : 0;
}

static span currency_of(const number_mask *m, const number_style *s) {
    return m->currency == 'L' ? s->currency : span_of(m->currency == 'C' ? "USD" : m->currency ? "$" : "");
}

/* Writing */

/* The significant digits of a number, of which `whole` stand before the point. It may be more than `count`, or under 1.
 */
typedef struct {
    char text[NUMBER_MAX_CHARS];
    int count, whole;
} digit_string;

static digit_string digits_of(decimal x) {
    digit_string d = {0};
    if (!x.digits) return d;
    d.count = (int)number_format(x.digits < 0 ? -x.digits : x.digits, 0, d.text);
    d.whole = d.count - x.scale;
    return d;
}

static decimal rounded(decimal x, int places) {
    int128 digits;
    return x.scale > places && decimal_at_scale(x, places, &digits) ? (decimal){digits, places} : x;
}

static char digit_at(const digit_string *d, int index) { return index >= 0 && index < d->count ? d->text[index] : '0'; }

static digit_string hex_digits_of(const number_mask *m, decimal x) {
    digit_string d = {.whole = NUMBER_MASK_MAX}; /* fits no mask */
    int128 n;
    if (!decimal_at_scale(x, 0, &n) || n < 0) return d;
    while (d.count < 32 && n >> 4 * d.count) d.count++;
    for (int i = d.whole = d.count; i--; n >>= 4)
        d.text[i] = (m->lower_case ? "0123456789abcdef" : "0123456789ABCDEF")[n & 15];
    return d;
}

static void put_digits(const number_mask *m, const number_style *s, const digit_string *d, buffer *out) {
    int places = m->places;
    while (m->fill && places > m->least_places && digit_at(d, d->whole + places - 1) == '0') places--;
    int shown = MAX(MAX(d->whole, m->least_digits), places == 0), left = m->whole_digits;
    if (m->scientific) shown = 1;
    for (int i = 0; i < m->whole_size; i++) {
        char separator = separator_at(m, s, i);
        if (separator && left < shown) buffer_byte(out, (uint8_t)separator);
        if (!separator && left-- <= shown) buffer_byte(out, (uint8_t)digit_at(d, d->whole - left - 1));
    }
    if (m->point) buffer_byte(out, (uint8_t)point_of(m, s));
    for (int i = 0; i < places; i++) buffer_byte(out, (uint8_t)digit_at(d, d->whole + i));
}

static size_t full_width(const number_mask *m) {
    int currency = m->currency == 'L' ? 10 : m->currency == 'C' ? 7 : m->currency != 0;
    return (size_t)(m->whole_size + (m->point != 0) + m->places + currency + 5 * m->scientific) + 1 +
           (m->sign == SIGN_BRACKETS);
}

static void put_number(const number_mask *m, const number_style *s, const digit_string *d, bool negative, int exponent,
                       buffer *out) {
    span currency = currency_of(m, s);
    if (m->sign == SIGN_BEFORE || (m->sign == SIGN_PLAIN && negative)) buffer_byte(out, negative ? '-' : '+');
    if (m->sign == SIGN_BRACKETS && negative) buffer_byte(out, '<');
    if (!m->currency_after) buffer_append(out, currency.data, currency.size);
    put_digits(m, s, d, out);
    if (m->scientific) buffer_printf(out, "E%+03d", exponent);
    if (m->currency_after) buffer_append(out, currency.data, currency.size);
    if (m->sign == SIGN_AFTER) buffer_byte(out, negative ? '-' : '+');
    if (m->sign >= SIGN_MINUS_AFTER && (negative || !m->fill))
        buffer_byte(out, !negative ? ' ' : m->sign == SIGN_BRACKETS ? '>' : '-');
}

void number_mask_write(const number_mask *m, const number_style *s, decimal x, buffer *out) {
    if (m->minimal) return decimal_print(x, s->decimal_mark, out);
    x.scale -= m->shift;
    int places = m->scientific ? m->places + 1 - digits_of(x).whole : m->places, exponent = 0;
    digit_string d = m->hexadecimal ? hex_digits_of(m, x) : digits_of(rounded(x, places));
    if (m->scientific && d.count) exponent = d.whole - 1, d.whole = 1;
    bool fits = d.whole <= m->whole_digits;
    size_t start = out->size, width = full_width(m);
    if (fits && (d.count || !m->blank_zero)) put_number(m, s, &d, x.digits < 0, exponent, out);
    size_t size = out->size - start;
    if ((fits && m->fill) || !buffer_room(out, width)) return;
    size_t spare = width - MIN(width, utf8_length((span){out->data + start, size}));
    memmove(out->data + start + spare, out->data + start, size);
    memset(out->data + start, fits ? ' ' : '#', spare);
    out->size += spare;
}

/* Reading */

static bool take_last(span *text, span end) {
    bool there = text->size >= end.size && memcmp(text->data + text->size - end.size, end.data, end.size) == 0;
    text->size -= there ? end.size : 0;
    return there;
}

static bool take_sign(const number_mask *m, span *text, bool *negative) {
    switch (m->sign) {
    case SIGN_BRACKETS: return !(*negative = ascii_take(text, '<')) || take_last(text, span_of(">"));
    case SIGN_MINUS_AFTER: return *negative = take_last(text, span_of("-")), true;
    case SIGN_AFTER: return (*negative = take_last(text, span_of("-"))) || take_last(text, span_of("+"));
    case SIGN_BEFORE: return (*negative = ascii_take(text, '-')) || ascii_take(text, '+');
    default: return *negative = ascii_take(text, '-'), true;
    }
}

/* Separators stand where the mask has them, or are all left out. */
static bool groups_match(const number_mask *m, const number_style *s, span whole) {
    span rest = whole;
    if (ascii_take_digits(&rest).size == whole.size) return (int)whole.size <= m->whole_digits;
    if ((int)whole.size > m->whole_size || !ascii_is_digit(whole.data[0])) return false;
    for (int i = (int)whole.size - 1, at = m->whole_size - 1; i >= 0; i--, at--) {
        char separator = separator_at(m, s, at);
        if (separator ? whole.data[i] != separator : !ascii_is_digit(whole.data[i])) return false;
    }
    return true;
}

static bool add_digits(span text, int128 *n) {
    for (size_t i = 0; i < text.size; i++) {
        if (!ascii_is_digit(text.data[i])) continue;
        if (*n >= power_of_ten(TYPE_MAX_PRECISION - 1)) return false;
        *n = *n * 10 + (text.data[i] - '0');
    }
    return true;
}

static bool read_hexadecimal(const number_mask *m, span text, decimal *out) {
    for (size_t i = 0; i < text.size; i++) {
        char c = ascii_lower(text.data[i]);
        if (!(ascii_is_digit(c) || (c >= 'a' && c <= 'f')) || out->digits >= power_of_ten(TYPE_MAX_PRECISION) / 16)
            return false;
        out->digits = out->digits * 16 + (c <= '9' ? c - '0' : c - 'a' + 10);
    }
    return text.size && (int)text.size <= m->whole_digits;
}

static bool take_exponent(span *text, int *exponent) {
    uint32_t size;
    if (!take_one_of(text, "E")) return false;
    bool negative = take_one_of(text, "+-") == '-', found = ascii_take_number(text, 3, &size);
    *exponent = negative ? -(int)size : (int)size;
    return found;
}

bool number_mask_read(const number_mask *m, const number_style *s, span text, decimal *out) {
    bool negative;
    int exponent = 0;
    *out = (decimal){0};
    text = ascii_trim(text);
    if (m->minimal || m->shift || text.size > 4 * NUMBER_MASK_MAX) return false;
    if (m->hexadecimal) return read_hexadecimal(m, text, out);
    if (!take_sign(m, &text, &negative)) return false;
    if (!(m->currency_after ? take_last(&text, currency_of(m, s)) : ascii_take_prefix(&text, currency_of(m, s))))
        return false;
    span whole = {text.data, 0}, fraction = {text.data, 0};
    char point = m->point ? point_of(m, s) : 'e';
    while (whole.size < text.size && text.data[whole.size] != point && !ascii_is_letter(text.data[whole.size]))
        whole.size++;
    span_skip(&text, whole.size);
    if (m->point && ascii_take(&text, point)) fraction = ascii_take_digits(&text);
    if (m->scientific && !take_exponent(&text, &exponent)) return false;
    if (text.size || !(whole.size + fraction.size) || (int)fraction.size > m->places || !groups_match(m, s, whole))
        return false;
    if (!add_digits(whole, &out->digits) || !add_digits(fraction, &out->digits)) return false;
    *out = (decimal){negative ? -out->digits : out->digits, (int)fraction.size - exponent};
    return true;
}
