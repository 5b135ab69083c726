/* globe_flatten.c: a pair of shapes in one plane. Within a hemisphere that is the gnomonic projection, in which every
 * edge is straight. Otherwise it is the stereographic, from a point outside both, with edges cut into short steps.
 * Rounding would move a vertex off an edge that it touches, so such a vertex is first added to that edge. */
#include "geo/globe_parts.h"

#include <stdlib.h>

#define LEAST_GNOMONIC_COSINE 0.1
#define STEP_RADIANS 5e-4
enum { VIEWPOINTS = 256, MOST_POINTS = 1 << 24 };

typedef struct {
    vec centre, east, north;
    bool stereographic;
} projection;

/* A vertex of the other shape, on one of this shape's arcs. */
typedef struct {
    size_t arc;
    double along;
    vec at;
} contact;

typedef struct {
    const projection *projection;
    arena *arena;
    contact *contacts;
    size_t ncontacts, next_contact, next_arc, npoints;
    bool yields; /* where two vertices touch, this shape takes the other's */
    geo_path path;
    vec last;
} flattener;

static bool fits_hemisphere(const globe_shape *const pair[2], vec *centre) {
    vec sum = {0};
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < pair[side]->narcs; i++)
            sum = vec_add(sum, vec_add(pair[side]->arcs[i].from, pair[side]->arcs[i].to, 1), 1);
    *centre = vec_unit(sum);
    for (int side = 0; side < 2; side++)
        for (const arc *e = pair[side]->arcs; e < pair[side]->arcs + pair[side]->narcs; e++)
            if (MIN(vec_dot(e->from, *centre), vec_dot(e->to, *centre)) < LEAST_GNOMONIC_COSINE) return false;
    return true;
}

/* The opposite of a point that is far from both shapes, and in none of their holes. */
static calve_status centre_of_view(const globe_shape *const pair[2], arena *a, vec *centre, calve_error *err) {
    geo_shape filled = {0};
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < pair[side]->shape.count; i++)
            TRY_ALLOC(pair[side]->shape.paths[i].kind == PATH_HOLE ||
                      shape_add(&filled, pair[side]->shape.paths[i], a));
    const globe_shape *both;
    TRY(globe_prepare(&filled, a, &both, err));
    double best = 0;
    for (int i = 0; i < VIEWPOINTS; i++) { /* an even spiral from pole to pole */
        geo_point p = {longitude_wrap(137.50776 * i), asin(1 - 2.0 * i / (VIEWPOINTS - 1)) / RADIANS_PER_DEGREE}, near;
        double room = globe_nearest_to_point(both, p, &near) ? vec_chord(vec_of(p), vec_of(near)) : 0;
        if (room > best) best = room, *centre = vec_add((vec){0}, vec_of(p), -1);
    }
    if (best > 0) return CALVE_OK;
    return error_set(err, CALVE_EDATA,
                     "two geometries that cover the globe between them can be tested only for ANYINTERACT");
}

static bool note_contacts(flattener *f, const globe_shape *s, const arc_group *g, vec p) {
    if (vec_chord(g->centre, p) > g->radius + TOUCHING_RADIANS) return true;
    for (size_t i = g->first; i < g->first + g->count; i++) {
        if (vec_chord(arc_nearest(&s->arcs[i], p), p) > TOUCHING_RADIANS) continue;
        contact *c = ARENA_PUSH(f->arena, f->contacts, f->ncontacts);
        if (!c) return false;
        *c = (contact){i, vec_chord(s->arcs[i].from, p), p};
    }
    return true;
}

static int compare_contacts(const void *left, const void *right) {
    const contact *x = left, *y = right;
    return x->arc != y->arc ? (x->arc < y->arc ? -1 : 1) : (x->along > y->along) - (x->along < y->along);
}

static bool find_contacts(flattener *f, const globe_shape *s, const globe_shape *other) {
    for (const arc_group *x = s->groups; x < s->groups + s->ngroups; x++) {
        for (const arc_group *y = other->groups; y < other->groups + other->ngroups; y++) {
            if (vec_chord(x->centre, y->centre) > x->radius + y->radius + TOUCHING_RADIANS) continue;
            for (const arc *e = other->arcs + y->first; e < other->arcs + y->first + y->count; e++)
                if (!note_contacts(f, s, x, e->from) || !note_contacts(f, s, x, e->to)) return false;
        }
    }
    if (f->ncontacts) qsort(f->contacts, f->ncontacts, sizeof *f->contacts, compare_contacts);
    return true;
}

static bool add_point(flattener *f, vec v) {
    const projection *p = f->projection;
    geo_point *slot = ++f->npoints > MOST_POINTS ? NULL : ARENA_PUSH(f->arena, f->path.points, f->path.count);
    double depth = vec_dot(v, p->centre) + p->stereographic;
    if (slot) *slot = (geo_point){vec_dot(v, p->east) / depth, vec_dot(v, p->north) / depth};
    return slot != NULL;
}

/* Halving gives an edge the same points whichever way it runs. */
static bool add_steps(flattener *f, vec from, vec to) {
    if (!f->projection->stereographic || vec_chord(from, to) <= STEP_RADIANS) return add_point(f, to);
    vec middle = vec_unit(vec_add(from, to, 1));
    return add_steps(f, from, middle) && add_steps(f, middle, to);
}

static bool go_to(flattener *f, vec v) {
    if (f->path.count && vec_chord(f->last, v) <= TOUCHING_RADIANS) return true;
    vec from = f->path.count ? f->last : v;
    f->last = v;
    return add_steps(f, from, v);
}

static bool add_arc(flattener *f, const arc *e) {
    size_t first = f->next_contact, end = first;
    while (end < f->ncontacts && f->contacts[end].arc == f->next_arc) end++;
    f->next_contact = end, f->next_arc++;
    vec from = e->from, to = e->to;
    for (size_t i = first; f->yields && i < end; i++) {
        if (vec_chord(f->contacts[i].at, e->from) <= TOUCHING_RADIANS) from = f->contacts[i].at;
        if (vec_chord(f->contacts[i].at, e->to) <= TOUCHING_RADIANS) to = f->contacts[i].at;
    }
    if (!go_to(f, from)) return false;
    for (size_t i = first; i < end; i++)
        if (vec_chord(f->contacts[i].at, to) > TOUCHING_RADIANS && !go_to(f, f->contacts[i].at)) return false;
    return go_to(f, to);
}

static bool flatten(flattener *f, const globe_shape *s, geo_shape *out) {
    for (const geo_path *p = s->shape.paths; p < s->shape.paths + s->shape.count; p++) {
        f->path = (geo_path){.kind = p->kind};
        for (size_t i = p->count > 1; i < p->count; i++)
            if (!add_arc(f, &s->arcs[f->next_arc])) return false;
        while (f->path.count < MIN(p->count, 4)) /* where points merged */
            if (!add_point(f, f->last)) return false;
        if (p->kind >= PATH_SHELL) f->path.points[f->path.count - 1] = f->path.points[0];
        if (!shape_add(out, f->path, f->arena)) return false;
    }
    return true;
}

calve_status globe_flatten(const globe_shape *const pair[2], arena *a, geo_shape out[2], calve_error *err) {
    projection p;
    p.stereographic = !fits_hemisphere(pair, &p.centre);
    if (p.stereographic) TRY(centre_of_view(pair, a, &p.centre, err));
    p.east = vec_unit(vec_cross(fabs(p.centre.z) < 0.5 ? (vec){0, 0, 1} : (vec){1, 0, 0}, p.centre));
    p.north = vec_cross(p.centre, p.east);
    for (int side = 0; side < 2; side++) {
        flattener f = {.projection = &p, .arena = a, .yields = side == 1};
        out[side] = (geo_shape){0};
        bool done = find_contacts(&f, pair[side], pair[!side]) && flatten(&f, pair[side], &out[side]);
        if (f.npoints > MOST_POINTS)
            return error_set(err, CALVE_EDATA, "a geometry needs more than %d points to be related to another",
                             MOST_POINTS);
        TRY_ALLOC(done);
    }
    return CALVE_OK;
}
