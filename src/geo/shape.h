/* shape.h: a geometry as lists of points, which is all that bounds, distances and containment need. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Fills the `err` in scope with bad data and Oracle's number for it. */
#define GEO_REFUSE(oracle_number, ...)                                                                                 \
    (error_fill(err, CALVE_EDATA, __VA_ARGS__), err->number = (oracle_number), CALVE_EDATA)

typedef struct {
    double x, y;
} geo_point;

/* A shell starts a polygon, and its holes follow. A ring's last point repeats its first. */
typedef enum { PATH_POINT, PATH_LINE, PATH_SHELL, PATH_HOLE } path_kind;

typedef struct {
    path_kind kind;
    geo_point *points; /* at least one, all finite */
    size_t count;
} geo_path;

/* An empty geometry has no path. */
typedef struct {
    geo_path *paths;
    size_t count;
} geo_shape;

/* Reads ISO WKB of either byte order. Z and M are left out. Bad bytes are CALVE_EDATA. */
FALLIBLE shape_from_wkb(span wkb, arena *a, geo_shape *out, calve_error *err);

/* Appends it as the simplest kind that holds it, but as a collection or multi-geometry if `several` is set. */
void shape_to_wkb(const geo_shape *shape, bool several, buffer *out);

/* Adds a path, which borrows its points. False when memory runs out. */
MUST_USE bool shape_add(geo_shape *shape, geo_path path, arena *a);
