#include "column/unicode.h"

#include <locale.h>
#include <pthread.h>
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

void unicode_put(uint32_t point, buffer *out) {
    uint8_t bytes[4];
    size_t size = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, point >>= 6) bytes[i] = (uint8_t)(0x80 | (point & 0x3f));
    bytes[0] = (uint8_t)(size == 1 ? point : 0xff00U >> size | point);
    buffer_append(out, bytes, size);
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
