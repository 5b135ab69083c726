/* mirror.h: bringing the shards in line with what a transaction has done in the warehouse: to definitions, and to the
 * rows of duplicated tables. */
#pragma once

#include "table/table.h"

/* Does the work in the transaction's branches, or leaves it among their closing statements. */
FALLIBLE mirror_changes(transaction *tx, calve_error *err);

/* Creates a new table without its constraints, or changes the columns of one, so that it can take rows at once. */
FALLIBLE mirror_columns(table *t, calve_error *err);
