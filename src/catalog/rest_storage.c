/* rest_storage.c: the credentials that a REST catalog vends for a table's files. */
#include "base/clock.h"
#include "catalog/rest_client.h"
#include "storage/access.h"
#include "storage/storage.h"

#include <stdlib.h>

enum { SHORTEST_SESSION_MS = 15 * 60 * 1000 }; /* that AWS grants */

/* What it takes to ask again. It lasts as long as the catalog, and never changes. */
typedef struct vended {
    struct vended *next;
    rest_client *client;
    qualified_name table;
    const char *folder;
    const char *endpoint, *region; /* where the catalog names none */
} vended;

/* The most specific of the storage credentials, or else the table's configuration. */
static const json_t *settings_for(const json_t *result, const char *folder) {
    const json_t *all = json_object_get(result, "storage-credentials"), *best = json_object_get(result, "config");
    size_t longest = 0;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *one = json_array_get(all, i);
        span prefix = span_of(json_text_at(one, "prefix") ? json_text_at(one, "prefix") : "");
        while (prefix.size && prefix.data[prefix.size - 1] == '/') prefix.size--;
        if (prefix.size <= longest || strncmp(folder, prefix.data, prefix.size) != 0) continue;
        best = json_object_get(one, "config"), longest = prefix.size;
    }
    return best;
}

static const char *setting(const rest_client *r, const json_t *result, const char *folder, const char *key) {
    const char *text = json_text_at(settings_for(result, folder), key);
    if (!text) text = json_text_at(json_object_get(result, "config"), key);
    return text ? text : rest_setting(r, key);
}

/* The parts of a key all come from one place. It borrows from the result. */
static credential read_vended(const rest_client *r, const json_t *result, const char *folder) {
    const json_t *keys = settings_for(result, folder);
    const char *expiry = json_text_at(keys, "s3.session-token-expires-at-ms");
    const char *region = setting(r, result, folder, "client.region");
    int64_t guess_ms = json_text_at(keys, "s3.session-token") ? clock_epoch_us() / 1000 + SHORTEST_SESSION_MS : 0;
    return (credential){.username = json_text_at(keys, "s3.access-key-id"),
                        .password = json_text_at(keys, "s3.secret-access-key"),
                        .session_token = json_text_at(keys, "s3.session-token"),
                        .region = region ? region : setting(r, result, folder, "s3.region"),
                        .endpoint = setting(r, result, folder, "s3.endpoint"),
                        .expires_ms = expiry ? strtoll(expiry, NULL, 10) : guess_ms};
}

static credential completed(const vended *v, credential keys) {
    if (!keys.endpoint) keys.endpoint = v->endpoint;
    if (!keys.region) keys.region = v->region;
    return keys;
}

static calve_status renew(void *context, const char *prefix, arena *a, credential *out, calve_error *err) {
    (void)prefix;
    const vended *v = context;
    json_auto_t *result = NULL;
    TRY(rest_fetch_table(v->client, v->table, &result, err));
    if (!result) TRY(rest_stage_table(v->client, v->table, v->folder, NULL, &result, err));
    const credential keys = completed(v, read_vended(v->client, result, v->folder));
    if (keys.password) return credential_copy(&keys, a, out, err);
    return error_set(err, CALVE_EIO, "the catalog no longer vends a credential for %s.%s", NAME_ARGS(v->table));
}

/* What would serve the folder without the catalog. An AWS profile that Calve cannot use gives nothing. */
static calve_status find_usual(const table_catalog *c, const char *folder, arena *a, credential *out,
                               calve_error *err) {
    calve_status status = access_credential(c->setting.access, folder, a, out, err);
    return status == CALVE_EUSAGE ? (*out = (credential){0}, CALVE_OK) : status;
}

static calve_status check_unsigned(rest_client *r, qualified_name name, const json_t *result, const char *folder,
                                   calve_error *err) {
    if (!result || !text_equal(setting(r, result, folder, "s3.remote-signing-enabled"), "true")) return CALVE_OK;
    SCOPED(arena_free) arena a = {0};
    credential usual;
    TRY(find_usual(r->catalog, folder, &a, &usual, err));
    if (usual.password) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE,
                     "the catalog offers the files of %s.%s only by remote signing, which Calve does not support; "
                     "give the mount a storage credential, or have the catalog vend credentials",
                     NAME_ARGS(name));
}

static calve_status remember(rest_client *r, qualified_name name, const char *folder, vended **out, calve_error *err) {
    for (*out = r->vended; *out; *out = (*out)->next)
        if (name_equal((*out)->table, name) && strcmp((*out)->folder, folder) == 0) return CALVE_OK;
    table_catalog *c = r->catalog;
    arena *a = &c->memory;
    credential usual;
    TRY(find_usual(c, folder, a, &usual, err));
    const char *region = mount_property(&c->mount, "bucketRegion");
    vended *v = ARENA_NEW(a, vended, 1);
    TRY_ALLOC(v);
    *v = (vended){r->vended,
                  r,
                  {arena_strdup(a, name.schema), arena_strdup(a, name.name)},
                  arena_strdup(a, folder),
                  usual.endpoint,
                  region ? region : usual.region};
    TRY_ALLOC(v->table.schema && v->table.name && v->folder);
    *out = r->vended = v;
    return CALVE_OK;
}

/* Whatever prefix the catalog names, its credential and its endpoint serve only the table's own folder. */
calve_status rest_grant(rest_client *r, qualified_name name, const json_t *result, const char *folder,
                        calve_error *err) {
    table_catalog *c = r->catalog;
    if (c->mount.storage_credential || storage_path(folder)) return catalog_grant_storage(c, name, folder, err);
    credential keys = read_vended(r, result, folder);
    if (!keys.username || !keys.password) return check_unsigned(r, name, result, folder, err);
    vended *v;
    TRY(remember(r, name, folder, &v, err));
    keys = completed(v, keys);
    return access_grant(c->setting.access, folder, &keys, &(credential_renewal){renew, v}, err);
}
