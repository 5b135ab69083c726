/* json_memory.h: jansson ignores some failed allocations while it parses, copies and prints, and gives a document
 * with a part missing. So whoever stores a document first checks that none has failed since it began. */
#pragma once

#include "base/error.h"

/* How many of jansson's allocations have failed in this process since the first call. */
uint64_t json_memory_failures(void);

/* *out is NULL if the text is not JSON. That is never confused with running out of memory, which is the one failure. */
struct json_t;
FALLIBLE json_parse(const char *text, size_t flags, struct json_t **out, calve_error *err);
