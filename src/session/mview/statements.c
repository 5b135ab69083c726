/* statements.c: CREATE, ALTER and DROP of materialized views and their logs. */
#include "session/constraints/constraints.h"
#include "session/ddl.h"
#include "session/mview/refresh.h"

static calve_status create_table_of(session *s, const sql_mview *v, qualified_name name, arena *a, const char **columns,
                                    calve_error *err) {
    SCOPED(action_release) action *p = NULL;
    TRY(action_new(s, NULL, &p, err));
    TRY(action_query(p, v->table.query, &p->query, err));
    TRY_ALLOC(*columns = mview_column_names(p->query, a));
    sql_create_table create = v->table;
    create.name = name_in_full(name, create.name.at), create.without_rows = true;
    return run_create_table(s, &create, &(uint64_t){0}, err);
}

static calve_status create_view(session *s, const sql_mview *v, const named_object *found, calve_error *err) {
    if (v->conditional && table_is_mview(found->table)) return CALVE_OK;
    if (v->table.query->for_update) return unsupported(v->query_text, "FOR UPDATE in a materialized view is", err);
    SCOPED(arena_free) arena a = {0};
    mview_record record = {arena_copy(&a, sql_text(v->query_text)), .method = v->method ? v->method : REFRESH_FORCE,
                           .deferred = v->deferred};
    TRY_ALLOC(record.query);
    const char *current = s->schema;
    s->schema = found->name.schema;
    calve_status status = create_table_of(s, v, found->name, &a, &record.columns, err);
    s->schema = current;
    TRY(status);
    table *view;
    TRY(session_find_table(s, &v->table.name, &view, err));
    return mview_record_write(view, &record, err);
}

static calve_status check_and_build(session *s, const sql_mview *v, bool build, calve_error *err) {
    table *view;
    SCOPED(mview_release) mview_binding b = {0};
    TRY(session_find_table(s, &v->table.name, &view, err));
    TRY(mview_bind(s, view, &b, err));
    const char *obstacle = NULL;
    if (v->method == REFRESH_FAST) TRY(mview_never_fast(&b, &obstacle, err));
    if (obstacle)
        return sql_error(v->table.name.at, 12015, err, "this view could never be refreshed fast: %s. Use REFRESH FORCE",
                         obstacle);
    return build ? mview_refresh(&b, REFRESH_COMPLETE, err) : CALVE_OK;
}

static calve_status alter_view(session *s, const sql_mview *v, table *view, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    mview_record record;
    TRY(check_and_build(s, v, false, err));
    TRY(mview_record_read(view, &a, &record, err));
    record.method = v->method;
    return v->method ? mview_record_write(view, &record, err) : CALVE_OK;
}

static calve_status run_log(const sql_mview *v, const named_object *found, calve_error *err) {
    if (!found->table) return refuse_as_table(found, v->table.name.at, err);
    const table_metadata *m = table_view(found->table);
    bool create = v->action == MVIEW_CREATE, exists = property_find(m->properties, VIEW_LOG_PROPERTY);
    for (size_t i = 0, index; i < v->logged.count; i++) TRY(find_column(&m->schema, &v->logged.items[i], &index, err));
    if (create != exists) return table_set_property(found->table, VIEW_LOG_PROPERTY, create ? "true" : NULL, err);
    if (v->conditional) return CALVE_OK;
    return sql_error(v->table.name.at, exists ? 12000 : 12002, err, "%s.%s has %s", NAME_ARGS(found->name),
                     exists ? "a materialized view log already" : "no materialized view log");
}

calve_status run_mview(session *s, const sql_mview *v, calve_error *err) {
    named_object found;
    TRY(session_look_up(s, &v->table.name, NULL, &found, err));
    if (v->log) return run_log(v, &found, err);
    if (v->action == MVIEW_CREATE) {
        TRY(create_view(s, v, &found, err));
        return found.table ? CALVE_OK : check_and_build(s, v, !v->deferred, err);
    }
    if (v->conditional && found.kind == NAME_FREE) return CALVE_OK;
    if (!table_is_mview(found.table))
        return sql_error(v->table.name.at, 12003, err, "there is no materialized view %s.%s", NAME_ARGS(found.name));
    if (v->action == MVIEW_ALTER) return alter_view(s, v, found.table, err);
    if (v->preserve_table) return table_set_property(found.table, MVIEW_PROPERTY, NULL, err);
    TRY(constraints_drop_table(found.table, false, v->table.name.at, err));
    return table_drop(found.table, true, err);
}
