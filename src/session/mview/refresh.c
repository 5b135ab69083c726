#include "session/mview/refresh.h"

#include "base/clock.h"
#include "bind/function.h"
#include "session/partitions/choice.h"
#include "table/references.h"
#include "table/shards/sharding.h"

enum { ORA_NOT_FAST = 32314 };

static calve_status explain_volatile(const mview_binding *b, const char **obstacle, calve_error *err) {
    const bound *call = shape_find_volatile(query_bound(b->action->query));
    *obstacle = NULL;
    if (call)
        TRY_ALLOC(*obstacle = arena_printf(&b->action->arena, "%s may give another value each time",
                                           call->name ? call->name : call->function->name));
    return CALVE_OK;
}

static calve_status find_keys(const mview_binding *b, const mview_source *source, view_keys *out, calve_error *err) {
    if (table_is_in_shards(source->table)) return *out = (view_keys){.obstacle = "its rows are in shards"}, CALVE_OK;
    for (size_t i = 0; i < b->nsources; i++)
        if (b->sources[i] != source && b->sources[i]->table == source->table)
            return *out = (view_keys){.obstacle = "that table is read more than once"}, CALVE_OK;
    return shape_find_keys(query_bound(b->action->query), &source->relation, table_view(source->table),
                           &table_view(b->view)->schema, &b->action->arena, out, err);
}

calve_status mview_never_fast(const mview_binding *b, const char **obstacle, calve_error *err) {
    TRY(explain_volatile(b, obstacle, err));
    if (!*obstacle) *obstacle = b->nsources || b->untracked ? b->untracked : "it reads no table";
    if (*obstacle) return CALVE_OK;
    for (size_t i = 0; i < b->nsources; i++) {
        view_keys keys;
        TRY(find_keys(b, b->sources[i], &keys, err));
        if (keys.count) return *obstacle = NULL, CALVE_OK;
        if (!*obstacle || table_view(b->sources[i]->table)->spec->count)
            TRY_ALLOC(*obstacle =
                          arena_printf(&b->action->arena, "for %s, %s", b->sources[i]->relation.name, keys.obstacle));
    }
    return CALVE_OK;
}

typedef struct {
    mview_binding *binding;
    const char *obstacle;  /* to a fast refresh */
    mview_source *changed; /* NULL if no table has */
    slicer theirs, ours;
    workspace space;
    file_scan survivors; /* the view's files that are written anew */
    run *run;
    bool wrote;
} refresh;

static void refresh_end(refresh *r) { file_scan_close(&r->survivors); }

static calve_status slice_changes(refresh *r, int64_t since, calve_error *err) {
    action *p = r->binding->action;
    table *t = r->changed->table;
    view_keys keys;
    TRY(find_keys(r->binding, r->changed, &keys, err));
    if ((r->obstacle = keys.obstacle)) return CALVE_OK;
    calve_status status = since == NO_SNAPSHOT ? CALVE_OK : table_hold_snapshot(t, since, err);
    if (status == CALVE_ENOTFOUND) return r->obstacle = "the snapshot that the last refresh read has expired", CALVE_OK;
    TRY(status);
    for (size_t i = 0; i < keys.count && (!i || r->obstacle); i++) {
        r->theirs = (slicer){t, keys.items[i].table_column, keys.items[i], .settings = session_settings(p->session)};
        TRY(slices_since(&r->theirs, metadata_snapshot(table_view(t), since), &p->arena, &r->obstacle, err));
    }
    return CALVE_OK;
}

static calve_status plan_fast(refresh *r, calve_error *err) {
    const mview_binding *b = r->binding;
    arena *a = &b->action->arena;
    if ((r->obstacle = mview_lost_track(b))) return CALVE_OK;
    if (b->settings != b->record.settings)
        return r->obstacle = "the session's NLS settings are not those of the last refresh", CALVE_OK;
    TRY(explain_volatile(b, &r->obstacle, err));
    int64_t since = NO_SNAPSHOT;
    for (size_t i = 0; i < b->nsources && !r->obstacle; i++) {
        if (!mview_source_changed(b, i)) continue;
        if (r->changed && r->changed->table != b->sources[i]->table)
            TRY_ALLOC(r->obstacle = arena_printf(a, "both %s and %s have changed", r->changed->relation.name,
                                                 b->sources[i]->relation.name));
        r->changed = b->sources[i], since = b->record.read[i].snapshot_id;
    }
    if (r->obstacle || !r->changed) return CALVE_OK;
    TRY(slice_changes(r, since, err));
    if (r->obstacle)
        TRY_ALLOC(r->obstacle = arena_printf(a, "%s has changed, and %s", r->changed->relation.name, r->obstacle));
    return CALVE_OK;
}

/* Narrows the query to the slices, and takes out the view's files that may have rows in them. */
static calve_status clear_slices(refresh *r, calve_error *err) {
    action *p = r->binding->action;
    table *view = r->binding->view;
    mview_source *source = r->changed;
    TRY(slices_find_files(&r->theirs, &p->arena, err));
    TRY(table_scan_new(p->session, source->table, &table_view(source->table)->schema, &source->watcher.files, err));
    source->only = &r->theirs;

    r->ours = r->theirs;
    r->ours.table = view, r->ours.column = r->theirs.key.view_column;
    const field *key = &table_view(view)->schema.fields[r->ours.column];
    r->ours.key = (view_key){.keeps_order = true, .buckets = r->theirs.key.buckets};
    TRY_ALLOC(r->ours.key.function = bound_column(0, &key->type, key->name, (sql_place){0}, &p->arena));
    TRY(slices_find_files(&r->ours, &p->arena, err));
    if (!r->ours.files.count) return CALVE_OK;
    r->wrote = true;
    TRY(file_scan_plan(&r->space, (file_choice){view, &r->ours.files, false}, NULL, &r->survivors, err));
    return table_remove(view, r->ours.files.items, r->ours.files.count, err);
}

static calve_status copy_survivors(refresh *r, load *into, size_t width, calve_error *err) {
    size_t *all = ARENA_NEW(&r->run->arena, size_t, width);
    TRY_ALLOC(all);
    for (size_t i = 0; i < width; i++) all[i] = i;
    SCOPED(scan_release) stream *old = NULL;
    TRY(scan_open(r->survivors.plan, all, width, &r->space.budget, &old, err));
    sliced_stream outside = slices_filter(&r->ours, old, r->ours.column, false);
    return load_drain(into, &outside.stream, err);
}

static calve_status fill(void *context, load *into, const schema *columns, calve_error *err) {
    refresh *r = context;
    if (r->survivors.plan) TRY(copy_survivors(r, into, columns->count, err));
    return query_load(r->run->action->query, &r->run->cx, columns, NULL, into, err);
}

static calve_status write_rows(run *running, calve_error *err) {
    action *p = running->action;
    refresh *r = p->details;
    r->run = running;
    load_result result;
    write_request request = {.fill = fill, .context = r, .shares_memory = query_holds_rows(p->query)};
    TRY(session_write(p->session, r->binding->view, &request, &result, err));
    r->wrote |= result.rows_loaded > 0;
    return CALVE_OK;
}

static calve_status record(const refresh *r, sql_refresh_method done, calve_error *err) {
    const mview_binding *b = r->binding;
    mview_record now = b->record;
    now.refreshed_by = done, now.refreshed_us = clock_epoch_us();
    now.definitions = b->definitions, now.settings = b->settings;
    if (r->wrote) now.written_by = transaction_id(b->action->session->open->tx);
    TRY_ALLOC(now.read = ARENA_NEW(&b->action->arena, mview_snapshot, now.nread = b->nsources));
    for (size_t i = 0; i < b->nsources; i++)
        now.read[i] = (mview_snapshot){b->sources[i]->relation.name, mview_snapshot_of(b->sources[i]->table)};
    return mview_record_write(b->view, &now, err);
}

calve_status mview_refresh(mview_binding *b, sql_refresh_method method, calve_error *err) {
    session *s = b->action->session;
    SCOPED(refresh_end) refresh r = {.binding = b, .space = session_workspace(s)};
    if (!method) method = b->record.refreshed_by ? b->record.method : REFRESH_COMPLETE;
    if (method != REFRESH_COMPLETE) TRY(plan_fast(&r, err));
    if (r.obstacle && method == REFRESH_FAST)
        return error_numbered(err, CALVE_ESQL, ORA_NOT_FAST,
                              "%s.%s cannot be refreshed fast: %s. Refresh it with the method 'C' or '?'",
                              NAME_ARGS(table_name(b->view)), r.obstacle);
    bool complete = method == REFRESH_COMPLETE || r.obstacle, sliced = !complete && r.theirs.slices.count;
    savepoint start = transaction_savepoint(s->open->tx);
    table_refreshes(b->view);
    TRY(table_rely_on_rows(b->view, err));
    if (complete) TRY(table_truncate(b->view, err));
    if (sliced) TRY(clear_slices(&r, err));
    r.wrote |= complete;
    b->action->details = &r;
    if (complete || sliced) TRY(action_run(b->action, write_rows, NULL, NULL, err));
    TRY(references_settle(&r.space, s->open->tx, start, false, err));
    return record(&r, complete ? REFRESH_COMPLETE : REFRESH_FAST, err);
}
