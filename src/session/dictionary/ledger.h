/* ledger.h: SYS.PENDING_LAKE_TRANS$, and its DBA_ and CDB_ views, which have the same columns. */
#pragma once

#include "session/dictionary/view.h"

/* NULL for any other name. */
const view_definition *ledger_view_named(const char *name);
