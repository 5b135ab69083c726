#include "catalog/rest_client.h"

#include "base/clock.h"
#include "base/threads.h"
#include "catalog/service.h"

#include <strings.h>

enum {
    NO_CONTENT = 204,
    BAD_REQUEST = 400,
    UNAUTHORIZED = 401,
    NOT_FOUND = 404,
    NOT_ACCEPTABLE = 406,
    CONFLICT = 409,
    TOKEN_EXPIRED = 419,
    NOT_IMPLEMENTED = 501,
    USUAL_TOKEN_SECONDS = 3600,
};

typedef enum { AUTH_NONE, AUTH_BEARER, AUTH_OAUTH2, AUTH_SIGV4 } auth_kind;

const char *rest_setting(const rest_client *r, const char *key) {
    const char *text = json_text_at(json_object_get(r->configuration, "overrides"), key);
    if (!text) text = mount_property(&r->catalog->mount, key);
    return text ? text : json_text_at(json_object_get(r->configuration, "defaults"), key);
}

bool rest_offers(const rest_client *r, const char *endpoint) {
    const json_t *all = json_object_get(r->configuration, "endpoints");
    for (size_t i = 0; i < json_array_size(all); i++)
        if (text_equal(json_string_value(json_array_get(all, i)), endpoint)) return true;
    return json_array_size(all) == 0;
}

static auth_kind choose_auth(const mount *m, const credential *who) {
    static const char *const names[] = {"none", "bearer", "oauth2", "sigv4"};
    for (auth_kind kind = 0; kind < COUNT_OF(names); kind++)
        if (text_equal(mount_property(m, "auth"), names[kind])) return kind;
    if (mount_property(m, "signing-name") || service_of_aws(m->endpoint).region[0]) return AUTH_SIGV4;
    if (!who->password) return AUTH_NONE;
    bool is_token = !who->username || !strcasecmp(who->username, "token") || !strcasecmp(who->username, "bearer_token");
    return is_token ? AUTH_BEARER : AUTH_OAUTH2;
}

/* The endpoint without the /v1 that some give with it. */
static span root_of(const char *endpoint) {
    span root = span_of(endpoint);
    while (root.data[root.size - 1] == '/') root.size--;
    if (memcmp(root.data + root.size - 3, "/v1", 3) == 0 && root.data[root.size - 4] != '/') root.size -= 3;
    return root;
}

/* `first` may be NULL. The mount's own headers may be another server's business, and go only to the catalog's. */
static const char *const *list_headers(const mount *m, const char *type, const char *first, bool for_catalog,
                                       arena *a) {
    text_list all = {0};
    if (!text_list_add(&all, a, type) || (first && !text_list_add(&all, a, first))) return NULL;
    for (const property *p = m->properties.items; for_catalog && p < m->properties.items + m->properties.count; p++) {
        if (!text_starts_with(p->key, HEADER_PREFIX)) continue;
        const char *line = arena_printf(a, "%s: %s", p->key + strlen(HEADER_PREFIX), p->value);
        if (!text_list_add(&all, a, line)) return NULL;
    }
    return ARENA_PUSH(a, all.items, all.count) ? all.items : NULL;
}

static void add_field(buffer *form, const char *name, const char *text) {
    buffer_printf(form, "&%s=", name);
    http_encode(form, span_of(text), "");
}

/* RFC 6749, 4.4. Only the mount says where the secret goes. */
static calve_status fetch_token(rest_client *r, const credential *who, arena *a, calve_error *err) {
    const mount *m = &r->catalog->mount;
    const char *url = mount_property(m, "oauth2-server-uri"), *scope = mount_property(m, "scope");
    SCOPED(buffer_free) buffer form = {0};
    buffer_text(&form, "grant_type=client_credentials");
    if (who->username) add_field(&form, "client_id", who->username);
    add_field(&form, "client_secret", who->password);
    if (!scope || *scope) add_field(&form, "scope", scope ? scope : "catalog");
    if (mount_property(m, "audience")) add_field(&form, "audience", mount_property(m, "audience"));
    if (mount_property(m, "resource")) add_field(&form, "resource", mount_property(m, "resource"));
    const http_request request = {"POST",
                                  url ? url : arena_printf(a, "%.*s/v1/oauth/tokens", SPAN_ARGS(root_of(m->endpoint))),
                                  list_headers(m, "Content-Type: application/x-www-form-urlencoded", NULL, !url, a),
                                  buffer_span(&form), .canceled = r->catalog->setting.canceled};
    TRY_ALLOC(request.url && request.headers && !form.failed);
    SCOPED(service_answer_free) service_answer answer = {0};
    TRY(service_send(m, &request, &answer, err));
    const char *token = json_text_at(answer.json, "access_token");
    if (!answer.succeeded || !token || strpbrk(token, "\r\n")) {
        service_refusal(m, &answer, json_text_at(answer.json, "error"), json_text_at(answer.json, "error_description"),
                        who, NULL, err);
        return error_wrap(err, "asking for a token with the credential %s", m->credential);
    }
    buffer_clear(&r->token);
    buffer_text(&r->token, token);
    r->token_until =
        clock_steady_seconds() + 0.9 * (double)json_integer_at(answer.json, "expires_in", USUAL_TOKEN_SECONDS);
    return CALVE_OK;
}

static calve_status current_token(rest_client *r, const credential *who, bool anew, arena *a, const char **out,
                                  calve_error *err) {
    LOCKED(&r->lock);
    if (anew || !r->token.size || r->token.failed || clock_steady_seconds() >= r->token_until)
        TRY(fetch_token(r, who, a, err));
    TRY_ALLOC(!r->token.failed && (*out = arena_copy(a, buffer_span(&r->token))));
    return CALVE_OK;
}

/* A LoadTableResult may hold a token for that table's commits. */
static calve_status keep_table_token(rest_client *r, const char *path, const json_t *result, calve_error *err) {
    json_t *token = json_object_get(json_object_get(result, "config"), "token");
    LOCKED(&r->lock);
    if (!json_is_string(token)) return json_object_del(r->table_tokens, path), CALVE_OK;
    TRY_ALLOC(r->table_tokens || (r->table_tokens = json_object()));
    TRY_ALLOC(json_object_set_new(r->table_tokens, path, json_deep_copy(token)) == 0);
    return CALVE_OK;
}

static calve_status find_table_token(rest_client *r, const char *path, arena *a, const char **out, calve_error *err) {
    LOCKED(&r->lock);
    const char *token = json_text_at(r->table_tokens, path);
    if (token) TRY_ALLOC(*out = arena_strdup(a, token));
    return CALVE_OK;
}

static bool wants_other_token(const service_answer *answer) {
    return answer->status == UNAUTHORIZED || answer->status == TOKEN_EXPIRED;
}

/* The request comes with the table's own token, if there is one. */
static calve_status send_as(rest_client *r, http_request *request, auth_kind auth, const credential *who, arena *a,
                            service_answer *answer, calve_error *err) {
    const mount *m = &r->catalog->mount;
    if (request->bearer) {
        TRY(service_send(m, request, answer, err));
        if (!wants_other_token(answer)) return CALVE_OK;
    }
    request->bearer = auth == AUTH_BEARER ? who->password : NULL;
    if (auth != AUTH_OAUTH2) return service_send(m, request, answer, err);
    TRY(current_token(r, who, false, a, &request->bearer, err));
    TRY(service_send(m, request, answer, err));
    if (!wants_other_token(answer)) return CALVE_OK;
    TRY(current_token(r, who, true, a, &request->bearer, err));
    return service_send(m, request, answer, err);
}

/* A gateway with no server behind it answers 404 too, and recovery removes files on the word that a table is gone. */
static bool says_missing(const service_answer *answer) {
    const json_t *error = json_object_get(answer->json, "error");
    const char *type = json_text_at(error, "type");
    return answer->status == NOT_FOUND && json_is_object(error) && !(type && strcasestr(type, "warehouse"));
}

static bool says_unsupported(const service_answer *answer) {
    return answer->status == BAD_REQUEST || answer->status == NOT_ACCEPTABLE || answer->status == NOT_IMPLEMENTED;
}

/* A commit to another branch takes our sequence number without failing a requirement. */
static bool says_overtaken(const service_answer *answer, const char *message) {
    return answer->status == CONFLICT ||
           (answer->status == BAD_REQUEST && message && strstr(message, "older than last sequence number"));
}

static calve_status send_to(rest_client *r, const char *url, const rest_request *what, json_t **out, calve_error *err) {
    const table_catalog *c = r->catalog;
    const mount *m = &c->mount;
    SCOPED(arena_free) arena a = {0};
    const char *body = what->body ? json_text_in(what->body, &a) : "";
    const char *delegation = m->storage_credential ? NULL : "X-Iceberg-Access-Delegation: vended-credentials";
    http_request request = {what->method, url, list_headers(m, "Content-Type: application/json", delegation, true, &a),
                            .once = what->once, .canceled = c->setting.canceled};
    TRY_ALLOC(url && body && request.headers);
    request.body = span_of(body);

    credential who = {0};
    sigv4_key key;
    if (m->credential) TRY(catalog_credential(c, m->credential, &a, &who, err));
    auth_kind auth = choose_auth(m, &who);
    if (auth == AUTH_SIGV4) {
        const aws_service named = service_of_aws(m->endpoint);
        const char *service = mount_property(m, "signing-name");
        TRY_ALLOC(service = arena_strdup(&a, service ? service : named.name[0] ? named.name : "execute-api"));
        TRY(service_key(c, service, &a, &who, &key, err));
        request.sigv4 = &key;
    } else if (auth != AUTH_NONE && !who.password) {
        return error_set(err, CALVE_EUSAGE, "the catalog %s needs a catalog credential with a password", m->name);
    }
    if (what->once && auth != AUTH_SIGV4) TRY(find_table_token(r, what->path, &a, &request.bearer, err));

    SCOPED(service_answer_free) service_answer answer = {0};
    TRY(send_as(r, &request, auth, &who, &a, &answer, err));
    *out = NULL;
    if ((what->may_miss && says_missing(&answer)) || (what->optional && says_unsupported(&answer))) return CALVE_OK;
    if (what->once && answer.status == NO_CONTENT) return *out = json_null(), CALVE_OK;
    const json_t *error = json_object_get(answer.json, "error");
    bool is_result =
        what->once ? json_is_object(json_object_get(answer.json, "metadata")) : answer.json && !json_is_object(error);
    if (answer.succeeded && is_result) return *out = json_incref(answer.json), CALVE_OK;
    answer.unsure |= what->once && answer.succeeded; /* as with a proxy's own page */
    const char *message = json_text_at(error, "message");
    service_refusal(m, &answer, json_text_at(error, "type"), message, &who, request.bearer, err);
    return says_overtaken(&answer, message) ? err->code = CALVE_ECONFLICT : err->code;
}

calve_status rest_send(rest_client *r, const rest_request *request, json_t **out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    TRY_ALLOC(request->path);
    return send_to(r, arena_printf(&a, "%s%s", r->base, request->path), request, out, err);
}

/* What a server gives for a URL may or may not be encoded already. */
static const char *for_url(const char *text, arena *a) {
    SCOPED(buffer_free) buffer encoded = {0};
    http_encode(&encoded, span_of(text), "%/:");
    return encoded.failed ? NULL : arena_copy(a, buffer_span(&encoded));
}

/* The server may move its clients to another path, but their credentials stay with the host that the mount names. */
static span choose_root(const rest_client *r) {
    const char *given = r->catalog->mount.endpoint, *moved = rest_setting(r, "uri");
    url_parts ours, theirs;
    bool follows =
        moved && url_split(given, &ours) && url_split(moved, &theirs) && span_equal(ours.origin, theirs.origin);
    return root_of(follows ? moved : given);
}

calve_status rest_client_open(rest_client *r, table_catalog *c, calve_error *err) {
    *r = (rest_client){.catalog = c, .lock = PTHREAD_MUTEX_INITIALIZER};
    const char *warehouse_name = mount_property(&c->mount, "warehouse");
    SCOPED(buffer_free) buffer url = {0};
    buffer_printf(&url, "%.*s/v1/config%s", SPAN_ARGS(root_of(c->mount.endpoint)), warehouse_name ? "?warehouse=" : "");
    if (warehouse_name) http_encode(&url, span_of(warehouse_name), "");
    if (send_to(r, buffer_string(&url), &(rest_request){0}, &r->configuration, err) != CALVE_OK)
        return error_wrap(err, "asking for the configuration");
    const char *prefix = rest_setting(r, "prefix"), *separator = rest_setting(r, "namespace-separator");
    TRY_ALLOC(prefix = for_url(prefix ? prefix : "", &c->memory));
    TRY_ALLOC(r->separator = for_url(separator && *separator ? separator : "%1F", &c->memory));
    TRY_ALLOC(r->base =
                  arena_printf(&c->memory, "%.*s/v1/%s%s", SPAN_ARGS(choose_root(r)), prefix, *prefix ? "/" : ""));
    return CALVE_OK;
}

void rest_client_close(rest_client *r) {
    json_decref(r->configuration);
    json_decref(r->table_tokens);
    buffer_free(&r->token);
    pthread_mutex_destroy(&r->lock);
}

const char *rest_namespace_path(const rest_client *r, const char *schema_name, arena *a) {
    SCOPED(buffer_free) buffer path = {0};
    const name_text own = schema_alone(schema_name);
    for (const char *at = own.text, *end;; at = end + 1) {
        end = strchrnul(at, '.');
        http_encode(&path, (span){at, (size_t)(end - at)}, "");
        if (!*end) return path.failed ? NULL : arena_copy(a, buffer_span(&path));
        buffer_text(&path, r->separator);
    }
}

const char *rest_table_path(const rest_client *r, qualified_name name, arena *a) {
    const char *levels = rest_namespace_path(r, name.schema, a);
    SCOPED(buffer_free) buffer own = {0};
    http_encode(&own, span_of(name.name), "");
    if (!levels || own.failed) return NULL;
    return arena_printf(a, "namespaces/%s/tables/%.*s", levels, SPAN_ARGS(buffer_span(&own)));
}

json_t *rest_namespace(const char *schema_name) {
    json_auto_t *levels = json_array();
    const name_text own = schema_alone(schema_name);
    for (const char *at = own.text, *end;; at = end + 1) {
        end = strchrnul(at, '.');
        if (json_array_append_new(levels, json_stringn(at, (size_t)(end - at)))) return NULL;
        if (!*end) return json_incref(levels);
    }
}

static bool is_only_dots(const char *name) { return !name[strspn(name, ".")]; }

calve_status rest_fetch_table(rest_client *r, qualified_name name, json_t **out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    if (is_only_dots(name.name) || is_only_dots(schema_alone(name.schema).text))
        return error_set(err, CALVE_EUSAGE, "a name of only dots cannot stand in the URL of a REST catalog");
    const char *path = rest_table_path(r, name, &a);
    TRY(rest_send(r, &(rest_request){.path = path, .may_miss = true}, out, err));
    return keep_table_token(r, path, *out, err);
}

/* The server would renumber the columns of a partition spec or a sort order, so those wait for the commit. */
calve_status rest_stage_table(rest_client *r, qualified_name name, const char *location, const json_t *columns,
                              json_t **out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const char *levels = rest_namespace_path(r, name.schema, &a);
    json_auto_t *none = json_pack("{ss si s[]}", "type", "struct", "schema-id", 0, "fields");
    json_auto_t *body = json_pack("{ss ss* sO sb s{ss}}", "name", name.name, "location", location, "schema",
                                  columns ? columns : none, "stage-create", true, "properties", "format-version", "2");
    TRY_ALLOC(levels && body);
    const rest_request request = {"POST", arena_printf(&a, "namespaces/%s/tables", levels), body, .may_miss = true};
    calve_status status = rest_send(r, &request, out, err);
    if (status == CALVE_EIO && strcasestr(err->text, "stage") && strstr(err->text, "support"))
        return error_set(err, CALVE_EUSAGE,
                         "this catalog cannot create %s.%s with its rows in one step; create it with another tool, or "
                         "mount Glue with the type ICEBERG_GLUE (%s)",
                         NAME_ARGS(name), err->text);
    TRY(status);
    const char *path = rest_table_path(r, name, &a);
    TRY_ALLOC(path);
    return keep_table_token(r, path, *out, err);
}
