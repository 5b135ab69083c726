/* geometries.c: making geometries, writing them out, and reading their attributes. */
#include "bind/functions/geometries.h"

#include "bind/functions/tables.h"
#include "column/geometry.h"
#include "column/wkt.h"
#include "geo/elements.h"
#include "geo/geojson.h"

#include <math.h>

enum { WGS84 = 4326 };

/* Gives a constructor its type, by the argument that is its SRID. */
static calve_status take_srid(bound *node, size_t index, int32_t otherwise, calve_error *err) {
    const bound *srid = index < node->count ? node->args[index] : NULL;
    node->type = (datatype){.kind = TYPE_BINARY, .geometry = true, .srid = otherwise};
    if (!srid || bound_is_null(srid)) return CALVE_OK;
    if (srid->kind != BOUND_CONSTANT) return node->type.srid = SRID_IN_VALUE, CALVE_OK;
    if (srid->constant.integer < 0 || srid->constant.integer > INT32_MAX)
        return sql_error(node->at, 13029, err, "the SRID must be a whole number that is not negative, or NULL");
    node->type.srid = (int32_t)srid->constant.integer;
    return CALVE_OK;
}

/* The SRID of a row, or a negative number if what is given is none. */
static int32_t srid_given(const function_call *call, const value *args, size_t index, int32_t otherwise) {
    if (!has_argument(call, index) || args[index].null) return otherwise;
    return (int32_t)(args[index].integer > INT32_MAX ? -1 : MAX(args[index].integer, -1));
}

static calve_status finish(function_call *call, int32_t srid, const char *reason, value *out) {
    TRY(function_text(call, out));
    if (srid < 0) return function_fail(call, 13029, "the SRID must be a whole number that is not negative, or NULL");
    return reason ? function_fail(call, 13199, "the value %s", reason) : CALVE_OK;
}

/* Text that names its SRID needs no argument for it. */
static calve_status resolve_read(bound *node, arena *a, calve_error *err) {
    const bound *input = node->args[0];
    if (!type_is_bytes(&input->type)) return bind_mismatch(input, "WKT or WKB", err);
    if (input->type.geometry)
        TRY(bind_function("sdo_util.to_wkbgeometry", &input, 1, input->at, a, &node->args[0], err));
    SCOPED(buffer_free) buffer made = {0};
    const datatype any = {.kind = TYPE_BINARY, .geometry = true, .srid = SRID_IN_VALUE};
    bool known = node->count == 1 && input->kind == BOUND_CONSTANT && !input->constant.null &&
                 !geometry_read(input->constant.bytes, input->type.kind == TYPE_STRING, 0, &any, a, &made);
    TRY_ALLOC(!made.failed);
    span bytes = buffer_span(&made);
    return take_srid(node, 1, known ? geometry_unwrap(&any, &bytes) : 0, err);
}

static calve_status read_geometry(function_call *call, const value *args, value *out) {
    if ((out->null = args->null)) return CALVE_OK;
    int32_t srid = srid_given(call, args, 1, 0);
    bool is_text = call->node->args[0]->type.kind == TYPE_STRING;
    return finish(call, srid, geometry_read(args->bytes, is_text, srid, &call->node->type, call->arena, call->text),
                  out);
}

static calve_status resolve_geojson(bound *node, arena *a, calve_error *err) {
    (void)a;
    if (node->count > 1 && !bound_is_null(node->args[1]))
        return sql_error(node->at, 13199, err,
                         "the second argument of FROM_GEOJSON must be NULL; the third is the SRID");
    return take_srid(node, 2, WGS84, err);
}

static calve_status read_geojson(function_call *call, const value *args, value *out) {
    if ((out->null = args->null)) return CALVE_OK;
    int32_t srid = srid_given(call, args, 2, WGS84);
    const char *problem = geojson_to_wkb(args->bytes, call->text);
    if (problem && !call->text->failed)
        return function_fail(call, 13199, "%s is not a valid geometry: %s", error_quote(args->bytes).text, problem);
    return finish(call, srid, geometry_wrap(call->text, srid, &call->node->type, call->arena), out);
}

/* The arguments of the constructor once its arrays are spread out: these, the element info, and the ordinates. */
enum { AT_GTYPE, AT_SRID, AT_X, AT_Y, AT_INFO_COUNT, AT_NUMBERS };

static calve_status resolve_elements(bound *node, arena *a, calve_error *err) {
    (void)a;
    return take_srid(node, AT_SRID, 0, err);
}

static calve_status read_elements(function_call *call, const value *args, value *out) {
    static const double one_point[] = {1, 1, 1};
    calve_error *err = call->err;
    SCOPED(arena_free) arena scratch = {0};
    size_t count = call->node->count - AT_NUMBERS, ninfo = (size_t)args[AT_INFO_COUNT].integer;
    int32_t srid = srid_given(call, args, AT_SRID, 0);
    double *numbers = ARENA_NEW(&scratch, double, count), xy[] = {args[AT_X].real, args[AT_Y].real};
    TRY_ALLOC(numbers);
    for (size_t i = 0; i < count; i++) {
        if (args[AT_NUMBERS + i].null)
            return function_fail(call, i < ninfo ? 13033 : 13034, "an array of a geometry holds a NULL");
        numbers[i] = args[AT_NUMBERS + i].real;
    }
    geo_elements e = {args[AT_GTYPE].real, numbers, numbers + ninfo, ninfo, count - ninfo, srid_is_geodetic(srid)};
    if (!count && e.gtype == 2001) {
        if ((out->null = args[AT_X].null || args[AT_Y].null)) return CALVE_OK;
        e = (geo_elements){e.gtype, one_point, xy, 3, 2, e.geodetic};
    }
    calve_status status = elements_to_wkb(&e, &scratch, call->text, err);
    if (status) return status == CALVE_EDATA ? function_fail(call, err->number, "%s", err->text) : status;
    return finish(call, srid, geometry_wrap(call->text, srid, &call->node->type, call->arena), out);
}

static const sql_function from_elements = {"sdo_geometry", "fiffi|f*",          NULL,
                                           read_elements,  FUNCTION_SEES_NULLS, .resolve = resolve_elements};

/* The arguments of SDO_POINT_TYPE(...) or of an array's constructor; none for NULL. */
static calve_status spread(const sql_expr *e, const char *type, sql_exprs *out, calve_error *err) {
    *out = (sql_exprs){0};
    if (e->kind == EXPR_NULL) return CALVE_OK;
    if (e->kind != EXPR_CALL || strcmp(e->path.items[e->path.count - 1].text, type) != 0)
        return sql_error(e->at, 932, err, "expected NULL or %s(...), written out", type);
    return *out = e->args, CALVE_OK;
}

/* A point with a fixed SRID is made a column at a time. */
static calve_status simplify(const bound **e, arena *a, calve_error *err) {
    const bound *node = *e, *gtype = node->args[AT_GTYPE];
    if (node->count > AT_NUMBERS || gtype->kind != BOUND_CONSTANT || gtype->constant.real != 2001 ||
        node->type.srid == SRID_IN_VALUE)
        return CALVE_OK;
    return bind_operator((bound){.function = &operator_point, .at = node->at, .args = node->args + AT_X, .count = 2},
                         &node->type, a, e, err);
}

static calve_status bind_elements(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    sql_exprs point, info, ordinates;
    TRY(spread(e->args.items[2], "sdo_point_type", &point, err));
    TRY(spread(e->args.items[3], "sdo_elem_info_array", &info, err));
    TRY(spread(e->args.items[4], "sdo_ordinate_array", &ordinates, err));
    if (point.count && (point.count != 3 || point.items[2]->kind != EXPR_NULL))
        return sql_error(e->args.items[2]->at, 13000, err,
                         "write SDO_POINT_TYPE(x, y, NULL); give a third dimension as WKT or WKB");
    size_t count = AT_NUMBERS + info.count + ordinates.count;
    const bound **args = ARENA_NEW(b->arena, const bound *, count);
    TRY_ALLOC(args && (args[AT_X] = args[AT_Y] = bound_null(e->at, b->arena)));
    TRY_ALLOC(args[AT_INFO_COUNT] =
                  bound_constant(&type_integer, (value){.integer = (int64_t)info.count}, e->at, b->arena));
    for (size_t i = 0; i < 2; i++) TRY(bind_expr(b, e->args.items[i], &args[i], err));
    for (size_t i = 0; point.count && i < 2; i++) TRY(bind_expr(b, point.items[i], &args[AT_X + i], err));
    for (size_t i = 0; i < info.count + ordinates.count; i++)
        TRY(bind_expr(b, i < info.count ? info.items[i] : ordinates.items[i - info.count], &args[AT_NUMBERS + i], err));
    TRY(bind_operator((bound){.function = &from_elements, .at = e->at, .args = args, .count = count}, NULL, b->arena,
                      out, err));
    return simplify(out, b->arena, err);
}

static calve_status bind_constructor(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    const bound **args;
    if (e->args.count == 5) {
        TRY(bind_elements(b, e, out, err));
    } else {
        const char *name = e->path.items[e->path.count - 1].text;
        bool is_json = strcmp(name, "from_geojson") == 0;
        static const sql_function from_well_known = {
            "sdo_geometry", "a|i", NULL, read_geometry, FUNCTION_SEES_NULLS, .resolve = resolve_read};
        static const sql_function from_geojson = {
            "sdo_util.from_geojson", "s|si", NULL, read_geojson, FUNCTION_SEES_NULLS, .resolve = resolve_geojson};
        if (!is_json && e->args.count > 2)
            return sql_error(e->at, 2315, err, "SDO_GEOMETRY takes one, two or five arguments");
        TRY(bind_arguments(b, e, &args, err));
        TRY(bind_operator((bound){.function = is_json ? &from_geojson : &from_well_known,
                                  .at = e->at,
                                  .args = args,
                                  .count = e->args.count},
                          NULL, b->arena, out, err));
    }
    return bind_fold(out, b->arena, err);
}

const special_form geometry_forms[] = {
    {"sdo_geometry", 1, 5, bind_constructor},
    {"sdo_util.from_wktgeometry", 1, 2, bind_constructor},
    {"sdo_util.from_wkbgeometry", 1, 2, bind_constructor},
    {"sdo_util.from_geojson", 1, 3, bind_constructor},
    {0},
};

static calve_status needs_geometry(bound *node, arena *a, calve_error *err) {
    (void)a;
    return node->args[0]->untyped || node->args[0]->type.geometry ? CALVE_OK
                                                                  : bind_mismatch(node->args[0], "a geometry", err);
}

static span wkb_of(const function_call *call, const value *args) {
    span wkb = args->bytes;
    geometry_unwrap(&call->node->args[0]->type, &wkb);
    return wkb;
}

static calve_status fail_if(function_call *call, const char *problem) {
    return problem ? function_fail(call, 13199, "a geometry is not valid: %s", problem) : CALVE_OK;
}

static calve_status to_wkb(function_call *call, const value *args, value *out) {
    return out->bytes = wkb_of(call, args), CALVE_OK;
}

static calve_status to_wkt(function_call *call, const value *args, value *out) {
    TRY(fail_if(call, wkt_from_wkb(wkb_of(call, args), call->text)));
    return function_text(call, out);
}

static calve_status to_geojson(function_call *call, const value *args, value *out) {
    TRY(fail_if(call, geojson_from_wkb(wkb_of(call, args), call->text)));
    return function_text(call, out);
}

static calve_status srid_of(function_call *call, const value *args, value *out) {
    span wkb = args->bytes;
    out->integer = geometry_unwrap(&call->node->args[0]->type, &wkb);
    out->null = !out->integer;
    return CALVE_OK;
}

static calve_status gtype_of(function_call *call, const value *args, value *out) {
    const char *problem = wkb_walk(wkb_of(call, args), NULL, NULL);
    if (!problem) out->integer = elements_gtype(args->bytes);
    return fail_if(call, problem);
}

static void keep_whole(void *context, const wkb_part *p, bool after) {
    if (after) *(wkb_part *)context = *p; /* the whole is the last to end */
}

/* The function's name ends in x, y or z. */
static calve_status ordinate_of(function_call *call, const value *args, value *out) {
    const char *name = call->node->function->name;
    size_t ordinate = (size_t)(name[strlen(name) - 1] - 'x');
    wkb_part whole = {0};
    TRY(fail_if(call, wkb_walk(wkb_of(call, args), keep_whole, &whole)));
    out->null = whole.kind != WKB_POINT || !whole.count || ordinate >= wkb_ordinates(whole.extras & WKB_HAS_Z);
    if (!out->null) out->real = wkb_ordinate(&whole, 0, ordinate);
    return CALVE_OK;
}

#define OF_GEOMETRY(name, type, body)                                                                                  \
    { name, "a", type, body, .resolve = needs_geometry }

const sql_function geometry_functions[] = {
    OF_GEOMETRY("sdo_util.to_wktgeometry", &type_varchar2, to_wkt),
    OF_GEOMETRY("sdo_util.to_wkbgeometry", &type_raw, to_wkb),
    OF_GEOMETRY("sdo_util.to_geojson", &type_varchar2, to_geojson),
    {0},
};

static const sql_function attributes[] = {
    OF_GEOMETRY("sdo_point.x", &type_double, ordinate_of),
    OF_GEOMETRY("sdo_point.y", &type_double, ordinate_of),
    OF_GEOMETRY("sdo_point.z", &type_double, ordinate_of),
    OF_GEOMETRY("sdo_gtype", &type_integer, gtype_of),
    OF_GEOMETRY("sdo_srid", &type_integer, srid_of),
    OF_GEOMETRY("get_wkt", &type_varchar2, to_wkt),
    OF_GEOMETRY("get_wkb", &type_raw, to_wkb),
    OF_GEOMETRY("get_geojson", &type_varchar2, to_geojson),
};

/* Takes the last name off an expression, and gives it; NULL if nothing would be left. */
static const char *take_member(sql_expr *e) {
    if (e->kind == EXPR_INDEX && e->args.count == 1) *e = *e->args.items[0];
    if (e->kind == EXPR_FIELD) {
        const char *name = e->text.data;
        *e = *e->args.items[0];
        return name;
    }
    if ((e->kind != EXPR_NAME && e->kind != EXPR_CALL) || e->args.count || e->path.count < 2) return NULL;
    *e = (sql_expr){.at = e->at, .kind = EXPR_NAME, .path = {e->path.items, e->path.count - 1}};
    return e->path.items[e->path.count].text;
}

static const sql_function *find_attribute(const sql_expr *e, sql_expr *owner) {
    *owner = *e;
    const char *name = take_member(owner);
    bool of_point = name && strlen(name) == 1;
    const char *point = of_point ? take_member(owner) : NULL;
    if (!name || (of_point && (!point || strcmp(point, "sdo_point") != 0))) return NULL;
    for (const sql_function *f = attributes; f < attributes + COUNT_OF(attributes); f++) {
        const char *dot = strchr(f->name, '.');
        if (strcmp(dot ? dot + 1 : f->name, name) == 0) return f;
    }
    return NULL;
}

bool may_be_geometry_attribute(const sql_expr *e, sql_expr *owner) { return find_attribute(e, owner) != NULL; }

calve_status bind_geometry_attribute(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    sql_expr syntax;
    const sql_function *f = find_attribute(e, &syntax);
    if (!f) return CALVE_OK;
    const bound *owner;
    calve_status status = bind_expr(b, &syntax, &owner, err);
    if (status == CALVE_ESQL && syntax.kind == EXPR_NAME && err->number != 918)
        return CALVE_OK; /* a table or a package */
    TRY(status);
    if (!owner->type.geometry) return CALVE_OK;
    return bind_operator((bound){.function = f, .at = e->at, OPERANDS(owner)}, NULL, b->arena, out, err);
}
