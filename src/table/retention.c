#include "table/retention.h"

#include "base/clock.h"
#include "iceberg/reach.h"
#include "table/state.h"

#include <strings.h>

#define MAX_SNAPSHOTS_KEY "calve.expire.max-snapshots"
#define MIN_SNAPSHOTS_KEY "history.expire.min-snapshots-to-keep"
#define MAX_AGE_KEY "history.expire.max-snapshot-age-ms"
#define PREVIOUS_FILES_KEY "write.metadata.previous-versions-max"
#define DELETE_FILES_KEY "write.metadata.delete-after-commit.enabled"

static const property OUR_DEFAULTS[] = {
    {MAX_SNAPSHOTS_KEY, "100"}, {MIN_SNAPSHOTS_KEY, "10"},  {MAX_AGE_KEY, "604800000"},
    {PREVIOUS_FILES_KEY, "9"},  {DELETE_FILES_KEY, "true"},
};

/* Where a property is absent, Iceberg's defaults hold. */
enum { ICEBERG_MIN_SNAPSHOTS = 1, ICEBERG_MAX_AGE_MS = 5 * 24 * 3600 * 1000, ICEBERG_PREVIOUS_FILES = 100 };

bool retention_add_defaults(property_list *properties, arena *a) {
    property_list all = {ARENA_NEW(a, property, properties->count + COUNT_OF(OUR_DEFAULTS)), 0};
    if (!all.items) return false;
    for (size_t i = 0; i < properties->count; i++) all.items[all.count++] = properties->items[i];
    for (size_t i = 0; i < COUNT_OF(OUR_DEFAULTS); i++)
        if (!property_find(*properties, OUR_DEFAULTS[i].key)) all.items[all.count++] = OUR_DEFAULTS[i];
    *properties = all;
    return true;
}

bool retention_add_brief(property_list *properties, arena *a) {
    static const property brief[] = {{MAX_SNAPSHOTS_KEY, "2"}, {MIN_SNAPSHOTS_KEY, "1"}};
    for (size_t i = 0; i < COUNT_OF(brief); i++) {
        property *slot = ARENA_PUSH(a, properties->items, properties->count);
        if (!slot) return false;
        *slot = brief[i];
    }
    return true;
}

static bool is_enabled(const table_metadata *m, const char *key, bool fallback) {
    const char *text = property_find(m->properties, key);
    return text ? strcasecmp(text, "true") == 0 : fallback;
}

bool retention_may_remove(const table_metadata *m) { return is_enabled(m, "gc.enabled", true); }

/* Marks a snapshot and its ancestors, `count` in all. */
static void spare(const table_metadata *m, int64_t id, int64_t count, bool *spared) {
    count = MIN(count, (int64_t)m->nsnapshots);
    for (const snapshot *s; count-- > 0 && (s = metadata_snapshot(m, id)); id = s->parent_id)
        spared[s - m->snapshots] = true;
}

/* Marks what tags and branches need, and gives the age at which the rest expires. Other branches are left whole, to
 * the engine that made them. */
static int64_t spare_refs(const table_metadata *m, const expiry_order *order, bool *spared) {
    int64_t max_age_ms = property_integer(m->properties, MAX_AGE_KEY, ICEBERG_MAX_AGE_MS);
    for (const snapshot_ref *ref = m->refs; ref < m->refs + m->nrefs; ref++) {
        int64_t count = ref->tag ? 1 : INT64_MAX;
        if (strcmp(ref->name, "main") == 0) {
            count = order && order->keep ? order->keep : ref->min_snapshots_to_keep;
            if (!count) count = property_integer(m->properties, MIN_SNAPSHOTS_KEY, ICEBERG_MIN_SNAPSHOTS);
            if (ref->max_snapshot_age_ms) max_age_ms = ref->max_snapshot_age_ms;
        }
        spare(m, ref->snapshot_id, MAX(count, 1), spared);
    }
    return order && order->max_age_ms >= 0 ? order->max_age_ms : MAX(max_age_ms, 0);
}

typedef struct {
    int64_t *items;
    size_t count;
} id_list;

typedef struct {
    transaction *tx;
    const table_metadata *m;
    int64_t previous_id;
    expiry_order *order; /* may be NULL */
    bool previews;
} expiry;

/* Each that is chosen stays locked against new readers until the transaction ends. */
static calve_status choose(const expiry *e, id_list *out, calve_error *err) {
    transaction *tx = e->tx;
    const table_metadata *m = e->m;
    int64_t max_count = property_integer(m->properties, MAX_SNAPSHOTS_KEY, 0);
    if (e->order && max_count <= 0) max_count = INT64_MAX;
    if (max_count <= 0 || !m->nrefs || !retention_may_remove(m)) return CALVE_OK;
    bool *spared = ARENA_NEW(&tx->memory, bool, m->nsnapshots);
    out->items = ARENA_NEW(&tx->memory, int64_t, m->nsnapshots);
    TRY_ALLOC(spared && out->items);
    int64_t oldest_ms = clock_epoch_us() / 1000 - spare_refs(m, e->order, spared);
    spare(m, e->previous_id, 1, spared);
    for (size_t i = 0; i < m->nsnapshots; i++) {
        const snapshot *s = &m->snapshots[i];
        bool recent = s->timestamp_ms > oldest_ms && m->last_sequence_number - s->sequence_number < max_count;
        if (spared[i] || recent) continue;
        lock_key key = lock_of_snapshot(m->uuid, s->id);
        bool taken = false, held = true;
        TRY(e->previews ? locks_are_held(&tx->locks, tx->warehouse->root, key, &held, err)
                        : locks_take(&tx->locks, tx->warehouse->root, key, &taken, err));
        if (taken || !held) out->items[out->count++] = s->id;
    }
    return CALVE_OK;
}

typedef struct {
    arena *memory;
    text_list *locations;
} collector;

static calve_status collect(void *context, reach_kind kind, const char *location, calve_error *err) {
    (void)kind;
    collector *c = context;
    TRY_ALLOC(text_list_add(c->locations, c->memory, arena_strdup(c->memory, location)));
    return CALVE_OK;
}

/* An old file that cannot be read puts expiry off, unless that was asked for. It is no reason to refuse new rows. */
static calve_status find_expired(const expiry *e, id_list *ids, text_list *garbage, calve_error *err) {
    TRY(choose(e, ids, err));
    size_t before = garbage->count;
    collector files = {&e->tx->memory, garbage};
    const reach_visitor visitor = {collect, &files, .skip_missing = true};
    if (ids->count && reach_expired(e->m, ids->items, ids->count, &visitor, err) != CALVE_OK) {
        if (e->order) return err->code;
        garbage->count = before, ids->count = 0;
    }
    if (e->order) e->order->snapshots = ids->count, e->order->files = garbage->count - before;
    return CALVE_OK;
}

calve_status retention_preview(table *t, expiry_order *order, calve_error *err) {
    const expiry e = {t->tx, t->pinned, NO_SNAPSHOT, order, .previews = true};
    return find_expired(&e, &(id_list){0}, &(text_list){0}, err);
}

static calve_status trim_log(transaction *tx, table_metadata *m, text_list *garbage, calve_error *err) {
    int64_t keep = property_integer(m->properties, PREVIOUS_FILES_KEY, ICEBERG_PREVIOUS_FILES);
    metadata_entries dropped;
    TRY(metadata_trim_log(m, (size_t)MAX(keep, 1), &dropped, err));
    if (!is_enabled(m, DELETE_FILES_KEY, false)) return CALVE_OK;
    for (size_t i = 0; i < dropped.count; i++)
        TRY_ALLOC(text_list_add(garbage, &tx->memory, dropped.items[i].location));
    return CALVE_OK;
}

calve_status retention_apply(table *t, table_metadata *m, int64_t previous_id, text_list *garbage, calve_error *err) {
    id_list ids = {0};
    /* Maintenance has a step for this, which may have been told to keep more than the table would. */
    if (t->expiry || !t->is_maintained)
        TRY(find_expired(&(expiry){t->tx, m, previous_id, t->expiry, .previews = false}, &ids, garbage, err));
    if (ids.count) TRY(metadata_remove_snapshots(m, ids.items, ids.count, err));
    TRY(trim_log(t->tx, m, garbage, err));
    size_t before = garbage->count;
    if (history_unused(t, m, garbage, err) != CALVE_OK) garbage->count = before; /* put off, likewise */
    return CALVE_OK;
}
