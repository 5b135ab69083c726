/* Changes to the metadata document. A change never alters a member in place: it edits a shallow copy and retires the
 * original, which keeps the view's strings alive and lets copies of the metadata share the rest. */
#include "base/clock.h"
#include "iceberg/id_set.h"
#include "iceberg/json.h"

#include <errno.h>
#include <inttypes.h>

enum { WRITTEN_VERSION = 2, NO_PARTITION_FIELD_ID = 999 };

static calve_status not_json(calve_error *err, const char *what) {
    return errno == ENOMEM ? error_no_memory(err) : error_set(err, CALVE_EUSAGE, "%s is not valid UTF-8", what);
}

/* Takes `json`, and returns it, or NULL when memory runs out. */
static json_t *replace(table_metadata *m, const char *key, json_t *json) {
    json_t *old = json_object_get(m->state->document, key);
    if (old && json_array_append(m->state->retired, old) != 0) {
        json_decref(json);
        return NULL;
    }
    return json_object_set_new(m->state->document, key, json) == 0 ? json : NULL;
}

static json_t *edit_object(table_metadata *m, const char *key) {
    json_t *old = json_object_get(m->state->document, key);
    return replace(m, key, json_is_object(old) ? json_copy(old) : json_object());
}

/* Takes the item. */
static bool append(table_metadata *m, const char *key, json_t *item) {
    json_t *old = json_object_get(m->state->document, key);
    return json_array_append_new(replace(m, key, json_is_array(old) ? json_copy(old) : json_array()), item) == 0;
}

static int64_t latest(metadata_entries log, int64_t ms) {
    return log.count ? MAX(ms, log.items[log.count - 1].timestamp_ms) : ms;
}

calve_status metadata_check_writable(const table_metadata *m, calve_error *err) {
    if (m->format_version != WRITTEN_VERSION)
        return error_set(err, CALVE_EUSAGE,
                         "the table has Iceberg format version %d, which Calve reads but does not write; %s",
                         m->format_version,
                         m->format_version == 1 ? "set its format-version to 2 with the engine that made it"
                                                : "load into a version 2 table");
    if (property_find(m->properties, "encryption.key-id"))
        return error_set(err, CALVE_EUSAGE, "the table is encrypted, and Calve does not write encrypted files");
    for (size_t i = 0; i < m->spec->count; i++)
        if (!metadata_partition_type(m, &m->spec->fields[i]))
            return error_set(err, CALVE_EUSAGE,
                             "Calve cannot compute the partition field %s, so it cannot write to the table",
                             error_quote(span_of(m->spec->fields[i].name)).text);
    return CALVE_OK;
}

/* Every change starts here. Afterwards m->last_updated_ms is the time of the change. */
static calve_status begin_change(table_metadata *m, calve_error *err) {
    TRY(metadata_check_writable(m, err));
    int64_t before = latest(m->metadata_log, m->last_updated_ms);
    int64_t now = latest(m->snapshot_log, MAX(before, clock_epoch_us() / 1000));
    if (m->current) now = MAX(now, m->current->timestamp_ms);
    TRY_ALLOC(replace(m, "last-updated-ms", json_integer(now)));
    m->last_updated_ms = now;
    if (m->state->changed || !m->file) return CALVE_OK;
    m->state->changed = true;
    if (!append(m, "metadata-log", json_pack("{sI ss}", "timestamp-ms", (json_int_t)before, "metadata-file", m->file)))
        return not_json(err, "the metadata file's location");
    return metadata_view_logs(m, err);
}

static int32_t highest_id(const schema *columns, int32_t highest) {
    for (size_t i = 0; i < columns->count; i++)
        highest = highest_id(&columns->fields[i].type.children, MAX(highest, columns->fields[i].id));
    return highest;
}

calve_status metadata_new(const table_definition *d, table_metadata **out, calve_error *err) {
    const partition_spec *spec = d->spec ? d->spec : &(const partition_spec){0};
    const sort_order *order = d->order ? d->order : &(const sort_order){0};
    int32_t order_id = order->count ? 1 : 0, last_partition_id = NO_PARTITION_FIELD_ID;
    for (size_t i = 0; i < spec->count; i++) last_partition_id = MAX(last_partition_id, spec->fields[i].field_id);

    *out = NULL;
    json_auto_t *columns = schema_to_json(d->schema, NULL), *properties = json_object();
    if (json_object_set_new(columns, "schema-id", json_integer(0)) != 0) return not_json(err, "a column's name");
    for (size_t i = 0; i < d->properties.count; i++)
        if (json_object_set_new(properties, d->properties.items[i].key, json_string(d->properties.items[i].value)) != 0)
            return not_json(err, "a table property");
    TRY_ALLOC(schema_record_rules(d->schema, properties));

    /* clang-format off */
    json_t *document = json_pack("{si ss ss si sI si si s[O] si s[{si so}] si si s[o] sO s{} s[] s[]}",
        "format-version", WRITTEN_VERSION,
        "table-uuid", d->uuid,
        "location", d->location,
        "last-sequence-number", 0,
        "last-updated-ms", (json_int_t)(clock_epoch_us() / 1000),
        "last-column-id", highest_id(d->schema, d->last_column_id),
        "current-schema-id", 0,
        "schemas", columns,
        "default-spec-id", 0,
        "partition-specs", "spec-id", 0, "fields", spec_fields_to_json(spec),
        "last-partition-id", last_partition_id,
        "default-sort-order-id", order_id,
        "sort-orders", order_to_json(order, order_id),
        "properties", properties,
        "refs", "snapshot-log", "metadata-log");
    /* clang-format on */
    if (json_object_set_new(document, "current-snapshot-id", json_integer(NO_SNAPSHOT)) != 0) {
        json_decref(document);
        return not_json(err, "the table's location");
    }
    return metadata_take_document(document, (span){0}, NULL, out, err);
}

/* Gives the schema the id of an equal one, or else a new id, and says which. */
static bool number_schema(const json_t *schemas, json_t *json, int64_t *id, bool *is_new) {
    int64_t highest = -1;
    for (size_t i = 0; i < json_array_size(schemas); i++) {
        *id = (int32_t)json_integer_at(json_array_get(schemas, i), "schema-id", 0);
        if (json_object_set_new(json, "schema-id", json_integer(*id)) != 0) return false;
        *is_new = !json_equal(json, json_array_get(schemas, i));
        if (!*is_new) return true;
        highest = MAX(highest, *id);
    }
    *id = highest + 1, *is_new = true;
    return json_object_set_new(json, "schema-id", json_integer(*id)) == 0;
}

static bool has_required_field(const schema *columns, int64_t id) {
    for (size_t i = 0; i < columns->count; i++) {
        const field *f = &columns->fields[i];
        if (f->required && (f->id == id || has_required_field(&f->type.children, id))) return true;
    }
    return false;
}

calve_status metadata_set_schema(table_metadata *m, const schema *columns, calve_error *err) {
    TRY(begin_change(m, err));
    const json_t *identifiers = json_object_get(m->state->schema_json, "identifier-field-ids");
    for (size_t i = 0; i < json_array_size(identifiers); i++)
        if (!has_required_field(columns, json_integer_value(json_array_get(identifiers, i))))
            return error_set(err, CALVE_EUSAGE,
                             "a column that identifies the table's rows must stay, and stay NOT NULL");
    json_auto_t *json = schema_to_json(columns, m->state->schema_json);
    if (!json) return not_json(err, "a column's name");
    int64_t id;
    bool is_new;
    TRY_ALLOC(number_schema(json_object_get(m->state->document, "schemas"), json, &id, &is_new));
    if (is_new) TRY_ALLOC(append(m, "schemas", json_incref(json)));
    TRY_ALLOC(replace(m, "current-schema-id", json_integer(id)));
    TRY_ALLOC(replace(m, "last-column-id", json_integer(highest_id(columns, m->last_column_id))));
    json_t *properties = edit_object(m, "properties");
    TRY_ALLOC(properties && schema_record_rules(columns, properties));
    TRY(metadata_view_properties(m, err));
    return metadata_view_schemas(m, err);
}

/* A field keeps its id and name through all specs, and no two fields share either (table spec: Partition Evolution). */
static bool number_partition_field(table_metadata *m, partition_field *f, int32_t *last_id) {
    bool name_taken = false;
    for (const partition_spec *spec = m->specs; spec < m->specs + m->nspecs; spec++) {
        for (size_t i = 0; i < spec->count; i++) {
            if (partition_field_alike(&spec->fields[i], f)) return *f = spec->fields[i], true;
            name_taken |= strcmp(spec->fields[i].name, f->name) == 0;
        }
    }
    f->field_id = ++*last_id;
    return !name_taken || (f->name = arena_printf(&m->state->arena, "%s_%d", f->name, f->field_id));
}

static bool add_spec(table_metadata *m, const partition_spec *wanted, int32_t id) {
    partition_spec spec = {id, ARENA_NEW(&m->state->arena, partition_field, wanted->count), wanted->count};
    int32_t last_id = (int32_t)json_integer_at(m->state->document, "last-partition-id", NO_PARTITION_FIELD_ID);
    if (!spec.fields) return false;
    for (size_t i = 0; i < spec.count; i++) {
        spec.fields[i] = wanted->fields[i];
        if (!number_partition_field(m, &spec.fields[i], &last_id)) return false;
    }
    return append(m, "partition-specs", json_pack("{si so}", "spec-id", id, "fields", spec_fields_to_json(&spec))) &&
           replace(m, "last-partition-id", json_integer(last_id));
}

calve_status metadata_set_spec(table_metadata *m, const partition_spec *spec, calve_error *err) {
    TRY(begin_change(m, err));
    int32_t id = -1, next = 0;
    for (const partition_spec *old = m->specs; old < m->specs + m->nspecs; old++) {
        if (partition_spec_alike(old, spec)) id = old->id;
        next = MAX(next, old->id + 1);
    }
    if (id < 0) TRY_ALLOC(add_spec(m, spec, id = next));
    TRY_ALLOC(replace(m, "default-spec-id", json_integer(id)));
    return metadata_view_specs(m, err);
}

calve_status metadata_set_order(table_metadata *m, const sort_order *order, calve_error *err) {
    TRY(begin_change(m, err));
    const json_t *orders = json_object_get(m->state->document, "sort-orders");
    int32_t id = -1, next = 1;
    for (size_t i = 0; i < m->norders; i++) {
        json_auto_t *json = order_to_json(order, m->orders[i].id);
        if (json_equal(json, json_array_get(orders, i))) id = m->orders[i].id;
        next = MAX(next, m->orders[i].id + 1);
    }
    if (id < 0) TRY_ALLOC(append(m, "sort-orders", order_to_json(order, id = order->count ? next : 0)));
    TRY_ALLOC(replace(m, "default-sort-order-id", json_integer(id)));
    return metadata_view_orders(m, err);
}

calve_status metadata_set_property(table_metadata *m, const char *key, const char *text, calve_error *err) {
    TRY(begin_change(m, err));
    json_t *properties = edit_object(m, "properties");
    TRY_ALLOC(properties);
    if (!text)
        json_object_del(properties, key);
    else if (json_object_set_new(properties, key, json_string(text)) != 0)
        return not_json(err, "a table property");
    return metadata_view_properties(m, err);
}

static calve_status move_main(table_metadata *m, int64_t id, calve_error *err) {
    json_t *refs = edit_object(m, "refs"), *old = json_object_get(refs, "main");
    json_t *main = json_is_object(old) ? json_copy(old) : json_pack("{ss}", "type", "branch");
    TRY_ALLOC(json_object_set_new(refs, "main", main) == 0);
    TRY_ALLOC(json_object_set_new(main, "snapshot-id", json_integer(id)) == 0);
    TRY_ALLOC(replace(m, "current-snapshot-id", json_integer(id)));
    TRY_ALLOC(
        append(m, "snapshot-log",
               json_pack("{sI sI}", "timestamp-ms", (json_int_t)m->last_updated_ms, "snapshot-id", (json_int_t)id)));
    TRY(metadata_view_refs(m, err));
    return metadata_view_logs(m, err);
}

static json_t *snapshot_to_json(const snapshot *s, int64_t timestamp_ms) {
    json_auto_t *summary = json_object();
    for (size_t i = 0; i < s->summary.count; i++)
        if (json_object_set_new(summary, s->summary.items[i].key, json_string(s->summary.items[i].value)) != 0)
            return NULL;
    json_auto_t *json = json_pack("{sI sI sI sO ss}", "snapshot-id", (json_int_t)s->id, "sequence-number",
                                  (json_int_t)s->sequence_number, "timestamp-ms", (json_int_t)timestamp_ms, "summary",
                                  summary, "manifest-list", s->manifest_list);
    if (s->parent_id != NO_SNAPSHOT && json_object_set_new(json, "parent-snapshot-id", json_integer(s->parent_id)) != 0)
        return NULL;
    if (s->schema_id >= 0 && json_object_set_new(json, "schema-id", json_integer(s->schema_id)) != 0) return NULL;
    return json_incref(json);
}

calve_status metadata_add_snapshot(table_metadata *m, const snapshot *s, calve_error *err) {
    if (metadata_snapshot(m, s->id) || s->sequence_number <= m->last_sequence_number)
        return error_set(err, CALVE_ECONFLICT, "the id or the sequence number of snapshot %" PRId64 " is taken", s->id);
    TRY(begin_change(m, err));
    json_auto_t *added = json_pack("[o]", snapshot_to_json(s, m->last_updated_ms));
    if (!added) return not_json(err, "a snapshot's summary");
    TRY_ALLOC(replace(m, "last-sequence-number", json_integer(s->sequence_number)));
    TRY(snapshots_add_json(m, added, err));
    return move_main(m, s->id, err);
}

calve_status metadata_set_current(table_metadata *m, int64_t snapshot_id, calve_error *err) {
    if (!metadata_snapshot(m, snapshot_id))
        return error_set(err, CALVE_ENOTFOUND, "the table has no snapshot %" PRId64, snapshot_id);
    TRY(begin_change(m, err));
    return m->current && m->current->id == snapshot_id ? CALVE_OK : move_main(m, snapshot_id, err);
}

/* Drops an array's items before `first`, and those that belong to the snapshots. */
static bool drop_items(table_metadata *m, const char *key, size_t first, const id_set *snapshots) {
    json_t *old = json_object_get(m->state->document, key);
    if (!json_is_array(old)) return true;
    json_t *kept = replace(m, key, json_array());
    for (size_t i = first; kept && i < json_array_size(old); i++) {
        json_t *item = json_array_get(old, i);
        if (snapshots && id_set_has(*snapshots, json_integer_at(item, "snapshot-id", NO_SNAPSHOT))) continue;
        if (json_array_append(kept, item) != 0) return false;
    }
    return kept != NULL;
}

static bool drop_snapshots(table_metadata *m, id_set gone) {
    const snapshot *old = m->snapshots;
    size_t count = m->nsnapshots;
    m->nsnapshots = 0;
    for (size_t i = 0; i < count; i++) {
        if (id_set_has(gone, old[i].id)) continue;
        snapshot *kept = ARENA_PUSH(&m->state->arena, m->snapshots, m->nsnapshots);
        if (!kept) return false;
        *kept = old[i];
    }
    return true;
}

calve_status metadata_remove_snapshots(table_metadata *m, const int64_t *ids, size_t count, calve_error *err) {
    id_set gone;
    TRY_ALLOC(id_set_of(ids, count, &m->state->arena, &gone));
    for (size_t i = 0; i < m->nrefs; i++)
        if (id_set_has(gone, m->refs[i].snapshot_id))
            return error_set(err, CALVE_EUSAGE, "snapshot %" PRId64 " cannot be removed while %s names it",
                             m->refs[i].snapshot_id, error_quote(span_of(m->refs[i].name)).text);
    TRY(begin_change(m, err));
    /* A log with a gap would send time travel to the wrong snapshot, so all before a gap goes too. */
    size_t first = m->snapshot_log.count;
    while (first > 0 && !id_set_has(gone, m->snapshot_log.items[first - 1].snapshot_id)) first--;
    TRY_ALLOC(drop_items(m, "snapshot-log", first, NULL) && drop_snapshots(m, gone) &&
              drop_items(m, "statistics", 0, &gone) && drop_items(m, "partition-statistics", 0, &gone));
    TRY(metadata_view_refs(m, err));
    return metadata_view_logs(m, err);
}

calve_status metadata_trim_log(table_metadata *m, size_t keep, metadata_entries *dropped, calve_error *err) {
    TRY(begin_change(m, err));
    *dropped = (metadata_entries){m->metadata_log.items, m->metadata_log.count - MIN(keep, m->metadata_log.count)};
    TRY_ALLOC(drop_items(m, "metadata-log", dropped->count, NULL));
    return metadata_view_logs(m, err);
}
