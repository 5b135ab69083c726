/* input.h: an open Parquet file, and the handing out of its pieces. */
#pragma once

#include "base/threads.h"
#include "format/format.h"
#include "format/parquet/read/footer.h"
#include "format/parquet/reader.h"

typedef struct {
    const parquet_rows *ranges;
    size_t count;
    parquet_rows all;
} group_choice;

typedef struct {
    input base;
    uint64_t id; /* tells this input from a later one at the same address */
    const read_options *options;
    arena arena;
    footer footer;
    group_choice *chosen; /* for each row group */

    pthread_mutex_t lock; /* guards the rest */
    size_t next_group, next_range;
    uint64_t next_row, next_number;
    double work_left;
    bool announced; /* the file knows which chunks will be read */
} parquet_input;

/* Rows of one row group, counted from its start. */
typedef struct {
    size_t group;
    uint64_t first_row, end_row;
} row_range;

static inline parquet_input *parquet_input_of(const input *in) { return (parquet_input *)in; }

FALLIBLE parquet_input_open(file *f, const char *name, const read_options *options, input **out, calve_error *err);
void parquet_input_close(input *in);
void parquet_input_confine(input *in, const input_share *share);
piece_info parquet_input_claim(parquet_input *in, const read_request *request, row_range *out);
