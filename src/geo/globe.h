/* globe.h: shapes in longitude and latitude, as SRID 4326 means them. An edge is the shorter arc of a great circle, and
 * a ring encloses the smaller of its two sides, whichever way it runs. A prepared shape serves any number of threads.
 */
#pragma once

#include "geo/box.h"
#include "geo/shape.h"

#define WGS84_RADIUS_METRES 6378137.0
#define WGS84_FLATTENING (1 / 298.257223563)

typedef struct globe_shape globe_shape;

/* CALVE_EDATA for a latitude past a pole, or an edge between opposite points. */
FALLIBLE globe_prepare(const geo_shape *shape, arena *a, const globe_shape **out, calve_error *err);

/* Whether the point is in the shape or on it. It takes a few comparisons unless the point is near an edge. */
bool globe_meets_point(const globe_shape *s, geo_point p);
bool globe_meets(const globe_shape *a, const globe_shape *b);

/* For a point that meets a shape of polygons: whether the outside is next to it. A seam between two is no border. */
bool globe_on_border(const globe_shape *s, geo_point p);

/* The nearest two points, one on each. False if the shapes meet. Neither may be empty. */
bool globe_nearest(const globe_shape *a, const globe_shape *b, geo_point *on_a, geo_point *on_b);
bool globe_nearest_to_point(const globe_shape *s, geo_point p, geo_point *on_shape);

/* Bounds on the metres between two points on the WGS 84 ellipsoid, at most 1% apart, and a millimetre for ten
 * kilometres. */
void globe_metres_between(geo_point a, geo_point b, double *least, double *most);

/* Boxes within ±180 and ±90 that cover all that lies within so many metres of the shape, under both names of the
 * antimeridian. Gives their number: none for an empty shape. */
enum { GLOBE_MOST_BOXES = 4 };
size_t globe_boxes(const globe_shape *s, double metres, geo_box out[GLOBE_MOST_BOXES]);
size_t globe_point_boxes(geo_point p, double metres, geo_box out[GLOBE_MOST_BOXES]);

/* Lays two shapes out in a plane so that they lie to each other as they do on the globe. */
FALLIBLE globe_flatten(const globe_shape *const pair[2], arena *a, geo_shape out[2], calve_error *err);
