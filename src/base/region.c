#include "base/region.h"

#include <sys/mman.h>

/* Whole pages on every processor. */
static size_t rounded(size_t size) { return (size + 64 * KIB - 1) & ~(64 * KIB - 1); }

void *region_new_sparse(size_t size) {
    void *start = mmap(NULL, rounded(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

void *region_new(size_t size) {
    if (size > SIZE_MAX / 2) return NULL;
    size = rounded(size);
    char *wide = region_new_sparse(size + HUGE_PAGE_BYTES);
    if (!wide) return NULL;
    size_t lead = -(uintptr_t)wide & (HUGE_PAGE_BYTES - 1);
    if (lead) munmap(wide, lead);
    munmap(wide + lead + size, HUGE_PAGE_BYTES - lead);
    madvise(wide + lead, size, MADV_HUGEPAGE);
    return wide + lead;
}

void region_free(void *start, size_t size) {
    if (start) munmap(start, rounded(size));
}
