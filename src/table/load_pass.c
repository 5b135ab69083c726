#include "table/load_pass.h"

#include "load/match.h"
#include "table/merge.h"

#include <stdio.h>

enum { ORA_NUMBER_MISFIT = 1438 };

calve_status load_pass_survey(const calve_load_options *o, size_t most_files, survey **out, calve_error *err) {
    static const decimal_mark marks[] = {
        [CALVE_DECIMAL_DETECT] = MARK_PLAIN, [CALVE_DECIMAL_POINT] = MARK_POINT, [CALVE_DECIMAL_COMMA] = MARK_COMMA};
    if ((size_t)o->decimal_mark >= COUNT_OF(marks)) return error_set(err, CALVE_EUSAGE, "the decimal mark is unknown");
    return survey_new(most_files, o->date_format, marks[o->decimal_mark], o->currency, out, err);
}

feed_plan load_pass_feed(const calve_load_options *o, const budget *b, progress *p, survey *spellings) {
    return (feed_plan){.options = {.delimiter = o->delimiter,
                                   .header = o->header_rows ? HEADER_PRESENT : (header_choice)o->header,
                                   .header_rows = o->header_rows,
                                   .totals = o->skip_totals   ? TOTALS_SKIP
                                             : o->keep_totals ? TOTALS_KEEP
                                                              : TOTALS_DETECT,
                                   .encoding = o->encoding,
                                   .skip_lines = o->skip_rows,
                                   .trims = o->trim_spaces,
                                   .skips_empty_rows = !o->keep_empty_rows,
                                   .column_paths = o->column_path,
                                   .record_path = o->record_path,
                                   .findings = survey_findings(spellings),
                                   .cursor_bytes = budget_cursor_bytes(b),
                                   .threads = b->threads,
                                   .steady_pieces = o->merge_key != NULL},
                       .budget = *b,
                       .progress = p};
}

static void suggest_evolving(calve_error *err) {
    size_t size = strlen(err->text);
    if (err->number == ORA_NUMBER_MISFIT)
        snprintf(err->text + size, sizeof err->text - size,
                 " (--evolve widens INT, FLOAT and the digits before a decimal's point)");
}

static calve_status drain_files(const load_pass *p, merge *by_key, load *into, stream *rows, calve_error *err) {
    stream *watched;
    TRY(merge_watch(by_key, rows, &watched, err));
    if (load_drain(into, watched, err) != CALVE_OK) {
        if (!load_has_too_many_bad_rows(into)) return err->code;
        if (!p->report->created && !p->options->evolve) suggest_evolving(err);
        size_t size = strlen(err->text);
        snprintf(err->text + size, sizeof err->text - size,
                 ". Nothing was loaded; mend the input, or %s --reject-limit to set bad rows aside",
                 p->options->reject_limit ? "raise" : "give");
        return err->code;
    }
    if (survey_changed(p->spellings)) return error_set(err, CALVE_ECONFLICT, "a column's spelling has changed");
    TRY(match_detected(rows, p->results, &p->report->detected, err));
    p->report->rows_skipped = match_rows_skipped(rows);
    return p->guesses && p->guesses->widened ? error_set(err, CALVE_ECONFLICT, "a column has widened") : CALVE_OK;
}

static uint64_t input_bytes(const feed_plan *files) {
    uint64_t bytes = 0;
    for (const feed_file *f = files->files; f < files->files + files->count; f++)
        bytes += f->spool ? file_about(f->spool)->size : f->source.info.size;
    return bytes;
}

/* Runs again when keys repeat, and then only the last run counts. */
static calve_status fill_merging(void *context, merge *by_key, load *into, const schema *columns, calve_error *err) {
    const load_pass *p = context;
    progress_restart(p->files->progress, input_bytes(p->files));
    if (p->replacement) replacement_restart(p->replacement);

    match_plan plan = {.files = *p->files,
                       .listed = p->target->listed,
                       .nlisted = p->target->nlisted,
                       .declared = p->options->columns != NULL,
                       .replaces = by_key && !p->guesses,
                       .points = p->target->arrangement.points,
                       .npoints = p->target->arrangement.npoints,
                       .shape = p->guesses,
                       .spellings = p->spellings};
    plan.files.columns = columns;
    plan.files.digests = !p->options->dry_run;
    stream *rows;
    TRY(match_new(&plan, &rows, err));
    calve_status status = drain_files(p, by_key, into, rows, err);
    match_free(rows);
    return status;
}

static calve_status fill(void *context, load *into, const schema *columns, calve_error *err) {
    return fill_merging(context, NULL, into, columns, err);
}

calve_status load_pass_append(const load_pass *p, load_result *out, calve_error *err) {
    table *t = p->target->table;
    return append_run(table_transaction(t), t, p->how, fill, (void *)p, out, err);
}

calve_status load_pass_merge(const load_pass *p, load_result *out, calve_error *err) {
    merge_counts counts;
    TRY(merge_run(p->target->table, p->options->merge_key, input_bytes(p->files), p->how, fill_merging, (void *)p, out,
                  &counts, err));
    calve_load_report *r = p->report;
    r->rows_inserted = counts.inserted, r->rows_updated = counts.updated, r->rows_superseded = counts.superseded;
    return CALVE_OK;
}
