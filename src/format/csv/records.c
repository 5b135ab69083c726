#include "format/csv/records.h"

#include "column/ascii.h"
#include "format/csv/input.h"
#include "format/text_sniff.h"

enum { SAMPLE_RECORDS = 64, SAMPLE_BYTES = 4 * MIB };

/* No UTF-8 text has this byte, so it stands in where the scanner wants a quote or a delimiter and there is none. */
#define NO_QUOTE '\xff'
#define NO_DELIMITER '\xfe'

static bool scanner_knows(const field_marks *m) {
    span t = m->terminator;
    if (!t.size || t.size > CSV_MAX_DELIMITER_BYTES || memchr(t.data, '\n', t.size) || memchr(t.data, '\r', t.size))
        return false;
    return !m->open.size || (m->open.size == 1 && span_equal(m->open, m->close) && !ascii_is_space(*m->open.data) &&
                             !memchr(t.data, *m->open.data, t.size));
}

bool records_can_embed(const record_layout *layout) {
    return csv_frames_lines(&layout->framing) && !layout->escape && scanner_knows(&layout->usual.marks);
}

static csv_dialect dialect_of(const field_marks *m) {
    csv_dialect d = {{NO_DELIMITER}, 1, NO_QUOTE, true};
    if (!scanner_knows(m)) return d;
    memcpy(d.delimiter, m->terminator.data, d.delimiter_size = (uint32_t)m->terminator.size);
    if (m->open.size) d.quote = *m->open.data;
    return d;
}

/* Finds the record at this offset of the head, which grows as needed. Its size is 0 at the end of the file. */
static calve_status head_frame(csv_splitter *s, size_t at, csv_frame *out, calve_error *err) {
    for (;;) {
        span rest = csv_head(s);
        span_skip(&rest, at);
        if (csv_next_frame(&s->dialect, &s->framing, rest, s->head_is_all, out)) return CALVE_OK;
        if (s->head_is_all) return *out = (csv_frame){.content = {"", 0}}, CALVE_OK;
        if (rest.size > CSV_MAX_RECORD_BYTES)
            return csv_long_record(
                s->name, s->line + csv_count_lines(&s->dialect, &s->framing, (span){csv_head(s).data, at}), err);
        TRY(csv_head_extend(s, rest.size + CSV_HEAD_BYTES, err));
    }
}

/* A text that has CRs and no LF has lines that end in CR. */
static void notice_returns(csv_splitter *s) {
    span head = csv_head(s);
    head.size -= s->head_is_all;
    if (memchr(head.data, '\n', head.size) || !memchr(head.data, '\r', head.size)) return;
    s->carry.size -= s->head_is_all;
    s->framing.terminator = span_of("\r");
    s->framing.ignores_quotes = true;
}

calve_status records_begin(input *common, const record_layout *layout, calve_error *err) {
    csv_input *in = (csv_input *)common;
    csv_splitter *s = &in->splitter;
    in->records.layout = layout;
    s->dialect = dialect_of(&layout->usual.marks);
    s->framing = layout->framing;
    s->framing.ignores_quotes |= s->dialect.quote == NO_QUOTE;
    TRY(csv_head_extend(s, CSV_HEAD_BYTES, err));
    if (text_refuse_binary(csv_head(s), err) != CALVE_OK) return error_wrap(err, "%s", s->name);
    if (csv_frames_lines(&s->framing)) notice_returns(s);
    uint64_t line = s->line;
    csv_head_drop(s, text_mark_size(csv_head(s)));
    s->line = line;
    return CALVE_OK;
}

calve_status records_names(input *common, arena *a, field_names *out, calve_error *err) {
    csv_input *in = (csv_input *)common;
    csv_frame frame;
    TRY(head_frame(&in->splitter, 0, &frame, err));
    *out = (field_names){0};
    field_reader reader = {in->records.layout, frame.content, a, 0, record_is_blank(frame.content)};
    record_field name = {.marks = reader.layout->usual.marks, .trim = STRIP_BOTH};
    name.marks.must_enclose = false;
    for (field_value v; !reader.ended;) {
        field_outcome outcome = field_read(&reader, &name, &v);
        if (outcome == FIELD_MISSING) break;
        TRY_ALLOC(outcome != FIELD_NO_MEMORY);
        if (outcome != FIELD_READ || out->count == CSV_MAX_FIELDS)
            return error_set(err, CALVE_EDATA, "%s line 1: cannot read the field names in %s", common->name,
                             error_quote(frame.content).text);
        const char **item = ARENA_PUSH(a, out->items, out->count);
        TRY_ALLOC(item && (*item = arena_copy(a, v.text)));
    }
    bool empty = in->splitter.head_is_all && record_is_blank(csv_head(&in->splitter));
    return out->count || empty
               ? CALVE_OK
               : error_set(err, CALVE_EDATA, "%s line 1: the line of field names is blank", common->name);
}

calve_status records_skip(input *common, uint64_t count, calve_error *err) {
    csv_splitter *s = &((csv_input *)common)->splitter;
    size_t at = 0;
    for (csv_frame frame = {.size = 1}; count && frame.size; count--) {
        TRY(head_frame(s, at, &frame, err));
        if (frame.cut_off && !s->framing.ignores_quotes)
            return error_set(err, CALVE_EDATA, "%s: a quote in a skipped record is never closed", s->name);
        bool unended = s->framing.terminator.size && frame.size && frame.size == frame.content.size;
        if (unended && memchr(frame.content.data, '\n', frame.content.size - 1))
            return error_set(err, CALVE_EDATA,
                             "%s: skipping would pass over all the remaining lines, because the record delimiter %s "
                             "does not occur in them; correct the delimiter",
                             s->name, error_quote(s->framing.terminator).text);
        if ((at += frame.size) > CSV_HEAD_BYTES) csv_head_drop(s, at), at = 0;
    }
    csv_head_drop(s, at);
    return CALVE_OK;
}

typedef struct {
    size_t fields;
    bool ends_empty;
} outline;

static outline outline_record(const record_plan *plan, span record, arena *a) {
    field_reader reader = {plan->layout, record, a, 0, false};
    outline o = {0};
    for (field_value v; !reader.ended; o.fields++) {
        const record_field *f = &plan->layout->fields[plan->order[MIN(o.fields, plan->count - 1)]];
        bool further = o.fields >= plan->count;
        if (further && (f->width || marks_are_none(&f->marks))) break;
        if (field_read(&reader, further ? &(record_field){.marks = f->marks} : f, &v) != FIELD_READ) break;
        o.ends_empty = !v.text.size && !v.enclosed;
    }
    return o;
}

/* The most common number of fields, and of two that are as common the lower. */
static csv_shape usual_shape(const outline *sample, size_t count, size_t described) {
    size_t usual = 0, most = 0;
    bool trailing = false;
    for (const outline *o = sample; o < sample + count; o++) {
        size_t same = 0, empty = 0;
        for (size_t i = 0; i < count; i++)
            if (sample[i].fields == o->fields) same++, empty += sample[i].ends_empty;
        if (same > most || (same == most && o->fields < usual))
            most = same, usual = o->fields, trailing = 2 * empty >= same;
    }
    trailing &= usual == described + 1;
    return (csv_shape){CLAMP(usual - trailing, described, MAX(described, CSV_MAX_FIELDS)), trailing};
}

static calve_status sample_shape(csv_input *in, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    outline sample[SAMPLE_RECORDS];
    size_t count = 0, at = 0;
    for (csv_frame frame; count < SAMPLE_RECORDS && at < SAMPLE_BYTES; at += frame.size) {
        TRY(head_frame(&in->splitter, at, &frame, err));
        if (!frame.size) break;
        if (!record_is_blank(frame.content)) sample[count++] = outline_record(&in->records, frame.content, &a);
    }
    in->row_bytes = at / MAX(count, 1);
    in->records.shape = usual_shape(sample, count, in->records.count);
    return CALVE_OK;
}

static bool is_plain_field(const record_field *f, const record_field *usual) {
    const field_marks *m = &f->marks, *u = &usual->marks;
    return span_equal(m->terminator, u->terminator) && span_equal(m->open, u->open) && span_equal(m->close, u->close) &&
           !m->must_enclose && (f->trim == usual->trim || f->trim <= STRIP_NONE) && !f->start && !f->shift &&
           !f->width && !f->null_if && !f->default_if && !f->computed;
}

static bool is_plain(const record_plan *plan) {
    const record_layout *l = plan->layout;
    bool lines = csv_frames_lines(&plan->framing) || span_equal(plan->framing.terminator, span_of("\r\n"));
    if (!lines || !scanner_knows(&l->usual.marks) || l->load_when || l->null_if || l->decimal_mark || l->truncates)
        return false;
    for (size_t i = 0; i < l->count; i++)
        if (!is_plain_field(&l->fields[i], &l->usual)) return false;
    return true;
}

calve_status records_arrange(input *common, const record_layout *layout, const size_t *order, size_t count,
                             calve_error *err) {
    csv_input *in = (csv_input *)common;
    record_plan *plan = &in->records;
    *plan = (record_plan){layout, in->splitter.framing, order, count,
                          .slots = ARENA_NEW(&in->arena, size_t, layout->count)};
    TRY_ALLOC(plan->slots);
    for (size_t i = 0; i < count; i++) plan->slots[order[i]] = i;
    plan->plain = is_plain(plan);
    return sample_shape(in, err);
}

size_t records_unread_fields(const input *in) {
    const record_plan *plan = &((const csv_input *)in)->records;
    return plan->shape.columns - plan->count;
}

span records_ending(const record_layout *layout, span raw) {
    if (!csv_frames_lines(&layout->framing)) return layout->framing.terminator;
    const char *after = raw.data + raw.size;
    return span_of(after[0] != '\r' ? "\n" : after[1] == '\n' ? "\r\n" : "\r");
}
