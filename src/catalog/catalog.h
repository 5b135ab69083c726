/* catalog.h: the names of tables and dictionary objects, in the warehouse's catalog.db.
 * Reading never creates the file: a catalog that does not exist is empty. Changes go between catalog_begin and
 * catalog_finish, which shut out every other writer, so what is read between them is current. Readers never wait.
 * Threads: one at a time. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "catalog/name.h"
#include "iceberg/metadata.h"

#include "base/text_list.h"
#include <stdatomic.h>

#define CATALOG_FILE "catalog.db"

typedef struct catalog catalog;

/* Borrows both arguments. The folder is absolute; `canceled` may be NULL. */
FALLIBLE catalog_open(const char *folder, const atomic_bool *canceled, catalog **out, calve_error *err);
void catalog_close(catalog *c); /* takes NULL */

/* The folder in which the catalog was created, or NULL as long as nothing of ours has been seen in it. */
const char *catalog_home(const catalog *c);

/* Creates whatever is missing. Any number of processes may do so at once. */
FALLIBLE catalog_create(catalog *c, calve_error *err);

/* Recovery must write to the catalog before it may free a full disk, so a file holds some room for that. Keeping it
 * makes that file if it is missing and there is room. Spending it, after a failure, tells whether to try again. */
void catalog_keep_reserve(const catalog *c);
bool catalog_spend_reserve(const catalog *c);

typedef enum {
    COMMIT_LAZY,    /* survives the death of the process, but perhaps not that of the machine */
    COMMIT_DURABLE, /* of the ledger alone, so that it does no harm if it lands after it has failed */
    COMMIT_PUBLISH, /* durable, and CALVE_EUNSURE where a failure may yet land */
} commit_mode;

FALLIBLE catalog_begin(catalog *c, commit_mode mode, calve_error *err);
/* Commits if `status` is CALVE_OK, and else rolls back and returns it. After CALVE_EUNSURE the changes may yet
 * appear, until a later durable commit changes something. */
FALLIBLE catalog_finish(catalog *c, calve_status status, calve_error *err);

/* The location of a table's current metadata file, or NULL where there is no such table. */
FALLIBLE catalog_find_table(catalog *c, qualified_name name, arena *a, const char **metadata, calve_error *err);
FALLIBLE catalog_list_tables(catalog *c, const char *schema_name, arena *a, name_list *out, calve_error *err);
/* The current metadata files that have this text in their locations, under any catalog name. */
FALLIBLE catalog_search_metadata(catalog *c, const char *text, arena *a, text_list *files, calve_error *err);

/* Without `old_metadata` it creates a table, and without `new_metadata` it drops one. */
typedef struct {
    qualified_name old_name, new_name;
    const char *old_metadata, *new_metadata;
    const table_metadata *base, *next; /* what those hold; catalog.db has no need of them */
    bool purge;                        /* was asked for with a drop */
} table_swap;

/* CALVE_ECONFLICT if an old location is not the current one, or if a new name is taken once the old ones are free. */
FALLIBLE catalog_swap_tables(catalog *c, const table_swap *swaps, size_t count, calve_error *err);

/* A NULL definition stands for no object. */
FALLIBLE catalog_get_object(catalog *c, const char *kind, qualified_name name, arena *a, const char **definition,
                            calve_error *err);
FALLIBLE catalog_put_object(catalog *c, const char *kind, qualified_name name, const char *definition,
                            calve_error *err);
FALLIBLE catalog_list_objects(catalog *c, const char *kind, const char *schema_name, arena *a, name_list *out,
                              calve_error *err);
