/* mask_write.h: writes dates and times by a mask, as Oracle's TO_CHAR does. */
#pragma once

#include "base/buffer.h"
#include "column/mask.h"

typedef struct {
    int32_t zone_seconds;    /* what the zone's elements show; it does not move the time */
    uint8_t fraction_digits; /* for FF alone */
    char radix;
} mask_style;

/* `local_us` counts microseconds since 1970 on the clock that is to be shown. */
void mask_write(const date_mask *mask, const mask_style *style, int64_t local_us, buffer *out);
