/* globe_parts.h: a prepared shape, for the files that make and ask one. */
#pragma once

#include "geo/arc.h"
#include "geo/globe.h"

/* A piece of an edge that runs from `west` to `east` without crossing the antimeridian. A point is inside a polygon if
 * an odd number of its pieces lie due north of it. An edge that visits a pole has a piece along that pole. */
typedef struct {
    double west, east, south, north;
    const arc *arc;  /* NULL along a pole */
    int32_t polygon; /* -1 for a point or a line */
    bool eastward;
} piece;

/* Some consecutive arcs, and a ball that holds them. */
typedef struct {
    size_t first, count;
    vec centre;
    double radius;
} arc_group;

struct globe_shape {
    geo_shape shape;
    arc *arcs;
    size_t narcs;
    arc_group *groups;
    size_t ngroups;
    piece *pieces; /* in the order of the paths */
    size_t npieces;
    geo_box box; /* of the pieces, and of any pole that a polygon holds */
    bool holds_pole;
    /* The pieces that reach into each of the equal strips of longitude across the box. */
    uint32_t *strip_starts, *strip_pieces;
    size_t nstrips;
    double strips_per_degree;
};

#define TOUCHING_DEGREES (TOUCHING_RADIANS / RADIANS_PER_DEGREE)

static inline size_t strip_of(const globe_shape *s, double x) {
    double strip = (x - s->box.min_x) * s->strips_per_degree;
    return (size_t)CLAMP(strip, 0, (double)s->nstrips - 1);
}
