/* credential.h: what proves who is asking, and where it may be shown. */
#pragma once

#include "storage/secrets.h"
#include "storage/sigv4.h"

/* The kind of secret that DBMS_CLOUD.CREATE_CREDENTIAL makes. Its fields have the names of these members. */
#define CREDENTIAL_KIND "credential"

/* Any member may be NULL. One with no password makes requests without a signature. */
typedef struct credential {
    const char *name;
    const char *username, *password; /* or an access key's id and its secret */
    const char *session_token, *region;
    const char *endpoint; /* of the object store, in place of AWS's or OCI's own */
    const char *scope;    /* prefixes of locations, parted by commas, that it serves without being named */
    int64_t expires_ms;   /* 0 for never */
} credential;

/* A stored credential, by a name in any case. CALVE_ENOTFOUND if there is none. */
FALLIBLE credential_find(const char *warehouse_folder, const char *name, arena *a, credential *out, calve_error *err);
credential credential_of_secret(const secret *s);
/* The name under which it is stored. NULL when memory runs out. */
MUST_USE const char *credential_stored_name(const char *name, arena *a);
FALLIBLE credential_copy(const credential *from, arena *a, credential *out, calve_error *err);

/* What the AWS variables and profile say, for a service such as "S3" or "GLUE". It contacts nobody.
 * After CALVE_EUSAGE, which says that the keys cannot be had, `out` still has the endpoint and the region. */
FALLIBLE credential_from_environment(const char *service, arena *a, credential *out, calve_error *err);

static inline sigv4_key credential_key(const credential *c, const char *region, const char *service) {
    return (sigv4_key){c->username ? c->username : "", c->password, c->session_token, region, service};
}
