/* findings.h: what a load has learnt of the keys and types of its JSON files, which can show a new one on any line.
 * F1. An input's columns are the findings, and then the expected columns that those lack, which are `untyped`.
 * F2. Cursors add each key that has no column, and each value that its column's guessed type does not hold.
 * F3. Once that has changed a type or added a key, the rows of this pass are void. The load reads on, to learn the
 *     rest, and starts again. Until then inputs keep the columns that the pass began with.
 * Any thread may call these. */
#pragma once

#include "format/json/portrait.h"

typedef struct json_findings json_findings;

/* `dates` is how strings may spell a date. NULL when memory runs out. */
MUST_USE json_findings *findings_new(const text_spelling *dates);
void findings_free(json_findings *f);

const text_spelling *findings_dates(const json_findings *f);

/* Between passes. */
void findings_accept(json_findings *f);
bool findings_changed(const json_findings *f);

FALLIBLE findings_add(json_findings *f, const json_portrait *news, const char *file_name, calve_error *err);
/* For findings_add elsewhere, once no cursor is at work. */
const json_portrait *findings_portrait(const json_findings *f);
/* As portrait_print_strays, once no cursor is at work. */
void findings_print_strays(const json_findings *f, buffer *out);
/* The columns last as long as the findings. */
FALLIBLE findings_columns(json_findings *f, schema *out, calve_error *err);
