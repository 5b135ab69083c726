/* hybrid.h: the encoding of levels, dictionary codes and booleans: runs of one number between runs of packed bits.
 * The input is followed by PADDING readable bytes, and each output by PADDING that may be overwritten. */
#pragma once

#include "base/common.h"

typedef struct {
    const uint8_t *at, *end; /* the runs after the current one */
    unsigned width;          /* in bits, at most 32 */
    size_t left;             /* of the current run */
    const uint8_t *packed;   /* its bits, or NULL if it repeats `value` */
    size_t bit;              /* the numbers read from the run, times the width */
    uint32_t value;
} hybrid;

static inline hybrid hybrid_over(const uint8_t *at, const uint8_t *end, unsigned width) {
    return (hybrid){.at = at, .end = end, .width = width};
}

/* One packed run with no header, as plain booleans are. */
static inline hybrid hybrid_over_bits(const uint8_t *at, const uint8_t *end, unsigned width) {
    return (hybrid){.at = end, .end = end, .width = width, .left = (size_t)(end - at) * 8 / width, .packed = at};
}

/* False if the input is damaged or ends too soon. For bytes the width is from 1 to 8. */
MUST_USE bool hybrid_read_bytes(hybrid *h, uint8_t *out, size_t count);
MUST_USE bool hybrid_read_codes(hybrid *h, uint32_t *out, size_t count);

/* Whether the last `count` numbers read were all `number`, as far as the current run shows. */
static inline bool hybrid_just_repeated(const hybrid *h, uint32_t number, size_t count) {
    return !h->packed && h->value == number && h->bit >= count * h->width;
}
