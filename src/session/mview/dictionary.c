/* dictionary.c: USER_MVIEWS and USER_MVIEW_LOGS. */
#include "base/calendar.h"
#include "session/dictionary/view.h"
#include "session/mview/binding.h"

static calve_status find_staleness(session *s, table *view, const char **out, calve_error *err) {
    SCOPED(mview_release) mview_binding b = {0};
    calve_status status = mview_bind(s, view, &b, err);
    if (status != CALVE_OK) return *out = "NEEDS_COMPILE", status == CALVE_ESQL ? CALVE_OK : status;
    const char *lost = mview_lost_track(&b);
    *out = !b.record.refreshed_by ? "UNUSABLE" : !lost ? "FRESH" : lost == b.untracked ? "UNKNOWN" : "STALE";
    for (size_t i = 0; lost == b.untracked && b.record.refreshed_by && i < b.nsources; i++)
        if (mview_source_changed(&b, i)) *out = "STALE";
    return CALVE_OK;
}

static calve_status visit_view(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    named_object found;
    mview_record r;
    const char *staleness = NULL;
    TRY(session_find(view_session(rows), name, &found, err));
    TRY(mview_record_read(found.table, view_arena(rows), &r, err));
    if (!r.query) return CALVE_OK;
    if (view_wants(rows, "staleness")) TRY(find_staleness(view_session(rows), found.table, &staleness, err));
    view_row(rows, name.schema);
    view_name(rows, "mview_name", name.name);
    view_name(rows, "container_name", name.name);
    view_text(rows, "query", r.query);
    view_text(rows, "rewrite_enabled", "N");
    view_text(rows, "refresh_mode", "DEMAND");
    view_text(rows, "refresh_method", mview_method_name(r.method));
    view_text(rows, "build_mode", r.deferred ? "DEFERRED" : "IMMEDIATE");
    view_text(rows, "last_refresh_type", r.refreshed_by ? mview_method_name(r.refreshed_by) : "NA");
    if (r.refreshed_by) view_integer(rows, "last_refresh_date", r.refreshed_us - r.refreshed_us % US_PER_SECOND);
    view_text(rows, "staleness", staleness);
    return CALVE_OK;
}

const view_definition mviews_view = {
    "mviews",
    "owner VARCHAR2, mview_name VARCHAR2, container_name VARCHAR2, query VARCHAR2, rewrite_enabled VARCHAR2, "
    "refresh_mode VARCHAR2, refresh_method VARCHAR2, build_mode VARCHAR2, last_refresh_type VARCHAR2, "
    "last_refresh_date TIMESTAMP(0), staleness VARCHAR2",
    "mview_name", 1U << NAME_TABLE, .visit = visit_view};

static calve_status visit_log(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    named_object found;
    TRY(session_find(view_session(rows), name, &found, err));
    if (!found.table || !property_find(table_view(found.table)->properties, VIEW_LOG_PROPERTY)) return CALVE_OK;
    view_row(rows, name.schema);
    view_name(rows, "log_owner", name.schema);
    view_name(rows, "master", name.name);
    return CALVE_OK;
}

const view_definition mview_logs_view = {"mview_logs",
                                         "owner VARCHAR2, log_owner VARCHAR2, master VARCHAR2, log_table VARCHAR2",
                                         "master", 1U << NAME_TABLE, .visit = visit_log};
