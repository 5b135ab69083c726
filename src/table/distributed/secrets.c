#include "table/distributed/secrets.h"

#include "storage/access.h"

static bool is_same(const credential *a, const credential *b) {
    return text_equal(a->username, b->username) && text_equal(a->password, b->password) &&
           text_equal(a->session_token, b->session_token) && text_equal(a->region, b->region) &&
           text_equal(a->endpoint, b->endpoint);
}

/* The tasks' own environment may name another store. */
static calve_status add(const char *location, const credential *c, arena *a, load_secrets *to, calve_error *err) {
    credential *slot = ARENA_PUSH(a, to->items, to->count);
    TRY_ALLOC(slot);
    TRY(credential_copy(c, a, slot, err));
    if (strncmp(location, "s3", 2) != 0) return CALVE_OK;
    credential ambient = {0};
    calve_status status = credential_from_environment("S3", a, &ambient, err);
    slot->endpoint = slot->endpoint ?: ambient.endpoint, slot->region = slot->region ?: ambient.region;
    return status == CALVE_EUSAGE ? CALVE_OK : status;
}

calve_status secrets_for_tasks(const char *table_location, const feed_plan *files, size_t *numbers, arena *a,
                               load_secrets *out, calve_error *err) {
    SCOPED(arena_free) arena scratch = {0};
    credential found = {0}, latest = {0};
    *out = (load_secrets){0};
    if (!storage_path(table_location)) TRY(access_credential(access_current(), table_location, a, &found, err));
    TRY(add(table_location, &found, a, out, err));
    for (size_t i = 0; i < files->count; i++, arena_reset(&scratch)) {
        const source_file *source = &files->files[i].source;
        if (source->info.url)
            return error_set(err, CALVE_EUSAGE,
                             "%s was named by a signed URL, which tasks are not told; give a credential instead",
                             source->name);
        if (storage_path(source->info.location)) continue;
        if (source->info.credential) found = *source->info.credential;
        if (!source->info.credential)
            TRY(access_credential(access_current(), source->info.location, &scratch, &found, err));
        if (!found.password && !found.endpoint) continue;
        if (out->count == 1 || !is_same(&found, &latest)) {
            TRY(credential_copy(&found, a, &latest, err));
            TRY(add(source->info.location, &found, a, out, err));
        }
        numbers[i] = out->count - 1;
    }
    return CALVE_OK;
}
