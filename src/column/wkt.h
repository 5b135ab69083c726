/* wkt.h: geometries as well-known text. Both functions append, and give NULL or what is wrong. */
#pragma once

#include "base/buffer.h"

/* Also reads the prefix SRID=n; of EWKT, and otherwise sets *srid to 0. The WKB is still to be checked. */
MUST_USE const char *wkt_to_wkb(span text, buffer *wkb, int32_t *srid);
/* With the fewest digits that read back the same. */
MUST_USE const char *wkt_from_wkb(span wkb, buffer *text);
