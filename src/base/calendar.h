/* calendar.h: the proleptic Gregorian calendar, in days since 1970-01-01. */
#pragma once

#include "base/common.h"

#define US_PER_SECOND INT64_C(1000000)
#define US_PER_HOUR (3600 * US_PER_SECOND)
#define US_PER_DAY (24 * US_PER_HOUR)

enum { JULIAN_DAY_OF_1970 = 2440588 };

typedef struct {
    int32_t year;
    uint32_t month, day; /* from 1 */
} civil_date;

/* Both directions count years from March, so that a leap day ends its year, and shift by whole 400-year cycles, so
 * that every 32-bit day number stays positive. */
enum { CALENDAR_CYCLE_DAYS = 146097, CALENDAR_SHIFT_CYCLES = 14700, CALENDAR_MARCH_0000_TO_EPOCH = 719468 };

static inline int64_t calendar_days(civil_date date) {
    uint64_t year = (uint64_t)((int64_t)date.year + 400 * (int64_t)CALENDAR_SHIFT_CYCLES) - (date.month <= 2);
    uint32_t month = date.month <= 2 ? date.month + 9 : date.month - 3;
    uint64_t days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + date.day - 1;
    return (int64_t)days - CALENDAR_MARCH_0000_TO_EPOCH - (int64_t)CALENDAR_SHIFT_CYCLES * CALENDAR_CYCLE_DAYS;
}

static inline civil_date calendar_date(int32_t days) {
    uint64_t shifted =
        (uint64_t)((int64_t)days + CALENDAR_MARCH_0000_TO_EPOCH + (int64_t)CALENDAR_SHIFT_CYCLES * CALENDAR_CYCLE_DAYS);
    uint64_t quarter_days = 4 * shifted + 3;
    uint32_t century = (uint32_t)(quarter_days / CALENDAR_CYCLE_DAYS);
    uint32_t in_century = (uint32_t)(quarter_days % CALENDAR_CYCLE_DAYS) | 3;
    uint32_t in_year = in_century % 1461 / 4;
    uint32_t month = (5 * in_year + 2) / 153;
    int32_t year = (int32_t)(100 * century + in_century / 1461) - 400 * CALENDAR_SHIFT_CYCLES + (month >= 10);
    return (civil_date){year, month >= 10 ? month - 9 : month + 3, in_year - (153 * month + 2) / 5 + 1};
}

static inline uint32_t calendar_month_days(int32_t year, uint32_t month) {
    if (month == 2) return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return 30 + ((month + (month >> 3)) & 1);
}

/* 0 for Sunday to 6 for Saturday. 1970 began on a Thursday. */
static inline uint32_t calendar_weekday(int64_t days) { return (uint32_t)(days + 4 - 7 * floor_div(days + 4, 7)); }

/* The Monday on or before the day, which begins its ISO week. */
static inline int64_t calendar_monday(int64_t days) { return days - (calendar_weekday(days) + 6) % 7; }

/* An ISO week belongs to the year of its Thursday. */
static inline int32_t calendar_iso_year(int64_t days) {
    return calendar_date((int32_t)(calendar_monday(days) + 3)).year;
}
static inline int64_t calendar_iso_year_start(int32_t year) {
    return calendar_monday(calendar_days((civil_date){year, 1, 4}));
}
