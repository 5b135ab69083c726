#include "format/orc/zone.h"

#include "base/calendar.h"
#include "column/ascii.h"
#include "storage/storage.h"

#include <stdlib.h>

#define YEAR_1900 INT64_C(-2208988800)
#define CYCLE_SECONDS ((int64_t)CALENDAR_CYCLE_DAYS * DAY_SECONDS)
enum { DAY_SECONDS = 86400, HOUR_SECONDS = 3600, CYCLE_YEARS = 400, HEADER_BYTES = 44, LONGEST_NAME = 100 };

typedef struct {
    int64_t at;
    int32_t offset;
} zone_change;

static const zone_change *changes_of(const zone *z) { return (const zone_change *)z->changes.data; }
static size_t count_of(const zone *z) { return z->changes.size / sizeof(zone_change); }

static void add_change(zone *z, int64_t at, int32_t offset) {
    if (count_of(z) && at <= changes_of(z)[count_of(z) - 1].at) return;
    buffer_append(&z->changes, &(zone_change){at, offset}, sizeof(zone_change));
}

/* [sign] hours [:minutes [:seconds]] */
static bool take_time(span *text, int32_t *out) {
    int32_t sign = ascii_take(text, '-') ? -1 : (ascii_take(text, '+'), 1), unit = HOUR_SECONDS;
    *out = 0;
    do {
        uint32_t number;
        if (!ascii_take_number(text, 3, &number)) return false;
        *out += sign * (int32_t)number * unit;
    } while ((unit /= 60) && ascii_take(text, ':'));
    return true;
}

static bool take_abbreviation(span *text) {
    size_t before = text->size;
    bool bracketed = ascii_take(text, '<');
    while (text->size && (bracketed ? *text->data != '>' : *text->data >= 'A')) text->data++, text->size--;
    return bracketed ? ascii_take(text, '>') : text->size < before;
}

/* A weekday of a month, where week 5 is the last, and a local time on it. */
typedef struct {
    uint32_t month, week, weekday;
    int32_t time;
} yearly_moment;

static bool take_moment(span *text, yearly_moment *m) {
    m->time = 2 * HOUR_SECONDS;
    return ascii_take(text, ',') && ascii_take(text, 'M') && ascii_take_number(text, 2, &m->month) &&
           ascii_take(text, '.') && ascii_take_number(text, 1, &m->week) && ascii_take(text, '.') &&
           ascii_take_number(text, 1, &m->weekday) && (!ascii_take(text, '/') || take_time(text, &m->time));
}

static int64_t local_seconds(yearly_moment m, int32_t year) {
    int64_t first = calendar_days((civil_date){year, m.month, 1});
    uint32_t day = (m.weekday + 7 - calendar_weekday(first)) % 7 + 7 * (m.week - 1);
    return (first + day - (day >= calendar_month_days(year, m.month) ? 7 : 0)) * DAY_SECONDS + m.time;
}

/* The rule for the years after the listed changes, such as PST8PDT,M3.2.0,M11.1.0. Its offsets count westwards. */
static void add_rule(zone *z, span rule) {
    int32_t west, summer_west;
    yearly_moment start, end;
    if (!take_abbreviation(&rule) || !take_time(&rule, &west)) return;
    z->standard = -west;
    if (!take_abbreviation(&rule)) return;
    if (!take_time(&rule, &summer_west)) summer_west = west - HOUR_SECONDS;
    z->standard = -MAX(west, summer_west);
    if (!take_moment(&rule, &start) || !take_moment(&rule, &end)) return;
    int64_t last = count_of(z) ? changes_of(z)[count_of(z) - 1].at : 0;
    int32_t first_year = calendar_date((int32_t)(MAX(last, 0) / DAY_SECONDS)).year;
    for (int32_t year = first_year; year <= first_year + CYCLE_YEARS + 1; year++) {
        int64_t on = local_seconds(start, year) + west, off = local_seconds(end, year) + summer_west;
        if (off < on) add_change(z, off, -west);
        add_change(z, on, -summer_west);
        add_change(z, off, -west);
    }
    z->repeats = true;
}

static uint32_t big_endian(const char *at) { return __builtin_bswap32(load_u32(at)); }

/* The size of a header and its data, or 0 if they are not all there. */
static size_t part_bytes(span rest, size_t time_bytes) {
    const size_t each[] = {1, 1, time_bytes + 4, time_bytes + 1, 6, 1};
    if (rest.size < HEADER_BYTES || memcmp(rest.data, "TZif", 4) != 0) return 0;
    size_t size = HEADER_BYTES;
    for (size_t i = 0; i < COUNT_OF(each); i++) size += each[i] * big_endian(rest.data + 20 + 4 * i);
    return size < rest.size ? size : 0;
}

/* A part with 32-bit times comes first, then the same with 64-bit ones, then the rule between two line ends. */
static bool parse(zone *z, span bytes) {
    size_t old = part_bytes(bytes, 4);
    span rest = {bytes.data + old, bytes.size - old};
    size_t size = old ? part_bytes(rest, 8) : 0;
    if (!size) return false;
    size_t count = big_endian(rest.data + 32), kinds = big_endian(rest.data + 36);
    const char *times = rest.data + HEADER_BYTES, *indexes = times + 8 * count, *offsets = indexes + count;
    if (!kinds) return false;
    z->standard = z->first = (int32_t)big_endian(offsets);
    for (size_t i = 0; i < count; i++) {
        size_t kind = (uint8_t)indexes[i];
        if (kind >= kinds) return false;
        add_change(z, (int64_t)__builtin_bswap64(load_u64(times + 8 * i)), (int32_t)big_endian(offsets + 6 * kind));
    }
    add_rule(z, (span){rest.data + size + 1, rest.size - size - 1});
    return true;
}

/* UTC under its usual names, and Java's GMT+08:00. */
static bool is_fixed(span name, int32_t *offset) {
    ascii_take_word(&name, "etc/utc");
    if (!ascii_take_word(&name, "utc")) ascii_take_word(&name, "gmt");
    return !name.size || ((*name.data == '+' || *name.data == '-') && take_time(&name, offset) && !name.size);
}

static span without_abbreviation(span name) {
    static const char *const JAVA_NAMES[][2] = {{"AET", "Australia/Sydney"}, {"BET", "America/Sao_Paulo"},
                                                {"CST", "America/Chicago"},  {"CTT", "Asia/Shanghai"},
                                                {"ECT", "Europe/Paris"},     {"IST", "Asia/Kolkata"},
                                                {"JST", "Asia/Tokyo"},       {"PST", "America/Los_Angeles"}};
    for (size_t i = 0; i < COUNT_OF(JAVA_NAMES); i++)
        if (span_equal(name, span_of(JAVA_NAMES[i][0]))) return span_of(JAVA_NAMES[i][1]);
    return name;
}

calve_status zone_load(zone *z, span name, calve_error *err) {
    buffer_clear(&z->changes);
    *z = (zone){.changes = z->changes};
    if (is_fixed(name, &z->first)) return z->standard = z->first, CALVE_OK;
    name = without_abbreviation(name);
    const char *folder = getenv("TZDIR");
    SCOPED(buffer_free) buffer path = {0};
    SCOPED(buffer_free) buffer bytes = {0};
    /* A name without a dot cannot lead out of the folder. */
    if (name.size <= LONGEST_NAME && !memchr(name.data, '.', name.size) && !memchr(name.data, 0, name.size)) {
        buffer_printf(&path, "%s/%.*s", folder && *folder ? folder : "/usr/share/zoneinfo", SPAN_ARGS(name));
        TRY_ALLOC(buffer_string(&path));
        calve_status status = storage_read_all(path.data, &bytes, err);
        if (status == CALVE_ENOMEM) return status;
        if (status == CALVE_OK && parse(z, buffer_span(&bytes)))
            return z->changes.failed ? error_no_memory(err) : CALVE_OK;
    }
    return error_set(err, CALVE_EDATA,
                     "the writer's time zone %s is not in this system's database; install tzdata, and for an old name "
                     "tzdata-legacy",
                     error_quote(name).text);
}

void zone_free(zone *z) { buffer_free(&z->changes); }

zone_period zone_period_at(const zone *z, int64_t seconds, bool as_java) {
    const zone_change *changes = changes_of(z);
    size_t count = count_of(z), low = 0;
    if (!count) return (zone_period){INT64_MIN, INT64_MAX, z->first};
    if (as_java && seconds < YEAR_1900) return (zone_period){INT64_MIN, YEAR_1900, z->standard};
    int64_t last = changes[count - 1].at;
    int64_t shift = z->repeats && seconds >= last ? ((seconds - last) / CYCLE_SECONDS + 1) * CYCLE_SECONDS : 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (changes[middle].at <= seconds - shift)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t from = low ? changes[low - 1].at + shift : INT64_MIN;
    return (zone_period){as_java ? MAX(from, YEAR_1900) : from, low < count ? changes[low].at + shift : INT64_MAX,
                         low ? changes[low - 1].offset : z->first};
}
