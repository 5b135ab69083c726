/* recheck.c: whether what a transaction assumed about a table still holds at its commit. */
#include "table/history_head.h"
#include "table/markers.h"
#include "table/recovery.h"
#include "table/settle.h"
#include "table/state.h"

static calve_status changed(const table *t, const char *what, calve_error *err) {
    return error_set(err, CALVE_ECONFLICT, "another writer has changed the %s of %s.%s", what,
                     NAME_ARGS(t->pinned_name));
}

/* Our properties hold what rows are checked against and laid out by. */
static bool has_rules_of(property_list a, property_list b) {
    for (size_t i = 0; i < b.count; i++) {
        property p = b.items[i];
        bool is_rule = text_starts_with(p.key, "calve.") && !text_starts_with(p.key, HISTORY_PROPERTIES) &&
                       !text_equal(p.key, STATISTICS_PROPERTY) && !text_equal(p.key, VIEW_LOG_PROPERTY);
        if (is_rule && !text_equal(property_find(a, p.key), p.value)) return false;
    }
    return true;
}

static calve_status recheck_definition(const table *t, const table_metadata *latest, calve_error *err) {
    const table_metadata *pinned = t->pinned;
    if (strcmp(latest->location, pinned->location) != 0) return changed(t, "location", err);
    if (latest->schema_id != pinned->schema_id) return changed(t, "columns", err);
    if (latest->spec->id != pinned->spec->id) return changed(t, "partitioning", err);
    if (!has_rules_of(latest->properties, pinned->properties) || !has_rules_of(pinned->properties, latest->properties))
        return changed(t, "properties", err);
    for (size_t i = 0; i < t->tx->nchanges; i++) {
        const table_change *c = &t->tx->changes[i];
        if (c->table != t) continue;
        /* New field ids were counted from the pinned one. */
        if (c->kind == CHANGE_SCHEMA && latest->last_column_id != pinned->last_column_id)
            return changed(t, "columns", err);
        if (c->kind == CHANGE_SPEC && latest->nspecs != pinned->nspecs) return changed(t, "partitioning", err);
        if (c->kind == CHANGE_ORDER && latest->norders != pinned->norders) return changed(t, "clustering", err);
        if (c->kind == CHANGE_PROPERTY && !text_equal(property_find(latest->properties, c->property.key),
                                                      property_find(pinned->properties, c->property.key)))
            return changed(t, "properties", err);
    }
    return CALVE_OK;
}

/* Compaction, whose operation is "replace", moves rows without changing them. It counts only against DDL, which may
 * have worked on the files themselves, as in building an index. */
static bool has_pinned_rows(const table *t, const table_metadata *latest, bool or_more) {
    int64_t pinned_id = t->pinned->current ? t->pinned->current->id : NO_SNAPSHOT;
    int64_t id = latest->current ? latest->current->id : NO_SNAPSHOT;
    for (size_t steps = 0; id != pinned_id; steps++) {
        const snapshot *s = metadata_snapshot(latest, id);
        if (!s || steps == latest->nsnapshots) return false;
        const char *operation = property_find(s->summary, "operation");
        bool harmless = text_equal(operation, "replace") ? or_more || !t->pending.altered
                                                         : or_more && text_equal(operation, "append");
        if (!harmless && !property_find(s->summary, FENCE_KEY)) return false;
        id = s->parent_id;
    }
    return true;
}

static calve_status check_idle(const table *t, calve_error *err) {
    bool busy;
    TRY(recovery_find_rival(t->tx->warehouse, t->tx->id.text, t->pinned->uuid, &busy, err));
    if (!busy) TRY(markers_find_rival(t, &busy, err));
    if (!busy) return CALVE_OK;
    return error_set(err, CALVE_ECONFLICT, "cannot drop %s.%s while another transaction is writing to it",
                     NAME_ARGS(t->pinned_name));
}

calve_status table_recheck(table *t, bool writes, table_metadata **latest, calve_error *err) {
    *latest = t->pinned;
    if (t->is_new) return CALVE_OK;
    TRY(transaction_load(t->tx, t->pinned_name, t->pinned, latest, err));
    if (!*latest || !text_equal((*latest)->uuid, t->pinned->uuid))
        return error_set(err, CALVE_ECONFLICT, "another writer has dropped, renamed or replaced the table %s.%s",
                         NAME_ARGS(t->pinned_name));
    if (!t->pending.exists) TRY(check_idle(t, err));
    if (*latest == t->pinned) return CALVE_OK;
    if (t->pending.relies_on_rows && !has_pinned_rows(t, *latest, false)) return changed(t, "rows", err);
    if (t->pending.relies_on_staying && !has_pinned_rows(t, *latest, true)) return changed(t, "rows", err);
    if (!constraints_are_same(t->pinned, *latest)) return changed(t, "constraints", err);
    if (!writes) return CALVE_OK;
    TRY(recheck_definition(t, *latest, err));
    TRY(history_recheck(t, *latest, err));
    return t->pending.relies_on_unique && !has_pinned_rows(t, *latest, false) ? rival_keys_check(t, *latest, err)
                                                                              : CALVE_OK;
}
