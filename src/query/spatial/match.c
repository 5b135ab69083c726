#include "query/spatial/match.h"

#include "geo/arc.h"

#include <stdlib.h>

static calve_status add_boxes(const pairing *p, const geometry *g, uint32_t row, buffer *entries, calve_error *err) {
    geo_box boxes[GEO_MOST_BOXES];
    size_t count = geometry_boxes(g, p->test.distance, boxes);
    for (size_t i = 0; i < count; i++)
        buffer_append(entries, &(box_entry){.box = boxes[i], .item = row}, sizeof(box_entry));
    return entries->failed ? error_no_memory(err) : CALVE_OK;
}

calve_status matcher_build(const pairing *p, const column *geometries, size_t rows, arena *a, matcher *out,
                           calve_error *err) {
    SCOPED(buffer_free) buffer entries = {0};
    *out = (matcher){.pairing = p, .geometries = ARENA_NEW(a, geometry, rows)};
    TRY_ALLOC(out->geometries);
    for (uint32_t row = 0; row < rows; row++) {
        if (column_is_null(geometries, row)) continue;
        TRY(geometry_of_row(geometries, row, a, &out->geometries[row], err));
        TRY(add_boxes(p, &out->geometries[row], row, &entries, err));
    }
    TRY_ALLOC(box_tree_build((box_entry *)entries.data, entries.size / sizeof(box_entry), a, &out->tree));
    return CALVE_OK;
}

void match_worker_free(match_worker *w) {
    geo_worker_free(&w->geo);
    buffer_free(&w->rows);
    buffer_free(&w->neighbours);
}

static calve_status find_candidates(const matcher *m, match_worker *w, const geometry *g, double reach,
                                    calve_error *err) {
    geo_box boxes[GEO_MOST_BOXES];
    size_t count = 1;
    if (g->is_point && reach == 0) {
        double x = g->geodetic ? longitude_wrap(g->point.x) : g->point.x;
        boxes[0] = (geo_box){x, g->point.y, x, g->point.y};
    } else {
        count = geometry_boxes(g, reach, boxes);
    }
    box_tree_search(&m->tree, boxes, count, &w->rows);
    return w->rows.failed ? error_no_memory(err) : CALVE_OK;
}

static calve_status find_by_test(const matcher *m, match_worker *w, const geometry *g, calve_error *err) {
    const pairing *p = m->pairing;
    TRY(find_candidates(m, w, g, 0, err));
    uint32_t *rows = match_rows(w);
    size_t kept = 0;
    for (size_t i = 0; i < match_count(w); i++) {
        const geometry *held = &m->geometries[rows[i]];
        bool holds;
        TRY(geometry_test(&w->geo, &p->test, p->held_is_first ? held : g, p->held_is_first ? g : held, &holds, err));
        if (holds) rows[kept++] = rows[i];
    }
    w->rows.size = kept * sizeof *rows;
    return CALVE_OK;
}

typedef struct {
    double distance;
    uint32_t row;
} neighbour;

/* A search for the nearest. Its reach shrinks as it finds them. */
typedef struct {
    match_worker *worker;
    const geometry *from;
    size_t count;
    double reach;
} search;

static int compare_neighbours(const void *a, const void *b) {
    const neighbour *x = a, *y = b;
    if (x->distance != y->distance) return x->distance < y->distance ? -1 : 1;
    return (x->row > y->row) - (x->row < y->row);
}

static void keep_nearest(search *s) {
    buffer *all = &s->worker->neighbours;
    if (all->size / sizeof(neighbour) < s->count) return;
    qsort(all->data, all->size / sizeof(neighbour), sizeof(neighbour), compare_neighbours);
    all->size = s->count * sizeof(neighbour);
    s->reach = ((neighbour *)all->data)[s->count - 1].distance;
}

/* The test comes first because it settles most rows from cheap bounds. */
static calve_status consider(search *s, const geometry *g, uint32_t row, calve_error *err) {
    match_worker *w = s->worker;
    neighbour found = {.row = row};
    bool near;
    TRY(geometry_test(&w->geo, &(geo_test){GEO_TEST_WITHIN, .distance = s->reach}, g, s->from, &near, err));
    if (!near) return CALVE_OK;
    TRY(geometry_distance(&w->geo, g, s->from, &found.distance, err));
    buffer_append(&w->neighbours, &found, sizeof found);
    if (w->neighbours.size / sizeof found >= 2 * s->count) keep_nearest(s);
    return CALVE_OK;
}

static calve_status finish_search(search *s, calve_error *err) {
    match_worker *w = s->worker;
    keep_nearest(s);
    w->rows.size = 0;
    for (size_t i = 0; i < w->neighbours.size / sizeof(neighbour); i++)
        buffer_append(&w->rows, &((neighbour *)w->neighbours.data)[i].row, sizeof(uint32_t));
    w->neighbours.size = 0;
    return w->rows.failed || w->neighbours.failed ? error_no_memory(err) : CALVE_OK;
}

calve_status match_nearest_rows(match_worker *w, const column *geometries, const geometry *from, size_t count,
                                double reach, arena *scratch, calve_error *err) {
    search s = {w, from, count, reach};
    arena_mark start = arena_here(scratch);
    for (uint32_t row = 0; row < geometries->rows; row++) {
        if (column_is_null(geometries, row)) continue;
        geometry g;
        TRY(geometry_of_row(geometries, row, scratch, &g, err));
        TRY(consider(&s, &g, row, err));
        if (!g.is_point) arena_rewind(scratch, start);
    }
    return finish_search(&s, err);
}

double match_widen(double reach, double factor, double most, bool geodetic) {
    const double round_the_globe = 4e7, across_a_map = 1e10;
    return reach * factor < MIN(geodetic ? round_the_globe : across_a_map, most) ? reach * factor : most;
}

/* Rows that follow each other tend to have neighbours equally far away, so it starts from the last reach. */
static calve_status find_nearest(const matcher *m, match_worker *w, const geometry *g, calve_error *err) {
    const double least_reach = 1e-6, growth = 3;
    const nearest_request *request = &m->pairing->nearest;
    double most = request->distance;
    for (double reach = MIN(MAX(w->reach / 2, least_reach), most);;
         reach = match_widen(reach, growth, most, g->geodetic)) {
        search s = {w, g, request->count, reach};
        TRY(find_candidates(m, w, g, reach, err));
        for (size_t i = 0; i < match_count(w); i++)
            TRY(consider(&s, &m->geometries[match_rows(w)[i]], match_rows(w)[i], err));
        TRY(finish_search(&s, err));
        bool enough = match_count(w) == request->count;
        if (!geometry_is_empty(g)) w->reach = s.reach;
        if (enough || reach == most) return CALVE_OK;
    }
}

calve_status matcher_find(const matcher *m, match_worker *w, const geometry *g, calve_error *err) {
    return m->pairing->nearest.count ? find_nearest(m, w, g, err) : find_by_test(m, w, g, err);
}
