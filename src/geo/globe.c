/* globe.c: questions to prepared shapes. */
#include "geo/globe_parts.h"

/* The least and the greatest radius of curvature of the WGS 84 ellipsoid. */
#define LEAST_RADIUS_METRES 6335439.0
#define MOST_RADIUS_METRES 6399594.0
/* Up to here, the straight line between two places tells their distance better than their angle does. */
#define SHORT_METRES 2e6

typedef struct {
    double chord;
    vec on_a, on_b;
} nearest;

static void try_point(const arc *e, vec p, bool point_is_b, nearest *best) {
    vec on_arc = arc_nearest(e, p);
    double chord = vec_chord(on_arc, p);
    if (chord < best->chord) *best = (nearest){chord, point_is_b ? on_arc : p, point_is_b ? p : on_arc};
}

static void try_groups(const arc *a, size_t count_a, const arc *b, size_t count_b, nearest *best) {
    for (const arc *x = a; x < a + count_a; x++) {
        for (const arc *y = b; y < b + count_b; y++) {
            if (arc_crosses(x, y)) best->chord = 0;
            try_point(x, y->from, true, best), try_point(x, y->to, true, best);
            try_point(y, x->from, false, best), try_point(y, x->to, false, best);
        }
    }
}

/* The nearest points of the two outlines, if they are closer than `within`. It stops at the first that touch. */
static nearest outlines_nearest(const globe_shape *a, const globe_shape *b, double within) {
    nearest best = {.chord = within};
    for (const arc_group *x = a->groups; x < a->groups + a->ngroups; x++)
        for (const arc_group *y = b->groups; y < b->groups + b->ngroups; y++)
            if (vec_chord(x->centre, y->centre) < best.chord)
                best = (nearest){vec_chord(x->centre, y->centre), x->centre, y->centre};
    for (const arc_group *x = a->groups; x < a->groups + a->ngroups && best.chord > TOUCHING_RADIANS; x++)
        for (const arc_group *y = b->groups; y < b->groups + b->ngroups; y++)
            if (vec_chord(x->centre, y->centre) - x->radius - y->radius < best.chord)
                try_groups(a->arcs + x->first, x->count, b->arcs + y->first, y->count, &best);
    return best;
}

static nearest outline_nearest(const globe_shape *s, geo_point p, double within) {
    arc point = arc_between(vec_of(p), vec_of(p));
    arc_group group = {0, 1, point.from, 0};
    return outlines_nearest(s, &(globe_shape){.arcs = &point, .groups = &group, .ngroups = 1}, within);
}

bool globe_meets_point(const globe_shape *s, geo_point p) {
    if (p.y < s->box.min_y - TOUCHING_DEGREES || p.y > s->box.max_y + TOUCHING_DEGREES) return false;
    if (fabs(p.y) == 90 && outline_nearest(s, p, 1).chord <= TOUCHING_RADIANS) return true;
    double x = longitude_wrap(p.x);
    if (x < s->box.min_x - TOUCHING_DEGREES || x > s->box.max_x + TOUCHING_DEGREES) return false;
    size_t strip = strip_of(s, x);
    int32_t polygon = -1;
    bool inside = false;
    for (uint32_t i = s->strip_starts[strip]; i < s->strip_starts[strip + 1]; i++) {
        const piece *e = &s->pieces[s->strip_pieces[i]];
        if (p.y > e->north + TOUCHING_DEGREES || x < e->west - TOUCHING_DEGREES || x > e->east + TOUCHING_DEGREES)
            continue;
        if (e->polygon != polygon && inside) return true;
        polygon = e->polygon;
        bool to_the_north = e->arc || e->north > 0;
        if (e->arc && p.y >= e->south - TOUCHING_DEGREES) {
            vec v = vec_of(p);
            double left = vec_dot(e->arc->normal, v);
            if (fabs(left) <= TOUCHING_RADIANS && vec_chord(arc_nearest(e->arc, v), v) <= TOUCHING_RADIANS) return true;
            to_the_north = (left < 0) == e->eastward;
        }
        inside ^= polygon >= 0 && to_the_north && e->west <= x && x < e->east;
    }
    return inside;
}

bool globe_on_border(const globe_shape *s, geo_point p) {
    const double step = 64 * TOUCHING_RADIANS;
    size_t strip = strip_of(s, longitude_wrap(p.x));
    bool at_pole = fabs(p.y) == 90;
    size_t count = at_pole ? s->narcs : s->strip_starts[strip + 1] - s->strip_starts[strip];
    for (size_t i = 0; i < count; i++) {
        const piece *near = at_pole ? NULL : &s->pieces[s->strip_pieces[s->strip_starts[strip] + i]];
        if (near && (p.y < near->south - TOUCHING_DEGREES || p.y > near->north + TOUCHING_DEGREES)) continue;
        const arc *e = near ? near->arc : &s->arcs[i];
        vec v = vec_of(p);
        if (!e || fabs(vec_dot(e->normal, v)) > TOUCHING_RADIANS || vec_chord(arc_nearest(e, v), v) > TOUCHING_RADIANS)
            continue;
        /* Looks to either side of the edge, a little way along it in each direction. */
        for (int corner = 0; corner < 4; corner++) {
            vec along = vec_add(v, vec_cross(e->normal, v), (corner & 1 ? 1024 : -1024) * step);
            if (!globe_meets_point(s, vec_point(vec_add(along, e->normal, corner & 2 ? step : -step)))) return true;
        }
    }
    return false;
}

/* Unless their outlines touch, each path is wholly in the other shape or wholly out of it. */
static bool holds_a_path(const globe_shape *s, const globe_shape *other) {
    for (size_t i = 0; i < other->shape.count; i++)
        if (globe_meets_point(s, other->shape.paths[i].points[0])) return true;
    return false;
}

bool globe_meets(const globe_shape *a, const globe_shape *b) {
    if (a->box.min_y > b->box.max_y + TOUCHING_DEGREES || b->box.min_y > a->box.max_y + TOUCHING_DEGREES) return false;
    return holds_a_path(a, b) || holds_a_path(b, a) ||
           outlines_nearest(a, b, 2 * TOUCHING_RADIANS).chord <= TOUCHING_RADIANS;
}

bool globe_nearest(const globe_shape *a, const globe_shape *b, geo_point *on_a, geo_point *on_b) {
    if (holds_a_path(a, b) || holds_a_path(b, a)) return false;
    nearest best = outlines_nearest(a, b, INFINITY);
    *on_a = vec_point(best.on_a), *on_b = vec_point(best.on_b);
    return best.chord > TOUCHING_RADIANS;
}

bool globe_nearest_to_point(const globe_shape *s, geo_point p, geo_point *on_shape) {
    if (globe_meets_point(s, p)) return false;
    *on_shape = vec_point(outline_nearest(s, p, INFINITY).on_a);
    return true;
}

/* The place on the ellipsoid, in metres, at which the vertical is this. */
static vec on_ellipsoid(vec up) {
    double eccentricity_squared = WGS84_FLATTENING * (2 - WGS84_FLATTENING);
    double radius = WGS84_RADIUS_METRES / sqrt(1 - eccentricity_squared * up.z * up.z);
    return (vec){radius * up.x, radius * up.y, radius * (1 - eccentricity_squared) * up.z};
}

void globe_metres_between(geo_point a, geo_point b, double *least, double *most) {
    vec u = vec_of(a), v = vec_of(b), across = vec_cross(u, v);
    double chord = vec_chord(on_ellipsoid(u), on_ellipsoid(v));
    if (chord < SHORT_METRES) { /* a geodesic bends no more than a circle of the least radius */
        *least = chord, *most = 2 * LEAST_RADIUS_METRES * asin(chord / (2 * LEAST_RADIUS_METRES));
    } else {
        double angle = atan2(sqrt(vec_dot(across, across)), vec_dot(u, v));
        *least = angle * LEAST_RADIUS_METRES, *most = angle * MOST_RADIUS_METRES;
    }
    *least = MAX(*least - TOUCHING_RADIANS * MOST_RADIUS_METRES, 0), *most += TOUCHING_RADIANS * MOST_RADIUS_METRES;
}

/* Adds the box, widened, in one part or two. */
static size_t add_box(geo_box b, double widening, geo_box *out) {
    if (geo_box_is_empty(&b)) return 0;
    b.min_x -= widening, b.max_x += widening;
    if (b.max_x - b.min_x >= 360 || (b.min_x <= -180 && b.max_x >= 180))
        return *out = (geo_box){-180, b.min_y, 180, b.max_y}, 1;
    out[0] = (geo_box){MAX(b.min_x, -180), b.min_y, MIN(b.max_x, 180), b.max_y};
    out[1] = b.min_x <= -180 ? (geo_box){b.min_x + 360, b.min_y, 180, b.max_y}
                             : (geo_box){-180, b.min_y, b.max_x - 360, b.max_y};
    return geo_box_is_empty(&out[1]) ? 1 : 2;
}

size_t globe_boxes(const globe_shape *s, double metres, geo_box out[GLOBE_MOST_BOXES]) {
    if (s->npieces == 0) return 0;
    double reach = metres / LEAST_RADIUS_METRES + 4 * TOUCHING_RADIANS;
    double south = s->box.min_y - reach / RADIANS_PER_DEGREE, north = s->box.max_y + reach / RADIANS_PER_DEGREE;
    geo_box whole = {-180, MAX(south, -90), 180, MIN(north, 90)};
    if (s->holds_pole || south <= -90 || north >= 90) return *out = whole, 1;
    double widening =
        asin(MIN(sin(reach) / cos(MAX(-s->box.min_y, s->box.max_y) * RADIANS_PER_DEGREE), 1)) / RADIANS_PER_DEGREE;
    /* A shape on both sides of the antimeridian gets a box for each. */
    geo_box sides[2] = {GEO_BOX_EMPTY, GEO_BOX_EMPTY};
    for (const piece *p = s->pieces; p < s->pieces + s->npieces; p++)
        geo_box_add(&sides[s->box.max_x - s->box.min_x > 180 && p->west + p->east > 0],
                    &(geo_box){p->west, whole.min_y, p->east, whole.max_y});
    size_t count = add_box(sides[0], widening, out);
    return count + add_box(sides[1], widening, out + count);
}

size_t globe_point_boxes(geo_point p, double metres, geo_box out[GLOBE_MOST_BOXES]) {
    double x = longitude_wrap(p.x);
    piece only = {.west = x, .east = x};
    return globe_boxes(&(globe_shape){.pieces = &only, .npieces = 1, .box = {x, p.y, x, p.y}}, metres, out);
}
