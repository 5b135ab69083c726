/* indexes.c: USER_INDEXES, USER_IND_COLUMNS and USER_IND_PARTITIONS. */
#include "session/indexes/indexes.h"

#include "session/dictionary/view.h"

typedef calve_status (*index_lister)(view_rows *rows, table *t, const index_definition *d, calve_error *err);

static calve_status list_each(view_rows *rows, qualified_name name, index_lister list, calve_error *err) {
    named_object found;
    index_list all = {0};
    TRY(session_find(view_session(rows), name, &found, err));
    if (found.table) TRY(indexes_read(table_view(found.table), view_arena(rows), &all, err));
    for (size_t i = 0; i < all.count; i++) TRY(list(rows, found.table, &all.items[i], err));
    return CALVE_OK;
}

static void begin_row(view_rows *rows, const table *t, const index_definition *d) {
    view_row(rows, table_name(t).schema);
    view_name(rows, "index_name", d->name);
    view_name(rows, "table_owner", table_name(t).schema);
    view_name(rows, "table_name", table_name(t).name);
}

static calve_status list_index(view_rows *rows, table *t, const index_definition *d, calve_error *err) {
    static const char *const types[] = {
        [INDEX_BTREE] = "NORMAL", [INDEX_BITMAP] = "BITMAP", [INDEX_SPATIAL] = "DOMAIN"};
    (void)err;
    const field *fields[INDEX_MOST_COLUMNS];
    bool usable = d->usable && index_fields(d, &table_view(t)->schema, fields);
    begin_row(rows, t, d);
    view_text(rows, "index_type", types[d->kind]);
    view_text(rows, "table_type", "TABLE");
    view_text(rows, "uniqueness", d->unique ? "UNIQUE" : "NONUNIQUE");
    view_text(rows, "status", d->local && scheme_is_in(table_view(t)) ? "N/A" : usable ? "VALID" : "UNUSABLE");
    view_text(rows, "partitioned", d->local ? "YES" : "NO");
    view_text(rows, "generated", "N");
    view_text(rows, "visibility", "VISIBLE");
    if (d->kind != INDEX_SPATIAL) return CALVE_OK;
    view_text(rows, "ityp_owner", "MDSYS");
    view_text(rows, "ityp_name", "SPATIAL_INDEX_V2");
    view_text(rows, "parameters", d->parameters);
    view_text(rows, "domidx_status", "VALID");
    view_text(rows, "domidx_opstatus", "VALID");
    return CALVE_OK;
}

static calve_status list_columns(view_rows *rows, table *t, const index_definition *d, calve_error *err) {
    (void)err;
    const schema *columns = &table_view(t)->schema;
    for (size_t i = 0; i < d->count; i++) {
        int at = schema_find_id(columns, d->ids[i]);
        begin_row(rows, t, d);
        if (at >= 0) view_name(rows, "column_name", columns->fields[at].name);
        view_integer(rows, "column_position", (int64_t)i + 1);
        view_text(rows, "descend", d->descending >> i & 1 ? "DESC" : "ASC");
    }
    return CALVE_OK;
}

static calve_status list_partitions(view_rows *rows, table *t, const index_definition *d, calve_error *err) {
    text_list parts;
    TRY(index_list_parts(view_session(rows), t, d, view_arena(rows), &parts, err));
    for (size_t i = 0; i < parts.count; i++) {
        begin_row(rows, t, d);
        view_name(rows, "partition_name", parts.items[i]);
        view_integer(rows, "partition_position", (int64_t)i + 1);
        view_text(rows, "status", index_part_is_usable(d, parts.items[i]) ? "USABLE" : "UNUSABLE");
    }
    return CALVE_OK;
}

static calve_status visit_indexes(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    return list_each(rows, name, list_index, err);
}

static calve_status visit_columns(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    return list_each(rows, name, list_columns, err);
}

static calve_status visit_partitions(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    return list_each(rows, name, list_partitions, err);
}

#define NAME_COLUMNS "index_name VARCHAR2, table_owner VARCHAR2, table_name VARCHAR2, "

const view_definition indexes_view = {
    "indexes",
    "owner VARCHAR2, " NAME_COLUMNS "index_type VARCHAR2, table_type VARCHAR2, uniqueness VARCHAR2, "
    "tablespace_name VARCHAR2, status VARCHAR2, partitioned VARCHAR2, generated VARCHAR2, visibility VARCHAR2, "
    "ityp_owner VARCHAR2, ityp_name VARCHAR2, parameters VARCHAR2, domidx_status VARCHAR2, domidx_opstatus VARCHAR2",
    "table_name", 1U << NAME_TABLE, .visit = visit_indexes};

const view_definition ind_columns_view = {"ind_columns",
                                          "index_owner VARCHAR2, " NAME_COLUMNS
                                          "column_name VARCHAR2, column_position BIGINT, descend VARCHAR2",
                                          "table_name", 1U << NAME_TABLE, .visit = visit_columns};

const view_definition ind_partitions_view = {"ind_partitions",
                                             "index_owner VARCHAR2, " NAME_COLUMNS
                                             "partition_name VARCHAR2, partition_position BIGINT, status VARCHAR2, "
                                             "tablespace_name VARCHAR2",
                                             "table_name", 1U << NAME_TABLE, .visit = visit_partitions};
