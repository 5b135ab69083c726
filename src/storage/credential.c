#include "storage/credential.h"

#include "storage/storage.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

const char *credential_stored_name(const char *name, arena *a) {
    size_t size = strlen(name);
    if (size > 2 && *name == '"' && name[size - 1] == '"') return arena_copy(a, (span){name + 1, size - 2});
    char *stored = arena_strdup(a, name);
    for (char *at = stored; at && *at; at++) *at = (char)toupper((uint8_t)*at);
    return stored;
}

credential credential_of_secret(const secret *s) {
    return (credential){.name = s->name,
                        .username = secret_value(s, "username"),
                        .password = secret_value(s, "password"),
                        .session_token = secret_value(s, "session_token"),
                        .region = secret_value(s, "region"),
                        .endpoint = secret_value(s, "endpoint"),
                        .scope = secret_value(s, "scope")};
}

calve_status credential_find(const char *warehouse_folder, const char *name, arena *a, credential *out,
                             calve_error *err) {
    secret s;
    TRY_ALLOC(name = credential_stored_name(name, a));
    TRY(secrets_get(warehouse_folder, CREDENTIAL_KIND, name, a, &s, err));
    *out = credential_of_secret(&s);
    return CALVE_OK;
}

calve_status credential_copy(const credential *from, arena *a, credential *out, calve_error *err) {
    *out = *from;
    const char **texts[] = {&out->name,   &out->username, &out->password, &out->session_token,
                            &out->region, &out->endpoint, &out->scope};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i]) TRY_ALLOC(*texts[i] = arena_strdup(a, *texts[i]));
    return CALVE_OK;
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static char *trimmed(char *text) {
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && isspace((uint8_t)end[-1]);) *--end = '\0';
    return text;
}

/* The settings of one profile. An indented setting belongs to the one above it, and is named as "s3.endpoint_url". */
typedef struct {
    secret_field *fields;
    size_t count;
    bool found;
} profile;

static calve_status read_section(char *text, const char *prefix, const char *name, arena *a, profile *p,
                                 calve_error *err) {
    const char *parent = NULL;
    bool inside = false;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        bool indented = *line == ' ' || *line == '\t';
        char *equals = strchr(line = trimmed(line), '=');
        if (*line == '[') {
            line[strcspn(line, "]")] = '\0';
            line = trimmed(line + 1);
            bool prefixed = text_starts_with(line, prefix);
            inside = (prefixed || strcmp(name, "default") == 0) &&
                     strcmp(trimmed(line + (prefixed ? strlen(prefix) : 0)), name) == 0;
            p->found |= inside, parent = NULL;
        } else if (inside && equals && *line != '#' && *line != ';') {
            *equals = '\0';
            const char *key = trimmed(line), *value = trimmed(equals + 1);
            if (indented && parent) TRY_ALLOC(key = arena_printf(a, "%s.%s", parent, key));
            if (!indented) parent = *value ? NULL : key;
            secret_field *f = ARENA_PUSH(a, p->fields, p->count);
            TRY_ALLOC(f);
            *f = (secret_field){key, *value ? value : NULL};
        }
    }
    return CALVE_OK;
}

static calve_status read_profile(const char *path_variable, const char *file_name, const char *prefix, const char *name,
                                 arena *a, profile *p, calve_error *err) {
    SCOPED(buffer_free) buffer bytes = {0};
    const char *path = variable(path_variable), *home = variable("HOME");
    if (!path && home) TRY_ALLOC(path = arena_printf(a, "%s/.aws/%s", home, file_name));
    if (!path || access(path, F_OK) != 0) return CALVE_OK;
    TRY(storage_read_all(path, &bytes, err));
    char *text = arena_copy(a, buffer_span(&bytes));
    TRY_ALLOC(text);
    return read_section(text, prefix, name, a, p, err);
}

static const char *setting(const profile *p, const char *name) {
    return secret_value(&(secret){.fields = p->fields, .count = p->count}, name);
}

static calve_status find_endpoint(const char *service, profile *p, arena *a, const char **out, calve_error *err) {
    const char *own = arena_printf(a, "AWS_ENDPOINT_URL_%s", service), *services = setting(p, "services");
    char *nested = arena_printf(a, "%s.endpoint_url", service);
    TRY_ALLOC(own && nested);
    for (char *at = nested; *at; at++) *at = (char)tolower((uint8_t)*at);
    if (services) TRY(read_profile("AWS_CONFIG_FILE", "config", "services ", services, a, p, err));
    *out = variable(own) ?: variable("AWS_ENDPOINT_URL") ?: setting(p, nested) ?: setting(p, "endpoint_url");
    return CALVE_OK;
}

calve_status credential_from_environment(const char *service, arena *a, credential *out, calve_error *err) {
    const char *chosen = variable("AWS_PROFILE") ?: variable("AWS_DEFAULT_PROFILE"), *name = chosen ?: "default";
    profile p = {0};
    TRY(read_profile("AWS_SHARED_CREDENTIALS_FILE", "credentials", "", name, a, &p, err));
    TRY(read_profile("AWS_CONFIG_FILE", "config", "profile ", name, a, &p, err));
    credential c = {.username = variable("AWS_ACCESS_KEY_ID"),
                    .password = variable("AWS_SECRET_ACCESS_KEY"),
                    .session_token = variable("AWS_SESSION_TOKEN"),
                    .region = variable("AWS_REGION") ?: variable("AWS_DEFAULT_REGION") ?: setting(&p, "region")};
    TRY(find_endpoint(service, &p, a, &c.endpoint, err));
    TRY(credential_copy(&(credential){.region = c.region, .endpoint = c.endpoint}, a, out, err));
    if (chosen && !p.found)
        return error_set(err, CALVE_EUSAGE, "there is no AWS profile %s", error_quote(span_of(name)).text);
    if (!c.username && !c.password) {
        c.username = setting(&p, "aws_access_key_id"), c.password = setting(&p, "aws_secret_access_key");
        c.session_token = setting(&p, "aws_session_token");
        bool fetched = setting(&p, "sso_session") || setting(&p, "sso_start_url") || setting(&p, "credential_process");
        if (setting(&p, "role_arn") || (fetched && !c.password))
            return error_set(err, CALVE_EUSAGE,
                             "the AWS profile %s gets its keys from a role, a login or a program; put them in the "
                             "environment first: eval \"$(aws configure export-credentials --format env)\"",
                             error_quote(span_of(name)).text);
    }
    if (!c.username != !c.password)
        return error_set(err, CALVE_EUSAGE, "only one of the AWS access key's id and its secret is set");
    return credential_copy(&c, a, out, err);
}
