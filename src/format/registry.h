/* registry.h: the input formats, and how a file's is told. */
#pragma once

#include "format/format.h"

/* By the file's first bytes or, failing that, by the end of its name. A file that no format claims is CSV. */
FALLIBLE format_detect(file *f, const char *name, const input_format **out, calve_error *err);

/* The format of this name, in any case, whose files name their own columns; or NULL. */
const input_format *format_named(span name);
