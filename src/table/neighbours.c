#include "table/neighbours.h"

#include "storage/storage.h"
#include "table/layout.h"

/* Calve's own names tell whose a metadata file is. One that is lost or damaged is nobody's. */
static calve_status is_of_table(const char *path, const char *table_uuid, bool *out, calve_error *err) {
    if ((*out = layout_is_name_of_table(strrchr(path, '/') + 1, table_uuid))) return CALVE_OK;
    table_metadata *m;
    calve_status status = metadata_read(path, &m, err);
    if (status != CALVE_OK) return status == CALVE_ENOTFOUND || status == CALVE_EDATA ? CALVE_OK : status;
    *out = text_equal(m->uuid, table_uuid);
    metadata_free(m);
    return CALVE_OK;
}

calve_status neighbours_find(catalog *c, const char *location, const char *table_uuid, neighbours *out,
                             calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    /* A folder that is named after the table is found however the path to it is spelt. */
    const char *folder = layout_is_own_folder(location, table_uuid) ? table_uuid : storage_spelling(location);
    const char *within = layout_inner_folder(folder, "", &a),
               *beside = layout_inner_folder(folder, METADATA_FOLDER, &a);
    TRY_ALLOC(within && beside);
    text_list files;
    TRY(catalog_search_metadata(c, within, &a, &files, err));
    *out = (neighbours){.count = files.count};
    for (size_t i = 0; i < out->count; i++) {
        bool is_twin = false;
        if (strstr(files.items[i], beside)) TRY(is_of_table(files.items[i], table_uuid, &is_twin, err));
        out->twins += is_twin;
    }
    return CALVE_OK;
}
