/* define.c: the layout clauses of CREATE TABLE, and changes of clustering. */
#include "session/partitions/draft.h"
#include "session/partitions/partitions.h"
#include "session/state.h"
#include "table/arrangement.h"
#include "table/retention.h"

static calve_status read_clustering(const sql_clustering *declared, const schema *columns, arena *a, arrangement *out,
                                    calve_error *err) {
    size_t count = declared->columns.count;
    out->clustering = (clustering){ARENA_NEW(a, size_t, count), count, declared->interleaved};
    out->not_on_load = count && !declared->on_load;
    out->not_on_movement = count && !declared->on_data_movement;
    TRY_ALLOC(out->clustering.columns);
    for (size_t i = 0; i < count; i++)
        TRY(find_column(columns, &declared->columns.items[i], &out->clustering.columns[i], err));
    if (arrangement_check_clustering(&out->clustering, columns, err) == CALVE_OK) return CALVE_OK;
    return sql_error(declared->at, 65400, err, "%s", err->text);
}

calve_status layout_define_scheme(const scheme *parts, sql_place at, arena *a, table_definition *definition,
                                  calve_error *err) {
    partition_spec *spec = ARENA_NEW(a, partition_spec, 1);
    property *p = ARENA_PUSH(a, definition->properties.items, definition->properties.count);
    TRY_ALLOC(spec && p);
    definition->spec = spec, p->key = SCHEME_PROPERTY;
    calve_status status = scheme_spec(parts, definition->schema, a, spec, err);
    if (status == CALVE_EUSAGE) return sql_error(at, 14135, err, "%s", err->text);
    TRY(status);
    return scheme_write(parts, definition->schema, a, &p->value, err);
}

static calve_status define_partitions(session *s, const sql_layout *layout, arena *a, table_definition *definition,
                                      calve_error *err) {
    SCOPED(draft_end) draft d = {0};
    TRY(draft_begin(&d, s, definition->schema, err));
    TRY(draft_declare(&d, layout, err));
    return layout_define_scheme(&d.scheme, layout->partitioning.at, a, definition, err);
}

calve_status layout_define(session *s, const sql_create_table *create, const table *model, arena *a,
                           table_definition *definition, calve_error *err) {
    const sql_layout *layout = &create->layout;
    arrangement rows = {0};
    if (model) {
        TRY(arrangement_read(table_view(model), a, &rows, err));
        definition->last_column_id = table_view(model)->last_column_id;
        if (!layout->transforms.count) definition->spec = table_view(model)->spec;
    }
    if (layout->clustering.columns.count) TRY(read_clustering(&layout->clustering, definition->schema, a, &rows, err));
    TRY(arrangement_define(&rows, a, definition, err));
    if (create->for_staging) TRY_ALLOC(retention_add_brief(&definition->properties, a));
    return layout->partitioning.method ? define_partitions(s, layout, a, definition, err) : CALVE_OK;
}

calve_status layout_set_clustering(table *t, const sql_clustering *declared, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    arrangement rows;
    TRY(arrangement_read(table_view(t), &a, &rows, err));
    if (rows.clustering.count && declared->columns.count)
        return sql_error(declared->at, 65407, err, "the table has a clustering already; DROP CLUSTERING first");
    TRY(read_clustering(declared, &table_view(t)->schema, &a, &rows, err));
    return arrangement_set_clustering(t, &rows, err);
}

static bool has_column(const scheme_level *level, const schema *columns, int32_t id) {
    for (size_t i = 0; i < level->count; i++)
        if (columns->fields[level->columns[i]].id == id) return true;
    return false;
}

calve_status layout_check_not_key(const table *t, const field *f, sql_place at, int number, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const table_metadata *m = table_view(t);
    scheme s;
    TRY(scheme_read(m, &a, &s, err));
    if (!has_column(&s.level, &m->schema, f->id) && !has_column(&s.sublevel, &m->schema, f->id)) return CALVE_OK;
    return sql_error(at, number, err, "the column %s must stay as it is, since it is a partition key", f->name);
}
