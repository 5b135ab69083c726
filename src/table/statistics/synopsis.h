/* synopsis.h: what is known of some rows, in a form that merges without the rows. */
#pragma once

#include "column/column.h"
#include "table/statistics/sketch.h"

enum { EXTREME_BYTES = 64 };

/* The least or the greatest value. Longer bytes are cut short, so it owns all that it points to and must not move. */
typedef struct {
    bool known;
    value value;
    char bytes[EXTREME_BYTES];
} extreme;

typedef struct {
    int64_t rows; /* that were looked at; fewer than the synopsis has if the column is newer than some of them */
    int64_t nulls, bytes;
    extreme low, high;
    sketch distinct;
} column_synopsis;

typedef struct {
    const schema *schema;
    int64_t rows;
    column_synopsis *columns;
    struct seen_codes *seen; /* for each column, the dictionary entries that it has counted */
} synopsis;

/* Nested values and geometries are only counted. */
static inline bool synopsis_has_values(const datatype *t) { return !type_is_nested(t) && !t->geometry; }

/* Borrows the schema. Free it even after a failure; a zeroed one may be freed. False when memory runs out. */
MUST_USE bool synopsis_init(synopsis *s, const schema *columns);
void synopsis_clear(synopsis *s);
void synopsis_free(synopsis *s);

/* The batch begins with the schema's columns. `a` is scratch space. False when memory runs out. */
MUST_USE bool synopsis_add(synopsis *s, const batch *rows, arena *a);
void synopsis_merge(synopsis *into, const synopsis *from);

void synopsis_encode(const synopsis *s, buffer *out);
/* Columns are matched by field id. False if the bytes are damaged. */
MUST_USE bool synopsis_merge_encoded(synopsis *into, span bytes);
