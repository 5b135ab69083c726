#include "format/csv/input.h"

#include "column/alike.h"
#include "format/csv/delimiter.h"
#include "format/csv/evidence.h"
#include "format/csv/header.h"
#include "format/csv/remarks.h"
#include "format/csv/share.h"
#include "format/text_sniff.h"

#include <stdlib.h>

enum {
    ENOUGH_ROWS = 16, /* to guess from, unless they take more than ENOUGH_BYTES */
    ENOUGH_BYTES = 256 * KIB,
    SAMPLE_BYTES = 4 * MIB,
};

static csv_source head_source(const csv_input *in) {
    const csv_splitter *s = &in->splitter;
    return (csv_source){s->name, &s->dialect, csv_head(s), s->line};
}

/* What has been guessed about the start of a file. */
typedef struct {
    const char *delimiter; /* as a user would spell it */
    bool announced;        /* by the file's first line */
    bool padded;           /* spaces follow the delimiters */
    uint64_t title_lines;
    size_t header_rows;
} guesses;

void csv_count_skipped(const read_options *options, uint64_t rows) {
    if (rows && options->rows_skipped) *options->rows_skipped += rows;
}

static calve_status take_announced_delimiter(csv_input *in, guesses *g, calve_error *err) {
    csv_splitter *s = &in->splitter;
    char delimiter = csv_delimiter_announced(csv_head(s));
    if (!delimiter) return CALVE_OK;
    g->title_lines = s->line, g->announced = true;
    if (!in->options->delimiter) {
        TRY_ALLOC(g->delimiter = delimiter == '\t' ? "\\t" : arena_copy(&in->arena, (span){&delimiter, 1}));
        TRY(csv_delimiter_parse(g->delimiter, &s->dialect, err));
    }
    return csv_head_skip_lines(s, 1, err);
}

/* Leaves at least one row in the block. */
static calve_status read_first_rows(csv_input *in, csv_block *b, guesses *g, calve_error *err) {
    csv_splitter *s = &in->splitter;
    bool guessing = !in->options->delimiter && !g->announced;
    for (;;) {
        span head = csv_head(s);
        bool wants_more = false;
        if (guessing)
            TRY_ALLOC(csv_delimiter_guess(head, in->options->expected, b, &s->dialect, &g->delimiter, &wants_more));
        TRY_ALLOC(csv_block_read(b, &s->dialect, head, CSV_GUESS_ROWS, 1));
        wants_more |= b->outcome == CSV_UNFINISHED || (b->rows < ENOUGH_ROWS && head.size < ENOUGH_BYTES);
        if (!wants_more || s->head_is_all || head.size > CSV_MAX_RECORD_BYTES) break;
        TRY(csv_head_extend(s, head.size + CSV_HEAD_BYTES, err));
    }
    csv_source from = head_source(in);
    TRY(csv_check_block(&from, 0, b, err));
    return csv_check_quotes(&from, 0, b, 0, err);
}

static size_t offset_of_row(const csv_block *b, size_t row) { return row < b->rows ? b->starts[row] : b->size; }

/* Drops empty rows and titles. Leaves the block with the first rows of what remains, if anything does. */
static calve_status find_first_row(csv_input *in, csv_block *b, guesses *g, calve_error *err) {
    csv_splitter *s = &in->splitter;
    const read_options *o = in->options;
    bool seeks_titles = o->header == HEADER_DETECT && !o->skip_lines;
    while (csv_head(s).size) {
        TRY(read_first_rows(in, b, g, err));
        size_t rows = 0;
        while (o->skips_empty_rows && rows < b->rows && csv_block_row_is_empty(b, rows)) rows++;
        csv_source from = head_source(in);
        if (!rows && seeks_titles) {
            TRY(csv_header_titles(&from, b, o->expected, &rows, err));
            if (rows) g->title_lines = csv_line_at(&from, b->starts[rows]) - 1;
            seeks_titles = false;
        }
        if (!rows) break;
        in->skipped_above += rows;
        csv_head_drop(s, offset_of_row(b, rows));
        TRY(csv_head_skip_lines(s, 0, err));
    }
    return CALVE_OK;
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

static calve_status note_guesses(csv_input *in, const guesses *g, calve_error *err) {
    SCOPED(buffer_free) buffer flags = {0};
    if (g->delimiter) buffer_printf(&flags, " --delimiter '%s'", g->delimiter);
    if (g->padded && !in->options->trims) buffer_text(&flags, " --trim-spaces");
    if (g->title_lines) buffer_printf(&flags, " --skip-rows %llu", (unsigned long long)g->title_lines);
    static const char *const headers[] = {" --no-header", " --header", " --header-rows 2"};
    if (in->options->header == HEADER_DETECT) buffer_text(&flags, headers[g->header_rows]);
    TRY_ALLOC(!flags.failed);
    if (flags.size) TRY_ALLOC(in->common.detected = arena_copy(&in->arena, (span){flags.data + 1, flags.size - 1}));
    return CALVE_OK;
}

static bool expects_text_first(const csv_input *in) {
    const schema *expected = in->options->expected;
    if (!expected || !expected->count || !in->common.columns.count) return false;
    int found = in->common.named ? schema_find_alike(expected, in->common.columns.fields[0].name) : 0;
    return expected->fields[MAX(found, 0)].type.kind == TYPE_STRING;
}

size_t csv_input_drop_totals(const csv_input *in, csv_block *b) {
    totals_choice choice = in->options->totals;
    if (choice == TOTALS_KEEP || (choice == TOTALS_DETECT && !in->first_field_has_values)) return 0;
    return csv_drop_totals(b, choice == TOTALS_SKIP);
}

static calve_status settle(csv_input *in, calve_error *err) {
    csv_splitter *s = &in->splitter;
    s->dialect.quote = '"';
    if (in->options->delimiter) TRY(csv_delimiter_parse(in->options->delimiter, &s->dialect, err));
    guesses g = {0};
    SCOPED(csv_block_free) csv_block b = {0};
    TRY(take_announced_delimiter(in, &g, err));
    TRY(find_first_row(in, &b, &g, err));
    if (!csv_head(s).size) return CALVE_OK;

    g.padded = g.delimiter && csv_delimiter_is_padded(&b);
    b.trims = in->trims = g.padded || in->options->trims;
    size_t header_size = offset_of_row(&b, 1);
    if (in->options->skips_empty_rows) csv_block_drop_empty(&b, 1);
    csv_source from = head_source(in);
    bool header = in->options->header == HEADER_PRESENT;
    if (in->options->header == HEADER_DETECT) TRY(csv_header_guess(&from, &b, in->options->expected, &header, err));
    in->common.named = header;
    g.header_rows = header ? MAX(in->options->header_rows, 1) : 0;
    if (header && in->options->header == HEADER_DETECT && csv_second_row_is_units(&b, in->options->expected))
        g.header_rows = 2;
    if (g.header_rows > 1) {
        header_size = offset_of_row(&b, g.header_rows);
        in->skipped_above += MIN(g.header_rows, b.rows) - 1;
    }
    describe_rows(in, &b, MIN(g.header_rows, b.rows));
    TRY(csv_header_columns(&from, &b, header, count_columns(in, &b, header), &in->arena, &in->common.columns, err));
    in->common.semicolons = s->dialect.delimiter[0] == ';' && in->common.columns.count > 1;
    in->first_field_has_values = !expects_text_first(in) && csv_field_has_values(&b, g.header_rows, 0);
    if (header) csv_head_drop(s, header_size);
    return note_guesses(in, &g, err);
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

/* JSON is told by its text and not by its name, and so only once that is decompressed and decoded. */
calve_status csv_open(file *f, const char *name, const read_options *options, input **out, calve_error *err) {
    if (options->column_paths || options->record_path) return json_format.open(f, name, options, out, err);
    TRY(csv_open_unread(f, name, options, out, err));
    csv_input *in = (csv_input *)*out;
    calve_status status = csv_head_begin(&in->splitter, options->skip_lines, err);
    bool is_json = status == CALVE_OK && !options->delimiter && text_looks_like_json(csv_head(&in->splitter), name);
    if (status == CALVE_OK && !is_json) status = settle(in, err);
    csv_count_skipped(options, in->skipped_above);
    in->common.divisible = text_stream_plain_file(in->splitter.stream);
    if (status != CALVE_OK || is_json) csv_close(*out), *out = NULL;
    return is_json ? json_format.open(f, name, options, out, err) : status;
}

void csv_close(input *common) {
    csv_input *in = (csv_input *)common;
    if (!in) return;
    csv_splitter_free(&in->splitter);
    arena_free(&in->arena);
    free(in);
}

void csv_confine(input *common, const input_share *share) {
    csv_input *in = (csv_input *)common;
    if (share->from && in->options->rows_skipped) *in->options->rows_skipped -= in->skipped_above;
    csv_share_confine(&in->splitter, share);
}

calve_status csv_skim(input *in, const input_share *share, share_skim *out, calve_error *err) {
    return csv_share_skim(&((csv_input *)in)->splitter, share, out, err);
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
calve_status csv_sample(input *common, size_t most_rows, void (*see)(void *context, size_t column, span text),
                        void *context, calve_error *err) {
    csv_input *in = (csv_input *)common;
    csv_splitter *s = &in->splitter;
    if (!common->columns.count) return CALVE_OK;
    csv_shape shape = csv_input_shape(in, common->columns.count);
    SCOPED(csv_block_free) csv_block b = {.trims = in->trims};
    for (size_t rows = 0, at = 0; rows < most_rows;) {
        span head = csv_head(s);
        TRY_ALLOC(csv_block_read(&b, &s->dialect, (span){head.data + at, head.size - at}, most_rows - rows,
                                 shape.columns + shape.trailing));
        rows += b.rows, at += b.size;
        csv_input_drop_totals(in, &b);
        show_rows(&b, shape, see, context);
        if (b.outcome == CSV_WHOLE) continue;
        if (s->head_is_all || head.size >= SAMPLE_BYTES) break;
        TRY(csv_head_extend(s, head.size + CSV_HEAD_BYTES, err));
    }
    return CALVE_OK;
}
