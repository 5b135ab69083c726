/* verdict.h: whether one value fits a type and, if not, why. */
#pragma once

#include "column/fault.h"
#include "column/type.h"

typedef enum {
    FITS,
    FITS_ROUNDED,
    MISFIT_GUESS,
    MISFIT_NESTED,
    MISFIT_BOOLEAN,
    MISFIT_INTEGER,
    MISFIT_NUMBER,
    MISFIT_RANGE,
    MISFIT_SCALE,
    MISFIT_INEXACT,
    MISFIT_UTF8,
    MISFIT_LONG,
    MISFIT_SIZE,
    MISFIT_HEX,
    MISFIT_UUID,
    MISFIT_ISO_DATE,
    MISFIT_ISO_TIME,
    MISFIT_ISO_TIMESTAMP,
    MISFIT_BAD_MASK,
    MISFIT_MASK,
    MISFIT_MASK_SHORT,
    MISFIT_MASK_LONG,
    MISFIT_YEAR,
    MISFIT_MONTH,
    MISFIT_DAY,
    MISFIT_DAY_OF_YEAR,
    MISFIT_WEEKDAY,
    MISFIT_HOUR,
    MISFIT_HOUR12,
    MISFIT_MINUTE,
    MISFIT_SECOND,
    MISFIT_FRACTION,
    MISFIT_OFFSET,
    MISFIT_REGION,
    MISFIT_ZONED,
    MISFIT_TIME_OF_DAY,
    MISFIT_OPEN_ORDER,
    MISFIT_NOT_DAY_FIRST,
    MISFIT_NOT_MONTH_FIRST,
    MISFIT_SHORT_YEAR,
    MISFIT_OPEN_MARK,
    MISFIT_NOT_COMMA,
    MISFIT_NOT_POINT,
    MISFIT_CURRENCY,
} verdict;

static inline bool verdict_fits(verdict v) { return v <= FITS_ROUNDED; }

/* Returns any verdict but FITS. */
#define TRY_FIT(call)                                                                                                  \
    do {                                                                                                               \
        verdict fit_ = (call);                                                                                         \
        if (fit_ != FITS) return fit_;                                                                                 \
    } while (0)

/* The words for a misfit that names no type or mask. */
const char *verdict_reason(verdict v);

/* Adds `where` to the faults with the reason and number of a misfit. `mask` is the date mask in use, or NULL. */
void verdict_report(verdict v, const datatype *target, const char *mask, fault where, fault_list *faults);
