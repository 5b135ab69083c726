#include "format/csv/problem.h"

static size_t lines_between(const csv_source *from, size_t start, size_t end) {
    return csv_scan_survey(from->dialect, (span){from->text.data + start, end - start}).lines;
}

uint64_t csv_line_at(const csv_source *from, size_t offset) { return from->line + lines_between(from, 0, offset); }

calve_status csv_long_record(const char *name, uint64_t line, calve_error *err) {
    return error_set(err, CALVE_EDATA,
                     "%s line %llu: the record that starts here is longer than the limit of %d MiB; look for a quote "
                     "that is never closed",
                     name, (unsigned long long)line, (int)(CSV_MAX_RECORD_BYTES / MIB));
}

calve_status csv_check_block(const csv_source *from, size_t offset, const csv_block *b, calve_error *err) {
    if (b->outcome == CSV_TOO_MANY_FIELDS)
        return error_set(err, CALVE_EDATA, "%s line %llu: the record has more fields than the limit of %d", from->name,
                         (unsigned long long)csv_line_at(from, offset), CSV_MAX_FIELDS);
    size_t first_size = b->outcome == CSV_UNFINISHED ? from->text.size - offset
                        : b->rows                    ? b->ends[0] - b->starts[0]
                                                     : 0;
    if (first_size > CSV_MAX_RECORD_BYTES) return csv_long_record(from->name, csv_line_at(from, offset), err);
    if (b->outcome == CSV_WHOLE) return CALVE_OK;
    return error_set(err, CALVE_EDATA,
                     "%s line %llu: a quote opens here and is never closed; the file is cut short, or the quote is "
                     "a stray one",
                     from->name, (unsigned long long)csv_line_at(from, offset + b->last_field));
}

calve_status csv_check_quotes(const csv_source *from, size_t offset, const csv_block *b, size_t row, calve_error *err) {
    size_t more_lines = b->misquoted[row] ? lines_between(from, offset + b->starts[row], offset + b->ends[row]) : 0;
    if (!more_lines) return CALVE_OK;
    unsigned long long line = csv_line_at(from, offset + b->starts[row]);
    return error_set(err, CALVE_EDATA,
                     "%s line %llu: a quote joins lines %llu to %llu into one record, which has text after a closing "
                     "quote; close the quote, or double it if it is part of the value",
                     from->name, line, line, line + more_lines);
}

bool csv_row_fits(const csv_block *b, size_t row, csv_shape shape) {
    return !b->misquoted[row] && b->fields[row] == shape.columns + shape.trailing &&
           (!shape.trailing || csv_block_ends_with_delimiter(b, row));
}

const char *csv_count_problem(size_t found, size_t expected, arena *a) {
    return arena_printf(a, "has %zu field%s, but %zu %s expected", found, found == 1 ? "" : "s", expected,
                        expected == 1 ? "is" : "are");
}

const char *csv_row_problem(const csv_source *from, size_t offset, const csv_block *b, size_t row, csv_shape shape,
                            arena *a) {
    if (b->misquoted[row]) return "has text after a closing quote";
    if (!memcmp(from->text.data + offset + b->starts[row], "```", 3)) return "is a Markdown code fence, not data";
    size_t fields = b->fields[row] - (shape.trailing && csv_block_ends_with_delimiter(b, row));
    const char *problem = fields == shape.columns ? "does not end with a delimiter, as the other lines do"
                                                  : csv_count_problem(fields, shape.columns, a);
    size_t more_lines = lines_between(from, offset + b->starts[row], offset + b->ends[row]);
    if (!problem || !more_lines) return problem;
    return arena_printf(a, "%s (quotes join %zu lines into this row)", problem, more_lines + 1);
}
