/* mask.h: Oracle's date masks, such as DD-MON-YYYY HH24:MI:SS, as lists of elements. Names are English. */
#pragma once

#include "base/error.h"

typedef enum {
    MASK_PUNCTUATION, /* one character */
    MASK_QUOTED,
    MASK_YYYY,
    MASK_YY,
    MASK_RRRR,
    MASK_RR,
    MASK_MM,
    MASK_MON,
    MASK_MONTH,
    MASK_DD,
    MASK_DDD,
    MASK_DY,
    MASK_DAY,
    MASK_HH12, /* this and all below it belong to the time of day */
    MASK_HH24,
    MASK_MI,
    MASK_SS,
    MASK_RADIX,
    MASK_FF,
    MASK_MERIDIAN,
    MASK_TZH,
    MASK_TZM,
    MASK_TZR,
    MASK_LAST_DIGITS, /* YYY and Y; this and all below it can only be written */
    MASK_SYYYY,
    MASK_ISO_YEAR,
    MASK_IW,
    MASK_WW,
    MASK_W,
    MASK_Q,
    MASK_D,
    MASK_J,
    MASK_CC,
    MASK_RM,
    MASK_ERA,
    MASK_SSSSS,
    MASK_TZD,
    MASK_ORDINAL, /* TH, after a number */
} mask_kind;

typedef struct {
    mask_kind kind;
    span text;        /* as written, without quotes; borrowed from the mask */
    uint8_t digits;   /* of a number at its full width; 0 for FF alone, and for what is no number */
    bool fill, exact; /* whether FM and FX are in force */
} mask_element;

enum { MASK_MAX_ELEMENTS = 64 };
typedef struct {
    mask_element elements[MASK_MAX_ELEMENTS];
    size_t count, quoted_bytes;
} date_mask;

extern const char *const mask_month_names[12];
extern const char *const mask_day_names[7]; /* from Sunday */

/* Fails with CALVE_EUSAGE. */
FALLIBLE mask_split(span text, date_mask *out, calve_error *err);
