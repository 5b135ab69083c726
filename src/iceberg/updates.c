#include "iceberg/updates.h"

#include "iceberg/json.h"

calve_status metadata_from_json(json_t *document, const char *file, table_metadata **out, calve_error *err) {
    if (!json_is_object(document)) return error_set(err, CALVE_EDATA, "not Iceberg table metadata");
    return metadata_take_document(json_copy(document), (span){0}, file, out, err);
}

bool metadata_equal(const table_metadata *a, const table_metadata *b) {
    bool same = a->nsnapshots == b->nsnapshots; /* and a snapshot never changes */
    for (size_t i = 0; same && i < a->nsnapshots; i++) same = a->snapshots[i].id == b->snapshots[i].id;
    return same && json_equal(a->state->document, b->state->document);
}

const json_t *metadata_schema_json(const table_metadata *m) { return m->state->schema_json; }

static json_t *member(const table_metadata *m, const char *key) {
    return m ? json_object_get(m->state->document, key) : NULL;
}

/* Takes the item. */
static bool add(json_t *list, json_t *item) { return json_array_append_new(list, item) == 0; }

static bool require_ref(json_t *list, const char *name, int64_t id) {
    return add(list, json_pack("{ss ss so}", "type", "assert-ref-snapshot-id", "ref", name, "snapshot-id",
                               id == NO_SNAPSHOT ? json_null() : json_integer(id)));
}

static bool require_member(json_t *list, const table_metadata *base, const char *key, const char *type,
                           const char *as) {
    return !json_is_integer(member(base, key)) || add(list, json_pack("{ss sO}", "type", type, as, member(base, key)));
}

static bool differs(const table_metadata *base, const table_metadata *next, const char *key) {
    return !json_equal(member(base, key), member(next, key));
}

static bool require(json_t *list, const table_metadata *base, const table_metadata *next, bool expires) {
    if (!base) return add(list, json_pack("{ss}", "type", "assert-create"));
    bool ok = add(list, json_pack("{ss ss}", "type", "assert-table-uuid", "uuid", base->uuid)) &&
              require_ref(list, "main", base->current ? base->current->id : NO_SNAPSHOT) &&
              require_member(list, base, "current-schema-id", "assert-current-schema-id", "current-schema-id") &&
              require_member(list, base, "default-spec-id", "assert-default-spec-id", "default-spec-id");
    if (differs(base, next, "schemas"))
        ok &= require_member(list, base, "last-column-id", "assert-last-assigned-field-id", "last-assigned-field-id");
    if (differs(base, next, "partition-specs"))
        ok &= require_member(list, base, "last-partition-id", "assert-last-assigned-partition-id",
                             "last-assigned-partition-id");
    if (differs(base, next, "default-sort-order-id"))
        ok &= require_member(list, base, "default-sort-order-id", "assert-default-sort-order-id",
                             "default-sort-order-id");
    for (size_t i = 0; expires && i < base->nrefs; i++)
        if (strcmp(base->refs[i].name, "main") != 0)
            ok &= require_ref(list, base->refs[i].name, base->refs[i].snapshot_id);
    return ok;
}

/* Schemas, partition specs and sort orders are each a list that only grows, and a choice from it. */
typedef struct {
    const char *list, *chosen, *id, *add, *item, *choose, *choice;
} family;

static const family FAMILIES[] = {
    {"schemas", "current-schema-id", "schema-id", "add-schema", "schema", "set-current-schema", "schema-id"},
    {"partition-specs", "default-spec-id", "spec-id", "add-spec", "spec", "set-default-spec", "spec-id"},
    {"sort-orders", "default-sort-order-id", "order-id", "add-sort-order", "sort-order", "set-default-sort-order",
     "sort-order-id"},
};

/* The server numbers what is added, and -1 means the one that it numbered last. */
static bool update_family(json_t *updates, const family *f, const table_metadata *base, const table_metadata *next) {
    const json_t *all = member(next, f->list);
    json_int_t chosen = json_integer_value(member(next, f->chosen));
    bool chosen_last = false;
    for (size_t i = json_array_size(member(base, f->list)); i < json_array_size(all); i++) {
        json_t *item = json_array_get(all, i), *update = json_pack("{ss sO}", "action", f->add, f->item, item);
        if (!add(updates, update)) return false;
        if (f == FAMILIES && json_object_set(update, "last-column-id", member(next, "last-column-id"))) return false;
        chosen_last = json_integer_at(item, f->id, -1) == chosen;
    }
    return !differs(base, next, f->chosen) ||
           add(updates, json_pack("{ss sI}", "action", f->choose, f->choice, chosen_last ? -1 : chosen));
}

static bool update_properties(json_t *updates, const table_metadata *base, const table_metadata *next) {
    json_auto_t *set = json_object(), *removed = json_array();
    const property_list before = base ? base->properties : (property_list){0};
    for (const property *p = next->properties.items; p < next->properties.items + next->properties.count; p++) {
        const char *old = property_find(before, p->key);
        if ((!old || strcmp(old, p->value) != 0) && json_object_set_new(set, p->key, json_string(p->value)))
            return false;
    }
    for (size_t i = 0; i < before.count; i++)
        if (!property_find(next->properties, before.items[i].key) && !add(removed, json_string(before.items[i].key)))
            return false;
    return (!json_object_size(set) || add(updates, json_pack("{ss sO}", "action", "set-properties", "updates", set))) &&
           (!json_array_size(removed) ||
            add(updates, json_pack("{ss sO}", "action", "remove-properties", "removals", removed)));
}

static bool update_snapshots(json_t *updates, const table_metadata *base, const table_metadata *next) {
    for (size_t i = 0; i < next->nsnapshots; i++) {
        if (base && metadata_snapshot(base, next->snapshots[i].id)) continue;
        json_t *added = json_loadb(next->snapshots[i].text.data, next->snapshots[i].text.size, 0, NULL);
        if (!add(updates, json_pack("{ss so}", "action", "add-snapshot", "snapshot", added))) return false;
    }
    if (!next->current || (base && base->current && base->current->id == next->current->id)) return true;
    json_t *move = json_pack("{ss ss}", "action", "set-snapshot-ref", "ref-name", "main");
    return add(updates, move) && json_object_update(move, json_object_get(member(next, "refs"), "main")) == 0;
}

static bool find_expired(json_t *ids, const table_metadata *base, const table_metadata *next) {
    for (size_t i = 0; base && i < base->nsnapshots; i++)
        if (!metadata_snapshot(next, base->snapshots[i].id) && !add(ids, json_integer(base->snapshots[i].id)))
            return false;
    return true;
}

static bool begin_table(json_t *updates, const table_metadata *m) {
    return add(updates, json_pack("{ss ss}", "action", "assign-uuid", "uuid", m->uuid)) &&
           add(updates,
               json_pack("{ss si}", "action", "upgrade-format-version", "format-version", m->format_version)) &&
           add(updates, json_pack("{ss ss}", "action", "set-location", "location", m->location));
}

json_t *updates_between(const table_metadata *base, const table_metadata *next) {
    json_auto_t *requirements = json_array(), *updates = json_array(), *expired = json_array();
    bool ok = expired && find_expired(expired, base, next) &&
              require(requirements, base, next, json_array_size(expired)) && (base || begin_table(updates, next));
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) ok = ok && update_family(updates, &FAMILIES[i], base, next);
    ok = ok && update_snapshots(updates, base, next) && update_properties(updates, base, next);
    if (ok && json_array_size(expired))
        ok = add(updates, json_pack("{ss sO}", "action", "remove-snapshots", "snapshot-ids", expired));
    return ok ? json_pack("{sO sO}", "requirements", requirements, "updates", updates) : NULL;
}
