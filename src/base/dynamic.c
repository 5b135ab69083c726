#include "base/dynamic.h"

#include <dlfcn.h>

calve_status dynamic_load(dynamic_library *l, calve_error *err) {
    LOCKED(&l->lock);
    if (l->loaded) return CALVE_OK;
    void *handle = dlopen(l->file, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; i < l->count; i++) {
        void *address = handle ? dlsym(handle, l->symbols[i].name) : NULL;
        if (!address) return error_set(err, CALVE_EIO, "%s: %s", l->need, dlerror());
        memcpy(l->symbols[i].slot, (const void *)&address, sizeof address);
    }
    l->loaded = true;
    return CALVE_OK;
}
