/* objects.c: the views about objects of every kind, views, routines and directories. */
#include "session/dictionary/view.h"
#include "session/plsql/stored.h"
#include "table/sequence.h"

#define ROUTINES (1U << NAME_PROCEDURE | 1U << NAME_FUNCTION)

static calve_status check_valid(view_rows *rows, name_kind kind, qualified_name name, bool *out, calve_error *err) {
    *out = true;
    if (1U << kind & ROUTINES) return plsql_routine_is_valid(view_session(rows), name, out, err);
    if (kind != NAME_VIEW) return CALVE_OK;
    sql_source source = {.text = span_of(name.name)};
    sql_object object = name_in_full(name, (sql_place){.source = &source});
    schema columns;
    calve_status status = session_describe(view_session(rows), &object, view_arena(rows), &columns, err);
    *out = status == CALVE_OK;
    return status == CALVE_ESQL ? CALVE_OK : status;
}

static calve_status visit_object(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    bool valid = true;
    if (view_wants(rows, "status")) TRY(check_valid(rows, kind, name, &valid, err));
    view_row(rows, name.schema);
    view_name(rows, "object_name", name.name);
    view_text(rows, "object_type", name_kind_text(kind == NAME_EXTERNAL_TABLE ? NAME_TABLE : kind));
    view_text(rows, "status", valid ? "VALID" : "INVALID");
    view_text(rows, "temporary", "N");
    view_text(rows, "generated", "N");
    return CALVE_OK;
}

const view_definition objects_view = {
    "objects",
    "owner VARCHAR2, object_name VARCHAR2, subobject_name VARCHAR2, object_type VARCHAR2, status VARCHAR2, "
    "temporary VARCHAR2, generated VARCHAR2",
    "object_name", ~0U, .visit = visit_object};

static calve_status visit_view(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    named_object found;
    const sql_create_view *view;
    TRY(session_find(view_session(rows), name, &found, err));
    if (found.kind != kind) return CALVE_OK;
    TRY(view_parse(name, found.definition, view_arena(rows), &view, err));
    span text = sql_text(view->query->at);
    view_row(rows, name.schema);
    view_name(rows, "view_name", name.name);
    view_integer(rows, "text_length", (int64_t)text.size);
    view_span(rows, "text", text);
    view_span(rows, "text_vc", text);
    return CALVE_OK;
}

const view_definition views_view = {
    "views", "owner VARCHAR2, view_name VARCHAR2, text_length BIGINT, text VARCHAR2, text_vc VARCHAR2", "view_name",
    1U << NAME_VIEW, .visit = visit_view};

static calve_status visit_source(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    named_object found;
    TRY(session_find(view_session(rows), name, &found, err));
    const char *rest = found.kind == kind ? found.definition : "";
    for (int64_t number = 1; *rest; number++) {
        span line = {rest, strcspn(rest, "\n")};
        rest += line.size += rest[line.size] == '\n';
        view_row(rows, name.schema);
        view_name(rows, "name", name.name);
        view_text(rows, "type", name_kind_text(kind));
        view_integer(rows, "line", number);
        view_span(rows, "text", line);
    }
    return CALVE_OK;
}

const view_definition source_view = {"source",
                                     "owner VARCHAR2, name VARCHAR2, type VARCHAR2, line BIGINT, text VARCHAR2", "name",
                                     ROUTINES, .visit = visit_source};

static calve_status visit_sequence(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    transaction *tx;
    sequence_state v;
    bool found;
    TRY(session_transaction(view_session(rows), &tx, err));
    TRY(sequence_read(tx, name, &v, &found, err));
    if (!found) return CALVE_OK;
    view_row(rows, name.schema);
    view_name(rows, "sequence_name", name.name);
    view_integer(rows, "min_value", v.least);
    view_integer(rows, "max_value", v.most);
    view_integer(rows, "increment_by", v.increment);
    view_text(rows, "cycle_flag", v.cycles ? "Y" : "N");
    view_text(rows, "order_flag", v.ordered ? "Y" : "N");
    int64_t next;
    if (!__builtin_add_overflow(v.position, v.started ? v.increment : 0, &next))
        view_integer(rows, "last_number", next);
    return CALVE_OK;
}

const view_definition sequences_view = {
    "sequences",
    "sequence_owner VARCHAR2, sequence_name VARCHAR2, min_value BIGINT, max_value BIGINT, increment_by BIGINT, "
    "cycle_flag VARCHAR2, order_flag VARCHAR2, last_number BIGINT",
    "sequence_name", 1U << NAME_SEQUENCE, .visit = visit_sequence};

static calve_status fill_directories(view_rows *rows, calve_error *err) {
    transaction *tx;
    name_list names;
    TRY(session_transaction(view_session(rows), &tx, err));
    TRY(transaction_list_objects(tx, DIRECTORY_KIND, DIRECTORY_SCHEMA, view_arena(rows), &names, err));
    for (size_t i = 0; i < names.count; i++) {
        const char *path;
        TRY(session_find_directory(view_session(rows), names.items[i].name, &path, err));
        view_row(rows, DIRECTORY_SCHEMA);
        view_name(rows, "directory_name", names.items[i].name);
        view_text(rows, "directory_path", path);
    }
    return CALVE_OK;
}

const view_definition directories_view = {"directories",
                                          "owner VARCHAR2, directory_name VARCHAR2, directory_path VARCHAR2",
                                          .fill = fill_directories, .keeps_owner = true};
