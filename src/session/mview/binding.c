#include "session/mview/binding.h"

#include "column/terms.h"
#include "sql/parse.h"

#include <xxhash.h>

static void digest(int64_t *hash, span bytes) {
    *hash = (int64_t)XXH3_64bits_withSeed(bytes.data, bytes.size, (uint64_t)*hash);
}

static void digest_number(int64_t *hash, int64_t n) { digest(hash, (span){(const char *)&n, sizeof n}); }

static int64_t digest_settings(const sql_settings *s) {
    const char *const texts[] = {s->date_mask, s->timestamp_mask, s->timestamp_tz_mask};
    int64_t hash = s->zone_seconds;
    for (size_t i = 0; i < COUNT_OF(texts); i++) digest(&hash, span_of(texts[i] ? texts[i] : ""));
    digest(&hash, (span){(const char[]){s->decimal_mark, s->group_mark}, 2});
    return hash;
}

static calve_status keep_sliced_files(void *self, scan_plan **chosen, bool complete, calve_error *err) {
    (void)complete;
    const mview_source *source = self;
    SCOPED(arena_free) arena a = {0};
    scan_part *parts = ARENA_NEW(&a, scan_part, (*chosen)->count);
    TRY_ALLOC(parts);
    size_t count = 0;
    for (const scan_part *p = (*chosen)->parts; p < (*chosen)->parts + (*chosen)->count; p++)
        if (text_list_has(source->only->files, p->file->location)) parts[count++] = *p;
    scan_plan *fewer;
    TRY(scan_plan_of_parts(source->watcher.files, parts, count, &fewer, err));
    scan_plan_free(*chosen);
    *chosen = fewer;
    return CALVE_OK;
}

static calve_status open_source(relation *r, const relation_request *request, stream **out, calve_error *err) {
    const mview_source *source = (mview_source *)r;
    if (!source->only) return source->inner->open(source->inner, request, out, err);
    size_t key = 0;
    while (key < request->count && request->columns[key] != source->only->column) key++;
    if (key == request->count) return error_set(err, CALVE_ESQL, "internal error: the refresh does not read its key");
    sliced_stream *rows = malloc(sizeof *rows);
    TRY_ALLOC(rows);
    stream *all;
    if (source->inner->open(source->inner, request, &all, err) != CALVE_OK) return free(rows), err->code;
    *rows = slices_filter(source->only, all, key, true);
    *out = &rows->stream;
    return CALVE_OK;
}

static void close_source(relation *r, stream *s) {
    const mview_source *source = (mview_source *)r;
    source->inner->close(source->inner, source->only ? ((sliced_stream *)s)->input : s);
    if (source->only) free(s);
}

static calve_status add_source(mview_binding *b, table *t, arena *a, relation **out, calve_error *err) {
    mview_source *source = ARENA_NEW(&b->action->arena, mview_source, 1);
    TRY_ALLOC(source && ARENA_PUSH(&b->action->arena, b->sources, b->nsources));
    b->sources[b->nsources - 1] = source;
    *source = (mview_source){.table = t, .watcher = {.review = keep_sliced_files, .self = source}};
    TRY(table_relation_new(b->action->session, t, NO_SNAPSHOT, &source->watcher, a, &source->inner, err));
    const relation *inner = source->inner;
    source->relation = (relation){inner->name,           inner->columns,      inner->hidden,
                                  inner->estimated_rows, .open = open_source, .close = close_source};
    *out = &source->relation;
    digest(&b->definitions, span_of(table_view(t)->uuid ? table_view(t)->uuid : table_view(t)->location));
    digest_number(&b->definitions, table_view(t)->schema_id);
    return CALVE_OK;
}

static calve_status resolve_tracked(void *self, const sql_from *from, const char *view_schema, arena *a,
                                    resolved_from *out, calve_error *err) {
    mview_binding *b = self;
    session *s = b->action->session;
    named_object found = {0};
    if (from->kind == FROM_TABLE) {
        TRY(session_look_up(s, &from->table, view_schema, &found, err));
    }
    if (found.table == b->view) return sql_error(from->at, 1731, err, "a materialized view cannot read itself");
    *out = (resolved_from){0};
    if (found.table && !from->partition && from->metadata == METADATA_NONE && from->as_of.kind == AS_OF_NOW)
        return add_source(b, found.table, a, &out->relation, err);
    if (found.kind == NAME_VIEW) {
        digest(&b->definitions, span_of(found.definition));
    } else {
        TRY_ALLOC(b->untracked = arena_printf(&b->action->arena, "changes to %s are not tracked",
                                              error_quote(sql_text(from->at)).text));
    }
    return b->plain.from(b->plain.self, from, view_schema, a, out, err);
}

static calve_status resolve_function(void *self, const binder *scope, const sql_expr *e, const char *view_schema,
                                     const bound **out, calve_error *err) {
    const mview_binding *b = self;
    return b->plain.function(b->plain.self, scope, e, view_schema, out, err);
}

const char *mview_column_names(const query *q, arena *a) {
    SCOPED(buffer_free) buffer names = {0};
    terms_print_columns(query_columns(q), &names);
    return names.failed ? NULL : arena_copy(a, buffer_span(&names));
}

calve_status mview_bind(session *s, table *view, mview_binding *b, calve_error *err) {
    *b = (mview_binding){.view = view, .settings = digest_settings(session_settings(s))};
    TRY(action_new(s, NULL, &b->action, err));
    action *p = b->action;
    TRY(mview_record_read(view, &p->arena, &b->record, err));
    sql_source *source = ARENA_NEW(&p->arena, sql_source, 1);
    TRY_ALLOC(source &&
              (source->name = arena_printf(&p->arena, "materialized view %s.%s", NAME_ARGS(table_name(view)))));
    source->text = span_of(b->record.query);
    sql_query *syntax;
    TRY(sql_parse_query(source, &p->arena, &syntax, err));
    b->plain = p->names;
    p->names = (resolver){resolve_tracked, NULL, resolve_function, b};
    const char *current = s->schema;
    s->schema = table_name(view).schema;
    calve_status status = action_query(p, syntax, &p->query, err);
    s->schema = current;
    TRY(status);
    const char *columns = mview_column_names(p->query, &p->arena);
    TRY_ALLOC(columns);
    if (text_equal(columns, b->record.columns) && query_columns(p->query)->count == table_view(view)->schema.count)
        return CALVE_OK;
    return sql_error(syntax->at, 12018, err,
                     "the query no longer has the view's columns; drop the view and create it again");
}

void mview_release(mview_binding *b) {
    for (size_t i = 0; i < b->nsources; i++) scan_table_free(b->sources[i]->watcher.files);
    action_release(&b->action);
}

const char *mview_lost_track(const mview_binding *b) {
    const mview_record *r = &b->record;
    if (!r->refreshed_by) return "it has not been built yet";
    if (!text_equal(row_origin_writer(table_view(b->view)), r->written_by))
        return "another engine has changed its rows";
    if (r->definitions != b->definitions || r->nread != b->nsources)
        return "a table or a view that it reads has been redefined";
    return b->untracked;
}
