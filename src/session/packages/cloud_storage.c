/* cloud_storage.c: the routines of DBMS_CLOUD for credentials, objects and files, and the view of credentials. */
#include "bind/types.h"
#include "column/declare.h"
#include "column/utf8.h"
#include "session/dictionary/view.h"
#include "session/external/files.h"
#include "session/packages/cloud.h"
#include "session/state.h"
#include "storage/address.h"
#include "storage/http.h"
#include "storage/objects.h"

#include <jansson.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

enum { ORA_CREDENTIAL_EXISTS = 20022, MOST_NAME_BYTES = 128 };

/* Credentials. No message shows a value. */

static calve_status check_endpoint(const char *url, calve_error *err) {
    url_parts u;
    if (url_split(url, &u) && !strpbrk(url, "@?# ")) return CALVE_OK;
    return error_set(err, CALVE_ESQL,
                     "an endpoint is https://HOST[:PORT] or http://HOST[:PORT], with no user or query");
}

/* In the spelling that locations are compared in. */
static calve_status spell_scope(const char **scope, arena *a, calve_error *err) {
    SCOPED(buffer_free) buffer spelt = {0};
    char *rest = arena_strdup(a, *scope);
    TRY_ALLOC(rest);
    for (const char *prefix; (prefix = strsep(&rest, ","));) {
        address at = {.location = (prefix += strspn(prefix, " \t\r\n"))};
        if (strcmp(prefix, "s3://") != 0 && (storage_path(prefix) || address_parse(prefix, a, &at, err) != CALVE_OK ||
                                             at.kind == ADDRESS_WEB || at.secret || strchr(prefix, '*')))
            return error_set(err, CALVE_ESQL,
                             "a scope is s3://, s3://BUCKET/FOLDER or an OCI URI, or several with commas");
        buffer_printf(&spelt, "%s%s", spelt.size ? "," : "", at.location);
    }
    TRY_ALLOC(!spelt.failed && (*scope = arena_copy(a, buffer_span(&spelt))));
    return CALVE_OK;
}

static calve_status make_field(const char *attribute, const char *text, arena *a, secret_field *out, calve_error *err) {
    static const char *const ATTRIBUTES[] = {"username", "password", "session_token", "region", "endpoint", "scope"};
    *out = (secret_field){NULL, text};
    for (size_t i = 0; attribute && i < COUNT_OF(ATTRIBUTES); i++)
        if (strcasecmp(attribute, ATTRIBUTES[i]) == 0) out->name = ATTRIBUTES[i];
    if (!out->name)
        return error_set(err, CALVE_ESQL,
                         "a credential's attributes are username, password, session_token, region, endpoint and scope");
    if (!text) return CALVE_OK;
    if (strcmp(out->name, "region") == 0 && !address_is_label(span_of(text)))
        return error_set(err, CALVE_ESQL, "a region's name has only letters, digits and hyphens");
    if (strcmp(out->name, "endpoint") == 0) return check_endpoint(text, err);
    return strcmp(out->name, "scope") == 0 ? spell_scope(&out->value, a, err) : CALVE_OK;
}

static calve_status change_credential(const package_call *call, secret_change change, const secret_field *fields,
                                      size_t count, calve_error *err) {
    warehouse *w = session_warehouse(call->session);
    secret s = {NULL, fields, count};
    TRY(package_read_text(call, call->args[0], &s.name, err));
    if (!s.name || strlen(s.name) > MOST_NAME_BYTES)
        return error_set(err, CALVE_ESQL, "credential_name must be a name of at most %d bytes", MOST_NAME_BYTES);
    TRY_ALLOC(s.name = credential_stored_name(s.name, call->arena));
    calve_status status = secrets_change(warehouse_folder(w), CREDENTIAL_KIND, change, &s, err);
    access_refresh(warehouse_access(w));
    if (status != CALVE_ECONFLICT && status != CALVE_ENOTFOUND) return status;
    err->number = status == CALVE_ECONFLICT ? ORA_CREDENTIAL_EXISTS : ORA_NO_CREDENTIAL;
    return err->code = CALVE_ESQL;
}

static calve_status store_new(package_call *call, calve_error *err) {
    secret_field *fields = NULL, *f;
    size_t count = 0;
    const char *username, *password, *params, *key;
    TRY(package_read_text(call, call->args[1], &username, err));
    TRY(package_read_text(call, call->args[2], &password, err));
    TRY(package_read_text(call, call->args[3], &params, err));
    json_auto_t *all = json_loads(params ?: "{}", JSON_REJECT_DUPLICATES, NULL);
    if (!json_is_object(all)) return error_set(err, CALVE_ESQL, "params is not a JSON object");
    if ((username && json_object_set_new(all, "username", json_string(username))) ||
        (password && json_object_set_new(all, "password", json_string(password))))
        return error_set(err, CALVE_ESQL, "username and password must be UTF-8 text");
    json_t *item;
    json_object_foreach(all, key, item) {
        if (!json_is_string(item)) return error_set(err, CALVE_ESQL, "each value in params must be a string");
        TRY_ALLOC(f = ARENA_PUSH(call->arena, fields, count));
        TRY(make_field(key, json_string_value(item), call->arena, f, err));
    }
    return change_credential(call, SECRET_CREATE, fields, count, err);
}

static calve_status create_credential(package_call *call, calve_error *err) {
    return cloud_numbered(store_new(call, err), err);
}

static calve_status refuse_signing_key(package_call *call, calve_error *err) {
    (void)call;
    return cloud_numbered(error_set(err, CALVE_ESQL,
                                    "an OCI signing key cannot be a credential; give a user and an auth token, or a "
                                    "customer secret key, as username and password"),
                          err);
}

static calve_status store_attribute(package_call *call, calve_error *err) {
    const char *attribute, *text;
    secret_field f;
    TRY(package_read_text(call, call->args[1], &attribute, err));
    TRY(package_read_text(call, call->args[2], &text, err));
    TRY(make_field(attribute, text, call->arena, &f, err));
    return change_credential(call, SECRET_UPDATE, &f, 1, err);
}

static calve_status update_credential(package_call *call, calve_error *err) {
    return cloud_numbered(store_attribute(call, err), err);
}

static calve_status drop_credential(package_call *call, calve_error *err) {
    return cloud_numbered(change_credential(call, SECRET_REMOVE, NULL, 0, err), err);
}

static calve_status fill_credentials(view_rows *rows, calve_error *err) {
    secret *all;
    size_t count;
    TRY(secrets_list(warehouse_folder(session_warehouse(view_session(rows))), CREDENTIAL_KIND, view_arena(rows), &all,
                     &count, err));
    for (size_t i = 0; i < count; i++) {
        credential c = credential_of_secret(&all[i]);
        view_row(rows, "sys");
        view_text(rows, "credential_name", c.name);
        view_text(rows, "username", c.username);
        view_text(rows, "enabled", "TRUE");
        view_text(rows, "region", c.region);
        view_text(rows, "endpoint", c.endpoint);
        view_text(rows, "scope", c.scope);
    }
    return CALVE_OK;
}

const view_definition credentials_view = {
    "credentials",
    "owner VARCHAR2, credential_name VARCHAR2, username VARCHAR2, enabled VARCHAR2, "
    "region VARCHAR2, endpoint VARCHAR2, scope VARCHAR2",
    .fill = fill_credentials, .keeps_owner = true};

/* Objects and files */

static calve_status read_object_arguments(const package_call *call, const credential **named, const char **uri,
                                          calve_error *err) {
    const char *name;
    TRY(package_read_text(call, call->args[0], &name, err));
    TRY(package_read_text(call, call->args[1], uri, err));
    if (!*uri || storage_path(*uri))
        return error_set(err, CALVE_ESQL, "expected an s3:// or https:// URI; LIST_FILES lists a local directory");
    return files_credential(call->session, name, call->arena, named, err);
}

static calve_status list_bucket(const package_call *call, object_list *out, calve_error *err) {
    const credential *named;
    const char *uri;
    TRY(read_object_arguments(call, &named, &uri, err));
    WITH_CREDENTIAL(named);
    return objects_list(uri, &(listing_request){.deep = true, .interruptible = true}, call->arena, out, err);
}

static calve_status list_directory(const package_call *call, object_list *out, calve_error *err) {
    arena *a = call->arena;
    sql_object directory;
    const char *folder;
    text_list names;
    TRY(package_read_object(call, call->args[0], "directory_name", &directory, err));
    TRY(files_directory(call->session, directory.name, a, &folder, err));
    if (!storage_path(folder)) return objects_list(folder, &(listing_request){.interruptible = true}, a, out, err);
    TRY(storage_stat(folder, &(file_info){0}, err));
    TRY(storage_list(folder, a, &names, err));
    text_list_sort(names);
    for (size_t i = 0; i < names.count; i++) {
        const char *path = arena_printf(a, "%s/%s", folder, names.items[i]);
        TRY_ALLOC(path);
        struct stat about;
        if (stat(path, &about) || !S_ISREG(about.st_mode)) continue;
        listed_object *o = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(o);
        *o = (listed_object){names.items[i], false, storage_info(path, &about), ""};
    }
    return CALVE_OK;
}

static calve_status listing_rows(package_call *call, const char *name, __typeof__(list_bucket) *list, relation **out,
                                 calve_error *err) {
    arena *a = call->arena;
    object_list found = {0};
    size_t rows = 0;
    schema columns;
    if (!call->describing) TRY(list(call, &found, err));
    TRY(schema_parse("object_name VARCHAR2, bytes BIGINT, checksum VARCHAR2, created TIMESTAMP WITH TIME ZONE, "
                     "last_modified TIMESTAMP WITH TIME ZONE",
                     a, &columns, err));
    value *cells = ARENA_NEW(a, value, found.count * columns.count);
    TRY_ALLOC(cells);
    for (const listed_object *o = found.items; o < found.items + found.count; o++) {
        if (o->is_folder) continue;
        if (!utf8_valid(span_of(o->name)))
            return error_set(err, CALVE_EDATA, "the name of the file %s is not UTF-8",
                             error_quote(span_of(o->info.location)).text);
        const char *etag = o->etag + (*o->etag == '"');
        value row[] = {package_text(o->name),
                       {.integer = (int64_t)o->info.size},
                       {.bytes = {etag, strcspn(etag, "\"")}, .null = !strcspn(etag, "\"")},
                       {.null = true},
                       {.integer = floor_div(o->info.modified_ns, 1000)}};
        memcpy(cells + rows++ * columns.count, row, sizeof row);
    }
    TRY_ALLOC(*out = relation_of_values(name, &columns, cells, rows, a));
    return CALVE_OK;
}

static calve_status list_files(package_call *call, relation **out, calve_error *err) {
    return listing_rows(call, "dbms_cloud.list_files", list_directory, out, err);
}

static calve_status list_objects(package_call *call, relation **out, calve_error *err) {
    return cloud_numbered(listing_rows(call, "dbms_cloud.list_objects", list_bucket, out, err), err);
}

static calve_status delete_object(package_call *call, calve_error *err) {
    const credential *named = NULL;
    const char *uri = NULL;
    bool force = package_is_true(call->args[2]);
    TRY(cloud_numbered(read_object_arguments(call, &named, &uri, err), err));
    WITH_CREDENTIAL(named);
    if (!force) TRY(cloud_numbered(storage_stat(uri, &(file_info){0}, err), err));
    return cloud_numbered(storage_remove(uri, err), err);
}

const package_routine dbms_cloud_storage[] = {
    {"dbms_cloud.create_credential",
     PACKAGE_PARAMETERS(REQUIRED("credential_name", varchar2), OPTIONAL("username", varchar2),
                        OPTIONAL("password", varchar2), OPTIONAL("params", varchar2)),
     .run = create_credential},
    {"dbms_cloud.create_credential",
     PACKAGE_PARAMETERS(REQUIRED("credential_name", varchar2), REQUIRED("user_ocid", varchar2),
                        REQUIRED("tenancy_ocid", varchar2), REQUIRED("private_key", varchar2),
                        REQUIRED("fingerprint", varchar2)),
     .run = refuse_signing_key},
    {"dbms_cloud.update_credential",
     PACKAGE_PARAMETERS(REQUIRED("credential_name", varchar2), REQUIRED("attribute", varchar2),
                        REQUIRED("value", varchar2)),
     .run = update_credential},
    {"dbms_cloud.drop_credential", PACKAGE_PARAMETERS(REQUIRED("credential_name", varchar2)), .run = drop_credential},
    {"dbms_cloud.list_files", PACKAGE_PARAMETERS(REQUIRED("directory_name", varchar2)), .rows = list_files},
    {"dbms_cloud.list_objects",
     PACKAGE_PARAMETERS(OPTIONAL("credential_name", varchar2), REQUIRED("location_uri", varchar2)),
     .rows = list_objects},
    {"dbms_cloud.delete_object",
     PACKAGE_PARAMETERS(OPTIONAL("credential_name", varchar2), REQUIRED("object_uri", varchar2),
                        {"force", .type = &type_boolean, .initial = "FALSE"}),
     .run = delete_object},
    {0},
};
