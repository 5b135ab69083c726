#include "geo/shape.h"

#include <math.h>

enum { WKB_POINT = 1, WKB_LINE, WKB_POLYGON, WKB_LAST_COLLECTION = 7, MOST_DEPTH = 32 };

typedef struct {
    span rest;
    bool swapped;
    size_t point_bytes;
    arena *arena;
    geo_shape *shape;
} reader;

static calve_status malformed(const char *why, calve_error *err) {
    return error_set(err, CALVE_EDATA, "a geometry is not valid: %s", why);
}

static calve_status read_count(reader *r, size_t least_bytes_each, size_t *out, calve_error *err) {
    if (r->rest.size < sizeof(uint32_t)) return malformed("its WKB is cut short", err);
    *out = r->swapped ? __builtin_bswap32(load_u32(r->rest.data)) : load_u32(r->rest.data);
    r->rest.data += sizeof(uint32_t), r->rest.size -= sizeof(uint32_t);
    return *out * least_bytes_each <= r->rest.size ? CALVE_OK : malformed("its WKB is cut short", err);
}

static double double_at(const reader *r, size_t at) {
    uint64_t bits = r->swapped ? __builtin_bswap64(load_u64(r->rest.data + at)) : load_u64(r->rest.data + at);
    double v;
    memcpy(&v, &bits, sizeof v);
    return v;
}

static calve_status read_path(reader *r, path_kind kind, calve_error *err) {
    size_t count = 1;
    if (kind != PATH_POINT) TRY(read_count(r, r->point_bytes, &count, err));
    if (r->rest.size < count * r->point_bytes) return malformed("its WKB is cut short", err);
    geo_point *points = arena_alloc(r->arena, count * sizeof *points);
    TRY_ALLOC(points);
    bool finite = true;
    for (size_t i = 0; i < count; i++) {
        points[i] = (geo_point){double_at(r, i * r->point_bytes), double_at(r, i * r->point_bytes + sizeof(double))};
        finite &= isfinite(points[i].x) && isfinite(points[i].y);
    }
    r->rest.data += count * r->point_bytes, r->rest.size -= count * r->point_bytes;
    if (count == 0 || (kind == PATH_POINT && isnan(points->x) && isnan(points->y))) return CALVE_OK; /* empty */
    if (!finite) return malformed("a coordinate is not a finite number", err);
    if (kind >= PATH_SHELL && (points->x != points[count - 1].x || points->y != points[count - 1].y))
        return malformed("a ring is not closed", err);
    geo_path *path = ARENA_PUSH(r->arena, r->shape->paths, r->shape->count);
    TRY_ALLOC(path);
    *path = (geo_path){kind, points, count};
    return CALVE_OK;
}

static calve_status read_geometry(reader *r, int depth, calve_error *err) {
    if (depth > MOST_DEPTH) return malformed("its collections are nested too deeply", err);
    if (r->rest.size == 0 || (uint8_t)*r->rest.data > 1) return malformed("it is not WKB", err);
    r->swapped = *r->rest.data == 0;
    r->rest.data++, r->rest.size--;
    size_t code, count, type, dimensions;
    TRY(read_count(r, 0, &code, err));
    type = code % 1000, dimensions = code / 1000;
    if (type < WKB_POINT || type > WKB_LAST_COLLECTION || dimensions > 3)
        return malformed("its WKB has an unknown type", err);
    r->point_bytes = sizeof(double) * (2 + (dimensions + 1) / 2);
    if (type <= WKB_LINE) return read_path(r, type == WKB_POINT ? PATH_POINT : PATH_LINE, err);
    TRY(read_count(r, sizeof(uint32_t), &count, err));
    for (size_t i = 0, before = r->shape->count; i < count; i++)
        TRY(type == WKB_POLYGON ? read_path(r, r->shape->count == before ? PATH_SHELL : PATH_HOLE, err)
                                : read_geometry(r, depth + 1, err));
    return CALVE_OK;
}

calve_status shape_from_wkb(span wkb, arena *a, geo_shape *out, calve_error *err) {
    *out = (geo_shape){0};
    reader r = {.rest = wkb, .arena = a, .shape = out};
    TRY(read_geometry(&r, 0, err));
    return r.rest.size ? malformed("bytes follow its WKB", err) : CALVE_OK;
}
