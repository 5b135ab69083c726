/* Reading and writing the metadata document, and building its view. */
#include "base/json_memory.h"
#include "iceberg/json.h"
#include "storage/storage.h"

#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>

#define MAX_UNZIPPED_BYTES (512 * MIB)
enum { GZIP_LEAST_BYTES = 18, DEFLATE_BEST_RATIO = 1032 };

const char *property_find(property_list list, const char *key) {
    for (size_t i = 0; i < list.count; i++)
        if (strcmp(list.items[i].key, key) == 0) return list.items[i].value;
    return NULL;
}

int64_t property_integer(property_list list, const char *key, int64_t fallback) {
    const char *text = property_find(list, key);
    if (!text) return fallback;
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    return errno || end == text || *end ? fallback : number;
}

static json_t *member(const table_metadata *m, const char *key) { return json_object_get(m->state->document, key); }

calve_status metadata_view_properties(table_metadata *m, calve_error *err) {
    json_t *object = member(m, "properties");
    arena *a = &m->state->arena;
    m->properties = (property_list){ARENA_NEW(a, property, json_object_size(object)), 0};
    TRY_ALLOC(m->properties.items);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const json_t *json = json_object_iter_value(at);
        if (json_is_null(json)) continue;
        const char *text = json_is_string(json) ? json_string_value(json) : json_text_in(json, a);
        TRY_ALLOC(text);
        m->properties.items[m->properties.count++] = (property){json_object_iter_key(at), text};
    }
    return CALVE_OK;
}

const partition_spec *metadata_spec(const table_metadata *m, int32_t id) {
    for (size_t i = 0; i < m->nspecs; i++)
        if (m->specs[i].id == id) return &m->specs[i];
    return NULL;
}

/* Version 1 may have only the fields of its one spec. */
calve_status metadata_view_specs(table_metadata *m, calve_error *err) {
    const json_t *specs = member(m, "partition-specs");
    m->nspecs = specs ? json_array_size(specs) : 1;
    TRY_ALLOC(m->specs = ARENA_NEW(&m->state->arena, partition_spec, m->nspecs));
    for (size_t i = 0; i < m->nspecs; i++) {
        const json_t *json = json_array_get(specs, i);
        const json_t *fields = specs ? json_object_get(json, "fields") : member(m, "partition-spec");
        m->specs[i].id = (int32_t)json_integer_at(json, "spec-id", 0);
        TRY(spec_from_json(fields, &m->state->arena, &m->specs[i], err));
    }
    m->spec = metadata_spec(m, (int32_t)json_integer_value(member(m, "default-spec-id")));
    return m->spec ? CALVE_OK : error_set(err, CALVE_EDATA, "the default partition spec is missing");
}

calve_status metadata_view_orders(table_metadata *m, calve_error *err) {
    static const sort_order unsorted = {0};
    const json_t *orders = member(m, "sort-orders");
    m->order = &unsorted;
    m->norders = json_array_size(orders);
    TRY_ALLOC(m->orders = ARENA_NEW(&m->state->arena, sort_order, m->norders));
    for (size_t i = 0; i < m->norders; i++) {
        TRY(order_from_json(json_array_get(orders, i), &m->state->arena, &m->orders[i], err));
        if (m->orders[i].id == json_integer_value(member(m, "default-sort-order-id"))) m->order = &m->orders[i];
    }
    return CALVE_OK;
}

static calve_status take_snapshots(table_metadata *m, span text, calve_error *err) {
    const json_t *own = member(m, "snapshots");
    m->last_sequence_number = json_integer_value(member(m, "last-sequence-number"));
    TRY(json_array_size(own) ? snapshots_add_json(m, own, err)
                             : snapshots_add_text(m, text.size ? text : span_of("[]"), err));
    json_object_del(m->state->document, "snapshots");
    return CALVE_OK;
}

const snapshot *metadata_snapshot(const table_metadata *m, int64_t id) {
    for (size_t i = m->nsnapshots; i-- > 0;)
        if (m->snapshots[i].id == id) return &m->snapshots[i];
    return NULL;
}

calve_status metadata_view_refs(table_metadata *m, calve_error *err) {
    json_t *refs = member(m, "refs");
    const json_t *main = json_object_get(refs, "main");
    int64_t main_id = json_integer_at(main, "snapshot-id", NO_SNAPSHOT);
    int64_t current_id = json_integer_at(m->state->document, "current-snapshot-id", main_id);
    m->current = metadata_snapshot(m, current_id);
    if (main && main_id != current_id) return error_set(err, CALVE_EDATA, "main is not at the current snapshot");
    if (!m->current && current_id != NO_SNAPSHOT)
        return error_set(err, CALVE_EDATA, "the current snapshot %" PRId64 " is missing", current_id);
    m->nrefs = 0;
    TRY_ALLOC(m->refs = ARENA_NEW(&m->state->arena, snapshot_ref, json_object_size(refs) + 1));
    if (m->current && !main) m->refs[m->nrefs++] = (snapshot_ref){.name = "main", .snapshot_id = current_id};
    for (void *at = json_object_iter(refs); at; at = json_object_iter_next(refs, at)) {
        const json_t *json = json_object_iter_value(at);
        const char *type = json_text_at(json, "type");
        m->refs[m->nrefs++] = (snapshot_ref){
            .name = json_object_iter_key(at),
            .snapshot_id = json_integer_at(json, "snapshot-id", NO_SNAPSHOT),
            .tag = type && strcmp(type, "tag") == 0,
            .min_snapshots_to_keep = json_integer_at(json, "min-snapshots-to-keep", 0),
            .max_snapshot_age_ms = json_integer_at(json, "max-snapshot-age-ms", 0),
        };
    }
    return CALVE_OK;
}

static calve_status add_entries(table_metadata *m, const char *key, const char *location_key, metadata_entries *to,
                                calve_error *err) {
    const json_t *entries = member(m, key);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *json = json_array_get(entries, i);
        metadata_entry *entry = ARENA_PUSH(&m->state->arena, to->items, to->count);
        TRY_ALLOC(entry);
        entry->timestamp_ms = json_integer_at(json, "timestamp-ms", 0);
        entry->snapshot_id = json_integer_at(json, "snapshot-id", NO_SNAPSHOT);
        if (location_key && !(entry->location = json_text_at(json, location_key)))
            return error_set(err, CALVE_EDATA, "an entry of %s has no %s", key, location_key);
    }
    return CALVE_OK;
}

calve_status metadata_view_logs(table_metadata *m, calve_error *err) {
    m->last_updated_ms = json_integer_value(member(m, "last-updated-ms"));
    m->snapshot_log = m->metadata_log = m->statistics = (metadata_entries){0};
    TRY(add_entries(m, "snapshot-log", NULL, &m->snapshot_log, err));
    TRY(add_entries(m, "metadata-log", "metadata-file", &m->metadata_log, err));
    TRY(add_entries(m, "statistics", "statistics-path", &m->statistics, err));
    return add_entries(m, "partition-statistics", "statistics-path", &m->statistics, err);
}

/* A member of the wrong shape would read as empty, and a sweep would then take live files for strays. */
static calve_status check_shapes(const table_metadata *m, calve_error *err) {
    static const struct {
        const char *key;
        json_type type;
    } shapes[] = {
        {"snapshots", JSON_ARRAY},   {"snapshot-log", JSON_ARRAY},          {"metadata-log", JSON_ARRAY},
        {"statistics", JSON_ARRAY},  {"partition-statistics", JSON_ARRAY},  {"refs", JSON_OBJECT},
        {"properties", JSON_OBJECT}, {"current-snapshot-id", JSON_INTEGER},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const json_t *json = member(m, shapes[i].key);
        if (json && !json_is_null(json) && json_typeof(json) != shapes[i].type)
            return error_set(err, CALVE_EDATA, "%s is malformed", shapes[i].key);
    }
    return CALVE_OK;
}

static calve_status view_all(table_metadata *m, span snapshots, const char *file_location, calve_error *err) {
    TRY_ALLOC(m->state->retired = json_array());
    if (file_location) TRY_ALLOC(m->file = arena_strdup(&m->state->arena, file_location));
    int64_t version = json_integer_value(member(m, "format-version"));
    m->uuid = json_string_value(member(m, "table-uuid"));
    m->location = json_string_value(member(m, "location"));
    if (version > 3) return error_set(err, CALVE_EDATA, "Iceberg format version %" PRId64 " is not supported", version);
    if (!m->uuid && version == 1) m->uuid = "";
    if (version < 1 || !m->uuid || !m->location) return error_set(err, CALVE_EDATA, "not Iceberg table metadata");
    m->format_version = (int)version;
    TRY(check_shapes(m, err));
    TRY(metadata_view_properties(m, err));
    TRY(metadata_view_schemas(m, err));
    TRY(metadata_view_specs(m, err));
    TRY(metadata_view_orders(m, err));
    TRY(take_snapshots(m, snapshots, err));
    TRY(metadata_view_refs(m, err));
    return metadata_view_logs(m, err);
}

calve_status metadata_take_document(json_t *document, span snapshots, const char *file_location, table_metadata **out,
                                    calve_error *err) {
    *out = NULL;
    table_metadata *m = document ? calloc(1, sizeof *m + sizeof *m->state) : NULL;
    if (!m) {
        json_decref(document);
        return error_no_memory(err);
    }
    m->state = (struct metadata_state *)(m + 1);
    m->state->document = document;
    calve_status status = view_all(m, snapshots, file_location, err);
    if (status == CALVE_OK)
        *out = m;
    else
        metadata_free(m);
    return status;
}

void metadata_free(table_metadata *m) {
    if (!m) return;
    json_decref(m->state->document);
    json_decref(m->state->retired);
    arena_free(&m->state->arena);
    free(m);
}

/* Changes replace members and never alter them, so the copies can share. */
calve_status metadata_copy(const table_metadata *m, table_metadata **out, calve_error *err) {
    SCOPED(buffer_free) buffer snapshots = {0};
    snapshots_print(m, &snapshots);
    TRY_ALLOC(!snapshots.failed);
    TRY(metadata_take_document(json_copy(m->state->document), buffer_span(&snapshots), m->file, out, err));
    (*out)->state->changed = m->state->changed;
    (*out)->catalog = m->catalog;
    return CALVE_OK;
}

static calve_status unzip(span text, buffer *plain, calve_error *err) {
    size_t size = load_u32(text.data + text.size - 4);
    if (size > MAX_UNZIPPED_BYTES || size / DEFLATE_BEST_RATIO > text.size)
        return error_set(err, CALVE_EDATA, "the gzip data is corrupt or over %zu MiB", MAX_UNZIPPED_BYTES / MIB);
    char *to = buffer_room(plain, size);
    struct libdeflate_decompressor *d = to ? libdeflate_alloc_decompressor() : NULL;
    TRY_ALLOC(d);
    enum libdeflate_result result = libdeflate_gzip_decompress(d, text.data, text.size, to, size, NULL);
    libdeflate_free_decompressor(d);
    plain->size = size;
    return result == LIBDEFLATE_SUCCESS ? CALVE_OK : error_set(err, CALVE_EDATA, "the gzip data is corrupt");
}

static calve_status parse_text(buffer *text, const char *location, table_metadata **out, calve_error *err) {
    TRY_ALLOC(buffer_string(text));
    SCOPED(buffer_free) buffer others = {0};
    span snapshots = snapshots_find_text(text->data), rest = buffer_span(text);
    if (snapshots.size) {
        const char *closing = snapshots.data + snapshots.size - 1;
        buffer_append(&others, rest.data, (size_t)(snapshots.data + 1 - rest.data));
        buffer_append(&others, closing, (size_t)(rest.data + rest.size - closing));
        TRY_ALLOC(!others.failed);
        rest = buffer_span(&others);
    }
    json_error_t fault;
    uint64_t failures = json_memory_failures();
    json_t *document = json_loadb(rest.data, rest.size, 0, &fault);
    if (json_memory_failures() != failures) return json_decref(document), error_no_memory(err);
    if (!document) return error_set(err, CALVE_EDATA, "not valid JSON: %s", fault.text);
    return metadata_take_document(document, snapshots, location, out, err);
}

static calve_status parse(buffer *bytes, const char *location, table_metadata **out, calve_error *err) {
    SCOPED(buffer_free) buffer plain = {0};
    bool zipped = bytes->size >= GZIP_LEAST_BYTES && memcmp(bytes->data, "\x1f\x8b", 2) == 0;
    if ((!zipped || unzip(buffer_span(bytes), &plain, err) == CALVE_OK) &&
        parse_text(zipped ? &plain : bytes, location, out, err) == CALVE_OK)
        return CALVE_OK;
    return error_wrap(err, "%s", location ? location : "table metadata");
}

calve_status metadata_parse(span text, const char *location, table_metadata **out, calve_error *err) {
    SCOPED(buffer_free) buffer bytes = {0};
    *out = NULL;
    buffer_append(&bytes, text.data, text.size);
    return parse(&bytes, location, out, err);
}

calve_status metadata_read(const char *location, table_metadata **out, calve_error *err) {
    SCOPED(buffer_free) buffer bytes = {0};
    *out = NULL;
    TRY(storage_read_all(location, &bytes, err));
    return parse(&bytes, location, out, err);
}

bool metadata_print(const table_metadata *m, buffer *out) {
    if (!json_append_text(m->state->document, out)) return false;
    out->size--; /* the closing brace */
    buffer_text(out, ",\"snapshots\":");
    snapshots_print(m, out);
    buffer_byte(out, '}');
    return !out->failed;
}

calve_status metadata_write(table_metadata *m, const char *location, calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    const char *kept = arena_strdup(&m->state->arena, location);
    TRY_ALLOC(kept && metadata_print(m, &text));
    TRY(storage_write(location, 0, buffer_span(&text), err));
    m->file = kept;
    m->state->changed = false;
    return CALVE_OK;
}
