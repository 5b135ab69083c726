/* enforce.h: primary, unique and foreign keys, checked in bulk.
 *
 * Rows are written unchecked, at full speed, and the new files' key columns are then searched. That gives a statement
 * Oracle's meaning: keys count as they are at its end. If some break a constraint, the write can be run again in input
 * order, with just those keys watched, so that the first of each duplicate wins and the others are bad rows that know
 * their file and line. A rival's commit is a conflict if it brings one of the same keys, or removes rows of a parent.
 */
#pragma once

#include "column/fault.h"
#include "table/constraint.h"
#include "table/key_search.h"

/* A key's columns, and those that it is looked up in: the parent's, or for a unique key the same. */
typedef struct {
    size_t columns[CONSTRAINT_MOST_COLUMNS], parent_columns[CONSTRAINT_MOST_COLUMNS];
    datatype types[CONSTRAINT_MOST_COLUMNS];
} key_columns;
FALLIBLE key_columns_find(const constraint *c, const table *child, const table *parent, key_columns *out,
                          calve_error *err);

/* A key constraint, ready for use. */
typedef struct {
    key_columns key;
    key_form form;
    table *parent; /* or the table itself */
    const char *reason;
} key_rule;
/* The rule must not move. */
FALLIBLE key_rule_init(key_rule *r, table *t, const constraint *c, arena *a, calve_error *err);
/* Makes the commit depend on what a search for the rule has seen. */
FALLIBLE key_rule_rely(const key_rule *r, const workspace *space, calve_error *err);
/* Adds the fault of a row that breaks it. `keys` are the rule's columns. */
void key_rule_blame(const key_rule *r, const column *keys, size_t row, fault_list *faults);

/* Checks the rows of some of a table's files, or with NULL all, against these constraints of any kind. */
FALLIBLE enforce_on_files(const workspace *space, table *t, constraint_list constraints, const text_list *files,
                          calve_error *err);

typedef struct enforcer enforcer;

/* For these constraints of the table, whatever their state; CHECKs are passed over. *out is NULL if there is no key. */
FALLIBLE enforcer_new(table *t, constraint_list constraints, const workspace *space, enforcer **out, calve_error *err);
void enforcer_free(enforcer *e); /* takes NULL */

/* Checks the rows of these files, which the table has, or with NULL all of its rows. A violation is CALVE_EDATA, with
 * one of the keys and Oracle's number, 1 or 2291. */
FALLIBLE enforcer_check(enforcer *e, const text_list *files, calve_error *err);

/* Whether the latest check found a key that was not being watched. If so, a new run starts with this call. */
bool enforcer_rewind(enforcer *e);
bool enforcer_is_watching(const enforcer *e);

/* Adds a fault to each row that has none yet and that has a watched key which it may not have. From any thread. */
FALLIBLE enforcer_watch(enforcer *e, const batch *rows, fault_list *faults, calve_error *err);
