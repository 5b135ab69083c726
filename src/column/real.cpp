#include "column/real.h"

#include <charconv>
#include <fast_float/fast_float.h>
#include <limits>

template <typename T> static bool parse(const char *text, size_t size, double *out) {
    T v = 0;
    auto result = fast_float::from_chars(text, text + size, v);
    *out = v;
    return result.ec != std::errc::invalid_argument && result.ptr == text + size;
}

bool real_parse(const char *text, size_t size, bool single, double *out) {
    return single ? parse<float>(text, size, out) : parse<double>(text, size, out);
}

template <typename T> static void nearest(const real_digits *numbers, size_t count, double *out) {
    using format = fast_float::binary_format<T>;
    static const double signs[] = {1, -1};
    for (size_t i = 0; i < count; i++) {
        real_digits n = numbers[i];
        auto found = fast_float::compute_float<format>(n.exponent, n.digits);
        T size;
        fast_float::to_float(false, found, size);
        bool sure = found.power2 >= 0 && found.power2 < format::infinite_power() && (size != 0 || !n.digits);
        out[i] = sure ? size * signs[n.negative] : std::numeric_limits<double>::quiet_NaN();
    }
}

void real_nearest(const real_digits *numbers, size_t count, bool single, double *out) {
    (single ? nearest<float> : nearest<double>)(numbers, count, out);
}

size_t real_shortest(double v, bool single, bool plain, char out[REAL_MAX_CHARS]) {
    auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
    char *end = out + REAL_MAX_CHARS;
    return (single ? std::to_chars(out, end, static_cast<float>(v), format) : std::to_chars(out, end, v, format)).ptr -
           out;
}
