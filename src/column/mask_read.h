/* mask_read.h: reads dates and times by a mask, as Oracle's TO_DATE and TO_TIMESTAMP do. */
#pragma once

#include "column/mask.h"
#include "column/moment.h"

typedef struct mask_reader {
    date_mask mask;
    civil_date today; /* gives the century of YY and RR, and a year or month that the mask lacks */
} mask_reader;

/* Borrows the text. Fails with CALVE_EUSAGE, also where the mask gives a field twice. */
FALLIBLE mask_reader_init(mask_reader *r, const char *mask, calve_error *err);

/* The text has no spaces around it. */
verdict mask_read(const mask_reader *r, span text, moment *out);
