/* geojson.h: geometries as RFC 7946 writes them. Both functions append, and give NULL or what is wrong. */
#pragma once

#include "base/buffer.h"

/* Reads a geometry, or a feature's. The WKB is still to be checked. */
MUST_USE const char *geojson_to_wkb(span text, buffer *wkb);
/* Measures are left out. */
MUST_USE const char *geojson_from_wkb(span wkb, buffer *text);
