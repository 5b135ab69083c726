#include "geo/geometry.h"

#include "column/ascii.h"
#include "geo/libraries.h"
#include "geo/plane.h"

#include <math.h>
#include <stdatomic.h>

static const char *const RELATIONS[] = {"DISJOINT", "TOUCH",  "OVERLAPBDYDISJOINT", "OVERLAPBDYINTERSECT",
                                        "EQUAL",    "INSIDE", "COVEREDBY",          "CONTAINS",
                                        "COVERS",   "ON"};

const char *geo_relation_name(geo_relation r) { return RELATIONS[__builtin_ctz(r)]; }

bool geo_relations_parse(span mask, unsigned *out) {
    *out = 0;
    do {
        const char *plus = memchr(mask.data, '+', mask.size);
        span word = {mask.data, plus ? (size_t)(plus - mask.data) : mask.size};
        span_skip(&mask, word.size);
        unsigned named = ascii_is_word(ascii_trim(word), "ANYINTERACT") ? GEO_ANYINTERACT : 0;
        for (size_t i = 0; i < COUNT_OF(RELATIONS); i++)
            named |= (unsigned)ascii_is_word(ascii_trim(word), RELATIONS[i]) << i;
        if (!named) return false;
        *out |= named;
    } while (ascii_take(&mask, '+'));
    return true;
}

static geo_box box_of(geo_point p) { return (geo_box){p.x, p.y, p.x, p.y}; }

static bool is_place(geo_point p, bool geodetic) {
    return isfinite(p.x) && (geodetic ? fabs(p.y) <= 90 : isfinite(p.y));
}

calve_status geometry_prepare(span wkb, int32_t srid, arena *a, geometry *out, calve_error *err) {
    static atomic_uint_fast64_t last_id;
    *out = (geometry){.geodetic = srid_is_geodetic(srid)};
    out->is_point = geometry_wkb_point(wkb, &out->point) && is_place(out->point, out->geodetic);
    if (out->is_point) return CALVE_OK;
    TRY(shape_from_wkb(wkb, a, &out->shape, err));
    out->id = atomic_fetch_add_explicit(&last_id, 1, memory_order_relaxed) + 1;
    geo_box *boxes = ARENA_NEW(a, geo_box, GEO_MOST_BOXES);
    TRY_ALLOC(out->boxes = boxes);
    if (out->geodetic) {
        TRY(globe_prepare(&out->shape, a, &out->globe, err));
        out->nboxes = globe_boxes(out->globe, 0, boxes);
        return CALVE_OK;
    }
    *boxes = GEO_BOX_EMPTY;
    out->nboxes = out->shape.count > 0;
    for (size_t i = 0; i < out->shape.count; i++) {
        for (size_t j = 0; j < out->shape.paths[i].count; j++) {
            geo_box one = box_of(out->shape.paths[i].points[j]);
            geo_box_add(boxes, &one);
        }
    }
    return CALVE_OK;
}

calve_status geometry_of_row(const column *c, size_t row, arena *a, geometry *out, calve_error *err) {
    if (column_holds_points(c)) {
        *out = geometry_of_point(((const geo_point *)c->values)[row], srid_is_geodetic(c->type->srid));
        return CALVE_OK;
    }
    span wkb = column_bytes(c, row);
    int32_t srid = geometry_unwrap(c->type, &wkb);
    return geometry_prepare(wkb, srid, a, out, err);
}

size_t geometry_boxes(const geometry *g, double distance, geo_box out[GEO_MOST_BOXES]) {
    if (geometry_is_empty(g)) return 0;
    if (!g->is_point && distance == 0) return memcpy(out, g->boxes, g->nboxes * sizeof *out), g->nboxes;
    if (g->geodetic)
        return g->is_point ? globe_point_boxes(g->point, distance, out) : globe_boxes(g->globe, distance, out);
    geo_box b = g->is_point ? box_of(g->point) : *g->boxes;
    double size = MAX(MAX(fabs(b.min_x), fabs(b.max_x)), MAX(fabs(b.min_y), fabs(b.max_y)));
    double reach = distance > 0 ? distance + (distance + size) * 0x1p-48 : 0; /* with room for rounding */
    *out = (geo_box){b.min_x - reach, b.min_y - reach, b.max_x + reach, b.max_y + reach};
    return 1;
}

static bool boxes_meet(const geometry *a, const geometry *b, double distance) {
    if (a->is_point && !b->is_point) return boxes_meet(b, a, distance);
    geo_box boxes[GEO_MOST_BOXES];
    size_t count = geometry_boxes(a, distance, boxes);
    if (b->is_point) return geometry_boxes_hold(boxes, count, b->point, b->geodetic);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < b->nboxes; j++)
            if (geo_box_meets(&boxes[i], &b->boxes[j])) return true;
    return false;
}

static calve_status meets(geo_worker *w, const geometry *a, const geometry *b, bool *out, calve_error *err) {
    if (a->geodetic && a->is_point != b->is_point) {
        *out = a->is_point ? globe_meets_point(b->globe, a->point) : globe_meets_point(a->globe, b->point);
        return CALVE_OK;
    }
    *out = boxes_meet(a, b, 0);
    if (!*out || (a->is_point && b->is_point)) return CALVE_OK;
    if (!a->geodetic) return plane_meets(w, a, b, out, err);
    *out = globe_meets(a->globe, b->globe);
    return CALVE_OK;
}

/* False if the two, which are on the globe, meet. */
static bool nearest(const geometry *a, const geometry *b, geo_point *on_a, geo_point *on_b) {
    *on_a = a->point, *on_b = b->point;
    if (a->is_point && b->is_point) return a->point.x != b->point.x || a->point.y != b->point.y;
    if (a->is_point) return globe_nearest_to_point(b->globe, a->point, on_b);
    return b->is_point ? globe_nearest_to_point(a->globe, b->point, on_a)
                       : globe_nearest(a->globe, b->globe, on_a, on_b);
}

calve_status geometry_distance(geo_worker *w, const geometry *a, const geometry *b, double *out, calve_error *err) {
    *out = INFINITY;
    if (geometry_is_empty(a) || geometry_is_empty(b)) return CALVE_OK;
    if (a->geodetic) {
        geo_point on_a, on_b;
        *out = 0;
        return nearest(a, b, &on_a, &on_b) ? geodesic_metres(on_a, on_b, out, err) : CALVE_OK;
    }
    if (!a->is_point || !b->is_point) return plane_distance(w, a, b, out, err);
    *out = hypot(a->point.x - b->point.x, a->point.y - b->point.y);
    return CALVE_OK;
}

static calve_status within(geo_worker *w, const geometry *a, const geometry *b, double distance, bool *out,
                           calve_error *err) {
    double least = 0, most = 0;
    geo_point on_a, on_b;
    if (!a->geodetic) {
        if (!boxes_meet(a, b, distance)) return *out = false, CALVE_OK;
        TRY(geometry_distance(w, a, b, &most, err));
    } else if (nearest(a, b, &on_a, &on_b)) {
        globe_metres_between(on_a, on_b, &least, &most);
        if (least <= distance && distance < most) TRY(geodesic_metres(on_a, on_b, &most, err));
    }
    *out = most <= distance;
    return CALVE_OK;
}

static bool is_polygons(const geometry *g) {
    for (size_t i = 0; i < g->shape.count; i++)
        if (g->shape.paths[i].kind < PATH_SHELL) return false;
    return !g->is_point;
}

static calve_status relate_point_and_area(geo_worker *w, const geometry *a, const geometry *b, geo_relation *out,
                                          calve_error *err) {
    const geometry *point = a->is_point ? a : b, *area = a->is_point ? b : a;
    bool on_border = area->geodetic && globe_on_border(area->globe, point->point);
    if (!area->geodetic) TRY(plane_on_border(w, area, point, &on_border, err));
    *out = on_border ? GEO_TOUCH : a->is_point ? GEO_INSIDE : GEO_CONTAINS;
    return CALVE_OK;
}

static calve_status relate_in_plane(geo_worker *w, const geometry *a, const geometry *b, geo_relation *out,
                                    calve_error *err) {
    SCOPED(arena_free) arena scratch = {0};
    geo_point points[2] = {a->point, b->point};
    geo_path paths[2] = {{PATH_POINT, &points[0], 1}, {PATH_POINT, &points[1], 1}};
    geo_shape shapes[2] = {a->is_point ? (geo_shape){&paths[0], 1} : a->shape,
                           b->is_point ? (geo_shape){&paths[1], 1} : b->shape};
    if (a->geodetic) {
        const globe_shape *pair[2] = {a->globe, b->globe};
        for (int i = 0; i < 2; i++)
            if (!pair[i]) TRY(globe_prepare(&shapes[i], &scratch, &pair[i], err));
        TRY(globe_flatten(pair, &scratch, shapes, err));
    }
    TRY(plane_relate(w, shapes, out, err));
    if (*out == GEO_DISJOINT) *out = GEO_TOUCH; /* they were found to meet, so only rounding parts them */
    return CALVE_OK;
}

calve_status geometry_relate(geo_worker *w, const geometry *a, const geometry *b, geo_relation *out, calve_error *err) {
    bool met = false;
    if (!geometry_is_empty(a) && !geometry_is_empty(b)) TRY(meets(w, a, b, &met, err));
    if (!met)
        *out = GEO_DISJOINT;
    else if (a->is_point && b->is_point)
        *out = GEO_EQUAL;
    else if ((a->is_point && is_polygons(b)) || (b->is_point && is_polygons(a)))
        return relate_point_and_area(w, a, b, out, err);
    else
        return relate_in_plane(w, a, b, out, err);
    return CALVE_OK;
}

calve_status geometry_test(geo_worker *w, const geo_test *t, const geometry *a, const geometry *b, bool *out,
                           calve_error *err) {
    if (geometry_is_empty(a) || geometry_is_empty(b)) return *out = !geo_test_needs_boxes_to_meet(t), CALVE_OK;
    if (t->kind == GEO_TEST_BOXES) return *out = boxes_meet(a, b, 0), CALVE_OK;
    if (t->kind == GEO_TEST_WITHIN) return within(w, a, b, t->distance, out, err);
    geo_relation relation;
    unsigned meeting = t->relations & GEO_ANYINTERACT;
    if (meeting == 0 || meeting == GEO_ANYINTERACT) {
        TRY(meets(w, a, b, out, err));
        relation = *out ? GEO_ANYINTERACT : GEO_DISJOINT;
    } else {
        TRY(geometry_relate(w, a, b, &relation, err));
    }
    *out = t->relations & relation;
    return CALVE_OK;
}
