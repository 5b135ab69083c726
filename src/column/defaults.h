/* defaults.h: what fills a column that the input lacks, or leaves NULL. */
#pragma once

#include "column/column.h"

typedef enum { DEFAULT_NONE, DEFAULT_IF_ABSENT, DEFAULT_IF_NULL } default_use;

/* Each implementation begins with this. */
typedef struct column_defaults column_defaults;
struct column_defaults {
    const default_use *uses; /* one for each of the table's columns */
    /* Makes `rows` rows of the column's own type, on any thread. */
    calve_status (*make)(const column_defaults *d, size_t index, size_t rows, arena *a, column *out, calve_error *err);
};

/* Both take NULL for `d`. */

/* The column for an input that has none. */
FALLIBLE defaults_fill_absent(const column_defaults *d, size_t index, const datatype *t, size_t rows, arena *a,
                              column *out, calve_error *err);
/* Takes the rows of `fallback` where `kept` is 0. Both columns are primitive, and have one type. */
MUST_USE bool defaults_fill_where(const uint8_t *kept, column fallback, arena *a, column *c);
/* Replaces the NULLs of a converted column, if its default says so. */
FALLIBLE defaults_fill_nulls(const column_defaults *d, size_t index, arena *a, column *c, calve_error *err);
