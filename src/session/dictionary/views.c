/* views.c: the list of dictionary views, and the walk over the objects that one is about. */
#include "session/external/views.h"
#include "column/declare.h"
#include "column/terms.h"
#include "session/dictionary/ledger.h"
#include "session/dictionary/rows.h"
#include "session/dictionary/statistics.h"
#include "session/external/pipeline.h"
#include "session/parts.h"
#include "session/shards/views.h"

static const view_definition *const definitions[] = {
    &tables_view,
    &tab_statistics_view,
    &tab_col_statistics_view,
    &part_col_statistics_view,
    &mviews_view,
    &mview_logs_view,
    &tab_columns_view,
    &tab_cols_view,
    &tab_comments_view,
    &col_comments_view,
    &objects_view,
    &views_view,
    &source_view,
    &directories_view,
    &credentials_view,
    &mounted_catalogs_view,
    &constraints_view,
    &cons_columns_view,
    &indexes_view,
    &ind_columns_view,
    &ind_partitions_view,
    &geom_metadata_view,
    &external_tables_view,
    &external_locations_view,
    &sequences_view,
    &load_operations_view,
    &cloud_pipelines_view,
    &cloud_pipeline_attributes_view,
    &cloud_pipeline_history_view,
    &tab_partitions_view,
    &tab_subpartitions_view,
    &shards_view,
    &shard_chunks_view,
    &part_tables_view,
    &part_key_columns_view,
    &subpart_key_columns_view,
};

typedef struct {
    const view_definition *definition;
    const char *schema;  /* NULL for all */
    const char *catalog; /* NULL for the warehouse's own */
} opened_view;

static calve_status list_names(view_rows *rows, const opened_view *view, name_kind kind, name_list *out,
                               calve_error *err) {
    session *s = view_session(rows);
    transaction *tx;
    if (kind == NAME_TABLE && !view->schema)
        return warehouse_list_catalog(session_warehouse(s), view->catalog, view_arena(rows), out, err);
    if (kind == NAME_TABLE)
        return warehouse_list_tables(session_warehouse(s), view_schema_wanted(rows), view_arena(rows), out, err);
    TRY(session_transaction(s, &tx, err));
    return transaction_list_objects(tx, name_kind_text(kind), view_schema_wanted(rows), view_arena(rows), out, err);
}

static calve_status visit_kind(view_rows *rows, const opened_view *view, name_kind kind, calve_error *err) {
    const view_definition *d = view->definition;
    name_list names;
    TRY(list_names(rows, view, kind, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        if (!text_equal(schema_catalog(names.items[i].schema), view->catalog)) continue;
        const char *owner = name_shown(schema_alone(names.items[i].schema).text, view_arena(rows));
        const char *name = name_shown(names.items[i].name, view_arena(rows));
        TRY_ALLOC(owner && name);
        TRY(progress_check(session_progress(view_session(rows)), err));
        if (view_allows(rows, "owner", owner) && view_allows(rows, d->name_column, name))
            TRY(d->visit(rows, kind, names.items[i], err));
    }
    return CALVE_OK;
}

static calve_status gather(view_rows *rows, const void *context, calve_error *err) {
    const opened_view *view = context;
    view_want_schema(rows, view->schema);
    if (view->definition->fill) return view->definition->fill(rows, err);
    for (name_kind kind = NAME_TABLE; kind <= NAME_SEQUENCE; kind++)
        if (view->definition->kinds & 1U << kind) TRY(visit_kind(rows, view, kind, err));
    return CALVE_OK;
}

static const view_definition *find_definition(const char *name, bool *own_schema) {
    *own_schema = strncmp(name, "user_", 5) == 0;
    if (ledger_view_named(name)) return ledger_view_named(name);
    if (!*own_schema && strncmp(name, "all_", 4) != 0 && strncmp(name, "dba_", 4) != 0) return NULL;
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        if (strcmp(definitions[i]->name, strchr(name, '_') + 1) == 0) return definitions[i];
    return NULL;
}

calve_status dictionary_view(session *s, const sql_object *name, arena *a, relation **out, calve_error *err) {
    bool own_schema;
    const view_definition *d = find_definition(name->name, &own_schema);
    *out = NULL;
    if (!d || (name->schema && strcmp(name->schema, d == &geom_metadata_view ? "mdsys" : "sys") != 0)) return CALVE_OK;
    schema columns;
    opened_view *view = ARENA_NEW(a, opened_view, 1);
    TRY_ALLOC(view);
    TRY(schema_parse(d->columns, a, &columns, err));
    view->definition = d;
    qualified_name own;
    TRY(session_qualify(s, &(sql_object){name->at, .catalog = name->catalog}, NULL, &own, err));
    view->catalog = schema_catalog(own.schema);
    if (own_schema && !d->keeps_owner) view->schema = own.schema;
    if (view->schema && !d->shows_owner) columns.fields++, columns.count--;
    TRY_ALLOC(*out = view_relation(s, name->name, columns, gather, view, a));
    return CALVE_OK;
}
