/* mirror.h: bringing the shards in line with what a transaction has done in the warehouse: to definitions, and to the
 * rows of duplicated tables. */
#pragma once

#include "table/table.h"

/* Does the work in the transaction's branches, or leaves it among their closing statements. */
FALLIBLE mirror_changes(transaction *tx, calve_error *err);

/* Creates a new table before the commit, without its constraints, so that it can take rows. */
FALLIBLE mirror_create_early(table *t, calve_error *err);
