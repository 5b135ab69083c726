/* arc.h: points and shortest arcs on the unit sphere. Angles are in radians, and coordinates in degrees. */
#pragma once

#include "geo/shape.h"

#include <math.h>

#define RADIANS_PER_DEGREE (M_PI / 180)
/* Closer than this, about six micrometres on the Earth, two things touch. */
#define TOUCHING_RADIANS 1e-12

typedef struct {
    double x, y, z;
} vec;

static inline double vec_dot(vec a, vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline vec vec_cross(vec a, vec b) {
    return (vec){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
static inline vec vec_add(vec a, vec b, double times) {
    return (vec){a.x + times * b.x, a.y + times * b.y, a.z + times * b.z};
}
/* The straight distance between two points, which orders as their angle does. */
static inline double vec_chord(vec a, vec b) { return sqrt(vec_dot(vec_add(a, b, -1), vec_add(a, b, -1))); }

/* Zero stays zero. */
static inline vec vec_unit(vec v) {
    double length = sqrt(vec_dot(v, v));
    return length > 0 ? vec_add((vec){0}, v, 1 / length) : v;
}

/* From -180 up to, but not including, 180. */
static inline double longitude_wrap(double x) { return x >= -180 && x < 180 ? x : x - 360 * floor((x + 180) / 360); }

/* Every name of a place gives the same bits. */
static inline vec vec_of(geo_point p) {
    if (fabs(p.y) == 90) return (vec){0, 0, p.y / 90};
    double lon = longitude_wrap(p.x) * RADIANS_PER_DEGREE, lat = p.y * RADIANS_PER_DEGREE;
    return (vec){cos(lat) * cos(lon), cos(lat) * sin(lon), sin(lat)};
}

static inline geo_point vec_point(vec v) {
    return (geo_point){atan2(v.y, v.x) / RADIANS_PER_DEGREE, atan2(v.z, hypot(v.x, v.y)) / RADIANS_PER_DEGREE};
}

typedef struct {
    vec from, to;
    vec normal; /* of its plane, of unit length; zero where the arc is one point */
} arc;

/* The sum and the difference keep the normal accurate when the ends are close. */
static inline arc arc_between(vec from, vec to) {
    return (arc){from, to, vec_unit(vec_cross(vec_add(from, to, 1), vec_add(to, from, -1)))};
}

/* Whether the point lies beside the arc, rather than beyond one of its ends. */
static inline bool arc_spans(const arc *e, vec p) {
    return vec_dot(vec_cross(e->normal, e->from), vec_add(p, e->from, -1)) > 0 &&
           vec_dot(vec_cross(e->normal, e->to), vec_add(p, e->to, -1)) < 0;
}

static inline vec arc_nearest(const arc *e, vec p) {
    if (arc_spans(e, p)) return vec_unit(vec_add(p, e->normal, -vec_dot(p, e->normal)));
    return vec_chord(p, e->from) <= vec_chord(p, e->to) ? e->from : e->to;
}

/* Whether each passes through the other at a point that is no end. */
static inline bool arc_crosses(const arc *a, const arc *b) {
    double b_from = vec_dot(a->normal, b->from), b_to = vec_dot(a->normal, b->to);
    double a_from = vec_dot(b->normal, a->from), a_to = vec_dot(b->normal, a->to);
    if (MIN(MIN(fabs(b_from), fabs(b_to)), MIN(fabs(a_from), fabs(a_to))) < TOUCHING_RADIANS / 16) return false;
    /* The third sign tells this meeting of their circles from the one on the far side. */
    return (b_from > 0) != (b_to > 0) && (a_from > 0) != (a_to > 0) && (b_from > 0) == (a_to > 0);
}
