/* cloud_pipeline.c: DBMS_CLOUD_PIPELINE. A pipeline is a stored COPY_DATA that passes over the files that its table
 * holds. Each routine commits, as DDL does. */
#include "base/clock.h"
#include "column/ascii.h"
#include "session/ddl.h"
#include "session/external/kept_urls.h"
#include "session/external/options.h"
#include "session/external/pipeline.h"
#include "session/external/pipeline_files.h"
#include "session/external/stored.h"
#include "session/packages/cloud.h"
#include "session/state.h"
#include "sql/parse.h"

#include <strings.h>

enum { PIPELINE_ERROR = 20000 };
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
    return json_string_value(json_object_get(json_object_get(r->record, "attributes"), ATTRIBUTES[which]));
}

static calve_status parse_name(const request *r, const char *what, span text, sql_object *out, calve_error *err) {
    sql_source *source = ARENA_NEW(r->call->arena, sql_source, 1);
    TRY_ALLOC(source && (text.data = arena_copy(r->call->arena, text)));
    *source = (sql_source){.name = what, .text = text};
    return sql_parse_object(source, r->call->arena, out, err);
}

static calve_status open_and_change(session *s, void *context, calve_error *err) {
    request *r = context;
    const value *name = &r->call->args[0];
    sql_object object;
    transaction *tx;
    const char *stored;
    TRY(parse_name(r, "pipeline_name", name->null ? span_of("") : name->bytes, &object, err));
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

static calve_status numbered(calve_status status, calve_error *err) {
    if (status != CALVE_OK && !err->number) err->number = PIPELINE_ERROR;
    return status;
}

static calve_status carry_out(request r, calve_error *err) {
    calve_status status = kept_urls_define(r.call->session, open_and_change, &r, err);
    request_end(&r);
    return numbered(status, err);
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
    case TABLE_OWNER: return parse_name(r, ATTRIBUTES[which], span_of(text), &(sql_object){0}, err);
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
        char *dumped = plain ? NULL : json_dumps(member, JSON_COMPACT | JSON_ENCODE_ANY);
        TRY_ALLOC(plain || dumped);
        calve_status status = set_one(r, span_of(key), plain ? json_string_value(member) : dumped, err);
        free(dumped);
        TRY(status);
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
    const value *name = &r->call->args[1], *given = &r->call->args[2];
    const char *text = NULL;
    if (!given->null && memchr(given->bytes.data, 0, given->bytes.size))
        return error_set(err, CALVE_ESQL, "attribute_value has a NUL character");
    if (!given->null) TRY_ALLOC(text = arena_copy(r->call->arena, given->bytes));
    TRY(set_one(r, name->null ? span_of("") : name->bytes, text, err));
    return store(r, err);
}

static calve_status change_many(request *r, calve_error *err) {
    TRY(set_many(r, &r->call->args[1], err));
    return store(r, err);
}

static calve_status remove_record(request *r, calve_error *err) {
    const value *force = &r->call->args[1];
    if (!force->null && force->integer)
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
    TRY(parse_name(r, "table_name", span_of(attribute(r, TABLE_NAME)), out, err));
    if (owner) TRY(parse_name(r, "table_owner", span_of(owner), &schema_object, err));
    if (schema_object.schema || (owner && out->schema))
        return error_set(err, CALVE_ESQL, "give one schema, in table_owner or in table_name");
    if (!out->schema)
        TRY_ALLOC(out->schema =
                      owner ? schema_object.name : arena_strdup(r->call->arena, schema_alone(r->name.schema).text));
    return CALVE_OK;
}

static calve_status forget(request *r, calve_error *err) {
    const value *purges = &r->call->args[1];
    sql_object name;
    table *t;
    if (!attribute(r, TABLE_NAME)) return CALVE_OK;
    TRY(name_table(r, &name, err));
    if (!purges->null && purges->integer) return run_truncate(r->call->session, &name, err);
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
    return numbered(run_pipeline(&r, &id->integer, err), err);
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
    return numbered(error_set(err, CALVE_ESQL, NO_SCHEDULE), err);
}

// clang-format off
#define OFF(name) {name, .type = &type_boolean, .initial = "FALSE"}
// clang-format on
#define PIPELINE TEXT("pipeline_name")

const package_routine dbms_cloud_pipeline[] = {
    {"dbms_cloud_pipeline.create_pipeline",
     PACKAGE_PARAMETERS(PIPELINE, TEXT("pipeline_type"), TEXT_OR_NULL("attributes"), TEXT_OR_NULL("description")),
     .run = create},
    {"dbms_cloud_pipeline.set_attribute", PACKAGE_PARAMETERS(PIPELINE, TEXT("attribute_name"), TEXT("attribute_value")),
     .run = set_attribute},
    {"dbms_cloud_pipeline.set_attribute", PACKAGE_PARAMETERS(PIPELINE, TEXT("attributes")), .run = set_attributes},
    {"dbms_cloud_pipeline.run_pipeline_once", PACKAGE_PARAMETERS(PIPELINE), .run = run_once},
    {"dbms_cloud_pipeline.run_pipeline_once",
     PACKAGE_PARAMETERS(PIPELINE, {"operation_id", .type = &type_integer, .mode = PL_OUT}), .run = run_once_with_id},
    {"dbms_cloud_pipeline.reset_pipeline", PACKAGE_PARAMETERS(PIPELINE, OFF("purge_data")), .run = reset},
    {"dbms_cloud_pipeline.drop_pipeline", PACKAGE_PARAMETERS(PIPELINE, OFF("force")), .run = drop},
    {"dbms_cloud_pipeline.start_pipeline", PACKAGE_PARAMETERS(PIPELINE, TEXT_OR_NULL("start_date")),
     .run = refuse_schedule},
    {"dbms_cloud_pipeline.stop_pipeline", PACKAGE_PARAMETERS(PIPELINE, OFF("force")), .run = refuse_schedule},
    {0},
};
