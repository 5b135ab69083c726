/* manifest.h: reading manifest lists and manifests of versions 1 to 3 (table spec: Manifests, Manifest Lists).
 * Fields are found by id in the writer's own schema. Values come out in the table's current types. */
#pragma once

#include "iceberg/data_file.h"
#include "iceberg/metadata.h"

typedef enum { ENTRY_EXISTING, ENTRY_ADDED, ENTRY_DELETED, ENTRY_STATUSES } entry_status;

/* What a manifest holds in one partition field. */
typedef struct {
    bool has_null;
    bool has_nan, nan_unknown; /* has_nan is true where the writer did not say */
    span lower, upper;         /* serialized: see bound_decode. `data` is NULL where there is no bound */
} partition_summary;

/* A row of a manifest list. */
typedef struct {
    const char *location;
    int64_t size_bytes;
    int32_t spec_id;
    bool deletes; /* it lists delete files */
    int64_t sequence_number, min_sequence_number, added_snapshot_id;
    int64_t files[ENTRY_STATUSES], rows[ENTRY_STATUSES]; /* -1 where unknown */
    partition_summary *summaries;                        /* one for each field of the spec, or none */
    size_t nsummaries;
    span key_metadata;
} manifest_file;

/* It is known to list no live file. */
static inline bool manifest_is_spent(const manifest_file *manifest) {
    return manifest->files[ENTRY_ADDED] == 0 && manifest->files[ENTRY_EXISTING] == 0;
}

typedef struct {
    manifest_file *items;
    size_t count;
} manifest_list;

/* A NULL snapshot has an empty list. */
FALLIBLE manifest_list_read(const snapshot *s, arena *a, manifest_list *out, calve_error *err);

typedef struct manifest_reader manifest_reader;

/* Inherited numbers are filled in. A partition value whose type is unknown is null. */
typedef struct {
    entry_status status;
    int64_t snapshot_id;
    int64_t sequence_number;      /* of the data: decides which deletes apply */
    int64_t file_sequence_number; /* or -1 */
    data_file file;               /* without statistics until manifest_entry_stats */
    manifest_reader *reader;
} manifest_entry;

/* Borrows the metadata and the row until the reader is closed. */
FALLIBLE manifest_open(const table_metadata *m, const manifest_file *manifest, manifest_reader **out, calve_error *err);
/* Sets *out to NULL at the end. The entry and all that it points to last until the next call. */
FALLIBLE manifest_next(manifest_reader *r, manifest_entry **out, calve_error *err);
/* Decodes file.stats, unless the entry has no reader. A column that the table does not know has the type BINARY. */
FALLIBLE manifest_entry_stats(manifest_entry *entry, calve_error *err);
void manifest_close(manifest_reader *r); /* takes NULL */

/* The id under which position deletes keep the bounds of the locations that they name. */
enum { DELETED_PATH_FIELD_ID = 2147483546 };

/* A deep copy of a file that a reader gave, but for the types, which stay the metadata's. False when memory runs out.
 */
MUST_USE bool data_file_keep(const table_metadata *m, const data_file *from, arena *a, data_file *to);

/* Visits every live data and delete file of a snapshot, which may be NULL, or of one manifest. */
typedef struct {
    bool (*wants)(void *context, const manifest_file *manifest); /* false skips the manifest; may be NULL */
    calve_status (*visit)(void *context, manifest_entry *entry, calve_error *err);
    void *context;
} file_visitor;
FALLIBLE snapshot_walk(const table_metadata *m, const snapshot *s, const file_visitor *visitor, calve_error *err);
FALLIBLE manifest_walk(const table_metadata *m, const manifest_file *manifest, const file_visitor *visitor,
                       calve_error *err);
