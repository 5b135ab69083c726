#include "format/csv/record_block.h"

#include "base/cpu.h"
#include "column/ascii.h"
#include "column/number.h"
#include "column/utf8.h"
#include "format/csv/records.h"

enum { STRIDE = CSV_BLOCK_ROWS + PADDING };

const char RECORD_DISCARDED[] = "is discarded";

bool record_is_blank(span record) {
    while (ascii_take(&record, '\n') || ascii_take(&record, '\r')) continue;
    return !record.size;
}

/* Whether a blank lies beside a delimiter, a quote or a line end. It reads one byte more. */
ALWAYS_INLINE bool has_loose_blank_body(span text, const csv_dialect *d) {
    const char first = d->delimiter[0], last = d->delimiter[d->delimiter_size - 1], quote = d->quote;
    const char tab = first == '\t' ? ' ' : '\t';
    uint8_t found = *text.data == ' ' || *text.data == tab;
    for (size_t i = 0; i < text.size; i++) {
        char a = text.data[i], b = text.data[i + 1];
        found |= ((a == ' ') | (a == tab)) & ((b == first) | (b == quote) | (b == '\n') | (b == '\r'));
        found |= ((b == ' ') | (b == tab)) & ((a == last) | (a == quote) | (a == '\n'));
    }
    return found;
}
KERNEL(bool, has_loose_blank, (span text, const csv_dialect *d), (text, d))

static size_t usual_fields(const record_plan *plan) { return plan->shape.columns + plan->shape.trailing; }

/* Whether a cell has a blank that is to be trimmed, or that may stand before a quote. */
static bool has_padded_cell(const record_plan *plan, csv_block *b) {
    const record_layout *layout = plan->layout;
    field_trim trim = layout->usual.trim;
    bool left = trim == STRIP_LEFT || trim == STRIP_BOTH || layout->blanks_are_null;
    bool right = trim == STRIP_RIGHT || trim == STRIP_BOTH;
    for (size_t index = 0; index < usual_fields(plan); index++) {
        text_cells cells = csv_block_column(b, index);
        for (size_t i = 0; i < cells.count; i++) {
            uint32_t start = cells.starts[i], end = cells.ends[i];
            if (UNLIKELY(ascii_is_space(cells.base[start])) && start < end &&
                (left || !cells.quoted || !cells.quoted[i]))
                return true;
            if (right && start < end && ascii_is_space(cells.base[end - 1])) return true;
        }
    }
    return false;
}

/* Whether the rows follow one another, each ended by LF or CRLF, and none is blank or misquoted. */
static bool rows_are_lines(const csv_block *b, const char *text) {
    size_t at = 0;
    for (size_t row = 0; row < b->rows; row++) {
        if (b->starts[row] != at || b->misquoted[row] || record_is_blank((span){text + at, b->ends[row] - at}))
            return false;
        at = b->ends[row] + (text[b->ends[row]] == '\r');
        if (text[at++] != '\n') return false;
    }
    return at == b->size;
}

static bool has_odd_row(const record_plan *plan, const csv_block *b) {
    size_t ending = plan->framing.terminator.size;
    for (size_t row = 0; (ending || plan->shape.trailing) && row < b->rows; row++)
        if ((ending && b->starts[row + 1] - b->ends[row] != ending) ||
            (plan->shape.trailing && !csv_block_ends_with_delimiter(b, row)))
            return true;
    return false;
}

/* Whether the first column that is read has a NULL, as it must in a row of NULLs. */
static bool may_have_null_row(const record_job *job) {
    if (!job->request->count) return true;
    text_cells cells = csv_block_column(job->block, job->plan->slots[job->request->columns[0].source]);
    for (size_t i = 0; i < cells.count; i++)
        if (cells.starts[i] == cells.ends[i]) return true;
    return false;
}

/* Whether fields.h would give the values that the scanner has found. It voids the rows that have an unusual number of
 * fields, which are still to be judged. */
static bool scan_holds(const record_job *job, const char *start) {
    const record_plan *plan = job->plan;
    csv_block *b = job->block;
    if (b->outcome != CSV_WHOLE || b->size > CSV_MAX_RECORD_BYTES) return false;
    if ((!b->regular || usual_fields(plan) == 1) && !rows_are_lines(b, start)) return false;
    b->starts[b->rows] = (uint32_t)b->size;
    if (has_odd_row(plan, b)) return false;
    for (size_t row = 0; !b->regular && row < b->rows; row++)
        if (b->fields[row] != usual_fields(plan)) csv_block_void(b, row);
    const record_layout *layout = plan->layout;
    const record_field *usual = &layout->usual;
    span text = {start, b->size};
    if (b->any_quoted && !usual->marks.open.size) return false;
    if (b->any_quoted && plan->framing.ignores_quotes && csv_scan_survey(&b->dialect, text).lines != b->rows)
        return false;
    if (layout->discards_all_null && may_have_null_row(job)) return false;
    if (layout->escape && memchr(text.data, layout->escape, text.size)) return false;
    bool blanks_matter = usual->marks.open.size || usual->trim > STRIP_NONE || layout->blanks_are_null;
    return !blanks_matter || !has_loose_blank(text, &b->dialect) || !has_padded_cell(plan, b);
}

/* The cutting of one record. */
typedef struct {
    record_block *block;
    const record_plan *plan;
    field_reader reader;
    field_value *values;
    fault_list *faults;
    uint32_t row; /* in the batch */
    bool misquoted;
} cutting;

static const char *mark_problem(cutting *c, field_outcome outcome, const char *name) {
    static const char *const problems[] = {[FIELD_NOT_ENCLOSED] = "has no opening quote",
                                           [FIELD_NOT_CLOSED] = "has a quote that is not closed within the record",
                                           [FIELD_STRAY_TEXT] = "has text after a closing quote",
                                           [FIELD_SPLIT] = "has text after a terminator"};
    c->misquoted = true;
    if (outcome == FIELD_NO_MEMORY) return NULL;
    return arena_printf(c->faults->arena, "%s in %s%s", problems[outcome], name ? "the field " : "an extra field",
                        name ? name : "");
}

/* Fields past the described ones are passed over as far as the file's usual record has them, and after that only if
 * they are empty. */
static bool read_further(cutting *c, const char **problem) {
    const record_field *last = &c->plan->layout->fields[c->plan->order[c->plan->count - 1]];
    if (last->width || marks_are_none(&last->marks)) return true;
    const record_field extra = {.marks = last->marks, .trim = STRIP_BOTH};
    size_t found = c->plan->count, allowed = c->plan->shape.columns;
    bool excess = false;
    for (field_value v; !c->reader.ended; found++) {
        field_outcome outcome = field_read(&c->reader, &extra, &v);
        if (outcome == FIELD_MISSING) break;
        if (outcome != FIELD_READ) return *problem = mark_problem(c, outcome, NULL), false;
        excess |= found >= allowed && v.text.size;
    }
    if (excess) *problem = csv_count_problem(found, allowed, c->faults->arena);
    return !excess;
}

static bool read_fields(cutting *c, const char **problem) {
    const record_plan *plan = c->plan;
    size_t missing = 0;
    for (size_t i = 0; i < plan->count; i++) {
        const record_field *f = &plan->layout->fields[plan->order[i]];
        field_outcome outcome = field_read(&c->reader, f, &c->values[plan->order[i]]);
        missing += outcome == FIELD_MISSING;
        if (outcome > FIELD_MISSING) return *problem = mark_problem(c, outcome, f->name), false;
    }
    if (missing && !plan->layout->missing_are_null)
        return *problem = csv_count_problem(plan->count - missing, plan->count, c->faults->arena), false;
    return read_further(c, problem);
}

static span fit_length(span text, const datatype *t) {
    if (t->kind != TYPE_STRING || !t->length || text.size <= t->length) return text;
    size_t size = MIN(csv_measure(&(csv_framing){.in_characters = t->length_in_chars}, text, t->length), text.size);
    while (size && size < text.size && utf8_continues(text.data[size])) size--;
    return (span){text.data, size};
}

static void restore_point(const cutting *c, size_t index, char *text, size_t size) {
    if (memchr(text, '.', size))
        fault_add(c->faults,
                  (fault){c->row, (int32_t)index, {text, size}, "has a point, which is not the decimal mark", 1722});
    char *mark = memchr(text, c->plan->layout->decimal_mark, size);
    if (mark) *mark = '.';
}

/* `*all_null` is about the fields that the record has. */
static bool store_values(cutting *c, size_t row, bool *all_null) {
    record_block *r = c->block;
    const record_layout *layout = c->plan->layout;
    for (size_t i = 0; i < r->job.request->count; i++) {
        const read_column *wanted = &r->job.request->columns[i];
        field_value v;
        if (!field_settle(&c->reader, wanted->source, c->values, &v)) return false;
        if (layout->truncates) v.text = fit_length(v.text, wanted->type);
        char *to = r->text.size < GIB ? buffer_room(&r->text, v.text.size) : NULL;
        if (!to) return false;
        memcpy(to, v.text.data, v.text.size);
        if (layout->decimal_mark && type_is_number(wanted->type)) restore_point(c, i, to, v.text.size);
        r->starts[i * STRIDE + row] = (uint32_t)r->text.size;
        r->ends[i * STRIDE + row] = (uint32_t)(r->text.size += v.text.size);
        r->enclosed[i * STRIDE + row] = v.enclosed;
        *all_null &= !v.text.size || layout->fields[wanted->source].computed;
    }
    return true;
}

static void void_row(const cutting *c, size_t row, const char *reason) {
    record_block *r = c->block;
    for (size_t at = row; at < r->job.request->count * STRIDE; at += STRIDE)
        r->starts[at] = r->ends[at] = r->enclosed[at] = 0;
    fault_add(c->faults, (fault){.row = c->row, .column = FAULT_WHOLE_ROW, .reason = reason});
}

/* Whether the record makes a row. If not, a NULL problem means that memory ran out. */
static bool cut_record(cutting *c, const csv_frame *frame, size_t row, const char **problem) {
    const record_layout *layout = c->plan->layout;
    span record = frame->content;
    if (frame->cut_off) return *problem = "is shorter than the fixed size of a record", false;
    while (layout->framing.fixed_size && record_is_blank((span){record.data + record.size - 1, 1})) record.size--;
    c->reader = (field_reader){layout, record, &c->block->arena, 0, false};
    bool good = read_fields(c, problem), all_null = layout->discards_all_null;
    if (!c->misquoted && layout->load_when && !fields_pass(&c->reader, layout->load_when, c->values))
        return *problem = RECORD_DISCARDED, false;
    if (!good || !store_values(c, row, &all_null)) return false;
    if (all_null) *problem = RECORD_DISCARDED;
    return !all_null;
}

/* A bad record that quotes have joined from several lines may have swallowed good ones. */
static calve_status check_frame(const cutting *c, const csv_frame *frame, size_t offset, calve_error *err) {
    const csv_source *from = c->block->job.source;
    bool joins = !c->plan->framing.ignores_quotes;
    bool doubtful =
        joins && (frame->cut_off || (c->misquoted && memchr(frame->content.data, '\n', frame->content.size)));
    if (!doubtful && frame->content.size <= CSV_MAX_RECORD_BYTES) return CALVE_OK;
    uint64_t line = from->line + csv_count_lines(from->dialect, &c->plan->framing, (span){from->text.data, offset});
    if (!doubtful) return csv_long_record(from->name, line, err);
    return error_set(err, CALVE_EDATA, "%s line %llu: a quote in this record %s", from->name, (unsigned long long)line,
                     frame->cut_off ? "is never closed; the file is cut short, or the quote is a stray one"
                                    : "joins several lines, and has text after it; close it, or double it if it is "
                                      "part of the value");
}

static bool prepare(record_block *r, field_value **values) {
    size_t cells = r->job.request->count * STRIDE, fields = r->job.plan->layout->count;
    arena_reset(&r->arena);
    buffer_clear(&r->text);
    r->starts = arena_padded(&r->arena, cells, sizeof *r->starts);
    r->ends = arena_padded(&r->arena, cells, sizeof *r->ends);
    r->enclosed = arena_padded(&r->arena, cells, 1);
    *values = ARENA_NEW(&r->arena, field_value, fields);
    for (size_t i = 0; *values && i < fields; i++) (*values)[i].text = span_of("");
    return r->starts && r->ends && r->enclosed && *values && buffer_room(&r->text, 1);
}

static calve_status cut_records(record_block *r, size_t offset, size_t rows_before, size_t max_rows, fault_list *faults,
                                calve_error *err) {
    csv_block *b = r->job.block;
    const csv_source *from = r->job.source;
    cutting c = {.block = r, .plan = r->job.plan, .faults = faults};
    b->rows = b->size = 0;
    TRY_ALLOC(prepare(r, &c.values));
    span rest = {from->text.data + offset, from->text.size - offset};
    for (csv_frame frame; b->rows < MIN(max_rows, CSV_BLOCK_ROWS) && b->size < CSV_BLOCK_BYTES &&
                          csv_next_frame(from->dialect, &c.plan->framing, rest, true, &frame);
         span_skip(&rest, frame.size), b->size += frame.size) {
        if (record_is_blank(frame.content)) continue;
        c.row = (uint32_t)(rows_before + b->rows), c.misquoted = false;
        const char *problem = NULL;
        bool good = cut_record(&c, &frame, b->rows, &problem);
        TRY(check_frame(&c, &frame, offset + b->size, err));
        if (!good) void_row(&c, b->rows, problem);
        b->starts[b->rows] = (uint32_t)b->size;
        b->ends[b->rows++] = (uint32_t)(b->size + frame.content.size);
    }
    return CALVE_OK;
}

/* Gives each voided row its fault. False, with none given, unless fields.h also finds them all of the wrong length. */
static bool reject_voided(record_block *r, const char *text, size_t rows_before, fault_list *faults) {
    const csv_block *b = r->job.block;
    if (b->regular) return true;
    const record_plan *plan = r->job.plan;
    arena_reset(&r->arena);
    cutting c = {.plan = plan, .values = ARENA_NEW(&r->arena, field_value, plan->layout->count), .faults = faults};
    const char **problems = ARENA_NEW(&r->arena, const char *, b->rows);
    if (!c.values || !problems) return false;
    for (size_t row = 0; row < b->rows; row++) {
        if (b->fields[row] == usual_fields(plan)) continue;
        span record = {text + b->starts[row], b->ends[row] - b->starts[row]};
        c.reader = (field_reader){plan->layout, record, &r->arena, 0, false};
        if (read_fields(&c, &problems[row]) || c.misquoted || !problems[row]) return false;
    }
    for (size_t row = 0; row < b->rows; row++)
        if (problems[row])
            fault_add(
                faults,
                (fault){.row = (uint32_t)(rows_before + row), .column = FAULT_WHOLE_ROW, .reason = problems[row]});
    return true;
}

calve_status record_block_read(record_block *r, size_t offset, size_t rows_before, size_t max_rows, fault_list *faults,
                               calve_error *err) {
    const record_plan *plan = r->job.plan;
    const csv_source *from = r->job.source;
    span rest = {from->text.data + offset, from->text.size - offset};
    if (plan->plain) TRY_ALLOC(csv_block_read(r->job.block, from->dialect, rest, max_rows, usual_fields(plan)));
    r->scanned = plan->plain && scan_holds(&r->job, rest.data) && reject_voided(r, rest.data, rows_before, faults);
    return r->scanned ? CALVE_OK : cut_records(r, offset, rows_before, max_rows, faults, err);
}

static void check_lengths(const record_job *job, const text_cells *cells, size_t limit, fault where,
                          fault_list *faults) {
    for (size_t i = 0; i < cells->count; i++, where.row++) {
        if (LIKELY(cells->ends[i] - cells->starts[i] <= limit)) continue;
        where.value = (span){cells->base + cells->starts[i], cells->ends[i] - cells->starts[i]};
        if (job->plan->framing.in_characters && utf8_length(where.value) <= limit) continue;
        where.reason = arena_printf(faults->arena, "is longer than its field, which takes %zu", limit);
        fault_add(faults, where);
    }
}

text_cells record_block_column(record_block *r, size_t index, size_t rows_before, fault_list *faults) {
    const record_job *job = &r->job;
    size_t source = job->request->columns[index].source, at = index * STRIDE;
    text_cells cells =
        r->scanned ? csv_block_column(job->block, job->plan->slots[source])
                   : (text_cells){r->text.data, r->starts + at, r->ends + at, r->enclosed + at, job->block->rows};
    size_t limit = job->plan->layout->fields[source].limit;
    if (limit && !job->plan->layout->truncates)
        check_lengths(job, &cells, limit,
                      (fault){.row = (uint32_t)rows_before, .column = (int32_t)index, .number = 12899}, faults);
    return cells;
}

void record_block_free(record_block *r) {
    arena_free(&r->arena);
    buffer_free(&r->text);
}
