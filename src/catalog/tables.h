/* tables.h: what the embedded, REST and Glue catalogs have in common: names that stand for tables' metadata.
 * No function gives CALVE_ENOTFOUND but `load`, for a metadata file that the catalog names and that is not there.
 * Threads: one at a time. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/mount.h"
#include "storage/credential.h"

typedef struct table_catalog table_catalog;

typedef struct {
    /* The location of a table's current metadata, or NULL where there is no such table. */
    calve_status (*find)(table_catalog *c, qualified_name name, arena *a, const char **metadata, calve_error *err);
    /* *out is NULL where there is no such table, `known` (which may be NULL) if that is current, and else the caller's
     * to free. The table's files are reachable from then on. */
    calve_status (*load)(table_catalog *c, qualified_name name, table_metadata *known, table_metadata **out,
                         calve_error *err);
    /* Adds the tables of one schema, or of all where it is NULL, in any order. */
    calve_status (*list)(table_catalog *c, const char *schema_name, arena *a, name_list *out, calve_error *err);
    /* Readies the catalog for a new table, and the table's location for its files. It may change the uuid, and gives a
     * location where there is none, unless that is left to the caller: then *parent is the folder for it, or NULL. */
    calve_status (*stage)(table_catalog *c, qualified_name name, table_definition *d, arena *a, const char **parent,
                          calve_error *err);
    /* Makes the files in a table's folder reachable, whether or not the table exists. */
    calve_status (*reach)(table_catalog *c, qualified_name name, const char *folder, calve_error *err);
    /* All or none. CALVE_ECONFLICT if a table is no longer as its `base` has it, or a new name is taken. CALVE_EUNSURE
     * if it may have happened, or may yet. The embedded catalog swaps between catalog_begin and catalog_finish. */
    calve_status (*swap)(table_catalog *c, const table_swap *swaps, size_t count, calve_error *err);
    /* Asks something harmless, to learn whether it answers at all. NULL where opening has. */
    calve_status (*greet)(table_catalog *c, calve_error *err);
    void (*close)(table_catalog *c); /* what the implementation holds; may be NULL */
} catalog_ops;

typedef struct {
    catalog *own;
    const char *warehouse_folder;
    struct storage_access *access;
    const atomic_bool *canceled; /* may be NULL */
} catalog_setting;

struct table_catalog {
    const catalog_ops *ops;
    catalog_setting setting;
    mount mount;
    arena memory;
    /* One swap may cover several tables; in a mounted catalog only those that are there before and after it. */
    bool swaps_many;
    bool writes_metadata; /* so that it takes a swap's `next`, and not its file */
    bool purges;          /* a dropped table's files, itself */
    void *state;          /* the implementation's */
};

/* Reads a mount's definition, which is NULL for the embedded catalog with no properties. A REST catalog is asked for
 * its configuration. */
FALLIBLE table_catalog_open(const catalog_setting *setting, const char *name, const char *definition,
                            table_catalog **out, calve_error *err);
void table_catalog_close(table_catalog *c); /* takes NULL */

/* For the implementations. */

FALLIBLE embedded_open(table_catalog *c, calve_error *err);
FALLIBLE rest_open(table_catalog *c, calve_error *err);
FALLIBLE glue_open(table_catalog *c, calve_error *err);

/* `load` for a catalog that holds the locations of metadata files, from its `find`. */
FALLIBLE catalog_load_by_location(table_catalog *c, qualified_name name, table_metadata *known, table_metadata **out,
                                  calve_error *err);
/* `reach` with the mount's storage credential, if it has one. */
FALLIBLE catalog_grant_storage(table_catalog *c, qualified_name name, const char *folder, calve_error *err);
/* `grant` for each folder in which the table's properties or its location put files. */
FALLIBLE catalog_each_folder(const table_metadata *m, calve_status (*grant)(void *, const char *, calve_error *),
                             void *context, calve_error *err);
/* A credential that the mount names. CALVE_EUSAGE if it has been dropped. */
FALLIBLE catalog_credential(const table_catalog *c, const char *name, arena *a, credential *out, calve_error *err);
FALLIBLE catalog_add_name(const table_catalog *c, const char *schema_name, const char *name, arena *a, name_list *to,
                          calve_error *err);
