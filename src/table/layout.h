/* layout.h: where a table's files go and what they are called. Recovery knows files by these names alone.
 * Functions that take an arena give NULL when memory runs out. */
#pragma once

#include "base/random.h"
#include "catalog/name.h"
#include "index/definition.h"

#define DATA_FOLDER "data"
#define METADATA_FOLDER "metadata"
#define HISTORY_FOLDER "_calve"
#define TABLE_FOLDERS                                                                                                  \
    { METADATA_FOLDER, DATA_FOLDER, HISTORY_FOLDER, INDEX_FOLDER }

bool layout_is_uuid(const char *text);

/* <root>/<schema>/<name>-<uuid>, with whatever is not plain in the names replaced. The schema may be NULL. */
const char *layout_default_location(const char *root, qualified_name name, const char *uuid, arena *a);
/* Whether the folder is named after this table, so that nothing else lives there. */
bool layout_is_own_folder(const char *folder, const char *table_uuid);

const char *layout_data_file(const table_metadata *m, const char *transaction_id, size_t serial, arena *a);
const char *layout_avro_file(const table_metadata *m, const char *transaction_id, size_t serial, arena *a);
const char *layout_history_file(const table_metadata *m, const char *transaction_id, arena *a);
const char *layout_inner_folder(const char *location, const char *inner, arena *a);
const char *layout_marker_file(const char *location, const char *table_uuid, const char *transaction_id, arena *a);
#define STATISTICS_SUFFIX ".statistics"
const char *layout_statistics_file(const table_metadata *m, const char *transaction_id, size_t serial, arena *a);
/* The one that follows m->file. */
const char *layout_metadata_file(const table_metadata *m, const char *transaction_id, arena *a);

/* A new UUID, which in a file's name shows the file to be that transaction's. */
uuid_text layout_attempt_id(const char *transaction_id);
/* A new UUID that shows a file to belong to a fence against that transaction in that table, and not to the transaction.
 */
uuid_text layout_fence_id(const char *transaction_id, const char *table_uuid);
/* As layout_metadata_file, but never the same twice. */
const char *layout_fence_file(const table_metadata *m, const char *fence_id, arena *a);

/* Whether a file of this name is one of the table's history files, and if so which transaction's. */
bool layout_is_history_file(const table_metadata *m, const char *name, uuid_text *transaction_id);
/* Whether a file's name shows it to belong to the transaction, or the table, of this UUID. */
bool layout_name_carries(const char *name, const char *uuid);
/* Which table a transaction's file is for. Tables may share a folder, and one may commit where another does not. */
bool layout_name_is_for(const char *name, const char *table_uuid);

/* Whether Calve gives such names to the files of this table. */
bool layout_is_name_of_table(const char *name, const char *table_uuid);

/* What the name of each of a transaction's files holds. */
span layout_transaction_mark(const char *transaction_id);

/* A path or a URL as it is written into a table's metadata. */
FALLIBLE layout_table_location(const char *given, arena *a, const char **out, calve_error *err);
/* A URL as a table's location, or a refusal. */
FALLIBLE layout_bucket_location(const char *url, arena *a, const char **out, calve_error *err);

/* Whether it gives such names to the manifests of some other table. */
bool layout_is_name_of_other_table(const char *name, const char *table_uuid);
/* Whether a file of this name is a writer's marker, and if so which transaction's. */
bool layout_is_marker(const char *name, const char *table_uuid, uuid_text *transaction_id);

/* Whether a relative path stays within one of the TABLE_FOLDERS. */
bool layout_is_table_file(const char *relative);
/* The location relative to the table's, if it is a table file there; else NULL. */
const char *layout_relative(const char *table_location, const char *location);

/* Whether its place and its name show a file to be one that we wrote for the table. */
bool layout_is_file_of(const table_metadata *m, const char *location);

/* The absolute form of a path, with no symbolic link in it. *missing is how many of its last parts do not exist. */
FALLIBLE layout_resolve(const char *path, arena *a, const char **out, int *missing, calve_error *err);
/* The rest of a path after a folder that it lies in ("" for the folder itself), or NULL. */
const char *layout_within(const char *folder, const char *path);
