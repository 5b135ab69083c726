/* column.h: columns and batches.
 * A column is a view: its arrays belong to an arena or to the reader that made it, and copying the struct is free.
 * C1. PADDING bytes may be read past the end of every array.
 * C2. A NULL row still has a harmless slot: zero bytes, an empty string or list, or a code that is in range. Every
 *     member of a NULL struct is NULL, even a required one.
 * C3. The bytes of one column stay under 2 GiB. */
#pragma once

#include "column/value.h"

typedef struct column column;
typedef struct dictionary dictionary;

struct column {
    const datatype *type;
    size_t rows;
    /* Bytes for each element of `values`. It is type_width(type) but for two narrow forms, which put off widening
     * until a page is encoded: 8 on a decimal of any precision whose values all fit, and 16 on a geometry whose values
     * are all points, held as the doubles x and y. */
    uint32_t width;
    uint8_t *valid; /* one byte for each row, 1 or 0; NULL when no row is null */
    void *values;
    /* Strings and binaries: rows + 1 positions in `values`. Lists and maps: in `children`. The first need not be 0. */
    uint32_t *offsets;
    /* A string or binary column may instead be coded: then `values` and `offsets` are NULL. */
    uint32_t *codes;
    const dictionary *dictionary;
    column *children; /* one for each of type->children; a struct's have `rows` rows each */
};

/* Two dictionaries with one id agree on the entries that both have, so work on the entries can be cached by id.
 * There is at least one entry, none is null, and they may repeat or go unused. */
struct dictionary {
    uint64_t id;
    column entries;
};

/* An id that no dictionary in this process has had. Never 0. */
uint64_t dictionary_next_id(void);

typedef struct {
    size_t rows;
    size_t count;
    column *columns;
} batch;

static inline bool column_is_null(const column *c, size_t row) { return c->valid && !c->valid[row]; }
static inline bool column_holds_points(const column *c) { return c->type->geometry && c->width == 16; }

/* A string or binary value, coded or not. Not for the narrow form of points. */
static inline span column_bytes(const column *c, size_t row) {
    if (c->codes) {
        row = c->codes[row];
        c = &c->dictionary->entries;
    }
    return (span){(const char *)c->values + c->offsets[row], c->offsets[row + 1] - c->offsets[row]};
}

static inline int128 column_decimal(const column *c, size_t row) {
    if (c->width == 8) return ((const int64_t *)c->values)[row];
    int128 v;
    memcpy(&v, (const char *)c->values + 16 * row, sizeof v);
    return v;
}

/* One value of a primitive column. Not for the narrow form of points. */
value column_value(const column *c, size_t row);

/* Zeroes the slots of NULL rows, as C2 asks. */
void column_clear_nulls(void *slots, size_t width, const uint8_t *valid, size_t rows);

/* These return false when memory runs out. Results may share arrays with their input. */

/* A primitive column in its plain form with uninitialised values, no nulls and, for strings and binaries, room for
 * `bytes` bytes and offsets[0] set. */
MUST_USE bool column_new(const datatype *t, size_t rows, size_t bytes, arena *a, column *out);
/* A column of any type in which every row is NULL. */
MUST_USE bool column_nulls(const datatype *t, size_t rows, arena *a, column *out);
/* A primitive column that holds these values, or one value in every row. */
MUST_USE bool column_of_values(const datatype *t, const value *values, size_t rows, arena *a, column *out);
MUST_USE bool column_repeat(const datatype *t, const value *v, size_t rows, arena *a, column *out);
/* Rows first to first + rows - 1, with no copy of the data. */
MUST_USE bool column_slice(const column *c, size_t first, size_t rows, arena *a, column *out);
/* The listed rows in that order, in new arrays. Codes and narrow forms are kept. */
MUST_USE bool column_take(const column *c, const uint32_t *rows, size_t count, arena *a, column *out);
MUST_USE bool batch_take(const batch *b, const uint32_t *rows, size_t count, arena *a, batch *out);
/* The plain form at every level: no codes, and every width that of its type. `out` may be `c`. */
MUST_USE bool column_flatten(const column *c, arena *a, column *out);

/* The ISO WKB of a point in two dimensions. */
enum { WKB_POINT_BYTES = 21 };
static inline void column_point_wkb(const void *xy, char *wkb) {
    static const char little_endian_point[5] = {1, 1, 0, 0, 0};
    memcpy(wkb, little_endian_point, sizeof little_endian_point);
    memcpy(wkb + sizeof little_endian_point, xy, 16);
}
