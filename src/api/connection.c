/* connection.c: a connection's life, and the rows of its queries. */
#include "api/connection.h"

#include "api/values.h"
#include "column/declare.h"
#include "format/arrow/export.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct calve_rows {
    connection *connection;
    calve_rows *next, **link;
    bound_statement *statement;
    session_cursor *cursor; /* NULL after the last row or a failure */
    arena arena, given;     /* for its life; of the latest values */
    schema columns;
    batch first; /* which calve_sql has fetched */
    bool first_waits;
    calve_error failure;
    size_t users;    /* itself and its streams */
    uint64_t reader; /* the number of the one of those that has begun to read, or 0 */
    uint64_t streams;
};

enum { READER_OF_VALUES = 1 };

typedef struct {
    calve_rows *rows;
    uint64_t reader;
    calve_error failure;
} row_stream;

static calve_status take_message(void *self, message_kind kind, span line, calve_error *err) {
    buffer *to = kind == MESSAGE_OUTPUT ? &((connection *)self)->printed : &((connection *)self)->notes;
    buffer_append(to, line.data, line.size);
    buffer_byte(to, '\n');
    TRY_ALLOC(!to->failed);
    return CALVE_OK;
}

static calve_status connect_to(calve_session *owner, connection *c, calve_error *err) {
    TRY(call_open_warehouse(owner, warehouse_folder(owner->warehouse), &c->warehouse, err));
    session_options where = {.warehouse = c->warehouse,
                             .progress = &owner->progress,
                             .budget = owner->budget,
                             .schema = owner->schema,
                             .message = take_message,
                             .self = c};
    return session_open(&where, &c->session, err);
}

calve_status connection_of(calve_session *owner, connection **out, calve_error *err) {
    if ((*out = owner->connection)) return CALVE_OK;
    connection *c = malloc(sizeof *c);
    TRY_ALLOC(c);
    *c = (connection){.users = 1, .process = getpid(), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (connect_to(owner, c, err) != CALVE_OK) return connection_close(c), err->code;
    *out = owner->connection = c;
    return CALVE_OK;
}

static void let_go(connection *c) {
    if (--c->users == 0) free(c);
}

static void end_rows(calve_rows *r) {
    if (!r->statement) return;
    WITH_ACCESS(warehouse_access(r->connection->warehouse));
    session_cursor_close(r->cursor);
    r->cursor = NULL;
    bound_statement_free(&r->statement);
}

static void shut(connection *c) {
    LOCKED(&c->lock);
    for (calve_rows *r = c->rows; r; r = r->next) {
        if (r->cursor) error_fill(&r->failure, CALVE_EUSAGE, "the session was closed before these rows were read");
        end_rows(r);
    }
    if (c->session) {
        WITH_ACCESS(warehouse_access(c->warehouse));
        session_close(c->session);
    }
    warehouse_close(c->warehouse);
    c->session = NULL;
    buffer_free(&c->printed);
    buffer_free(&c->notes);
}

void connection_close(connection *c) {
    if (!c) return;
    shut(c);
    let_go(c);
}

static void free_rows(calve_rows *r) {
    end_rows(r);
    if ((*r->link = r->next)) r->next->link = r->link;
    arena_free(&r->arena);
    arena_free(&r->given);
    free(r);
}

void connection_drop_rows(calve_rows *r) {
    r->connection->users--;
    free_rows(r);
}

void calve_rows_close(calve_rows *r) {
    if (!r || r->connection->process != getpid()) return;
    connection *c = r->connection;
    pthread_mutex_lock(&c->lock);
    bool last = --r->users == 0;
    if (last) free_rows(r);
    pthread_mutex_unlock(&c->lock);
    if (last) let_go(c);
}

static calve_status start_rows(calve_rows *r, prepared *p, arena *a, calve_result *out, calve_error *err) {
    TRY(session_cursor_open(p, &r->cursor, err));
    TRY_ALLOC(schema_copy(session_cursor_columns(r->cursor), &r->arena, &r->columns));
    TRY_ALLOC(out->columns = ARENA_NEW(a, calve_result_column, out->ncolumns = r->columns.count));
    for (size_t i = 0; i < r->columns.count; i++) {
        const field *f = &r->columns.fields[i];
        SCOPED(buffer_free) buffer type = {0};
        type_declare(&f->type, &type);
        out->columns[i] = (calve_result_column){arena_strdup(a, f->name),
                                                arena_copy(a, buffer_span(&type)),
                                                api_kind_of(&f->type),
                                                f->type.precision,
                                                f->type.scale,
                                                f->required};
        TRY_ALLOC(out->columns[i].name && out->columns[i].type && !type.failed);
    }
    r->first_waits = true;
    return session_cursor_next(r->cursor, &r->first, err);
}

calve_status connection_open_rows(connection *c, bound_statement **s, arena *results, calve_result *out,
                                  calve_error *err) {
    calve_rows *r = malloc(sizeof *r);
    TRY_ALLOC(r);
    *r = (calve_rows){.connection = c, .next = c->rows, .link = &c->rows, .statement = *s, .users = 1};
    *s = NULL;
    if (r->next) r->next->link = &r->next;
    c->rows = r, c->users++;
    if (start_rows(r, r->statement->prepared, results, out, err) != CALVE_OK) return connection_drop_rows(r), err->code;
    out->rows = r;
    return CALVE_OK;
}

/* Gives the next batch away while the lock is held, since it lives in the cursor. False when memory runs out. */
typedef bool (*batch_taker)(calve_rows *r, const batch *rows, void *out);

static calve_status fetch(calve_rows *r, batch_taker take, void *out, calve_error *err) {
    WITH_ACCESS(warehouse_access(r->connection->warehouse));
    batch rows = r->first;
    if (!r->first_waits) TRY(progress_check(session_progress(r->connection->session), err));
    if (!r->first_waits) TRY(session_cursor_next(r->cursor, &rows, err));
    r->first_waits = false;
    if (!rows.rows) end_rows(r);
    TRY_ALLOC(!rows.rows || take(r, &rows, out));
    return CALVE_OK;
}

static calve_status check_process(const calve_rows *r, calve_error *err) {
    return r->connection->process == getpid() ? CALVE_OK
                                              : error_set(err, CALVE_EUSAGE, "these rows belong to another process");
}

/* A failure lasts, and there is one reader, so that no result lacks rows in silence. */
static calve_status next_batch(calve_rows *r, uint64_t reader, batch_taker take, void *out, calve_error *err) {
    connection *c = r->connection;
    TRY(check_process(r, err));
    LOCKED(&c->lock);
    if (r->reader && r->reader != reader)
        return error_set(err, CALVE_EUSAGE, "a query's rows can be read once; run it again, or keep them in a table");
    r->reader = reader;
    if (r->failure.code) return (*err = r->failure).code;
    if (!r->cursor || fetch(r, take, out, err) == CALVE_OK) return CALVE_OK;
    if (err->code == CALVE_ECANCELED) session_progress(c->session)->canceled = false;
    end_rows(r);
    return (r->failure = *err).code;
}

typedef struct {
    const calve_value *values;
    size_t rows;
} value_page;

static bool take_values(calve_rows *r, const batch *rows, void *out) {
    arena_reset(&r->given);
    calve_value *values = ARENA_NEW(&r->given, calve_value, rows->rows * rows->count);
    for (size_t i = 0; values && i < rows->count; i++) {
        column plain;
        if (!column_flatten(&rows->columns[i], &r->given, &plain) ||
            !api_column_give(&plain, rows->count, &r->given, values + i))
            return false;
    }
    *(value_page *)out = (value_page){values, rows->rows};
    return values;
}

calve_status calve_rows_next(calve_rows *r, const calve_value **values, size_t *nrows, calve_error *err) {
    value_page page = {0};
    TRY(next_batch(r, READER_OF_VALUES, take_values, &page, err));
    *values = page.values, *nrows = page.rows;
    return CALVE_OK;
}

static bool take_array(calve_rows *r, const batch *rows, void *out) {
    (void)r;
    return arrow_export_batch(rows, out);
}

static int stream_schema(struct ArrowArrayStream *s, struct ArrowSchema *out) {
    return arrow_export_schema(&((row_stream *)s->private_data)->rows->columns, out) ? 0 : ENOMEM;
}

static int stream_next(struct ArrowArrayStream *s, struct ArrowArray *out) {
    row_stream *own = s->private_data;
    *out = (struct ArrowArray){0};
    switch (next_batch(own->rows, own->reader, take_array, out, &own->failure)) {
    case CALVE_OK: return 0;
    case CALVE_ECANCELED: return ECANCELED;
    case CALVE_ENOMEM: return ENOMEM;
    case CALVE_EUSAGE:
    case CALVE_EDATA:
    case CALVE_ESQL: return EINVAL;
    default: return EIO;
    }
}

static const char *stream_error(struct ArrowArrayStream *s) {
    const calve_error *failure = &((row_stream *)s->private_data)->failure;
    return failure->code ? failure->text : NULL;
}

static void stream_release(struct ArrowArrayStream *s) {
    calve_rows_close(((row_stream *)s->private_data)->rows);
    free(s->private_data);
    s->release = NULL;
}

calve_status calve_rows_to_arrow(calve_rows *r, struct ArrowArrayStream *out, calve_error *err) {
    TRY(check_process(r, err));
    row_stream *own = malloc(sizeof *own);
    TRY_ALLOC(own);
    LOCKED(&r->connection->lock);
    r->users++;
    *own = (row_stream){.rows = r, .reader = READER_OF_VALUES + ++r->streams};
    *out = (struct ArrowArrayStream){stream_schema, stream_next, stream_error, stream_release, own};
    return CALVE_OK;
}
