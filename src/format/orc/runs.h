/* runs.h: ORC's run-length encodings (ORC spec: Run Length Encoding). Whole runs are decoded into a queue, so a reader
 * can look at values before it decides how many to take. */
#pragma once

#include "format/orc/stream.h"

typedef enum {
    CODING_NONE,  /* the column has no such stream */
    CODING_RAW,   /* it is not in runs */
    CODING_BITS,  /* each value is a byte, 1 or 0 */
    CODING_BYTES, /* each value is a byte */
    CODING_V1,    /* each value is an int64_t */
    CODING_V2,
} orc_coding;

enum { ORC_LONGEST_RUN = 130 * 8 };

typedef struct {
    orc_stream stream;
    orc_coding coding;
    bool is_signed;
    buffer queue;
    size_t used_bytes; /* of the queue */
} orc_runs;

/* Empties the queue, for a stream that starts again. */
static inline void orc_runs_clear(orc_runs *r) { buffer_clear(&r->queue), r->used_bytes = 0; }
void orc_runs_free(orc_runs *r);

/* Each gives the address of the next `count` values, which lasts until a call that must decode more. Values that are
 * taken may be changed in place. */
FALLIBLE orc_runs_peek(orc_runs *r, size_t count, void **out, calve_error *err);
FALLIBLE orc_runs_take(orc_runs *r, size_t count, void **out, calve_error *err);
