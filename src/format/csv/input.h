/* input.h: an open file of delimited text, with its dialect and columns settled from its first rows. */
#pragma once

#include "format/csv/problem.h"
#include "format/csv/record_block.h"
#include "format/csv/split.h"
#include "format/format.h"

typedef struct {
    input common;
    const read_options *options;
    csv_splitter splitter;
    /* What the first rows are like. */
    size_t row_bytes, usual_fields;
    bool end_with_delimiter, trims;
    bool first_field_has_values; /* so a row that starts with Total is no data */
    uint64_t skipped_above;      /* the rows that opening it has counted as skipped */
    record_plan records;         /* has no layout unless the user gave one */
    arena arena;
} csv_input;

/* Opens the text and reads none of it. */
FALLIBLE csv_open_unread(file *f, const char *name, const read_options *options, input **out, calve_error *err);
FALLIBLE csv_open(file *f, const char *name, const read_options *options, input **out, calve_error *err);
void csv_close(input *in);
FALLIBLE csv_sample(input *in, size_t most_rows, void (*see)(void *context, size_t column, span text), void *context,
                    calve_error *err);

void csv_confine(input *in, const input_share *share);
FALLIBLE csv_skim(input *in, const input_share *share, share_skim *out, calve_error *err);

void csv_count_skipped(const read_options *options, uint64_t rows);

/* Takes the total rows out of a block, as far as the options and the first rows say so, and returns how many. */
size_t csv_input_drop_totals(const csv_input *in, csv_block *b);

/* What a good row of this file looks like, given how many columns it must have. */
csv_shape csv_input_shape(const csv_input *in, size_t columns);
