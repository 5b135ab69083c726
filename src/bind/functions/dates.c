/* dates.c: functions of the calendar. Weeks start on Sunday, as they do for Oracle's default territory. */
#include "base/calendar.h"
#include "bind/functions/kernel.h"
#include "bind/functions/tables.h"
#include "column/ascii.h"
#include "column/mask.h"

typedef struct {
    int64_t days, time_us;
    civil_date date;
} day_and_time;

ALWAYS_INLINE day_and_time split(int64_t us) {
    int64_t days = floor_div(us, US_PER_DAY);
    return (day_and_time){days, (int64_t)((uint64_t)us - (uint64_t)days * US_PER_DAY), calendar_date((int32_t)days)};
}

/* A DATE keeps whole seconds. */
static inline calve_status give_date(function_call *call, int64_t days, int64_t time_us, value *out) {
    if (days < calendar_days((civil_date){FIRST_YEAR, 1, 1}) || days > calendar_days((civil_date){LAST_YEAR, 12, 31}))
        return function_bad_year(call);
    out->integer = days * US_PER_DAY + time_us / US_PER_SECOND * US_PER_SECOND;
    return CALVE_OK;
}

static uint32_t month_days(civil_date d) { return calendar_month_days(d.year, d.month); }
static int64_t month_number(civil_date d) { return d.year * INT64_C(12) + d.month - 1; }

static civil_date month_start(int64_t number) {
    int64_t year = floor_div(number, 12);
    return (civil_date){(int32_t)year, (uint32_t)(number - 12 * year + 1), 1};
}

static calve_status add_months(function_call *call, const value *args, value *out) {
    day_and_time from = split(args[0].integer);
    if (args[1].integer < -1000000 || args[1].integer > 1000000) return function_bad_year(call);
    civil_date to = month_start(month_number(from.date) + args[1].integer);
    to.day = from.date.day == month_days(from.date) ? month_days(to) : MIN(from.date.day, month_days(to));
    return give_date(call, calendar_days(to), from.time_us, out);
}

static calve_status last_day(function_call *call, const value *args, value *out) {
    day_and_time from = split(args[0].integer);
    return give_date(call, from.days + month_days(from.date) - from.date.day, from.time_us, out);
}

/* The day is known by its first three letters, or by its number. */
static calve_status next_day(function_call *call, const value *args, value *out) {
    day_and_time from = split(args[0].integer);
    span name = ascii_trim(args[1].bytes);
    for (uint32_t day = 0; day < 7; day++) {
        bool by_number = name.size == 1 && name.data[0] == (char)('1' + day);
        if (by_number || ascii_take_prefix(&name, (span){mask_day_names[day], 3}))
            return give_date(call, from.days + (day + 6 - calendar_weekday(from.days)) % 7 + 1, from.time_us, out);
    }
    return function_fail(call, 1846, "%s is not a day of the week", error_quote(args[1].bytes).text);
}

/* What is left over after whole months counts in months of 31 days. */
static calve_status months_between(function_call *call, const value *args, value *out) {
    enum { DAY_SECONDS = 86400, MONTH_SECONDS = 31 * DAY_SECONDS };
    day_and_time x = split(args[0].integer), y = split(args[1].integer);
    int64_t seconds = (month_number(x.date) - month_number(y.date)) * MONTH_SECONDS;
    if (x.date.day != y.date.day && !(x.date.day == month_days(x.date) && y.date.day == month_days(y.date)))
        seconds +=
            ((int64_t)x.date.day - y.date.day) * DAY_SECONDS + x.time_us / US_PER_SECOND - y.time_us / US_PER_SECOND;
    decimal months = decimal_divide((decimal){seconds, 0}, (decimal){MONTH_SECONDS, 0}, call->node->type.scale);
    return function_exact(call, months, out);
}

/* TRUNC and ROUND */

typedef enum {
    CENTURY,
    YEAR,
    ISO_YEAR,
    QUARTER,
    MONTH,
    YEAR_WEEK,
    ISO_WEEK,
    MONTH_WEEK,
    WEEK,
    DAY,
    HOUR,
    MINUTE
} date_unit;

typedef struct {
    const char *name;
    date_unit unit;
} unit_name;

static const unit_name *find_unit(span text) {
    static const unit_name NAMES[] = {
        {"DD", DAY},       {"MM", MONTH},    {"MON", MONTH},  {"MONTH", MONTH}, {"RM", MONTH},     {"YYYY", YEAR},
        {"SYYYY", YEAR},   {"YEAR", YEAR},   {"SYEAR", YEAR}, {"YYY", YEAR},    {"YY", YEAR},      {"Y", YEAR},
        {"RRRR", YEAR},    {"RR", YEAR},     {"Q", QUARTER},  {"DDD", DAY},     {"J", DAY},        {"HH", HOUR},
        {"HH12", HOUR},    {"HH24", HOUR},   {"MI", MINUTE},  {"IW", ISO_WEEK}, {"WW", YEAR_WEEK}, {"W", MONTH_WEEK},
        {"DAY", WEEK},     {"DY", WEEK},     {"D", WEEK},     {"CC", CENTURY},  {"SCC", CENTURY},  {"IYYY", ISO_YEAR},
        {"IYY", ISO_YEAR}, {"IY", ISO_YEAR}, {"I", ISO_YEAR}};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (ascii_is_word(ascii_trim(text), NAMES[i].name)) return &NAMES[i];
    return NULL;
}

/* `months` long, counted from `origin`; rounds up from the day `half_day` of the month `half_month` in it. */
static int64_t snap_months(civil_date d, int64_t origin, int months, int half_month, uint32_t half_day, bool rounds) {
    int64_t start = origin + floor_div(month_number(d) - origin, months) * months, into = month_number(d) - start;
    bool up = rounds && (into > half_month || (into == half_month && d.day >= half_day));
    return calendar_days(month_start(start + (up ? months : 0)));
}

static int64_t snap_week(day_and_time t, int64_t a_first_day, bool rounds) {
    int64_t start = a_first_day + floor_div(t.days - a_first_day, 7) * 7;
    return start + (rounds && (t.days - start) * US_PER_DAY + t.time_us >= 7 * US_PER_DAY / 2 ? 7 : 0);
}

ALWAYS_INLINE int64_t snap_days(day_and_time t, date_unit unit, bool rounds) {
    switch (unit) {
    case CENTURY: return snap_months(t.date, 12, 1200, 600, 1, rounds);
    case YEAR: return snap_months(t.date, 0, 12, 6, 1, rounds);
    case QUARTER: return snap_months(t.date, 0, 3, 1, 16, rounds);
    case MONTH: return t.days - t.date.day + 1 + (rounds && t.date.day >= 16 ? month_days(t.date) : 0);
    case ISO_YEAR:
        return calendar_iso_year_start(rounds && t.date.month >= 7 ? t.date.year + 1 : calendar_iso_year(t.days));
    case YEAR_WEEK: return snap_week(t, calendar_days((civil_date){t.date.year, 1, 1}), rounds);
    case MONTH_WEEK: return snap_week(t, t.days - t.date.day + 1, rounds);
    case ISO_WEEK: return snap_week(t, calendar_monday(t.days), rounds);
    default: return snap_week(t, t.days - calendar_weekday(t.days), rounds);
    }
}

ALWAYS_INLINE calve_status snap(function_call *call, const value *args, bool rounds, value *out) {
    date_unit unit = DAY;
    if (has_argument(call, 1)) {
        const unit_name *named = call->state ? call->state : find_unit(args[1].bytes);
        if (!named) return function_fail(call, 1821, "%s is not a unit of dates", error_quote(args[1].bytes).text);
        if (bound_is_fixed(call->node->args[1])) call->state = (void *)named;
        unit = named->unit;
    }
    day_and_time t = split(args[0].integer);
    if (unit < DAY) return give_date(call, snap_days(t, unit, rounds), 0, out);
    if (unit == DAY) return give_date(call, t.days + (rounds && t.time_us >= US_PER_DAY / 2), 0, out);
    int64_t step = unit == HOUR ? US_PER_HOUR : 60 * US_PER_SECOND;
    int64_t time_us = (t.time_us + (rounds ? step / 2 : 0)) / step * step;
    return give_date(call, t.days + time_us / US_PER_DAY, time_us % US_PER_DAY, out);
}

ALWAYS_INLINE calve_status trunc_date(function_call *call, const value *args, value *out) {
    return snap(call, args, false, out);
}
static calve_status round_date(function_call *call, const value *args, value *out) {
    return snap(call, args, true, out);
}
FUNCTION_KERNEL(trunc_kernel, trunc_date, VALUE_INTEGER)

const sql_function date_functions[] = {
    {"add_months", "di", &type_oracle_date, .each = add_months},
    {"last_day", "d", &type_oracle_date, .each = last_day},
    {"next_day", "ds", &type_oracle_date, .each = next_day},
    {"months_between", "dd", &type_number, .each = months_between},
    {"trunc", "d|s", &type_oracle_date, .kernel = trunc_kernel},
    {"round", "d|s", &type_oracle_date, .each = round_date},
    {0},
};
