/* warehouse.h: a folder with a catalog in it. Nothing exists on disk until the first write.
 * Threads: one at a time, for the warehouse and its transactions together (but see table_new_file). Any number of
 * handles, in any number of processes, may share one folder. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "catalog/name.h"

#include <stdatomic.h>

typedef struct warehouse warehouse;

/* `canceled` may be NULL. Once it is true, a long wait for another writer ends with CALVE_ECANCELED. */
FALLIBLE warehouse_open(const char *folder, const atomic_bool *canceled, warehouse **out, calve_error *err);
void warehouse_close(warehouse *w); /* after its transactions; takes NULL */

/* Absolute, with no symbolic link in it. */
const char *warehouse_folder(const warehouse *w);

/* Its way into object storage. A thread that works for the warehouse must be in it: see storage/access.h. */
struct storage_access *warehouse_access(const warehouse *w);

/* The committed tables of one schema, or of all the warehouse's own where it is NULL, in order of schema and name. */
FALLIBLE warehouse_list_tables(warehouse *w, const char *schema_name, arena *a, name_list *out, calve_error *err);

/* The same for all the schemas of a catalog; NULL is the warehouse's own. */
FALLIBLE warehouse_list_catalog(warehouse *w, const char *catalog_name, arena *a, name_list *out, calve_error *err);

/* CALVE_ENOTFOUND unless it is OWN_CATALOG or mounted. */
FALLIBLE warehouse_check_catalog(warehouse *w, const char *catalog_name, calve_error *err);
/* Makes the files in a table's folder reachable with the credentials that its catalog has or vends for them. */
FALLIBLE warehouse_reach_table(warehouse *w, qualified_name name, const char *folder, calve_error *err);

/* Where spill files go. The caller creates the folder when it first spills, and unlinks each file as soon as it is
 * open: recovery removes any name that it finds here. */
const char *warehouse_spill_folder(const warehouse *w);

/* What a dead writer had under way in one table. */
typedef struct {
    const char *transaction_id;
    qualified_name table;
    bool committed; /* it died while tidying up after its commit */
    size_t files_removed, uploads_aborted;
    uint64_t bytes_removed;
} settled_write;

typedef struct {
    settled_write *settled;
    size_t nsettled;
    size_t live_writers;   /* left alone */
    size_t purges_put_off; /* for readers of the dropped tables */
    size_t spill_files_removed;
} recovery_report;

/* Finishes or undoes the work of every dead writer. Writers start this by themselves (background.h), before their
 * first file and in every commit, even one with nothing in it. After a failure the report still holds what was done. */
FALLIBLE warehouse_recover(warehouse *w, arena *a, recovery_report *out, calve_error *err);
