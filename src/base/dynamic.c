#include "base/dynamic.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

/* The wheel's copy has a name of its own, and lies on this code's run path. */
static void *open_file(const char *file) {
    char carried[NAME_MAX];
    snprintf(carried, sizeof carried, "calve-%s", file);
    void *handle = dlopen(carried, RTLD_LAZY | RTLD_LOCAL);
    return handle ? handle : dlopen(file, RTLD_LAZY | RTLD_LOCAL);
}

calve_status dynamic_load(dynamic_library *l, calve_error *err) {
    if (l->loaded) return CALVE_OK;
    LOCKED(&l->lock);
    if (l->loaded) return CALVE_OK;
    void *handle = open_file(l->file);
    for (size_t i = 0; i < l->count; i++) {
        void *address = handle ? dlsym(handle, l->symbols[i].name) : NULL;
        if (!address)
            return error_set(err, CALVE_EIO, "%s: install Debian's package %s, or your system's equivalent (%s)",
                             l->need, l->package, dlerror());
        memcpy(l->symbols[i].slot, (const void *)&address, sizeof address);
    }
    l->loaded = true;
    return CALVE_OK;
}
