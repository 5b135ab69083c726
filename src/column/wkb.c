#include "column/wkb.h"

#include "column/ascii.h"

#include <math.h>

typedef struct {
    span rest;
    wkb_visitor visit;
    void *context;
    bool allows_nan;
    const char *problem;
} walker;

static bool fail(walker *w, const char *problem) { return w->problem = problem, false; }

static bool take_count(walker *w, bool swapped, size_t *out) {
    if (w->rest.size < sizeof(uint32_t)) return fail(w, "its WKB is cut short");
    *out = swapped ? __builtin_bswap32(load_u32(w->rest.data)) : load_u32(w->rest.data);
    span_skip(&w->rest, sizeof(uint32_t));
    return true;
}

static bool take_header(walker *w, wkb_part *p) {
    if (!w->rest.size) return fail(w, "its WKB is cut short");
    if ((uint8_t)*w->rest.data > 1) return fail(w, "it is not WKB");
    p->swapped = *w->rest.data == 0;
    span_skip(&w->rest, 1);
    size_t code;
    if (!take_count(w, p->swapped, &code)) return false;
    if (code >= 4000 || code % 1000 < WKB_POINT || code % 1000 > WKB_COLLECTION)
        return fail(w, "it is not a point, a line, a polygon or a collection of them in ISO WKB");
    wkb_kind expected = p->parent ? wkb_part_kind(p->parent) : WKB_NONE;
    if (expected && code % 1000 != expected) return fail(w, "a multi-geometry holds a part of another kind");
    if (p->parent && code / 1000 != p->extras) return fail(w, "its parts differ in their dimensions");
    p->kind = (wkb_kind)(code % 1000), p->extras = (unsigned)(code / 1000);
    return true;
}

static bool take_points(walker *w, wkb_part *p) {
    size_t bytes = p->count * wkb_ordinates(p->extras) * sizeof(double);
    if (w->rest.size < bytes) return fail(w, "its WKB is cut short");
    p->points = w->rest.data;
    span_skip(&w->rest, bytes);
    if (p->kind == WKB_POINT && isnan(wkb_ordinate(p, 0, 0)) && isnan(wkb_ordinate(p, 0, 1))) p->count = 0;
    for (size_t i = 0; i < 2 * p->count; i++) {
        double v = wkb_ordinate(p, i / 2, i % 2);
        if (isinf(v) || (isnan(v) && !w->allows_nan)) return fail(w, "a coordinate is not a finite number");
    }
    if (p->parent != WKB_POLYGON) return p->kind == WKB_POINT || p->count != 1 || fail(w, "a line has only one point");
    if (p->count < 4) return fail(w, "a ring has fewer than four points");
    for (size_t i = 0; i < 2; i++)
        if (wkb_ordinate(p, 0, i) != wkb_ordinate(p, p->count - 1, i)) return fail(w, "a ring is not closed");
    return true;
}

/* `p` starts with what it inherits. */
static bool walk(walker *w, wkb_part p, int depth) {
    if (depth > WKB_MOST_DEPTH) return fail(w, "its collections are nested too deeply");
    if (p.parent != WKB_POLYGON && !take_header(w, &p)) return false;
    if (p.kind != WKB_POINT && !take_count(w, p.swapped, &p.count)) return false;
    if (p.kind <= WKB_LINE && !take_points(w, &p)) return false;
    if (w->visit) w->visit(w->context, &p, false);
    for (size_t i = 0; p.kind > WKB_LINE && i < p.count; i++)
        if (!walk(w, (wkb_part){WKB_LINE, p.kind, p.extras, i, 1, NULL, p.swapped}, depth + 1)) return false;
    if (w->visit) w->visit(w->context, &p, true);
    return true;
}

static const char *walk_whole(walker w) {
    return walk(&w, (wkb_part){.count = 1}, 0) && w.rest.size ? "bytes follow its WKB" : w.problem;
}

const char *wkb_walk(span wkb, wkb_visitor visit, void *context) {
    return walk_whole((walker){wkb, visit, context, false, NULL});
}
const char *wkb_walk_stored(span wkb, wkb_visitor visit, void *context) {
    return walk_whole((walker){wkb, visit, context, true, NULL});
}
