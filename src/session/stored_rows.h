/* stored_rows.h: the passes that DDL makes over all of a table's rows. Both make the commit rely on those rows. */
#pragma once

#include "session/work.h"

/* Writes all of a table's rows again. Its files are read as `before`, whose columns become the first of the table's
 * present ones; any after those get their defaults. */
FALLIBLE rewrite_table(session *s, table *t, const schema *before, calve_error *err);

/* Shows every value of one column to `check`, from several threads at once. `a` is scratch space. */
typedef calve_status (*column_check)(const void *context, const column *values, arena *a, calve_error *err);
FALLIBLE check_stored_values(session *s, table *t, size_t index, column_check check, const void *context,
                             calve_error *err);
