/* globe_prepare.c: a shape's edges as arcs, and as pieces in strips of longitude. */
#include "geo/globe_parts.h"

enum { GROUP_ARCS = 16, MOST_STRIPS = 32768, MOST_STRIPS_EACH = 32 };

typedef struct {
    globe_shape *shape;
    arena *arena;
    int32_t polygon;
    double area; /* signed, between the ring so far and the south pole */
    double turn; /* degrees of longitude that the ring has gone east */
    bool failed;
} builder;

static void add_piece(builder *b, piece p) {
    piece *slot = ARENA_PUSH(b->arena, b->shape->pieces, b->shape->npieces);
    b->failed |= !slot;
    p.polygon = b->polygon;
    if (slot) *slot = p;
    geo_box_add(&b->shape->box, &(geo_box){p.west, p.south, p.east, p.north});
}

/* Adds the way from one longitude to another, the short way round, in one piece or two. */
static void add_way(builder *b, double from, double to, piece p) {
    from = longitude_wrap(from), to = longitude_wrap(to);
    double step = longitude_wrap(to - from);
    b->turn += step;
    b->area += step * RADIANS_PER_DEGREE;
    p.eastward = step > 0;
    p.west = p.eastward ? from : to, p.east = p.eastward ? to : from;
    if (p.west > p.east) {
        add_piece(b, (piece){p.west, 180, p.south, p.north, p.arc, 0, p.eastward});
        p.west = -180;
    }
    add_piece(b, p);
    if (p.west == -180 && from == to) add_piece(b, (piece){180, 180, p.south, p.north, p.arc, 0, false});
}

static void add_along_pole(builder *b, double from, double to, double pole) {
    b->area += longitude_wrap(longitude_wrap(to) - longitude_wrap(from)) * RADIANS_PER_DEGREE * (pole / 90);
    add_way(b, from, to, (piece){.south = pole, .north = pole});
}

static void add_edge(builder *b, geo_point from, geo_point to, const arc *e) {
    piece p = {.south = MIN(from.y, to.y), .north = MAX(from.y, to.y), .arc = e};
    double step = longitude_wrap(longitude_wrap(to.x) - longitude_wrap(from.x));
    if (fabs(from.y) == 90 || fabs(to.y) == 90 || step == -180) { /* up one meridian to a pole, and down another */
        double pole = fabs(from.y) == 90 ? from.y : fabs(to.y) == 90 ? to.y : from.y + to.y > 0 ? 90 : -90;
        add_way(b, from.x, from.x, (piece){.south = MIN(from.y, pole), .north = MAX(from.y, pole), .arc = e});
        add_along_pole(b, from.x, to.x, pole);
        add_way(b, to.x, to.x, (piece){.south = MIN(to.y, pole), .north = MAX(to.y, pole), .arc = e});
        return;
    }
    /* An arc bulges towards a pole that lies beside it. */
    double highest = atan2(hypot(e->normal.x, e->normal.y), fabs(e->normal.z)) / RADIANS_PER_DEGREE;
    if (arc_spans(e, vec_unit(vec_add((vec){0, 0, 1}, e->normal, -e->normal.z)))) p.north = MAX(p.north, highest);
    if (arc_spans(e, vec_unit(vec_add((vec){0, 0, -1}, e->normal, e->normal.z)))) p.south = MIN(p.south, -highest);
    double half_from = tan(from.y * RADIANS_PER_DEGREE / 2), half_to = tan(to.y * RADIANS_PER_DEGREE / 2);
    b->area += 2 * atan2(tan(step * RADIANS_PER_DEGREE / 2) * (half_from + half_to), 1 + half_from * half_to);
    add_way(b, from.x, to.x, p);
}

/* Counting pieces to the north finds the side of a ring that lacks the north pole. If that is the larger side, a piece
 * all round that pole turns the count over. */
static void close_ring(builder *b) {
    bool holds_north = fabs(b->area) > 2 * M_PI, encircles = fabs(b->turn) > 180;
    if (holds_north) add_piece(b, (piece){.west = -180, .east = 180, .south = 90, .north = 90});
    if (holds_north != encircles) geo_box_add(&b->shape->box, &(geo_box){-180, -90, 180, -90});
    b->shape->holds_pole |= holds_north || encircles;
}

static calve_status add_path(builder *b, const geo_path *path, calve_error *err) {
    for (size_t i = 0; i < path->count; i++)
        if (fabs(path->points[i].y) > 90)
            return error_set(err, CALVE_EDATA, "a geometry has the latitude %g", path->points[i].y);
    b->area = b->turn = 0;
    vec from = vec_of(path->points[0]);
    for (size_t i = path->count > 1; i < path->count; i++) {
        arc *e = &b->shape->arcs[b->shape->narcs++];
        *e = arc_between(from, vec_of(path->points[i]));
        if (vec_chord(e->from, vec_add((vec){0}, e->to, -1)) < TOUCHING_RADIANS)
            return error_set(err, CALVE_EDATA,
                             "an edge of a geometry joins opposite points of the globe; add a point between them");
        add_edge(b, path->points[i - (i > 0)], path->points[i], e);
        from = e->to;
    }
    if (path->kind >= PATH_SHELL) close_ring(b);
    TRY_ALLOC(!b->failed);
    return CALVE_OK;
}

static bool group_arcs(globe_shape *s, arena *a) {
    s->ngroups = (s->narcs + GROUP_ARCS - 1) / GROUP_ARCS;
    s->groups = ARENA_NEW(a, arc_group, s->ngroups);
    for (size_t i = 0; s->groups && i < s->ngroups; i++) {
        arc_group *g = &s->groups[i];
        g->first = i * GROUP_ARCS, g->count = MIN(s->narcs - g->first, GROUP_ARCS);
        g->centre = s->arcs[g->first + g->count / 2].from;
        for (const arc *e = s->arcs + g->first; e < s->arcs + g->first + g->count; e++)
            g->radius = MAX(g->radius, vec_chord(g->centre, e->from) + vec_chord(e->from, e->to));
    }
    return s->groups != NULL;
}

static bool fill_strips(globe_shape *s, arena *a) {
    double width = s->box.max_x - s->box.min_x, covered = 0;
    for (size_t i = 0; i < s->npieces; i++) covered += s->pieces[i].east - s->pieces[i].west;
    double most = covered > 0 ? MOST_STRIPS_EACH * (double)s->npieces * width / covered : 1;
    s->nstrips = (size_t)CLAMP(most, 1, (double)MIN(2 * s->npieces + 1, MOST_STRIPS));
    s->strips_per_degree = width > 0 ? (double)s->nstrips / width : 0;
    if (!(s->strip_starts = ARENA_NEW(a, uint32_t, s->nstrips + 2))) return false;
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < s->npieces; i++) {
            size_t last = strip_of(s, s->pieces[i].east + TOUCHING_DEGREES);
            for (size_t strip = strip_of(s, s->pieces[i].west - TOUCHING_DEGREES); strip <= last; strip++) {
                uint32_t at = s->strip_starts[strip + 2 - (size_t)pass]++;
                if (pass) s->strip_pieces[at] = i;
            }
        }
        for (size_t strip = 2; !pass && strip < s->nstrips + 2; strip++)
            s->strip_starts[strip] += s->strip_starts[strip - 1];
        if (!pass && !(s->strip_pieces = ARENA_NEW(a, uint32_t, s->strip_starts[s->nstrips + 1]))) return false;
    }
    return true;
}

calve_status globe_prepare(const geo_shape *shape, arena *a, const globe_shape **out, calve_error *err) {
    globe_shape *s = ARENA_NEW(a, globe_shape, 1);
    size_t points = 0;
    for (size_t i = 0; i < shape->count; i++) points += shape->paths[i].count;
    TRY_ALLOC(s && (s->arcs = ARENA_NEW(a, arc, points)));
    s->shape = *shape, s->box = GEO_BOX_EMPTY;
    builder b = {.shape = s, .arena = a};
    for (size_t i = 0; i < shape->count; i++) {
        if (shape->paths[i].kind != PATH_HOLE) b.polygon = shape->paths[i].kind == PATH_SHELL ? (int32_t)i : -1;
        TRY(add_path(&b, &shape->paths[i], err));
    }
    TRY_ALLOC(group_arcs(s, a) && (s->npieces == 0 || fill_strips(s, a)));
    *out = s;
    return CALVE_OK;
}
