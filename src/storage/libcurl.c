#include "storage/libcurl.h"

#include "base/dynamic.h"

#include <unistd.h>

libcurl_functions libcurl;

static struct {
    pthread_mutex_t lock;
    bool loaded;
    pid_t owner; /* a forked child must not speak on its parent's connections */
    CURL *idle[128];
    size_t count;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

static calve_status load(calve_error *err) {
    static const dynamic_symbol symbols[] = {
#define X(name) {"curl_" #name, (void *)&libcurl.name},
        LIBCURL_FUNCTIONS(X)
#undef X
    };
    static dynamic_library library =
        DYNAMIC_LIBRARY("libcurl.so.4", "object storage and remote catalogs need libcurl", "libcurl4", symbols);
    TRY(dynamic_load(&library, err));
    return libcurl.global_init(CURL_GLOBAL_DEFAULT) ? error_set(err, CALVE_EIO, "libcurl failed to start") : CALVE_OK;
}

calve_status libcurl_take(CURL **out, calve_error *err) {
    LOCKED(&shared.lock);
    if (!shared.loaded) TRY(load(err));
    shared.loaded = true;
    if (shared.owner != getpid()) shared.owner = getpid(), shared.count = 0;
    TRY_ALLOC(*out = shared.count ? shared.idle[--shared.count] : libcurl.easy_init());
    return CALVE_OK;
}

void libcurl_give_back(CURL **handle) {
    if (!*handle) return;
    libcurl.easy_reset(*handle);
    LOCKED(&shared.lock);
    if (shared.count < COUNT_OF(shared.idle)) {
        shared.idle[shared.count++] = *handle;
    } else {
        libcurl.easy_cleanup(*handle);
    }
}
