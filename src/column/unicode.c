#include "column/unicode.h"

#include "column/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <strings.h>
#include <wchar.h>
#include <wctype.h>

static locale_t loaded;

static void load_locale(void) {
    loaded = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!loaded) loaded = newlocale(LC_CTYPE_MASK, "C", (locale_t)0); /* needs no memory */
}

static locale_t utf8_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_locale);
    return loaded;
}

static size_t size_of(uint32_t point) { return point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4; }

static size_t encode(uint32_t point, uint8_t *bytes) {
    size_t size = size_of(point);
    for (size_t i = size - 1; i > 0; i--, point >>= 6) bytes[i] = (uint8_t)(0x80 | (point & 0x3f));
    bytes[0] = (uint8_t)(size == 1 ? point : 0xff00U >> size | point);
    return size;
}

void unicode_put(uint32_t point, buffer *out) {
    uint8_t bytes[4];
    buffer_append(out, bytes, encode(point, bytes));
}

uint32_t unicode_upper(uint32_t point) { return towupper_l(point, utf8_locale()); }
uint32_t unicode_lower(uint32_t point) { return towlower_l(point, utf8_locale()); }
bool unicode_is_alphanumeric(uint32_t point) { return iswalnum_l(point, utf8_locale()); }

int unicode_width(uint32_t point) {
    locale_t before = uselocale(utf8_locale());
    int width = wcwidth((wchar_t)point);
    uselocale(before);
    return width;
}

static uint32_t in_case(uint32_t point, letter_case which) {
    if (point < 0x80) return point - (which == UPPER_CASE ? 'a' : 'A') < 26 ? point ^ 0x20 : point;
    uint32_t other = which == UPPER_CASE ? unicode_upper(point) : unicode_lower(point);
    uint32_t back = which == UPPER_CASE ? unicode_lower(other) : unicode_upper(other);
    return back == point && size_of(other) == size_of(point) ? other : point;
}

/* The next character; in text that is not valid, a byte, of which only those of ASCII count. */
static uint32_t take_letter(span *text, bool valid) {
    if (valid) return unicode_take(text);
    uint8_t byte = (uint8_t)*text->data;
    text->data++, text->size--;
    return byte < 0x80 ? byte : 0;
}

bool unicode_has_case(const char *name, letter_case which) {
    span rest = span_of(name);
    for (bool valid = utf8_valid(rest); rest.size;) {
        uint32_t point = take_letter(&rest, valid);
        if (in_case(point, which == UPPER_CASE ? LOWER_CASE : UPPER_CASE) != point) return true;
    }
    return false;
}

void unicode_set_case(char *name, letter_case which) {
    span rest = span_of(name);
    for (bool valid = utf8_valid(rest); rest.size;) {
        uint8_t *at = (uint8_t *)name + (rest.data - name);
        uint32_t point = take_letter(&rest, valid);
        if (point) encode(in_case(point, which), at);
    }
}

int unicode_differ(const char *x, const char *y) {
    if (strcasecmp(x, y) == 0) return 0;
    span left = span_of(x), right = span_of(y);
    if (left.size != right.size || utf8_is_ascii(left) || !utf8_valid(left) || !utf8_valid(right)) return 1;
    while (left.size)
        if (in_case(unicode_take(&left), LOWER_CASE) != in_case(unicode_take(&right), LOWER_CASE)) return 1;
    return 0;
}
