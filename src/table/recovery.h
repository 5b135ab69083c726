/* recovery.h: carrying out what the ledger says. A rollback, the clean-up after a commit and the recovery of a dead
 * writer are the same steps, and each step can be repeated: remove the files, then empty folders, then the entries. */
#pragma once

#include "table/warehouse.h"

/* For a live writer that knows that the ledger shows its true outcome. What fails stays in the ledger. */
void recovery_finish_own(warehouse *w, const char *transaction_id);

/* Decides a commit whose outcome is unknown: after this it has either landed, durably, or never will. */
FALLIBLE recovery_fence(warehouse *w, const char *transaction_id, bool *committed, calve_error *err);

/* Whether a live transaction other than this one is writing to the table. */
FALLIBLE recovery_find_rival(warehouse *w, const char *transaction_id, const char *table_uuid, bool *found,
                             calve_error *err);
