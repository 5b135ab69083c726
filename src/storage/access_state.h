/* access_state.h: what an access holds, for the files of storage/ alone. */
#pragma once

#include "storage/access.h"

typedef struct grant grant;

struct storage_access {
    const char *warehouse_folder, *spill_folder;
    const atomic_bool *canceled;
    size_t memory_bytes;

    pthread_mutex_t credentials_lock;
    grant *grants;
    arena known; /* holds the next three, until access_refresh */
    secret *stored;
    size_t nstored;
    credential *ambient;
};
