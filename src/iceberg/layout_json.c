/* Partition specs and sort orders to and from JSON. */
#include "iceberg/json.h"

#include <stdio.h>
#include <strings.h>

static transform transform_from_text(const char *text) {
    for (transform_kind kind = 0; text && kind < TRANSFORM_UNKNOWN; kind++) {
        size_t length = strlen(transform_name(kind));
        if (strncasecmp(text, transform_name(kind), length) != 0) continue;
        if (!transform_takes_number(kind) && !text[length]) return (transform){kind, 0};
        long long parameter;
        char close;
        if (transform_takes_number(kind) && sscanf(text + length, "[%10lld%c", &parameter, &close) == 2 &&
            close == ']' && parameter > 0 && parameter <= INT32_MAX)
            return (transform){kind, (int32_t)parameter};
    }
    return (transform){TRANSFORM_UNKNOWN, 0};
}

static json_t *transform_to_json(transform t) {
    if (t.kind == TRANSFORM_UNKNOWN) return NULL;
    const char *name = transform_name(t.kind);
    return transform_takes_number(t.kind) ? json_sprintf("%s[%d]", name, t.parameter) : json_string(name);
}

/* Version 3 allows several sources, but defines no transform that takes them. */
static transform read_transform(const json_t *json, int32_t *source_id) {
    const json_t *sources = json_object_get(json, "source-ids");
    *source_id = (int32_t)json_integer_at(json, "source-id", json_integer_value(json_array_get(sources, 0)));
    return transform_from_text(json_array_size(sources) > 1 ? NULL : json_text_at(json, "transform"));
}

calve_status spec_from_json(const json_t *fields, arena *a, partition_spec *out, calve_error *err) {
    if (!json_is_array(fields)) return error_set(err, CALVE_EDATA, "a partition spec has no fields");
    out->count = json_array_size(fields);
    TRY_ALLOC(out->fields = ARENA_NEW(a, partition_field, out->count));
    for (size_t i = 0; i < out->count; i++) {
        const json_t *json = json_array_get(fields, i);
        partition_field *f = &out->fields[i];
        f->name = json_text_at(json, "name");
        if (!f->name) return error_set(err, CALVE_EDATA, "a partition field has no name");
        f->field_id = (int32_t)json_integer_at(json, "field-id", FIRST_PARTITION_FIELD_ID + (int64_t)i);
        f->transform = read_transform(json, &f->source_id);
    }
    return CALVE_OK;
}

json_t *spec_fields_to_json(const partition_spec *spec) {
    json_auto_t *fields = json_array();
    for (size_t i = 0; i < spec->count; i++) {
        const partition_field *f = &spec->fields[i];
        json_t *json = json_pack("{ss so si si}", "name", f->name, "transform", transform_to_json(f->transform),
                                 "source-id", f->source_id, "field-id", f->field_id);
        if (json_array_append_new(fields, json) != 0) return NULL;
    }
    return json_incref(fields);
}

static bool has_text(const json_t *object, const char *key, const char *expected) {
    return json_text_at(object, key) && strcasecmp(json_text_at(object, key), expected) == 0;
}

calve_status order_from_json(const json_t *json, arena *a, sort_order *out, calve_error *err) {
    const json_t *fields = json_object_get(json, "fields");
    out->id = (int32_t)json_integer_at(json, "order-id", 0);
    out->count = json_array_size(fields);
    TRY_ALLOC(out->fields = ARENA_NEW(a, sort_field, out->count));
    for (size_t i = 0; i < out->count; i++) {
        const json_t *member = json_array_get(fields, i);
        sort_field *f = &out->fields[i];
        f->transform = read_transform(member, &f->source_id);
        f->descending = has_text(member, "direction", "desc");
        f->nulls_last = has_text(member, "null-order", "nulls-last");
    }
    return CALVE_OK;
}

json_t *order_to_json(const sort_order *order, int32_t id) {
    json_auto_t *fields = json_array();
    for (size_t i = 0; i < order->count; i++) {
        const sort_field *f = &order->fields[i];
        json_t *json = json_pack("{so si ss ss}", "transform", transform_to_json(f->transform), "source-id",
                                 f->source_id, "direction", f->descending ? "desc" : "asc", "null-order",
                                 f->nulls_last ? "nulls-last" : "nulls-first");
        if (json_array_append_new(fields, json) != 0) return NULL;
    }
    return json_pack("{si sO}", "order-id", id, "fields", fields);
}
