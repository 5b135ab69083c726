/* The Avro schemas that we write (table spec: Appendix A, Avro). Fields are in the order that the writers follow. */
#include "iceberg/json.h"
#include "iceberg/manifest_ids.h"
#include "iceberg/manifest_write.h"

/* Each takes the JSON that it is given, and passes NULL on. */

static json_t *plain(const char *name) { return json_string(name); }

static json_t *required(int id, const char *name, json_t *type) {
    return json_pack("{ss so si}", "name", name, "type", type, "field-id", id);
}

static json_t *optional(int id, const char *name, json_t *type) {
    return json_pack("{ss s[so] sn si}", "name", name, "type", "null", type, "default", "field-id", id);
}

static json_t *record(const char *name, json_t *fields) {
    return json_pack("{ss ss so}", "type", "record", "name", name, "fields", fields);
}

static json_t *array(int element_id, json_t *items) {
    return json_pack("{ss so si}", "type", "array", "items", items, "element-id", element_id);
}

static json_t *take_all(json_t *const *items, size_t count) {
    json_auto_t *all = json_array();
    bool whole = true;
    for (size_t i = 0; i < count; i++) whole &= json_array_append_new(all, items[i]) == 0;
    return whole ? json_incref(all) : NULL;
}

/* A map from column ids. The value's field id follows the key's. */
static json_t *by_column(int key_id, const char *value_type) {
    json_t *pair[] = {required(key_id, "key", plain("int")), required(key_id + 1, "value", plain(value_type))};
    return json_pack("{ss s{ss so so} ss}", "type", "array", "items", "type", "record", "name",
                     json_sprintf("k%d_v%d", key_id, key_id + 1), "fields", take_all(pair, 2), "logicalType", "map");
}

uint32_t decimal_fixed_bytes(unsigned precision) {
    uint128 limit = 1;
    for (unsigned digit = 0; digit < precision; digit++) limit *= 10;
    uint32_t bytes = 1;
    while (limit >> (8 * bytes - 1)) bytes++;
    return bytes;
}

static json_t *logical(const char *type, const char *name) {
    return json_pack("{ss ss}", "type", type, "logicalType", name);
}

/* Avro defines a name only once, so each field's fixed type has its own. */
static json_t *fixed(int32_t field_id, uint32_t size, json_t *more) {
    json_auto_t *type = json_pack("{ss so sI}", "type", "fixed", "name", json_sprintf("fixed_%u", (unsigned)field_id),
                                  "size", (json_int_t)size);
    return json_object_update_new(type, more) == 0 ? json_incref(type) : NULL;
}

static json_t *partition_type(const datatype *t, int32_t field_id) {
    switch (t->kind) {
    case TYPE_BOOL: return plain("boolean");
    case TYPE_INT: return plain("int");
    case TYPE_LONG: return plain("long");
    case TYPE_FLOAT: return plain("float");
    case TYPE_DOUBLE: return plain("double");
    case TYPE_STRING: return plain("string");
    case TYPE_DATE: return logical("int", "date");
    case TYPE_TIME: return logical("long", "time-micros");
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return json_pack("{ss ss sb}", "type", "long", "logicalType", "timestamp-micros", "adjust-to-utc",
                         t->kind == TYPE_TIMESTAMPTZ);
    case TYPE_DECIMAL:
        return fixed(field_id, decimal_fixed_bytes(t->precision),
                     json_pack("{ss si si}", "logicalType", "decimal", "precision", t->precision, "scale", t->scale));
    case TYPE_UUID: return fixed(field_id, 16, json_pack("{ss}", "logicalType", "uuid"));
    case TYPE_FIXED: return fixed(field_id, t->length, json_object());
    default: return plain("bytes");
    }
}

/* Avro names are ASCII letters, digits and underscores. Readers go by the field id. */
static const char *avro_name(const char *name, buffer *out) {
    buffer_clear(out);
    if (!*name || (*name >= '0' && *name <= '9')) buffer_byte(out, '_');
    for (const uint8_t *c = (const uint8_t *)name; *c; c++) {
        bool legal = *c == '_' || (*c >= '0' && *c <= '9') || ((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z');
        buffer_printf(out, legal ? "%c" : "_x%X", *c);
    }
    return buffer_string(out);
}

static json_t *partition_record(const table_metadata *m, const partition_spec *spec) {
    SCOPED(buffer_free) buffer name = {0};
    json_auto_t *fields = json_array();
    for (size_t i = 0; i < spec->count; i++) {
        const partition_field *f = &spec->fields[i];
        json_t *type = partition_type(metadata_partition_type(m, f), f->field_id);
        if (json_array_append_new(fields, optional(f->field_id, avro_name(f->name, &name), type)) != 0) return NULL;
    }
    return record("r102", json_incref(fields));
}

const char *manifest_avro_schema(const table_metadata *m, const partition_spec *spec, arena *a) {
    json_t *file_fields[] = {
        required(ID_CONTENT, "content", plain("int")),
        required(ID_FILE_PATH, "file_path", plain("string")),
        required(ID_FILE_FORMAT, "file_format", plain("string")),
        required(ID_PARTITION, "partition", partition_record(m, spec)),
        required(ID_RECORD_COUNT, "record_count", plain("long")),
        required(ID_FILE_SIZE, "file_size_in_bytes", plain("long")),
        optional(ID_COLUMN_SIZES, "column_sizes", by_column(117, "long")),
        optional(ID_VALUE_COUNTS, "value_counts", by_column(119, "long")),
        optional(ID_NULL_COUNTS, "null_value_counts", by_column(121, "long")),
        optional(ID_NAN_COUNTS, "nan_value_counts", by_column(138, "long")),
        optional(ID_LOWER_BOUNDS, "lower_bounds", by_column(126, "bytes")),
        optional(ID_UPPER_BOUNDS, "upper_bounds", by_column(129, "bytes")),
        optional(ID_KEY_METADATA, "key_metadata", plain("bytes")),
        optional(ID_SPLIT_OFFSETS, "split_offsets", array(133, plain("long"))),
        optional(ID_EQUALITY_IDS, "equality_ids", array(136, plain("int"))),
        optional(ID_SORT_ORDER, "sort_order_id", plain("int")),
        optional(ID_REFERENCED_FILE, "referenced_data_file", plain("string")),
    };
    json_t *fields[] = {
        required(ID_STATUS, "status", plain("int")),
        optional(ID_SNAPSHOT_ID, "snapshot_id", plain("long")),
        optional(ID_SEQUENCE_NUMBER, "sequence_number", plain("long")),
        optional(ID_FILE_SEQUENCE_NUMBER, "file_sequence_number", plain("long")),
        required(ID_DATA_FILE, "data_file", record("r2", take_all(file_fields, COUNT_OF(file_fields)))),
    };
    json_auto_t *json = record("manifest_entry", take_all(fields, COUNT_OF(fields)));
    return json_text_in(json, a);
}

const char *manifest_list_avro_schema(arena *a) {
    json_t *summary[] = {
        required(ID_CONTAINS_NULL, "contains_null", plain("boolean")),
        optional(ID_CONTAINS_NAN, "contains_nan", plain("boolean")),
        optional(ID_SUMMARY_LOWER, "lower_bound", plain("bytes")),
        optional(ID_SUMMARY_UPPER, "upper_bound", plain("bytes")),
    };
    json_t *fields[] = {
        required(ID_MANIFEST_PATH, "manifest_path", plain("string")),
        required(ID_MANIFEST_LENGTH, "manifest_length", plain("long")),
        required(ID_SPEC_ID, "partition_spec_id", plain("int")),
        required(ID_MANIFEST_CONTENT, "content", plain("int")),
        required(ID_MANIFEST_SEQUENCE, "sequence_number", plain("long")),
        required(ID_MIN_SEQUENCE, "min_sequence_number", plain("long")),
        required(ID_ADDED_SNAPSHOT, "added_snapshot_id", plain("long")),
        required(ID_ADDED_FILES, "added_files_count", plain("int")),
        required(ID_EXISTING_FILES, "existing_files_count", plain("int")),
        required(ID_DELETED_FILES, "deleted_files_count", plain("int")),
        required(ID_ADDED_ROWS, "added_rows_count", plain("long")),
        required(ID_EXISTING_ROWS, "existing_rows_count", plain("long")),
        required(ID_DELETED_ROWS, "deleted_rows_count", plain("long")),
        optional(ID_SUMMARIES, "partitions", array(508, record("r508", take_all(summary, COUNT_OF(summary))))),
        optional(ID_MANIFEST_KEY_METADATA, "key_metadata", plain("bytes")),
    };
    json_auto_t *json = record("manifest_file", take_all(fields, COUNT_OF(fields)));
    return json_text_in(json, a);
}
