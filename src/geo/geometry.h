/* geometry.h: questions about geometries of any SRID.
 * G1. SRIDs 4326 and 8307 lie on the globe (globe.h), with distances in metres on the WGS 84 ellipsoid. Any other, or
 *     none, lies in the plane, with distances in the units of its coordinates.
 * G2. The two geometries of a question lie both on the globe or both in the plane.
 * G3. An empty geometry meets nothing and is at no distance from anything.
 * Threads: a `geometry` never changes and serves any number. Each thread brings its own `geo_worker`. */
#pragma once

#include "column/column.h"
#include "column/geometry.h"
#include "geo/globe.h"

typedef struct {
    bool geodetic;
    bool is_point; /* then only `point` is set */
    geo_point point;
    geo_shape shape;
    const globe_shape *globe; /* if geodetic */
    const geo_box *boxes;     /* that cover it; in the plane, one */
    size_t nboxes;
    uint64_t id; /* that no other has had */
} geometry;

static inline geometry geometry_of_point(geo_point p, bool geodetic) {
    return (geometry){.geodetic = geodetic, .is_point = true, .point = p};
}

static inline bool geometry_is_empty(const geometry *g) { return !g->is_point && !g->shape.count; }

/* These borrow nothing, and a point takes nothing from the arena. What is no geometry of the SRID is CALVE_EDATA. */
FALLIBLE geometry_prepare(span wkb, int32_t srid, arena *a, geometry *out, calve_error *err);
/* A row that is not NULL, of a geometry column in any form. */
FALLIBLE geometry_of_row(const column *c, size_t row, arena *a, geometry *out, calve_error *err);

/* Whether it is a point of two dimensions in little-endian order, which is quick to read. */
static inline bool geometry_wkb_point(span wkb, geo_point *out) {
    if (wkb.size != WKB_POINT_BYTES || wkb.data[0] != 1 || load_u32(wkb.data + 1) != WKB_POINT) return false;
    memcpy(out, wkb.data + WKB_POINT_BYTES - sizeof *out, sizeof *out);
    return true;
}

/* The same for a row that is not NULL, of a column in any form. */
static inline bool geometry_row_point(const column *c, size_t row, geo_point *out) {
    if (column_holds_points(c)) return *out = ((const geo_point *)c->values)[row], true;
    return geometry_wkb_point(column_bytes(c, row), out);
}

/* Boxes that cover all that lies within the distance, which may be 0. On the globe they stay within ±180 and ±90, so a
 * longitude beyond that is to be wrapped before it is compared with them. Gives their number. */
enum { GEO_MOST_BOXES = GLOBE_MOST_BOXES };
size_t geometry_boxes(const geometry *g, double distance, geo_box out[GEO_MOST_BOXES]);

/* Whether the point lies in one of those boxes. */
static inline bool geometry_boxes_hold(const geo_box *boxes, size_t count, geo_point p, bool geodetic) {
    if (geodetic && UNLIKELY(__builtin_fabs(p.x) > 180)) p.x = __builtin_remainder(p.x, 360);
    bool held = false;
    for (const geo_box *b = boxes; b < boxes + count; b++)
        held |= (p.x >= b->min_x) & (p.x <= b->max_x) & (p.y >= b->min_y) & (p.y <= b->max_y);
    return held;
}

/* How the first of two geometries lies to the second, in Oracle's terms. Exactly one holds. */
typedef enum {
    GEO_DISJOINT = 1,
    GEO_TOUCH = 2,
    GEO_OVERLAPBDYDISJOINT = 4,
    GEO_OVERLAPBDYINTERSECT = 8,
    GEO_EQUAL = 16,
    GEO_INSIDE = 32,
    GEO_COVEREDBY = 64,
    GEO_CONTAINS = 128,
    GEO_COVERS = 256,
    GEO_ON = 512,
    GEO_ANYINTERACT = 1022,
} geo_relation;

typedef struct {
    enum { GEO_TEST_RELATE, GEO_TEST_WITHIN, GEO_TEST_BOXES } kind;
    unsigned relations; /* RELATE: any of these */
    double distance;    /* WITHIN: at most this; otherwise 0 */
} geo_test;

/* Whether the test can hold only if the boxes of one geometry, widened by its distance, meet those of the other. */
static inline bool geo_test_needs_boxes_to_meet(const geo_test *t) {
    return t->kind != GEO_TEST_RELATE || !(t->relations & GEO_DISJOINT);
}

/* Reads a mask such as INSIDE+COVEREDBY, in any case. */
bool geo_relations_parse(span mask, unsigned *out);
const char *geo_relation_name(geo_relation r);

/* What a thread keeps between questions. A zeroed one is ready. */
typedef struct {
    struct plane_state *plane;
} geo_worker;
void geo_worker_free(geo_worker *w);

FALLIBLE geometry_test(geo_worker *w, const geo_test *t, const geometry *a, const geometry *b, bool *out,
                       calve_error *err);
FALLIBLE geometry_relate(geo_worker *w, const geometry *a, const geometry *b, geo_relation *out, calve_error *err);
/* Infinity if either is empty. */
FALLIBLE geometry_distance(geo_worker *w, const geometry *a, const geometry *b, double *out, calve_error *err);
