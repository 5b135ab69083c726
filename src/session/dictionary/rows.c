#include "session/dictionary/rows.h"

#include "column/terms.h"

#include <assert.h>
#include <stdlib.h>

typedef struct {
    relation base;
    session *session;
    view_gatherer gather;
    const void *context;
} gathered_relation;

struct view_rows {
    stream base;
    const gathered_relation *view;
    relation_request request;
    const char *schema_wanted;
    arena arena;
    buffer cells;
    bool failed;
    relation *gathered;
    stream *inner;
};

session *view_session(const view_rows *rows) { return rows->view->session; }
arena *view_arena(view_rows *rows) { return &rows->arena; }
const char *view_schema_wanted(const view_rows *rows) { return rows->schema_wanted; }
void view_want_schema(view_rows *rows, const char *schema_name) { rows->schema_wanted = schema_name; }

static bool is_wanted(const view_rows *rows, span name) {
    for (size_t i = 0; i < rows->request.count; i++)
        if (span_equal(span_of(rows->view->base.columns.fields[rows->request.columns[i]].name), name)) return true;
    return false;
}

bool view_wants(const view_rows *rows, const char *columns) {
    for (size_t size; *columns; columns += size + (columns[size] == ' '))
        if (is_wanted(rows, (span){columns, size = strcspn(columns, " ")})) return true;
    return false;
}

static bool meets(const scan_condition *c, span text) {
    if (c->kind == CONDITION_RANGE)
        return (c->lower.null || span_compare(text, c->lower.bytes) >= 0) &&
               (c->upper.null || span_compare(text, c->upper.bytes) <= 0);
    for (size_t i = 0; c->kind == CONDITION_IN && i < c->count; i++)
        if (span_equal(text, c->values[i].bytes)) return true;
    return false;
}

bool view_allows(const view_rows *rows, const char *column_name, const char *text) {
    int index = schema_find(&rows->view->base.columns, column_name);
    for (size_t i = 0; i < rows->request.nconditions; i++) {
        const scan_condition *c = &rows->request.conditions[i];
        if ((int)c->column == index && !meets(c, span_of(text))) return false;
    }
    return true;
}

void view_value(view_rows *rows, const char *column_name, value v) {
    const schema *columns = &rows->view->base.columns;
    int index = schema_find(columns, column_name);
    assert(index >= 0);
    rows->failed |= rows->cells.failed || !value_keep(&columns->fields[index].type, &v, &rows->arena);
    if (!rows->failed)
        memcpy(rows->cells.data + rows->cells.size - (columns->count - (size_t)index) * sizeof v, &v, sizeof v);
}

void view_row(view_rows *rows, const char *owner) {
    const schema *columns = &rows->view->base.columns;
    for (size_t i = 0; i < columns->count; i++) buffer_append(&rows->cells, &(value){.null = true}, sizeof(value));
    const char *first = columns->fields[0].name;
    if (owner && strstr(first, "owner")) view_name(rows, first, owner); /* USER_x may have left it out */
}

void view_span(view_rows *rows, const char *column_name, span text) {
    if (text.size) view_value(rows, column_name, (value){.bytes = text});
}

void view_text(view_rows *rows, const char *column_name, const char *text) {
    if (text) view_span(rows, column_name, span_of(text));
}

void view_name(view_rows *rows, const char *column_name, const char *name) {
    const char *shown = name ? name_shown(schema_alone(name).text, &rows->arena) : NULL;
    rows->failed |= name && !shown;
    view_text(rows, column_name, shown);
}

void view_integer(view_rows *rows, const char *column_name, int64_t n) {
    view_value(rows, column_name, (value){.integer = n});
}

static calve_status next_rows(stream *s, unsigned worker, stream_batch *b, calve_error *err) {
    stream *inner = ((view_rows *)s)->inner;
    return inner->next(inner, worker, b, err);
}

static void close_view(relation *r, stream *s) {
    (void)r;
    view_rows *rows = (view_rows *)s;
    if (rows->inner) rows->gathered->close(rows->gathered, rows->inner);
    buffer_free(&rows->cells);
    arena_free(&rows->arena);
    free(rows);
}

static calve_status gather(view_rows *rows, calve_error *err) {
    const relation *r = &rows->view->base;
    TRY(rows->view->gather(rows, rows->view->context, err));
    TRY_ALLOC(!rows->failed && !rows->cells.failed);
    size_t count = rows->cells.size / sizeof(value) / r->columns.count;
    TRY_ALLOC(rows->gathered =
                  relation_of_values(r->name, &r->columns, (const value *)rows->cells.data, count, &rows->arena));
    buffer_free(&rows->cells);
    return rows->gathered->open(rows->gathered, &rows->request, &rows->inner, err);
}

static calve_status open_view(relation *r, const relation_request *request, stream **out, calve_error *err) {
    view_rows *rows = malloc(sizeof *rows);
    TRY_ALLOC(rows);
    *rows = (view_rows){.base.next = next_rows, .view = (const gathered_relation *)r, .request = *request};
    if (gather(rows, err) != CALVE_OK) return close_view(r, &rows->base), err->code;
    *out = &rows->base;
    return CALVE_OK;
}

relation *view_relation(session *s, const char *name, schema columns, view_gatherer gatherer, const void *context,
                        arena *a) {
    gathered_relation *r = ARENA_NEW(a, gathered_relation, 1);
    if (!r) return NULL;
    *r = (gathered_relation){
        {.name = name, .columns = columns, .open = open_view, .close = close_view}, s, gatherer, context};
    return &r->base;
}
