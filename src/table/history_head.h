/* history_head.h: which file history goes with a table's rows.
 * A head names the newest history file by the id of the transaction that wrote it. Each snapshot of ours has its head
 * in its summary. The table's properties have the latest head, which outlives expiry, and the sequence number of the
 * snapshot that it was set for, which shows when another engine has gone back to an earlier one. */
#pragma once

#include "iceberg/metadata.h"

#define HISTORY_PROPERTIES "calve.history."
#define HISTORY_HEAD_KEY HISTORY_PROPERTIES "head"

#define HEAD_NONE "none"
#define HEAD_LOST "lost" /* the table went back to a snapshot whose history cannot be told */

/* The head for the current snapshot. Without the property, the history is empty. */
const char *history_head(const table_metadata *m);

/* Ties a head to the current snapshot. */
FALLIBLE history_set_head(table_metadata *m, const char *head, calve_error *err);

/* Makes a snapshot current, together with its history. */
FALLIBLE history_go_back(table_metadata *m, int64_t snapshot_id, calve_error *err);
