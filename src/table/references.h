/* references.h: the parent's side of foreign keys.
 * What a statement removed is read from the transaction's log, so one call at its end serves for every way of removing
 * rows. A key counts as lost if a removed file had it and the table now lacks it: rows that only moved lose nothing,
 * and orphans from before a NOVALIDATE are not looked at. */
#pragma once

#include "table/constraint.h"
#include "table/file_scan.h"

/* Whether a foreign key in force refers to one of these columns of the table, or with NULL to any. */
FALLIBLE references_exist(table *t, const bool *columns, bool *out, calve_error *err);

/* Fails with ORA-02292 if a row refers to a key that any table has lost since that point. With `deletes`, it first
 * carries out ON DELETE CASCADE and SET NULL. The children are relied on. */
FALLIBLE references_settle(const workspace *space, transaction *tx, savepoint since, bool deletes, calve_error *err);
