#include "bind/nearest.h"

#include "bind/spatial.h"
#include "column/real.h"

#include <math.h>

enum { SEARCHED, FROM, PARAMETERS, LABEL };

static calve_status refuse_row(function_call *call, const value *args, value *out) {
    (void)args, (void)out;
    return function_fail(call, 13249,
                         "SDO_NN(...) = 'TRUE' must stand among the ANDs of WHERE or of an inner join, with a column "
                         "of one table and a geometry that is fixed or comes from one other table there");
}

static calve_status resolve_nearest(bound *node, arena *a, calve_error *err) {
    if (node->count <= PARAMETERS)
        return sql_error(node->at, 13207, err, "SDO_NN needs the number of rows to find, as in 'sdo_num_res=5'");
    if (node->args[SEARCHED]->type.geometry && node->args[SEARCHED]->type.srid == SRID_IN_VALUE)
        return sql_error(node->at, 13249, err, "SDO_NN searches a column, or an expression whose SRID is a constant");
    return spatial_agree(&node->args[SEARCHED], &node->args[FROM], a, err);
}

const sql_function nearest_functions[] = {
    {"sdo_nn", "aa|sa", &type_boolean, refuse_row, .resolve = resolve_nearest},
    {0},
};

static const bound *without_casts(const bound *e) {
    while (e->kind == BOUND_CAST) e = e->args[0];
    return e;
}

static bool says_true(const bound *e) {
    if (e->kind != BOUND_CONSTANT || e->constant.null) return false;
    if (e->type.kind == TYPE_STRING) return span_equal(e->constant.bytes, span_of("TRUE"));
    return e->type.kind == TYPE_BOOL && e->constant.integer;
}

const bound *nearest_call_of(const bound *e) {
    for (int side = 0; e->kind == BOUND_COMPARE && e->comparison == COMPARE_EQ && side < 2; side++)
        if (says_true(without_casts(e->args[side]))) return nearest_call_of(without_casts(e->args[!side]));
    return e->kind == BOUND_CALL && e->function == nearest_functions ? e : NULL;
}

/* Leaves *out as it is if there is no such parameter. False if it is no number, or is negative. */
static bool read_number(span parameters, const char *name, double *out) {
    span text;
    if (!spatial_parameter(parameters, name, &text)) return true;
    return real_parse(text.data, text.size, false, out) && *out >= 0;
}

calve_status nearest_read(const bound *call, const value *parameters, nearest_request *out, calve_error *err) {
    span text = parameters->null ? span_of("") : parameters->bytes, unit;
    const double no_limit = 1e300;
    double count = 0;
    *out = (nearest_request){.distance = no_limit, .unit = 1};
    if (!read_number(text, "sdo_num_res", &count) || count < 1 || count != floor(count))
        return sql_error(call->at, 13207, err,
                         "SDO_NN needs the number of rows to find, as in 'sdo_num_res=5'; "
                         "sdo_batch_size with ROWNUM is not supported");
    /* With sdo_num_res, Oracle too has no use for a batch size. */
    static const char *const names[] = {"sdo_num_res", "sdo_batch_size", "distance", "unit"};
    TRY(spatial_allow_only(text, names, COUNT_OF(names), err));
    if (!read_number(text, "distance", &out->distance))
        return sql_error(call->at, 13207, err, "the distance of SDO_NN must be a number, and not negative");
    if (spatial_parameter(text, "unit", &unit)) {
        out->unit = spatial_unit_metres(unit);
        if (out->unit == 0) return sql_error(call->at, 13291, err, "%.*s is no unit of length", SPAN_ARGS(unit));
        if (!srid_is_geodetic(call->args[SEARCHED]->type.srid))
            return sql_error(call->at, 13291, err, "SDO_NN takes a unit only with longitudes and latitudes");
    }
    out->count = (size_t)MIN(count, (double)UINT32_MAX);
    out->distance = MIN(out->distance * out->unit, no_limit);
    return CALVE_OK;
}

static calve_status measure(function_call *call, const value *args, value *out) {
    nearest_request request;
    TRY(nearest_read(call->node, &args[PARAMETERS], &request, call->err));
    SCOPED(arena_free) arena a = {0};
    SCOPED(geo_worker_free) geo_worker worker = {0};
    geometry both[2];
    for (int i = 0; i < 2; i++)
        TRY(geometry_prepare(args[i].bytes, call->node->args[SEARCHED]->type.srid, &a, &both[i], call->err));
    TRY(geometry_distance(&worker, &both[0], &both[1], &out->real, call->err));
    out->real /= request.unit;
    return CALVE_OK;
}

calve_status nearest_bind_distance(const bound *const *conditions, size_t count, const bound *label, sql_place at,
                                   arena *a, const bound **out, calve_error *err) {
    static const sql_function distance = {"sdo_nn_distance", "aas", &type_double, measure, .traits = 0};
    for (size_t i = 0; i < count; i++) {
        const bound *call = nearest_call_of(conditions[i]);
        if (!call || call->count <= LABEL || !bound_equal(call->args[LABEL], label)) continue;
        bound model = {BOUND_CALL,         .type = type_double, .at = at,
                       .args = call->args, .count = LABEL,      .function = &distance};
        TRY_ALLOC(*out = bound_new(&model, a));
        return CALVE_OK;
    }
    return sql_error(at, 29908, err, "SDO_NN_DISTANCE needs an SDO_NN in this query with the same number last");
}
