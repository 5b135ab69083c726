/* markers.h: how a writer shows other warehouses that it is alive. They cannot see its locks, so while it writes to a
 * table of a mounted catalog it keeps renewing an empty file under that table. The file goes with its ledger entry. */
#pragma once

#include "table/sweep.h"
#include "table/table.h"

/* A marker has the server's time, and S3 serves a client whose clock is up to 15 minutes off. */
#define MARKER_LAPSE_MS (INT64_C(20) * 60 * 1000)

/* For a table that has just entered the ledger. Does nothing for one of the warehouse's own catalog. */
FALLIBLE markers_start(table *t, calve_error *err);
/* Before a commit that will owe the table a later step. Its files are then committed rows that only this warehouse's
 * ledger knows of, so the marker gains a byte, and a sweep spares the writer of such a marker however old it is. */
FALLIBLE markers_owe(const table *t, calve_error *err);
/* Just before a commit: CALVE_ECONFLICT if a sweep has taken the transaction for dead. */
FALLIBLE markers_check(transaction *tx, calve_error *err);
void markers_stop(transaction *tx);

/* Whether a writer of another warehouse is at work on the table. */
FALLIBLE markers_find_rival(const table *t, bool *found, calve_error *err);
