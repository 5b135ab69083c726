/* match.h: files as a stream of a table's columns. A file's columns match by name, whatever their order or case, or by
 * position if it has no header. No column of a file is ever dropped in silence. */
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
    const point_rule *points;
    size_t npoints;
    shape *shape; /* NULL unless the types are guesses. Once it has widened, the stream gives no more rows. */
} match_plan;

FALLIBLE match_new(const match_plan *plan, stream **out, calve_error *err);
void match_free(stream *s);

/* What was guessed about the first file that needed it (see input.detected), or NULL. Lasts until match_free. */
const char *match_detected(const stream *s);
