/* The input is tried as WKB, as text for a geometry column, and as GeoJSON. */
#include "geometry_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const datatype type = {.kind = TYPE_BINARY, .geometry = true, .srid = 4326};
    SCOPED(arena_free) arena a = {0};
    SCOPED(buffer_free) buffer wkb = {0};
    span input = {(const char *)data, size};
    exercise(input);
    for (int is_text = 0; is_text < 2; is_text++)
        if (!geometry_read(input, is_text, 0, &type, &a, &wkb)) exercise(buffer_span(&wkb));
    buffer_clear(&wkb);
    if (!geojson_to_wkb(input, &wkb)) exercise(buffer_span(&wkb));
    return 0;
}
