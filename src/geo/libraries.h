/* libraries.h: GEOS and PROJ, each loaded when it is first needed, so that a plain load starts without them. */
#pragma once

#include "geo/shape.h"

#define GEOS_USE_ONLY_R_API
#include <geos_c.h>

/* clang-format off */
#define GEOS_FUNCTIONS(X) \
    X(GEOS_init_r) \
    X(GEOS_finish_r) \
    X(GEOSContext_setErrorMessageHandler_r) \
    X(GEOSFree_r) \
    X(GEOSGeomFromWKB_buf_r) \
    X(GEOSGeom_createPointFromXY_r) \
    X(GEOSGeom_destroy_r) \
    X(GEOSPrepare_r) \
    X(GEOSPreparedGeom_destroy_r) \
    X(GEOSPreparedIntersects_r) \
    X(GEOSPreparedContainsProperly_r) \
    X(GEOSDistance_r) \
    X(GEOSRelate_r) \
    X(GEOSisValid_r) \
    X(GEOSMakeValidParams_create_r) \
    X(GEOSMakeValidParams_destroy_r) \
    X(GEOSMakeValidParams_setMethod_r) \
    X(GEOSMakeValidParams_setKeepCollapsed_r) \
    X(GEOSMakeValidWithParams_r)
/* clang-format on */

typedef struct {
#define X(name) __typeof__(name) *name;
    GEOS_FUNCTIONS(X)
#undef X
} geos_library;

FALLIBLE geos_load(const geos_library **out, calve_error *err);

/* The length of the shortest way between two places on the WGS 84 ellipsoid. */
FALLIBLE geodesic_metres(geo_point a, geo_point b, double *out, calve_error *err);
