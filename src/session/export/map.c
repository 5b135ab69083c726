#include "session/export/map.h"

#include "geo/geometry.h"

#include <math.h>

typedef struct {
    calve_map *map;
    progress *progress;
    arena scratch;
    geo_box extent;
    uint64_t row;        /* from 1 */
    uint64_t *last_rows; /* that each cell has counted; NULL while the extent is being found */
} mapper;

static size_t cell_along(double fraction, unsigned cells) {
    double cell = fraction * cells;
    return cell > 0 ? (size_t)MIN(cell, cells - 1.0) : 0;
}

static void mark_point(mapper *m, geo_point p) {
    calve_map *map = m->map;
    if (map->geodetic && fabs(p.x) > 180.000001) p.x = remainder(p.x, 360);
    if (!m->last_rows) return geo_box_add(&m->extent, &(geo_box){p.x, p.y, p.x, p.y});
    size_t cell = cell_along((map->max_y - p.y) / (map->max_y - map->min_y), map->height) * map->width +
                  cell_along((p.x - map->min_x) / (map->max_x - map->min_x), map->width);
    map->counts[cell] += m->last_rows[cell] != m->row;
    m->last_rows[cell] = m->row;
}

/* Straight on the map, and on the globe the shorter way round. */
static void mark_edge(mapper *m, geo_point from, geo_point to) {
    const calve_map *map = m->map;
    double dx = map->geodetic ? remainder(to.x - from.x, 360) : to.x - from.x, dy = to.y - from.y;
    double cells =
        fabs(dx) / (map->max_x - map->min_x) * map->width + fabs(dy) / (map->max_y - map->min_y) * map->height;
    unsigned steps = 2 * (unsigned)fmin(ceil(cells), map->width + map->height);
    for (unsigned i = 1; i < steps; i++) mark_point(m, (geo_point){from.x + dx * i / steps, from.y + dy * i / steps});
}

static calve_status mark_rows(void *self, const batch *rows, calve_error *err) {
    mapper *m = self;
    const column *c = rows->columns;
    TRY(progress_check(m->progress, err));
    for (size_t row = 0; row < rows->rows; row++, arena_reset(&m->scratch)) {
        geo_point p;
        geo_shape shape = {&(geo_path){PATH_POINT, &p, 1}, !column_is_null(c, row)};
        if (shape.count && !(geometry_row_point(c, row, &p) && isfinite(p.x + p.y)))
            TRY(column_holds_points(c) ? (shape.count = 0, CALVE_OK)
                                       : shape_from_wkb(column_bytes(c, row), &m->scratch, &shape, err));
        m->row++;
        if (m->last_rows) ++*(shape.count ? &m->map->rows : &m->map->rows_without_place);
        for (const geo_path *path = shape.paths; path < shape.paths + shape.count; path++) {
            for (size_t i = 0; i < path->count; i++) {
                mark_point(m, path->points[i]);
                if (i && m->last_rows) mark_edge(m, path->points[i - 1], path->points[i]);
            }
        }
    }
    return CALVE_OK;
}

static void widen(double *least, double *most, double size) {
    double more = (size - (*most - *least)) / 2;
    if (more > 0) *least -= more, *most += more;
}

/* The largest grid that keeps the data's proportions. A degree of longitude is shorter away from the equator. */
static void fit_grid(geo_box box, const calve_map_options *o, calve_map *map) {
    enum { MOST_ELONGATION = 8 };
    double size = MAX(box.max_x - box.min_x, box.max_y - box.min_y);
    double least = size > 0 ? size / MOST_ELONGATION : MAX(0.01, (fabs(box.min_x) + fabs(box.min_y)) * 1e-6);
    widen(&box.min_x, &box.max_x, least), widen(&box.min_y, &box.max_y, least);
    if (map->geodetic)
        box = (geo_box){MAX(box.min_x, -180), MAX(box.min_y, -90), MIN(box.max_x, 180), MIN(box.max_y, 90)};
    map->min_x = box.min_x, map->min_y = box.min_y, map->max_x = box.max_x, map->max_y = box.max_y;
    double shrink = map->geodetic ? MAX(cos((box.min_y + box.max_y) * M_PI / 360), 0.1) : 1;
    double rows_per_column = (box.max_y - box.min_y) / ((box.max_x - box.min_x) * shrink) / (o->tall_cells ? 2 : 1);
    map->height = (unsigned)fmax(1, fmin(round(o->width * rows_per_column), o->height));
    map->width = (unsigned)fmax(1, fmin(round(o->height / rows_per_column), o->width));
}

static calve_status count(mapper *m, session *s, const sql_statement *select, const calve_map_options *o, arena *a,
                          calve_error *err) {
    const row_sink marking = {.rows = mark_rows, .self = m};
    TRY(session_execute(s, select, NULL, &marking, NULL, err));
    if (geo_box_is_empty(&m->extent)) return m->map->rows_without_place = m->row, CALVE_OK;
    fit_grid(m->extent, o, m->map);
    size_t cells = (size_t)m->map->width * m->map->height;
    TRY_ALLOC((m->map->counts = ARENA_NEW(a, uint64_t, cells)) && (m->last_rows = ARENA_NEW(a, uint64_t, cells)));
    return session_execute(s, select, NULL, &marking, NULL, err);
}

calve_status map_count(session *s, const sql_statement *select, const calve_map_options *options, arena *a,
                       calve_map *out, calve_error *err) {
    mapper m = {out, session_progress(s), .extent = GEO_BOX_EMPTY};
    calve_status status = count(&m, s, select, options, a, err);
    arena_free(&m.scratch);
    return status;
}
