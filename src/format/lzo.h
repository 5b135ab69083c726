/* lzo.h: LZO1X decompression, for ORC. liblzo2 is under the GPL, which a library under Apache's licence cannot link. */
#pragma once

#include "base/common.h"

/* Takes the room at `out` in *size, and leaves there the bytes used. False for a block that is damaged or too large. */
MUST_USE bool lzo_decode(span block, char *out, size_t *size);
