/* Schemas to and from JSON, and the declared rules that travel beside them as the properties calve.type.<field id>. */
#include "column/declare.h"
#include "iceberg/json.h"

#include <stdio.h>

#define RULES_PREFIX "calve.type."
enum { DEFAULT_SRID = 4326 };

static const char *const plain_names[] = {
    [TYPE_BOOL] = "boolean",        [TYPE_INT] = "int",
    [TYPE_LONG] = "long",           [TYPE_FLOAT] = "float",
    [TYPE_DOUBLE] = "double",       [TYPE_DATE] = "date",
    [TYPE_TIME] = "time",           [TYPE_UUID] = "uuid",
    [TYPE_STRING] = "string",       [TYPE_BINARY] = "binary",
    [TYPE_TIMESTAMP] = "timestamp", [TYPE_TIMESTAMPTZ] = "timestamptz",
};

/* The keys of a list's or a map's children. Those that cannot be null have no `required` key. */
typedef struct {
    const char *type, *id, *required;
} child_keys;
static const child_keys list_keys[] = {{"element", "element-id", "element-required"}};
static const child_keys map_keys[] = {{"key", "key-id", NULL}, {"value", "value-id", "value-required"}};
static const child_keys field_keys = {"type", "id", "required"};

typedef struct {
    char text[32];
} label;

static label primitive_name(const datatype *t) {
    label name;
    if (t->kind == TYPE_DECIMAL)
        snprintf(name.text, sizeof name.text, "decimal(%d, %d)", t->precision, t->scale);
    else if (t->kind == TYPE_FIXED)
        snprintf(name.text, sizeof name.text, "fixed[%u]", t->length);
    else
        snprintf(name.text, sizeof name.text, "%s", plain_names[t->kind]);
    return name;
}

static label rules_key(int32_t field_id) {
    label key;
    snprintf(key.text, sizeof key.text, RULES_PREFIX "%d", field_id);
    return key;
}

bool primitive_from_json(const json_t *json, datatype *out) {
    const char *name = json_string_value(json);
    if (!name) return false;
    for (size_t kind = 0; kind < COUNT_OF(plain_names); kind++) {
        if (!plain_names[kind] || strcmp(name, plain_names[kind]) != 0) continue;
        *out = (datatype){.kind = (type_kind)kind};
        return true;
    }
    unsigned size = 0, scale = 0;
    char close = 0;
    if (sscanf(name, "decimal( %3u , %3u %c", &size, &scale, &close) == 3 && close == ')') {
        *out = (datatype){.kind = TYPE_DECIMAL, .precision = (uint8_t)size, .scale = (int8_t)scale, .rounds = true};
        return size >= 1 && size <= TYPE_MAX_PRECISION && scale <= size;
    }
    if (sscanf(name, "fixed[ %9u %c", &size, &close) == 2 && close == ']') {
        *out = (datatype){.kind = TYPE_FIXED, .length = size};
        return size >= 1 && size <= INT32_MAX;
    }
    if (strncmp(name, "geometry", 8) != 0 && strncmp(name, "geography", 9) != 0) return false;
    const char *crs = strchr(name, '(');
    if (!crs || strncmp(crs, "(OGC:CRS84", 10) == 0)
        size = DEFAULT_SRID;
    else if (sscanf(crs, "(srid:%9u", &size) != 1 && sscanf(crs, "(EPSG:%9u", &size) != 1)
        size = 0;
    *out = (datatype){.kind = TYPE_BINARY, .geometry = true, .srid = (int32_t)size};
    return true;
}

typedef struct {
    property_list properties;
    arena *arena;
} reader;

/* Rules that no longer describe the Iceberg type are void: another engine has widened the column. */
static calve_status apply_rules(const reader *r, field *f, calve_error *err) {
    const char *text = property_find(r->properties, rules_key(f->id).text);
    if (!text) return CALVE_OK;
    datatype declared;
    calve_status status = type_parse(span_of(text), DIALECT_ICEBERG, r->arena, &declared, err);
    if (status != CALVE_OK) return status == CALVE_ENOMEM ? status : CALVE_OK;
    if (declared.kind == f->type.kind && strcmp(primitive_name(&declared).text, primitive_name(&f->type).text) == 0)
        f->type = declared;
    return CALVE_OK;
}

static calve_status read_nested(const reader *r, const json_t *json, unsigned depth, datatype *out, calve_error *err);

static calve_status read_field(const reader *r, const json_t *json, const child_keys *keys, unsigned depth, field *f,
                               calve_error *err) {
    int64_t id = json_integer_at(json, keys->id, -1);
    f->name = keys == &field_keys ? json_text_at(json, "name") : keys->type;
    if (!f->name || id < 0 || id > INT32_MAX) return error_set(err, CALVE_EDATA, "a column has no name or no id");
    f->id = (int32_t)id;
    f->required = !keys->required || json_is_true(json_object_get(json, keys->required));
    const json_t *type = json_object_get(json, keys->type);
    if (primitive_from_json(type, &f->type)) return apply_rules(r, f, err);
    if (json_is_string(type))
        return error_set(err, CALVE_EDATA, "column %s has the type %s, which Calve does not support",
                         error_quote(span_of(f->name)).text, error_quote(span_of(json_string_value(type))).text);
    if (read_nested(r, type, depth + 1, &f->type, err) == CALVE_OK) return CALVE_OK;
    return depth == 0 ? error_wrap(err, "in column %s", error_quote(span_of(f->name)).text) : err->code;
}

static calve_status read_struct(const reader *r, const json_t *json, unsigned depth, schema *out, calve_error *err) {
    const json_t *fields = json_object_get(json, "fields");
    if (!json_is_array(fields)) return error_set(err, CALVE_EDATA, "a schema or a struct has no fields");
    out->count = json_array_size(fields);
    TRY_ALLOC(out->fields = ARENA_NEW(r->arena, field, out->count));
    for (size_t i = 0; i < out->count; i++)
        TRY(read_field(r, json_array_get(fields, i), &field_keys, depth, &out->fields[i], err));
    return CALVE_OK;
}

static calve_status read_nested(const reader *r, const json_t *json, unsigned depth, datatype *out, calve_error *err) {
    if (depth > TYPE_MAX_DEPTH) return error_set(err, CALVE_EDATA, "types nest over %d deep", TYPE_MAX_DEPTH);
    const char *kind = json_text_at(json, "type");
    if (kind && strcmp(kind, "struct") == 0) {
        *out = (datatype){.kind = TYPE_STRUCT};
        return read_struct(r, json, depth, &out->children, err);
    }
    bool list = kind && strcmp(kind, "list") == 0;
    if (!list && (!kind || strcmp(kind, "map") != 0)) return error_set(err, CALVE_EDATA, "a type is not known");
    *out = (datatype){.kind = list ? TYPE_LIST : TYPE_MAP, .children.count = list ? 1 : 2};
    TRY_ALLOC(out->children.fields = ARENA_NEW(r->arena, field, out->children.count));
    for (size_t i = 0; i < out->children.count; i++)
        TRY(read_field(r, json, list ? list_keys : &map_keys[i], depth, &out->children.fields[i], err));
    return CALVE_OK;
}

calve_status schema_from_json(const json_t *json, property_list properties, arena *a, schema *out, calve_error *err) {
    return read_struct(&(reader){properties, a}, json, 0, out, err);
}

static json_t *type_to_json(const datatype *t, const json_t *old);

static bool put_field(json_t *object, const field *f, const child_keys *keys) {
    return json_object_set_new(object, keys->id, json_integer(f->id)) == 0 &&
           (keys != &field_keys || json_object_set_new(object, "name", json_string(f->name)) == 0) &&
           (!keys->required || json_object_set_new(object, keys->required, json_boolean(f->required)) == 0) &&
           json_object_set_new(object, keys->type, type_to_json(&f->type, json_object_get(object, keys->type))) == 0;
}

static json_t *copy_or_new(const json_t *old) { return json_is_object(old) ? json_copy((json_t *)old) : json_object(); }

static const json_t *find_field(const json_t *fields, int32_t id) {
    for (size_t i = 0; i < json_array_size(fields); i++)
        if (json_integer_at(json_array_get(fields, i), "id", -1) == id) return json_array_get(fields, i);
    return NULL;
}

json_t *schema_to_json(const schema *columns, const json_t *old) {
    json_auto_t *object = copy_or_new(old), *fields = json_array();
    for (size_t i = 0; i < columns->count; i++) {
        json_t *member = copy_or_new(find_field(json_object_get(old, "fields"), columns->fields[i].id));
        if (json_array_append_new(fields, member) != 0 || !put_field(member, &columns->fields[i], &field_keys))
            return NULL;
    }
    if (json_object_set_new(object, "type", json_string("struct")) != 0) return NULL;
    return json_object_set(object, "fields", fields) == 0 ? json_incref(object) : NULL;
}

static json_t *type_to_json(const datatype *t, const json_t *old) {
    if (!type_is_nested(t)) return json_string(primitive_name(t).text);
    if (t->kind == TYPE_STRUCT) return schema_to_json(&t->children, old);
    json_auto_t *object = copy_or_new(old);
    if (json_object_set_new(object, "type", json_string(t->kind == TYPE_LIST ? "list" : "map")) != 0) return NULL;
    for (size_t i = 0; i < t->children.count; i++)
        if (!put_field(object, &t->children.fields[i], t->kind == TYPE_LIST ? list_keys : &map_keys[i])) return NULL;
    return json_incref(object);
}

static bool record_field_rules(const field *f, json_t *properties) {
    if (type_is_nested(&f->type)) {
        for (size_t i = 0; i < f->type.children.count; i++)
            if (!record_field_rules(&f->type.children.fields[i], properties)) return false;
        return true;
    }
    json_auto_t *name = type_to_json(&f->type, NULL);
    datatype implied;
    if (primitive_from_json(name, &implied) && type_equal(&implied, &f->type)) return true;
    SCOPED(buffer_free) buffer text = {0};
    type_declare(&f->type, &text);
    return json_object_set_new(properties, rules_key(f->id).text, json_string(buffer_string(&text))) == 0;
}

bool schema_record_rules(const schema *columns, json_t *properties) {
    for (void *at = json_object_iter(properties), *next; at; at = next) {
        const char *key = json_object_iter_key(at);
        next = json_object_iter_next(properties, at);
        if (text_starts_with(key, RULES_PREFIX)) json_object_del(properties, key);
    }
    return record_field_rules(&(field){.type = {.kind = TYPE_STRUCT, .children = *columns}}, properties);
}
