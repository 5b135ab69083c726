/* repay.h: rolling a step forward that its writer still owes. */
#pragma once

#include "table/commit.h"

/* Commits the debt (see intent.h) to the table as it is now, under the writer's own transaction id, and brings the
 * entry up to date. No earlier attempt may be able to land. Of the files to take out, those that are gone are passed
 * over. */
FALLIBLE repay(warehouse *w, qualified_name name, const json_t *debt, ledger_entry *e, arena *a, calve_error *err);
