/* export.c: rows on their way out, as a file or as a map. */
#include "session/export/export.h"
#include "api/handle.h"
#include "column/geometry.h"
#include "session/export/map.h"
#include "session/work.h"
#include "sql/parse.h"

enum { DEFAULT_MAP_WIDTH = 100, DEFAULT_MAP_HEIGHT = 50, MOST_MAP_CELLS_ALONG = 4096 };

/* SELECT one item FROM a table. It must not move. */
typedef struct {
    sql_source source;
    sql_name column;
    sql_expr expr;
    sql_select_item item;
    sql_from from, *list;
    sql_select select;
    sql_query query;
    sql_statement statement;
} table_select;

/* The item starts as a star. */
static calve_status select_table(calve_session *owner, const char *text, table_select *t, calve_error *err) {
    qualified_name name;
    TRY(call_table_name(owner, text, &name, err));
    sql_place at = {&t->source, 0, (uint32_t)strlen(text)};
    sql_object object = name_in_full(name, at);
    if (!strchr(text, '.')) object.schema = NULL;
    if (!strchr(text, '@')) object.catalog = NULL;
    *t = (table_select){.source = {.text = span_of(text)},
                        .expr = {.at = at, .kind = EXPR_STAR},
                        .item = {.expr = &t->expr},
                        .from = {at, FROM_TABLE, .table = object},
                        .list = &t->from,
                        .select = {at, .items = {&t->item, 1}, .from = {&t->list, 1}},
                        .query = {at, QUERY_SELECT, .select = &t->select},
                        .statement = {.at = at, .kind = STMT_SELECT, .select.query = &t->query}};
    return CALVE_OK;
}

static void end_session(session **s) { session_close(*s); }

static calve_status begin_session(calve_session *owner, session **out, calve_error *err) {
    session_options where = {
        .warehouse = owner->warehouse, .progress = &owner->progress, .budget = owner->budget, .schema = owner->schema};
    return session_open(&where, out, err);
}

/* A missing table is reported as the other calls report it. */
static calve_status find_columns(session *s, const table_select *t, arena *a, schema *out, calve_error *err) {
    prepared *p;
    const schema *columns;
    TRY(prepared_new(s, &t->statement, NULL, &p, err));
    calve_status status = prepared_columns(p, &columns, err);
    if (status == CALVE_OK && !schema_copy(columns, a, out)) status = error_no_memory(err);
    prepared_free(p);
    if (status != CALVE_ESQL || err->number != 942) return status;
    return error_set(err, CALVE_ENOTFOUND, "the table %.*s does not exist", SPAN_ARGS(t->source.text));
}

static calve_status export_rows(calve_session *owner, const calve_export_options *o, calve_export_report *out,
                                calve_error *err) {
    if (!o->table == !o->query || !o->to == !o->write)
        return error_set(err, CALVE_EUSAGE, "an export needs one source and one destination");
    SCOPED(end_session) session *s = NULL;
    TRY(begin_session(owner, &s, err));
    table_select t;
    sql_statement *select = &t.statement;
    if (o->table) {
        TRY(select_table(owner, o->table, &t, err));
        TRY(find_columns(s, &t, &owner->results, &(schema){0}, err));
    } else {
        t.source = (sql_source){.text = span_of(o->query)};
        TRY(sql_parse_statement(&t.source, &owner->results, &select, err));
        if (select->kind != STMT_SELECT)
            return error_set(err, CALVE_EUSAGE, "only a table or a SELECT can be exported");
    }
    return export_run(s, select, o, out, err);
}

calve_status calve_export(calve_session *owner, const calve_export_options *options, calve_export_report *out,
                          calve_error *err) {
    call_begin(owner);
    return call_end(owner, export_rows(owner, options, out, err));
}

static calve_status map_rows(calve_session *owner, const char *table_name, calve_map_options o, calve_map *out,
                             calve_error *err) {
    o.width = o.width ? MIN(o.width, MOST_MAP_CELLS_ALONG) : DEFAULT_MAP_WIDTH;
    o.height = o.height ? MIN(o.height, MOST_MAP_CELLS_ALONG) : DEFAULT_MAP_HEIGHT;
    SCOPED(end_session) session *s = NULL;
    table_select t;
    schema columns;
    TRY(begin_session(owner, &s, err));
    TRY(select_table(owner, table_name, &t, err));
    TRY(find_columns(s, &t, &owner->results, &columns, err));
    const field *f = columns.fields;
    while (f < columns.fields + columns.count && !f->type.geometry) f++;
    if (f == columns.fields + columns.count)
        return error_set(
            err, CALVE_EUSAGE,
            "%s has no SDO_GEOMETRY column to draw; calve load --point makes one from longitude and latitude",
            table_name);
    if (f->type.srid == SRID_IN_VALUE)
        return error_set(err, CALVE_EUSAGE, "the column %s has a computed SRID; give it a constant one", f->name);
    t.column = (sql_name){t.expr.at, f->name};
    t.expr.kind = EXPR_NAME, t.expr.path = (sql_names){&t.column, 1};
    *out = (calve_map){.column = f->name, .srid = f->type.srid, .geodetic = srid_is_geodetic(f->type.srid)};
    return map_count(s, &t.statement, &o, &owner->results, out, err);
}

calve_status calve_inspect_map(calve_session *owner, const char *table_name, const calve_map_options *options,
                               calve_map *out, calve_error *err) {
    call_begin(owner);
    return call_end(owner, map_rows(owner, table_name, *options, out, err));
}
