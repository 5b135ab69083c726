/* cloud.c: the routines of DBMS_CLOUD that read rows. */
#include "session/packages/cloud.h"

#include "base/clock.h"
#include "base/threads.h"
#include "bind/types.h"
#include "column/declare.h"
#include "session/defaults.h"
#include "session/external/folder_columns.h"
#include "session/external/operations.h"
#include "session/external/options.h"
#include "session/external/pipeline_files.h"
#include "session/external/reading.h"
#include "session/external/screen.h"
#include "session/state.h"
#include "sql/parse.h"

#include <inttypes.h>

enum { CLOUD_ERROR = 20000, CLOUD_REJECT_LIMIT = 20003, VALIDATE_BATCH_ROWS = 8192 };

/* What the routines that name files have in common. */
typedef struct {
    package_call *call;
    const value *table_name, *schema_name, *uris, *column_list, *field_list, *format;
    external_definition definition;
    external_files files;
    access_parameters access;
    load_operation operation;
    int64_t operation_id;
    bool partitioned;         /* by its folders */
    const sql_object *target; /* of a pipeline */
} cloud_job;

static calve_status name_table(const package_call *call, const value *table_name, const value *schema_name,
                               sql_object *out, qualified_name *name, calve_error *err) {
    sql_object schema_object = {0};
    TRY(package_read_object(call, *table_name, "table_name", out, err));
    if (schema_name && !schema_name->null)
        TRY(package_read_object(call, *schema_name, "schema_name", &schema_object, err));
    if (schema_object.schema || (schema_object.name && out->schema))
        return error_set(err, CALVE_ESQL, "give one schema, in schema_name or in table_name");
    if (schema_object.name) out->schema = schema_object.name;
    TRY(session_qualify(call->session, out, NULL, name, err));
    TRY_ALLOC(name->schema = arena_strdup(call->arena, name->schema));
    return CALVE_OK;
}

static calve_status read_arguments(cloud_job *job, format_options *options, calve_error *err) {
    external_definition *d = &job->definition;
    *d = (external_definition){0};
    TRY(package_read_text(job->call, *job->format, &d->format, err));
    TRY(package_read_text(job->call, *job->field_list, &d->field_list, err));
    if (!d->format) d->format = "{}";
    TRY(files_parse_uris(package_span(*job->uris), job->call->arena, d, err));
    TRY(files_show_uris(job->uris->bytes, d, job->call->arena, &job->operation.file_uri_list, err));
    TRY(package_read_text(job->call, job->call->args[1], &d->credential, err));
    TRY(format_options_parse(d->format, job->call->arena, options, err));
    d->driver = options->access.format ? BIGDATA_DRIVER : LOADER_DRIVER;
    d->reject_limit = options->reject_limit;
    return CALVE_OK;
}

calve_status cloud_numbered(calve_status status, calve_error *err) {
    if (status != CALVE_OK && !err->number) err->number = CLOUD_ERROR;
    return status;
}

static calve_status find_columns(cloud_job *job, const format_options *options, calve_error *err) {
    external_definition *d = &job->definition;
    arena *a = job->call->arena;
    if (job->column_list->null && options->access.format) {
        TRY(files_find(job->call->session, d, a, &job->files, err));
        return reading_find_columns(&job->files, &options->access, options->all_schemas, a, &d->columns, err);
    }
    if (job->column_list->null) return error_set(err, CALVE_ESQL, "an external table of text needs column_list");
    sql_source *source = ARENA_NEW(a, sql_source, 1);
    sql_columns declared;
    TRY_ALLOC(source);
    *source = (sql_source){.name = "column_list", .text = job->column_list->bytes};
    TRY(sql_parse_columns(source, a, &declared, err));
    return definition_set_columns(job->call->session, d, declared, a, err);
}

static calve_status define_table(session *s, void *context, calve_error *err) {
    cloud_job *job = context;
    sql_object object;
    qualified_name name;
    format_options options;
    TRY(name_table(job->call, job->table_name, NULL, &object, &name, err));
    TRY(session_claim_name(s, name, NAME_FREE, object.at, err));
    TRY(read_arguments(job, &options, err));
    if (job->partitioned) TRY(folder_columns_discover(s, &job->definition, job->call->arena, err));
    TRY(find_columns(job, &options, err));
    TRY(folder_columns_add(s, &job->definition, job->column_list->null, job->call->arena, err));
    TRY(external_table_check(s, name, &job->definition, job->call->arena, err));
    return definition_store(s, name, &job->definition, err);
}

static calve_status create_table(package_call *call, bool partitioned, calve_error *err) {
    const value *args = call->args;
    cloud_job job = {call,
                     .table_name = &args[0],
                     .uris = &args[2],
                     .column_list = &args[3],
                     .field_list = &args[4],
                     .format = &args[5],
                     .partitioned = partitioned};
    return cloud_numbered(session_define(call->session, define_table, &job, err), err);
}

static calve_status create_external_table(package_call *call, calve_error *err) {
    return create_table(call, false, err);
}

static calve_status create_external_part_table(package_call *call, calve_error *err) {
    if (call->args[6].null) return create_table(call, true, err);
    return cloud_numbered(
        error_set(err, CALVE_ESQL,
                  "partitioning_clause is not supported; give file_uri_list, and the folders' names make "
                  "the partitions"),
        err);
}

/* Each statement lists the files afresh, so all that is left to do is to see that every folder fits. */
static calve_status sync_external_part_table(package_call *call, calve_error *err) {
    sql_object object;
    qualified_name name;
    named_object found;
    external_table t = {0};
    TRY(cloud_numbered(name_table(call, &call->args[0], &call->args[1], &object, &name, err), err));
    TRY(session_find(call->session, name, &found, err));
    if (found.kind == NAME_EXTERNAL_TABLE) TRY(external_table_open(call->session, &found, call->arena, &t, err));
    if (!t.access.folder_columns.count)
        return sql_error(object.at, 942, err, "there is no partitioned external table %s.%s", NAME_ARGS(name));
    return cloud_numbered(folder_columns_check(&t.files, &t.definition.columns, &t.access, err), err);
}

/* COPY_DATA */

typedef struct {
    cloud_job *job;
    const column_defaults *defaults;
    feed_plan new_files; /* of a pipeline */
} copy;

static calve_status fill(void *context, load *into, const schema *columns, calve_error *err) {
    const copy *c = context;
    session *s = c->job->call->session;
    reading_plan plan = {.columns = columns,
                         .access = &c->job->access,
                         .files = &c->job->files,
                         .defaults = c->defaults,
                         .takes_all = true,
                         .chosen = c->job->target ? &c->new_files : NULL,
                         .budget = session_budget(s)};
    stream *rows;
    TRY(reading_open(s, &plan, &rows, err));
    calve_status status = load_drain(into, rows, err);
    reading_close(rows);
    if (status == CALVE_EDATA && load_has_too_many_bad_rows(into)) err->number = CLOUD_REJECT_LIMIT;
    return status;
}

/* Columns may be left out of a list of fields, but not while it has a field that could be one of them misspelled. */
static calve_status check_field_list(const schema *columns, const access_parameters *access, calve_error *err) {
    for (size_t i = 0; i < access->layout.count; i++)
        if (schema_find(columns, access->layout.fields[i].name) < 0)
            return definition_check_fields(columns, access, err);
    return CALVE_OK;
}

static calve_status copy_rows(cloud_job *job, const sql_object *name, calve_error *err) {
    session *s = job->call->session;
    external_definition *d = &job->definition;
    arena *a = job->call->arena;
    table *t;
    format_options options;
    TRY(session_find_table(s, name, &t, err));
    TRY(read_arguments(job, &options, err));
    d->columns = table_view(t)->schema;
    TRY(definition_access(d, a, &job->access, err));
    TRY(check_field_list(&d->columns, &job->access, err));
    copy c = {.job = job};
    TRY(job->target ? pipeline_files_choose(s, t, d, &job->access, a, &c.new_files, err)
                    : files_find(s, d, a, &job->files, err));
    if (job->target && !c.new_files.count) return CALVE_OK;
    load_result result;
    TRY(defaults_bind(session_settings(s), t, a, &c.defaults, err));
    TRY(session_write(s, t, &(write_request){.fill = fill, .context = &c, .reject_limit = d->reject_limit}, &result,
                      err));
    if (job->target) TRY(pipeline_files_record(t, job->operation.pipeline, &c.new_files, err));
    job->operation.files_loaded = c.new_files.count;
    job->operation.rows_loaded = result.rows_loaded, job->operation.rows_rejected = result.rows_rejected;
    if (result.rows_rejected)
        external_note(s, "%s: %" PRIu64 " %s rejected, and added to the table %s_rejects", name->name,
                      result.rows_rejected, result.rows_rejected == 1 ? "row was" : "rows were", name->name);
    return CALVE_OK;
}

static calve_status copy_and_record(session *s, void *context, calve_error *err) {
    cloud_job *job = context;
    sql_object name;
    TRY(name_table(job->call, job->table_name, job->schema_name, &name, &job->operation.table, err));
    return operation_record(s, &job->operation, copy_rows(job, &name, err), &job->operation_id, err);
}

/* `rest` is the arguments from schema_name on. */
static cloud_job copy_job(package_call *call, const value *rest) {
    return (cloud_job){call,
                       .table_name = &call->args[0],
                       .uris = &call->args[2],
                       .schema_name = &rest[0],
                       .field_list = &rest[1],
                       .format = &rest[2],
                       .operation = {"COPY", .started_us = clock_epoch_us(), .pending = true}};
}

static calve_status copy_with(package_call *call, const value *rest, value *id, calve_error *err) {
    cloud_job job = copy_job(call, rest);
    TRY(session_check_outside_query(call->session, 14551, "change rows", err));
    TRY(cloud_numbered(session_atomically(call->session, copy_and_record, &job, err), err));
    *id = (value){.integer = job.operation_id};
    return CALVE_OK;
}

static calve_status copy_data(package_call *call, calve_error *err) {
    return copy_with(call, call->args + 3, &(value){0}, err);
}
static calve_status copy_data_with_id(package_call *call, calve_error *err) {
    return copy_with(call, call->args + 4, &call->args[3], err);
}

static calve_status copy_new_files(session *s, void *context, calve_error *err) {
    cloud_job *job = context;
    load_operation *o = &job->operation;
    o->files_loaded = o->rows_loaded = o->rows_rejected = 0;
    TRY(session_qualify(s, job->target, NULL, &o->table, err));
    return operation_record(s, o, cloud_numbered(copy_rows(job, job->target, err), err), &job->operation_id, err);
}

calve_status cloud_run_pipeline(package_call *call, qualified_name pipeline, const sql_object *target,
                                int64_t *operation_id, calve_error *err) {
    cloud_job job = copy_job(call, call->args + 3);
    job.target = target, job.operation.type = "PIPELINE", job.operation.pipeline = pipeline;
    TRY(session_define(call->session, copy_new_files, &job, err));
    *operation_id = job.operation_id;
    return CALVE_OK;
}

/* VALIDATE_EXTERNAL_TABLE */

typedef struct {
    stream *rows;
    budget budget;
    uint64_t most_rows; /* 0 for all */
    _Atomic uint64_t count;
    atomic_bool failed;
} validation;

static calve_status pull_rows(void *context, unsigned thread, size_t worker, calve_error *err) {
    (void)thread;
    validation *v = context;
    SCOPED(arena_free) arena a = {0};
    while (!v->failed && (!v->most_rows || v->count < v->most_rows)) {
        arena_reset(&a);
        stream_batch b = {.max_rows =
                              v->most_rows ? MIN(v->most_rows - v->count, VALIDATE_BATCH_ROWS) : VALIDATE_BATCH_ROWS,
                          .max_bytes = budget_batch_bytes(&v->budget),
                          .faults.arena = &a};
        if (v->rows->next(v->rows, (unsigned)worker, &b, err) != CALVE_OK) {
            v->failed = true;
            return err->code;
        }
        if (!b.rows.rows) break;
        v->count += b.rows.rows;
    }
    return CALVE_OK;
}

static calve_status validate_rows(package_call *call, const sql_object *name, const value *rest,
                                  load_operation *operation, calve_error *err) {
    const value *row_count = &rest[1], *stops = &rest[2];
    named_object found;
    TRY(session_find(call->session, operation->table, &found, err));
    if (found.kind != NAME_EXTERNAL_TABLE)
        return sql_error(name->at, 942, err, "there is no external table %s.%s", NAME_ARGS(operation->table));
    if (!row_count->null && row_count->integer < 0) return error_set(err, CALVE_ESQL, "rowcount cannot be negative");
    external_table t;
    TRY(external_table_open(call->session, &found, call->arena, &t, err));
    t.definition.reject_limit = stops->null || stops->integer ? 0 : REJECT_UNLIMITED;
    validation v = {.budget = session_budget(call->session),
                    .most_rows = row_count->null ? 0 : (uint64_t)row_count->integer};
    if (v.most_rows) v.budget.threads = 1;
    TRY(screen_open(&t, &(relation_request){.budget = v.budget}, &v.rows, err));
    calve_status status = threads_for(v.budget.threads, v.budget.threads, pull_rows, &v, err);
    operation->rows_rejected = screen_close(v.rows);
    if (status == CALVE_OK) operation->rows_loaded = v.count;
    if (status == CALVE_EDATA && operation->rows_rejected > t.definition.reject_limit) err->number = CLOUD_REJECT_LIMIT;
    return status;
}

/* `rest` is the arguments from schema_name on. */
static calve_status validate_with(package_call *call, const value *rest, value *id, calve_error *err) {
    load_operation operation = {"VALIDATE", .started_us = clock_epoch_us()};
    sql_object name;
    TRY(cloud_numbered(name_table(call, &call->args[0], &rest[0], &name, &operation.table, err), err));
    calve_status outcome = validate_rows(call, &name, rest, &operation, err);
    *id = (value){0};
    return cloud_numbered(operation_record(call->session, &operation, outcome, &id->integer, err), err);
}

static calve_status validate(package_call *call, calve_error *err) {
    return validate_with(call, call->args + 1, &(value){0}, err);
}
static calve_status validate_with_id(package_call *call, calve_error *err) {
    return validate_with(call, call->args + 2, &call->args[1], err);
}

#define OPERATION_ID                                                                                                   \
    { "operation_id", .type = &type_integer, .mode = PL_OUT }
#define TABLE_AND_FILES                                                                                                \
    REQUIRED("table_name", varchar2), OPTIONAL("credential_name", varchar2), REQUIRED("file_uri_list", varchar2)
#define COPY_OPTIONS OPTIONAL("schema_name", varchar2), OPTIONAL("field_list", varchar2), OPTIONAL("format", varchar2)
#define VALIDATE_OPTIONS                                                                                               \
    OPTIONAL("schema_name", varchar2), {"rowcount", .type = &type_integer, .initial = "0"}, {                          \
        "stop_on_error", .type = &type_boolean, .initial = "TRUE"                                                      \
    }

const package_routine dbms_cloud[] = {
    {"dbms_cloud.create_external_table",
     PACKAGE_PARAMETERS(TABLE_AND_FILES, OPTIONAL("column_list", varchar2), OPTIONAL("field_list", varchar2),
                        OPTIONAL("format", varchar2)),
     .run = create_external_table},
    {"dbms_cloud.create_external_part_table",
     PACKAGE_PARAMETERS(REQUIRED("table_name", varchar2), OPTIONAL("credential_name", varchar2),
                        OPTIONAL("file_uri_list", varchar2), OPTIONAL("column_list", varchar2),
                        OPTIONAL("field_list", varchar2), OPTIONAL("format", varchar2),
                        OPTIONAL("partitioning_clause", varchar2)),
     .run = create_external_part_table},
    {"dbms_cloud.sync_external_part_table",
     PACKAGE_PARAMETERS(REQUIRED("table_name", varchar2), OPTIONAL("schema_name", varchar2)),
     .run = sync_external_part_table},
    {"dbms_cloud.copy_data", PACKAGE_PARAMETERS(TABLE_AND_FILES, COPY_OPTIONS), .run = copy_data},
    {"dbms_cloud.copy_data", PACKAGE_PARAMETERS(TABLE_AND_FILES, OPERATION_ID, COPY_OPTIONS), .run = copy_data_with_id},
    {"dbms_cloud.validate_external_table", PACKAGE_PARAMETERS(REQUIRED("table_name", varchar2), VALIDATE_OPTIONS),
     .run = validate},
    {"dbms_cloud.validate_external_table",
     PACKAGE_PARAMETERS(REQUIRED("table_name", varchar2), OPERATION_ID, VALIDATE_OPTIONS), .run = validate_with_id},
    {0},
};
