#include "base/clock.h"
#include "storage/access_state.h"

#include <stdlib.h>

enum { RENEW_AHEAD_MS = 5 * 60 * 1000, RENEW_PAUSE_MS = 10 * 1000 };

struct grant {
    grant *next;
    arena memory;
    credential credential;
    credential_renewal renewal;
    int64_t renewed_ms;
    char prefix[];
};

static _Thread_local const credential *named;

const credential *access_named_credential(void) { return named; }

const credential *access_name_credential(const credential *c) {
    const credential *before = named;
    named = c;
    return before;
}

calve_status access_new(const char *warehouse_folder, const char *spill_folder, const atomic_bool *canceled,
                        storage_access **out, calve_error *err) {
    TRY_ALLOC(*out = malloc(sizeof **out));
    **out = (storage_access){.warehouse_folder = warehouse_folder,
                             .spill_folder = spill_folder,
                             .canceled = canceled,
                             .memory_bytes = 64 * MIB,
                             .credentials_lock = PTHREAD_MUTEX_INITIALIZER,
                             .transfers = TRANSFERS_READY,
                             .uploads.spill_fd = -1};
    return CALVE_OK;
}

static void drop_grant(grant **link) {
    grant *g = *link;
    *link = g->next;
    arena_free(&g->memory);
    free(g);
}

void access_free(storage_access *access) {
    if (!access) return;
    for (size_t i = 0; i < COUNT_OF(access->ahead); i++) file_close(access->ahead[i]);
    upload_abandon_all(access, span_of(""));
    transfers_close(&access->transfers);
    storage_close_fd(&access->uploads.spill_fd);
    arena_free(&access->learnt);
    while (access->grants) drop_grant(&access->grants);
    arena_free(&access->known);
    free(access);
}

void access_limit_memory(storage_access *access, size_t bytes) {
    access->memory_bytes = bytes;
    access->transfers.threads_forgone = TRANSFER_THREADS - CLAMP(bytes / MIB, 8, TRANSFER_THREADS);
}

bool access_is_used(const storage_access *access) { return access && access->used; }

void access_refresh(storage_access *access) {
    LOCKED(&access->credentials_lock);
    arena_reset(&access->known);
    access->stored = NULL, access->ambient = NULL;
}

calve_status access_grant(storage_access *access, const char *prefix, const credential *c,
                          const credential_renewal *renewal, calve_error *err) {
    LOCKED(&access->credentials_lock);
    grant **link = &access->grants;
    while (*link && strcmp((*link)->prefix, prefix) != 0) link = &(*link)->next;
    if (*link) drop_grant(link);
    if (!c) return CALVE_OK;
    grant *g = calloc(1, sizeof *g + strlen(prefix) + 1);
    TRY_ALLOC(g);
    strcpy(g->prefix, prefix);
    g->next = *link, *link = g;
    if (renewal) g->renewal = *renewal;
    return credential_copy(c, &g->memory, &g->credential, err) == CALVE_OK ? CALVE_OK : (drop_grant(link), err->code);
}

/* Hadoop's s3a: and s3n: are s3: by other names. */
static span without_s3_scheme(span text) {
    const char *colon = text.size > 2 && memcmp(text.data, "s3", 2) == 0 ? memchr(text.data, ':', text.size) : NULL;
    return colon ? (span){colon, text.size - (size_t)(colon - text.data)} : text;
}

/* How much of the location the prefix accounts for, or 0. A prefix ends at a slash: s3://a does not cover s3://ab. */
static size_t covered(span prefix, const char *location) {
    span whole = without_s3_scheme(span_of(location));
    prefix = without_s3_scheme(prefix);
    if (!prefix.size) return 0;
    if (prefix.data[prefix.size - 1] == '/') prefix.size--;
    bool starts = whole.size >= prefix.size && memcmp(whole.data, prefix.data, prefix.size) == 0;
    return starts && (whole.size == prefix.size || whole.data[prefix.size] == '/') ? prefix.size : 0;
}

static calve_status renew_if_due(grant *g, calve_error *err) {
    int64_t now_ms = clock_epoch_us() / 1000, expires_ms = g->credential.expires_ms;
    if (!g->renewal.fetch || !expires_ms || now_ms < expires_ms - RENEW_AHEAD_MS) return CALVE_OK;
    if (now_ms < expires_ms && now_ms < g->renewed_ms + RENEW_PAUSE_MS) return CALVE_OK;
    SCOPED(arena_free) arena a = {0};
    credential fetched = {0}, kept;
    g->renewed_ms = now_ms;
    if (g->renewal.fetch(g->renewal.context, g->prefix, &a, &fetched, err) != CALVE_OK)
        return now_ms < expires_ms ? CALVE_OK : error_wrap(err, "renewing the credential for %s", g->prefix);
    TRY(credential_copy(&fetched, &g->memory, &kept, err));
    g->credential = kept;
    return CALVE_OK;
}

static const secret *best_in_scope(const storage_access *access, const char *location) {
    const secret *best = NULL;
    size_t longest = 0;
    for (const secret *s = access->stored; s < access->stored + access->nstored; s++) {
        for (const char *at = secret_value(s, "scope"); at && *(at += strspn(at, ", \t\n"));) {
            span prefix = {at, strcspn(at, ",\n")};
            size_t size = covered(prefix, location);
            if (size > longest) best = s, longest = size;
            at += prefix.size;
        }
    }
    return best;
}

static calve_status read_environment(storage_access *access, calve_error *err) {
    if (access->ambient) return CALVE_OK;
    credential *ambient = ARENA_NEW(&access->known, credential, 1);
    TRY_ALLOC(ambient);
    access->ambient_failure.code = credential_from_environment("S3", &access->known, ambient, &access->ambient_failure);
    if (access->ambient_failure.code && access->ambient_failure.code != CALVE_EUSAGE)
        return (*err = access->ambient_failure).code;
    access->ambient = ambient;
    return CALVE_OK;
}

calve_status access_credential(storage_access *access, const char *location, arena *a, credential *out,
                               calve_error *err) {
    LOCKED(&access->credentials_lock);
    grant *best = NULL;
    size_t longest = 0;
    for (grant *g = access->grants; g; g = g->next) {
        size_t size = covered(span_of(g->prefix), location);
        if (size > longest) best = g, longest = size;
    }
    if (best) {
        TRY(renew_if_due(best, err));
        return credential_copy(&best->credential, a, out, err);
    }
    if (!access->stored) {
        secret *stored;
        TRY(secrets_list(access->warehouse_folder, CREDENTIAL_KIND, &access->known, &stored, &access->nstored, err));
        access->stored = stored;
    }
    const secret *scoped = best_in_scope(access, location);
    if (scoped) {
        credential c = credential_of_secret(scoped);
        return credential_copy(&c, a, out, err);
    }
    *out = (credential){0};
    if (strncmp(location, "s3", 2) != 0) return CALVE_OK;
    TRY(read_environment(access, err));
    if (access->ambient_failure.code) return (*err = access->ambient_failure).code;
    return credential_copy(access->ambient, a, out, err);
}

calve_status access_complete(storage_access *access, arena *a, credential *c, calve_error *err) {
    LOCKED(&access->credentials_lock);
    TRY(read_environment(access, err));
    const credential *ambient = access->ambient;
    if (!c->endpoint && ambient->endpoint) TRY_ALLOC(c->endpoint = arena_strdup(a, ambient->endpoint));
    if (!c->region && ambient->region) TRY_ALLOC(c->region = arena_strdup(a, ambient->region));
    return CALVE_OK;
}

const char *access_region(storage_access *access, const char *bucket_root) {
    LOCKED(&access->credentials_lock);
    for (size_t i = access->nregions; i-- > 0;)
        if (strcmp(access->regions[i].name, bucket_root) == 0) return access->regions[i].value;
    return NULL;
}

calve_status access_learn_region(storage_access *access, const char *bucket_root, const char *region, const char **kept,
                                 calve_error *err) {
    LOCKED(&access->credentials_lock);
    secret_field learnt = {arena_strdup(&access->learnt, bucket_root), arena_strdup(&access->learnt, region)};
    secret_field *slot =
        learnt.name && learnt.value ? ARENA_PUSH(&access->learnt, access->regions, access->nregions) : NULL;
    TRY_ALLOC(slot);
    *kept = (*slot = learnt).value;
    return CALVE_OK;
}
