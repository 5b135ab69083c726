#include "format/csv/input.h"

#include "format/csv/delimiter.h"
#include "format/csv/evidence.h"
#include "format/csv/header.h"
#include "format/text_sniff.h"

#include <stdlib.h>

enum {
    HEAD_BYTES = 64 * KIB,
    ENOUGH_ROWS = 16, /* to guess from, unless they take more than ENOUGH_BYTES */
    ENOUGH_BYTES = 256 * KIB,
    SAMPLE_ROWS = 2048,
    SAMPLE_BYTES = 4 * MIB,
};

static csv_source head_source(const csv_input *in) {
    const csv_splitter *s = &in->splitter;
    return (csv_source){s->name, &s->dialect, csv_head(s), s->line};
}

/* Reads up to the first byte that is not part of a byte-order mark or a blank line. */
static calve_status find_start(csv_input *in, calve_error *err) {
    csv_splitter *s = &in->splitter;
    TRY(csv_head_extend(s, HEAD_BYTES, err));
    if (text_refuse_binary(csv_head(s), err) != CALVE_OK) return error_wrap(err, "%s", s->name);
    csv_head_drop(s, text_mark_size(csv_head(s)));
    for (;;) {
        span head = csv_head(s);
        size_t blank = 0;
        while (blank < head.size && (head.data[blank] == '\n' || head.data[blank] == '\r')) blank++;
        csv_head_drop(s, blank);
        if (blank < head.size || s->head_is_all) return CALVE_OK;
        TRY(csv_head_extend(s, HEAD_BYTES, err));
    }
}

/* Leaves at least one row in the block. `*guess` is the delimiter's spelling if it was guessed. */
static calve_status read_first_rows(csv_input *in, csv_block *b, const char **guess, calve_error *err) {
    csv_splitter *s = &in->splitter;
    if (!in->options->delimiter && text_looks_like_json(csv_head(s)))
        return error_set(err, CALVE_EDATA,
                         "%s: the file is JSON, which Calve does not load; if it is delimited text, give --delimiter",
                         s->name);
    for (;;) {
        span head = csv_head(s);
        bool wants_more = false;
        if (!in->options->delimiter)
            TRY_ALLOC(csv_delimiter_guess(head, in->options->expected, b, &s->dialect, guess, &wants_more));
        TRY_ALLOC(csv_block_read(b, &s->dialect, head, CSV_GUESS_ROWS, 1));
        wants_more |= b->outcome == CSV_UNFINISHED || (b->rows < ENOUGH_ROWS && head.size < ENOUGH_BYTES);
        if (!wants_more || s->head_is_all || head.size > CSV_MAX_RECORD_BYTES) break;
        TRY(csv_head_extend(s, head.size + HEAD_BYTES, err));
    }
    csv_source from = head_source(in);
    TRY(csv_check_block(&from, 0, b, err));
    return csv_check_quotes(&from, 0, b, 0, err);
}

static void describe_rows(csv_input *in, const csv_block *b, size_t first_row) {
    in->row_bytes = first_row < b->rows ? (b->size - b->starts[first_row]) / (b->rows - first_row) : b->size;
    in->usual_fields = csv_usual_fields(b, first_row);
    in->end_with_delimiter = true;
    for (size_t row = first_row; row < b->rows; row++)
        if (b->fields[row] == in->usual_fields) in->end_with_delimiter &= csv_block_ends_with_delimiter(b, row);
}

static size_t count_columns(const csv_input *in, const csv_block *b, bool header) {
    if (header) {
        size_t names = b->fields[0];
        bool values_under_last = in->usual_fields == names && !in->end_with_delimiter;
        return names - (csv_block_ends_with_delimiter(b, 0) && !values_under_last);
    }
    /* With nothing else to go by, a last column that starts out empty is a column, but for the pipe, with which
     * ending every line is a custom. */
    const schema *expected = in->options->expected;
    bool trailing = expected ? expected->count + 1 == in->usual_fields : in->splitter.dialect.delimiter[0] == '|';
    return in->usual_fields - (trailing && in->end_with_delimiter);
}

static calve_status note_guesses(csv_input *in, const char *delimiter, calve_error *err) {
    const char *header = in->options->header != HEADER_DETECT ? NULL : in->common.named ? "--header" : "--no-header";
    in->common.detected = header;
    if (delimiter)
        TRY_ALLOC(in->common.detected = arena_printf(&in->arena, "--delimiter '%s'%s%s", delimiter, header ? " " : "",
                                                     header ? header : ""));
    return CALVE_OK;
}

static calve_status settle(csv_input *in, calve_error *err) {
    csv_splitter *s = &in->splitter;
    s->dialect.quote = '"';
    if (in->options->delimiter) TRY(csv_delimiter_parse(in->options->delimiter, &s->dialect, err));
    TRY(find_start(in, err));
    if (!csv_head(s).size) return CALVE_OK;

    SCOPED(csv_block_free) csv_block b = {0};
    const char *delimiter = NULL;
    TRY(read_first_rows(in, &b, &delimiter, err));
    csv_source from = head_source(in);
    bool header = in->options->header == HEADER_PRESENT;
    if (in->options->header == HEADER_DETECT) TRY(csv_header_guess(&from, &b, in->options->expected, &header, err));
    in->common.named = header;
    describe_rows(in, &b, header);
    TRY(csv_header_columns(&from, &b, header, count_columns(in, &b, header), &in->arena, &in->common.columns, err));
    if (header) csv_head_drop(s, b.rows > 1 ? b.starts[1] : b.size);
    return note_guesses(in, delimiter, err);
}

calve_status csv_open_unread(file *f, const char *name, const read_options *options, input **out, calve_error *err) {
    text_stream *stream;
    if (text_stream_open(f, options->encoding, &stream, err) != CALVE_OK) return error_wrap(err, "%s", name);
    csv_input *in = malloc(sizeof *in);
    if (!in) {
        text_stream_close(stream);
        return error_no_memory(err);
    }
    *in = (csv_input){.common = {.format = &csv_format, .name = name}, .options = options};
    csv_splitter_init(&in->splitter, stream, name);
    *out = &in->common;
    return CALVE_OK;
}

calve_status csv_open(file *f, const char *name, const read_options *options, input **out, calve_error *err) {
    TRY(csv_open_unread(f, name, options, out, err));
    calve_status status = settle((csv_input *)*out, err);
    if (status != CALVE_OK) csv_close(*out), *out = NULL;
    return status;
}

void csv_close(input *common) {
    csv_input *in = (csv_input *)common;
    if (!in) return;
    csv_splitter_free(&in->splitter);
    arena_free(&in->arena);
    free(in);
}

csv_shape csv_input_shape(const csv_input *in, size_t columns) {
    return (csv_shape){columns, in->end_with_delimiter && in->usual_fields == columns + 1};
}

static void show_rows(const csv_block *b, csv_shape shape, void (*see)(void *, size_t, span), void *context) {
    for (size_t row = 0; row < b->rows; row++) {
        if (!csv_row_fits(b, row, shape)) continue;
        for (size_t i = 0; i < shape.columns; i++) {
            bool enclosed;
            span cell = csv_block_cell(b, row, i, &enclosed);
            if (cell.size || enclosed) see(context, i, cell);
        }
    }
}

/* A bad record is passed over or ends the sample; it is reported when its piece is read. */
calve_status csv_sample(input *common, void (*see)(void *context, size_t column, span text), void *context,
                        calve_error *err) {
    csv_input *in = (csv_input *)common;
    csv_splitter *s = &in->splitter;
    if (!common->columns.count) return CALVE_OK;
    csv_shape shape = csv_input_shape(in, common->columns.count);
    SCOPED(csv_block_free) csv_block b = {0};
    for (size_t rows = 0, at = 0; rows < SAMPLE_ROWS;) {
        span head = csv_head(s);
        TRY_ALLOC(csv_block_read(&b, &s->dialect, (span){head.data + at, head.size - at}, SAMPLE_ROWS - rows,
                                 shape.columns + shape.trailing));
        show_rows(&b, shape, see, context);
        rows += b.rows, at += b.size;
        if (b.outcome == CSV_WHOLE) continue;
        if (s->head_is_all || head.size >= SAMPLE_BYTES) break;
        TRY(csv_head_extend(s, head.size + HEAD_BYTES, err));
    }
    return CALVE_OK;
}
