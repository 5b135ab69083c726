/* match.h: files as a stream of a table's columns. A file's columns match by name, whatever their order or case and
 * with spaces for underscores, or by position if it has no header. No column of a file is ever dropped in silence. */
#pragma once

#include "load/shape.h"

/* A geometry column made from two others. All are indexes in the table's schema. */
typedef struct {
    size_t geometry, longitude, latitude;
} point_rule;

typedef struct {
    feed_plan files; /* `columns` is the table's schema; the binding is supplied here */
    /* The columns that a file is expected to have, in the order of one without a header. */
    const size_t *listed;
    size_t nlisted;
    bool declared; /* the user listed them, so each must be there */
    bool replaces; /* the rows take the place of stored ones, so each that has no default must be there */
    const point_rule *points;
    size_t npoints;
    shape *shape;      /* NULL unless the types are guesses. Once it has widened, the stream gives no more rows. */
    survey *spellings; /* likewise once it has changed */
} match_plan;

FALLIBLE match_new(const match_plan *plan, stream **out, calve_error *err);
void match_free(stream *s);

/* The flags that would pin what was guessed about the first file that needed it, and about the spellings; NULL for
 * none.
 */
FALLIBLE match_detected(const stream *s, arena *a, const char **out, calve_error *err);
/* The empty rows and the titles that made no row. */
uint64_t match_rows_skipped(const stream *s);
