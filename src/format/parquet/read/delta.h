/* delta.h: the DELTA_BINARY_PACKED encoding. The input is followed by PADDING readable bytes.
 * The functions return false if it is damaged or ends too soon. */
#pragma once

#include "base/common.h"

typedef struct {
    const uint8_t *at, *end; /* what follows the current miniblock */
    size_t miniblocks, miniblock_values;
    uint64_t left; /* values not yet read */
    bool started;
    uint64_t last, least_delta;
    const uint8_t *widths, *widths_end; /* of the block's later miniblocks */
    const uint8_t *packed;              /* the current miniblock */
    unsigned width;
    size_t used, held; /* of its values */
} delta_decoder;

MUST_USE bool delta_begin(delta_decoder *d, const uint8_t *at, const uint8_t *end);
/* Writes numbers of `width` bytes, 4 or 8. */
MUST_USE bool delta_read(delta_decoder *d, void *out, size_t width, size_t count);
/* Finds the end of the encoded numbers, for a decoder that has just begun. */
MUST_USE bool delta_find_end(const delta_decoder *d, const uint8_t **out);
