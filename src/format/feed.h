/* feed.h: a list of files as one stream. Workers share the earliest open file, so rows arrive nearly in order, and
 * open further ones rather than wait. At most one file for each worker, and one more, is open at a time. A caller
 * that bundles has each worker read a stretch of tiny files by itself. */
#pragma once

#include "base/budget.h"
#include "column/defaults.h"
#include "format/folders.h"
#include "format/stream.h"
#include "storage/sources.h"

typedef struct {
    source_file source;
    file *spool;                 /* the copy of a piped source; borrowed */
    const folder_values *folder; /* fills the columns that the file lacks; may be NULL */
    struct arrow_source *arrow;  /* in place of any file; borrowed */
    const input_share *share;    /* the only part to be read, counted and digested; NULL for all */
    /* Filled in as the file is read: */
    _Atomic uint64_t rows;
    uint128 digest;
} feed_file;

/* How one input's columns become the stream's. */
typedef struct {
    read_request request;
    size_t *places; /* for each column of the request, its index in the stream; the others get their defaults */
    bool skip;      /* do not read this input */
    void *context;  /* the binder's own, for feed_latest */
} feed_binding;

/* Borrowed until feed_free. */
typedef struct {
    feed_file *files;
    size_t count;
    const schema *columns;           /* NULL leaves each batch as its request has it, and needs no `places` */
    const column_defaults *defaults; /* for the columns that an input lacks; may be NULL */
    const input_format *format;      /* NULL to tell it from each file */
    read_options options;
    budget budget;
    progress *progress; /* may be NULL */
    bool digests;
    bool immutable; /* the files never change, so only their names and locations are given */
    /* Called once for each input, from any thread, before any piece of it is claimed. `index` is its place in `files`.
     * The arena lasts until the input is closed. */
    calve_status (*bind)(void *context, size_t index, input *in, arena *a, feed_binding *out, calve_error *err);
    void *context;
} feed_plan;

/* A typed input's columns keep their own types. A file that changes between its listing and the end of its reading
 * is an error. */
FALLIBLE feed_new(const feed_plan *plan, stream **out, calve_error *err);
void feed_free(stream *feed);

/* The error for such a file. */
FALLIBLE feed_file_changed(const feed_file *f, calve_error *err);

/* The binding of the input that the worker's latest batch came from, and where that batch's first row stands in it. */
const feed_binding *feed_latest_binding(const stream *feed, unsigned worker);
FALLIBLE feed_latest(stream *feed, unsigned worker, const feed_binding **binding, row_origin *first, calve_error *err);

/* The index in `files` of the one that a batch came from. */
size_t feed_file_of_order(uint64_t order);
/* A number for its piece, which rises in input order. */
uint64_t feed_piece_of_order(uint64_t order);

/* One file opened apart from any feed, to look at its columns. Close it even after a failure. */
typedef struct {
    file *owned;
    input *input;
} opened_input;
FALLIBLE input_open(const feed_plan *plan, const feed_file *f, opened_input *out, calve_error *err);
void input_close(opened_input *opened);
