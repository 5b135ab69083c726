/* Each byte is a number: the SDO_GTYPE, the length of SDO_ELEM_INFO, that array, and the ordinates. */
#include "geo/elements.h"
#include "geometry_support.h"

enum { MOST_NUMBERS = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const double etypes[] = {1, 2, 4, 1003, 2003, 1005, 0.5, -1};
    if (size < 2 || size - 2 > MOST_NUMBERS || data[1] > size - 2) return 0;
    double numbers[MOST_NUMBERS];
    size_t ninfo = data[1], count = size - 2;
    for (size_t i = 0; i < count; i++) {
        int8_t n = (int8_t)data[2 + i];
        numbers[i] = i >= ninfo ? n * 2.5 : i % 3 == 1 ? etypes[n & 7] : n;
    }
    SCOPED(arena_free) arena a = {0};
    SCOPED(buffer_free) buffer wkb = {0};
    calve_error err;
    geo_elements e = {2000 + data[0] % 8, numbers, numbers + ninfo, ninfo, count - ninfo, data[0] >= 240};
    if (elements_to_wkb(&e, &a, &wkb, &err) != CALVE_OK) return 0;
    if (wkb_walk(buffer_span(&wkb), NULL, NULL)) abort();
    exercise(buffer_span(&wkb));
    return 0;
}
