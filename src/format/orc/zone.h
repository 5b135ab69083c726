/* zone.h: a time zone's offsets, from the system's tz database (RFC 8536). ORC stores a timestamp as an instant in its
 * writer's zone. The C library converts only for the whole process's zone, which a library must not change. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* A zeroed one is UTC. */
typedef struct {
    buffer changes;   /* of zone_change, in order */
    int32_t first;    /* seconds east of UTC before any change */
    int32_t standard; /* today, outside summer time */
    bool repeats;     /* the last 400 years of changes do */
} zone;

/* Takes a name of the database or of Java. */
FALLIBLE zone_load(zone *z, span name, calve_error *err);
void zone_free(zone *z);

/* An offset, and the seconds since 1970 between which it holds. */
typedef struct {
    int64_t from, until;
    int32_t offset;
} zone_period;

/* Before 1900, java.util.TimeZone has today's standard offset in place of the zone's history. */
zone_period zone_period_at(const zone *z, int64_t seconds, bool as_java);
