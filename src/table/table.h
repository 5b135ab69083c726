/* table.h: one table as a transaction sees it, and the changes that the transaction can make to it.
 * A change that is refused as CALVE_EUSAGE or CALVE_ENOTFOUND leaves the transaction as it was.
 * The commit of any change but a rename or a drop conflicts if the table's schema, partition spec or `calve.`
 * properties are no longer those that were pinned. */
#pragma once

#include "iceberg/manifest.h"
#include "table/transaction.h"

qualified_name table_name(const table *t);
transaction *table_transaction(const table *t);
/* While this stays the same, so do the table's files and columns. */
uint64_t table_version(const table *t);

/* With the pending schema, properties and return to a snapshot, but not the pending files. Ask again after a change or
 * a rollback; what an earlier answer pointed to stays valid. */
const table_metadata *table_view(const table *t);

/* Visits the live data and delete files, pending changes included. A pending file comes with its statistics and no
 * `reader`, and its sequence number is above all others. */
FALLIBLE table_walk(const table *t, const file_visitor *visitor, calve_error *err);

/* Keeps an earlier snapshot from expiring until the transaction ends, for time travel. */
FALLIBLE table_hold_snapshot(table *t, int64_t snapshot_id, calve_error *err);

/* Refuses, as CALVE_EUSAGE, a table that this warehouse cannot write. Every change checks this too. */
FALLIBLE table_check_writable(table *t, calve_error *err);
/* Shows others that the table is being written, so that they cannot drop it. Making or removing a file does this too.
 */
FALLIBLE table_announce_write(table *t, calve_error *err);

/* A location for a new Parquet file. Any number of threads may ask at once, while nothing else uses the transaction.
 * The commit syncs the file if the table gains it, and removes it if not. */
FALLIBLE table_new_file(table *t, const char **location, calve_error *err);

/* The same for a statistics file, which the table gains by table_set_statistics. */
FALLIBLE table_new_statistics_file(table *t, const char **location, calve_error *err);

/* Properties that say nothing about how rows are written, so that changing them troubles no other writer. */
#define STATISTICS_PROPERTY "calve.statistics"
#define VIEW_LOG_PROPERTY "calve.view-log"

/* Makes a finished file, or NULL, the head of the table's statistics. The commit removes the `released` files, and
 * conflicts if another writer has set the head. */
FALLIBLE table_set_statistics(table *t, const char *location, const char *const *released, size_t count,
                              calve_error *err);

/* A table with this property is a materialized view. Its rows and columns can be changed only after table_refreshes. */
#define MVIEW_PROPERTY "calve.materialized-view"
void table_refreshes(table *t);

/* Adds finished files that table_new_file named. */
FALLIBLE table_append(table *t, const data_file *files, size_t count, calve_error *err);

/* Removes data files, committed or pending; together with an append this is an overwrite. The commit conflicts if
 * one is no longer live, or if a delete file that may apply to it has landed. */
FALLIBLE table_remove(table *t, const char *const *locations, size_t count, calve_error *err);

/* Says that the transaction's changes, to this table or to others, depend on this table's rows. The commit then
 * conflicts if another writer has changed them. */
FALLIBLE table_rely_on_rows(table *t, calve_error *err);

/* The same, but rows that others only append do no harm. */
FALLIBLE table_rely_on_rows_staying(table *t, calve_error *err);

/* Removes every row, and clears the file history. */
FALLIBLE table_truncate(table *t, calve_error *err);

/* Makes an earlier snapshot current, with the file history that it had. Pending files are discarded. */
FALLIBLE table_go_back(table *t, int64_t snapshot_id, calve_error *err);

/* As metadata_set_schema and its kin. */
FALLIBLE table_set_schema(table *t, const schema *columns, calve_error *err);
FALLIBLE table_set_spec(table *t, const partition_spec *spec, calve_error *err);
FALLIBLE table_set_order(table *t, const sort_order *order, calve_error *err);
FALLIBLE table_set_property(table *t, const char *key, const char *text, calve_error *err);

/* CALVE_ECONFLICT, here or at the commit, if the name is taken. The table's folder stays where it is. */
FALLIBLE table_rename(table *t, qualified_name name, calve_error *err);

/* The handle must not be used again. A purge removes the table's files when the committed transaction ends. The commit
 * conflicts while another transaction is writing to the table. */
FALLIBLE table_drop(table *t, bool purge, calve_error *err);

/* Two things that matter only where the transaction's tables cannot be committed at once. One that commits first, as
 * rejects do, keeps its new rows even if the rest then fails. Of an exchange, the target decides, and the staging table
 * follows whatever happens. */
void table_commits_first(table *t);
typedef enum { EXCHANGE_NONE, EXCHANGE_TARGET, EXCHANGE_STAGING } exchange_part;
void table_takes_part(table *t, exchange_part part);

/* After the commit: the snapshot that it added to this table, or NO_SNAPSHOT. */
int64_t table_new_snapshot_id(const table *t);
