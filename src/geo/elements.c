#include "geo/elements.h"

#include "column/wkb.h"

#include <math.h>

enum { ETYPE_POINT = 1, ETYPE_LINE = 2, ETYPE_SHELL = 1003, ETYPE_HOLE = 2003 };
enum { STRAIGHT = 1, ARCS = 2, RECTANGLE = 3, CIRCLE = 4 };
enum { STEPS_PER_DEGREE = 100, WIDEST_SLICE_DEGREES = 120 };

/* The last digits of an SDO_GTYPE. */
static const int GTYPES[] = {[WKB_POINT] = 1,      [WKB_LINE] = 2,      [WKB_POLYGON] = 3,     [WKB_COLLECTION] = 4,
                             [WKB_MULTIPOINT] = 5, [WKB_MULTILINE] = 6, [WKB_MULTIPOLYGON] = 7};

typedef struct {
    const geo_elements *elements;
    arena *arena;
    geo_shape shape;
    size_t parts; /* as the user sees them */
    bool sliced;  /* the last polygon is a rectangle in several slices */
} builder;

static bool add_point(geo_path *path, double x, double y, arena *a) {
    geo_point *slot = ARENA_PUSH(a, path->points, path->count);
    if (slot) *slot = (geo_point){x, y};
    return slot != NULL;
}

/* On the globe a parallel is followed through fixed longitudes, so that rectangles on one parallel share its points. */
static bool add_side(const builder *b, geo_path *ring, double from, double to, double y) {
    bool made = add_point(ring, from, y, b->arena);
    if (b->elements->geodetic && y != 0 && fabs(y) != 90) {
        int first = (int)floor(MIN(from, to) * STEPS_PER_DEGREE), last = (int)ceil(MAX(from, to) * STEPS_PER_DEGREE);
        for (int i = first; made && i <= last; i++) {
            double x = (double)(from < to ? i : first + last - i) / STEPS_PER_DEGREE;
            if (x > MIN(from, to) && x < MAX(from, to)) made = add_point(ring, x > 360 ? x - 360 : x, y, b->arena);
        }
    }
    return made && add_point(ring, to, y, b->arena);
}

static bool add_slice(builder *b, path_kind kind, geo_point low, geo_point high) {
    geo_path ring = {.kind = kind};
    bool tall = b->elements->geodetic && high.y - low.y == 180; /* no edge may join the poles */
    return add_side(b, &ring, low.x, high.x, low.y) && (!tall || add_point(&ring, high.x, 0, b->arena)) &&
           add_side(b, &ring, high.x, low.x, high.y) && (!tall || add_point(&ring, low.x, 0, b->arena)) &&
           add_point(&ring, low.x, low.y, b->arena) && shape_add(&b->shape, ring, b->arena);
}

static calve_status add_rectangle(builder *b, path_kind kind, const geo_point *corners, calve_error *err) {
    geo_point low = {corners[0].x, MIN(corners[0].y, corners[1].y)},
              high = {corners[1].x, MAX(corners[0].y, corners[1].y)};
    bool geodetic = b->elements->geodetic;
    if (geodetic && !(fabs(low.x) <= 360 && fabs(high.x) <= 360 && fabs(high.x - low.x) <= 360))
        return GEO_REFUSE(13199, "the corners of a rectangle are not longitudes and latitudes, in that order");
    /* On the globe, corners in that order reach across the antimeridian; a hole's may simply be reversed. */
    if (low.x > high.x && geodetic && corners[0].y <= corners[1].y)
        *(low.x > 180 || high.x > 0 ? &low.x : &high.x) += low.x > 180 || high.x > 0 ? -360 : 360;
    else if (low.x > high.x)
        low.x = corners[1].x, high.x = corners[0].x;
    /* A ring encloses less than a hemisphere. */
    int slices = geodetic && high.x - low.x >= 180 ? (int)ceil((high.x - low.x) / WIDEST_SLICE_DEGREES) : 1;
    b->sliced = slices > 1;
    if (b->sliced && kind == PATH_HOLE)
        return GEO_REFUSE(13199, "a rectangular hole must be less than 180 degrees wide");
    for (int i = 0; i < slices; i++) {
        double west = low.x + (high.x - low.x) * i / slices;
        double east = i + 1 == slices ? high.x : low.x + (high.x - low.x) * (i + 1) / slices;
        TRY_ALLOC(add_slice(b, kind, (geo_point){west, low.y}, (geo_point){east, high.y}));
    }
    return CALVE_OK;
}

static calve_status add_ring(builder *b, geo_path ring, double interpretation, calve_error *err) {
    if (ring.kind == PATH_HOLE && (!b->shape.count || b->shape.paths[b->shape.count - 1].kind < PATH_SHELL))
        return GEO_REFUSE(13366, "an interior ring does not follow an exterior one");
    if (ring.kind == PATH_HOLE && b->sliced)
        return GEO_REFUSE(13199, "a rectangle with a hole must be less than 180 degrees wide");
    if (interpretation == RECTANGLE)
        return ring.count == 2 ? add_rectangle(b, ring.kind, ring.points, err)
                               : GEO_REFUSE(13357, "a rectangle needs two corners, not %zu", ring.count);
    if (ring.count < 4) return GEO_REFUSE(13343, "a polygon has fewer than four coordinates");
    if (ring.points->x != ring.points[ring.count - 1].x || ring.points->y != ring.points[ring.count - 1].y)
        return GEO_REFUSE(13348, "a polygon's boundary is not closed");
    b->sliced = false;
    TRY_ALLOC(shape_add(&b->shape, ring, b->arena));
    return CALVE_OK;
}

static calve_status add_element(builder *b, double etype, double interpretation, geo_path path, calve_error *err) {
    bool ring = etype == ETYPE_SHELL || etype == ETYPE_HOLE;
    if (etype == 4 || etype == 5 || etype == 1005 || etype == 2005 ||
        ((ring || etype == ETYPE_LINE) && interpretation == ARCS) || (ring && interpretation == CIRCLE))
        return GEO_REFUSE(13035, "arcs, circles and compound elements are not supported; give straight edges");
    if (etype == ETYPE_POINT && interpretation == (double)path.count) {
        for (size_t i = 0; i < path.count; i++, b->parts++)
            TRY_ALLOC(shape_add(&b->shape, (geo_path){PATH_POINT, &path.points[i], 1}, b->arena));
        return CALVE_OK;
    }
    b->parts += etype != ETYPE_HOLE;
    path.kind = !ring ? PATH_LINE : etype == ETYPE_SHELL ? PATH_SHELL : PATH_HOLE;
    if (ring && (interpretation == STRAIGHT || interpretation == RECTANGLE))
        return add_ring(b, path, interpretation, err);
    if (etype != ETYPE_LINE || interpretation != STRAIGHT)
        return GEO_REFUSE(13033, "SDO_ELEM_INFO has the type %g with the interpretation %g, for %zu points", etype,
                          interpretation, path.count);
    if (path.count < 2) return GEO_REFUSE(13341, "a line has fewer than two coordinates");
    TRY_ALLOC(shape_add(&b->shape, path, b->arena));
    return CALVE_OK;
}

static calve_status add_elements(builder *b, calve_error *err) {
    const geo_elements *e = b->elements;
    if (!e->ninfo || !e->nordinates)
        return GEO_REFUSE(13031,
                          "a geometry needs SDO_ELEM_INFO and SDO_ORDINATES, or else the SDO_GTYPE 2001 and a point");
    if (e->ninfo % 3) return GEO_REFUSE(13353, "SDO_ELEM_INFO is not grouped in threes");
    if (e->nordinates % 2) return GEO_REFUSE(13355, "SDO_ORDINATES is not grouped in pairs");
    geo_point *points = ARENA_NEW(b->arena, geo_point, e->nordinates / 2);
    TRY_ALLOC(points);
    memcpy(points, e->ordinates, e->nordinates * sizeof *e->ordinates);
    for (size_t i = 0; i < e->ninfo; i += 3) {
        double first = e->info[i], end = i + 3 < e->ninfo ? e->info[i + 3] : (double)e->nordinates + 1;
        bool compound =
            e->info[i + 1] == 4 || fmod(e->info[i + 1], 1000) == 5; /* its first part starts where it does */
        if ((i == 0 && first != 1) || !(first < end + compound && end <= (double)e->nordinates + 1) ||
            fmod(end, 2) != 1)
            return GEO_REFUSE(13354, "SDO_ELEM_INFO has an offset that does not start a run of points");
        geo_path path = {.points = points + (size_t)first / 2, .count = (size_t)(end - first) / 2};
        TRY(add_element(b, e->info[i + 1], e->info[i + 2], path, err));
    }
    return CALVE_OK;
}

calve_status elements_to_wkb(const geo_elements *e, arena *a, buffer *out, calve_error *err) {
    if (e->gtype > 3000 && e->gtype < 5000)
        return GEO_REFUSE(13000, "SDO_GTYPE %g: give a third dimension or a measure as WKT or WKB", e->gtype);
    if (!(e->gtype >= 2001 && e->gtype <= 2007) || e->gtype != floor(e->gtype))
        return GEO_REFUSE(13028, "there is no SDO_GTYPE %g", e->gtype);
    builder b = {.elements = e, .arena = a};
    TRY(add_elements(&b, err));
    int digit = (int)e->gtype % 10;
    bool several = digit >= GTYPES[WKB_COLLECTION], fits = several || b.parts == 1;
    for (size_t i = 0; digit != GTYPES[WKB_COLLECTION] && i < b.shape.count; i++)
        fits &= (int)MIN(b.shape.paths[i].kind, PATH_SHELL) + 1 == digit % 4;
    if (!fits) return GEO_REFUSE(13028, "SDO_GTYPE %g does not match the elements", e->gtype);
    size_t start = out->size;
    shape_to_wkb(&b.shape, several, out);
    if (digit == GTYPES[WKB_COLLECTION]) wkb_set_count(out, start + 1, WKB_COLLECTION);
    TRY_ALLOC(!out->failed);
    return CALVE_OK;
}

int elements_gtype(span wkb) {
    uint32_t code = *wkb.data ? load_u32(wkb.data + 1) : __builtin_bswap32(load_u32(wkb.data + 1));
    int ordinates = (int)wkb_ordinates(code / 1000);
    return 1000 * ordinates + (code / 1000 & WKB_HAS_M ? 100 * ordinates : 0) + GTYPES[code % 1000];
}
