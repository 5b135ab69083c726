/* wkb.h: reading and writing ISO WKB, the bytes of a geometry. */
#pragma once

#include "base/buffer.h"

typedef enum {
    WKB_NONE,
    WKB_POINT,
    WKB_LINE,
    WKB_POLYGON,
    WKB_MULTIPOINT,
    WKB_MULTILINE,
    WKB_MULTIPOLYGON,
    WKB_COLLECTION,
} wkb_kind;

enum { WKB_HAS_Z = 1, WKB_HAS_M = 2, WKB_MOST_DEPTH = 32 };

/* The numbers in each point, given the WKB_HAS_ flags. */
static inline size_t wkb_ordinates(unsigned extras) { return 2 + (extras + 1) / 2; }

/* The kind of the parts of a polygon or a multi-geometry; WKB_NONE for a collection, whose parts may be of any. */
static inline wkb_kind wkb_part_kind(wkb_kind kind) {
    return kind == WKB_POLYGON ? WKB_LINE : kind == WKB_COLLECTION ? WKB_NONE : (wkb_kind)(kind - WKB_POLYGON);
}

/* A geometry, or a part of one. A ring is a line whose parent is a polygon. */
typedef struct {
    wkb_kind kind, parent;
    unsigned extras;
    size_t index; /* among its parent's parts */
    size_t count; /* of its points, or else of its parts; 0 if it is empty */
    const char *points;
    bool swapped;
} wkb_part;

static inline double wkb_ordinate(const wkb_part *p, size_t point, size_t ordinate) {
    uint64_t bits = load_u64(p->points + sizeof bits * (point * wkb_ordinates(p->extras) + ordinate));
    if (p->swapped) bits = __builtin_bswap64(bits);
    double v;
    memcpy(&v, &bits, sizeof v);
    return v;
}

/* Checks the whole, and shows each part to `visit`, which may be NULL, before and after the parts within it. Gives
 * NULL, or what is wrong. In what it shows, x and y are finite, a line has two points or more, and a ring is closed. */
typedef void (*wkb_visitor)(void *context, const wkb_part *part, bool after);
MUST_USE const char *wkb_walk(span wkb, wkb_visitor visit, void *context);
/* The same for storing and printing, where a coordinate may be NaN, as Parquet allows. */
MUST_USE const char *wkb_walk_stored(span wkb, wkb_visitor visit, void *context);

/* Writing, in little-endian order. */
static inline void wkb_put_count(buffer *out, size_t count) { buffer_append(out, &(uint32_t){(uint32_t)count}, 4); }
static inline void wkb_put_ordinate(buffer *out, double v) { buffer_append(out, &v, sizeof v); }
static inline void wkb_put_header(buffer *out, wkb_kind kind, unsigned extras) {
    buffer_byte(out, 1);
    wkb_put_count(out, kind + 1000 * extras);
}
static inline void wkb_put_empty_point(buffer *out, unsigned extras) {
    for (size_t i = 0; i < wkb_ordinates(extras); i++) wkb_put_ordinate(out, __builtin_nan(""));
}
/* Replaces a count that was put at this offset. */
static inline void wkb_set_count(buffer *out, size_t at, size_t count) {
    if (!out->failed) memcpy(out->data + at, &(uint32_t){(uint32_t)count}, 4);
}
