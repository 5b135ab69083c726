/* What the metadata says about columns: its schemas, their fields by id, and the name mapping. */
#include "iceberg/json.h"

#include "base/json_memory.h"

#include <stdlib.h>

static const json_t *find_schema(const table_metadata *m, int32_t id) {
    const json_t *schemas = json_object_get(m->state->document, "schemas");
    if (!schemas) return json_object_get(m->state->document, "schema"); /* version 1 */
    for (size_t i = json_array_size(schemas); i-- > 0;)
        if (json_integer_at(json_array_get(schemas, i), "schema-id", 0) == id) return json_array_get(schemas, i);
    return NULL;
}

calve_status metadata_schema(const table_metadata *m, int32_t id, arena *a, schema *out, calve_error *err) {
    const json_t *json = find_schema(m, id);
    if (!json) return error_set(err, CALVE_EDATA, "schema %d is missing", id);
    schema borrowed;
    TRY(schema_from_json(json, m->properties, a, &borrowed, err));
    TRY_ALLOC(schema_copy(&borrowed, a, out));
    return CALVE_OK;
}

static int by_id(const void *a, const void *b) {
    int32_t x = ((const known_field *)a)->id, y = ((const known_field *)b)->id;
    return ORDER(x, y);
}

static known_field *find_field(known_field *fields, size_t count, int32_t id) {
    return count ? bsearch(&(known_field){.id = id}, fields, count, sizeof *fields, by_id) : NULL;
}

/* Adds the primitives in and under a type, but for those among the first `sorted` known fields. */
static bool add_fields(struct metadata_state *s, size_t sorted, const json_t *type, int64_t id, const json_t *owner) {
    datatype primitive;
    if (primitive_from_json(type, &primitive)) {
        if (find_field(s->fields, sorted, (int32_t)id)) return true;
        known_field *f = ARENA_PUSH(&s->arena, s->fields, s->nfields);
        if (f) *f = (known_field){(int32_t)id, primitive, owner};
        return f != NULL;
    }
    if (!json_is_object(type)) return true;
    const json_t *fields = json_object_get(type, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *f = json_array_get(fields, i);
        if (!add_fields(s, sorted, json_object_get(f, "type"), json_integer_at(f, "id", -1), f)) return false;
    }
    return add_fields(s, sorted, json_object_get(type, "element"), json_integer_at(type, "element-id", -1), NULL) &&
           add_fields(s, sorted, json_object_get(type, "key"), json_integer_at(type, "key-id", -1), NULL) &&
           add_fields(s, sorted, json_object_get(type, "value"), json_integer_at(type, "value-id", -1), NULL);
}

static bool add_schema(struct metadata_state *s, const json_t *json) {
    size_t sorted = s->nfields;
    if (!add_fields(s, sorted, json, -1, NULL)) return false;
    if (s->nfields > sorted) qsort(s->fields, s->nfields, sizeof *s->fields, by_id);
    return true;
}

static void add_rules(struct metadata_state *s, const schema *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        const field *f = &columns->fields[i];
        known_field *known = find_field(s->fields, s->nfields, f->id);
        if (known && known->type.kind == f->type.kind) known->type = f->type;
        add_rules(s, &f->type.children);
    }
}

calve_status metadata_view_schemas(table_metadata *m, calve_error *err) {
    struct metadata_state *s = m->state;
    m->schema_id = (int32_t)json_integer_at(s->document, "current-schema-id", 0);
    m->last_column_id = (int32_t)json_integer_at(s->document, "last-column-id", 0);
    s->schema_json = find_schema(m, m->schema_id);
    if (!s->schema_json) return error_set(err, CALVE_EDATA, "the current schema is missing");
    TRY(schema_from_json(s->schema_json, m->properties, &s->arena, &m->schema, err));
    s->fields = NULL, s->nfields = 0;
    TRY_ALLOC(add_schema(s, s->schema_json));
    const json_t *schemas = json_object_get(s->document, "schemas");
    for (size_t i = json_array_size(schemas); i-- > 0;) TRY_ALLOC(add_schema(s, json_array_get(schemas, i)));
    add_rules(s, &m->schema);
    return CALVE_OK;
}

const known_field *metadata_known_field(const table_metadata *m, int32_t field_id) {
    return find_field(m->state->fields, m->state->nfields, field_id);
}

const datatype *metadata_field_type(const table_metadata *m, int32_t field_id) {
    const known_field *f = metadata_known_field(m, field_id);
    return f ? &f->type : NULL;
}

const datatype *metadata_partition_type(const table_metadata *m, const partition_field *f) {
    static const datatype always_null = {.kind = TYPE_INT};
    const datatype *source = metadata_field_type(m, f->source_id);
    if (!source) return f->transform.kind == TRANSFORM_VOID ? &always_null : NULL;
    return f->transform.kind == TRANSFORM_UNKNOWN ? NULL : transform_result_type(f->transform, source);
}

static calve_status read_mapping(const json_t *json, unsigned depth, arena *a, name_mapping *out, calve_error *err) {
    if (depth > TYPE_MAX_DEPTH + 1) return error_set(err, CALVE_EDATA, "the name mapping nests too deep");
    out->count = json_array_size(json);
    TRY_ALLOC(out->fields = ARENA_NEW(a, mapped_field, out->count));
    for (size_t i = 0; i < out->count; i++) {
        const json_t *member = json_array_get(json, i), *names = json_object_get(member, "names");
        mapped_field *f = &out->fields[i];
        f->id = (int32_t)json_integer_at(member, "field-id", 0);
        TRY_ALLOC(f->names = ARENA_NEW(a, const char *, json_array_size(names)));
        for (size_t k = 0; k < json_array_size(names); k++) {
            const char *name = json_string_value(json_array_get(names, k));
            if (name) TRY_ALLOC(f->names[f->nnames++] = arena_strdup(a, name));
        }
        TRY(read_mapping(json_object_get(member, "fields"), depth + 1, a, &f->children, err));
    }
    return CALVE_OK;
}

calve_status metadata_name_mapping(const table_metadata *m, arena *a, name_mapping *out, calve_error *err) {
    static const char key[] = "schema.name-mapping.default";
    const char *text = property_find(m->properties, key);
    json_auto_t *json = NULL;
    TRY(json_parse(text ? text : "[]", 0, &json, err));
    if (!json_is_array(json)) return error_set(err, CALVE_EDATA, "the property %s is not a JSON array", key);
    return read_mapping(json, 0, a, out, err);
}
