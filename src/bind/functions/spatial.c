/* spatial.c: Oracle Spatial's operators, relations and distances. */
#include "bind/spatial.h"

#include "bind/bind_parts.h"
#include "bind/eval_parts.h"
#include "bind/functions/tables.h"
#include "column/ascii.h"
#include "column/real.h"

#include <math.h>

double spatial_unit_metres(span name) {
    static const struct {
        const char *name;
        double metres;
    } units[] = {{"m", 1},           {"meter", 1},         {"km", 1000},     {"kilometer", 1000},
                 {"cm", 0.01},       {"centimeter", 0.01}, {"mm", 0.001},    {"millimeter", 0.001},
                 {"mile", 1609.344}, {"naut_mile", 1852},  {"foot", 0.3048}, {"survey_foot", 1200.0 / 3937},
                 {"inch", 0.0254},   {"yard", 0.9144}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (ascii_is_word(name, units[i].name)) return units[i].metres;
    return 0;
}

static span take_token(span *s) {
    ascii_take_spaces(s);
    span token = {s->data, 0};
    while (token.size < s->size && !ascii_is_space(s->data[token.size]) && !strchr("=,", s->data[token.size]))
        token.size++;
    span_skip(s, token.size);
    ascii_take_spaces(s);
    return token;
}

static bool take_parameter(span *s, span *name, span *text) {
    *name = take_token(s);
    if (!ascii_take(s, '=')) return false;
    *text = take_token(s);
    ascii_take(s, ',');
    return true;
}

bool spatial_parameter(span parameters, const char *name, span *text) {
    for (span found; take_parameter(&parameters, &found, text);)
        if (ascii_is_word(found, name)) return true;
    return false;
}

/* `querytype` no longer means anything, in Oracle either. */
calve_status spatial_allow_only(span parameters, const char *const *names, size_t count, calve_error *err) {
    for (span rest = parameters, name, text; ascii_trim(rest).size;) {
        bool whole = take_parameter(&rest, &name, &text) && name.size, known = ascii_is_word(name, "querytype");
        for (size_t i = 0; i < count; i++) known |= ascii_is_word(name, names[i]);
        if (!whole || !known)
            return GEO_REFUSE(13207, "%s is not among the parameters that are supported here",
                              error_quote(name.size ? name : parameters).text);
    }
    return CALVE_OK;
}

static calve_status allow_only(span parameters, const char *one, const char *other, calve_error *err) {
    return spatial_allow_only(parameters, (const char *[]){one, other}, 2, err);
}

/* What a call asks, by the arguments that follow its two geometries. */
typedef struct {
    geo_test test;
    double unit;     /* in metres, or 0 if none is named */
    bool determines; /* the mask is DETERMINE */
} question;

static calve_status read_unit(span parameters, question *q, calve_error *err) {
    span name;
    if (!spatial_parameter(parameters, "unit", &name) || (q->unit = spatial_unit_metres(name)) > 0) return CALVE_OK;
    return GEO_REFUSE(13291, "%s is no unit of length; try M, KM, MILE or FOOT", error_quote(name).text);
}

static calve_status set_distance(double distance, question *q, calve_error *err) {
    q->test = (geo_test){GEO_TEST_WITHIN, .distance = distance * (q->unit > 0 ? q->unit : 1)};
    return distance >= 0 && isfinite(q->test.distance)
               ? CALVE_OK
               : GEO_REFUSE(13207, "the distance must be a number that is not negative");
}

static calve_status read_mask(span mask, question *q, calve_error *err) {
    if (geo_relations_parse(mask, &q->test.relations)) return CALVE_OK;
    return GEO_REFUSE(13207, "%s is not a mask such as ANYINTERACT or INSIDE+COVEREDBY", error_quote(mask).text);
}

static calve_status ask_filter(const value *args, size_t count, question *q, calve_error *err) {
    q->test.kind = GEO_TEST_BOXES;
    return count ? allow_only(args->bytes, "", "", err) : CALVE_OK;
}

static calve_status ask_relate(const value *args, size_t count, question *q, calve_error *err) {
    (void)count;
    span mask;
    TRY(allow_only(args->bytes, "mask", "", err));
    return read_mask(spatial_parameter(args->bytes, "mask", &mask) ? mask : span_of(""), q, err);
}

static calve_status ask_within(const value *args, size_t count, question *q, calve_error *err) {
    (void)count;
    span text;
    double distance;
    TRY(allow_only(args->bytes, "distance", "unit", err));
    TRY(read_unit(args->bytes, q, err));
    if (!spatial_parameter(args->bytes, "distance", &text) || !real_parse(text.data, text.size, false, &distance))
        return GEO_REFUSE(13207, "SDO_WITHIN_DISTANCE needs a distance, as in 'distance=10 unit=km'");
    return set_distance(distance, q, err);
}

/* [tolerance, unit] */
static calve_status ask_distance(const value *args, size_t count, question *q, calve_error *err) {
    if (count < 2) return CALVE_OK;
    TRY(allow_only(args[1].bytes, "unit", "", err));
    return read_unit(args[1].bytes, q, err);
}

/* [distance, tolerance, unit] */
static calve_status ask_geom_within(const value *args, size_t count, question *q, calve_error *err) {
    TRY(ask_distance(args + 1, count - 1, q, err));
    return set_distance(args->real, q, err);
}

/* [mask, tolerance] */
static calve_status ask_geom_relate(const value *args, size_t count, question *q, calve_error *err) {
    (void)count;
    q->determines = ascii_is_word(ascii_trim(args->bytes), "determine");
    return q->determines ? CALVE_OK : read_mask(args->bytes, q, err);
}

enum { MOST_ARGUMENTS = 5 };

typedef struct {
    const char *name;
    calve_status (*ask)(const value *args, size_t count, question *q, calve_error *err);
    unsigned relations; /* without `ask` */
    size_t needed;      /* the arguments that give NULL if they are; later ones then count as left out */
} meaning;

static const meaning MEANINGS[] = {
    {"sdo_anyinteract", NULL, GEO_ANYINTERACT, 2},
    {"sdo_contains", NULL, GEO_CONTAINS, 2},
    {"sdo_coveredby", NULL, GEO_COVEREDBY, 2},
    {"sdo_covers", NULL, GEO_COVERS, 2},
    {"sdo_equal", NULL, GEO_EQUAL, 2},
    {"sdo_inside", NULL, GEO_INSIDE, 2},
    {"sdo_on", NULL, GEO_ON, 2},
    {"sdo_overlapbdydisjoint", NULL, GEO_OVERLAPBDYDISJOINT, 2},
    {"sdo_overlapbdyintersect", NULL, GEO_OVERLAPBDYINTERSECT, 2},
    {"sdo_overlaps", NULL, GEO_OVERLAPBDYDISJOINT | GEO_OVERLAPBDYINTERSECT, 2},
    {"sdo_touch", NULL, GEO_TOUCH, 2},
    {"sdo_filter", ask_filter, 0, 2},
    {"sdo_relate", ask_relate, 0, 3},
    {"sdo_within_distance", ask_within, 0, 3},
    {"sdo_geom.sdo_distance", ask_distance, 0, 2},
    {"sdo_geom.within_distance", ask_geom_within, 0, 3},
    {"sdo_geom.relate", ask_geom_relate, 0, 3},
};

/* A node's data. Its arguments start with the two geometries. */
typedef struct {
    const meaning *meaning;
    const geometry *constants[2]; /* where an operand is a constant */
} spatial_call;

static calve_status read_question(const bound *node, const value *args, question *q, calve_error *err) {
    const meaning *m = ((const spatial_call *)node->data)->meaning;
    size_t count = node->count;
    while (count > m->needed && args[count - 1].null) count--;
    *q = (question){.test.relations = m->relations};
    return m->ask ? m->ask(args + 2, count - 2, q, err) : CALVE_OK;
}

/* False unless every argument after the geometries is a constant, and none that is needed is NULL. */
static bool constant_arguments(const bound *node, value *args) {
    for (size_t i = 2; i < node->count; i++) {
        args[i] = node->args[i]->constant;
        if (node->args[i]->kind != BOUND_CONSTANT ||
            (args[i].null && i < ((const spatial_call *)node->data)->meaning->needed))
            return false;
    }
    return true;
}

static calve_status check_unit(const question *q, bool geodetic, calve_error *err) {
    return q->unit == 0 || geodetic ? CALVE_OK
                                    : GEO_REFUSE(13291, "a unit needs geometries with the SRID 4326 or 8307; other "
                                                        "distances are in the units of the coordinates");
}

static calve_status srids_differ(int32_t first, int32_t second, calve_error *err) {
    if (first && second)
        return GEO_REFUSE(13295, "the geometries are in different coordinate systems, with the SRIDs %d and %d", first,
                          second);
    return GEO_REFUSE(13295,
                      "the geometries are in different coordinate systems: one has the SRID %d and the other none",
                      first + second);
}

static calve_status in_statement(sql_place at, calve_error *err) {
    if (err->code != CALVE_EDATA) return err->code;
    err->code = CALVE_ESQL;
    return at.source ? sql_error_locate(at, err) : CALVE_ESQL;
}

calve_status spatial_agree(const bound **first, const bound **second, arena *a, calve_error *err) {
    const bound **pair[] = {first, second};
    datatype common = {.kind = TYPE_BINARY, .geometry = true, .srid = SRID_IN_VALUE};
    for (int i = 0; i < 2; i++) {
        const bound *e = *pair[i];
        if (!e->untyped && !e->type.geometry) return bind_mismatch(e, "a geometry", err);
        if (e->untyped || e->type.srid == SRID_IN_VALUE) continue;
        if (common.srid != SRID_IN_VALUE && common.srid != e->type.srid)
            return (void)!srids_differ(common.srid, e->type.srid, err), in_statement(e->at, err);
        common.srid = e->type.srid;
    }
    TRY(bind_convert(*first, &common, 0, a, first, err));
    return bind_convert(*second, &common, 0, a, second, err);
}

static calve_status resolve(bound *node, arena *a, calve_error *err) {
    const spatial_call *earlier = node->data;
    spatial_call *data = ARENA_NEW(a, spatial_call, 1);
    TRY_ALLOC(node->data = data);
    for (data->meaning = MEANINGS; strcmp(data->meaning->name, node->function->name) != 0;) data->meaning++;
    if (!earlier &&
        node->function->signature[1] != 'a') { /* SDO_GEOM puts a mask or a distance between the geometries */
        const bound *between = node->args[1];
        node->args[1] = node->args[2], node->args[2] = between;
    }
    TRY(spatial_agree(&node->args[0], &node->args[1], a, err));
    for (int i = 0; i < 2; i++) {
        data->constants[i] = earlier ? earlier->constants[i] : NULL;
        if (data->constants[i] || node->args[i]->kind != BOUND_CONSTANT || node->args[i]->constant.null) continue;
        geometry *g = ARENA_NEW(a, geometry, 1);
        TRY_ALLOC(data->constants[i] = g);
        if (geometry_of_row(&node->args[i]->one_row, 0, a, g, err)) return in_statement(node->args[i]->at, err);
    }
    value args[MOST_ARGUMENTS];
    question q;
    int32_t srid = node->args[0]->type.srid;
    if (constant_arguments(node, args) &&
        (read_question(node, args, &q, err) || check_unit(&q, srid == SRID_IN_VALUE || srid_is_geodetic(srid), err)))
        return in_statement(node->at, err);
    return CALVE_OK;
}

/* One operand. It is prepared again only when its bytes change, as a join repeats them. */
typedef struct {
    const column *column;
    geometry geometry;
    int32_t srid;
    span bytes;
    bool ready;
    arena arena;
} operand;

typedef struct {
    function_call *call;
    const column *args;
    operand operands[2];
    geo_worker worker;
    question question;
    bool asked, asks_each_row;
} run;

static void run_free(run *r) {
    arena_free(&r->operands[0].arena), arena_free(&r->operands[1].arena);
    geo_worker_free(&r->worker);
}

static calve_status operand_load(operand *o, const geometry *constant, size_t row, calve_error *err) {
    const column *c = o->column;
    if (o->ready && c->rows == 1) return CALVE_OK;
    row = vector_row(c, row);
    o->srid = c->type->srid;
    if (!column_holds_points(c)) {
        span bytes = column_bytes(c, row), wkb = bytes;
        o->srid = geometry_unwrap(c->type, &wkb);
        if (o->ready && !o->geometry.is_point && bytes.size == o->bytes.size &&
            (bytes.data == o->bytes.data || span_equal(bytes, o->bytes)))
            return CALVE_OK;
        o->bytes = bytes;
    }
    if (!o->geometry.is_point) arena_reset(&o->arena);
    o->ready = false;
    if (constant) o->geometry = *constant;
    if (!constant) TRY(geometry_of_row(c, row, &o->arena, &o->geometry, err));
    o->ready = true;
    return CALVE_OK;
}

/* Readies the question and the operands of a row, or sets *null. */
static calve_status load_row(run *r, size_t row, bool *null, calve_error *err) {
    const bound *node = r->call->node;
    const spatial_call *data = node->data;
    *null = false;
    for (size_t i = 0; i < data->meaning->needed; i++)
        *null |= column_is_null(&r->args[i], vector_row(&r->args[i], row));
    if (*null) return CALVE_OK;
    if (!r->asked || r->asks_each_row) {
        value args[MOST_ARGUMENTS];
        for (size_t i = 2; i < node->count; i++) args[i] = column_value(&r->args[i], vector_row(&r->args[i], row));
        TRY(read_question(node, args, &r->question, err));
        r->asked = true;
    }
    for (int i = 0; i < 2; i++) TRY(operand_load(&r->operands[i], data->constants[i], row, err));
    if (r->operands[0].srid != r->operands[1].srid) return srids_differ(r->operands[0].srid, r->operands[1].srid, err);
    return check_unit(&r->question, r->operands[0].geometry.geodetic, err);
}

/* SDO_GEOM.RELATE names what holds. */
static calve_status name_relation(run *r, size_t row, span *out, calve_error *err) {
    const geometry *a = &r->operands[0].geometry, *b = &r->operands[1].geometry;
    const question *q = &r->question;
    geo_relation relation;
    bool holds;
    if (q->determines) {
        TRY(geometry_relate(&r->worker, a, b, &relation, err));
        return *out = span_of(geo_relation_name(relation)), CALVE_OK;
    }
    TRY(geometry_test(&r->worker, &q->test, a, b, &holds, err));
    *out = span_of(holds ? "TRUE" : "FALSE");
    if (!holds || q->test.relations == GEO_ANYINTERACT) return CALVE_OK;
    span mask = column_bytes(&r->args[2], vector_row(&r->args[2], row));
    char *upper = arena_copy(r->call->arena, mask);
    TRY_ALLOC(upper);
    for (char *c = upper; *c; c++) *c = ascii_is_letter(*c) ? (char)(*c & ~0x20) : *c;
    return *out = (span){upper, mask.size}, CALVE_OK;
}

static calve_status answer_row(run *r, size_t row, value *out, calve_error *err) {
    TRY(load_row(r, row, &out->null, err));
    if (out->null) return CALVE_OK;
    const geometry *a = &r->operands[0].geometry, *b = &r->operands[1].geometry;
    if (r->call->node->type.kind == TYPE_STRING) return name_relation(r, row, &out->bytes, err);
    if (r->call->node->type.kind == TYPE_BOOL) {
        bool holds;
        TRY(geometry_test(&r->worker, &r->question.test, a, b, &holds, err));
        return out->integer = holds, CALVE_OK;
    }
    TRY(geometry_distance(&r->worker, a, b, &out->real, err));
    out->null = geometry_is_empty(a) || geometry_is_empty(b);
    if (r->question.unit > 0) out->real /= r->question.unit;
    return CALVE_OK;
}

/* Bad data fails only its row. */
static calve_status answer(run *r, size_t row, value *out) {
    calve_error *err = r->call->err;
    *out = (value){.wide = 0};
    calve_status status = answer_row(r, row, out, err);
    if (status || out->null) *out = (value){.null = true, .wide = 0};
    r->call->row = row;
    return status == CALVE_EDATA ? function_fail(r->call, err->number ? err->number : 13199, "%s", err->text) : status;
}

static run run_of(function_call *call, const column *args) {
    run r = {.call = call, .args = args, .operands = {{.column = &args[0]}, {.column = &args[1]}}};
    for (size_t i = 2; i < call->node->count; i++) r.asks_each_row |= args[i].rows > 1;
    return r;
}

static calve_status measure_rows(function_call *call, const column *args, size_t rows, column *out) {
    calve_error *err = call->err;
    SCOPED(run_free) run r = run_of(call, args);
    value *results = arena_alloc(call->arena, rows * sizeof *results);
    TRY_ALLOC(results);
    for (size_t row = 0; row < rows; row++) TRY(answer(&r, row, &results[row]));
    TRY_ALLOC(column_of_values(&call->node->type, results, rows, call->arena, out));
    return CALVE_OK;
}

/* Where one operand stays the same, its boxes rule out most points of the other. */
typedef struct {
    const column *points; /* NULL if they rule out nothing */
    geo_box boxes[GEO_MOST_BOXES];
    size_t count;
    bool geodetic;
} sieve;

static sieve sieve_of(const run *r) {
    const operand *fixed = &r->operands[r->args[1].rows == 1];
    sieve s = {.geodetic = fixed->geometry.geodetic};
    if (fixed->column->rows > 1 || r->asks_each_row || fixed->column->type->srid == SRID_IN_VALUE ||
        !geo_test_needs_boxes_to_meet(&r->question.test))
        return s;
    s.points = &r->args[r->args[1].rows > 1];
    s.count = geometry_boxes(&fixed->geometry, r->question.test.distance, s.boxes);
    return s;
}

static inline bool sieve_rules_out(const sieve *s, size_t row) {
    geo_point p;
    return s->points && !column_is_null(s->points, row) && geometry_row_point(s->points, row, &p) &&
           !geometry_boxes_hold(s->boxes, s->count, p, s->geodetic);
}

static calve_status test_rows(function_call *call, const column *args, size_t rows, column *out) {
    calve_error *err = call->err;
    SCOPED(run_free) run r = run_of(call, args);
    TRY_ALLOC(column_new(&call->node->type, rows, 0, call->arena, out));
    uint8_t *holds = memset(out->values, 0, rows);
    sieve s = {0};
    for (size_t row = 0, answered = 0; row < rows; row++) {
        if (sieve_rules_out(&s, row)) continue;
        value result;
        TRY(answer(&r, row, &result));
        holds[row] = (uint8_t)result.integer;
        TRY_ALLOC(!result.null || vector_set_null(out, row, call->arena));
        if (!result.null && !answered++) s = sieve_of(&r);
    }
    return CALVE_OK;
}

#define SPATIAL(name, signature, type, body)                                                                           \
    { name, signature, type, .traits = FUNCTION_SEES_NULLS | FUNCTION_PREPARES, .resolve = resolve, .kernel = body }
#define OPERATOR(name, signature) SPATIAL(name, signature, &type_boolean, test_rows)

const sql_function spatial_functions[] = {
    OPERATOR("sdo_anyinteract", "aa"),
    OPERATOR("sdo_contains", "aa"),
    OPERATOR("sdo_coveredby", "aa"),
    OPERATOR("sdo_covers", "aa"),
    OPERATOR("sdo_equal", "aa"),
    OPERATOR("sdo_inside", "aa"),
    OPERATOR("sdo_on", "aa"),
    OPERATOR("sdo_overlapbdydisjoint", "aa"),
    OPERATOR("sdo_overlapbdyintersect", "aa"),
    OPERATOR("sdo_overlaps", "aa"),
    OPERATOR("sdo_touch", "aa"),
    OPERATOR("sdo_filter", "aa|s"),
    OPERATOR("sdo_relate", "aas"),
    OPERATOR("sdo_within_distance", "aas"),
    OPERATOR("sdo_geom.within_distance", "afa|fs"),
    SPATIAL("sdo_geom.sdo_distance", "aa|fs", &type_double, measure_rows),
    SPATIAL("sdo_geom.relate", "asa|f", &type_varchar2, measure_rows),
    {0},
};

bool spatial_predicate_of(const bound *condition, spatial_predicate *out) {
    for (int i = 0; i < 2 && condition->kind == BOUND_COMPARE && condition->comparison == COMPARE_EQ; i++) {
        const bound *e = condition->args[i];
        if (e->kind == BOUND_CONSTANT && e->type.kind == TYPE_BOOL && !e->constant.null && e->constant.integer)
            return spatial_predicate_of(condition->args[!i], out);
    }
    value args[MOST_ARGUMENTS];
    question q;
    calve_error ignored; /* the evaluation raises it */
    if (condition->kind != BOUND_CALL || condition->function->kernel != test_rows ||
        condition->args[0]->type.srid == SRID_IN_VALUE || !constant_arguments(condition, args) ||
        read_question(condition, args, &q, &ignored) ||
        check_unit(&q, srid_is_geodetic(condition->args[0]->type.srid), &ignored))
        return false;
    *out = (spatial_predicate){condition->args[0], condition->args[1], q.test};
    return true;
}
