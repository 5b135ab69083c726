/* rest.c: an Iceberg REST catalog. */
#include "catalog/rest_client.h"
#include "iceberg/updates.h"
#include "storage/http.h"
#include "storage/storage.h"

enum { MOST_LEVELS = 16, MOST_PAGES = 100000 };

static calve_status misanswered(const table_catalog *c, const char *what, calve_error *err) {
    return error_set(err, CALVE_EIO, "the catalog %s answers without %s", c->mount.name, what);
}

static calve_status find(table_catalog *c, qualified_name name, arena *a, const char **metadata, calve_error *err) {
    json_auto_t *result = NULL;
    TRY(rest_fetch_table(c->state, name, &result, err));
    const char *location = json_text_at(result, "metadata-location");
    *metadata = NULL;
    if (result) TRY_ALLOC(*metadata = arena_strdup(a, location ? location : ""));
    return CALVE_OK;
}

typedef struct {
    rest_client *client;
    qualified_name name;
    const json_t *result;
} loaded;

static calve_status grant_folder(void *context, const char *folder, calve_error *err) {
    const loaded *l = context;
    return rest_grant(l->client, l->name, l->result, folder, err);
}

static calve_status load(table_catalog *c, qualified_name name, table_metadata *known, table_metadata **out,
                         calve_error *err) {
    json_auto_t *result = NULL;
    *out = NULL;
    TRY(rest_fetch_table(c->state, name, &result, err));
    if (!result) return CALVE_OK;
    const char *location = json_text_at(result, "metadata-location");
    if (!location) return misanswered(c, "the location of a table's metadata", err);
    if (text_equal(json_text_at(json_object_get(result, "config"), "scan-planning-mode"), "server"))
        return error_set(err, CALVE_EUSAGE, "the catalog plans the scans of %s.%s itself, which Calve does not support",
                         NAME_ARGS(name));
    table_metadata *m;
    if (metadata_from_json(json_object_get(result, "metadata"), location, &m, err) != CALVE_OK)
        return error_wrap(err, "table %s.%s", NAME_ARGS(name));
    calve_status status = catalog_each_folder(m, grant_folder, &(loaded){c->state, name, result}, err);
    /* Not every server gives each version a location of its own. */
    bool same = known && strcmp(known->file, location) == 0 && metadata_equal(known, m);
    if (status == CALVE_OK) *out = same ? known : m;
    if (*out != m) metadata_free(m);
    return status;
}

/* Adds the members of `key` in every page. The path ends where a parameter can follow. */
static calve_status gather(table_catalog *c, const char *path, const char *key, bool optional, json_t *all,
                           calve_error *err) {
    SCOPED(buffer_free) buffer next = {0};
    TRY_ALLOC(path && all);
    buffer_printf(&next, "%spageToken=", path);
    for (size_t stem = next.size, pages = 0; pages < MOST_PAGES; pages++) {
        json_auto_t *page = NULL;
        const rest_request request = {.path = buffer_string(&next), .may_miss = true, .optional = optional && !pages};
        TRY(rest_send(c->state, &request, &page, err));
        json_t *items = json_object_get(page, key);
        if (json_is_array(items)) TRY_ALLOC(json_array_extend(all, items) == 0);
        const char *token = json_text_at(page, "next-page-token");
        if (!token || !*token) return CALVE_OK;
        next.size = stem;
        http_encode(&next, span_of(token), "");
    }
    return misanswered(c, "an end to its list", err);
}

static calve_status list_schema(table_catalog *c, const char *schema_name, arena *a, name_list *out, calve_error *err) {
    const char *levels = rest_namespace_path(c->state, schema_name, a);
    TRY_ALLOC(levels);
    json_auto_t *all = json_array();
    TRY(gather(c, arena_printf(a, "namespaces/%s/tables?", levels), "identifiers", false, all, err));
    for (size_t i = 0; i < json_array_size(all); i++) {
        const char *name = json_text_at(json_array_get(all, i), "name");
        if (!name) return misanswered(c, "a table's name", err);
        TRY(catalog_add_name(c, schema_name, name, a, out, err));
    }
    return CALVE_OK;
}

static const char *joined(const json_t *levels, arena *a) {
    SCOPED(buffer_free) buffer name = {0};
    for (size_t i = 0; i < json_array_size(levels); i++) {
        const char *level = json_string_value(json_array_get(levels, i));
        buffer_printf(&name, i ? ".%s" : "%s", level ? level : "");
    }
    return name.failed ? NULL : arena_copy(a, buffer_span(&name));
}

/* A server with one level of namespaces may refuse the parent, or ignore it and give that level again. */
static calve_status list_below(table_catalog *c, const char *parent, size_t depth, arena *a, name_list *out,
                               calve_error *err) {
    const char *levels = parent ? rest_namespace_path(c->state, parent, a) : "";
    TRY_ALLOC(levels);
    json_auto_t *all = json_array();
    TRY(gather(c, parent ? arena_printf(a, "namespaces?parent=%s&", levels) : "namespaces?", "namespaces", depth > 0,
               all, err));
    for (size_t i = 0; i < json_array_size(all); i++) {
        if (json_array_size(json_array_get(all, i)) != depth + 1) continue;
        const char *schema_name = joined(json_array_get(all, i), a);
        TRY_ALLOC(schema_name);
        TRY(list_schema(c, schema_name, a, out, err));
        if (depth + 1 < MOST_LEVELS) TRY(list_below(c, schema_name, depth + 1, a, out, err));
    }
    return CALVE_OK;
}

static calve_status list(table_catalog *c, const char *schema_name, arena *a, name_list *out, calve_error *err) {
    return schema_name ? list_schema(c, schema_name, a, out, err) : list_below(c, NULL, 0, a, out, err);
}

/* Its parents first, since some servers insist on them. One that is there may be refused to us. */
static calve_status create_namespace(table_catalog *c, const char *schema_name, calve_error *err) {
    json_auto_t *all = rest_namespace(schema_name), *levels = json_array();
    json_auto_t *body = json_pack("{sO s{}}", "namespace", levels, "properties");
    TRY_ALLOC(all && body);
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_auto_t *answer = NULL;
        TRY_ALLOC(json_array_append(levels, json_array_get(all, i)) == 0);
        calve_status status = rest_send(c->state, &(rest_request){.method = "POST", "namespaces", body}, &answer, err);
        if (status != CALVE_ECONFLICT && (status != CALVE_EIO || i + 1 == json_array_size(all))) TRY(status);
    }
    return CALVE_OK;
}

/* Some servers stage a table in a namespace that is not there, and fail only at the commit. One that may not be looked
 * at is left for the staging to judge. */
static calve_status use_namespace(table_catalog *c, const char *schema_name, arena *a, calve_error *err) {
    const char *levels = rest_namespace_path(c->state, schema_name, a);
    TRY_ALLOC(levels);
    json_auto_t *found = NULL;
    const rest_request request = {.path = arena_printf(a, "namespaces/%s", levels), .may_miss = true};
    calve_status status = rest_send(c->state, &request, &found, err);
    if (status != CALVE_OK) return status == CALVE_EIO ? CALVE_OK : status;
    return found ? CALVE_OK : create_namespace(c, schema_name, err);
}

static calve_status stage(table_catalog *c, qualified_name name, table_definition *d, arena *a, const char **parent,
                          calve_error *err) {
    SCOPED(metadata_release) table_metadata *draft = NULL;
    TRY(metadata_new(&(table_definition){.uuid = d->uuid, .location = "", .schema = d->schema}, &draft, err));
    json_auto_t *result = NULL;
    TRY(use_namespace(c, name.schema, a, err));
    TRY(rest_stage_table(c->state, name, d->location, metadata_schema_json(draft), &result, err));
    const json_t *staged = json_object_get(result, "metadata");
    const char *location = json_text_at(staged, "location"), *uuid = json_text_at(staged, "table-uuid");
    if (!location || !uuid) return misanswered(c, "a place for the new table", err);
    TRY_ALLOC((d->location = arena_strdup(a, location)) && (d->uuid = arena_strdup(a, uuid)));
    *parent = NULL;
    return rest_grant(c->state, name, result, d->location, err);
}

/* A table that is not there has credentials only while it is being created. Without them the usual ones may do. */
static calve_status reach(table_catalog *c, qualified_name name, const char *folder, calve_error *err) {
    if (c->mount.storage_credential || storage_path(folder)) return catalog_grant_storage(c, name, folder, err);
    json_auto_t *result = NULL;
    TRY(rest_fetch_table(c->state, name, &result, err));
    calve_status status = result ? CALVE_OK : rest_stage_table(c->state, name, folder, NULL, &result, err);
    return status == CALVE_ENOMEM ? status : rest_grant(c->state, name, result, folder, err);
}

static json_t *identifier(qualified_name name) {
    return json_pack("{so ss}", "namespace", rest_namespace(name.schema), "name", name.name);
}

static json_t *table_change(const table_swap *s) {
    json_auto_t *json = updates_between(s->base, s->next);
    return json_object_set_new(json, "identifier", identifier(s->new_name)) ? NULL : json_incref(json);
}

static json_t *transaction_of(const table_swap *swaps, size_t count) {
    json_auto_t *changes = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(changes, table_change(&swaps[i]))) return NULL;
    return json_pack("{sO}", "table-changes", changes);
}

static calve_status swap(table_catalog *c, const table_swap *s, size_t count, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    json_auto_t *body = NULL, *answer = NULL;
    rest_request request = {"POST", rest_table_path(c->state, s->old_name, &a), .once = true, .may_miss = true};
    TRY_ALLOC(request.path);
    if (!s->next) {
        request.method = "DELETE";
        request.path = arena_printf(&a, "%s?purgeRequested=%s", request.path, c->purges && s->purge ? "true" : "false");
    } else if (!name_equal(s->old_name, s->new_name)) {
        request.path = "tables/rename";
        TRY_ALLOC(body =
                      json_pack("{so so}", "source", identifier(s->old_name), "destination", identifier(s->new_name)));
    } else {
        if (count > 1) request.path = "transactions/commit";
        TRY_ALLOC(body = count > 1 ? transaction_of(s, count) : table_change(s));
    }
    request.body = body;
    request.may_miss = s->base != NULL;
    TRY(rest_send(c->state, &request, &answer, err));
    if (answer) return CALVE_OK;
    return error_set(err, CALVE_ECONFLICT, "the catalog no longer has the table %s.%s", NAME_ARGS(s->old_name));
}

static void close_client(table_catalog *c) { rest_client_close(c->state); }

calve_status rest_open(table_catalog *c, calve_error *err) {
    static const catalog_ops ops = {find, load, list, stage, reach, swap, NULL, close_client};
    rest_client *r = ARENA_NEW(&c->memory, rest_client, 1);
    TRY_ALLOC(r);
    c->ops = &ops, c->state = r;
    TRY(rest_client_open(r, c, err));
    c->writes_metadata = true;
    c->purges = mount_flag(&c->mount, "purge-by-catalog", false);
    c->swaps_many = mount_flag(&c->mount, "transactions", rest_offers(r, "POST /v1/{prefix}/transactions/commit"));
    return CALVE_OK;
}
