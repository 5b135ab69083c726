#include "session/table_relation.h"

#include "session/partitions/narrow.h"
#include "session/shards/shards.h"
#include "session/state.h"
#include "table/file_scan.h"

typedef struct {
    relation base;
    session *session;
    table *table;
    const snapshot *past; /* or NULL */
    schema visible;
    const scan_watcher *watcher;
    partition_choice choice; /* no placer for all rows */
} table_relation;

typedef struct {
    stream base;
    lease *lease;
    scan_table *own_files;
    scan_plan *plan;
    stream *stored;
    arena arena;
    relation *held;
    stream *held_rows;
    row_narrower narrower;
    bool *past_stored; /* for each worker */
} table_stream;

static calve_status new_scan(const table_relation *r, scan_table **out, calve_error *err) {
    return file_scan_table(r->table, &r->visible, r->past, session_progress(r->session), out, err);
}

calve_status table_scan_new(session *s, table *t, const schema *columns, scan_table **out, calve_error *err) {
    return file_scan_table(t, columns, NULL, session_progress(s), out, err);
}

static size_t held_count(const table_relation *r) {
    const held_part *part = r->past ? NULL : held_find(&r->session->held, r->table);
    return part ? part->count : 0;
}

static calve_status next_rows(stream *base, unsigned worker, stream_batch *b, calve_error *err) {
    table_stream *s = (table_stream *)base;
    if (!s->past_stored[worker]) {
        TRY(s->stored->next(s->stored, worker, b, err));
        if (b->rows.rows || !s->held_rows) return CALVE_OK;
        s->past_stored[worker] = true;
    }
    TRY(s->held_rows->next(s->held_rows, worker, b, err));
    b->order += UINT64_MAX - UINT32_MAX;
    return CALVE_OK;
}

static calve_status next_chosen_rows(stream *base, unsigned worker, stream_batch *b, calve_error *err) {
    for (;; arena_reset(b->faults.arena)) {
        TRY(next_rows(base, worker, b, err));
        if (!b->rows.rows) return CALVE_OK;
        TRY_ALLOC(narrower_apply(&((table_stream *)base)->narrower, &b->rows, b->faults.arena));
        if (b->rows.rows) return CALVE_OK;
    }
}

/* *mixed tells whether the relation's files or held rows include some of other partitions. */
static calve_status plan_files(const table_relation *r, scan_table *files, const relation_request *request,
                               scan_plan **out, bool *mixed, calve_error *err) {
    *mixed = r->choice.placer && r->past;
    TRY(scan_plan_new(files, request->conditions, request->nconditions, out, err));
    if (!r->choice.placer || r->past) return CALVE_OK;
    TRY(narrow_plan(r->session, r->table, &r->choice, *out, mixed, err));
    *mixed |= held_count(r) > 0;
    return CALVE_OK;
}

/* The stream gets a copy, since statements may add or undo rows while it is open. */
static calve_status open_held(const table_relation *r, relation_request request, table_stream *s, calve_error *err) {
    const held_part *part = held_find(&r->session->held, r->table);
    batch rows = {part->count, r->visible.count, ARENA_NEW(&s->arena, column, r->visible.count)};
    uint32_t *all = arena_padded(&s->arena, rows.rows, sizeof *all);
    TRY_ALLOC(rows.columns && all);
    for (size_t row = 0; row < rows.rows; row++) all[row] = (uint32_t)row;
    for (const size_t *i = request.columns; i < request.columns + request.count; i++) {
        column view;
        TRY_ALLOC(held_column(part, *i, 0, rows.rows, &s->arena, &view) &&
                  column_take(&view, all, rows.rows, &s->arena, &rows.columns[*i]));
    }
    TRY_ALLOC(s->held = relation_of_batch(r->base.name, &r->visible, &rows, &s->arena));
    return s->held->open(s->held, &request, &s->held_rows, err);
}

static calve_status start(const table_relation *r, const relation_request *request, table_stream *s, calve_error *err) {
    const scan_watcher *watcher = r->watcher && r->watcher->files ? r->watcher : NULL;
    TRY_ALLOC(s->past_stored = ARENA_NEW(&s->arena, bool, request->budget.threads));
    if (!watcher) TRY(new_scan(r, &s->own_files, err));
    bool mixed;
    TRY(plan_files(r, watcher ? watcher->files : s->own_files, request, &s->plan, &mixed, err));
    if (watcher) TRY(watcher->review(watcher->self, &s->plan, request->complete, err));
    relation_request read = *request;
    if (mixed) {
        TRY_ALLOC(narrower_start(&s->narrower, &r->choice, r->visible.count, read.columns, read.count, &s->arena));
        read.columns = s->narrower.columns, read.count = s->narrower.count;
        s->base.next = next_chosen_rows;
    }
    TRY(scan_open(s->plan, read.columns, read.count, &read.budget, &s->stored, err));
    return held_count(r) ? open_held(r, read, s, err) : CALVE_OK;
}

static void close_table(relation *r, stream *base) {
    (void)r;
    table_stream *s = (table_stream *)base;
    if (s->held_rows) s->held->close(s->held, s->held_rows);
    scan_close(s->stored);
    scan_plan_free(s->plan);
    scan_table_free(s->own_files);
    arena_free(&s->arena);
    lease_release(s->lease);
    free(s);
}

static calve_status open_table(relation *base, const relation_request *request, stream **out, calve_error *err) {
    const table_relation *r = (table_relation *)base;
    table_stream *s = malloc(sizeof *s);
    TRY_ALLOC(s);
    *s = (table_stream){.base.next = next_rows, .lease = r->session->open};
    s->lease->users++;
    if (start(r, request, s, err) != CALVE_OK) return close_table(base, &s->base), err->code;
    *out = &s->base;
    return CALVE_OK;
}

static calve_status count_rows(relation *base, uint64_t *rows, calve_error *err) {
    const table_relation *r = (table_relation *)base;
    SCOPED(scan_table_release) scan_table *files = NULL;
    SCOPED(scan_plan_release) scan_plan *all = NULL;
    TRY(new_scan(r, &files, err));
    bool mixed;
    TRY(plan_files(r, files, &(relation_request){0}, &all, &mixed, err));
    *rows = all->exact && !mixed ? all->rows + held_count(r) : RELATION_UNKNOWN_ROWS;
    return CALVE_OK;
}

static calve_status explain_table(relation *base, const relation_request *request, buffer *out, calve_error *err) {
    const table_relation *r = (table_relation *)base;
    SCOPED(scan_table_release) scan_table *files = NULL;
    SCOPED(scan_plan_release) scan_plan *chosen = NULL;
    TRY(new_scan(r, &files, err));
    TRY(plan_files(r, files, request, &chosen, &(bool){false}, err));
    TRY(scan_plan_explain(chosen, request->columns, request->count, out, err));
    if (held_count(r)) buffer_printf(out, ", %zu rows in memory", held_count(r));
    return CALVE_OK;
}

static bool no_manifest(void *context, const manifest_file *manifest) {
    (void)context, (void)manifest;
    return false;
}

static calve_status add_rows(void *total, manifest_entry *entry, calve_error *err) {
    (void)err;
    *(uint64_t *)total += (uint64_t)entry->file.rows;
    return CALVE_OK;
}

static calve_status estimate(table_relation *r, calve_error *err) {
    const snapshot *shown = r->past ? r->past : table_view(r->table)->current;
    int64_t committed = shown ? property_integer(shown->summary, "total-records", 0) : 0;
    r->base.estimated_rows = (uint64_t)MAX(committed, 0) + held_count(r);
    if (r->past || !transaction_savepoint(r->session->open->tx).files) return CALVE_OK;
    return table_walk(r->table, &(file_visitor){no_manifest, add_rows, &r->base.estimated_rows}, err);
}

static bool add_hidden_columns(const schema *visible, arena *a, schema *out) {
    *out = (schema){ARENA_NEW(a, field, visible->count + SCAN_HIDDEN_COLUMNS), visible->count + SCAN_HIDDEN_COLUMNS};
    if (!out->fields) return false;
    field *hidden = mempcpy(out->fields, visible->fields, visible->count * sizeof(field));
    hidden[SCAN_FILE_COLUMN] = (field){RELATION_FILE_COLUMN, .required = true, .type.kind = TYPE_LONG};
    hidden[SCAN_POSITION_COLUMN] = (field){RELATION_POSITION_COLUMN, .required = true, .type.kind = TYPE_LONG};
    return true;
}

calve_status table_relation_new(session *s, table *t, int64_t snapshot_id, const scan_watcher *watcher, arena *a,
                                relation **out, calve_error *err) {
    if (table_is_in_shards(t)) return shard_relation_new(s, t, a, out, err);
    const table_metadata *m = table_view(t);
    table_relation *r = ARENA_NEW(a, table_relation, 1);
    TRY_ALLOC(r);
    *r = (table_relation){.base = {.name = arena_printf(a, "%s.%s", NAME_ARGS(table_name(t))),
                                   .hidden = SCAN_HIDDEN_COLUMNS,
                                   .open = open_table,
                                   .close = close_table,
                                   .count = watcher ? NULL : count_rows,
                                   .explain = explain_table},
                          .session = s,
                          .table = t,
                          .past = snapshot_id == NO_SNAPSHOT ? NULL : metadata_snapshot(m, snapshot_id),
                          .watcher = watcher};
    if (r->past && r->past->schema_id >= 0) {
        TRY(metadata_schema(m, r->past->schema_id, a, &r->visible, err));
    } else {
        TRY_ALLOC(schema_copy(&m->schema, a, &r->visible));
    }
    TRY_ALLOC(r->base.name && add_hidden_columns(&r->visible, a, &r->base.columns));
    *out = &r->base;
    return estimate(r, err);
}

calve_status table_relation_narrow(relation *base, const partition_choice *choice, calve_error *err) {
    table_relation *r = (table_relation *)base;
    r->choice = *choice;
    if (!r->past || r->past->schema_id < 0 || r->past->schema_id == table_view(r->table)->schema_id) return CALVE_OK;
    return error_set(err, CALVE_ESQL, "%s had other columns then, so PARTITION cannot be used; use WHERE", base->name);
}
