#include "storage/access.h"
#include "storage/storage.h"
#include "table/background.h"
#include "table/layout.h"
#include "table/sequence.h"
#include "table/state.h"

#include <limits.h>
#include <unistd.h>

static calve_status open_in(warehouse *w, const char *folder, const atomic_bool *canceled, calve_error *err) {
    const char *path = storage_path(folder);
    if (!path || !*path) return error_set(err, CALVE_EUSAGE, "the warehouse must be a local folder");
    int missing;
    TRY(layout_resolve(path, &w->memory, &w->root, &missing, err));
    TRY_ALLOC(w->spill = arena_printf(&w->memory, "%s/.spill", w->root));
    w->canceled = canceled;
    TRY(access_new(w->root, w->spill, canceled, &w->access, err));
    return catalog_open(w->root, canceled, &w->catalog, err);
}

calve_status warehouse_open(const char *folder, const atomic_bool *canceled, warehouse **out, calve_error *err) {
    warehouse *w = calloc(1, sizeof *w);
    TRY_ALLOC(w);
    calve_status status = open_in(w, folder, canceled, err);
    if (status == CALVE_OK) {
        *out = w;
    } else {
        warehouse_close(w);
    }
    return status;
}

void warehouse_close(warehouse *w) {
    if (!w) return;
    background_finish(w);
    sequences_close(w);
    catalog_close(w->catalog);
    access_free(w->access);
    warehouse_close_catalogs(w);
    arena_free(&w->memory);
    free(w);
}

const char *warehouse_folder(const warehouse *w) { return w->root; }
storage_access *warehouse_access(const warehouse *w) { return w->access; }
const char *warehouse_spill_folder(const warehouse *w) { return w->spill; }

bool warehouse_is_at(const warehouse *w, const char *folder) {
    char resolved[PATH_MAX];
    return realpath(folder, resolved) && strcmp(resolved, w->root) == 0;
}

const char *warehouse_former_home(const warehouse *w) {
    const char *home = catalog_home(w->catalog);
    return !home || warehouse_is_at(w, home) ? NULL : home;
}

static int levels_in(const char *relative) {
    int levels = *relative != '\0';
    for (; *relative; relative++) levels += *relative == '/';
    return levels;
}

/* A catalog that another engine created has no record of its home, so a copy of it shows only by this. */
static calve_status find_other_warehouse(const warehouse *w, const char *path, arena *a, const char **found,
                                         calve_error *err) {
    char *folder = arena_strdup(a, path);
    TRY_ALLOC(folder);
    for (; !*found && !layout_within(folder, w->root); *strrchr(folder, '/') = '\0') {
        const char *catalog_file = arena_printf(a, "%s/" CATALOG_FILE, folder);
        TRY_ALLOC(catalog_file);
        if (access(catalog_file, F_OK) == 0) TRY_ALLOC(*found = arena_strdup(a, folder));
    }
    return CALVE_OK;
}

calve_status warehouse_place(const warehouse *w, const char *location, arena *a, ledger_entry *entry,
                             calve_error *err) {
    const char *path = storage_path(location), *resolved;
    if (path && *path != '/') return error_set(err, CALVE_EUSAGE, "its location is not an absolute path");
    int missing = 0;
    TRY(path ? layout_resolve(path, a, &resolved, &missing, err) : layout_bucket_location(location, a, &resolved, err));
    const char *inside = layout_within(w->root, resolved), *home = inside ? NULL : warehouse_former_home(w);
    if (home)
        return error_set(err, CALVE_EUSAGE,
                         "its files are in %s, and this warehouse, which was copied or moved from %s, changes nothing "
                         "outside itself; use the original, or move this one back",
                         resolved, home);
    const char *other = NULL;
    if (path && !inside) TRY(find_other_warehouse(w, resolved, a, &other, err));
    if (other) return error_set(err, CALVE_EUSAGE, "its files are in another warehouse, %s; change it there", other);
    entry->folder = inside ? inside : resolved;
    entry->own_levels = inside ? levels_in(inside) : missing;
    return CALVE_OK;
}
