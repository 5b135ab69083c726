/* stream.h: rows that several workers pull at once: from files, from a table, or from a step over another stream.
 * Workers are numbered from 0, below the thread count of the budget that the stream was opened with, and each number
 * is used by one thread at a time. */
#pragma once

#include "column/print.h"
#include "format/format.h"

/* What a worker asks for, and the answer. The rows live until the worker's next call. */
typedef struct {
    size_t max_rows, max_bytes;
    bool bundles;      /* the caller would rather have small batches in stretches than nearly in order */
    batch rows;        /* no rows: the stream has no more for this worker */
    fault_list faults; /* the caller resets it and its arena between calls */
    uint64_t order;    /* batches sort into input order by this */
    uint64_t stretch;  /* if not 0, no other worker has a batch that sorts between two with the same number */
} stream_batch;

typedef struct {
    const char *source; /* the file's name */
    uint64_t line;
    bool columnar; /* `line` is a row number, and `raw` is the row as JSON */
    span raw;      /* lives as long as the batch */
} stream_origin;

/* Each implementation begins with this. */
typedef struct stream stream;
struct stream {
    calve_status (*next)(stream *s, unsigned worker, stream_batch *b, calve_error *err);
    /* Where a row of the worker's latest batch came from. NULL if rows have no place to point to. */
    calve_status (*locate)(stream *s, unsigned worker, size_t row, stream_origin *out, calve_error *err);
};

/* The error for a bad row. `origin->source` and `column_name` may be NULL. */
void stream_explain(const stream_origin *origin, const char *column_name, const char *reason, int number,
                    calve_error *out);
/* For readers that allow no bad row: fails with the first fault of the worker's latest batch, if it has any. */
FALLIBLE stream_refuse_faults(stream *s, unsigned worker, const stream_batch *b, const schema *columns,
                              calve_error *err);

/* Called for each column in turn, writes a row as the JSON object that stands for it among rejects. */
static inline void stream_print_member(const char *name, const batch *rows, size_t index, size_t row, buffer *out) {
    buffer_byte(out, index ? ',' : '{');
    print_json_string(span_of(name), out);
    buffer_byte(out, ':');
    print_json(&rows->columns[index], row, out);
    if (index + 1 == rows->count) buffer_byte(out, '}');
}
