#include "column/mask_write.h"

#include "base/calendar.h"
#include "column/ascii.h"
#include "column/number.h"

#include <stdlib.h>

enum { LONGEST_NAME = 9, LONGEST_NUMERAL = 4 };

typedef struct {
    int64_t days;
    civil_date date;
    uint32_t seconds, micros; /* of the day, and of the second */
    uint32_t zone_minutes;    /* without the sign */
} fields;

/* There is no year 0: the one before 1 AD is 1 BC. */
static uint32_t year_of_era(int32_t year) { return (uint32_t)(year > 0 ? year : 1 - year); }
static uint32_t day_of_year(const fields *f) {
    return (uint32_t)(f->days - calendar_days((civil_date){f->date.year, 1, 1}) + 1);
}
static uint32_t last_digits(uint32_t year, unsigned count) {
    return count < 4 ? year % (uint32_t)powers_of_ten[count] : year;
}

ALWAYS_INLINE uint32_t number_of(const mask_element *e, const fields *f) {
    switch (e->kind) {
    case MASK_MM: return f->date.month;
    case MASK_DD: return f->date.day;
    case MASK_DDD: return day_of_year(f);
    case MASK_HH12: return (f->seconds / 3600 + 11) % 12 + 1;
    case MASK_HH24: return f->seconds / 3600;
    case MASK_MI: return f->seconds / 60 % 60;
    case MASK_SS: return f->seconds % 60;
    case MASK_SSSSS: return f->seconds;
    case MASK_TZH: return f->zone_minutes / 60;
    case MASK_TZM: return f->zone_minutes % 60;
    case MASK_ISO_YEAR: return last_digits(year_of_era(calendar_iso_year(f->days)), e->digits);
    case MASK_IW: return (uint32_t)((f->days - calendar_iso_year_start(calendar_iso_year(f->days))) / 7 + 1);
    case MASK_WW: return (day_of_year(f) + 6) / 7;
    case MASK_W: return (f->date.day + 6) / 7;
    case MASK_Q: return (f->date.month + 2) / 3;
    case MASK_D: return calendar_weekday(f->days) + 1;
    case MASK_J: return (uint32_t)MAX(f->days + JULIAN_DAY_OF_1970, 0);
    case MASK_CC: return (year_of_era(f->date.year) + 99) / 100;
    default: return last_digits(year_of_era(f->date.year), e->digits);
    }
}

ALWAYS_INLINE char *put_number(char *to, uint32_t n, unsigned width) {
    if (width == 2 && n < 100) return to[0] = (char)('0' + n / 10), to[1] = (char)('0' + n % 10), to + 2;
    while (n >= powers_of_ten[width]) width++;
    for (unsigned i = width; i--; n /= 10) to[i] = (char)('0' + n % 10);
    return to + width;
}

/* The case of a name follows that of the code's first two letters. */
static char *put_name(char *to, const mask_element *e, span name, size_t padded_size) {
    bool first_upper = e->text.data[0] < 'a', rest_upper = first_upper && e->text.data[1] < 'a';
    for (size_t i = 0; i < name.size; i++) {
        char c = ascii_lower(name.data[i]);
        *to++ = ascii_is_letter(c) && (i ? rest_upper : first_upper) ? (char)(c & ~0x20) : c;
    }
    for (size_t i = name.size; !e->fill && i < padded_size; i++) *to++ = ' ';
    return to;
}

static char *put_abbreviation(char *to, const mask_element *e, const char *plain, const char *dotted) {
    return put_name(to, e, span_of(e->text.size > 2 ? dotted : plain), 0);
}

static char *put_ordinal(char *to, const mask_element *number, const fields *f) {
    uint32_t n = number_of(number, f), last = n / 10 % 10 == 1 ? 0 : n % 10;
    bool upper = number->text.data[0] < 'a' && number->text.data[number->text.size > 1] < 'a';
    return mempcpy(to, &(upper ? "THSTNDRD" : "thstndrd")[last < 4 ? 2 * last : 0], 2);
}

static char *put_zone(char *to, const mask_style *style, const fields *f) {
    *to++ = style->zone_seconds < 0 ? '-' : '+';
    to = put_number(to, f->zone_minutes / 60, 2);
    *to++ = ':';
    return put_number(to, f->zone_minutes % 60, 2);
}

static char *put_fraction(char *to, unsigned digits, const fields *f) {
    put_number(to, f->micros * 1000, 9);
    return to + digits;
}

static char *put_element(char *to, const mask_element *e, const mask_style *style, const fields *f) {
    static const char *const NUMERALS[] = {"I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"};
    switch (e->kind) {
    case MASK_PUNCTUATION: return *to = e->text.data[0], to + 1;
    case MASK_QUOTED: return mempcpy(to, e->text.data, e->text.size);
    case MASK_RADIX: return *to = style->radix, to + 1;
    case MASK_MON: return put_name(to, e, (span){mask_month_names[f->date.month - 1], 3}, 0);
    case MASK_MONTH: return put_name(to, e, span_of(mask_month_names[f->date.month - 1]), LONGEST_NAME);
    case MASK_RM: return put_name(to, e, span_of(NUMERALS[f->date.month - 1]), LONGEST_NUMERAL);
    case MASK_DY: return put_name(to, e, (span){mask_day_names[calendar_weekday(f->days)], 3}, 0);
    case MASK_DAY: return put_name(to, e, span_of(mask_day_names[calendar_weekday(f->days)]), LONGEST_NAME);
    case MASK_MERIDIAN:
        return f->seconds < 43200 ? put_abbreviation(to, e, "AM", "A.M.") : put_abbreviation(to, e, "PM", "P.M.");
    case MASK_ERA:
        return f->date.year > 0 ? put_abbreviation(to, e, "AD", "A.D.") : put_abbreviation(to, e, "BC", "B.C.");
    case MASK_FF: return put_fraction(to, e->digits ? e->digits : style->fraction_digits, f);
    case MASK_ORDINAL: return put_ordinal(to, e - 1, f);
    case MASK_TZR: return put_zone(to, style, f);
    case MASK_TZD: return to; /* an offset has no name for summer time */
    case MASK_TZH: *to++ = style->zone_seconds < 0 ? '-' : '+'; break;
    case MASK_SYYYY:
        if (f->date.year < 1 || !e->fill) *to++ = f->date.year < 1 ? '-' : ' ';
        break;
    default: break;
    }
    return put_number(to, number_of(e, f), e->fill ? 1 : e->digits);
}

void mask_write(const date_mask *mask, const mask_style *style, int64_t local_us, buffer *out) {
    enum { MOST_BYTES = 12 }; /* that any element but quoted text writes */
    int64_t days = floor_div(local_us, US_PER_DAY);
    uint64_t time = (uint64_t)local_us - (uint64_t)days * US_PER_DAY;
    fields f = {days, calendar_date((int32_t)days), (uint32_t)(time / US_PER_SECOND), (uint32_t)(time % US_PER_SECOND),
                (uint32_t)abs(style->zone_seconds) / 60};
    char *to = buffer_room(out, mask->count * MOST_BYTES + mask->quoted_bytes);
    if (!to) return;
    for (size_t i = 0; i < mask->count; i++) to = put_element(to, &mask->elements[i], style, &f);
    out->size = (size_t)(to - out->data);
}
