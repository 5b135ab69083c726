/* recovery.h: carrying out what the ledger says. A rollback, the clean-up after a commit and the recovery of a dead
 * writer are the same steps, and each step can be repeated: remove the files, then empty folders, then the entries. */
#pragma once

#include "catalog/ledger.h"
#include "table/warehouse.h"

/* The entries are all those of one transaction, whose outcome is certain but for those that are SENT, which it settles
 * first. Adds to the report. */
FALLIBLE recovery_carry_out(warehouse *w, ledger_entries entries, arena *a, recovery_report *report, calve_error *err);

/* Makes a transaction's outcome certain: after this it has either landed, durably, or never will. Gives its entries. */
FALLIBLE recovery_fence(warehouse *w, const char *transaction_id, arena *a, ledger_entries *out, calve_error *err);

FALLIBLE recovery_remove_spill_files(const warehouse *w, arena *a, recovery_report *report, calve_error *err);

FALLIBLE recovery_list(warehouse *w, arena *a, ledger_entries *out, calve_error *err);
/* The entry's folder, made absolute. NULL when memory runs out. */
char *recovery_folder(const warehouse *w, const ledger_entry *e, arena *a);
FALLIBLE recovery_is_alive(const warehouse *w, const char *transaction_id, bool *alive, calve_error *err);

/* Whether a live transaction other than this one is writing to the table. */
FALLIBLE recovery_find_rival(warehouse *w, const char *transaction_id, const char *table_uuid, bool *found,
                             calve_error *err);
