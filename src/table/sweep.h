/* sweep.h: removing the files that one ledger entry stands for. Only files that are provably the table's are touched,
 * and only under its own folders, since its location may be shared with other tables and with the user's files. */
#pragma once

#include "base/text_list.h"
#include "catalog/ledger.h"
#include "index/definition.h"
#include "storage/objects.h"
#include "table/warehouse.h"

/* Among an entry's files, this and an index's id stand for all the sidecars of that index. */
#define SWEEP_SIDECARS INDEX_FOLDER "/*."

typedef struct {
    file_info *items;
    size_t count;
} file_list;

/* Adds the files that lie directly in one of the TABLE_FOLDERS of a table at this location. */
FALLIBLE sweep_list(const char *location, const char *inner, arena *a, file_list *out, calve_error *err);

typedef struct {
    unfinished_upload *items;
    size_t count;
} upload_list;

/* Those of the table's files, whoever began them. */
FALLIBLE sweep_list_uploads(const char *location, const char *table_uuid, arena *a, upload_list *out, calve_error *err);

/* `folder` is the entry's, made absolute. Adds to the report's counts. */
FALLIBLE sweep_files(catalog *c, const ledger_entry *entry, const char *folder, settled_write *report,
                     calve_error *err);

/* Removes the data files, sidecars and uploads of a transaction that is still writing, but for the data files of these
 * sorted names and their sidecars. *found is how many of those are there. */
FALLIBLE sweep_data_except(const ledger_entry *entry, const char *folder, text_list names, size_t *found,
                           calve_error *err);
