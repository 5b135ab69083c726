#include "session/rewrite.h"

#include "session/constraints/error_log.h"
#include "table/references.h"
#include "table/row_marks.h"

typedef struct {
    run *run;
    const row_change *change;
    scan_table *scan;
    marked_file *files; /* by number */
    size_t nfiles;
    load *into;
    _Atomic uint64_t count;
    bool apart;               /* the rows that stay get a load of their own, which checks nothing */
    SQL_LIST(batch) returned; /* under LOG ERRORS, where the query may run again */
} rewriter;

/* Notes the files that may change. A DELETE of all the rows that meet the conditions need not read those files of which
 * the statistics prove as much. */
static calve_status review_files(void *self, scan_plan **chosen, bool complete, calve_error *err) {
    rewriter *w = self;
    const scan_part *parts = (*chosen)->parts;
    size_t count = (*chosen)->count, nread = 0;
    for (size_t i = 0; i < count; i++) w->nfiles = MAX(w->nfiles, parts[i].file->number + 1);
    scan_part *read = ARENA_NEW(&w->run->arena, scan_part, count);
    w->files = ARENA_NEW(&w->run->arena, marked_file, w->nfiles);
    if (!read || !w->files) return w->nfiles = 0, error_no_memory(err);
    bool drops = complete && w->change->kind == CHANGE_DELETE && !w->change->returning.columns.count;
    for (size_t i = 0; i < count; i++) {
        marked_file *f = &w->files[parts[i].file->number];
        f->file = parts[i].file, f->gone.rows = parts[i].file->rows;
        if (drops && parts[i].whole && !f->file->has_deletes) {
            atomic_store(&f->gone.marked, f->file->rows);
            w->count += f->file->rows;
        } else {
            read[nread++] = parts[i];
        }
    }
    if (nread == count) return CALVE_OK;
    scan_plan_free(*chosen);
    *chosen = NULL;
    return scan_plan_of_parts(w->scan, read, nread, chosen, err);
}

/* Marks the old rows, all those that follow each other within one word at a time. */
static calve_status mark_rows(rewriter *w, const batch *rows, calve_error *err) {
    const column *file_column = &rows->columns[CHANGE_FILE];
    const int64_t *numbers = file_column->values;
    const uint64_t *positions = rows->columns[CHANGE_POSITION].values;
    for (size_t first = 0, end; first < rows->rows; first = end) {
        end = first + 1;
        if (column_is_null(file_column, first)) continue;
        marked_file *f = &w->files[numbers[first]];
        uint64_t word = positions[first] / 64, bits = UINT64_C(1) << positions[first] % 64, last = positions[first];
        for (; end < rows->rows && !column_is_null(file_column, end) && numbers[end] == numbers[first] &&
               positions[end] / 64 == word;
             end++)
            bits |= UINT64_C(1) << positions[end] % 64, last = MAX(last, positions[end]);
        if (last >= f->file->rows)
            return error_set(err, CALVE_EDATA, "%s has more rows than the table's manifest says", f->file->location);
        bool again;
        TRY_ALLOC(marks_add(&f->gone, word, bits, &again));
        if (again || (size_t)__builtin_popcountll(bits) != end - first)
            return sql_error(w->change->at, 30926, err,
                             "a row of the table matches several rows of the source; remove the source's duplicates");
    }
    return CALVE_OK;
}

static bool leave_out_deleted(const column *deleted, arena *a, batch *values) {
    uint32_t *kept = arena_padded(a, values->rows, sizeof *kept);
    if (!kept) return false;
    size_t count = 0;
    for (size_t row = 0; row < values->rows; row++)
        if (column_is_null(deleted, row)) kept[count++] = (uint32_t)row;
    batch all = *values;
    return count == all.rows || batch_take(&all, kept, count, a, values);
}

/* An update may move a row out of the partition that the statement names, but a new row must be in it. */
static calve_status check_new_rows(const action *p, const batch *rows, const batch *values, arena *a,
                                   calve_error *err) {
    const bool *chosen = choice_rows(&p->partition, values, a);
    TRY_ALLOC(chosen);
    for (size_t row = 0; row < rows->rows; row++)
        if (!chosen[row] && column_is_null(&rows->columns[CHANGE_FILE], row))
            return sql_error(p->target_from->partition->at, 14401, err, "a new row is outside the named partition");
    return CALVE_OK;
}

/* NULL when memory runs out. */
static uint32_t *rows_without(const bool *marked, size_t rows, arena *a, size_t *count) {
    uint32_t *list = arena_padded(a, rows, sizeof *list);
    *count = 0;
    for (uint32_t row = 0; list && row < rows; row++)
        if (!marked[row]) list[(*count)++] = row;
    return list;
}

static bool keep_returned(rewriter *w, const load_verdict *verdict, const bool *bad) {
    batch flat = verdict->converted, *kept = ARENA_PUSH(&w->run->arena, w->returned.items, w->returned.count);
    size_t count;
    const uint32_t *good = rows_without(bad, flat.rows, verdict->faults.arena, &count);
    for (size_t i = 0; i < flat.count; i++)
        if (!column_flatten(&flat.columns[i], verdict->faults.arena, &flat.columns[i])) return false;
    return kept && good && batch_take(&flat, good, count, &w->run->arena, kept);
}

/* Gives the query's faults the rows and columns that they have in what is loaded: the rows at `places`. */
static bool carry_faults(const stream_batch *b, const uint32_t *places, size_t count, size_t width, fault_list *out) {
    uint32_t *loaded_as = ARENA_NEW(out->arena, uint32_t, b->rows.rows);
    if (!loaded_as) return false;
    for (uint32_t i = 0; i < count; i++) loaded_as[places[i]] = i;
    for (size_t i = 0; i < b->faults.count; i++) {
        fault f = b->faults.items[i];
        f.row = loaded_as[f.row], f.column -= CHANGE_OWN_COLUMNS;
        if (f.column < 0 || (size_t)f.column >= width) f.column = FAULT_WHOLE_ROW;
        fault_add(out, f);
    }
    return !b->faults.failed && !out->failed;
}

/* Loads the new versions, and marks those that the load has logged instead. A row whose new version could not be
 * computed is logged, whatever DELETE WHERE makes of it. */
static calve_status push_or_log(rewriter *w, const stream_batch *b, bool *logged, calve_error *err) {
    const batch *rows = &b->rows;
    arena *a = b->faults.arena;
    size_t width = target_columns(w->run->action)->count, count;
    bool *deleted = ARENA_NEW(a, bool, rows->rows);
    const bool *failed = fault_rows(&b->faults, rows->rows);
    batch values = {rows->rows, width + 1, ARENA_NEW(a, column, width + 1)};
    TRY_ALLOC(deleted && failed && values.columns);
    memcpy(values.columns, rows->columns + CHANGE_OWN_COLUMNS, width * sizeof(column));
    values.columns[width] = rows->columns[CHANGE_FILE]; /* see error_logger */
    for (size_t row = 0; w->change->has_delete_column && row < rows->rows; row++)
        deleted[row] = !failed[row] && !column_is_null(&rows->columns[rows->count - 1], row);
    const uint32_t *places = rows_without(deleted, rows->rows, a, &count);
    TRY_ALLOC(places);
    if (!count) return CALVE_OK;
    const batch all = values;
    load_verdict verdict = {.faults.arena = a};
    if (count < all.rows) TRY_ALLOC(batch_take(&all, places, count, a, &values));
    TRY_ALLOC(carry_faults(b, places, count, width, &verdict.faults));
    TRY(load_push_judged(w->into, &values, b->order, &verdict, err));
    const bool *bad = fault_rows(&verdict.faults, count);
    TRY_ALLOC(bad && (!w->change->returning.columns.count || keep_returned(w, &verdict, bad)));
    for (size_t i = 0; i < count; i++) logged[places[i]] = bad[i];
    return CALVE_OK;
}

/* A row whose new version is logged keeps its old one. */
static calve_status take_or_log(void *context, const stream_batch *b, calve_error *err) {
    rewriter *w = context;
    const batch *rows = &b->rows;
    arena *a = b->faults.arena;
    bool *logged = ARENA_NEW(a, bool, rows->rows);
    TRY_ALLOC(logged);
    TRY(push_or_log(w, b, logged, err));
    size_t count;
    batch changed;
    const uint32_t *places = rows_without(logged, rows->rows, a, &count);
    TRY_ALLOC(places &&
              batch_take(&(batch){rows->rows, CHANGE_OWN_COLUMNS, rows->columns}, places, count, a, &changed));
    w->count += count;
    return mark_rows(w, &changed, err);
}

static calve_status take_changes(void *context, const batch *rows, uint64_t order, arena *a, calve_error *err) {
    rewriter *w = context;
    const row_change *change = w->change;
    TRY(mark_rows(w, rows, err));
    w->count += rows->rows;
    batch values = {rows->rows, rows->count - CHANGE_OWN_COLUMNS - change->has_delete_column,
                    rows->columns + CHANGE_OWN_COLUMNS};
    if (change->kind == CHANGE_MERGE && w->run->action->target_from->partition)
        TRY(check_new_rows(w->run->action, rows, &values, a, err));
    if (change->has_delete_column) TRY_ALLOC(leave_out_deleted(&rows->columns[rows->count - 1], a, &values));
    if (change->kind != CHANGE_DELETE && values.rows) TRY(load_push(w->into, &values, order, a, err));
    return change->returning.columns.count ? returning_give(&change->returning, w->run, &values, a, err) : CALVE_OK;
}

static calve_status take_changes_in_turn(void *context, const batch *rows, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    return take_changes(context, rows, ((rewriter *)context)->count, &a, err);
}

static calve_status copy_staying_rows(void *context, load *into, const schema *columns, calve_error *err) {
    const rewriter *w = context;
    return marks_copy_staying(w->scan, w->files, w->nfiles, columns->count, &w->run->cx.budget, into, err);
}

static void forget_changes(rewriter *w) {
    for (size_t i = 0; i < w->nfiles; i++) marks_free(&w->files[i].gone);
    w->nfiles = w->returned.count = 0;
    w->count = 0;
}

static calve_status write_changes(void *context, load *into, const schema *columns, calve_error *err) {
    rewriter *w = context;
    const run *r = w->run;
    forget_changes(w);
    w->into = into;
    const query *q = r->action->query;
    bool in_order = w->change->returning.columns.count || load_wants_order(into);
    if (r->action->error_log) {
        TRY(query_drain_with_faults(q, &r->cx, in_order, take_or_log, w, err));
    } else {
        TRY(in_order ? query_run(q, &r->cx, take_changes_in_turn, w, err)
                     : query_drain(q, &r->cx, take_changes, w, err));
    }
    return w->apart ? CALVE_OK : copy_staying_rows(w, into, columns, err);
}

static calve_status remove_changed_files(void *context, calve_error *err) {
    rewriter *w = context;
    const action *p = w->run->action;
    write_request copy = {
        .fill = copy_staying_rows, .context = w, .unchecked = true, .keeps_strays = true, .keeps_nulls = true};
    if (w->apart) TRY(session_write(p->session, p->target, &copy, NULL, err));
    text_list gone = {0};
    for (size_t i = 0; i < w->nfiles; i++)
        if (w->files[i].gone.marked) TRY_ALLOC(text_list_add(&gone, &w->run->arena, w->files[i].file->location));
    return gone.count ? table_remove(w->run->action->target, gone.items, gone.count, err) : CALVE_OK;
}

static void rewriter_end(rewriter *w) {
    w->run->action->watcher = (scan_watcher){0};
    forget_changes(w);
    scan_table_free(w->scan);
}

/* Rows that are only copied would pass a validated constraint, but perhaps not the others. */
static calve_status decide_apart(rewriter *w, const bool *assigned, calve_error *err) {
    const action *p = w->run->action;
    constraint_list rules;
    TRY(constraints_for_change(p->target, assigned, &w->run->arena, &rules, err));
    w->apart = p->error_log;
    for (size_t i = 0; i < rules.count; i++) w->apart |= !rules.items[i].validated;
    return CALVE_OK;
}

/* ON DELETE rules follow only a statement that cannot have lost a key by changing it. */
static calve_status settle_references(const rewriter *w, savepoint start, calve_error *err) {
    const action *p = w->run->action;
    workspace space = session_workspace(p->session);
    bool changes_keys;
    TRY(references_exist(p->target, w->change->assigned, &changes_keys, err));
    if (!changes_keys && w->change->kind != CHANGE_DELETE && !w->change->has_delete_column) return CALVE_OK;
    return references_settle(&space, table_transaction(p->target), start, !changes_keys, err);
}

calve_status rewrite_changed_rows(run *r, calve_error *err) {
    action *p = r->action;
    SCOPED(rewriter_end) rewriter w = {.run = r, .change = p->details};
    const schema *returned = &w.change->returning.columns;
    TRY(session_flush(p->session, p->target, err));
    TRY(session_flush_for_keys(p->session, p->target, err));
    savepoint start = transaction_savepoint(table_transaction(p->target));
    TRY(table_scan_new(p->session, p->target, target_columns(p), &w.scan, err));
    p->watcher = (scan_watcher){w.scan, review_files, &w};
    if (returned->count) TRY(sink_begin(r->rows, returned, err));
    write_request request = {.fill = write_changes,
                             .complete = remove_changed_files,
                             .context = &w,
                             .assigned = w.change->inserts ? NULL : w.change->assigned,
                             .keeps_strays = w.change->kind == CHANGE_DELETE,
                             .keeps_nulls = true,
                             .shares_memory = query_holds_rows(p->query)};
    error_logger logger;
    if (p->error_log) TRY(error_logger_attach(r, p->error_log, &logger, &request, err));
    request.once = !request.reject_limit;
    TRY(decide_apart(&w, request.assigned, err));
    if (session_write(p->session, p->target, &request, NULL, err) != CALVE_OK) {
        if (w.change->kind == CHANGE_UPDATE && err->number == 1400) err->number = 1407;
        return err->code;
    }
    TRY(settle_references(&w, start, err));
    for (const batch *rows = w.returned.items; rows < w.returned.items + w.returned.count; rows++)
        if (rows->rows) TRY(returning_give(&w.change->returning, r, rows, &r->arena, err));
    r->count = w.count;
    return returned->count ? sink_end(r->rows, err) : CALVE_OK;
}
