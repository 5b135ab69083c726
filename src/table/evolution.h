/* evolution.h: `calve load --evolve`. A table gains columns and wider types, and none of its files is touched. */
#pragma once

#include "table/table.h"

/* Adds the columns that the table lacks, and widens the others toward these as type_promote allows. */
FALLIBLE evolution_apply(table *t, const schema *wanted, calve_error *err);

/* Says how the table's columns differ from those that it had, as in "added note STRING; widened qty from INT to
 * BIGINT". *out is NULL if they do not. */
FALLIBLE evolution_describe(const table *t, const schema *before, arena *a, const char **out, calve_error *err);
