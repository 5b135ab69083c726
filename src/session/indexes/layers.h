/* layers.h: USER_SDO_GEOM_METADATA. A row is kept with its column, in the table property calve.geometry-metadata.<id>:
 *
 *   {"srid": 4326, "dimensions": [{"name": "x", "lower": -180, "upper": 180, "tolerance": 0.005}, ...]} */
#pragma once

#include "index/definition.h"
#include "session/action.h"

#define LAYER_PROPERTY "calve.geometry-metadata"
#define LAYER_VIEW "user_sdo_geom_metadata"

enum { LAYER_LEAST_DIMENSIONS = 2, LAYER_MOST_DIMENSIONS = 4 };

typedef struct {
    const char *name; /* may be NULL */
    double lower, upper, tolerance;
} layer_dimension;

typedef struct {
    int32_t srid; /* 0 for none */
    size_t count; /* 0 for a column that is not registered */
    layer_dimension dimensions[LAYER_MOST_DIMENSIONS];
} geometry_layer;

/* layers.c */

FALLIBLE layer_read(const table *t, const field *f, arena *a, geometry_layer *out, calve_error *err);
/* NULL removes the column's row. */
FALLIBLE layer_store(table *t, const field *f, const geometry_layer *layer, calve_error *err);
/* ORA-13365 unless the SRID suits the column. */
FALLIBLE layer_check_srid(const field *f, const geometry_layer *layer, calve_error *err);
/* Where the coordinates of an index's column may lie, tolerance included. NULL if it is not registered. */
FALLIBLE layer_extent(const table *t, const index_definition *d, arena *a, const geo_box **out, calve_error *err);

/* layer_changes.c */

bool layer_is_target(const sql_statement *statement);
FALLIBLE bind_layer_change(action *p, const sql_statement *statement, calve_error *err);
