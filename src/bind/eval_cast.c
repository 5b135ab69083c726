/* eval_cast.c: casts, and the conversions that depend on a session's settings. */
#include "bind/eval_parts.h"
#include "bind/operators.h"
#include "column/ascii.h"
#include "column/cast.h"
#include "column/geometry.h"
#include "column/mask_read.h"
#include "column/number.h"
#include "column/points.h"
#include "column/print.h"
#include "column/utf8.h"

#include <math.h>

static calve_status cast(function_call *call, const column *args, size_t rows, column *out) {
    calve_error *err = call->err;
    const bound *node = call->node;
    datatype target = node->type;
    if (!(node->manner & MANNER_STRICT) && type_family_of(&target) == FAMILY_NUMBER) target.rounds = true;
    column from = *args;
    datatype rounded = {.kind = TYPE_DECIMAL, .precision = TYPE_MAX_PRECISION, .scale = target.scale};
    if (!(node->manner & MANNER_STRICT) && from.type->kind == TYPE_DECIMAL && type_is_exact(&target) &&
        !target.whole_zeros && from.type->scale > target.scale) {
        int64_t *digits = arena_padded(call->arena, rows, sizeof *digits);
        TRY_ALLOC(digits);
        if (vector_drop_places(args, from.type->scale - target.scale, digits))
            from.type = &rounded, from.width = sizeof *digits, from.values = digits;
    }
    TRY_ALLOC(cast_column(&from, &target, NULL, 0, call->faults, call->arena, out));
    out->type = &node->type;
    if (!(node->manner & MANNER_STRICT)) call->faults->rounded = 0;
    return CALVE_OK;
}

const sql_function kernel_cast = {.kernel = cast};

static calve_status number_text(function_call *call, const value *args, value *out) {
    const datatype *t = &call->node->args[0]->type;
    char mark = call->settings->decimal_mark ? call->settings->decimal_mark : '.';
    if (type_is_exact(t)) {
        decimal_print((decimal){t->kind == TYPE_DECIMAL ? args->wide : args->integer, t->scale}, mark, call->text);
    } else if (args->real == 0 || (fabs(args->real) >= 1e-20 && fabs(args->real) < 1e38)) {
        char digits[REAL_MAX_CHARS];
        numeral n = numeral_of_real(args->real, t->kind == TYPE_FLOAT, digits);
        decimal shortest = {0, CLAMP((int)n.fraction.size - (int)n.exponent, 0, TYPE_MAX_PRECISION)};
        number_from_numeral(&n, &(datatype){TYPE_DECIMAL, TYPE_MAX_PRECISION, (int8_t)shortest.scale, .rounds = true},
                            &shortest.digits);
        decimal_print(shortest, mark, call->text);
    } else {
        print_value(t, args, call->text);
    }
    return function_text(call, out);
}

const sql_function operator_to_text = {"to_char", "a", &type_varchar2, number_text, .traits = FUNCTION_NEVER_FAILS};

/* Gives numbers that are written by the session's decimal mark a point instead. */
static calve_status plain_numerals(function_call *call, const column *args, size_t rows, column *out) {
    calve_error *err = call->err;
    *out = *args;
    char mark = call->settings->decimal_mark;
    if (!mark || mark == '.') return CALVE_OK;
    TRY_ALLOC(column_flatten(args, call->arena, out));
    const char *from = out->values;
    char *to = out->values = arena_padded(call->arena, out->offsets[rows], 1);
    TRY_ALLOC(to);
    for (size_t i = out->offsets[0]; i < out->offsets[rows]; i++)
        to[i] = from[i] == mark ? '.' : from[i] == '.' ? mark : from[i];
    return CALVE_OK;
}

static calve_status read_number(function_call *call, const column *args, size_t rows, column *out) {
    column plain;
    TRY(plain_numerals(call, args, rows, &plain));
    TRY(cast(call, &plain, rows, out));
    for (size_t i = 0; plain.values != args->values && i < call->faults->count; i++)
        call->faults->items[i].value = column_bytes(args, call->faults->items[i].row);
    return CALVE_OK;
}

const sql_function operator_to_number = {"to_number", "s", &type_number, .kernel = read_number};

static calve_status whole_number(function_call *call, const value *args, value *out) {
    const datatype *t = &call->node->args[0]->type;
    int128 whole = INT64_MIN;
    if (t->kind == TYPE_DECIMAL)
        whole = args->wide / power_of_ten(t->scale);
    else if (fabs(args->real) < 0x1p63)
        whole = (int64_t)args->real;
    if (whole <= INT64_MIN || whole > INT64_MAX)
        return function_fail(call, 1426, "numeric overflow: the argument is too large");
    out->integer = (int64_t)whole;
    return CALVE_OK;
}

const sql_function operator_trunc = {"trunc", "a", &type_integer, .each = whole_number};

static calve_status clip(function_call *call, const value *args, value *out) {
    const datatype *limit = call->node->data;
    span text = args->bytes;
    size_t end = 0;
    for (size_t chars = 0; end < text.size; chars++) {
        size_t next = end + 1;
        while (next < text.size && utf8_continues(text.data[next])) next++;
        if ((limit->length_in_chars ? chars + 1 : next) > limit->length) break;
        end = next;
    }
    out->bytes = (span){text.data, end};
    return CALVE_OK;
}

const sql_function operator_clip = {"clip", "s", .each = clip, .traits = FUNCTION_NEVER_FAILS};

typedef struct {
    const char *mask;
    mask_reader reader;
    bool bad;
    calve_error why;
} date_reading;

static const char *session_mask(const function_call *call, bool *is_default) {
    static const sql_settings unset;
    const char *mask = settings_mask_in_force(call->settings, &call->node->type),
               *usual = settings_mask_in_force(&unset, &call->node->type);
    *is_default = mask == usual || strcmp(mask, usual) == 0;
    return mask;
}

/* Keeps the last mask compiled. NULL when memory runs out. */
static const date_reading *reading_for(function_call *call, span mask) {
    date_reading *r = call->state;
    if (r && span_equal(span_of(r->mask), mask)) return r;
    if (!r) r = call->state = arena_alloc(call->arena, sizeof *r);
    if (!r || !(r->mask = arena_copy(call->arena, mask))) return NULL;
    r->bad = mask_reader_init(&r->reader, r->mask, &r->why) != CALVE_OK;
    return r;
}

static bool looks_iso(span text) { return ascii_take_digits(&text).size == 4 && ascii_take(&text, '-'); }

static calve_status read_datetime(function_call *call, const value *args, value *out) {
    calve_error *err = call->err;
    datatype target = call->node->type;
    if (!target.rounds && target.kind != TYPE_DATE && !(call->node->manner & MANNER_STRICT))
        target.rounds = true, target.scale = 6;
    span text = ascii_trim(args[0].bytes);
    if (!text.size) return out->null = true, CALVE_OK;
    bool is_default = false;
    span mask = call->node->count > 1 ? args[1].bytes : span_of(session_mask(call, &is_default));
    const date_reading *r = NULL;
    if (!is_default || !looks_iso(text)) {
        TRY_ALLOC(r = reading_for(call, mask));
        if (r->bad) return function_fail(call, r->why.number ? r->why.number : 1821, "%s", r->why.text);
    }
    moment m;
    verdict v = r ? mask_read(&r->reader, text, &m) : moment_parse(text, &target, &m);
    if (v == FITS && !m.zoned && target.kind == TYPE_TIMESTAMPTZ) m.offset_seconds = call->settings->zone_seconds;
    if (v == FITS) v = moment_fit(&m, &target, &out->integer);
    if (!verdict_fits(v))
        verdict_report(v, &target, r ? r->mask : NULL, (fault){.row = (uint32_t)call->row, .value = args[0].bytes},
                       call->faults);
    return CALVE_OK;
}

const sql_function operator_to_datetime = {"to_date", "s|s", .each = read_datetime};

static calve_status read_interval(function_call *call, const value *args, value *out) {
    bool months = call->node->type.interval == INTERVAL_YEAR_TO_MONTH;
    if (interval_parse(args->bytes, months ? UNIT_YEAR : UNIT_DAY, months ? UNIT_MONTH : UNIT_SECOND, &out->integer))
        return CALVE_OK;
    return function_fail(call, 1867, "%s is not an interval of the form %s", error_quote(args->bytes).text,
                         months ? "YEARS-MONTHS" : "DAYS HH:MM:SS");
}

const sql_function operator_to_day_interval = {"to_dsinterval", "s", &type_day_interval, .each = read_interval};
const sql_function operator_to_month_interval = {"to_yminterval", "s", &type_month_interval, .each = read_interval};

static calve_status make_points(function_call *call, const column *args, size_t rows, column *out) {
    calve_error *err = call->err;
    const datatype *t = &call->node->type;
    column x = args[0], y = args[1];
    bool strays, degrees = srid_is_geodetic(t->srid);
    TRY_ALLOC(vector_expand(&x, rows, call->arena) && vector_expand(&y, rows, call->arena) &&
              points_from_columns(t, &x, &y, call->arena, out, &strays));
    const double *xy = out->values;
    for (size_t i = 0; strays && i < rows; i++, xy += 2) {
        if (degrees ? point_is_longitude(xy[0]) && point_is_latitude(xy[1]) : isfinite(xy[0]) && isfinite(xy[1]))
            continue;
        call->row = i;
        TRY(function_fail(call, 13199, "the point (%.10g, %.10g) is not %s", xy[0], xy[1],
                          degrees ? "a longitude and a latitude, in that order" : "finite"));
        TRY_ALLOC(vector_set_null(out, i, call->arena));
    }
    return CALVE_OK;
}

const sql_function operator_point = {"point", "ff", .kernel = make_points};
