#include "geo/plane.h"

#include "geo/libraries.h"

#include <stdio.h>
#include <stdlib.h>

enum { KEPT_EACH_SIDE = 256 };

/* GEOS builds its indexes as it is asked, so each thread has its own copies. */
typedef struct {
    uint64_t id;
    GEOSGeometry *geometry;
    const GEOSPreparedGeometry *prepared;
} copy;

typedef struct plane_state {
    const geos_library *geos;
    GEOSContextHandle_t context;
    char message[200];
    buffer wkb;
    copy copies[2][KEPT_EACH_SIDE];
} plane;

static void keep_message(const char *message, void *self) {
    plane *p = self;
    snprintf(p->message, sizeof p->message, "%s", message);
}

static calve_status refused(const plane *p, calve_error *err) {
    if (p->wkb.failed || strstr(p->message, "bad_alloc")) return error_no_memory(err);
    return error_set(err, CALVE_EDATA, "the geometries cannot be compared: %s", p->message);
}

static calve_status start(geo_worker *w, calve_error *err) {
    if (w->plane) return CALVE_OK;
    const geos_library *geos;
    TRY(geos_load(&geos, err));
    plane *p = calloc(1, sizeof *p);
    if (!p || !(p->context = geos->GEOS_init_r())) return free(p), error_no_memory(err);
    p->geos = geos;
    geos->GEOSContext_setErrorMessageHandler_r(p->context, keep_message, p);
    w->plane = p;
    return CALVE_OK;
}

static void drop(const plane *p, copy *c) {
    if (c->prepared) p->geos->GEOSPreparedGeom_destroy_r(p->context, c->prepared);
    if (c->geometry) p->geos->GEOSGeom_destroy_r(p->context, c->geometry);
    *c = (copy){0};
}

void geo_worker_free(geo_worker *w) {
    plane *p = w->plane;
    if (!p) return;
    for (size_t i = 0; i < KEPT_EACH_SIDE; i++) drop(p, &p->copies[0][i]), drop(p, &p->copies[1][i]);
    p->geos->GEOS_finish_r(p->context);
    buffer_free(&p->wkb);
    free(p);
    w->plane = NULL;
}

static GEOSGeometry *convert(plane *p, const geo_shape *shape) {
    buffer_clear(&p->wkb);
    shape_to_wkb(shape, false, &p->wkb);
    return p->wkb.failed ? NULL : p->geos->GEOSGeomFromWKB_buf_r(p->context, (const uint8_t *)p->wkb.data, p->wkb.size);
}

static copy *copy_of(plane *p, const geometry *g, int side) {
    copy *c = &p->copies[side][g->id % KEPT_EACH_SIDE];
    if (g->is_point || c->id != g->id || !c->geometry) {
        drop(p, c);
        c->id = g->id;
        c->geometry = g->is_point ? p->geos->GEOSGeom_createPointFromXY_r(p->context, g->point.x, g->point.y)
                                  : convert(p, &g->shape);
    }
    return c->geometry ? c : NULL;
}

/* `a` is the one that is prepared. */
static calve_status ask(plane *p, __typeof__(GEOSPreparedIntersects_r) *question, const geometry *a, const geometry *b,
                        bool *out, calve_error *err) {
    copy *x = copy_of(p, a, 0), *y = copy_of(p, b, 1);
    if (!x || !y || (!x->prepared && !(x->prepared = p->geos->GEOSPrepare_r(p->context, x->geometry))))
        return refused(p, err);
    char answer = question(p->context, x->prepared, y->geometry);
    *out = answer == 1;
    return answer == 2 ? refused(p, err) : CALVE_OK;
}

calve_status plane_meets(geo_worker *w, const geometry *a, const geometry *b, bool *out, calve_error *err) {
    TRY(start(w, err));
    /* The older is the likelier to be asked again. */
    bool a_leads = b->is_point || (!a->is_point && a->id < b->id);
    return ask(w->plane, w->plane->geos->GEOSPreparedIntersects_r, a_leads ? a : b, a_leads ? b : a, out, err);
}

calve_status plane_on_border(geo_worker *w, const geometry *area, const geometry *point, bool *out, calve_error *err) {
    bool inside = false;
    TRY(start(w, err));
    TRY(ask(w->plane, w->plane->geos->GEOSPreparedContainsProperly_r, area, point, &inside, err));
    return *out = !inside, CALVE_OK;
}

calve_status plane_distance(geo_worker *w, const geometry *a, const geometry *b, double *out, calve_error *err) {
    TRY(start(w, err));
    plane *p = w->plane;
    copy *x = copy_of(p, a, 0), *y = copy_of(p, b, 1);
    return x && y && p->geos->GEOSDistance_r(p->context, x->geometry, y->geometry, out) ? CALVE_OK : refused(p, err);
}

static GEOSGeometry *convert_valid(plane *p, const geo_shape *shape) {
    const geos_library *geos = p->geos;
    GEOSGeometry *g = convert(p, shape), *mended = NULL;
    if (!g || geos->GEOSisValid_r(p->context, g) == 1) return g;
    GEOSMakeValidParams *how = geos->GEOSMakeValidParams_create_r(p->context);
    if (how) {
        geos->GEOSMakeValidParams_setMethod_r(p->context, how, GEOS_MAKE_VALID_STRUCTURE);
        geos->GEOSMakeValidParams_setKeepCollapsed_r(p->context, how, true);
        mended = geos->GEOSMakeValidWithParams_r(p->context, g, how);
        geos->GEOSMakeValidParams_destroy_r(p->context, how);
    }
    geos->GEOSGeom_destroy_r(p->context, g);
    return mended;
}

/* The matrix tells which of the interior, boundary and exterior of one geometry meet which of the other's. */
static geo_relation relation_of(const char *matrix) {
    enum { II, IB, IE, BI, BB, BE, EI, EB };
    bool meet[EB + 1];
    for (int i = II; i <= EB; i++) meet[i] = matrix[i] != 'F';
    bool within = !meet[IE] && !meet[BE], around = !meet[EI] && !meet[EB];
    if (!meet[II] && !meet[IB] && !meet[BI] && !meet[BB]) return GEO_DISJOINT;
    if (!meet[II]) return within && matrix[IB] == '1' ? GEO_ON : GEO_TOUCH;
    if (within && around) return GEO_EQUAL;
    if (within) return meet[BB] || meet[IB] ? GEO_COVEREDBY : GEO_INSIDE;
    if (around) return meet[BB] || meet[BI] ? GEO_COVERS : GEO_CONTAINS;
    return meet[BB] ? GEO_OVERLAPBDYINTERSECT : GEO_OVERLAPBDYDISJOINT;
}

calve_status plane_relate(geo_worker *w, const geo_shape pair[2], geo_relation *out, calve_error *err) {
    TRY(start(w, err));
    plane *p = w->plane;
    copy x = {.geometry = convert_valid(p, &pair[0])}, y = {.geometry = x.geometry ? convert_valid(p, &pair[1]) : NULL};
    char *matrix = y.geometry ? p->geos->GEOSRelate_r(p->context, x.geometry, y.geometry) : NULL;
    drop(p, &x), drop(p, &y);
    if (!matrix) return refused(p, err);
    *out = relation_of(matrix);
    p->geos->GEOSFree_r(p->context, matrix);
    return CALVE_OK;
}
