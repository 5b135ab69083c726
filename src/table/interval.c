#include "table/interval.h"

#include "base/calendar.h"

static int128 number_of(const scheme *s, const value *v) {
    return s->level.types[0].kind == TYPE_DECIMAL ? v->wide : v->integer;
}
static int128 start_of(const scheme *s) { return number_of(s, s->parts.items[s->parts.count - 1].values); }
static int64_t units_per_day(const scheme *s) { return s->level.types[0].kind == TYPE_DATE ? 1 : US_PER_DAY; }

/* A moment as months since the year 0, and what is left of it. */
static int64_t months_of(const scheme *s, int64_t moment, int64_t *within) {
    int64_t days = floor_div(moment, units_per_day(s));
    civil_date date = calendar_date((int32_t)days);
    *within = (int64_t)(moment - (int128)(days - date.day + 1) * units_per_day(s));
    return (int64_t)date.year * 12 + date.month - 1;
}

value interval_bound(const scheme *s, int64_t intervals) {
    enum { LAST_YEAR = 290000 };
    int128 bound, distance = (int128)intervals * s->interval;
    if (s->interval_in_months) {
        int64_t within;
        int128 months = months_of(s, (int64_t)start_of(s), &within) + distance;
        if (months > (int128)12 * LAST_YEAR) return (value){.null = true};
        int64_t year = floor_div((int64_t)months, 12);
        bound = (int128)calendar_days((civil_date){(int32_t)year, (uint32_t)(months - 12 * year) + 1, 1}) *
                    units_per_day(s) +
                within;
    } else if (__builtin_add_overflow(start_of(s), distance, &bound)) {
        return (value){.null = true};
    }
    if (s->level.types[0].kind == TYPE_DECIMAL) return (value){.wide = bound};
    return (value){.null = bound > (s->level.types[0].kind == TYPE_DATE ? INT32_MAX : INT64_MAX),
                   .integer = (int64_t)bound};
}

int128 interval_ordinal(const scheme *s, const value *key) {
    if (!s->interval_in_months) {
        uint128 distance = (uint128)number_of(s, key) - (uint128)start_of(s);
        return distance <= UINT64_MAX ? (uint64_t)distance / (uint64_t)s->interval
                                      : (int128)MIN(distance / (uint64_t)s->interval, UINT64_MAX);
    }
    int64_t start_within, within,
        months = months_of(s, key->integer, &within) - months_of(s, (int64_t)start_of(s), &start_within);
    return (months - (within < start_within)) / s->interval;
}

bool interval_starts_in_every_month(const scheme *s) {
    enum { SHORTEST_MONTH_DAYS = 28 };
    int64_t within;
    months_of(s, (int64_t)start_of(s), &within);
    return within < SHORTEST_MONTH_DAYS * units_per_day(s);
}
