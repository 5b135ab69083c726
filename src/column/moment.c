#include "column/moment.h"

#include "column/ascii.h"
#include "column/number.h"

enum { MAX_YEAR = 5000000 };

void moment_set_fraction(moment *m, span digits) {
    unsigned count = ascii_take_number(&digits, 9, &m->nanos);
    m->nanos *= (uint32_t)powers_of_ten[9 - count];
    /* Later digits matter only in that they are not zero. An odd last digit says so, and rounds the same. */
    for (size_t i = 0; i < digits.size; i++) m->nanos |= digits.data[i] != '0';
}

verdict moment_take_zone(span *text, moment *m) {
    m->zoned = true;
    if (ascii_take_word(text, "UTC") || ascii_take_word(text, "GMT") || ascii_take_word(text, "Z")) return FITS;
    bool west = ascii_take(text, '-');
    if (!west && !ascii_take(text, '+')) return MISFIT_REGION;

    uint32_t hours, minutes = 0, seconds = 0;
    unsigned digits = ascii_take_number(text, 2, &hours);
    if (!digits) return MISFIT_REGION;
    m->loose |= digits < 2;
    if (ascii_take(text, ':')) {
        if (ascii_take_number(text, 2, &minutes) != 2) return MISFIT_REGION;
        if (ascii_take(text, ':') && ascii_take_number(text, 2, &seconds) != 2) return MISFIT_REGION;
    } else if (ascii_take_number(text, 2, &minutes) == 1) {
        return MISFIT_REGION;
    }
    if (hours > MOMENT_MAX_OFFSET_HOURS || minutes > 59 || seconds > 59) return MISFIT_OFFSET;
    m->offset_seconds = (west ? -1 : 1) * (int32_t)(hours * 3600 + minutes * 60 + seconds);
    return FITS;
}

static bool take_pair(span *text, moment *m, uint32_t *number) {
    unsigned digits = ascii_take_number(text, 2, number);
    m->loose |= digits < 2;
    return digits;
}

static bool take_date(span *text, moment *m) {
    bool negative = ascii_take(text, '-'), has_sign = negative || ascii_take(text, '+');
    uint32_t year;
    unsigned digits = ascii_take_number(text, 8, &year);
    if (digits == 8 && !has_sign) {
        m->date = (civil_date){(int32_t)(year / 10000), year / 100 % 100, year % 100};
        return m->loose = true;
    }
    if (digits < 4 || (digits > 4 && !has_sign)) return false;
    m->date.year = negative ? -(int32_t)year : (int32_t)year;
    char separator = text->size && text->data[0] == '/' ? '/' : '-';
    m->loose |= has_sign || separator == '/' || !year;
    return ascii_take(text, separator) && take_pair(text, m, &m->date.month) && ascii_take(text, separator) &&
           take_pair(text, m, &m->date.day);
}

bool moment_take_time(span *text, char mark, moment *m) {
    m->has_time = true;
    if (!take_pair(text, m, &m->hour) || !ascii_take(text, mark) || !take_pair(text, m, &m->minute)) return false;
    if (!ascii_take(text, mark)) return true;
    if (!take_pair(text, m, &m->second)) return false;
    if (!ascii_take(text, '.') && !ascii_take(text, ',')) return true;
    span digits = ascii_take_digits(text);
    moment_set_fraction(m, digits);
    return digits.size;
}

verdict moment_parse(span text, const datatype *to, moment *out) {
    verdict malformed = to->kind == TYPE_DATE   ? MISFIT_ISO_DATE
                        : to->kind == TYPE_TIME ? MISFIT_ISO_TIME
                                                : MISFIT_ISO_TIMESTAMP;
    *out = (moment){.date = {1970, 1, 1}};
    if (to->kind != TYPE_TIME) {
        if (!take_date(&text, out)) return malformed;
        if (!text.size) return FITS;
        if (!ascii_take(&text, ' ') && !ascii_take_word(&text, "T")) return malformed;
    }
    if (!moment_take_time(&text, ':', out)) return malformed;
    if (!text.size) return FITS;
    ascii_take(&text, ' ');
    verdict zone = moment_take_zone(&text, out);
    return zone == MISFIT_OFFSET || (zone == FITS && !text.size) ? zone : malformed;
}

verdict moment_check_date(civil_date date) {
    if (date.year < -MAX_YEAR || date.year > MAX_YEAR) return MISFIT_YEAR;
    if (date.month < 1 || date.month > 12) return MISFIT_MONTH;
    return date.day < 1 || date.day > calendar_month_days(date.year, date.month) ? MISFIT_DAY : FITS;
}

verdict moment_fit(const moment *m, const datatype *to, int64_t *out) {
    TRY_FIT(moment_check_date(m->date));
    if (m->hour > 23) return MISFIT_HOUR;
    if (m->minute > 59) return MISFIT_MINUTE;
    if (m->second > 59) return MISFIT_SECOND;
    if (m->zoned && to->kind != TYPE_TIMESTAMPTZ) return MISFIT_ZONED;
    int64_t seconds = (int64_t)(m->hour * 3600 + m->minute * 60 + m->second) - m->offset_seconds;
    if (to->kind == TYPE_DATE && !seconds && !m->nanos) return *out = calendar_days(m->date), FITS;
    if (to->kind != TYPE_TIME) seconds += calendar_days(m->date) * 86400;
    if (to->kind != TYPE_DATE && !m->nanos && !__builtin_mul_overflow(seconds, US_PER_SECOND, out)) return FITS;
    return moment_fit_nanos((int128)seconds * NS_PER_SECOND + m->nanos, to, out);
}

verdict moment_fit_nanos(int128 nanos, const datatype *to, int64_t *out) {
    if (to->kind == TYPE_DATE) {
        int128 days = floor_div_wide(nanos, NS_PER_DAY);
        *out = (int64_t)days;
        return days != (int32_t)days ? MISFIT_RANGE : days * NS_PER_DAY != nanos ? MISFIT_TIME_OF_DAY : FITS;
    }
    int64_t unit = to->rounds ? (int64_t)powers_of_ten[9 - to->scale] : 1000;
    int128 units = floor_div_wide(nanos, unit);
    int64_t rest = (int64_t)(nanos - units * unit);
    if (rest && !to->rounds) return MISFIT_FRACTION;
    int128 micros = (units + (rest >= unit / 2)) * (unit / 1000);
    *out = (int64_t)micros;
    if (micros != *out || (to->kind == TYPE_TIME && (micros < 0 || micros >= US_PER_DAY))) return MISFIT_RANGE;
    return rest ? FITS_ROUNDED : FITS;
}
