/* errlog.c: DBMS_ERRLOG, which makes the table for LOG ERRORS. */
#include "session/constraints/error_log.h"
#include "session/packages/package.h"
#include "sql/parse.h"

/* A stored name has no quotes of its own, unless another engine gave it. */
static calve_status print_name(const char *name, buffer *out, calve_error *err) {
    if (strchr(name, '"')) return error_set(err, CALVE_EUSAGE, "the name %s cannot be written in SQL", name);
    buffer_printf(out, "\"%s\"", name);
    return CALVE_OK;
}

static calve_status write_definition(session *s, void *context, calve_error *err) {
    enum { DML_TABLE, LOG_TABLE, LOG_OWNER };
    package_call *call = context;
    sql_object name, log = {0}, owner = {0};
    table *t;
    TRY(package_read_object(call, call->args[DML_TABLE], "dml_table_name", &name, err));
    if (!call->args[LOG_TABLE].null)
        TRY(package_read_object(call, call->args[LOG_TABLE], "err_log_table_name", &log, err));
    if (!call->args[LOG_OWNER].null)
        TRY(package_read_object(call, call->args[LOG_OWNER], "err_log_table_owner", &owner, err));
    TRY(session_find_table(s, &name, &t, err));
    TRY_ALLOC(log.name || (log.name = arena_printf(call->arena, ERROR_LOG_PREFIX "%s", table_name(t).name)));
    SCOPED(buffer_free) buffer text = {0};
    buffer_text(&text, "CREATE TABLE ");
    TRY(print_name(owner.name   ? owner.name
                   : log.schema ? log.schema
                                : schema_alone(table_name(t).schema).text,
                   &text, err));
    buffer_byte(&text, '.');
    TRY(print_name(log.name, &text, err));
    buffer_byte(&text, '@');
    TRY(print_name(log.catalog ? log.catalog : name_in_full(table_name(t), call->at).catalog, &text, err));
    buffer_text(&text, " (");
    error_log_print_columns(&text);
    const schema *columns = &table_view(t)->schema;
    for (size_t i = 0; i < columns->count; i++) {
        buffer_text(&text, ", ");
        TRY(print_name(columns->fields[i].name, &text, err));
        buffer_text(&text, " VARCHAR2(4000)");
    }
    buffer_byte(&text, ')');
    call->result = (value){.bytes = buffer_span(&text)};
    TRY_ALLOC(!text.failed && value_keep(&type_varchar2, &call->result, call->arena));
    return CALVE_OK;
}

static calve_status create_error_log(package_call *call, calve_error *err) {
    sql_statement *create;
    TRY(session_atomically(call->session, write_definition, call, err));
    const sql_source source = {"DBMS_ERRLOG", call->result.bytes, 0, 0};
    TRY(sql_parse_statement(&source, call->arena, &create, err));
    return session_execute(call->session, create, NULL, NULL, NULL, err);
}

const package_routine dbms_errlog[] = {
    {"dbms_errlog.create_error_log",
     PACKAGE_PARAMETERS(REQUIRED("dml_table_name", varchar2), OPTIONAL("err_log_table_name", varchar2),
                        OPTIONAL("err_log_table_owner", varchar2), OPTIONAL("err_log_table_space", varchar2),
                        {"skip_unsupported", .type = &type_boolean, .initial = "FALSE"}),
     .run = create_error_log},
    {0},
};
