#include "catalog/mount.h"

#include "base/json_text.h"
#include "storage/http.h"

#include <ctype.h>
#include <strings.h>

enum { EMBEDDED = 1 << MOUNT_EMBEDDED, REST = 1 << MOUNT_REST, GLUE = 1 << MOUNT_GLUE };

static const struct {
    const char *key;
    unsigned kinds;
    const char *choices; /* between bars; NULL for any text */
} PROPERTIES[] = {
    {"location", EMBEDDED | REST | GLUE, NULL},
    {"bucketRegion", EMBEDDED | REST | GLUE, NULL},
    {"region", REST | GLUE, NULL},
    {"catalog-id", GLUE, NULL},
    {"warehouse", REST, NULL},
    {"prefix", REST, NULL},
    {"auth", REST, "|none|bearer|oauth2|sigv4|"},
    {"signing-name", REST, NULL},
    {"oauth2-server-uri", REST, NULL},
    {"scope", REST, NULL},
    {"audience", REST, NULL},
    {"resource", REST, NULL},
    {"transactions", REST, "|true|false|"},
    {"purge-by-catalog", REST, "|true|false|"},
};

bool mount_flag(const mount *m, const char *key, bool fallback) {
    const char *text = mount_property(m, key);
    return text ? strcmp(text, "true") == 0 : fallback;
}

calve_status mount_set_type(mount *m, const char *type, arena *a, calve_error *err) {
    if (!type || strcasecmp(type, "rest") == 0) type = TYPE_REST;
    if (strcasecmp(type, "glue") == 0) type = TYPE_GLUE;
    char *upper = arena_strdup(a, type);
    TRY_ALLOC(m->type = upper);
    for (char *at = upper; *at; at++) *at = (char)toupper((unsigned char)*at);
    m->kind = strcmp(upper, TYPE_EMBEDDED) == 0 ? MOUNT_EMBEDDED : strcmp(upper, TYPE_GLUE) ? MOUNT_REST : MOUNT_GLUE;
    return CALVE_OK;
}

calve_status mount_set_property(mount *m, const char *key, const char *text, arena *a, calve_error *err) {
    property_list kept = {ARENA_NEW(a, property, m->properties.count + 1), 0};
    TRY_ALLOC(kept.items);
    for (size_t i = 0; i < m->properties.count; i++)
        if (strcmp(m->properties.items[i].key, key) != 0) kept.items[kept.count++] = m->properties.items[i];
    if (text) {
        property *p = &kept.items[kept.count++];
        TRY_ALLOC((p->key = arena_strdup(a, key)) && (p->value = arena_strdup(a, text)));
    }
    m->properties = kept;
    return CALVE_OK;
}

static calve_status set_members(mount *m, json_t *object, arena *a, calve_error *err) {
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const json_t *member = json_object_iter_value(at);
        const char *text = json_string_value(member);
        if (json_is_boolean(member) || json_is_integer(member)) TRY_ALLOC(text = json_text_in(member, a));
        if (!text && !json_is_null(member))
            return error_set(err, CALVE_EUSAGE, "the property %s must be a text",
                             error_quote(span_of(json_object_iter_key(at))).text);
        TRY(mount_set_property(m, json_object_iter_key(at), text, a, err));
    }
    return CALVE_OK;
}

calve_status mount_configure(mount *m, span configuration, arena *a, calve_error *err) {
    json_auto_t *json = NULL;
    TRY(json_from_text(configuration, &json, err));
    if (!json_is_object(json))
        return error_set(err, CALVE_EUSAGE,
                         "the configuration must be a JSON object, such as {\"warehouse\": \"lake\"}");
    return set_members(m, json, a, err);
}

static json_t *properties_json(const mount *m) {
    json_auto_t *json = json_object();
    for (size_t i = 0; i < m->properties.count; i++)
        if (json_object_set_new(json, m->properties.items[i].key, json_string(m->properties.items[i].value)))
            return NULL;
    return json_incref(json);
}

const char *mount_configuration(const mount *m, arena *a) {
    json_auto_t *json = properties_json(m);
    return json_text_in(json, a);
}

static bool keep_text(const json_t *json, const char *key, arena *a, const char **out) {
    const char *text = json_text_at(json, key);
    return !text || (*out = arena_strdup(a, text));
}

calve_status mount_read(const char *name, const char *definition, arena *a, mount *out, calve_error *err) {
    *out = (mount){.name = arena_strdup(a, name), .type = TYPE_EMBEDDED};
    TRY_ALLOC(out->name);
    if (!definition) return CALVE_OK;
    json_auto_t *json = NULL;
    TRY(json_from_text(span_of(definition), &json, err));
    if (!json_text_at(json, "type"))
        return error_set(err, CALVE_EDATA, "the definition of the catalog %s is damaged", name);
    TRY(mount_set_type(out, json_text_at(json, "type"), a, err));
    TRY_ALLOC(keep_text(json, "endpoint", a, &out->endpoint) && keep_text(json, "credential", a, &out->credential) &&
              keep_text(json, "storage-credential", a, &out->storage_credential));
    return set_members(out, json_object_get(json, "properties"), a, err);
}

/* No message repeats it, since what is wrong with it may be that it holds a secret. */
static calve_status check_url(const char *what, const char *url, calve_error *err) {
    url_parts parts;
    if (!url_split(url, &parts) || !parts.host.size || strpbrk(url, " \t\r\n"))
        return error_set(err, CALVE_EUSAGE, "%s must be an https: or http: URL", what);
    if (memchr(parts.origin.data, '@', parts.origin.size) || strpbrk(url, "?#"))
        return error_set(err, CALVE_EUSAGE, "%s can have no user, password or query; name a credential instead", what);
    return CALVE_OK;
}

static calve_status check_header(property p, calve_error *err) {
    static const char TOKEN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    const char *name = p.key + strlen(HEADER_PREFIX);
    if (strcasecmp(name, "authorization") == 0)
        return error_set(err, CALVE_EUSAGE, "a token belongs in a credential, not in the property %s", p.key);
    if (*name && !name[strspn(name, TOKEN)] && !strpbrk(p.value, "\r\n")) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE, "the property %s is no HTTP header", error_quote(span_of(p.key)).text);
}

static bool is_choice(const char *choices, const char *text) {
    const char *found = *text && !strchr(text, '|') ? strstr(choices, text) : NULL;
    return found && found[-1] == '|' && found[strlen(text)] == '|';
}

static calve_status check_property(const mount *m, property p, calve_error *err) {
    if (m->kind == MOUNT_REST && text_starts_with(p.key, HEADER_PREFIX)) return check_header(p, err);
    SCOPED(buffer_free) buffer known = {0};
    for (size_t i = 0; i < COUNT_OF(PROPERTIES); i++) {
        const char *choices = PROPERTIES[i].choices;
        if (!(PROPERTIES[i].kinds & 1U << m->kind)) continue;
        buffer_printf(&known, known.size ? ", %s" : "%s", PROPERTIES[i].key);
        if (strcmp(PROPERTIES[i].key, p.key) != 0) continue;
        if (choices && !is_choice(choices, p.value))
            return error_set(err, CALVE_EUSAGE, "the property %s must be one of %.*s", p.key, (int)strlen(choices) - 2,
                             choices + 1);
        if (strcmp(p.key, "location") == 0 && *p.value != '/' && !strstr(p.value, ":/"))
            return error_set(err, CALVE_EUSAGE, "the property location must be a URI or an absolute path");
        return strcmp(p.key, "oauth2-server-uri") ? CALVE_OK : check_url(p.key, p.value, err);
    }
    return error_set(err, CALVE_EUSAGE, "a catalog of the type %s has no property %s; it has %.*s", m->type,
                     error_quote(span_of(p.key)).text, SPAN_ARGS(buffer_span(&known)));
}

static calve_status check(const mount *m, calve_error *err) {
    bool is_own = strcmp(m->name, OWN_CATALOG) == 0;
    if (is_own != (m->kind == MOUNT_EMBEDDED) || (is_own && (m->endpoint || m->credential)))
        return error_set(err, CALVE_EUSAGE,
                         "the name " OWN_CATALOG " and the type " TYPE_EMBEDDED
                         " are those of the warehouse's own catalog, which has no endpoint");
    for (const char *at = m->name; *at; at++)
        if (iscntrl((unsigned char)*at) || *at == '"')
            return error_set(err, CALVE_EUSAGE, "%s is no name for a catalog", error_quote(span_of(m->name)).text);
    if (m->kind == MOUNT_REST && !m->endpoint) return error_set(err, CALVE_EUSAGE, "a REST catalog needs an endpoint");
    if (m->endpoint) TRY(check_url("the endpoint", m->endpoint, err));
    for (size_t i = 0; i < m->properties.count; i++) TRY(check_property(m, m->properties.items[i], err));
    return CALVE_OK;
}

calve_status mount_write(const mount *m, arena *a, const char **definition, calve_error *err) {
    TRY(check(m, err));
    uint64_t failures = json_memory_failures();
    json_auto_t *json =
        json_pack("{ss ss* ss* ss* so}", "type", m->type, "endpoint", m->endpoint, "credential", m->credential,
                  "storage-credential", m->storage_credential, "properties", properties_json(m));
    TRY_ALLOC(json_memory_failures() == failures);
    if (!json) return error_set(err, CALVE_EUSAGE, "what describes a catalog must be valid UTF-8");
    TRY_ALLOC(*definition = json_text_in(json, a));
    return CALVE_OK;
}
