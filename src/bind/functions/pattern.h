/* pattern.h: Oracle's regular expressions, run by PCRE2. Each thread keeps the few that it used last, compiled. */
#pragma once

#include "base/error.h"

typedef struct pattern pattern;

/* Both give CALVE_EDATA with Oracle's number for a bad pattern, or one that takes too long. */

/* `flags` is Oracle's match parameter. The pattern lasts until this thread asks for another. */
FALLIBLE pattern_get(span text, span flags, pattern **out, calve_error *err);
/* Looks from this offset in valid UTF-8. */
FALLIBLE pattern_match(pattern *p, span text, size_t offset, bool *found, calve_error *err);

/* A group of the latest match, 0 being all of it. `data` is NULL if it took no part. */
span pattern_group(const pattern *p, span text, uint64_t group);
