/* What every geometry that a parser accepts must be able to do. */
#pragma once

#include "column/wkt.h"
#include "geo/geojson.h"
#include "geo/geometry.h"

#include <stdlib.h>

static inline void relate_to_a_triangle(const geometry *g, arena *a) {
    SCOPED(buffer_free) buffer wkb = {0};
    SCOPED(geo_worker_free) geo_worker w = {0};
    calve_error err;
    geometry triangle;
    geo_relation relation;
    if (wkt_to_wkb(span_of("POLYGON ((0 0, 10 0, 0 10, 0 0))"), &wkb, &(int32_t){0}) ||
        geometry_prepare(buffer_span(&wkb), 4326, a, &triangle, &err))
        abort();
    calve_status status = geometry_relate(&w, g, &triangle, &relation, &err);
    if (status != CALVE_OK && status != CALVE_EDATA) abort();
}

/* Its text reads back the same, and on the globe it meets each of its own points, which its boxes hold. */
static inline void exercise(span wkb) {
    if (wkb_walk(wkb, NULL, NULL)) return;
    SCOPED(buffer_free) buffer text = {0}, back = {0}, again = {0};
    if (wkt_from_wkb(wkb, &text) || wkt_to_wkb(buffer_span(&text), &back, &(int32_t){0}) ||
        wkt_from_wkb(buffer_span(&back), &again) || !span_equal(buffer_span(&text), buffer_span(&again)) ||
        geojson_from_wkb(wkb, &text))
        abort();
    SCOPED(arena_free) arena a = {0};
    calve_error err;
    geometry g;
    if (geometry_prepare(wkb, 4326, &a, &g, &err) != CALVE_OK) return;
    if (wkb.size < 200) relate_to_a_triangle(&g, &a);
    for (size_t i = 0; i < g.shape.count; i++) {
        geo_point p = g.shape.paths[i].points[g.shape.paths[i].count / 2];
        if (__builtin_fabs(p.x) <= 360 &&
            !(globe_meets_point(g.globe, p) && geometry_boxes_hold(g.boxes, g.nboxes, p, true)))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
