/* cursor.c: claims pieces, and says where their rows came from. */
#include "format/json/input.h"
#include "format/json/rows.h"

#include <stdlib.h>

struct cursor {
    uint64_t input_id; /* for which the plan was built */
    bool on_lines;
    csv_piece piece;
    json_parser parser;
    size_t batch_bytes;  /* of text, that would about fill a batch; 0 before the first */
    const char *located; /* a place in the piece, and its line */
    uint64_t located_line;
};

/* One claim of records that are not on lines. */
typedef struct {
    csv_cutter cutter;
    json_input *in;
    json_outline outline;
    json_source *source;
} cutting;

static void outline_part(csv_cutter *cutter, span part) {
    ((cutting *)cutter)->outline = json_outline_part(part, false);
}

static size_t cut_part(csv_cutter *cutter, span carry, span part, bool last) {
    cutting *c = (cutting *)cutter;
    json_input *in = c->in;
    if (!in->past_head) json_cut_part(&in->cuts, carry, json_outline_part(carry, false));
    in->past_head = true;
    size_t cut = json_cut_part(&in->cuts, part, c->outline);
    c->source->in_array = in->carry_in_array, c->source->last = last;
    if (cut) in->carry_in_array = in->cuts.in_array;
    return last ? part.size : cut;
}

calve_status json_claim(json_input *in, size_t size, csv_piece *piece, json_source *out, calve_error *err) {
    /* That is what holds for a head that is all of the text, which takes no turn. */
    *out = (json_source){.in_array = json_cut_start(in->layout.framing).in_array, .last = true};
    cutting c = {.cutter = {outline_part, cut_part}, .in = in, .source = out};
    TRY(csv_piece_claim(&in->splitter, size, in->layout.framing == RECORDS_ON_LINES ? NULL : &c.cutter, piece, err));
    out->text = piece->text, out->line = piece->line;
    if (out->text.size) ((char *)out->text.data)[out->text.size] = '\0';
    return CALVE_OK;
}

static cursor *cursor_new(void) { return calloc(1, sizeof(cursor)); }

static void cursor_free(cursor *c) {
    if (!c) return;
    csv_piece_free(&c->piece);
    json_parse_free(&c->parser);
    free(c);
}

static calve_status claim(cursor *c, input *common, const read_request *request, piece_info *out, calve_error *err) {
    json_input *in = (json_input *)common;
    *out = (piece_info){0};
    c->parser.ended = true;
    json_source source;
    TRY(json_claim(in, csv_piece_size(&in->splitter, c->batch_bytes, in->options), &c->piece, &source, err));
    if (!c->piece.claimed) return CALVE_OK;
    if (c->input_id != in->id) {
        c->input_id = 0;
        TRY_ALLOC(json_plan_build(&c->parser.plan, &in->layout, request));
        c->input_id = in->id;
    }
    TRY_ALLOC(json_parse_start(&c->parser, &source));
    c->on_lines = in->layout.framing == RECORDS_ON_LINES;
    c->located = source.text.data, c->located_line = source.line;
    *out = (piece_info){true, c->piece.number, c->piece.stored_bytes};
    return CALVE_OK;
}

static bool starts_its_line(const cursor *c, span record) {
    const char *at = record.data;
    while (at > c->piece.text.data && (at[-1] == ' ' || at[-1] == '\t')) at--;
    return at > c->piece.text.data && (at[-1] == '\n' || at[-1] == '\r');
}

/* A line number does not find a record in a file that is all one line. */
static bool quote_records(const cursor *c, size_t rows, fault_list *faults, size_t first) {
    for (size_t i = first; i < faults->count; i++) {
        fault *f = &faults->items[i];
        if (f->row >= rows) continue;
        span record = ((const span *)c->parser.extents.data)[f->row];
        if (starts_its_line(c, record)) continue;
        f->reason = arena_printf(faults->arena, "%s, in the record %s", f->reason, error_quote(record).text);
        if (!f->reason) return false;
    }
    return true;
}

static calve_status next(cursor *c, size_t max_rows, size_t max_bytes, batch *out, fault_list *faults,
                         calve_error *err) {
    const char *before = c->parser.lexer.at;
    size_t first_fault = faults->count;
    TRY(json_rows_next(&c->parser, max_rows, max_bytes, out, faults, err));
    if (!c->on_lines) TRY_ALLOC(quote_records(c, out->rows, faults, first_fault));
    if (out->rows) c->batch_bytes = MIN((size_t)(c->parser.lexer.at - before) / out->rows * max_rows, max_bytes);
    return CALVE_OK;
}

static calve_status locate(cursor *c, size_t row, row_origin *out, calve_error *err) {
    (void)err;
    span raw = ((const span *)c->parser.extents.data)[row];
    size_t lines = json_parse_count_lines(&c->parser, MIN(c->located, raw.data), MAX(c->located, raw.data));
    c->located_line = raw.data < c->located ? c->located_line - lines : c->located_line + lines;
    c->located = raw.data;
    *out = (row_origin){c->located_line, raw};
    return CALVE_OK;
}

static const uint8_t *presence(cursor *c, size_t index) { return c->parser.plan.columns[index]->kinds; }

const input_format json_format = {
    .name = "json",
    .title = "JSON",
    .typed = true,
    .textual = true,
    .open = json_open,
    .close = json_close,
    .sample = json_sample,
    .cursor_new = cursor_new,
    .cursor_free = cursor_free,
    .claim = claim,
    .next = next,
    .locate = locate,
    .confine = json_confine,
    .skim = json_skim,
    .presence = presence,
};
