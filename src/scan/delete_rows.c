#include "scan/delete_rows.h"

#include "format/feed.h"
#include "scan/projection.h"

enum { BATCH_ROWS = 8192 };

calve_status delete_reserve(delete_context *cx, size_t bytes, calve_error *err) {
    size_t limit = cx->budget.buffer_bytes;
    if (bytes <= limit && atomic_fetch_add(&cx->used_bytes, bytes) <= limit - bytes) return CALVE_OK;
    return error_set(err, CALVE_ENOMEM,
                     "the deleted rows of %s do not fit the memory limit; raise --memory, or compact the table",
                     cx->table->source.name);
}

typedef struct {
    const scan_table *table;
    const delete_file *file;
    const schema *fields;
    projection projection;
} delete_reader;

static calve_status bind_fields(void *context, size_t index, input *in, arena *a, feed_binding *out, calve_error *err) {
    (void)index;
    delete_reader *r = context;
    TRY(projection_start(r->table, &r->file->file, in, a, &r->projection, err));
    for (size_t i = 0; i < r->fields->count; i++) TRY(projection_add(&r->projection, &r->fields->fields[i], err));
    *out = (feed_binding){.request = {r->projection.requested, r->projection.nrequested, 0}};
    return CALVE_OK;
}

static calve_status show_batches(const delete_reader *r, stream *feed, size_t max_bytes, delete_viewer see,
                                 void *context, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    for (uint64_t first_row = 0;; arena_reset(&a)) {
        TRY(progress_check(r->table->source.progress, err));
        stream_batch b = {.max_rows = BATCH_ROWS, .max_bytes = max_bytes, .faults.arena = &a};
        TRY(feed->next(feed, 0, &b, err));
        if (!b.rows.rows) return CALVE_OK;
        batch rows = {b.rows.rows, r->fields->count, ARENA_NEW(&a, column, r->fields->count)};
        TRY_ALLOC(rows.columns);
        TRY(projection_apply(&r->projection, &b.rows, first_row, &b.faults, rows.columns, err));
        TRY(see(context, &rows, err));
        first_row += rows.rows;
    }
}

calve_status delete_rows_read(const delete_context *cx, const delete_file *d, const schema *fields, delete_viewer see,
                              void *context, calve_error *err) {
    TRY(projection_check_format(&d->file, err));
    delete_reader reader = {.table = cx->table, .file = d, .fields = fields};
    feed_file listed = {.source = {.name = d->file.location, .info.location = d->file.location}};
    feed_plan one = {.files = &listed,
                     .count = 1,
                     .format = &parquet_format,
                     .options = {.cursor_bytes = budget_cursor_bytes(&cx->budget), .threads = 1},
                     .budget.threads = 1,
                     .immutable = true,
                     .bind = bind_fields,
                     .context = &reader};
    stream *feed;
    TRY(feed_new(&one, &feed, err));
    calve_status status = show_batches(&reader, feed, budget_batch_bytes(&cx->budget), see, context, err);
    feed_free(feed);
    return status;
}

/* A run is the end of its group, so all that follow a visited file have been visited. */
calve_status delete_runs_visit(const plan *p, run_kind kind, delete_visitor visit, void *context, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    bool *visited = ARENA_NEW(&a, bool, p->table->ndeletes);
    TRY_ALLOC(visited);
    for (size_t i = 0; i < p->about.count; i++) {
        delete_run run = part_file(&p->about.parts[i])->runs[kind];
        for (size_t at = 0; at < run.count && !visited[run.items[at].number]; at++) {
            visited[run.items[at].number] = true;
            TRY(visit(context, &run.items[at], err));
        }
    }
    return CALVE_OK;
}
