/* access.h: one warehouse handle's way into object storage: its credentials, and its transfers under way.
 *
 * The functions of storage.h take only a location, and use the access that their thread is in. Every call of the API
 * enters its session's, and threads_for passes it on. A thread that is in none cannot reach object storage at all.
 *
 * A request gets the first of these that there is:
 *   1. the credential that its statement names (WITH_CREDENTIAL, and then the files that were listed under it);
 *   2. the one that was granted for the longest prefix of its location, as by a catalog;
 *   3. the stored one whose scope has the longest such prefix;
 *   4. for S3, the AWS environment's.
 * It goes to that credential's endpoint, or to a host of AWS or OCI that is put together here from a bucket and a
 * region. No other host that a URL or a table's metadata names is ever sent one.
 * Threads: any, but for access_new and access_free. */
#pragma once

#include "base/threads.h"
#include "storage/credential.h"

#include <stdatomic.h>

typedef struct storage_access storage_access;

/* Borrows its arguments. `canceled` may be NULL. */
FALLIBLE access_new(const char *warehouse_folder, const char *spill_folder, const atomic_bool *canceled,
                    storage_access **out, calve_error *err);
/* Abandons the uploads that were never synced. Takes NULL. */
void access_free(storage_access *access);
/* What read-ahead and uploads may hold together. */
void access_limit_memory(storage_access *access, size_t bytes);

/* Whether it has been asked for an object. */
bool access_is_used(const storage_access *access);

/* Gives the one that the thread was in before. Either may be NULL. */
static inline storage_access *access_enter(storage_access *access) { return threads_swap_heritage(access); }
static inline storage_access *access_current(void) { return threads_heritage(); }
static inline void access_return(storage_access **before) { access_enter(*before); }
#define WITH_ACCESS(access)                                                                                            \
    SCOPED(access_return) __attribute__((unused)) storage_access *access_before_ = access_enter(access)

/* Until the end of the scope, on this thread. NULL names none. */
const credential *access_name_credential(const credential *c);
const credential *access_named_credential(void);
static inline void access_unname_credential(const credential **before) { access_name_credential(*before); }
#define WITH_CREDENTIAL(c)                                                                                             \
    SCOPED(access_unname_credential) __attribute__((unused)) const credential *named_before_ = access_name_credential(c)

/* Fetches a granted credential anew, shortly before it expires. It is called on any thread, one call at a time, and
 * must not use the access. */
typedef struct {
    calve_status (*fetch)(void *context, const char *prefix, arena *a, credential *out, calve_error *err);
    void *context; /* lasts until the grant is replaced, or the access is freed */
} credential_renewal;

/* A copy of the credential serves every location in the folder `prefix`, or all of s3: for "s3://", in place of an
 * earlier grant for that prefix. NULL takes the grant back. `renewal` may be NULL. Give a stored or an ambient
 * credential no endpoint that a catalog's answer named. */
FALLIBLE access_grant(storage_access *access, const char *prefix, const credential *c,
                      const credential_renewal *renewal, calve_error *err);

/* A copy of the credential for a location, by rules 2 to 4. */
FALLIBLE access_credential(storage_access *access, const char *location, arena *a, credential *out, calve_error *err);
/* The stored credentials and the environment are read again when they are next needed. */
void access_refresh(storage_access *access);
