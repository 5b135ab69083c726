/* cloud_pipeline.c: DBMS_CLOUD_PIPELINE. A pipeline is a stored COPY_DATA that passes over the files that its table
 * holds. Each routine commits, as DDL does. */
#include "base/clock.h"
#include "column/ascii.h"
#include "session/ddl.h"
#include "session/external/kept_urls.h"
#include "session/external/options.h"
#include "session/external/pipeline.h"
#include "session/external/pipeline_files.h"
#include "session/packages/cloud.h"
#include "session/state.h"
#include "session/stored_json.h"

#include <strings.h>

#define NO_SCHEDULE "Calve has no background jobs; call RUN_PIPELINE_ONCE from a scheduler, or use calve load --watch"

/* The first six are COPY_DATA's arguments, in order. */
enum { TABLE_NAME, CREDENTIAL_NAME, LOCATION, TABLE_OWNER, FIELD_LIST, FORMAT, PRIORITY, INTERVAL, ATTRIBUTE_COUNT };
static const char *const ATTRIBUTES[ATTRIBUTE_COUNT] = {"table_name", "credential_name", "location", "table_owner",
                                                        "field_list", "format",          "priority", "interval"};

/* One call. Its first argument names the pipeline. */
typedef struct request request;
struct request {
    package_call *call;
    bool creates;
    calve_status (*change)(request *r, calve_error *err);
    qualified_name name;
    json_t *record;
};

static const char *attribute(const request *r, int which) {
    return json_text_at(json_object_get(r->record, "attributes"), ATTRIBUTES[which]);
}

static calve_status open_and_change(session *s, void *context, calve_error *err) {
    request *r = context;
    sql_object object;
    transaction *tx;
    const char *stored;
    TRY(package_read_object(r->call, r->call->args[0], "pipeline_name", &object, err));
    TRY(session_qualify(s, &object, NULL, &r->name, err));
    TRY_ALLOC(r->name.schema = arena_strdup(r->call->arena, r->name.schema));
    TRY(session_transaction(s, &tx, err));
    TRY(transaction_get_object(tx, PIPELINE_KIND, r->name, &stored, err));
    if (r->creates == (stored != NULL))
        return error_set(err, CALVE_ESQL, "there is %s pipeline %s.%s", stored ? "already a" : "no",
                         NAME_ARGS(r->name));
    json_decref(r->record);
    r->record = stored ? json_loads(stored, 0, NULL)
                       : json_pack("{s{} sI}", "attributes", "created", (json_int_t)clock_epoch_us());
    if (!r->record) return stored ? stored_damaged(err) : error_no_memory(err);
    return r->change ? r->change(r, err) : CALVE_OK;
}

static void request_end(request *r) { json_decref(r->record); }

static calve_status carry_out(request r, calve_error *err) {
    calve_status status = kept_urls_define(r.call->session, open_and_change, &r, err);
    request_end(&r);
    return cloud_numbered(status, err);
}

static calve_status store(const request *r, calve_error *err) {
    transaction *tx;
    TRY(session_transaction(r->call->session, &tx, err));
    TRY_ALLOC(!json_object_set_new(r->record, "last_modified", json_integer(clock_epoch_us())));
    return stored_put(tx, PIPELINE_KIND, r->name, r->record, err);
}

/* Of the session's threads; 0 for a word that is no priority. */
static unsigned threads_at(const char *priority, unsigned threads) {
    if (!priority || !strcasecmp(priority, "high")) return threads;
    return !strcasecmp(priority, "medium") ? (threads + 1) / 2 : !strcasecmp(priority, "low");
}

static calve_status check_attribute(const request *r, int which, const char *text, calve_error *err) {
    arena *a = r->call->arena;
    switch (which) {
    case TABLE_NAME:
    case TABLE_OWNER: return package_read_object(r->call, package_text(text), ATTRIBUTES[which], &(sql_object){0}, err);
    case LOCATION: return files_parse_uris(span_of(text), a, &(external_definition){0}, err);
    case FORMAT: return format_options_parse(text, a, &(format_options){0}, err);
    case PRIORITY: return threads_at(text, 1) ? CALVE_OK : error_set(err, CALVE_ESQL, "give HIGH, MEDIUM or LOW");
    case INTERVAL: return error_set(err, CALVE_ESQL, "leave it out, since " NO_SCHEDULE);
    default: return CALVE_OK;
    }
}

/* A relative path means the same from whichever folder the pipeline is run. */
static calve_status make_absolute(session *s, const char **list, arena *a, calve_error *err) {
    external_definition d = {0};
    SCOPED(buffer_free) buffer text = {0};
    if (strchr(*list, ':') && !strstr(*list, "://")) return CALVE_OK;
    TRY(files_parse_uris(span_of(*list), a, &d, err));
    for (size_t i = 0; i < d.locations.count; i++) TRY(files_keep_secret(s, &d.locations.items[i], a, err));
    for (const external_location *l = d.locations.items; l < d.locations.items + d.locations.count; l++)
        buffer_printf(&text, l->directory ? "%s\"%s\":%s" : "%s%s%s", text.size ? ", " : "", l->directory ?: "",
                      l->file);
    TRY_ALLOC(!text.failed && (*list = arena_copy(a, buffer_span(&text))));
    return CALVE_OK;
}

/* Without a text, the attribute is unset. */
static calve_status set_one(const request *r, span name, const char *text, calve_error *err) {
    json_t *all = json_object_get(r->record, "attributes");
    int which = 0;
    while (which < ATTRIBUTE_COUNT && !ascii_is_word(name, ATTRIBUTES[which])) which++;
    if (which == ATTRIBUTE_COUNT)
        return error_set(err, CALVE_ESQL,
                         "a load pipeline has no attribute %s; it has location, table_name, table_owner, "
                         "credential_name, format, field_list and priority",
                         error_quote(name).text);
    if (!text || !*text) return json_object_del(all, ATTRIBUTES[which]), CALVE_OK;
    if (check_attribute(r, which, text, err) != CALVE_OK) return error_wrap(err, "the attribute %s", ATTRIBUTES[which]);
    if (which == LOCATION) TRY(make_absolute(r->call->session, &text, r->call->arena, err));
    TRY_ALLOC(!json_object_set_new(all, ATTRIBUTES[which], json_string(text)));
    return CALVE_OK;
}

static calve_status set_many(const request *r, const value *text, calve_error *err) {
    if (text->null) return CALVE_OK;
    json_auto_t *given = json_loadb(text->bytes.data, text->bytes.size, JSON_REJECT_DUPLICATES, NULL);
    if (!json_is_object(given))
        return error_set(err, CALVE_ESQL, "attributes is not a JSON object with each attribute once");
    const char *key;
    json_t *member;
    json_object_foreach(given, key, member) {
        bool plain = json_is_string(member) || json_is_null(member);
        const char *spelled = plain ? json_string_value(member) : json_text_in(member, r->call->arena);
        TRY_ALLOC(plain || spelled);
        TRY(set_one(r, span_of(key), spelled, err));
    }
    return CALVE_OK;
}

static calve_status fill_new(request *r, calve_error *err) {
    const value *type = &r->call->args[1], *description = &r->call->args[3];
    if (type->null || !ascii_is_word(type->bytes, "load"))
        return error_set(err, CALVE_ESQL, "pipeline_type must be LOAD; to write files, use calve export");
    if (!description->null)
        TRY_ALLOC(!json_object_set_new(r->record, "description",
                                       json_stringn(description->bytes.data, description->bytes.size)));
    TRY(set_many(r, &r->call->args[2], err));
    return store(r, err);
}

static calve_status change_one(request *r, calve_error *err) {
    const char *text;
    TRY(package_read_text(r->call, r->call->args[2], &text, err));
    TRY(set_one(r, package_span(r->call->args[1]), text, err));
    return store(r, err);
}

static calve_status change_many(request *r, calve_error *err) {
    TRY(set_many(r, &r->call->args[1], err));
    return store(r, err);
}

static calve_status remove_record(request *r, calve_error *err) {
    if (package_is_true(r->call->args[1]))
        return error_set(err, CALVE_ESQL,
                         "leave out force: a pipeline can always be dropped, and a run is stopped by interrupting the "
                         "process that makes it");
    transaction *tx;
    TRY(session_transaction(r->call->session, &tx, err));
    return transaction_put_object(tx, PIPELINE_KIND, r->name, NULL, err);
}

static calve_status require(const request *r, int which, calve_error *err) {
    if (attribute(r, which)) return CALVE_OK;
    return error_set(err, CALVE_ESQL, "the pipeline %s.%s needs the attribute %s", NAME_ARGS(r->name),
                     ATTRIBUTES[which]);
}

/* Without an owner, the table is in the pipeline's schema, whoever runs it. */
static calve_status name_table(const request *r, sql_object *out, calve_error *err) {
    const char *owner = attribute(r, TABLE_OWNER);
    sql_object schema_object = {0};
    TRY(require(r, TABLE_NAME, err));
    TRY(package_read_object(r->call, package_text(attribute(r, TABLE_NAME)), "table_name", out, err));
    if (owner) TRY(package_read_object(r->call, package_text(owner), "table_owner", &schema_object, err));
    if (schema_object.schema || (owner && out->schema))
        return error_set(err, CALVE_ESQL, "give one schema, in table_owner or in table_name");
    if (!out->schema)
        TRY_ALLOC(out->schema =
                      owner ? schema_object.name : arena_strdup(r->call->arena, schema_alone(r->name.schema).text));
    return CALVE_OK;
}

static calve_status forget(request *r, calve_error *err) {
    sql_object name;
    table *t;
    if (!attribute(r, TABLE_NAME)) return CALVE_OK;
    TRY(name_table(r, &name, err));
    bool purges = package_is_true(r->call->args[1]);
    if (purges) return run_truncate(r->call->session, &name, err);
    TRY(session_find_table(r->call->session, &name, &t, err));
    return pipeline_files_forget(t, r->name, err);
}

static calve_status run_pipeline(request *r, int64_t *operation_id, calve_error *err) {
    session *s = r->call->session;
    sql_object table_object;
    TRY(session_define(s, open_and_change, r, err));
    TRY(require(r, LOCATION, err));
    TRY(name_table(r, &table_object, err));
    value args[FORMAT + 1];
    for (int i = 0; i <= FORMAT; i++) args[i] = package_text(attribute(r, i));
    package_call copy = *r->call;
    copy.args = args;
    unsigned threads = s->budget.threads;
    s->budget.threads = MAX(threads_at(attribute(r, PRIORITY), threads), 1);
    calve_status status = cloud_run_pipeline(&copy, r->name, &table_object, operation_id, err);
    s->budget.threads = threads;
    return status;
}

static calve_status run_with_id(package_call *call, value *id, calve_error *err) {
    SCOPED(request_end) request r = {.call = call};
    *id = (value){0};
    return cloud_numbered(run_pipeline(&r, &id->integer, err), err);
}

static calve_status run_once(package_call *call, calve_error *err) { return run_with_id(call, &(value){0}, err); }
static calve_status run_once_with_id(package_call *call, calve_error *err) {
    return run_with_id(call, &call->args[1], err);
}
static calve_status create(package_call *call, calve_error *err) {
    return carry_out((request){call, .creates = true, .change = fill_new}, err);
}
static calve_status set_attribute(package_call *call, calve_error *err) {
    return carry_out((request){call, .change = change_one}, err);
}
static calve_status set_attributes(package_call *call, calve_error *err) {
    return carry_out((request){call, .change = change_many}, err);
}
static calve_status reset(package_call *call, calve_error *err) {
    return carry_out((request){call, .change = forget}, err);
}
static calve_status drop(package_call *call, calve_error *err) {
    return carry_out((request){call, .change = remove_record}, err);
}

static calve_status refuse_schedule(package_call *call, calve_error *err) {
    (void)call;
    return cloud_numbered(error_set(err, CALVE_ESQL, NO_SCHEDULE), err);
}

// clang-format off
#define OFF(name) {name, .type = &type_boolean, .initial = "FALSE"}
// clang-format on
#define PIPELINE REQUIRED("pipeline_name", varchar2)

const package_routine dbms_cloud_pipeline[] = {
    {"dbms_cloud_pipeline.create_pipeline",
     PACKAGE_PARAMETERS(PIPELINE, REQUIRED("pipeline_type", varchar2), OPTIONAL("attributes", varchar2),
                        OPTIONAL("description", varchar2)),
     .run = create},
    {"dbms_cloud_pipeline.set_attribute",
     PACKAGE_PARAMETERS(PIPELINE, REQUIRED("attribute_name", varchar2), REQUIRED("attribute_value", varchar2)),
     .run = set_attribute},
    {"dbms_cloud_pipeline.set_attribute", PACKAGE_PARAMETERS(PIPELINE, REQUIRED("attributes", varchar2)),
     .run = set_attributes},
    {"dbms_cloud_pipeline.run_pipeline_once", PACKAGE_PARAMETERS(PIPELINE), .run = run_once},
    {"dbms_cloud_pipeline.run_pipeline_once",
     PACKAGE_PARAMETERS(PIPELINE, {"operation_id", .type = &type_integer, .mode = PL_OUT}), .run = run_once_with_id},
    {"dbms_cloud_pipeline.reset_pipeline", PACKAGE_PARAMETERS(PIPELINE, OFF("purge_data")), .run = reset},
    {"dbms_cloud_pipeline.drop_pipeline", PACKAGE_PARAMETERS(PIPELINE, OFF("force")), .run = drop},
    {"dbms_cloud_pipeline.start_pipeline", PACKAGE_PARAMETERS(PIPELINE, OPTIONAL("start_date", varchar2)),
     .run = refuse_schedule},
    {"dbms_cloud_pipeline.stop_pipeline", PACKAGE_PARAMETERS(PIPELINE, OFF("force")), .run = refuse_schedule},
    {0},
};
