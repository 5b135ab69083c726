#include "catalog/service.h"

#include <stdio.h>

enum { MESSAGE_BYTES = 300 };

calve_status service_send(const mount *m, const http_request *request, service_answer *out, calve_error *err) {
    json_decref(out->json);
    out->json = NULL;
    calve_status status = http_send(request, &out->response, err);
    out->unsure = status == CALVE_EUNSURE && out->response.status >= 500;
    if (status != CALVE_OK && !out->unsure) {
        if (err->code == CALVE_ENOTFOUND) err->code = CALVE_EIO;
        return error_wrap(err, "the catalog %s", m->name);
    }
    out->status = out->response.status, out->succeeded = http_succeeded(&out->response);
    if (json_from_text(buffer_span(&out->response.body), &out->json, err) != CALVE_OK)
        return request->once ? err->code = CALVE_EUNSURE : err->code;
    if (!json_is_object(out->json)) json_decref(out->json), out->json = NULL;
    return CALVE_OK;
}

void service_answer_free(service_answer *answer) {
    http_response_free(&answer->response);
    json_decref(answer->json);
}

static const char *unless_secret(const char *text, const credential *who, const char *token) {
    const char *const secrets[] = {who->password, who->session_token, token};
    for (size_t i = 0; text && i < COUNT_OF(secrets); i++)
        if (secrets[i] && *secrets[i] && strstr(text, secrets[i])) return NULL;
    return text;
}

void service_refusal(const mount *m, const service_answer *answer, const char *type, const char *message,
                     const credential *who, const char *token, calve_error *err) {
    type = unless_secret(type, who, token), message = unless_secret(message, who, token);
    char words[MESSAGE_BYTES];
    snprintf(words, sizeof words, "%s%s%s%s", type ? " " : "", type ? type : "", message ? ": " : "",
             message ? message : "");
    for (char *at = words; *at; at++)
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~') *at = ' ';
    const char *advice = answer->succeeded ? ", but not with what was asked for"
                         : answer->status == 401 || answer->status == 403
                             ? "; check its credential and what that may do"
                             : "";
    error_fill(err, answer->unsure ? CALVE_EUNSURE : CALVE_EIO, "the catalog %s answers %d%s%s", m->name,
               answer->status, words, advice);
}

aws_service service_of_aws(const char *url) {
    aws_service found;
    url_parts parts;
    int end = 0;
    if (url && url_split(url, &parts))
        sscanf(parts.host.data, "%63[a-z0-9-].%63[a-z0-9-].amazonaws.com%n", found.name, found.region, &end);
    if (end && strncmp(parts.host.data + end, ".cn", 3) == 0) end += 3;
    if (!end || !strchr(":/", parts.host.data[end])) return (aws_service){0};
    char *fips = strstr(found.name, "-fips");
    if (fips) *fips = '\0';
    return found;
}

calve_status service_key(const table_catalog *c, const char *service, arena *a, credential *who, sigv4_key *key,
                         calve_error *err) {
    const mount *m = &c->mount;
    const aws_service named = service_of_aws(m->endpoint);
    const char *region = mount_property(m, "region");
    if (!region && named.region[0]) TRY_ALLOC(region = arena_strdup(a, named.region));
    credential ambient = {0};
    if (m->credential) TRY(catalog_credential(c, m->credential, a, who, err));
    if (!m->credential || !m->endpoint || (!region && !who->region))
        TRY(credential_from_environment("GLUE", a, &ambient, err));
    if (!m->credential) *who = ambient;
    who->endpoint = ambient.endpoint; /* a stored credential's is that of its object store */
    if (!region) region = who->region ? who->region : ambient.region;
    if (!who->password)
        return error_set(err, CALVE_EUSAGE,
                         "the catalog %s needs AWS keys: name a catalog credential, or set AWS_ACCESS_KEY_ID and "
                         "AWS_SECRET_ACCESS_KEY or AWS_PROFILE",
                         m->name);
    if (!region && !m->endpoint && !who->endpoint)
        return error_set(err, CALVE_EUSAGE, "the catalog %s needs an endpoint, the property region or AWS_REGION",
                         m->name);
    if (region && (!*region || region[strspn(region, "abcdefghijklmnopqrstuvwxyz0123456789-")]))
        return error_set(err, CALVE_EUSAGE, "%s is no region", error_quote(span_of(region)).text);
    *key = credential_key(who, region ? region : "us-east-1", service);
    return CALVE_OK;
}
