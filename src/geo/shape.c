#include "geo/shape.h"

#include "column/wkb.h"

typedef struct {
    arena *arena;
    geo_shape *shape;
    bool failed;
} reader;

bool shape_add(geo_shape *shape, geo_path path, arena *a) {
    geo_path *slot = ARENA_PUSH(a, shape->paths, shape->count);
    if (slot) *slot = path;
    return slot != NULL;
}

static void read_path(void *context, const wkb_part *p, bool after) {
    reader *r = context;
    if (after || !p->points || !p->count) return;
    path_kind kind = p->kind == WKB_POINT ? PATH_POINT : PATH_LINE;
    if (p->parent == WKB_POLYGON) kind = p->index ? PATH_HOLE : PATH_SHELL;
    geo_point *points = arena_alloc(r->arena, p->count * sizeof *points);
    for (size_t i = 0; points && i < p->count; i++)
        points[i] = (geo_point){wkb_ordinate(p, i, 0), wkb_ordinate(p, i, 1)};
    r->failed |= !points || !shape_add(r->shape, (geo_path){kind, points, p->count}, r->arena);
}

calve_status shape_from_wkb(span wkb, arena *a, geo_shape *out, calve_error *err) {
    *out = (geo_shape){0};
    reader r = {.arena = a, .shape = out};
    const char *problem = wkb_walk(wkb, read_path, &r);
    TRY_ALLOC(!r.failed);
    return problem ? error_set(err, CALVE_EDATA, "a geometry is not valid: %s", problem) : CALVE_OK;
}

static wkb_kind kind_of(const geo_path *p) {
    return p->kind == PATH_POINT ? WKB_POINT : p->kind == PATH_LINE ? WKB_LINE : WKB_POLYGON;
}

void shape_to_wkb(const geo_shape *shape, bool several, buffer *out) {
    size_t parts = 0, rings = 0, rings_at = 0;
    bool mixed = !shape->count;
    for (size_t i = 0; i < shape->count; i++) {
        parts += shape->paths[i].kind != PATH_HOLE;
        mixed |= kind_of(&shape->paths[i]) != kind_of(shape->paths);
    }
    if (several || parts != 1) {
        wkb_put_header(out, mixed ? WKB_COLLECTION : (wkb_kind)(kind_of(shape->paths) + WKB_POLYGON), 0);
        wkb_put_count(out, parts);
    }
    for (size_t i = 0; i < shape->count; i++) {
        const geo_path *p = &shape->paths[i];
        if (p->kind != PATH_HOLE) wkb_put_header(out, kind_of(p), 0);
        if (p->kind == PATH_SHELL) rings = 0, rings_at = out->size, wkb_put_count(out, 0);
        if (p->kind >= PATH_SHELL) wkb_set_count(out, rings_at, ++rings);
        if (p->kind != PATH_POINT) wkb_put_count(out, p->count);
        buffer_append(out, p->points, p->count * sizeof *p->points);
    }
}
