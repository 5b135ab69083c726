/* row_rules.h: constraints for INSERT ... VALUES. A row is checked before it is held, against the table's files and
 * the rows that are held already, so nothing is left to check when they are written. */
#pragma once

#include "column/fault.h"
#include "session/work.h"

typedef struct row_rules row_rules;

/* *out is NULL if the table has no enabled constraint, and no index that limits its rows. */
FALLIBLE row_rules_bind(table *t, arena *a, const row_rules **out, calve_error *err);

/* A foreign key to its own table may be met by a later row of the statement, so it can be checked apart. */
enum { RULES_OF_ITSELF = 1, RULES_OTHERS = 2 };
/* Adds a fault if the row, which has a value for each column, breaks one of those rules. */
FALLIBLE row_rules_check(session *s, const row_rules *rules, unsigned which, const value *row, fault_list *faults,
                         calve_error *err);

/* What a session remembers of tables' keys. That of a snapshot outlasts the transaction, since a loop whose inserts all
 * fail has a new transaction for each. */
typedef struct key_index key_index;
void key_indexes_trim(session *s);   /* after held rows have been rolled back */
void key_indexes_detach(session *s); /* as the transaction ends */
void key_indexes_free(session *s);   /* those that are detached */
