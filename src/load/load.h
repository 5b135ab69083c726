/* load.h: the one pipeline. Rows from anywhere are converted to the table's types, checked, parted from the bad ones
 * and handed to the sink.
 * L1. Every row that arrives is loaded or rejected, or else the load fails.
 * L2. A load that allows no bad row reports the first one in input order, whatever the threads did. */
#pragma once

#include "column/defaults.h"
#include "format/stream.h"
#include "load/sink.h"

#define REJECT_UNLIMITED UINT64_MAX

typedef struct {
    stream_origin origin; /* `source` is NULL for a row that came from no file */
    const char *column;   /* NULL where the whole row is at fault */
    const char *reason;
    int number; /* Oracle's */
    /* The row as it arrived, and all of its faults. */
    const batch *rows;
    size_t row;
    const fault *faults;
    size_t nfaults;
} bad_row;

typedef struct {
    sink_plan sink;
    const text_style *style; /* for strings that become other types; may be NULL */
    bool dry_run;            /* check every row and write nothing */
    /* Applies the table's own rules to converted rows, from any thread: it adds faults, and may set `cuts`. A row that
     * has a fault already holds harmless values. May be NULL. */
    calve_status (*check)(void *context, sink_batch *b, fault_list *faults, calve_error *err);
    /* Takes the checked rows in place of the sink, from any thread. May be NULL. */
    calve_status (*divert)(void *context, const sink_batch *b, arena *scratch, calve_error *err);
    const column_defaults *defaults; /* for NULLs; may be NULL */
    bool in_order;                   /* drain a stream on one thread, so that `check` sees the rows in input order */
    uint64_t reject_limit;
    /* Takes the bad rows of one batch, from one thread at a time. Needed if the limit is not 0. */
    calve_status (*reject)(void *context, const bad_row *rows, size_t count, uint64_t order, calve_error *err);
    void *context;
} load_plan;

typedef struct {
    uint64_t rows_read, rows_loaded, rows_rejected, values_rounded;
    data_file *files; /* until load_free */
    size_t nfiles;
    uint64_t bytes_written;
} load_result;

typedef struct load load;

FALLIBLE load_new(const load_plan *plan, load **out, calve_error *err);
void load_free(load *l);

/* Rows have one column for each of the schema's, of any type that can be cast to it. After a failure the load can
 * only be freed. */

/* Pulls a whole stream through, on the budget's threads. */
FALLIBLE load_drain(load *l, stream *rows, calve_error *err);
/* Takes one batch, on the caller's thread; up to the budget's threads may call at once. `a` is scratch space. */
FALLIBLE load_push(load *l, const batch *rows, uint64_t order, arena *a, calve_error *err);

/* The same for a caller that has faults of its own, or needs to know which rows were bad. */
typedef struct {
    fault_list faults; /* its arena is the scratch space */
    batch converted;
} load_verdict;
FALLIBLE load_push_judged(load *l, const batch *rows, uint64_t order, load_verdict *verdict, calve_error *err);
/* Whether batches should be pushed in input order, from one thread. */
bool load_wants_order(const load *l);

FALLIBLE load_finish(load *l, load_result *out, calve_error *err);

/* Whether a failure was for that reason, so that the caller can say how to allow more. */
bool load_has_too_many_bad_rows(const load *l);
