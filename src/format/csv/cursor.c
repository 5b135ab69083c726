/* cursor.c: turns pieces into batches, a block at a time and within it a column at a time. */
#include "format/csv/input.h"
#include "format/csv/records.h"
#include "format/csv/remarks.h"

#include <stdlib.h>

typedef struct {
    uint32_t start, end;
} extent;

struct cursor {
    const read_request *request;
    const csv_input *input;
    const read_options *options;
    csv_shape shape;
    csv_dialect dialect;
    csv_framing framing;
    const record_plan *plan; /* NULL without a layout */
    csv_piece piece;
    csv_source source;
    size_t at;          /* in the piece: the text before it is in batches */
    size_t rows_left;   /* in the piece, at most */
    size_t batch_rows;  /* the most that the latest call allowed */
    size_t batch_bytes; /* likewise */
    buffer extents;     /* of the latest batch's rows */
    size_t located;     /* an offset in the piece, and its line */
    uint64_t located_line;
    csv_block block;
    record_block records;
};

static cursor *cursor_new(void) { return calloc(1, sizeof(cursor)); }

static void cursor_free(cursor *c) {
    if (!c) return;
    csv_piece_free(&c->piece);
    csv_block_free(&c->block);
    record_block_free(&c->records);
    buffer_free(&c->extents);
    free(c);
}

static calve_status claim(cursor *c, input *common, const read_request *request, piece_info *out, calve_error *err) {
    csv_input *in = (csv_input *)common;
    c->source.text.size = c->at = c->located = 0;
    *out = (piece_info){0};
    size_t size = csv_piece_size(&in->splitter, MIN(c->batch_rows * in->row_bytes, c->batch_bytes), in->options);
    TRY(csv_piece_claim(&in->splitter, size, NULL, &c->piece, err));
    *out = (piece_info){c->piece.claimed, c->piece.number, c->piece.stored_bytes};
    c->request = request;
    c->input = in, c->options = in->options;
    c->block.trims = in->trims;
    c->shape = csv_input_shape(in, request->positions ? request->positions : common->columns.count);
    c->dialect = in->splitter.dialect;
    c->framing = in->splitter.framing;
    c->plan = in->records.layout ? &in->records : NULL;
    c->source = (csv_source){common->name, &c->dialect, c->piece.text, c->piece.line};
    c->located_line = c->piece.line;
    c->rows_left = c->piece.lines;
    return CALVE_OK;
}

/* Gives each bad row of the block a fault. Before a row that is an error the block is cut short, so that the rows
 * ahead of it are reported first. */
static calve_status check_rows(cursor *c, size_t rows_before, fault_list *faults, calve_error *err) {
    csv_block *b = &c->block;
    if (b->regular && !c->shape.trailing) return CALVE_OK;
    for (size_t row = 0; row < b->rows; row++) {
        if (csv_row_fits(b, row, c->shape)) continue;
        if (csv_check_quotes(&c->source, c->at, b, row, err) != CALVE_OK) {
            b->rows = row, b->size = b->starts[row];
            return err->code;
        }
        const char *reason = csv_row_problem(&c->source, c->at, b, row, c->shape, faults->arena);
        fault_add(faults, (fault){.row = (uint32_t)(rows_before + row), .column = FAULT_WHOLE_ROW, .reason = reason});
        csv_block_void(b, row);
    }
    return CALVE_OK;
}

static bool convert_block(cursor *c, text_builder *builders, fault_list *faults) {
    csv_block *b = &c->block;
    extent *extents = (extent *)buffer_room(&c->extents, b->rows * sizeof *extents);
    if (!extents) return false;
    uint32_t at = (uint32_t)c->at;
    for (size_t row = 0; row < b->rows; row++) extents[row] = (extent){at + b->starts[row], at + b->ends[row]};
    c->extents.size += b->rows * sizeof *extents;
    for (size_t i = 0; i < c->request->count; i++) {
        const read_column *wanted = &c->request->columns[i];
        text_cells cells = c->plan ? record_block_column(&c->records, i, builders[i].column.rows, faults)
                                   : csv_block_column(b, wanted->source);
        if (!text_append(&builders[i], &cells, &wanted->style, (int32_t)i, faults)) return false;
    }
    return !faults->failed;
}

/* The rows for the next batch: the piece's rest in equal shares, so that no small one is left over. */
static size_t plan_rows(cursor *c, size_t max_rows, size_t max_bytes) {
    size_t slot_bytes = 1;
    for (size_t i = 0; i < c->request->count; i++) slot_bytes += MAX(type_width(c->request->columns[i].type), 4);
    c->batch_rows = CLAMP(max_bytes / slot_bytes, 1, max_rows);
    c->batch_bytes = max_bytes;
    size_t rows = MAX(c->rows_left, 1), batches = (rows + c->batch_rows - 1) / c->batch_rows;
    return (rows + batches - 1) / batches;
}

/* Whether the piece has nothing more than empty rows from this offset on. */
static bool only_blanks_from(const cursor *c, size_t at) {
    for (span text = c->source.text; at < text.size; at++)
        if ((uint8_t)text.data[at] > ' ' && !memchr(c->dialect.delimiter, text.data[at], c->dialect.delimiter_size))
            return false;
    return true;
}

/* Under text, a last row that starts with Total may as well be data. */
static calve_status drop_totals(cursor *c, calve_error *err) {
    csv_block *b = &c->block;
    size_t dropped = csv_input_drop_totals(c->input, b), label;
    csv_count_skipped(c->options, dropped);
    if (c->options->totals != TOTALS_DETECT) return CALVE_OK;
    if (dropped && c->options->totals_found) *c->options->totals_found = true;
    if (!c->piece.last || !b->rows || (b->rows < 3 && !c->at && !c->piece.number) ||
        !csv_row_is_total(b, b->rows - 1, &label) || !only_blanks_from(c, c->at + b->ends[b->rows - 1]))
        return CALVE_OK;
    return error_set(err, CALVE_EDATA,
                     "%s line %llu: the last row looks like a total; give --skip-totals to leave it out, or "
                     "--keep-totals if it is data",
                     c->source.name, (unsigned long long)csv_line_at(&c->source, c->at + b->starts[b->rows - 1]));
}

/* After a failure the block holds the rows that come before it. */
static calve_status read_block(cursor *c, size_t rows_before, size_t max_rows, fault_list *faults, calve_error *err) {
    csv_block *b = &c->block;
    if (c->plan) {
        c->records.job = (record_job){c->plan, c->request, &c->source, b};
        return record_block_read(&c->records, c->at, rows_before, max_rows, faults, err);
    }
    span rest = {c->source.text.data + c->at, c->source.text.size - c->at};
    calve_status status = csv_block_read(b, &c->dialect, rest, max_rows, c->shape.columns + c->shape.trailing)
                              ? csv_check_block(&c->source, c->at, b, err)
                              : error_no_memory(err);
    if (status != CALVE_OK) return b->rows = b->size = 0, status;
    if (c->options->skips_empty_rows) csv_count_skipped(c->options, csv_block_drop_empty(b, 0));
    if (drop_totals(c, err) != CALVE_OK) return b->rows = b->size = 0, err->code;
    return check_rows(c, rows_before, faults, err);
}

static calve_status fill(cursor *c, size_t max_rows, size_t max_bytes, text_builder *builders, size_t *rows,
                         fault_list *faults, calve_error *err) {
    csv_block *b = &c->block;
    span text = c->source.text;
    for (size_t from = c->at; c->at < text.size && *rows < max_rows && (!*rows || c->at - from < max_bytes);) {
        calve_status status = read_block(c, *rows, max_rows - *rows, faults, err);
        if (status == CALVE_ENOMEM) return status;
        if (b->rows) TRY_ALLOC(convert_block(c, builders, faults));
        *rows += b->rows, c->at += b->size;
        if (status != CALVE_OK) return *rows ? CALVE_OK : status;
    }
    return CALVE_OK;
}

static calve_status next(cursor *c, size_t max_rows, size_t max_bytes, batch *out, fault_list *faults,
                         calve_error *err) {
    *out = (batch){0};
    buffer_clear(&c->extents);
    if (c->at == c->source.text.size) return CALVE_OK;
    size_t count = c->request->count, planned = plan_rows(c, max_rows, max_bytes), rows = 0;
    text_builder *builders = ARENA_NEW(faults->arena, text_builder, count);
    column *columns = ARENA_NEW(faults->arena, column, count);
    TRY_ALLOC(builders && columns);
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(text_begin(&builders[i], c->request->columns[i].type, planned, faults->arena));
    TRY(fill(c, planned, max_bytes, builders, &rows, faults, err));
    c->rows_left -= MIN(rows, c->rows_left);
    for (size_t i = 0; i < count; i++) columns[i] = builders[i].column;
    *out = (batch){rows, count, columns};
    return CALVE_OK;
}

static calve_status locate(cursor *c, size_t row, row_origin *out, calve_error *err) {
    (void)err;
    extent e = ((const extent *)c->extents.data)[row];
    const char *text = c->source.text.data;
    size_t low = MIN(c->located, e.start), high = MAX(c->located, e.start);
    size_t lines = csv_count_lines(&c->dialect, &c->framing, (span){text + low, high - low});
    c->located_line = e.start < c->located ? c->located_line - lines : c->located_line + lines;
    c->located = e.start;
    *out = (row_origin){c->located_line, {text + e.start, e.end - e.start}};
    return CALVE_OK;
}

const input_format csv_format = {
    .name = "csv",
    .open = csv_open,
    .close = csv_close,
    .sample = csv_sample,
    .cursor_new = cursor_new,
    .cursor_free = cursor_free,
    .claim = claim,
    .next = next,
    .locate = locate,
    .confine = csv_confine,
    .skim = csv_skim,
};

const input_format record_format = {
    .name = "csv",
    .open = csv_open_unread,
    .close = csv_close,
    .cursor_new = cursor_new,
    .cursor_free = cursor_free,
    .claim = claim,
    .next = next,
    .locate = locate,
};
