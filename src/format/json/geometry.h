/* geometry.h: the geometries of GeoJSON (RFC 7946). */
#pragma once

#include "column/wkb.h"
#include "format/json/lex.h"

enum { GEOJSON_SRID = 4326 };

extern const char *const geojson_kinds[WKB_COLLECTION + 1];

bool geojson_is_feature(json_item item);

/* The SRID that a `crs` member of the older GeoJSON names, or 0 if it names none that is known. */
int32_t geojson_srid(json_item crs);

/* Appends the WKB of a valid item that is a geometry or a feature. Gives NULL, or what is wrong. */
MUST_USE const char *geojson_read(json_item item, buffer *wkb);
