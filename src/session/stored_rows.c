#include "session/stored_rows.h"

#include "base/text_list.h"
#include "base/threads.h"
#include "session/defaults.h"
#include "session/table_relation.h"
#include "table/shards/fetch.h"

/* A table's files, as a stream of its present columns. */
typedef struct {
    stream base;
    budget budget;
    const scan_plan *files;
    size_t columns_read;
    const column_defaults *defaults; /* for the others, which are new */
    const schema *columns;
    stream *scan;
} table_copy;

static calve_status next_widened(stream *base, unsigned worker, stream_batch *b, calve_error *err) {
    const table_copy *s = (table_copy *)base;
    TRY(s->scan->next(s->scan, worker, b, err));
    if (!b->rows.rows) return CALVE_OK;
    arena *a = b->faults.arena;
    batch read = b->rows;
    b->rows = (batch){read.rows, s->columns->count, ARENA_NEW(a, column, s->columns->count)};
    TRY_ALLOC(b->rows.columns);
    memcpy(b->rows.columns, read.columns, read.count * sizeof(column));
    for (size_t i = read.count; i < s->columns->count; i++)
        TRY(defaults_fill_absent(s->defaults, i, &s->columns->fields[i].type, read.rows, a, &b->rows.columns[i], err));
    return CALVE_OK;
}

static calve_status write_copy(void *context, load *into, const schema *columns, calve_error *err) {
    table_copy *c = context;
    SCOPED(arena_free) arena a = {0};
    size_t *wanted = ARENA_NEW(&a, size_t, c->columns_read);
    TRY_ALLOC(wanted);
    for (size_t i = 0; i < c->columns_read; i++) wanted[i] = i;
    SCOPED(scan_release) stream *scan = NULL;
    TRY(scan_open(c->files, wanted, c->columns_read, &c->budget, &scan, err));
    c->scan = scan, c->columns = columns;
    return load_drain(into, &c->base, err);
}

calve_status rewrite_table(session *s, table *t, const schema *before, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    SCOPED(scan_table_release) scan_table *scan = NULL;
    SCOPED(scan_plan_release) scan_plan *files = NULL;
    TRY(table_rely_on_rows(t, err));
    TRY(table_scan_new(s, t, before, &scan, err));
    TRY(scan_plan_new(scan, NULL, 0, &files, err));
    if (!files->count) return CALVE_OK;
    table_copy copy = {{.next = next_widened}, session_budget(s), files, .columns_read = before->count};
    TRY(defaults_bind(session_settings(s), t, &a, &copy.defaults, err));
    TRY(session_write(s, t,
                      &(write_request){.fill = write_copy,
                                       .context = &copy,
                                       .moves_rows = true,
                                       .unchecked = true,
                                       .keeps_strays = true,
                                       .keeps_nulls = true},
                      NULL, err));
    text_list old = {0};
    for (size_t i = 0; i < files->count; i++) TRY_ALLOC(text_list_add(&old, &a, files->parts[i].file->location));
    return table_remove(t, old.items, old.count, err);
}

typedef struct {
    workspace space;
    file_scan scan;
    column_check check;
    const void *context;
    atomic_bool failed;
} inspection;

static calve_status inspect_batches(void *context, unsigned thread, size_t worker, calve_error *err) {
    (void)thread;
    inspection *job = context;
    SCOPED(arena_free) arena a = {0};
    calve_status status = CALVE_OK;
    while (status == CALVE_OK && !job->failed) {
        batch rows;
        status = file_scan_next(&job->space, &job->scan, (unsigned)worker, &a, &rows, err);
        if (status == CALVE_OK && !rows.rows) break;
        if (status == CALVE_OK) status = job->check(job->context, rows.columns, &a, err);
    }
    if (status != CALVE_OK) job->failed = true;
    return status;
}

calve_status check_stored_values(session *s, table *t, size_t index, column_check check, const void *context,
                                 calve_error *err) {
    TRY(table_rely_on_rows(t, err));
    inspection job = {session_workspace(s), .check = check, .context = context};
    calve_status status = table_is_in_shards(t)
                              ? fetch_as_scan(&job.space, t, &index, 1, &job.scan, err)
                              : file_scan_plan(&job.space, (file_choice){.table = t}, NULL, &job.scan, err);
    if (status == CALVE_OK && job.scan.plan) status = file_scan_start(&job.space, &job.scan, &index, 1, err);
    if (status == CALVE_OK)
        status = threads_for(job.space.budget.threads, job.space.budget.threads, inspect_batches, &job, err);
    file_scan_close(&job.scan);
    return status;
}
