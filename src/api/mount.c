/* mount.c: mounting catalogs. */
#include "api/handle.h"
#include "table/mounts.h"

static calve_status set_properties(mount *m, const calve_mount_options *o, arena *a, calve_error *err) {
    for (size_t i = 0; i < o->nproperties; i++) {
        const char *text = o->properties[i], *sign = strchr(text, '=');
        if (!sign) return error_set(err, CALVE_EUSAGE, "give each property as KEY=VALUE");
        const char *key = arena_copy(a, (span){text, (size_t)(sign - text)});
        TRY_ALLOC(key);
        TRY(mount_set_property(m, key, sign + 1, a, err));
    }
    return CALVE_OK;
}

static calve_status put(calve_session *s, transaction *tx, void *context, calve_error *err) {
    const calve_mount_options *o = context;
    mount m = {.endpoint = o->endpoint, .credential = o->credential, .storage_credential = o->storage_credential};
    TRY(call_catalog_name(o->name, &s->results, &m.name, err));
    TRY(mount_set_type(&m, !o->type && strcmp(m.name, OWN_CATALOG) == 0 ? TYPE_EMBEDDED : o->type, &s->results, err));
    TRY(set_properties(&m, o, &s->results, err));
    TRY(mounts_put(tx, &m, err));
    return transaction_commit(tx, err);
}

calve_status calve_mount(calve_session *session, const calve_mount_options *options, calve_error *err) {
    return call_in_transaction(session, put, (void *)options, err);
}

static calve_status take_away(calve_session *s, transaction *tx, void *text, calve_error *err) {
    const char *name;
    TRY(call_catalog_name(text, &s->results, &name, err));
    TRY(mounts_remove(tx, name, err));
    return transaction_commit(tx, err);
}

calve_status calve_unmount(calve_session *session, const char *name, calve_error *err) {
    return call_in_transaction(session, take_away, (void *)name, err);
}

static calve_status list(calve_session *s, transaction *tx, void *context, calve_error *err) {
    calve_mounts_report *out = context;
    mount *all;
    *out = (calve_mounts_report){0};
    TRY(mounts_list(tx, &s->results, &all, &out->nmounts, err));
    calve_mount_info *shown = ARENA_NEW(&s->results, calve_mount_info, out->nmounts);
    TRY_ALLOC(out->mounts = shown);
    for (size_t i = 0; i < out->nmounts; i++) {
        const mount *m = &all[i];
        shown[i] = (calve_mount_info){
            m->name, m->type, m->endpoint, m->credential, m->storage_credential, mount_configuration(m, &s->results)};
        TRY_ALLOC(shown[i].configuration);
    }
    return CALVE_OK;
}

calve_status calve_list_mounts(calve_session *session, calve_mounts_report *out, calve_error *err) {
    return call_in_transaction(session, list, out, err);
}
