#include "column/spelling.h"

#include "column/ascii.h"
#include "column/number.h"
#include "column/unicode.h"
#include "column/utf8.h"

/* The size of the no-break, narrow no-break or thin space that the text starts with, or 0. */
static size_t wide_space(const char *at, size_t size) {
    if (size >= 2 && !memcmp(at, "\u00a0", 2)) return 2;
    return size >= 3 && (!memcmp(at, "\u202f", 3) || !memcmp(at, "\u2009", 3)) ? 3 : 0;
}

span spelling_trim(const text_spelling *s, span text) {
    for (;;) {
        text = ascii_trim(text);
        if (!s->loose || text.size < 2) return text;
        size_t front = wide_space(text.data, text.size);
        if (front)
            span_skip(&text, front);
        else if (wide_space(text.data + text.size - 2, 2))
            text.size -= 2;
        else
            return text;
    }
}

/* The size of the thousands mark that the text, which is not empty, starts with, or 0. */
static size_t thousands_mark(decimal_mark mark, span text) {
    char c = text.data[0];
    if (c == ',' || c == '.') return mark == (c == ',' ? MARK_POINT : MARK_COMMA);
    if (c == ' ' || c == '\'') return 1;
    return text.size >= 3 && !memcmp(text.data, "\u2019", 3) ? 3 : wide_space(text.data, text.size);
}

ALWAYS_INLINE size_t copy_digits(span *text, char **to) {
    const char *from = text->data;
    char *out = *to;
    size_t count = 0, size = text->size;
    for (; count < size && ascii_is_digit(from[count]); count++) out[count] = from[count];
    span_skip(text, count);
    *to += count;
    return count;
}

/* After the first `lead` digits. Every group has three digits, and the same mark before it. */
static bool copy_groups(span *text, size_t mark_size, size_t lead, char **to, respelled *out) {
    const char *mark = text->data;
    size_t groups = 0;
    if (lead < 1 || lead > 3 || *(*to - lead) == '0') return false;
    for (; text->size > mark_size && !memcmp(text->data, mark, mark_size); groups++) {
        span_skip(text, mark_size);
        if (copy_digits(text, to) != 3) return false;
    }
    out->grouped = true;
    out->doubtful = *mark == ' ' || (*mark == '.' && groups == 3) || (strchr(".,", *mark) && groups > 1 && lead == 3);
    return true;
}

ALWAYS_INLINE char take_sign(span *text, respelled *out) {
    char first = text->data[0], last = text->data[text->size - 1];
    if (first == '-' || first == '+') return span_skip(text, 1), first;
    if (text->size > 3 && !memcmp(text->data, "\u2212", 3)) return span_skip(text, 3), '-';
    if (first == '(' ? last != ')' : last != '-') return 0;
    span_skip(text, first == '(');
    text->size--;
    out->code = true;
    return '-';
}

static bool copy_exponent(span *text, char **to) {
    if (!ascii_take_word(text, "e")) return false;
    *(*to)++ = 'e';
    if (ascii_take(text, '-') || ascii_take(text, '+')) *(*to)++ = text->data[-1];
    return copy_digits(text, to) && !text->size;
}

size_t spelling_currency_size(span text) {
    if (text.size && *text.data == '$') return 1;
    const uint8_t *b = (const uint8_t *)text.data;
    if (text.size >= 2 && b[0] == 0xc2 && (b[1] == 0xa3 || b[1] == 0xa5)) return 2;
    bool in_block = text.size >= 3 && b[0] == 0xe2 && b[1] == 0x82 && b[2] >= 0xa0 && b[2] <= 0xbf; /* U+20A0 on */
    return in_block || (text.size >= 3 && !memcmp(b, "\uffe5", 3)) ? 3 : 0;
}

/* The ASCII twin of a full-width digit, sign or mark that the text starts with, or 0. */
static char narrow_twin(span text) {
    const uint8_t *b = (const uint8_t *)text.data;
    bool wide = text.size >= 3 && b[0] == 0xef && b[1] == 0xbc && b[2] >= 0x8b && b[2] <= 0x99;
    return wide ? (char)(b[2] - 0x60) : '\0';
}

static bool has_digit(span text) {
    for (size_t i = 0; i < text.size; i++)
        if (ascii_is_digit(text.data[i]) || narrow_twin((span){text.data + i, text.size - i})) return true;
    return false;
}

/* Copies the text with narrow digits, and without one currency sign before or after them or the spaces beside it. */
static span undress(span text, char *to, uint32_t *currency) {
    static const text_spelling loose = {.loose = true};
    span made = {to, 0};
    while (text.size) {
        char twin = narrow_twin(text);
        size_t sign = *currency ? 0 : spelling_currency_size(text);
        if (sign && !(has_digit(made) && has_digit(text))) {
            *currency = unicode_take(&text);
            made.size = made.size ? spelling_trim(&loose, made).size : 0, text = spelling_trim(&loose, text);
        } else {
            to[made.size++] = twin ? twin : *text.data;
            span_skip(&text, twin ? 3 : 1);
        }
    }
    return made;
}

static bool respell(decimal_mark mark, span text, respelled *out) {
    out->grouped = out->has_fraction = out->code = out->doubtful = false;
    if (!text.size) return false;
    char *to = out->chars, sign = take_sign(&text, out);
    if (sign) *to++ = sign;
    size_t digits = copy_digits(&text, &to), mark_size = text.size ? thousands_mark(mark, text) : 0;
    if (mark_size && !copy_groups(&text, mark_size, digits, &to, out)) return false;
    if (mark != MARK_UNKNOWN && ascii_take(&text, mark == MARK_COMMA ? ',' : '.')) {
        *to++ = '.';
        digits += copy_digits(&text, &to);
        out->has_fraction = true;
        out->code = out->doubtful = false;
    }
    if (!digits || (text.size && !copy_exponent(&text, &to))) return false;
    out->text = (span){out->chars, (size_t)(to - out->chars)};
    return true;
}

bool spelling_number(decimal_mark mark, span text, respelled *out) {
    out->currency = 0;
    if (text.size > RESPELLED_CHARS) return false;
    if (respell(mark, text, out)) return true;
    if (!text.size || ascii_is_letter(*text.data)) return false;
    char plain[RESPELLED_CHARS];
    span undressed = undress(text, plain, &out->currency);
    if (undressed.size == text.size || !respell(mark, undressed, out)) return false;
    if (out->currency) out->code = out->doubtful = false;
    return true;
}

uint32_t spelling_currency_of(span text) {
    respelled n;
    if (text.size && ascii_is_digit(*text.data) && ascii_is_digit(text.data[text.size - 1])) return 0;
    if (!memchr(text.data, '$', text.size) && utf8_is_ascii(text)) return 0;
    text = spelling_trim(&(text_spelling){.loose = true}, text);
    return spelling_number(MARK_POINT, text, &n) || spelling_number(MARK_COMMA, text, &n) ? n.currency : 0;
}

bool spelling_plain_number(const text_spelling *s, span text, respelled *out) {
    if (spelling_loose_number(s, text, out)) return true;
    out->text = text;
    out->code = out->doubtful = false;
    return !spelling_doubts_points(s) || !memchr(text.data, '.', text.size);
}

static spelling_clue comma_clue(const respelled *n) {
    const char *point = memchr(n->text.data, '.', n->text.size), *end = n->text.data + n->text.size;
    bool no_list = point && (n->grouped || n->chars[0] == '-' || (end - point > 2 && point[1] == '0'));
    return no_list ? CLUE_COMMA : CLUE_MAYBE_COMMA;
}

/* The clue of 12, 1.5 or 2024-01-31 at less cost, or CLUE_NONE for any other kind of value. */
static spelling_clue common_clue(span text) {
    span rest = text;
    ascii_take(&rest, '-');
    if (!ascii_take_digits(&rest).size || text.size > RESPELLED_CHARS) return CLUE_NONE;
    if (!rest.size) return CLUE_NUMBER;
    if (!ascii_is_digit(text.data[text.size - 1])) return CLUE_NONE;
    if (*rest.data == '-') return spelling_date_clue(text);
    size_t places = ascii_take(&rest, '.') ? ascii_take_digits(&rest).size : 0;
    return !rest.size && places != 3 ? CLUE_POINT : CLUE_NONE;
}

spelling_clue spelling_clue_of(span text) {
    spelling_clue common = common_clue(text);
    if (common != CLUE_NONE) return common;
    text = spelling_trim(&(text_spelling){.loose = true}, text);
    if (!text.size) return CLUE_NONE;
    respelled pointed, comma;
    bool as_point = spelling_number(MARK_POINT, text, &pointed);
    if (as_point && !pointed.grouped && !pointed.has_fraction) return CLUE_NUMBER;
    bool as_comma = spelling_number(MARK_COMMA, text, &comma);
    if (as_point && as_comma)
        return pointed.has_fraction ? CLUE_OPEN_POINT : comma.has_fraction ? CLUE_OPEN_COMMA : CLUE_NUMBER;
    if (as_point || as_comma) return as_point ? CLUE_POINT : comma_clue(&comma);
    return number_is_special(text) ? CLUE_NUMBER : spelling_date_clue(text);
}
