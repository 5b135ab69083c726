/* source.h: an Arrow stream as an input. Workers take turns to pull its arrays, and each converts a slice of one.
 * A1. The stream's callbacks are called one at a time, from any thread. An array is released with its last slice.
 * A2. A stream can be pulled only once, so a load that starts again reads a copy of it. If there is no whole copy, that
 *     is CALVE_ECONFLICT: no row is ever lost to a second reading. */
#pragma once

#include "format/format.h"

typedef struct arrow_source arrow_source;

/* Reads the schema. Borrows the stream and the folder. */
FALLIBLE arrow_source_new(struct ArrowArrayStream *stream, const char *spill_folder, arrow_source **out,
                          calve_error *err);
void arrow_source_free(arrow_source *s); /* takes NULL */

/* Copies the whole stream as it is read. Otherwise only a small one is kept. Before any of it is read. */
void arrow_source_keep(arrow_source *s);
/* Whether it has been read and cannot be read again. */
bool arrow_source_is_spent(arrow_source *s);

/* Each input starts at the first row. Only one may be read at a time. */
FALLIBLE arrow_source_open(arrow_source *s, input **out, calve_error *err);

#define ARROW_SOURCE_NAME "the Arrow stream"
