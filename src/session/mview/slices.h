/* slices.h: the values of a view's key that a table's changes can affect, and the files and rows that have them.
 * Where the key has buckets, a value stands for its bucket. */
#pragma once

#include "base/text_list.h"
#include "bind/settings.h"
#include "format/stream.h"
#include "session/mview/shape.h"

typedef struct {
    value low, high; /* both null for the slice of NULL */
} slice;

typedef struct {
    const datatype *type;
    slice *items; /* in order and apart */
    size_t count;
} slices;

/* How the table that changed, or the view, stands to the slices. */
typedef struct {
    table *table;
    size_t column;
    view_key key; /* for the view, its function is the column itself */
    const sql_settings *settings;
    slices slices;
    text_list files; /* sorted: those that may have rows in the slices */
} slicer;

/* Sets s->slices from the files that came or went since a snapshot, which is NULL for none; or says why it cannot. */
FALLIBLE slices_since(slicer *s, const snapshot *then, arena *a, const char **obstacle, calve_error *err);
/* Sets s->files. */
FALLIBLE slices_find_files(slicer *s, arena *a, calve_error *err);

typedef struct {
    stream stream, *input;
    const slicer *slicer;
    size_t key_column;
    bool inside;
} sliced_stream;

/* The rows of a table's stream that are inside the slices, or those that are not. */
sliced_stream slices_filter(const slicer *s, stream *rows, size_t key_column, bool inside);
