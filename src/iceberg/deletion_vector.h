/* deletion_vector.h: the blob that lists a data file's deleted rows (Puffin spec: deletion-vector-v1). */
#pragma once

#include "base/error.h"

/* Sets bit `position % 8` of byte `position / 8` for each listed position below `rows`. `bits` has room for `rows`
 * bits. A damaged blob is CALVE_EDATA. */
FALLIBLE deletion_vector_read(span blob, uint64_t rows, uint8_t *bits, calve_error *err);
