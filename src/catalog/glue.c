/* glue.c: the AWS Glue Data Catalog, through its own API. A table's entry names its metadata file, and a commit
 * replaces the entry if its VersionId is still the one that was read. */
#include "catalog/glue_table.h"
#include "catalog/service.h"

#include <strings.h>

enum { PAGE_ENTRIES = 100, MOST_PAGES = 100000 };

/* A rename leaves these parameters, so that whoever settles one that broke off can tell how far it came. */
#define RENAMED_FROM "calve.renamed-from" /* on the new entry: the metadata file that it started with */
#define RENAMED_TO "calve.renamed-to"     /* on the old, in place of its metadata file */

/* As in "com.amazonaws.glue#EntityNotFoundException" and "ThrottlingException:http://...". */
static bool is_error(const http_response *response, const char *type) {
    const char *header = http_header(response, "x-amzn-errortype");
    if (header) return strstr(header, type);
    json_auto_t *json = json_loadb(buffer_span(&response->body).data, response->body.size, 0, NULL);
    const char *own = json_text_at(json, "__type");
    return own && strstr(own, type);
}

static bool is_throttled(const http_response *response) {
    return !http_succeeded(response) && (is_error(response, "Throttl") || is_error(response, "ResourceNotReady") ||
                                         is_error(response, "FederationSourceRetryable"));
}

static bool is_worth_repeating(const http_response *response) {
    return is_throttled(response) || (!http_succeeded(response) && is_error(response, "OperationTimeout"));
}

static const char *choose_url(const mount *m, const credential *who, const char *region, arena *a) {
    const char *given = m->endpoint ? m->endpoint : who->endpoint;
    if (given) return arena_printf(a, "%s%s", given, given[strlen(given) - 1] == '/' ? "" : "/");
    return arena_printf(a, "https://glue.%s.amazonaws.com%s/", region, strncmp(region, "cn-", 3) ? "" : ".cn");
}

static calve_status misanswered(const table_catalog *c, calve_error *err) {
    return error_set(err, CALVE_EIO, "the catalog %s does not answer as Glue does; check its endpoint", c->mount.name);
}

/* Takes the body. *out is NULL where what it names is not there. What is there already, or has changed since it was
 * read, is CALVE_ECONFLICT. */
static calve_status call(table_catalog *c, const char *action, json_t *taken, bool once, json_t **out,
                         calve_error *err) {
    json_auto_t *body = taken;
    SCOPED(arena_free) arena a = {0};
    const char *id = mount_property(&c->mount, "catalog-id");
    TRY_ALLOC(body && (!id || json_object_set_new(body, "CatalogId", json_string(id)) == 0));
    credential who;
    sigv4_key key;
    TRY(service_key(c, "glue", &a, &who, &key, err));
    const char *text = json_text_in(body, &a), *url = choose_url(&c->mount, &who, key.region, &a);
    const char *const headers[] = {arena_printf(&a, "X-Amz-Target: AWSGlue.%s", action),
                                   "Content-Type: application/x-amz-json-1.1", NULL};
    TRY_ALLOC(text && url && headers[0]);
    const http_request request = {"POST",
                                  url,
                                  headers,
                                  span_of(text),
                                  .sigv4 = &key,
                                  .once = once,
                                  .canceled = c->setting.canceled,
                                  .refused_for_now = once ? is_throttled : is_worth_repeating};
    SCOPED(service_answer_free) service_answer answer = {0};
    TRY(service_send(&c->mount, &request, &answer, err));
    *out = NULL;
    bool is_result = answer.json ? !json_object_get(answer.json, "__type") : !answer.response.body.size;
    if (answer.succeeded && is_result) return *out = answer.json ? json_incref(answer.json) : json_null(), CALVE_OK;
    if (answer.succeeded) { /* as with a proxy's own page */
        misanswered(c, err);
        return once ? err->code = CALVE_EUNSURE : err->code;
    }
    if (!answer.unsure && is_error(&answer.response, "EntityNotFound")) return CALVE_OK;
    const char *message = json_text_at(answer.json, "Message");
    service_refusal(&c->mount, &answer, json_text_at(answer.json, "__type"),
                    message ? message : json_text_at(answer.json, "message"), &who, NULL, err);
    if (is_error(&answer.response, "ConcurrentModification") || is_error(&answer.response, "AlreadyExists"))
        err->code = CALVE_ECONFLICT;
    if (answer.unsure ||
        (once && (is_error(&answer.response, "OperationTimeout") || is_error(&answer.response, "InternalService"))))
        err->code = CALVE_EUNSURE;
    return error_wrap(err, "%s", action);
}

/* Glue folds names to lower case, so that two of ours would be one of its. */
static bool can_be_named(const char *name) {
    for (const char *at = name; *at; at++)
        if ((*at >= 'A' && *at <= 'Z') || (unsigned char)*at < ' ') return false;
    return strlen(name) <= NAME_LIMIT_BYTES;
}

static calve_status check_name(qualified_name name, calve_error *err) {
    if (can_be_named(name.name) && can_be_named(schema_alone(name.schema).text)) return CALVE_OK;
    return error_set(err, CALVE_EUSAGE, "Glue keeps names in lower case and on one line, and cannot hold %s.%s",
                     NAME_ARGS(name));
}

static json_t *naming(qualified_name name) {
    return json_pack("{ss ss}", "DatabaseName", schema_alone(name.schema).text, "Name", name.name);
}

/* *out is NULL where there is none. */
static calve_status get_entry(table_catalog *c, qualified_name name, json_t **out, calve_error *err) {
    json_auto_t *answer = NULL;
    TRY(check_name(name, err));
    TRY(call(c, "GetTable", naming(name), false, &answer, err));
    *out = json_incref(json_object_get(answer, "Table"));
    return answer && !*out ? misanswered(c, err) : CALVE_OK;
}

static const char *metadata_of(const json_t *entry) {
    const char *type = glue_parameter(entry, "table_type");
    return type && strcasecmp(type, "iceberg") == 0 ? glue_parameter(entry, "metadata_location") : NULL;
}

static calve_status find(table_catalog *c, qualified_name name, arena *a, const char **metadata, calve_error *err) {
    json_auto_t *entry = NULL;
    TRY(get_entry(c, name, &entry, err));
    *metadata = NULL;
    if (!entry || glue_parameter(entry, RENAMED_TO)) return CALVE_OK;
    if (!metadata_of(entry))
        return error_set(err, CALVE_EUSAGE, "%s.%s is in Glue, but is no Iceberg table", NAME_ARGS(name));
    TRY_ALLOC(*metadata = arena_strdup(a, metadata_of(entry)));
    return CALVE_OK;
}

/* Adds the members of `key` in every page. `database` may be NULL. */
static calve_status gather(table_catalog *c, const char *action, const char *database, const char *key, json_t *all,
                           calve_error *err) {
    TRY_ALLOC(all);
    json_auto_t *page = NULL;
    for (size_t pages = 0; pages < MOST_PAGES; pages++) {
        json_t *body = json_pack("{ss* si ss*}", "DatabaseName", database, "MaxResults", PAGE_ENTRIES, "NextToken",
                                 json_text_at(page, "NextToken"));
        json_decref(page), page = NULL;
        TRY(call(c, action, body, false, &page, err));
        if (page && !json_is_object(page)) break;
        if (json_array_size(json_object_get(page, key)))
            TRY_ALLOC(json_array_extend(all, json_object_get(page, key)) == 0);
        const char *token = json_text_at(page, "NextToken");
        if (!token || !*token) return CALVE_OK;
    }
    return misanswered(c, err);
}

static calve_status list_database(table_catalog *c, const char *database, arena *a, name_list *out, calve_error *err) {
    json_auto_t *all = json_array();
    if (can_be_named(database)) TRY(gather(c, "GetTables", database, "TableList", all, err));
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *entry = json_array_get(all, i);
        if (metadata_of(entry) && json_text_at(entry, "Name"))
            TRY(catalog_add_name(c, database, json_text_at(entry, "Name"), a, out, err));
    }
    return CALVE_OK;
}

static calve_status list(table_catalog *c, const char *schema_name, arena *a, name_list *out, calve_error *err) {
    if (schema_name) return list_database(c, schema_alone(schema_name).text, a, out, err);
    json_auto_t *all = json_array();
    TRY(gather(c, "GetDatabases", NULL, "DatabaseList", all, err));
    for (size_t i = 0; i < json_array_size(all); i++) {
        const char *database = json_text_at(json_array_get(all, i), "Name");
        if (database) TRY(list_database(c, database, a, out, err));
    }
    return CALVE_OK;
}

static calve_status stage(table_catalog *c, qualified_name name, table_definition *d, arena *a, const char **parent,
                          calve_error *err) {
    *parent = NULL;
    TRY(check_name(name, err));
    if (d->location) return CALVE_OK;
    json_auto_t *answer = NULL;
    TRY(call(c, "GetDatabase", json_pack("{ss}", "Name", schema_alone(name.schema).text), false, &answer, err));
    const char *folder = json_text_at(json_object_get(answer, "Database"), "LocationUri");
    if (!folder || !*folder)
        return error_set(err, CALVE_EUSAGE,
                         "%s.%s needs a place: give a STORAGE LOCATION, or the catalog the property location, or the "
                         "Glue database a location",
                         NAME_ARGS(name));
    TRY_ALLOC(*parent = arena_strdup(a, folder));
    return CALVE_OK;
}

static calve_status overtaken(qualified_name name, calve_error *err) {
    return error_set(err, CALVE_ECONFLICT, "another writer has changed the table %s.%s", NAME_ARGS(name));
}

static calve_status create_entry(table_catalog *c, qualified_name name, json_t *input, calve_error *err) {
    const name_text database = schema_alone(name.schema);
    for (bool again = false;; again = true) {
        json_auto_t *answer = NULL;
        TRY(call(c, "CreateTable", json_pack("{ss sO}", "DatabaseName", database.text, "TableInput", input), true,
                 &answer, err));
        if (answer) return CALVE_OK;
        if (again) return overtaken(name, err);
        calve_status status = call(c, "CreateDatabase", json_pack("{s{ss}}", "DatabaseInput", "Name", database.text),
                                   false, &answer, err);
        if (status != CALVE_ECONFLICT) TRY(status);
    }
}

/* Glue would keep every version, up to a limit at which commits fail. */
static calve_status update_entry(table_catalog *c, qualified_name name, const json_t *old, json_t *input,
                                 calve_error *err) {
    const char *version = json_text_at(old, "VersionId");
    if (!version) return misanswered(c, err);
    json_auto_t *answer = NULL;
    TRY(call(c, "UpdateTable",
             json_pack("{ss sO ss sb}", "DatabaseName", schema_alone(name.schema).text, "TableInput", input,
                       "VersionId", version, "SkipArchive", true),
             true, &answer, err));
    return answer ? CALVE_OK : overtaken(name, err);
}

static calve_status delete_entry(table_catalog *c, qualified_name name, calve_error *err) {
    json_auto_t *answer = NULL;
    return call(c, "DeleteTable", naming(name), true, &answer, err);
}

static bool set_parameter(json_t *input, const char *key, const char *text) {
    return json_object_set_new(json_object_get(input, "Parameters"), key, json_string(text)) == 0;
}

/* The old entry is made useless, on condition of its version, before it goes. So no commit to it can be lost. */
static calve_status retire(table_catalog *c, const table_swap *s, const json_t *old, calve_error *err) {
    if (!old || glue_parameter(old, RENAMED_TO)) return old ? delete_entry(c, s->old_name, err) : CALVE_OK;
    json_auto_t *input = json_pack("{ss s{ss}}", "Name", s->old_name.name, "Parameters", RENAMED_TO, s->new_name.name);
    calve_status status =
        text_equal(metadata_of(old), s->old_metadata) ? update_entry(c, s->old_name, old, input, err) : CALVE_ECONFLICT;
    if (status != CALVE_ECONFLICT) return status == CALVE_OK ? delete_entry(c, s->old_name, err) : status;
    json_auto_t *copy = NULL;
    TRY(get_entry(c, s->new_name, &copy, err));
    if (text_equal(metadata_of(copy), s->old_metadata)) TRY(delete_entry(c, s->new_name, err));
    return overtaken(s->old_name, err);
}

/* Glue has no rename. This one can be repeated from wherever it broke off. */
static calve_status rename_entry(table_catalog *c, const table_swap *s, const json_t *old, calve_error *err) {
    json_auto_t *copy = NULL;
    TRY(get_entry(c, s->new_name, &copy, err));
    if (!text_equal(glue_parameter(copy, RENAMED_FROM), s->old_metadata)) {
        if (!text_equal(metadata_of(old), s->old_metadata)) return overtaken(s->old_name, err);
        json_auto_t *input = glue_table_input(s->new_name.name, s->next, old);
        TRY_ALLOC(input && set_parameter(input, RENAMED_FROM, s->old_metadata));
        TRY(create_entry(c, s->new_name, input, err));
    }
    calve_status status = retire(c, s, old, err);
    return status == CALVE_OK || status == CALVE_ECONFLICT ? status : (err->code = CALVE_EUNSURE);
}

static calve_status swap(table_catalog *c, const table_swap *s, size_t count, calve_error *err) {
    (void)count;
    json_auto_t *old = NULL;
    if (s->base) TRY(get_entry(c, s->old_name, &old, err));
    bool renames = s->next && !name_equal(s->old_name, s->new_name);
    /* Glue reads and updates the target of a link, but deletes the link alone. */
    if (json_is_object(json_object_get(old, "TargetTable")) && (renames || (!s->next && s->purge)))
        return error_set(err, CALVE_EUSAGE,
                         "%s.%s is a resource link to another table; it can be dropped, but not purged or renamed",
                         NAME_ARGS(s->old_name));
    if (renames) return rename_entry(c, s, old, err);
    if (!text_equal(metadata_of(old), s->old_metadata)) return overtaken(s->old_name, err);
    if (!s->next) { /* if it has just gone, its files may be a renamed table's */
        json_auto_t *answer = NULL;
        TRY(call(c, "DeleteTable", naming(s->old_name), true, &answer, err));
        return answer ? CALVE_OK : overtaken(s->old_name, err);
    }
    json_auto_t *input = glue_table_input(s->new_name.name, s->next, old);
    return old ? update_entry(c, s->old_name, old, input, err) : create_entry(c, s->new_name, input, err);
}

/* Not everyone may list the databases. A refusal for that reason shows the endpoint and the keys to be good. */
static calve_status greet(table_catalog *c, calve_error *err) {
    json_auto_t *answer = NULL;
    calve_status status = call(c, "GetDatabases", json_pack("{si}", "MaxResults", 1), false, &answer, err);
    if (status != CALVE_OK) return strstr(err->text, "AccessDeniedException") ? CALVE_OK : status;
    return json_is_object(answer) ? CALVE_OK : misanswered(c, err);
}

calve_status glue_open(table_catalog *c, calve_error *err) {
    static const catalog_ops ops = {find, catalog_load_by_location, list, stage, catalog_grant_storage, swap, greet,
                                    NULL};
    (void)err;
    c->ops = &ops;
    return CALVE_OK;
}
