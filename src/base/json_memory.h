/* json_memory.h: jansson ignores some failed allocations while it parses, copies and prints, and gives a document
 * with a part missing. So whoever stores a document first checks that none has failed since it began. */
#pragma once

#include <stdint.h>

/* How many of jansson's allocations have failed in this process since the first call. */
uint64_t json_memory_failures(void);
