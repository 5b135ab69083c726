/* interval.h: the arithmetic of INTERVAL partitions. They start at the last listed bound, which is no MAXVALUE and, if
 * the interval is in months, is on a day that every month has. Keys are integers, decimals, dates or timestamps. */
#pragma once

#include "table/scheme.h"

/* The bound that lies this many intervals above the start. Null if no key can reach it. */
value interval_bound(const scheme *s, int64_t intervals);

/* How many whole intervals lie between the start and a key that is not below it. */
int128 interval_ordinal(const scheme *s, const value *key);

/* Whether the start, a date or a timestamp, is on a day that every month has. */
bool interval_starts_in_every_month(const scheme *s);
