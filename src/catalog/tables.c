#include "catalog/tables.h"

#include "storage/access.h"
#include "storage/storage.h"

#include <stdlib.h>

static calve_status open_kind(table_catalog *c, const char *name, const char *definition, calve_error *err) {
    TRY(mount_read(name, definition, &c->memory, &c->mount, err));
    switch (c->mount.kind) {
    case MOUNT_EMBEDDED: return embedded_open(c, err);
    case MOUNT_GLUE: return glue_open(c, err);
    default: return rest_open(c, err);
    }
}

calve_status table_catalog_open(const catalog_setting *setting, const char *name, const char *definition,
                                table_catalog **out, calve_error *err) {
    table_catalog *c = calloc(1, sizeof *c);
    TRY_ALLOC(c);
    c->setting = *setting;
    if (open_kind(c, name, definition, err) != CALVE_OK) return table_catalog_close(c), err->code;
    *out = c;
    return CALVE_OK;
}

void table_catalog_close(table_catalog *c) {
    if (!c) return;
    if (c->ops && c->ops->close) c->ops->close(c);
    arena_free(&c->memory);
    free(c);
}

calve_status catalog_credential(const table_catalog *c, const char *name, arena *a, credential *out, calve_error *err) {
    calve_status status = credential_find(c->setting.warehouse_folder, name, a, out, err);
    if (status != CALVE_ENOTFOUND) return status;
    return error_set(err, CALVE_EUSAGE,
                     "the catalog %s needs the credential %s; make it with DBMS_CLOUD.CREATE_CREDENTIAL", c->mount.name,
                     name);
}

calve_status catalog_grant_storage(table_catalog *c, qualified_name name, const char *folder, calve_error *err) {
    (void)name;
    if (!c->mount.storage_credential || storage_path(folder)) return CALVE_OK;
    SCOPED(arena_free) arena a = {0};
    credential keys;
    TRY(catalog_credential(c, c->mount.storage_credential, &a, &keys, err));
    if (!keys.region) keys.region = mount_property(&c->mount, "bucketRegion");
    return access_grant(c->setting.access, folder, &keys, NULL, err);
}

calve_status catalog_each_folder(const table_metadata *m, calve_status (*grant)(void *, const char *, calve_error *),
                                 void *context, calve_error *err) {
    const char *const folders[] = {m->location, property_find(m->properties, "write.data.path"),
                                   property_find(m->properties, "write.metadata.path")};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (folders[i]) TRY(grant(context, folders[i], err));
    return CALVE_OK;
}

static calve_status grant_folder(void *context, const char *folder, calve_error *err) {
    return catalog_grant_storage(context, (qualified_name){0}, folder, err);
}

static calve_status read_metadata(table_catalog *c, const char *location, arena *a, table_metadata **out,
                                  calve_error *err) {
    const char *slash = strrchr(location, '/'), *folder = location;
    if (slash) TRY_ALLOC(folder = arena_copy(a, (span){location, (size_t)(slash - location)}));
    TRY(grant_folder(c, folder, err));
    TRY(metadata_read(location, out, err));
    if (catalog_each_folder(*out, grant_folder, c, err) == CALVE_OK) return CALVE_OK;
    metadata_free(*out);
    return err->code;
}

calve_status catalog_load_by_location(table_catalog *c, qualified_name name, table_metadata *known,
                                      table_metadata **out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    /* Later commits may remove the file between the look-up and the read. */
    for (const char *location, *missing = "";; missing = location) {
        TRY(c->ops->find(c, name, &a, &location, err));
        if (!location || (known && strcmp(location, known->file) == 0)) {
            *out = location ? known : NULL;
            return CALVE_OK;
        }
        calve_status status = read_metadata(c, location, &a, out, err);
        if (status == CALVE_OK || (status == CALVE_ENOTFOUND && strcmp(location, missing) == 0)) return status;
        if (status != CALVE_ENOTFOUND) return error_wrap(err, "table %s.%s", NAME_ARGS(name));
    }
}

calve_status catalog_add_name(const table_catalog *c, const char *schema_name, const char *name, arena *a,
                              name_list *to, calve_error *err) {
    const qualified_name kept = {schema_within(schema_name, c->mount.name, a), arena_strdup(a, name)};
    qualified_name *slot = kept.schema && kept.name ? ARENA_PUSH(a, to->items, to->count) : NULL;
    TRY_ALLOC(slot);
    *slot = kept;
    return CALVE_OK;
}
