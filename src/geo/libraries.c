#include "geo/libraries.h"

#include "base/dynamic.h"
#include "geo/globe.h"

#include <geodesic.h>

static geos_library geos;
static struct geod_geodesic wgs84;
static __typeof__(geod_init) *init;
static __typeof__(geod_inverse) *inverse;

calve_status geos_load(const geos_library **out, calve_error *err) {
    static const dynamic_symbol symbols[] = {
#define X(name) {#name, (void *)&geos.name},
        GEOS_FUNCTIONS(X)
#undef X
    };
    static dynamic_library library =
        DYNAMIC_LIBRARY("libgeos_c.so.1", "this needs GEOS 3.10 or later", "libgeos-c1v5", symbols);
    *out = &geos;
    return dynamic_load(&library, err);
}

static void describe_wgs84(void) { init(&wgs84, WGS84_RADIUS_METRES, WGS84_FLATTENING); }

calve_status geodesic_metres(geo_point a, geo_point b, double *out, calve_error *err) {
    static const dynamic_symbol symbols[] = {{"geod_init", (void *)&init}, {"geod_inverse", (void *)&inverse}};
    static dynamic_library library =
        DYNAMIC_LIBRARY("libproj.so.25", "distances on the globe need PROJ 9", "libproj25", symbols);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    TRY(dynamic_load(&library, err));
    pthread_once(&once, describe_wgs84);
    inverse(&wgs84, a.y, a.x, b.y, b.x, out, NULL, NULL);
    return CALVE_OK;
}
