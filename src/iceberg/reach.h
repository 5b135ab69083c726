/* reach.h: which files a table's metadata reaches, for sweeps, purges and expiry.
 * Locations are reported as stored, and may lie anywhere: the caller decides which it may delete. A file is reported
 * before the file that names it, so a purge that deletes as it goes can be resumed. */
#pragma once

#include "iceberg/metadata.h"

typedef enum { REACH_DATA, REACH_MANIFEST, REACH_MANIFEST_LIST, REACH_STATISTICS, REACH_METADATA } reach_kind;

/* The location lasts only for the call. Delete files count as REACH_DATA. */
typedef struct {
    calve_status (*visit)(void *context, reach_kind kind, const char *location, calve_error *err);
    void *context;
    bool skip_missing; /* pass over a list or a manifest that is gone: right for a purge, never for a sweep */
} reach_visitor;

/* The live files, the manifests and the list of every snapshot; then statistics files, the metadata log and m->file.
 * Data files may repeat. */
FALLIBLE reach_all(const table_metadata *m, const reach_visitor *visitor, calve_error *err);

/* The files that only these snapshots reach, each once. Call it while m still has the snapshots, and delete the files
 * only after their removal is committed. Nothing is reported unless every snapshot that matters could be read.
 * Expiring the oldest snapshot of a history of appends reads two lists, and the manifests that were merged. */
FALLIBLE reach_expired(const table_metadata *m, const int64_t *ids, size_t count, const reach_visitor *visitor,
                       calve_error *err);
