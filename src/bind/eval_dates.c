/* eval_dates.c: arithmetic on dates, timestamps and intervals. */
#include "bind/eval_parts.h"
#include "bind/functions/tables.h"
#include "bind/operators.h"
#include "column/ascii.h"
#include "column/moment.h"
#include "column/number.h"

static const int64_t unit_size[] = {
    [UNIT_YEAR] = 12,
    [UNIT_MONTH] = 1,
    [UNIT_DAY] = US_PER_DAY,
    [UNIT_HOUR] = US_PER_HOUR,
    [UNIT_MINUTE] = 60 * US_PER_SECOND,
    [UNIT_SECOND] = US_PER_SECOND,
};

static int64_t floor_to(int64_t us, int64_t unit) { return floor_div(us, unit) * unit; }

static calve_status out_of_range(function_call *call) {
    if (call->node->type.interval) return function_fail(call, 1873, "the interval is too large");
    return function_bad_year(call);
}

static calve_status add_counts(function_call *call, const column *args, size_t rows, column *out) {
    calve_error *err = call->err;
    const datatype *t = &call->node->type;
    int64_t sign = call->node->function == &operator_add_time ? 1 : -1,
            unit = type_is_oracle_date(t) ? US_PER_SECOND : 1;
    int64_t least = t->interval ? -INT64_MAX : calendar_days((civil_date){FIRST_YEAR, 1, 1}) * US_PER_DAY;
    int64_t most = t->interval ? INT64_MAX : calendar_days((civil_date){LAST_YEAR + 1, 1, 1}) * US_PER_DAY - 1;
    TRY_ALLOC(column_new(t, rows, 0, call->arena, out));
    const int64_t *x = args[0].values, *y = args[1].values;
    int64_t *results = out->values;
    for (size_t i = 0; i < rows; i++) {
        size_t left = vector_row(&args[0], i), right = vector_row(&args[1], i);
        int128 sum = x[left] + (int128)sign * y[right];
        results[i] = unit == 1 ? (int64_t)sum : 0;
        if (LIKELY(sum >= least && sum <= most)) {
            if (unit > 1) results[i] = floor_to((int64_t)sum, US_PER_SECOND);
        } else if (!column_is_null(&args[0], left) && !column_is_null(&args[1], right)) {
            call->row = i;
            TRY(out_of_range(call));
            TRY_ALLOC(vector_set_null(out, i, call->arena));
        }
    }
    TRY_ALLOC(vector_inherit_nulls(out, &args[0], call->arena) && vector_inherit_nulls(out, &args[1], call->arena));
    return CALVE_OK;
}

const sql_function operator_add_time = {"+", .traits = FUNCTION_INFIX, .kernel = add_counts};
const sql_function operator_subtract_time = {"-", .traits = FUNCTION_INFIX, .kernel = add_counts};

static int64_t zone_of(const function_call *call, const datatype *t) {
    return t->kind == TYPE_TIMESTAMPTZ ? function_zone_us(call, t) : 0;
}

static calve_status add_months(function_call *call, const value *args, value *out) {
    int64_t zone = zone_of(call, &call->node->type), local;
    if (__builtin_add_overflow(args[0].integer, zone, &local)) return out_of_range(call);
    int64_t days = floor_div(local, US_PER_DAY);
    civil_date date = calendar_date((int32_t)days);
    int128 months = date.year * 12 + (int)date.month - 1;
    months += call->node->function == &operator_add_months ? args[1].integer : -(int128)args[1].integer;
    if (months < FIRST_YEAR * 12 || months >= (LAST_YEAR + 1) * 12) return out_of_range(call);
    date.year = (int32_t)floor_div((int64_t)months, 12);
    date.month = (uint32_t)(months - date.year * 12 + 1);
    if (date.day > calendar_month_days(date.year, date.month))
        return function_fail(call, 1839, "%04d-%02u has no day %u; ADD_MONTHS would give its last day", date.year,
                             date.month, date.day);
    out->integer = (int64_t)(args[0].integer + (int128)(calendar_days(date) - days) * US_PER_DAY);
    return CALVE_OK;
}

const sql_function operator_add_months = {"+", .each = add_months, .traits = FUNCTION_INFIX};
const sql_function operator_subtract_months = {"-", .each = add_months, .traits = FUNCTION_INFIX};

/* Makes the interval of a whole number of units. */
static calve_status give_interval(function_call *call, decimal count, int64_t unit, value *out) {
    int128 whole;
    if (!decimal_at_scale(count, 0, &whole) || __builtin_mul_overflow(whole, unit, &out->integer) ||
        out->integer == INT64_MIN)
        return out_of_range(call);
    return CALVE_OK;
}

static calve_status days(function_call *call, const value *args, value *out) {
    decimal seconds = decimal_multiply(decimal_argument(call, args, 0), (decimal){US_PER_DAY / US_PER_SECOND, 0}, 0);
    return give_interval(call, seconds, US_PER_SECOND, out);
}

const sql_function operator_days = {"days", "n", &type_day_interval, .each = days};

static calve_status scale_interval(function_call *call, const value *args, value *out) {
    decimal count = {args[0].integer, 0}, by = decimal_argument(call, args, 1);
    if (call->node->function == &operator_multiply_interval)
        return give_interval(call, decimal_multiply(count, by, 0), 1, out);
    if (!by.digits) return function_fail(call, 1476, "the divisor is equal to zero");
    return give_interval(call, decimal_divide(count, by, 0), 1, out);
}

const sql_function operator_multiply_interval = {"*", "vn", .each = scale_interval, .traits = FUNCTION_INFIX};
const sql_function operator_divide_interval = {"/", "vn", .each = scale_interval, .traits = FUNCTION_INFIX};

static calve_status seconds_between(function_call *call, const value *args, value *out) {
    (void)call;
    out->integer = args[0].integer / US_PER_SECOND - args[1].integer / US_PER_SECOND;
    return CALVE_OK;
}

static const datatype seconds_type = {.kind = TYPE_LONG, .precision = 14};
const sql_function operator_seconds_between = {"seconds_between", "dd", &seconds_type, seconds_between,
                                               .traits = FUNCTION_NEVER_FAILS};

static calve_status rezone(function_call *call, const value *args, value *out) {
    const datatype *from = &call->node->args[0]->type, *to = &call->node->type;
    int128 us = (int128)args->integer + zone_of(call, from) - zone_of(call, to);
    if (us > INT64_MAX || us < INT64_MIN + US_PER_SECOND) return out_of_range(call);
    out->integer = type_is_oracle_date(to) ? floor_to((int64_t)us, US_PER_SECOND) : (int64_t)us;
    return CALVE_OK;
}

const sql_function operator_rezone = {"convert_time", .each = rezone};

static int64_t interval_field(int64_t count, sql_time_unit unit) {
    return (unit == UNIT_YEAR || unit == UNIT_DAY ? count : count % unit_size[unit - 1]) /
           (unit == UNIT_SECOND ? 1 : unit_size[unit]);
}

static calve_status extract(function_call *call, const value *args, value *out) {
    const datatype *t = &call->node->args[0]->type;
    size_t wanted = call->node->index;
    int64_t count = args->integer, result;
    if (wanted >= EXTRACT_ZONE_HOUR) {
        result = interval_field(function_zone_us(call, t), wanted == EXTRACT_ZONE_HOUR ? UNIT_HOUR : UNIT_MINUTE);
    } else if (t->interval) {
        result = interval_field(count, (sql_time_unit)wanted);
    } else if (wanted > UNIT_DAY) {
        result = interval_field((count % US_PER_DAY + US_PER_DAY) % US_PER_DAY, (sql_time_unit)wanted);
    } else {
        civil_date date = calendar_date((int32_t)(t->kind == TYPE_DATE ? count : floor_div(count, US_PER_DAY)));
        result = wanted == UNIT_YEAR ? date.year : (int32_t)(wanted == UNIT_MONTH ? date.month : date.day);
    }
    out->wide = result;
    return CALVE_OK;
}

const sql_function operator_extract = {"extract", .each = extract, .traits = FUNCTION_NEVER_FAILS};

bool interval_parse(span text, sql_time_unit first, sql_time_unit last, int64_t *out) {
    static const char before[] = {[UNIT_MONTH] = '-', [UNIT_HOUR] = ' ', [UNIT_MINUTE] = ':', [UNIT_SECOND] = ':'};
    text = ascii_trim(text);
    bool negative = ascii_take(&text, '-');
    if (!negative) ascii_take(&text, '+');
    int128 total = 0;
    for (sql_time_unit unit = first; unit <= last && unit < sizeof before; unit++) {
        uint32_t count;
        if (unit > first && !ascii_take(&text, before[unit])) return false;
        ascii_take_spaces(&text);
        if (!ascii_take_number(&text, 9, &count) && !(unit == UNIT_SECOND && text.size > 1)) return false;
        if (unit > first && count >= unit_size[unit - 1] / unit_size[unit]) return false;
        total += (int128)count * unit_size[unit];
    }
    if (last == UNIT_SECOND && ascii_take(&text, '.')) {
        moment m;
        moment_set_fraction(&m, ascii_take_digits(&text));
        total += (m.nanos + 500) / 1000;
    }
    *out = (int64_t)(negative ? -total : total);
    return !text.size && total <= INT64_MAX;
}

static calve_status number_to_interval(function_call *call, const value *args, value *out) {
    static const char *const names[] = {"year", "month", "day", "hour", "minute", "second"};
    bool months = call->node->type.interval == INTERVAL_YEAR_TO_MONTH;
    for (sql_time_unit unit = months ? UNIT_YEAR : UNIT_DAY; unit <= (months ? UNIT_MONTH : UNIT_SECOND); unit++)
        if (ascii_is_word(ascii_trim(args[1].bytes), names[unit]))
            return give_interval(
                call, decimal_multiply(decimal_argument(call, args, 0), (decimal){unit_size[unit], 0}, 0), 1, out);
    return function_fail(call, 1760, "the unit %s is not %s", error_quote(args[1].bytes).text,
                         months ? "YEAR or MONTH" : "DAY, HOUR, MINUTE or SECOND");
}

const sql_function interval_functions[] = {
    {"numtodsinterval", "ns", &type_day_interval, .each = number_to_interval},
    {"numtoyminterval", "ns", &type_month_interval, .each = number_to_interval},
    {0},
};
