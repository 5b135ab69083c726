/* moment.h: one date, time or timestamp, from its ISO spelling and into a type. */
#pragma once

#include "base/calendar.h"
#include "column/verdict.h"

#define NS_PER_SECOND INT64_C(1000000000)
#define NS_PER_DAY (1000 * US_PER_DAY)

enum { MOMENT_MAX_OFFSET_HOURS = 18 };

static inline bool type_has_date(const datatype *t) {
    return t->kind == TYPE_DATE || t->kind == TYPE_TIMESTAMP || t->kind == TYPE_TIMESTAMPTZ;
}
static inline bool type_is_temporal(const datatype *t) { return type_has_date(t) || t->kind == TYPE_TIME; }

/* The fields as they were written, not yet checked. */
typedef struct {
    civil_date date;
    uint32_t hour, minute, second, nanos;
    int32_t offset_seconds;
    bool has_time, zoned;
    bool loose; /* the spelling is one that ISO 8601 and RFC 3339 do not have, or that may as well be a number */
} moment;

/* Reads a time of day for TIME, else a date with perhaps a time and a zone. */
verdict moment_parse(span text, const datatype *to, moment *out);

/* These take a part from the front of the text: a time of day with `mark` between its fields; the digits after a
 * second's point; Z, UTC, GMT or an offset. */
bool moment_take_time(span *text, char mark, moment *m);
void moment_set_fraction(moment *m, span digits);
verdict moment_take_zone(span *text, moment *m);

verdict moment_check_date(civil_date date);
verdict moment_fit(const moment *m, const datatype *to, int64_t *out);

/* Nanoseconds since 1970, or for TIME since midnight. Half of the last digit kept rounds to the later time. */
verdict moment_fit_nanos(int128 nanos, const datatype *to, int64_t *out);
