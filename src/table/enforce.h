/* enforce.h: primary, unique and foreign keys, checked in bulk.
 *
 * Rows are written unchecked, at full speed, and the new files' key columns are then searched. That gives a statement
 * Oracle's meaning: keys count as they are at its end. If some break a constraint, the write can be run again in input
 * order, with just those keys watched, so that the first of each duplicate wins and the others are bad rows that know
 * their file and line. The tables that were searched are relied on, so a rival's commit to them is a conflict. */
#pragma once

#include "column/fault.h"
#include "table/constraint.h"
#include "table/key_search.h"

typedef struct enforcer enforcer;

/* For these constraints of the table, whatever their state; CHECKs are passed over. *out is NULL if there is no key. */
FALLIBLE enforcer_new(transaction *tx, table *t, constraint_list constraints, const workspace *space, enforcer **out,
                      calve_error *err);
/* For its enabled ones. */
FALLIBLE enforcer_of_table(transaction *tx, table *t, const workspace *space, enforcer **out, calve_error *err);
void enforcer_free(enforcer *e); /* takes NULL */

/* Checks the rows of these files, which the table has, or with NULL all of its rows. A violation is CALVE_EDATA, with
 * one of the keys and Oracle's number, 1 or 2291. */
FALLIBLE enforcer_check(enforcer *e, const text_list *files, calve_error *err);

/* Whether the latest check found a key that was not being watched. If so, a new run starts with this call. */
bool enforcer_rewind(enforcer *e);
bool enforcer_is_watching(const enforcer *e);

/* Adds a fault to each row that has none yet and that has a watched key which it may not have. From any thread. */
FALLIBLE enforcer_watch(enforcer *e, const batch *rows, fault_list *faults, calve_error *err);
