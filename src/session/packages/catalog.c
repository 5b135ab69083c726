/* catalog.c: DBMS_CATALOG, which mounts catalogs, and the dictionary's view of them. */
#include "bind/types.h"
#include "session/dictionary/view.h"
#include "session/packages/package.h"
#include "table/mounts.h"

enum { ORA_NO_SUCH_LINK = 2019, ORA_DUPLICATE_LINK = 2011 };

typedef struct {
    package_call *call;
    transaction *tx;
    mount mount;
} request;

/* Every routine's first argument names the catalog. */
static calve_status begin(request *r, session *s, bool must_exist, calve_error *err) {
    if (r->call->args[0].null) return error_set(err, CALVE_EUSAGE, "catalog_name cannot be NULL");
    const char *name = package_read_name(r->call->args[0].bytes, r->call->arena);
    TRY_ALLOC(name);
    TRY(session_transaction(s, &r->tx, err));
    calve_status found = mounts_find(r->tx, name, r->call->arena, &r->mount, err);
    if (found == CALVE_ENOTFOUND && must_exist) return sql_error(r->call->at, ORA_NO_SUCH_LINK, err, "%s", err->text);
    if (found == CALVE_OK && !must_exist)
        return sql_error(r->call->at, ORA_DUPLICATE_LINK, err, "there is already a catalog %s", name);
    if (found != CALVE_ENOTFOUND) return found;
    r->mount = (mount){.name = name};
    return CALVE_OK;
}

static calve_status mount_new(session *s, void *context, calve_error *err) {
    enum { ENDPOINT = 1, CREDENTIAL, STORAGE_CREDENTIAL, CONFIGURATION, TYPE };
    request r = {.call = context};
    const char *type;
    TRY(begin(&r, s, false, err));
    TRY(package_read_text(r.call, r.call->args[ENDPOINT], &r.mount.endpoint, err));
    TRY(package_read_text(r.call, r.call->args[CREDENTIAL], &r.mount.credential, err));
    TRY(package_read_text(r.call, r.call->args[STORAGE_CREDENTIAL], &r.mount.storage_credential, err));
    TRY(package_read_text(r.call, r.call->args[TYPE], &type, err));
    TRY(mount_set_type(&r.mount, type, r.call->arena, err));
    const value *configuration = &r.call->args[CONFIGURATION];
    if (!configuration->null) TRY(mount_configure(&r.mount, configuration->bytes, r.call->arena, err));
    return mounts_put(r.tx, &r.mount, err);
}

static calve_status remove_mount(session *s, void *context, calve_error *err) {
    request r = {.call = context};
    TRY(begin(&r, s, true, err));
    return mounts_remove(r.tx, r.mount.name, err);
}

static calve_status set_property(session *s, void *context, calve_error *err) {
    request r = {.call = context};
    const char *key, *text;
    TRY(begin(&r, s, true, err));
    TRY(package_read_text(r.call, r.call->args[1], &key, err));
    TRY(package_read_text(r.call, r.call->args[2], &text, err));
    if (!key) return error_set(err, CALVE_EUSAGE, "name cannot be NULL");
    TRY(mount_set_property(&r.mount, key, text, r.call->arena, err));
    return mounts_put(r.tx, &r.mount, err);
}

static calve_status set_credential(session *s, package_call *call, bool of_storage, calve_error *err) {
    request r = {.call = call};
    TRY(begin(&r, s, true, err));
    TRY(package_read_text(r.call, r.call->args[1], of_storage ? &r.mount.storage_credential : &r.mount.credential,
                          err));
    return mounts_put(r.tx, &r.mount, err);
}

static calve_status set_own_credential(session *s, void *call, calve_error *err) {
    return set_credential(s, call, false, err);
}

static calve_status set_storage_credential(session *s, void *call, calve_error *err) {
    return set_credential(s, call, true, err);
}

#define AS_DDL(name, task)                                                                                             \
    static calve_status name(package_call *call, calve_error *err) {                                                   \
        return session_define(call->session, task, call, err);                                                         \
    }
AS_DDL(mount_iceberg, mount_new)
AS_DDL(unmount, remove_mount)
AS_DDL(update_property, set_property)
AS_DDL(update_credential, set_own_credential)
AS_DDL(update_storage_credential, set_storage_credential)

const package_routine dbms_catalog[] = {
    {"dbms_catalog.mount_iceberg",
     PACKAGE_PARAMETERS(REQUIRED("catalog_name", varchar2), OPTIONAL("endpoint", varchar2),
                        OPTIONAL("catalog_credential", varchar2), OPTIONAL("data_storage_credential", varchar2),
                        OPTIONAL("configuration", varchar2), OPTIONAL("catalog_type", varchar2)),
     .run = mount_iceberg},
    {"dbms_catalog.unmount", PACKAGE_PARAMETERS(REQUIRED("catalog_name", varchar2)), .run = unmount},
    {"dbms_catalog.update_catalog_property",
     PACKAGE_PARAMETERS(REQUIRED("catalog_name", varchar2), REQUIRED("name", varchar2), REQUIRED("value", varchar2)),
     .run = update_property},
    {"dbms_catalog.update_catalog_credential",
     PACKAGE_PARAMETERS(REQUIRED("catalog_name", varchar2), REQUIRED("credential_name", varchar2)),
     .run = update_credential},
    {"dbms_catalog.update_data_storage_credential",
     PACKAGE_PARAMETERS(REQUIRED("catalog_name", varchar2), REQUIRED("credential_name", varchar2)),
     .run = update_storage_credential},
    {0},
};

static calve_status fill_catalogs(view_rows *rows, calve_error *err) {
    transaction *tx;
    mount *all;
    size_t count;
    TRY(session_transaction(view_session(rows), &tx, err));
    TRY(mounts_list(tx, view_arena(rows), &all, &count, err));
    for (const mount *m = all; m < all + count; m++) {
        const char *configuration = mount_configuration(m, view_arena(rows));
        TRY_ALLOC(configuration);
        view_row(rows, MOUNT_SCHEMA);
        view_name(rows, "catalog_name", m->name);
        view_text(rows, "catalog_type", m->type);
        view_text(rows, "endpoint", m->endpoint);
        view_text(rows, "catalog_credential", m->credential);
        view_text(rows, "data_storage_credential", m->storage_credential);
        view_text(rows, "configuration", configuration);
    }
    return CALVE_OK;
}

const view_definition mounted_catalogs_view = {
    "mounted_catalogs",
    "owner VARCHAR2, catalog_name VARCHAR2, catalog_type VARCHAR2, endpoint VARCHAR2, catalog_credential VARCHAR2, "
    "data_storage_credential VARCHAR2, configuration VARCHAR2",
    .fill = fill_catalogs, .keeps_owner = true};
