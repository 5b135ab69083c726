/* elements.h: Oracle's form of a geometry, SDO_GTYPE with SDO_ELEM_INFO and SDO_ORDINATES. */
#pragma once

#include "geo/shape.h"

typedef struct {
    double gtype;
    const double *info, *ordinates;
    size_t ninfo, nordinates;
    bool geodetic;
} geo_elements;

/* Appends the WKB. What is malformed or curved is CALVE_EDATA, with Oracle's number. */
FALLIBLE elements_to_wkb(const geo_elements *e, arena *a, buffer *out, calve_error *err);

/* The SDO_GTYPE of checked WKB. */
int elements_gtype(span wkb);
