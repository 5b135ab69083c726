#include "column/real.h"

#include <charconv>
#include <fast_float/fast_float.h>

template <typename T> static bool parse(const char *text, size_t size, double *out) {
    T v = 0;
    auto result = fast_float::from_chars(text, text + size, v);
    *out = v;
    return result.ec != std::errc::invalid_argument && result.ptr == text + size;
}

bool real_parse(const char *text, size_t size, bool single, double *out) {
    return single ? parse<float>(text, size, out) : parse<double>(text, size, out);
}

size_t real_shortest(double v, bool single, bool plain, char out[REAL_MAX_CHARS]) {
    auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
    char *end = out + REAL_MAX_CHARS;
    return (single ? std::to_chars(out, end, static_cast<float>(v), format) : std::to_chars(out, end, v, format)).ptr -
           out;
}
