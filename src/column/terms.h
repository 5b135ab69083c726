/* terms.h: lists of columns as they are written in an option: at, "Store Id", bucket(32, id). */
#pragma once

#include "column/type.h"

typedef struct {
    const char *function; /* in lower case; NULL for a bare column */
    int64_t number;       /* the function's whole-number argument, before or after the column; -1 for none */
    const char *column;
} term;

FALLIBLE terms_parse(const char *text, arena *a, term **terms, size_t *count, calve_error *err);

/* Finds a column, or fails with a message that lists the ones that there are. */
FALLIBLE terms_find_column(const schema *columns, const char *name, size_t *index, calve_error *err);

/* Appends a name, in double quotes if terms_parse needs them. */
void terms_print_name(const char *name, buffer *out);
/* Appends "a, b, c". */
void terms_print_columns(const schema *columns, buffer *out);

/* A name as it is stored: in lower case, unless it was quoted and has a lower-case letter. NULL when memory runs out.
 */
MUST_USE const char *name_stored(span name, bool in_quotes, arena *a);
/* The reverse: in upper case, unless it has a capital letter already. */
MUST_USE const char *name_shown(const char *name, arena *a);
