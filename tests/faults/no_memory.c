/* no_memory.c: preloaded into a program, it fails allocation number FAULT_AT, and with FAULT_LASTING all later ones.
 * Without FAULT_AT it prints their count to standard error at exit. It cannot be combined with a sanitizer. */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the C library's own allocator
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

static long fault_at;
static bool lasting;
static atomic_long calls;

__attribute__((constructor)) static void read_settings(void) {
    const char *at = getenv("FAULT_AT");
    fault_at = at ? strtol(at, NULL, 10) : 0;
    lasting = getenv("FAULT_LASTING") != NULL;
    calls = 0;
}

__attribute__((destructor)) static void report(void) {
    if (!fault_at) fprintf(stderr, "%ld\n", (long)calls);
}

static bool refused(void) {
    long number = ++calls;
    if (!fault_at || number < fault_at || (number > fault_at && !lasting)) return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size) { return refused() ? NULL : __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return refused() ? NULL : __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return refused() ? NULL : __libc_realloc(old, size); }
