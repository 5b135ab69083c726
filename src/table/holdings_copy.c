/* holdings_copy.c: rows from some files of one table into new files of another, unaltered or not at all. */
#include "column/cast.h"
#include "column/declare.h"
#include "table/append.h"
#include "table/holdings.h"

typedef struct {
    stream stream;
    stream *scan;
    qualified_name from, to;
    const schema *columns; /* of the receiver */
} copying;

static calve_status refuse_value(const copying *c, const column *values, size_t row, const field *f, calve_error *err) {
    enum { ORA_COLUMN_MISMATCH = 14097 };
    SCOPED(buffer_free) buffer text = {0};
    print_cell(values, row, &text);
    return error_numbered(
        err, CALVE_EDATA, ORA_COLUMN_MISMATCH, "column %s: %s in %s.%s would not survive as %s in %s.%s", f->name,
        error_quote(buffer_span(&text)).text, NAME_ARGS(c->from), type_name(&f->type).text, NAME_ARGS(c->to));
}

/* A value survives if it comes back the same. */
static calve_status convert(const copying *c, column *values, const field *f, arena *a, calve_error *err) {
    fault_list ignored = {.arena = a};
    datatype plain = *values->type;
    plain.padded = plain.empty_is_null = false;
    column there, back;
    TRY_ALLOC(cast_column(values, &f->type, NULL, 0, &ignored, a, &there) &&
              cast_column(&there, &plain, NULL, 0, &ignored, a, &back));
    for (size_t row = 0; row < values->rows; row++) {
        value before = column_value(values, row), after = column_value(&back, row);
        if (value_compare(values->type, &before, &after) != 0) return refuse_value(c, values, row, f, err);
    }
    *values = there;
    return CALVE_OK;
}

static calve_status next_converted(stream *s, unsigned worker, stream_batch *b, calve_error *err) {
    const copying *c = (const copying *)s;
    TRY(c->scan->next(c->scan, worker, b, err));
    column *columns = b->rows.rows ? ARENA_NEW(b->faults.arena, column, c->columns->count) : NULL;
    TRY_ALLOC(columns || !b->rows.rows);
    for (size_t i = 0; columns && i < c->columns->count; i++) {
        const field *f = &c->columns->fields[i];
        columns[i] = b->rows.columns[i];
        if (!type_equal(columns[i].type, &f->type)) TRY(convert(c, &columns[i], f, b->faults.arena, err));
    }
    b->rows.columns = columns;
    return CALVE_OK;
}

calve_status holdings_copy(const workspace *space, transaction *tx, table *from, holdings files, table *to,
                           stray_rule strays, arena *a, text_list *written, calve_error *err) {
    if (files.count == 0) return CALVE_OK;
    size_t count = table_view(from)->schema.count, *all = columns_up_to(count, a);
    text_list locations;
    TRY_ALLOC(all && holdings_locations(files, a, &locations));
    SCOPED(file_scan_close) file_scan scan = {0};
    TRY(file_scan_plan(space, (file_choice){from, &locations, false}, NULL, &scan, err));
    TRY(file_scan_start(space, &scan, all, count, err));

    SCOPED(append_release) append *into = NULL;
    append_options options = {space->budget,
                              space->spill_folder,
                              space->progress,
                              .unchecked = true,
                              .keeps_strays = strays == STRAYS_KEPT,
                              .moves_rows = true};
    TRY(append_open(tx, to, &options, &into, err));
    copying rows = {{.next = next_converted}, scan.rows, table_name(from), table_name(to), append_schema(into)};
    load_result result;
    TRY(load_drain(append_load(into), &rows.stream, err));
    TRY(append_finish(into, &result, err));
    for (size_t i = 0; written && i < result.nfiles; i++)
        TRY_ALLOC(text_list_add(written, a, result.files[i].location));
    return CALVE_OK;
}
