/* snapshot.h: producing a snapshot.       snapshot_stage once, then snapshot_apply for each attempt to commit
 * I1. Staged manifests depend on no base snapshot, so they serve every attempt. What snapshot_apply writes serves
 *     only its own.
 * I2. Every file is named by the caller before it exists. The caller syncs it, or removes it, after a failure too.
 * I3. An entry that is carried over keeps its sequence numbers, its statistics and its other fields. */
#pragma once

#include "iceberg/manifest.h"

/* Gives a new location, ending in ".avro", on each call. It must stay valid as long as the draft. Calls come one
 * at a time, from any thread. */
typedef struct {
    calve_status (*next)(void *context, const char **location, calve_error *err);
    void *context;
} location_source;

typedef struct {
    int64_t snapshot_id;   /* see snapshot_new_id */
    const char *operation; /* "append", "overwrite", "delete" or "replace" */
    const data_file *added;
    size_t nadded;
    const char *const *removed; /* locations of data files */
    size_t nremoved;
    int64_t read_sequence_number; /* of the snapshot in which the removed files were read */
    bool remove_all;              /* every data and delete file that the base has */
    property_list summary;        /* beside the standard counts and totals */
    bool merges_all;              /* every small manifest, and not just a full tier */
    unsigned threads;             /* for staging; 0 is as 1 */
} snapshot_change;

/* How many manifests of the current snapshot `merges_all` would merge. */
FALLIBLE snapshot_count_small_manifests(const table_metadata *m, size_t *count, calve_error *err);

/* Random and positive. */
int64_t snapshot_new_id(void);

typedef struct {
    snapshot_change change; /* its arrays are borrowed; the summary may be replaced between attempts */
    manifest_list staged;
} snapshot_draft;

/* Writes the manifests of the added files. The draft lives in the arena. */
FALLIBLE snapshot_stage(const table_metadata *m, const snapshot_change *change, location_source locations, arena *a,
                        snapshot_draft *out, calve_error *err);

/* Writes the manifest list and any rewritten manifests on top of m->current, adds the snapshot to m and moves main.
 * CALVE_ECONFLICT if a file to remove is no longer live, or if a delete file newer than read_sequence_number may
 * apply to it. */
FALLIBLE snapshot_apply(table_metadata *m, const snapshot_draft *draft, location_source locations, calve_error *err);
