/* geometry.h: what may enter a geometry column, and under which SRID.
 * A geometry with no SRID takes that of its column. One with an SRID never loses or changes it. */
#pragma once

#include "column/type.h"
#include "column/wkb.h"

/* The SRID of a type whose values each have their own, in four bytes after the WKB. Only variables and expressions
 * have such a type; no table does. */
enum { SRID_IN_VALUE = -1 };

static inline bool srid_is_geodetic(int32_t srid) { return srid == 4326 || srid == 8307; }

/* Cuts a value of this type down to its WKB, and gives its SRID. */
static inline int32_t geometry_unwrap(const datatype *t, span *bytes) {
    if (t->srid != SRID_IN_VALUE) return t->srid;
    if (bytes->size < sizeof(int32_t)) return 0;
    bytes->size -= sizeof(int32_t);
    return (int32_t)load_u32(bytes->data + bytes->size);
}

/* These give NULL, or a reason such as "has the SRID ...", which may lie in the arena. The caller checks `failed`. */

/* Checks the WKB that fills the buffer, and makes it a value of the type. */
MUST_USE const char *geometry_wrap(buffer *wkb, int32_t srid, const datatype *to, arena *a);
/* Fills the buffer with a value of the type: from WKB or EWKB, or from text that is WKT, EWKT or either of those in
 * hexadecimal. `srid` is the one that it is said to have, or 0. */
MUST_USE const char *geometry_read(span input, bool is_text, int32_t srid, const datatype *to, arena *a, buffer *out);
