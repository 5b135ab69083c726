#include "geo/libraries.h"

#include "geo/globe.h"

#include <dlfcn.h>
#include <geodesic.h>
#include <pthread.h>
#include <stdio.h>

typedef struct {
    void *handle;
    char problem[200]; /* empty if all is well */
} library;

static library geos_file, proj_file;
static geos_library geos;
static struct geod_geodesic wgs84;
static __typeof__(geod_inverse) *inverse;

/* `function` is the address of a pointer to a function. */
static void find(library *l, const char *name, void *function) {
    void *symbol = l->handle ? dlsym(l->handle, name) : NULL;
    if (!symbol && !*l->problem) snprintf(l->problem, sizeof l->problem, "%s", dlerror());
    memcpy(function, &symbol, sizeof symbol);
}

static void open_geos(void) {
    geos_file.handle = dlopen("libgeos_c.so.1", RTLD_LAZY | RTLD_LOCAL);
#define X(name) find(&geos_file, #name, (void *)&geos.name);
    GEOS_FUNCTIONS(X)
#undef X
}

static void open_proj(void) {
    __typeof__(geod_init) *init;
    proj_file.handle = dlopen("libproj.so.25", RTLD_LAZY | RTLD_LOCAL);
    find(&proj_file, "geod_init", (void *)&init);
    find(&proj_file, "geod_inverse", (void *)&inverse);
    if (init) init(&wgs84, WGS84_RADIUS_METRES, WGS84_FLATTENING);
}

calve_status geos_load(const geos_library **out, calve_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_geos);
    *out = &geos;
    return *geos_file.problem ? error_set(err, CALVE_EIO, "this needs GEOS 3.10 or later: %s", geos_file.problem)
                              : CALVE_OK;
}

calve_status geodesic_metres(geo_point a, geo_point b, double *out, calve_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_proj);
    if (*proj_file.problem)
        return error_set(err, CALVE_EIO, "distances on the globe need PROJ 9: %s", proj_file.problem);
    inverse(&wgs84, a.y, a.x, b.y, b.x, out, NULL, NULL);
    return CALVE_OK;
}
