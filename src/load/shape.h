/* shape.h: the columns of a new table, found from its files.
 * The first file gives the names, and a sample the types. A later value or file that does not fit widens the
 * shape instead of failing; the load then looks through the rest of its input, and starts again. */
#pragma once

#include "column/guess.h"
#include "load/survey.h"

#include <pthread.h>

typedef struct {
    type_guess guess; /* from text */
    datatype type;    /* from typed files, if `typed` */
    bool typed;
    bool stored;       /* a table has it already, so it only widens as type_promote allows */
    bool typed_first;  /* before any text had a value, so text is read as for a table that exists */
    bool guessing;     /* as of the last shape_settle: text is read under a guess that may yet change */
    atomic_bool blank; /* nothing has shown its type yet, so it is a string for now */
    bool never_text;   /* something needs its type, so a value that only text could hold is a bad row */
    const char *stray; /* one of the few values that have made it text among numbers or dates; or NULL */
} shape_column;

typedef struct {
    schema columns; /* as of the last shape_settle; none if every file is empty */

    pthread_mutex_t lock;
    shape_column *findings;
    atomic_bool widened; /* since the last shape_settle */
    arena *arena;
} shape;

FALLIBLE shape_from_files(const feed_plan *files, survey *spellings, arena *a, shape *out, calve_error *err);
/* Brings `columns` up to date with the findings. */
FALLIBLE shape_settle(shape *s, calve_error *err);

/* Names each column that has a stray, with the value; NULL if none has. */
FALLIBLE shape_describe_strays(const shape *s, const survey *spellings, arena *a, const char **out, calve_error *err);

/* These may be called from any thread. */

/* Widen the column for a value that its type refused, or for its first values if it is blank. */
FALLIBLE shape_take_refused(shape *s, size_t index, const text_spelling *how, span text, calve_error *err);
FALLIBLE shape_take_first_values(shape *s, size_t index, const text_spelling *how, const column *strings,
                                 calve_error *err);
/* Takes in what another process has found of the same column. */
FALLIBLE shape_take_findings(shape *s, size_t index, const shape_column *theirs, calve_error *err);
/* Widens the column, if need be, for a typed file's. */
FALLIBLE shape_take_type(shape *s, size_t index, const datatype *t, calve_error *err);
