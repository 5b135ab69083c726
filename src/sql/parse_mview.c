/* Materialized views and their logs. */
#include "sql/grammar.h"

static const refusal REFUSALS[] = {
    {"ON COMMIT|STATEMENT", "materialized views are refreshed only ON DEMAND; call DBMS_MVIEW.REFRESH"},
    {"START|NEXT", "refreshing on a schedule is not supported; call DBMS_MVIEW.REFRESH"},
    {"ON PREBUILT", "ON PREBUILT TABLE is not supported"},
    {"NEVER REFRESH", "NEVER REFRESH is not supported; create a table"},
    {"ENABLE ON QUERY", "ON QUERY COMPUTATION is not supported"},
    {"FOR UPDATE", "a materialized view cannot be updatable"},
    {0},
};

static const char *const MEANINGLESS[] = {"ENABLE|DISABLE QUERY REWRITE", "DISABLE ON QUERY COMPUTATION",
                                          "USING NO INDEX", "USING INDEX", NULL};

static const char *const REFRESH_OPTIONS[] = {"ON DEMAND", "WITH ROWID", "WITH PRIMARY KEY",
                                              "USING ENFORCED|TRUSTED CONSTRAINTS", NULL};

static calve_status parse_refresh(parser *p, sql_mview *v) {
    size_t start = p->next;
    v->method = take(p, "COMPLETE") ? REFRESH_COMPLETE
                : take(p, "FAST")   ? REFRESH_FAST
                : take(p, "FORCE")  ? REFRESH_FORCE
                                    : REFRESH_UNSAID;
    while (take_any(p, REFRESH_OPTIONS)) {
    }
    TRY(refuse_any(p, REFUSALS));
    return p->next > start ? CALVE_OK : expected(p, 905, "COMPLETE, FAST, FORCE or ON DEMAND");
}

/* Takes nothing if there is none. */
static calve_status parse_clause(parser *p, sql_mview *v) {
    TRY(refuse_any(p, REFUSALS));
    if (take_any(p, MEANINGLESS)) return CALVE_OK;
    if (!v->method && take(p, "REFRESH")) return parse_refresh(p, v);
    if (v->action == MVIEW_ALTER) return take(p, "COMPILE") ? CALVE_OK : skip_physical(p);
    sql_layout *layout = &v->table.layout;
    if (!layout->transforms.count && layout->partitioning.method == BY_NOTHING && take(p, "PARTITION BY"))
        return parse_partition_by(p, layout);
    if (!layout->clustering.columns.count && take(p, "CLUSTERING")) return parse_clustering(p, &layout->clustering);
    v->deferred |= take(p, "BUILD DEFERRED");
    return take(p, "BUILD IMMEDIATE") ? CALVE_OK : skip_physical(p);
}

static calve_status parse_clauses(parser *p, sql_mview *v) {
    for (size_t before = 0; before != p->next;) {
        before = p->next;
        TRY(parse_clause(p, v));
    }
    return CALVE_OK;
}

static calve_status parse_definition(parser *p, sql_mview *v) {
    sql_names names = {0};
    if (next_is(p, "(")) TRY(parse_column_names(p, &names));
    for (size_t i = 0; i < names.count; i++)
        APPEND(p, v->table.columns, ((sql_column){.at = names.items[i].at, .name = names.items[i]}));
    TRY(parse_clauses(p, v));
    TRY(expect(p, "AS"));
    size_t start = p->next;
    TRY(parse_query(p, &v->table.query));
    v->query_text = place_since(p, start);
    return CALVE_OK;
}

/* Snapshots record every column of every change, so what a log is asked to record makes no difference. */
static calve_status parse_log_contents(parser *p, sql_mview *v) {
    static const char *const contents[] = {"ROWID|SEQUENCE", "PRIMARY KEY", "COMMIT SCN", "OBJECT ID", NULL};
    TRY(skip_physical(p));
    if (take(p, "WITH")) {
        do {
            bool any = take_any(p, contents);
            if (!v->logged.count && next_is(p, "("))
                TRY(parse_column_names(p, &v->logged));
            else if (!any)
                return expected(p, 905, "ROWID, SEQUENCE, PRIMARY KEY or columns in parentheses");
        } while (take(p, ","));
    }
    take(p, "INCLUDING|EXCLUDING NEW VALUES");
    if (take(p, "PURGE IMMEDIATE")) take(p, "SYNCHRONOUS|ASYNCHRONOUS");
    take(p, "FOR FAST REFRESH");
    return CALVE_OK;
}

calve_status parse_mview(parser *p, sql_mview_action action, sql_statement *s) {
    s->kind = STMT_MVIEW;
    NEW(p, s->mview);
    sql_mview *v = s->mview;
    v->action = action;
    v->log = next_is(p, "LOG ON|IF") && take(p, "LOG");
    if (v->log && action == MVIEW_ALTER)
        return unsupported(p, place_here(p), "altering a materialized view log is not supported, and never needed");
    v->conditional = take(p, action == MVIEW_CREATE ? "IF NOT EXISTS" : "IF EXISTS");
    if (v->log) TRY(expect(p, "ON"));
    TRY(parse_object(p, "a name", &v->table.name));
    p->table = v->table.name.name;
    if (v->log) return action == MVIEW_CREATE ? parse_log_contents(p, v) : CALVE_OK;
    if (action == MVIEW_DROP) return v->preserve_table = take(p, "PRESERVE TABLE"), CALVE_OK;
    return action == MVIEW_CREATE ? parse_definition(p, v) : parse_clauses(p, v);
}
