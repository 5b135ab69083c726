/* transaction.h: changes to any number of tables and dictionary objects, seen by others all at once or never.
 *
 *     begin -> open, create, change (table.h, history.h) -> commit, or not -> end
 *
 * I1. A file is durable before any metadata names it, and the catalog swap is the only step that a reader can see.
 * I2. A write is in the ledger before its first file exists, and leaves it only when committed or cleaned up.
 * I3. While a commit's outcome is unknown, nothing is deleted.
 * Readers use a transaction too. One that names no file and commits no change writes nothing, so it is a dry run.
 * Memory: arguments are copied, and all that is returned lasts until transaction_end. */
#pragma once

#include "iceberg/metadata.h"
#include "table/warehouse.h"

typedef struct transaction transaction;
typedef struct table table;

FALLIBLE transaction_begin(warehouse *w, transaction **out, calve_error *err);

/* A UUID. It is in the name of each file that the transaction writes, and serves as a load's id. */
const char *transaction_id(const transaction *tx);

/* Says that it will never commit, so that a table which it creates leaves no trace in a mounted catalog. */
void transaction_rehearse(transaction *tx);

/* Pins the table as it is now and keeps its snapshot from expiring. Opening it again gives the same handle.
 * CALVE_ENOTFOUND means only that there is no such table. */
FALLIBLE transaction_open_table(transaction *tx, qualified_name name, table **out, calve_error *err);

/* The definition's uuid is chosen here, and so is its location unless one is given. The schema has its field ids.
 * CALVE_ECONFLICT, here or at the commit, if the name is taken. */
FALLIBLE transaction_create_table(transaction *tx, qualified_name name, const table_definition *definition, table **out,
                                  calve_error *err);

/* The kinds of object whose names no table, and no object of another of these kinds, may have. */
enum { NAMESPACE_KIND_COUNT = 5 };
extern const char *const NAMESPACE_KINDS[NAMESPACE_KIND_COUNT];

/* Dictionary objects: texts kept under a kind, such as "VIEW", and a name. *definition is NULL where there is none. */
FALLIBLE transaction_get_object(transaction *tx, const char *kind, qualified_name name, const char **definition,
                                calve_error *err);
/* Creates or replaces; a NULL definition deletes. The commit conflicts if another writer has changed it since. */
FALLIBLE transaction_put_object(transaction *tx, const char *kind, qualified_name name, const char *definition,
                                calve_error *err);
/* Those of one schema, or of all where it is NULL, in order of schema and name. */
FALLIBLE transaction_list_objects(transaction *tx, const char *kind, const char *schema_name, arena *a, name_list *out,
                                  calve_error *err);

typedef struct {
    size_t changes, objects, files;
} savepoint;

savepoint transaction_savepoint(const transaction *tx);
/* Discards the changes made since, and removes the files named since. Tables created since must not be used again;
 * the others keep their snapshots. After a failure the transaction can only be ended. */
FALLIBLE transaction_rollback_to(transaction *tx, savepoint point, calve_error *err);

/* Applies the changes on top of whatever others have committed meanwhile, giving each table at most one new snapshot
 * (see table_new_snapshot_id). Call it once. CALVE_ECONFLICT if something that a change relied on no longer holds:
 * start again with a new transaction. CALVE_EUNSURE if only recovery can tell. CALVE_EUSAGE if its tables
 * cannot be committed together (see commit.h). Otherwise failure changes nothing, but see table_commits_first. */
FALLIBLE transaction_commit(transaction *tx, calve_error *err);

/* Removes the files that the commit released or, without a commit, the transaction's own, and frees it. Whatever cannot
 * be removed now stays in the ledger for recovery. Takes NULL. */
void transaction_end(transaction *tx);
