/* retention.h: what each commit lets go of, so that a table's metadata stays small. The table's properties decide. */
#pragma once

#include "base/text_list.h"
#include "table/table.h"

/* Adds the properties of a table that we create, where the list does not have them. False when memory runs out. */
MUST_USE bool retention_add_defaults(property_list *properties, arena *a);
/* Adds, to an ARENA_PUSH array, those of a table whose history nobody wants: it keeps just two snapshots. */
MUST_USE bool retention_add_brief(property_list *properties, arena *a);

/* False where the table's properties forbid removing its files. */
bool retention_may_remove(const table_metadata *m);

/* Expiry on request. It applies to other engines' tables too. */
typedef struct expiry_order {
    int64_t max_age_ms;      /* or -1 for the table's own */
    int64_t keep;            /* the least number of snapshots, or 0 for the table's own */
    size_t snapshots, files; /* what goes */
} expiry_order;

/* Sets the counts to what a commit would do now. */
FALLIBLE retention_preview(table *t, expiry_order *order, calve_error *err);

/* Takes old snapshots and old metadata files out of the metadata that is about to be committed, and adds the locations
 * of the files to remove after that commit. `previous_id` is the snapshot that readers are being given until then. */
FALLIBLE retention_apply(table *t, table_metadata *m, int64_t previous_id, text_list *garbage, calve_error *err);
