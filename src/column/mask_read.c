#include "column/mask_read.h"

#include "base/clock.h"
#include "column/ascii.h"

/* Elements that give the same field have the same result. */
static mask_kind field_of(mask_kind kind) {
    switch (kind) {
    case MASK_YY:
    case MASK_RRRR:
    case MASK_RR: return MASK_YYYY;
    case MASK_MON:
    case MASK_MONTH: return MASK_MM;
    case MASK_DAY: return MASK_DY;
    case MASK_HH12: return MASK_HH24;
    case MASK_TZR: return MASK_TZH;
    default: return kind;
    }
}

static uint32_t bit(mask_kind kind) { return UINT32_C(1) << kind; }

calve_status mask_reader_init(mask_reader *r, const char *mask, calve_error *err) {
    TRY(mask_split(span_of(mask), &r->mask, err));
    uint32_t fields = 0, kinds = 0;
    for (size_t i = 0; i < r->mask.count; i++) {
        mask_element *e = &r->mask.elements[i];
        if (e->kind == MASK_SYYYY) e->kind = MASK_YYYY; /* no year that can be read has a sign */
        if (e->kind >= MASK_LAST_DIGITS)
            return error_set(err, CALVE_EUSAGE, "the date mask %s has %.*s, which serves only for writing dates",
                             error_quote(span_of(mask)).text, SPAN_ARGS(e->text));
        if (e->kind > MASK_QUOTED && (fields & bit(field_of(e->kind))))
            return error_set(err, CALVE_EUSAGE, "the date mask %s gives one field twice, at %.*s%s",
                             error_quote(span_of(mask)).text, SPAN_ARGS(e->text),
                             e->kind == MASK_MM ? "; minutes are MI" : "");
        fields |= bit(field_of(e->kind));
        kinds |= bit(e->kind);
    }
    if ((kinds & bit(MASK_HH24)) && (kinds & bit(MASK_MERIDIAN)))
        return error_set(err, CALVE_EUSAGE, "the date mask %s has both HH24 and AM or PM",
                         error_quote(span_of(mask)).text);
    r->today = calendar_date((int32_t)floor_div(clock_epoch_us(), US_PER_DAY));
    return CALVE_OK;
}

typedef struct {
    span rest;
    moment *m;
    int32_t this_year;
    uint32_t seen; /* a bit for each field */
    uint32_t day_of_year, weekday, zone_hours, zone_minutes;
    bool twelve_hours, afternoon, west;
} reading;

static bool next_is_digit(const reading *r) { return r->rest.size && ascii_is_digit(r->rest.data[0]); }

static verdict read_number(reading *r, const mask_element *e, uint32_t *number) {
    unsigned digits = ascii_take_number(&r->rest, e->digits, number);
    return digits && (digits == e->digits || !e->exact || e->fill) ? FITS : MISFIT_MASK;
}

/* The year that ends in these two digits, by the RR rule: the halves of a century next to the present one. */
static int32_t nearby_year(int32_t this_year, uint32_t last_digits) {
    int32_t century = this_year / 100 + (this_year % 100 >= 50) - (last_digits >= 50);
    return century * 100 + (int32_t)last_digits;
}

static verdict read_year(reading *r, const mask_element *e, bool number_follows) {
    uint32_t year;
    unsigned digits = ascii_take_number(&r->rest, e->exact || number_follows ? e->digits : 4, &year);
    if (!digits || (e->exact && !e->fill && digits != e->digits)) return MISFIT_MASK;
    if (digits > 2 || e->kind == MASK_YYYY)
        r->m->date.year = (int32_t)year;
    else
        r->m->date.year =
            e->kind == MASK_YY ? r->this_year / 100 * 100 + (int32_t)year : nearby_year(r->this_year, year);
    return r->m->date.year ? FITS : MISFIT_YEAR;
}

/* Gives the number of the name, from 1. Only FX tells a full name from its first three letters. */
static bool read_name(reading *r, const mask_element *e, const char *const *names, uint32_t count, uint32_t *number) {
    bool full = e->kind == MASK_MONTH || e->kind == MASK_DAY;
    for (*number = 1; *number <= count; ++*number) {
        const char *name = names[*number - 1];
        if ((full || !e->exact) && ascii_take_word(&r->rest, name)) {
            /* Oracle fills a full name with spaces to the length of the longest. */
            for (size_t n = strlen(name); e->exact && !e->fill && n < 9; n++) ascii_take(&r->rest, ' ');
            return true;
        }
        if ((!full || !e->exact) && ascii_take_prefix(&r->rest, (span){name, 3})) return true;
    }
    return false;
}

static verdict read_month(reading *r, const mask_element *e) {
    if (e->kind == MASK_MM && (e->exact || next_is_digit(r))) return read_number(r, e, &r->m->date.month);
    return read_name(r, e, mask_month_names, 12, &r->m->date.month) ? FITS : MISFIT_MONTH;
}

static verdict read_fraction(reading *r, const mask_element *e) {
    span digits = ascii_take_digits(&r->rest);
    moment_set_fraction(r->m, digits);
    if (!digits.size) return e->exact ? MISFIT_MASK : FITS;
    return e->digits && digits.size > e->digits ? MISFIT_MASK : FITS;
}

static verdict read_meridian(reading *r) {
    r->afternoon = ascii_take_word(&r->rest, "PM") || ascii_take_word(&r->rest, "P.M.");
    return r->afternoon || ascii_take_word(&r->rest, "AM") || ascii_take_word(&r->rest, "A.M.") ? FITS : MISFIT_MASK;
}

static verdict read_zone_hours(reading *r, const mask_element *e) {
    r->m->zoned = true;
    if (!e->exact && ascii_take_word(&r->rest, "Z")) return FITS;
    r->west = ascii_take(&r->rest, '-');
    if (!r->west) ascii_take(&r->rest, '+');
    return read_number(r, e, &r->zone_hours);
}

/* Without FX any one mark stands for any other, or may be left out. The sign of an offset is never taken for one. */
static verdict read_punctuation(reading *r, const mask_element *e, bool zone_follows) {
    char wanted = e->kind == MASK_RADIX ? '.' : e->text.data[0];
    if (e->exact) return ascii_take(&r->rest, wanted) ? FITS : MISFIT_MASK;
    char found = r->rest.data[0];
    bool sign = found == '+' || found == '-';
    if (!ascii_is_letter(found) && !ascii_is_digit(found) && !(sign && zone_follows)) span_skip(&r->rest, 1);
    return FITS;
}

/* Whether an offset may come next, with nothing before it but what can be left out. */
static bool zone_follows(const mask_element *next, const mask_element *end) {
    while (next < end && (next->kind == MASK_PUNCTUATION || next->kind == MASK_RADIX || next->kind == MASK_FF)) next++;
    return next < end && field_of(next->kind) == MASK_TZH;
}

static verdict read_element(reading *r, const mask_element *e, const mask_element *end) {
    switch (e->kind) {
    case MASK_PUNCTUATION:
    case MASK_RADIX: return read_punctuation(r, e, zone_follows(e + 1, end));
    case MASK_QUOTED: return ascii_take_prefix(&r->rest, e->exact ? e->text : ascii_trim(e->text)) ? FITS : MISFIT_MASK;
    case MASK_YYYY:
    case MASK_YY:
    case MASK_RRRR:
    case MASK_RR: return read_year(r, e, e + 1 < end && e[1].digits);
    case MASK_MM:
    case MASK_MON:
    case MASK_MONTH: return read_month(r, e);
    case MASK_DD: return read_number(r, e, &r->m->date.day);
    case MASK_DDD: return read_number(r, e, &r->day_of_year);
    case MASK_DY:
    case MASK_DAY: return read_name(r, e, mask_day_names, 7, &r->weekday) ? FITS : MISFIT_MASK;
    case MASK_HH12: r->twelve_hours = true; return read_number(r, e, &r->m->hour);
    case MASK_HH24: return read_number(r, e, &r->m->hour);
    case MASK_MI: return read_number(r, e, &r->m->minute);
    case MASK_SS: return read_number(r, e, &r->m->second);
    case MASK_FF: return read_fraction(r, e);
    case MASK_MERIDIAN: return read_meridian(r);
    case MASK_TZH: return read_zone_hours(r, e);
    case MASK_TZM: return read_number(r, e, &r->zone_minutes);
    case MASK_TZR: return moment_take_zone(&r->rest, r->m);
    default: return MISFIT_MASK;
    }
}

static verdict settle_date(const reading *r) {
    civil_date *date = &r->m->date;
    if (r->seen & bit(MASK_DDD)) {
        civil_date found = calendar_date((int32_t)(calendar_days((civil_date){date->year, 1, 1}) + r->day_of_year - 1));
        if (found.year != date->year || ((r->seen & bit(MASK_MM)) && found.month != date->month) ||
            ((r->seen & bit(MASK_DD)) && found.day != date->day))
            return MISFIT_DAY_OF_YEAR;
        *date = found;
    }
    TRY_FIT(moment_check_date(*date));
    if (!r->weekday) return FITS;
    return calendar_weekday(calendar_days(*date)) + 1 == r->weekday ? FITS : MISFIT_WEEKDAY;
}

static verdict settle_time(const reading *r) {
    moment *m = r->m;
    if (r->twelve_hours) {
        if (m->hour < 1 || m->hour > 12) return MISFIT_HOUR12;
        /* With no AM or PM, Oracle reads 12 as noon. */
        if (r->seen & bit(MASK_MERIDIAN)) m->hour = m->hour % 12 + (r->afternoon ? 12 : 0);
    }
    if (r->zone_hours > MOMENT_MAX_OFFSET_HOURS || r->zone_minutes > 59) return MISFIT_OFFSET;
    m->offset_seconds += (r->west ? -1 : 1) * (int32_t)(r->zone_hours * 3600 + r->zone_minutes * 60);
    return FITS;
}

verdict mask_read(const mask_reader *reader, span text, moment *out) {
    *out = (moment){.date = {reader->today.year, reader->today.month, 1}};
    reading r = {.rest = text, .m = out, .this_year = reader->today.year};
    const mask_element *end = reader->mask.elements + reader->mask.count;
    for (const mask_element *e = reader->mask.elements; e < end; e++) {
        if (!e->exact) ascii_take_spaces(&r.rest);
        if (r.rest.size) {
            TRY_FIT(read_element(&r, e, end));
            r.seen |= bit(field_of(e->kind));
        } else if (e->exact || (e->kind > MASK_QUOTED && e->kind < MASK_HH12)) {
            return MISFIT_MASK_SHORT; /* only the time of day may be left off */
        }
    }
    if (r.rest.size) return MISFIT_MASK_LONG;
    out->has_time = r.seen & bit(MASK_HH24);
    TRY_FIT(settle_date(&r));
    return settle_time(&r);
}
