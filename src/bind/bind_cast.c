/* bind_cast.c: the conversions that users write out. */
#include "bind/bind_parts.h"
#include "column/ascii.h"
#include "column/moment.h"
#include "column/number.h"

/* [value, mask, NLS parameters], where the value may have had a default. */
typedef struct {
    const bound *args[3], *fallback;
    size_t count;
    sql_place at;
} conversion;

static calve_status bind_parts(const binder *b, const sql_expr *e, conversion *c, calve_error *err) {
    *c = (conversion){.count = e->args.count, .at = e->at};
    if (c->count > COUNT_OF(c->args)) return sql_error(e->at, 909, err, "a conversion takes at most three arguments");
    const sql_expr *first = e->args.items[0];
    if (first->kind == EXPR_OR_DEFAULT) {
        TRY(bind_expr(b, first->args.items[1], &c->fallback, err));
        first = first->args.items[0];
    }
    for (size_t i = 0; i < c->count; i++) TRY(bind_expr(b, i ? e->args.items[i] : first, &c->args[i], err));
    return CALVE_OK;
}

static calve_status check_language(const bound *e, calve_error *err) {
    span text = e->kind == BOUND_CONSTANT && e->type.kind == TYPE_STRING && !e->constant.null
                    ? ascii_trim(e->constant.bytes)
                    : span_of("");
    if (ascii_is_word(text, "NLS_CALENDAR=GREGORIAN")) return CALVE_OK;
    bool named = ascii_take_word(&text, "NLS_DATE_LANGUAGE");
    while (text.size && strchr(" ='\"", text.data[0])) span_skip(&text, 1);
    while (text.size && strchr("'\"", text.data[text.size - 1])) text.size--;
    if (named && (ascii_is_word(text, "AMERICAN") || ascii_is_word(text, "ENGLISH"))) return CALVE_OK;
    return sql_error(
        e->at, 12702, err,
        "the only settings supported here are 'NLS_DATE_LANGUAGE=AMERICAN' (or ENGLISH) and 'NLS_CALENDAR=GREGORIAN'");
}

static calve_status convert_by_mask(const conversion *c, const bound *e, const datatype *to, unsigned manner, arena *a,
                                    const bound **out, calve_error *err) {
    if (type_family_of(to) == FAMILY_DATETIME) {
        if (c->count > 2) TRY(check_language(c->args[2], err));
        return bind_operator(
            (bound){.function = &operator_to_datetime, .at = c->at, .manner = manner, OPERANDS(e, c->args[1])}, to, a,
            out, err);
    }
    bool number = type_family_of(to) == FAMILY_NUMBER;
    if (!number && to->kind != TYPE_STRING) return sql_error(c->at, 909, err, "this type takes no format");
    TRY(bind_function(number ? "to_number" : "to_char", (const bound *[]){e, c->args[1], c->args[2]}, c->count, c->at,
                      a, &e, err));
    bound lenient = *e;
    lenient.manner |= manner & MANNER_LENIENT;
    TRY_ALLOC(e = bound_new(&lenient, a));
    if (type_equal(to, &type_number) && !(manner & MANNER_DECLARED)) return *out = e, CALVE_OK;
    return bind_convert(e, to, manner, a, out, err);
}

static calve_status convert_one(const conversion *c, const bound *e, const datatype *to, unsigned manner, arena *a,
                                const bound **out, calve_error *err) {
    if (c->count > 1) return convert_by_mask(c, e, to, manner, a, out, err);
    bool bare = type_equal(to, &type_number);
    if (bare && bound_family(e) == FAMILY_NUMBER && e->type.scale > NUMBER_SCALE) return *out = e, CALVE_OK;
    if (to->kind == TYPE_STRING && to->length && e->type.kind == TYPE_STRING && !e->untyped) {
        datatype *limit = ARENA_NEW(a, datatype, 1);
        TRY_ALLOC(limit);
        *limit = *to;
        MAKE(&e, a, BOUND_CALL, .type = {TYPE_STRING, .empty_is_null = to->empty_is_null}, .at = c->at,
             .function = &operator_clip, .index = to->length, .data = limit, OPERANDS(e));
    }
    return bind_convert(e, to, manner, a, out, err);
}

/* With a fallback: CASE WHEN value IS NULL THEN NULL ELSE COALESCE(attempt, fallback) END. */
static calve_status convert(const conversion *c, const datatype *to, unsigned manner, arena *a, const bound **out,
                            calve_error *err) {
    if (!c->fallback) return convert_one(c, c->args[0], to, manner, a, out, err);
    const bound *pair[2], *missing, *either;
    TRY(convert_one(c, c->args[0], to, manner | MANNER_LENIENT, a, &pair[0], err));
    if (bound_is_null(c->fallback)) return *out = pair[0], CALVE_OK;
    if (c->fallback->type.kind == TYPE_STRING)
        TRY(convert_one(c, c->fallback, to, manner, a, &pair[1], err));
    else
        TRY(bind_convert(c->fallback, to, manner, a, &pair[1], err));
    datatype type;
    TRY(bind_unify(pair, 2, a, &type, err));
    MAKE(&missing, a, BOUND_IS_NULL, .type = type_boolean, .at = c->at, OPERANDS(c->args[0]));
    MAKE(&either, a, BOUND_COALESCE, .type = type, .at = c->at, .args = pair, .count = 2);
    const bound *null = bound_constant(&type, (value){.null = true}, c->at, a);
    MAKE(out, a, BOUND_CASE, .type = type, .at = c->at, .manner = manner & MANNER_DECLARED,
         OPERANDS(missing, null, either));
    return CALVE_OK;
}

static calve_status validate(const conversion *c, const datatype *to, arena *a, const bound **out, calve_error *err) {
    const bound *attempt, *missing, *failed, *one, *zero;
    TRY(convert_one(c, c->args[0], to, MANNER_LENIENT, a, &attempt, err));
    TRY(bind_numeral(span_of("1"), c->at, a, &one, err));
    TRY(bind_numeral(span_of("0"), c->at, a, &zero, err));
    MAKE(&missing, a, BOUND_IS_NULL, .type = type_boolean, .at = c->at, OPERANDS(c->args[0]));
    MAKE(&failed, a, BOUND_IS_NULL, .type = type_boolean, .at = c->at, OPERANDS(attempt));
    MAKE(out, a, BOUND_CASE, .type = one->type, .at = c->at, OPERANDS(missing, one, failed, zero, one));
    return CALVE_OK;
}

calve_status bind_cast(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    if (e->type->kind != SQL_TYPE_WRITTEN) return sql_error(e->type->at, 902, err, "expected the name of a type");
    conversion c;
    datatype to;
    TRY(type_parse_sql(e->type->text, e->type->at, b->arena, &to, err));
    TRY(bind_parts(b, e, &c, err));
    unsigned manner = MANNER_DECLARED | (type_equal(&to, &type_number) ? MANNER_GUESSED : 0);
    return e->kind == EXPR_CAN_CAST ? validate(&c, &to, b->arena, out, err)
                                    : convert(&c, &to, manner, b->arena, out, err);
}

static calve_status bind_to_type(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    static const datatype single = {.kind = TYPE_FLOAT};
    static const struct {
        const char *name;
        const datatype *type;
    } targets[] = {{"to_number", &type_number},           {"to_binary_double", &type_double},
                   {"to_binary_float", &single},          {"to_date", &type_oracle_date},
                   {"to_timestamp", &type_timestamp},     {"to_timestamp_tz", &type_timestamp_tz},
                   {"to_dsinterval", &type_day_interval}, {"to_yminterval", &type_month_interval},
                   {"to_boolean", &type_boolean}};
    size_t i = 0;
    while (strcmp(targets[i].name, e->path.items[e->path.count - 1].text) != 0) i++;
    const datatype *to = targets[i].type;
    conversion c;
    TRY(bind_parts(b, e, &c, err));
    /* As in Oracle, these go through text, so TO_DATE(SYSDATE) keeps only what the session's mask shows. */
    bool through_text = to == &type_oracle_date || (type_has_date(to) && bound_family(c.args[0]) != FAMILY_DATETIME);
    if (through_text) TRY(bind_as_string(c.args[0], b->arena, &c.args[0], err));
    if (to == &type_number && c.count == 1 && !c.fallback && !type_is_real(&c.args[0]->type))
        return bind_as_number(c.args[0], b->arena, out, err);
    return convert(&c, to, to == &type_number && c.count == 1 ? MANNER_GUESSED : 0, b->arena, out, err);
}

calve_status bind_extract(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    static const char *const fields[] = {"year",   "month",  "day",           "hour",
                                         "minute", "second", "timezone_hour", "timezone_minute"};
    static const int digits[] = {18, 2, 9, 2, 2, 2, 2, 2};
    size_t wanted = 0;
    while (wanted < COUNT_OF(fields) && strcmp(fields[wanted], e->text.data) != 0) wanted++;
    const bound *from;
    TRY(bind_expr(b, e->args.items[0], &from, err));
    if (from->untyped) TRY(bind_convert(from, &type_timestamp_tz, 0, b->arena, &from, err));
    const datatype *t = &from->type;
    size_t first = t->interval == INTERVAL_DAY_TO_SECOND ? UNIT_DAY : t->kind == TYPE_TIME ? UNIT_HOUR : UNIT_YEAR;
    size_t last = t->interval == INTERVAL_YEAR_TO_MONTH ? UNIT_MONTH
                  : t->kind == TYPE_DATE                ? UNIT_DAY
                  : t->kind == TYPE_TIMESTAMPTZ         ? EXTRACT_ZONE_MINUTE
                                                        : UNIT_SECOND;
    if ((!t->interval && !type_is_temporal(t)) || wanted < first || wanted > last)
        return sql_error(e->at, 30076, err, "this value has no field %s to extract", e->text.data);
    const char *name = arena_printf(b->arena, "extract_%s", fields[wanted]);
    TRY_ALLOC(name);
    MAKE(out, b->arena, BOUND_CALL, .type = type_exact(digits[wanted], wanted == UNIT_SECOND ? 6 : 0, 0), .at = e->at,
         .function = &operator_extract, .index = wanted, .name = name, OPERANDS(from));
    return CALVE_OK;
}

/* The type of timestamps that are shown in this zone. */
static calve_status zoned_type(const binder *b, const sql_expr *zone, datatype *out, calve_error *err) {
    *out = type_timestamp_tz;
    if (!zone || (zone->kind == EXPR_CALL && sql_path_is(zone->path, "sessiontimezone"))) return CALVE_OK;
    out->zoned = true;
    if (zone->kind == EXPR_CALL && sql_path_is(zone->path, "dbtimezone")) return CALVE_OK;
    const bound *e;
    TRY(bind_expr(b, zone, &e, err));
    if (e->kind != BOUND_CONSTANT || e->type.kind != TYPE_STRING || e->constant.null)
        return sql_error(zone->at, 1882, err, "a time zone must be written as a string, such as 'UTC' or '-05:00'");
    span text = ascii_trim(e->constant.bytes);
    if (text.size && ascii_is_digit(text.data[0])) {
        TRY_ALLOC(text.data = arena_printf(b->arena, "+%.*s", SPAN_ARGS(text)));
        text.size++;
    }
    moment m = {0};
    if (moment_take_zone(&text, &m) != FITS || text.size || m.offset_seconds % 60)
        return sql_error(zone->at, 1882, err,
                         "named time zones are not supported; use 'UTC' or an offset such as '-05:00'");
    out->zone_minutes = (int16_t)(m.offset_seconds / 60);
    return CALVE_OK;
}

calve_status bind_at_time_zone(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    datatype to;
    TRY(bind_expr(b, e->args.items[0], out, err));
    TRY(zoned_type(b, e->args.count > 1 ? e->args.items[1] : NULL, &to, err));
    return bind_convert(*out, &to, 0, b->arena, out, err);
}

static calve_status bind_from_tz(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    const bound *local;
    datatype to;
    TRY(bind_expr(b, e->args.items[0], &local, err));
    if (local->type.kind == TYPE_TIMESTAMPTZ) return bind_mismatch(local, "a timestamp without a time zone", err);
    TRY(bind_convert(local, &type_timestamp, 0, b->arena, &local, err));
    TRY(zoned_type(b, e->args.items[1], &to, err));
    MAKE(out, b->arena, BOUND_CALL, .type = to, .at = e->at, .function = &operator_rezone, OPERANDS(local));
    return CALVE_OK;
}

static calve_status bind_utc(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    TRY(bind_expr(b, e->args.items[0], out, err));
    TRY(bind_convert(*out, &(datatype){.kind = TYPE_TIMESTAMPTZ, .zoned = true}, 0, b->arena, out, err));
    return bind_convert(*out, &type_timestamp, 0, b->arena, out, err);
}

const special_form conversion_forms[] = {
    {"to_number", 1, 3, bind_to_type},       {"to_binary_double", 1, 3, bind_to_type},
    {"to_binary_float", 1, 3, bind_to_type}, {"to_date", 1, 3, bind_to_type},
    {"to_timestamp", 1, 3, bind_to_type},    {"to_timestamp_tz", 1, 3, bind_to_type},
    {"to_dsinterval", 1, 1, bind_to_type},   {"to_yminterval", 1, 1, bind_to_type},
    {"to_boolean", 1, 1, bind_to_type},      {"from_tz", 2, 2, bind_from_tz},
    {"sys_extract_utc", 1, 1, bind_utc},     {0},
};
