/* filter.h: what metadata proves about a conjunction of conditions. Whatever is unknown gives MATCH_SOME. */
#pragma once

#include "iceberg/manifest.h"
#include "scan/condition.h"

typedef enum { MATCH_NONE, MATCH_SOME, MATCH_ALL } match;

typedef struct {
    const field *field;
    scan_condition condition; /* a list is sorted, and a range of one value is a list */
} filter_term;

/* Zeroed, it has no conditions. */
typedef struct {
    const table_metadata *metadata;
    filter_term *terms;
    size_t count;
    bool partial;               /* a condition was passed over, so MATCH_ALL is never proved */
    struct spec_probes *probes; /* one for each of the metadata's specs */
} filter;

/* Borrows all that it is given, and lives in the arena. */
FALLIBLE filter_new(const table_metadata *m, const schema *columns, const scan_condition *conditions, size_t count,
                    arena *a, filter *out, calve_error *err);

bool filter_wants_manifest(const filter *f, const manifest_file *manifest);
/* By partition values, then by statistics, which are decoded only if needed. */
FALLIBLE filter_match_file(const filter *f, manifest_entry *entry, match *out, calve_error *err);
/* The bounds are values of the term's type. */
match filter_match_stats(const filter_term *term, const column_stats *stats);
