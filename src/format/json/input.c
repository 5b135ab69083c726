#include "format/json/input.h"

#include "column/alike.h"
#include "format/csv/problem.h"
#include "format/csv/share.h"
#include "format/json/head.h"
#include "format/json/rows.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SAMPLE_ROWS = 2048, SAMPLE_BYTES = 4 * MIB };

static const datatype TEXT = {.kind = TYPE_STRING};

/* The head's whole records. */
static json_source head_source(const json_input *in) {
    const csv_splitter *s = &in->splitter;
    json_cut_state cuts = json_cut_start(in->layout.framing);
    json_source source = {csv_head(s), s->line, cuts.in_array, s->head_is_all};
    if (source.last) return source;
    if (in->layout.framing == RECORDS_ON_LINES) {
        while (source.text.size && !json_is_line_end(source.text.data[source.text.size - 1])) source.text.size--;
    } else {
        source.text.size = json_cut_part(&cuts, source.text, json_outline_part(source.text, false));
    }
    return source;
}

/* A reading of the first rows, or of all, as text. */
typedef struct {
    json_layout layout;
    read_request request;
    json_parser parser;
    arena arena, batch_arena;
    size_t rows;
    calve_error first_bad; /* has no code if no row is */
} sampling;

static void sampling_end(sampling *s) {
    json_parse_free(&s->parser);
    arena_free(&s->arena);
    arena_free(&s->batch_arena);
}

static calve_status sampling_begin(sampling *s, size_t count, read_learning learning, calve_error *err) {
    read_column *columns = ARENA_NEW(&s->arena, read_column, count);
    TRY_ALLOC(columns);
    for (size_t i = 0; i < count; i++) columns[i] = (read_column){.source = i, .type = &TEXT, .learning = learning};
    s->request = (read_request){.columns = columns, .count = count};
    TRY_ALLOC(json_plan_build(&s->parser.plan, &s->layout, &s->request));
    return CALVE_OK;
}

static void note_first_bad(sampling *s, const fault *f) {
    const json_parser *p = &s->parser;
    const char *start = ((const span *)p->extents.data)[f->row].data;
    error_fill(&s->first_bad, CALVE_EDATA, "%s line %" PRIu64 ": %s", s->layout.name,
               p->source.line + json_parse_count_lines(p, p->source.text.data, start), f->reason);
}

typedef void (*value_viewer)(void *context, size_t column, span text);

static calve_status read_source(sampling *s, json_source source, size_t most_rows, value_viewer see, void *context,
                                calve_error *err) {
    TRY_ALLOC(json_parse_start(&s->parser, &source));
    for (batch b = {.rows = 1}; b.rows && s->rows < most_rows; s->rows += b.rows) {
        arena_reset(&s->batch_arena);
        fault_list faults = {.arena = &s->batch_arena};
        TRY(json_rows_next(&s->parser, MIN(most_rows - s->rows, SAMPLE_ROWS), MIB, &b, &faults, err));
        if (faults.count && !s->first_bad.code) note_first_bad(s, faults.items);
        for (size_t i = 0; see && i < b.count; i++)
            for (size_t row = 0; row < b.rows; row++)
                if (json_kind_is_string(s->parser.plan.columns[i]->kinds[row]))
                    see(context, i, column_bytes(&b.columns[i], row));
    }
    return CALVE_OK;
}

/* Malformed text ends the sample; it is reported when its piece is read. */
static calve_status read_head(json_input *in, sampling *s, size_t most_rows, value_viewer see, void *context,
                              calve_error *err) {
    csv_splitter *splitter = &in->splitter;
    json_source source = head_source(in);
    while (!source.last && splitter->carry.size <= CSV_MAX_RECORD_BYTES &&
           (!source.text.size || splitter->carry.size < MIN(most_rows * KIB / 4, SAMPLE_BYTES))) {
        TRY(json_head_extend(splitter, err));
        source = head_source(in);
    }
    if (!source.text.size && !source.last) return csv_long_record(splitter->name, splitter->line, err);
    calve_status status = read_source(s, source, most_rows, see, context, err);
    return status == CALVE_EDATA && s->rows ? CALVE_OK : status;
}

calve_status json_sample(input *common, size_t rows, value_viewer see, void *context, calve_error *err) {
    json_input *in = (json_input *)common;
    SCOPED(sampling_end) sampling s = {.layout = in->layout};
    s.layout.findings = NULL, s.layout.ignores_other_keys = true;
    TRY(sampling_begin(&s, common->columns.count, LEARN_NOTHING, err));
    return read_head(in, &s, rows, see, context, err);
}

static calve_status read_all(json_input *in, sampling *s, calve_error *err) {
    SCOPED(csv_piece_free) csv_piece piece = {0};
    for (json_source source;;) {
        TRY(json_claim(in, MIB, &piece, &source, err));
        if (!piece.claimed) return CALVE_OK;
        TRY(read_source(s, source, SIZE_MAX, NULL, NULL, err));
    }
}

/* Every key is new to a reading without columns, so it teaches the findings all that it meets. */
static calve_status learn_columns(json_input *in, json_findings *findings, bool from_all, calve_error *err) {
    SCOPED(sampling_end) sampling s = {.layout = in->layout};
    s.layout.findings = findings, s.layout.ignores_other_keys = false;
    TRY(sampling_begin(&s, in->common.columns.count, LEARN_ALL, err));
    TRY(from_all ? read_all(in, &s, err) : read_head(in, &s, SAMPLE_ROWS, NULL, NULL, err));
    findings_accept(findings);
    schema found;
    TRY(findings_columns(findings, &found, err));
    if (found.count || !s.rows || in->layout.paths.count) return CALVE_OK;
    if (s.first_bad.code) return *err = s.first_bad, err->code;
    return error_set(err, CALVE_EDATA, "%s: the first records have no keys, so give the columns", in->common.name);
}

static const field *find_alike(const schema *s, const char *name, size_t likely) {
    if (likely < s->count && strcmp(s->fields[likely].name, name) == 0) return &s->fields[likely];
    int found = schema_find_alike(s, name);
    return found < 0 ? NULL : &s->fields[found];
}

static bool add_untyped(json_input *in, const char *name) {
    field *f = ARENA_PUSH(&in->arena, in->common.columns.fields, in->common.columns.count);
    if (f) *f = (field){.name = name, .type = {.kind = TYPE_STRING, .untyped = true}};
    return f;
}

/* As many paths as expected columns are those, in order. */
static calve_status name_paths(json_input *in, calve_error *err) {
    const schema *expected = in->options->expected;
    const json_paths *paths = &in->layout.paths;
    for (size_t i = 0; i < paths->count; i++) {
        bool in_order = expected && expected->count == paths->count;
        const char *name = in_order ? expected->fields[i].name : paths->items[i].name;
        if (expected && !in_order && !find_alike(expected, name, i))
            return error_set(err, CALVE_EUSAGE, "there are %zu column paths for %zu columns; give one for each",
                             paths->count, expected->count);
        if (!in_order && schema_find(&in->common.columns, name) >= 0)
            return error_set(err, CALVE_EUSAGE, "two column paths would be named %s; name the columns",
                             error_quote(span_of(name)).text);
        TRY_ALLOC(add_untyped(in, name));
    }
    return CALVE_OK;
}

/* F1 of findings.h. */
static calve_status list_columns(json_input *in, json_findings *findings, calve_error *err) {
    schema found = {0}, *columns = &in->common.columns;
    const schema *expected = in->options->expected;
    if (findings) TRY(findings_columns(findings, &found, err));
    if (!in->layout.paths.count) {
        for (size_t i = 0; i < found.count; i++) TRY_ALLOC(add_untyped(in, found.fields[i].name));
        for (size_t i = 0; expected && i < expected->count; i++)
            if (!find_alike(&found, expected->fields[i].name, i)) TRY_ALLOC(add_untyped(in, expected->fields[i].name));
    }
    for (size_t i = 0; i < columns->count; i++) {
        const field *known = find_alike(&found, columns->fields[i].name, i);
        if (known) columns->fields[i].type = known->type;
    }
    return CALVE_OK;
}

/* A table keeps the names that it has for a feature's own members. */
static void adopt_feature_columns(json_layout *layout, const schema *expected) {
    if (!layout->features || !expected) return;
    if (schema_find(expected, "feature_id") >= 0 && schema_find(expected, "id") >= 0) layout->id_column = "feature_id";
    if (schema_find(expected, layout->geometry_column) >= 0) return;
    for (size_t i = expected->count; i--;)
        if (expected->fields[i].type.geometry) layout->geometry_column = expected->fields[i].name;
}

static calve_status read_paths(json_input *in, calve_error *err) {
    const read_options *o = in->options;
    if (o->column_paths) TRY(json_paths_parse(o->column_paths, &in->arena, &in->layout.paths, err));
    if (!o->record_path) return name_paths(in, err);
    json_paths given;
    TRY(json_paths_parse(o->record_path, &in->arena, &given, err));
    in->layout.wrapper = given.items[0];
    for (size_t i = 0; i < in->layout.wrapper.count; i++) given.count += !in->layout.wrapper.steps[i].key;
    if (given.count == 1) return name_paths(in, err);
    return error_set(err, CALVE_EUSAGE, "the record path must be one path of keys, such as $.result.items");
}

static calve_status settle(json_input *in, calve_error *err) {
    const read_options *o = in->options;
    TRY(read_paths(in, err));
    TRY(csv_head_begin(&in->splitter, o->skip_lines, err));
    TRY(json_head_settle(&in->splitter, &in->layout, err));
    adopt_feature_columns(&in->layout, o->expected);
    in->cuts = json_cut_start(in->layout.framing);
    in->common.divisible = in->layout.framing == RECORDS_ON_LINES && text_stream_plain_file(in->splitter.stream);
    in->carry_in_array = in->cuts.in_array;
    if (o->expected) return list_columns(in, o->findings, err);
    if (!o->findings) TRY_ALLOC(in->own_findings = findings_new(&(text_spelling){0}));
    json_findings *findings = o->findings ? o->findings : in->own_findings;
    TRY(learn_columns(in, findings, !o->findings, err));
    return list_columns(in, findings, err);
}

calve_status json_open(file *f, const char *name, const read_options *options, input **out, calve_error *err) {
    text_stream *stream;
    if (text_stream_open(f, options->encoding, &stream, err) != CALVE_OK) return error_wrap(err, "%s", name);
    json_input *in = malloc(sizeof *in);
    if (!in) return text_stream_close(stream), error_no_memory(err);
    *in = (json_input){.common = {.format = &json_format, .name = name, .named = true},
                       .id = dictionary_next_id(),
                       .options = options,
                       .layout = {.name = name,
                                  .columns = &in->common.columns,
                                  .findings = options->findings,
                                  .ignores_other_keys = options->ignores_other_keys}};
    csv_splitter_init(&in->splitter, stream, name);
    in->splitter.framing.ignores_quotes = true;
    if (settle(in, err) != CALVE_OK) return json_close(&in->common), err->code;
    *out = &in->common;
    return CALVE_OK;
}

void json_confine(input *in, const input_share *share) { csv_share_confine(&((json_input *)in)->splitter, share); }

calve_status json_skim(input *in, const input_share *share, share_skim *out, calve_error *err) {
    return csv_share_skim(&((json_input *)in)->splitter, share, out, err);
}

void json_close(input *common) {
    json_input *in = (json_input *)common;
    if (!in) return;
    csv_splitter_free(&in->splitter);
    findings_free(in->own_findings);
    arena_free(&in->arena);
    free(in);
}
