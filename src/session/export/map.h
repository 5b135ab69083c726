/* map.h: how many rows lie in each cell of a grid. See "Maps" in calve.h. */
#pragma once

#include "session/session.h"

/* `select` gives one column, of geometries, and runs twice: for their extent, and then to count. */
FALLIBLE map_count(session *s, const sql_statement *select, const calve_map_options *options, arena *a, calve_map *out,
                   calve_error *err);
