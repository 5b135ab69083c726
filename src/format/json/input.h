/* input.h: an open file of JSON, with its layout settled from its start. */
#pragma once

#include "format/csv/split.h"
#include "format/json/cut.h"

typedef struct {
    input common;
    uint64_t id; /* unlike that of any other input */
    const read_options *options;
    json_layout layout;
    csv_splitter splitter;
    json_cut_state cuts; /* is guarded by the splitter's turns */
    bool carry_in_array; /* likewise */
    bool past_head;      /* likewise: `cuts` has been moved past the head */
    json_findings *own_findings;
    arena arena;
} json_input;

/* With neither findings nor expected columns, this reads the whole file for its columns, and leaves no piece. */
FALLIBLE json_open(file *f, const char *name, const read_options *options, input **out, calve_error *err);
void json_close(input *in);
void json_confine(input *in, const input_share *share);
FALLIBLE json_skim(input *in, const input_share *share, share_skim *out, calve_error *err);

/* Shows the strings among the first rows' own values. */
FALLIBLE json_sample(input *in, size_t rows, void (*see)(void *context, size_t column, span text), void *context,
                     calve_error *err);

/* Takes about `size` more bytes of the text. Any thread may call it. */
FALLIBLE json_claim(json_input *in, size_t size, csv_piece *piece, json_source *out, calve_error *err);
