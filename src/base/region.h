/* region.h: large, zeroed memory straight from the system. It costs nothing until touched, goes back whole when
 * freed, and asks for huge pages, since a page fault for each 4 KiB costs about as much as parsing. */
#pragma once

#include "base/common.h"

#define HUGE_PAGE_BYTES (2 * MIB)

MUST_USE void *region_new(size_t size);
/* The same on small pages, for a reservation of which little may be used. */
MUST_USE void *region_new_sparse(size_t size);
void region_free(void *start, size_t size);
