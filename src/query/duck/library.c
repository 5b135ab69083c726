#include "query/duck/library.h"

#include "base/threads.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FILE_NAME "libduckdb.so"

libduck_functions libduck;

/* ThreadSanitizer calls this, if it is there. It sees the library's calls to libc but not the atomics between them.
 * Its waits go through the C++ library, and seeing only those would leave the sanitizer counting locks as held. */
const char *tsan_suppressions(void) __asm__("__tsan_default_suppressions");
__attribute__((visibility("default"))) const char *tsan_suppressions(void) {
    return "called_from_lib:" FILE_NAME "\ncalled_from_lib:libstdc++.so";
}

static const struct {
    const char *name;
    void *slot;
} symbols[] = {
#define SYMBOL(name) {"duckdb_" #name, &libduck.name},
    LIBDUCK_FUNCTIONS(SYMBOL) SYMBOL(unsafe_vector_assign_string_element_len)};

/* The library beside the program or shared library that holds this code, if it is there. */
static bool find_beside(char path[PATH_MAX]) {
    Dl_info info;
    struct link_map *self;
    char own[PATH_MAX];
    if (!dladdr1(&libduck, &info, (void **)&self, RTLD_DL_LINKMAP)) return false;
    if (!realpath(*self->l_name ? self->l_name : "/proc/self/exe", own)) return false;
    int folder = (int)(strrchr(own, '/') - own);
    return snprintf(path, PATH_MAX, "%.*s/" FILE_NAME, folder, own) < PATH_MAX && access(path, F_OK) == 0;
}

static calve_status open_library(calve_error *err) {
    char beside[PATH_MAX];
    const char *path = getenv("CALVE_DUCKDB");
    if (!path || !*path) path = find_beside(beside) ? beside : FILE_NAME;
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return error_set(err, CALVE_ENOTFOUND,
                         "this query needs DuckDB: put " FILE_NAME " beside calve, or its path in CALVE_DUCKDB (%s)",
                         dlerror());
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return error_set(err, CALVE_EUSAGE, "%s is not DuckDB 1.5 or later: it has no %s", path, symbols[i].name);
        memcpy(symbols[i].slot, &address, sizeof address);
    }
    if (libduck.vector_size() != VECTOR_ROWS)
        return error_set(err, CALVE_EUSAGE, "%s was not built for vectors of %d rows", path, VECTOR_ROWS);
    return CALVE_OK;
}

calve_status libduck_load(calve_error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool loaded;
    LOCKED(&lock);
    if (!loaded) TRY(open_library(err));
    loaded = true;
    return CALVE_OK;
}
