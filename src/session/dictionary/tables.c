/* tables.c: the views about tables and their columns. */
#include "column/declare.h"
#include "column/number.h"
#include "session/dictionary/statistics.h"
#include "table/scheme.h"
#include "table/shards/sharding.h"

#include <stdio.h>

#define WITH_COLUMNS (1U << NAME_TABLE | 1U << NAME_VIEW | 1U << NAME_EXTERNAL_TABLE)

static void describe_contents(view_rows *rows, const table_metadata *m) {
    property_list totals = m->current ? m->current->summary : (property_list){0};
    int64_t count = m->current ? property_integer(totals, "total-records", -1) : 0;
    if (sharding_is_real(m) && sharding_kind_of(m) == SHARDING_SHARDED) count = -1;
    if (count >= 0 && property_integer(totals, "total-delete-files", 0) == 0) view_integer(rows, "num_rows", count);
    view_text(rows, "partitioned", m->spec->count || scheme_is_in(m) ? "YES" : "NO");
    view_text(rows, "segment_created", m->current ? "YES" : "NO");
    view_text(rows, "location", m->location);
}

static calve_status visit_table(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    named_object found = {0};
    if (kind == NAME_TABLE && view_wants(rows, "num_rows partitioned segment_created location last_analyzed"))
        TRY(session_find(view_session(rows), name, &found, err));
    view_row(rows, name.schema);
    view_name(rows, "table_name", name.name);
    view_text(rows, "status", "VALID");
    view_text(rows, "temporary", "N");
    view_text(rows, "dropped", "NO");
    view_text(rows, "external", kind == NAME_TABLE ? "NO" : "YES");
    view_text(rows, "partitioned", "NO");
    if (found.table) describe_contents(rows, table_view(found.table));
    if (!found.table || !view_wants(rows, "last_analyzed")) return CALVE_OK;
    SCOPED(arena_free) arena a = {0};
    statistics_index index;
    TRY(statistics_read(found.table, &a, &index, err));
    statistics_show_time(rows, &index, NULL);
    return CALVE_OK;
}

const view_definition tables_view = {
    "tables",
    "owner VARCHAR2, table_name VARCHAR2, tablespace_name VARCHAR2, status VARCHAR2, num_rows BIGINT, "
    "partitioned VARCHAR2, iot_type VARCHAR2, temporary VARCHAR2, dropped VARCHAR2, segment_created VARCHAR2, "
    "external VARCHAR2, location VARCHAR2, last_analyzed TIMESTAMP(0)",
    "table_name", 1U << NAME_TABLE | 1U << NAME_EXTERNAL_TABLE, .visit = visit_table};

/* A view that cannot be used now has no columns, nor has what another session has just dropped. */
static calve_status find_columns(view_rows *rows, qualified_name name, named_object *found, schema *out,
                                 calve_error *err) {
    TRY(session_find(view_session(rows), name, found, err));
    *out = found->table ? table_view(found->table)->schema : (schema){0};
    if (found->table) return CALVE_OK;
    sql_source source = {.text = span_of(name.name)};
    sql_object object = name_in_full(name, (sql_place){.source = &source});
    calve_status status = session_describe(view_session(rows), &object, view_arena(rows), out, err);
    return status == CALVE_ESQL ? CALVE_OK : status;
}

static void describe_number(view_rows *rows, const datatype *t) {
    bool bare = t->precision == TYPE_MAX_PRECISION && !t->rounds;
    int digits = t->precision ? t->precision - t->whole_zeros : t->kind == TYPE_INT ? 10 : 19;
    view_text(rows, "data_type", "NUMBER");
    view_integer(rows, "data_length", 22);
    if (!bare) view_integer(rows, "data_precision", digits);
    if (!bare || !t->scale) view_integer(rows, "data_scale", t->scale - t->whole_zeros);
}

static void describe_string(view_rows *rows, const datatype *t) {
    enum { LONGEST_VARCHAR2 = 32767 };
    int64_t length = t->length ? t->length : LONGEST_VARCHAR2;
    view_text(rows, "data_type", t->padded ? "CHAR" : "VARCHAR2");
    view_integer(rows, "data_length", t->length_in_chars ? MAX(length, MIN(4 * length, LONGEST_VARCHAR2)) : length);
    view_integer(rows, "char_length", length);
    view_text(rows, "char_used", t->length_in_chars ? "C" : "B");
}

static void describe_timestamp(view_rows *rows, const datatype *t) {
    int places = t->rounds ? t->scale : 6;
    char name[48];
    snprintf(name, sizeof name, "TIMESTAMP(%d)%s", places, t->kind == TYPE_TIMESTAMPTZ ? " WITH TIME ZONE" : "");
    view_text(rows, "data_type", name);
    view_integer(rows, "data_length", t->kind == TYPE_TIMESTAMPTZ ? 13 : 11);
    view_integer(rows, "data_scale", places);
}

static void describe_plainly(view_rows *rows, const char *name, int64_t length) {
    view_text(rows, "data_type", name);
    if (length) view_integer(rows, "data_length", length);
}

static void describe_type(view_rows *rows, const datatype *t) {
    view_integer(rows, "char_length", 0);
    switch (type_family_of(t)) {
    case FAMILY_NUMBER:
        if (type_is_exact(t))
            describe_number(rows, t);
        else
            describe_plainly(rows, t->kind == TYPE_FLOAT ? "BINARY_FLOAT" : "BINARY_DOUBLE", type_width(t));
        break;
    case FAMILY_STRING: describe_string(rows, t); break;
    case FAMILY_DATETIME:
        if (type_is_oracle_date(t))
            describe_plainly(rows, "DATE", 7);
        else
            describe_timestamp(rows, t);
        break;
    case FAMILY_BINARY: {
        uint32_t length = t->kind == TYPE_UUID ? 16 : t->length;
        describe_plainly(rows, length ? "RAW" : "BLOB", length);
        break;
    }
    case FAMILY_GEOMETRY: describe_plainly(rows, "SDO_GEOMETRY", 0); break;
    default: describe_plainly(rows, type_name(t).text, type_width(t));
    }
}

static calve_status visit_columns(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    named_object found;
    schema columns;
    TRY(find_columns(rows, name, &found, &columns, err));
    SCOPED(column_figures_free) column_figures figures = {0};
    if (found.table) TRY(column_figures_read(rows, found.table, &figures, err));
    for (size_t i = 0; i < columns.count; i++) {
        const field *f = &columns.fields[i];
        view_row(rows, name.schema);
        view_name(rows, "table_name", name.name);
        view_name(rows, "column_name", f->name);
        describe_type(rows, &f->type);
        view_text(rows, "nullable", f->required ? "N" : "Y");
        view_integer(rows, "column_id", (int64_t)i + 1);
        if (found.table) view_text(rows, "data_default", column_default_text(table_view(found.table), f));
        view_text(rows, "identity_column", found.table && column_identity(table_view(found.table), f) ? "YES" : "NO");
        view_text(rows, "hidden_column", "NO");
        view_text(rows, "virtual_column", "NO");
        TRY(column_figures_show(rows, &figures, i, err));
    }
    return CALVE_OK;
}

#define COLUMN_COLUMNS                                                                                                 \
    "owner VARCHAR2, table_name VARCHAR2, column_name VARCHAR2, data_type VARCHAR2, data_length BIGINT, "              \
    "data_precision BIGINT, data_scale BIGINT, nullable VARCHAR2, column_id BIGINT, data_default VARCHAR2, "           \
    "char_length BIGINT, char_used VARCHAR2, identity_column VARCHAR2, hidden_column VARCHAR2, virtual_column "        \
    "VARCHAR2, " COLUMN_STATISTICS_COLUMNS

const view_definition tab_columns_view = {"tab_columns", COLUMN_COLUMNS, "table_name", WITH_COLUMNS,
                                          .visit = visit_columns};
const view_definition tab_cols_view = {"tab_cols", COLUMN_COLUMNS, "table_name", WITH_COLUMNS, .visit = visit_columns};

static calve_status add_comment(view_rows *rows, const named_object *object, const field *f, calve_error *err) {
    const char *text;
    TRY(session_find_comment(view_session(rows), object, f, view_arena(rows), &text, err));
    view_text(rows, "comments", text);
    return CALVE_OK;
}

static calve_status visit_table_comment(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    named_object found;
    view_row(rows, name.schema);
    view_name(rows, "table_name", name.name);
    view_text(rows, "table_type", kind == NAME_VIEW ? "VIEW" : "TABLE");
    if (!view_wants(rows, "comments")) return CALVE_OK;
    TRY(session_find(view_session(rows), name, &found, err));
    return add_comment(rows, &found, NULL, err);
}

const view_definition tab_comments_view = {
    "tab_comments", "owner VARCHAR2, table_name VARCHAR2, table_type VARCHAR2, comments VARCHAR2", "table_name",
    WITH_COLUMNS, .visit = visit_table_comment};

static calve_status visit_column_comments(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    named_object found;
    schema columns;
    TRY(find_columns(rows, name, &found, &columns, err));
    for (size_t i = 0; i < columns.count; i++) {
        view_row(rows, name.schema);
        view_name(rows, "table_name", name.name);
        view_name(rows, "column_name", columns.fields[i].name);
        TRY(add_comment(rows, &found, &columns.fields[i], err));
    }
    return CALVE_OK;
}

const view_definition col_comments_view = {
    "col_comments", "owner VARCHAR2, table_name VARCHAR2, column_name VARCHAR2, comments VARCHAR2", "table_name",
    WITH_COLUMNS, .visit = visit_column_comments};
