/* access_state.h: what an access holds, for the files of storage/ alone. */
#pragma once

#include "storage/access.h"
#include "storage/download.h"
#include "storage/objects.h"
#include "storage/transfers.h"
#include "storage/upload.h"

typedef struct grant grant;

struct storage_access {
    const char *warehouse_folder, *spill_folder;
    const atomic_bool *canceled;
    size_t memory_bytes;
    atomic_bool used;
    atomic_bool sends_checksums; /* since a bucket asked for one */

    pthread_mutex_t credentials_lock;
    grant *grants;
    arena known; /* holds the next three, until access_refresh */
    secret *stored;
    size_t nstored;
    credential *ambient;
    calve_error ambient_failure; /* its keys cannot be had, though its endpoint and region can */
    arena learnt;
    secret_field *regions; /* of the buckets that were not where they were first sought */
    size_t nregions;

    transfers transfers;
    download_cache downloads;
    upload_table uploads;
    file *ahead[2 * OBJECTS_MOST_AHEAD]; /* see objects_fetch_ahead; under the transfers' lock */
    size_t ahead_count;
};

/* Gives a credential for S3 the environment's endpoint and region, where it has none. */
FALLIBLE access_complete(storage_access *access, arena *a, credential *c, calve_error *err);

/* The region lasts as long as the access. NULL if none was learnt. */
const char *access_region(storage_access *access, const char *bucket_root);
FALLIBLE access_learn_region(storage_access *access, const char *bucket_root, const char *region, const char **kept,
                             calve_error *err);
