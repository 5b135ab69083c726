/* plane.h: the questions that GEOS answers. No geometry here is empty. */
#pragma once

#include "geo/geometry.h"

FALLIBLE plane_meets(geo_worker *w, const geometry *a, const geometry *b, bool *out, calve_error *err);
/* For a point that meets a geometry of polygons. */
FALLIBLE plane_on_border(geo_worker *w, const geometry *area, const geometry *point, bool *out, calve_error *err);
FALLIBLE plane_distance(geo_worker *w, const geometry *a, const geometry *b, double *out, calve_error *err);
/* Polygons of one shape that share an edge count as one. */
FALLIBLE plane_relate(geo_worker *w, const geo_shape pair[2], geo_relation *out, calve_error *err);
