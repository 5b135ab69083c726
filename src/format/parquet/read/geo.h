/* geo.h: GeoParquet's description of columns, and reference systems as SRIDs. */
#pragma once

#include "format/parquet/read/schema.h"

/* Of a name such as EPSG:3857, of PROJJSON, or of nothing, which means WGS 84. 0 for a system with no number. */
int32_t crs_srid(span crs);

/* The same of a JSON string or object. 0 for anything else. */
struct json_t;
int32_t crs_srid_of_json(const struct json_t *crs);

/* Makes geometries of the columns that the footer's `geo` key describes. Other text under that key changes nothing. */
FALLIBLE geo_key_apply(span text, file_schema *s, calve_error *err);
