/* match.h: which held geometries go with one that is streamed. */
#pragma once

#include "geo/box_tree.h"
#include "query/spatial/pairing.h"

/* It never changes, and serves any number of threads. */
typedef struct {
    const pairing *pairing;
    geometry *geometries; /* by row; a NULL is empty */
    box_tree tree;        /* of their boxes, widened by the test's distance */
} matcher;

FALLIBLE matcher_build(const pairing *p, const column *geometries, size_t rows, arena *a, matcher *out,
                       calve_error *err);

/* What a thread keeps between searches. A zeroed one is ready. */
typedef struct {
    geo_worker geo;
    buffer rows; /* the latest answer, as uint32_t */
    buffer neighbours;
    double reach; /* of the latest search for the nearest */
} match_worker;
void match_worker_free(match_worker *w);

static inline uint32_t *match_rows(const match_worker *w) { return (uint32_t *)w->rows.data; }
static inline size_t match_count(const match_worker *w) { return w->rows.size / sizeof(uint32_t); }

FALLIBLE matcher_find(const matcher *m, match_worker *w, const geometry *g, calve_error *err);

/* The `count` rows of a column that are nearest to `from`, of those within `reach`. */
FALLIBLE match_nearest_rows(match_worker *w, const column *geometries, const geometry *from, size_t count, double reach,
                            arena *scratch, calve_error *err);

/* The reach of the next, wider search, which is `most` once that is near or covers everything. */
double match_widen(double reach, double factor, double most, bool geodetic);
