#include "format/avro/schema.h"

#include "base/json_memory.h"
#include "base/json_text.h"

#include <jansson.h>

const avro_type avro_null_type = {.kind = AVRO_NULL, .empty = true};

static const char *const kind_names[] = {"null",   "boolean", "int",  "long",  "float", "double", "bytes",
                                         "string", "fixed",   "enum", "array", "map",   "record"};

typedef struct {
    arena *arena;
    json_t *names; /* full name to index in `named` */
    const avro_type **named;
    size_t nnamed;
} parser;

static calve_status parse_type(parser *p, const json_t *json, const char *space, unsigned depth, const avro_type **out,
                               calve_error *err);

static const char *full_name(parser *p, const char *space, const char *name) {
    return strchr(name, '.') || !*space ? name : arena_printf(p->arena, "%s.%s", space, name);
}

static calve_status find_named(parser *p, const char *space, const char *name, const avro_type **out,
                               calve_error *err) {
    const char *full = full_name(p, space, name);
    TRY_ALLOC(full);
    const json_t *index = json_object_get(p->names, full);
    if (!index) index = json_object_get(p->names, name);
    if (!index)
        return error_set(err, CALVE_EDATA, "type %s is unknown, or is recursive, which Iceberg cannot hold",
                         error_quote(span_of(name)).text);
    *out = p->named[json_integer_value(index)];
    return CALVE_OK;
}

static calve_status add_named(parser *p, const char *full, const avro_type *t, calve_error *err) {
    const avro_type **slot = ARENA_PUSH(p->arena, p->named, p->nnamed);
    TRY_ALLOC(slot && json_object_set_new(p->names, full, json_integer((json_int_t)p->nnamed - 1)) == 0);
    *slot = t;
    return CALVE_OK;
}

static calve_status add_member(parser *p, avro_type *t, const json_t *json, const char *space, unsigned depth,
                               calve_error *err) {
    avro_member *member = ARENA_PUSH(p->arena, t->members, t->count);
    TRY_ALLOC(member);
    member->id = AVRO_NO_ID;
    TRY(parse_type(p, json, space, depth + 1, &member->type, err));
    t->depth = MAX(t->depth, member->type->depth + 1);
    t->empty &= member->type->empty;
    if (t->depth > AVRO_MAX_DEPTH) return error_set(err, CALVE_EDATA, "types nest over %d deep", AVRO_MAX_DEPTH);
    if (t->kind == AVRO_UNION && member->type->kind == AVRO_UNION)
        return error_set(err, CALVE_EDATA, "a union holds another union");
    return CALVE_OK;
}

static calve_status parse_fields(parser *p, avro_type *t, const json_t *fields, const char *space, unsigned depth,
                                 calve_error *err) {
    if (!json_is_array(fields)) return error_set(err, CALVE_EDATA, "a record has no fields");
    t->empty = true;
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *f = json_array_get(fields, i), *id = json_object_get(f, "field-id");
        if (!json_text_at(f, "name")) return error_set(err, CALVE_EDATA, "a field has no name");
        TRY(add_member(p, t, json_object_get(f, "type"), space, depth, err));
        TRY_ALLOC(t->members[i].name = arena_strdup(p->arena, json_text_at(f, "name")));
        if (json_is_integer(id)) t->members[i].id = (int32_t)json_integer_value(id);
    }
    return CALVE_OK;
}

static calve_status parse_symbols(parser *p, avro_type *t, const json_t *symbols, calve_error *err) {
    if (!json_is_array(symbols)) return error_set(err, CALVE_EDATA, "an enum has no symbols");
    size_t count = t->symbols.count = json_array_size(symbols), bytes = 0;
    for (size_t i = 0; i < count; i++) bytes += json_string_length(json_array_get(symbols, i));
    char *text = t->symbols.text = arena_padded(p->arena, bytes, 1);
    uint32_t *offsets = t->symbols.offsets = arena_padded(p->arena, count + 2, sizeof *offsets);
    TRY_ALLOC(text && offsets);
    offsets[0] = offsets[1] = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *symbol = json_array_get(symbols, i);
        if (!json_is_string(symbol)) return error_set(err, CALVE_EDATA, "an enum has a symbol that is not a string");
        size_t size = json_string_length(symbol);
        memcpy(text + offsets[i], json_string_value(symbol), size);
        offsets[i + 1] = offsets[i] + (uint32_t)size;
        t->symbols.longest = MAX(t->symbols.longest, size);
    }
    return CALVE_OK;
}

/* A number that is not one gives -1, which no type accepts. */
static int64_t number_of(const json_t *object, const char *key) {
    const json_t *number = json_object_get(object, key);
    return !number || json_is_integer(number) ? json_integer_value(number) : -1;
}

static calve_status parse_logical(parser *p, avro_type *t, const json_t *json, calve_error *err) {
    const char *name = json_text_at(json, "logicalType");
    if (!name) return CALVE_OK;
    TRY_ALLOC(t->logical = arena_strdup(p->arena, name));
    t->precision = number_of(json, "precision"), t->scale = number_of(json, "scale");
    t->zoneless = json_is_false(json_object_get(json, "adjust-to-utc"));
    return CALVE_OK;
}

static calve_status parse_named(parser *p, avro_type *t, const json_t *json, const char *space, unsigned depth,
                                calve_error *err) {
    const char *name = json_text_at(json, "name"), *own_space = json_text_at(json, "namespace");
    const char *full = full_name(p, own_space ? own_space : space, name ? name : "");
    TRY_ALLOC(full);
    if (t->kind == AVRO_RECORD) {
        const char *dot = strrchr(full, '.');
        TRY_ALLOC(space = arena_copy(p->arena, (span){full, dot ? (size_t)(dot - full) : 0}));
        TRY(parse_fields(p, t, json_object_get(json, "fields"), space, depth, err));
    } else if (t->kind == AVRO_FIXED) {
        const json_t *size = json_object_get(json, "size");
        if (!json_is_integer(size) || (uint64_t)json_integer_value(size) > INT32_MAX)
            return error_set(err, CALVE_EDATA, "a fixed type has no valid size");
        t->size = (uint32_t)json_integer_value(size);
        t->empty = t->size == 0;
    } else {
        TRY(parse_symbols(p, t, json_object_get(json, "symbols"), err));
    }
    return add_named(p, full, t, err);
}

static calve_status parse_type(parser *p, const json_t *json, const char *space, unsigned depth, const avro_type **out,
                               calve_error *err) {
    if (depth > AVRO_MAX_DEPTH) return error_set(err, CALVE_EDATA, "types nest over %d deep", AVRO_MAX_DEPTH);
    avro_type *t = ARENA_NEW(p->arena, avro_type, 1);
    TRY_ALLOC(*out = t);
    if (json_is_array(json)) {
        t->kind = AVRO_UNION;
        for (size_t i = 0; i < json_array_size(json); i++)
            TRY(add_member(p, t, json_array_get(json, i), space, depth, err));
        return CALVE_OK;
    }
    const json_t *tag = json_is_object(json) ? json_object_get(json, "type") : json;
    if (json_is_object(tag) || json_is_array(tag)) return parse_type(p, tag, space, depth + 1, out, err);
    const char *name = json_string_value(tag);
    if (!name) return error_set(err, CALVE_EDATA, "a type is missing");
    size_t kinds = json_is_object(json) ? COUNT_OF(kind_names) : AVRO_FIXED, kind = 0;
    while (kind < kinds && strcmp(name, kind_names[kind]) != 0) kind++;
    if (kind == kinds) return find_named(p, space, name, out, err);
    t->kind = (avro_kind)kind;
    t->empty = kind == AVRO_NULL;
    TRY(parse_logical(p, t, json, err));
    if (kind == AVRO_ARRAY || kind == AVRO_MAP)
        return add_member(p, t, json_object_get(json, kind == AVRO_ARRAY ? "items" : "values"), space, depth, err);
    return kind >= AVRO_FIXED ? parse_named(p, t, json, space, depth, err) : CALVE_OK;
}

calve_status avro_schema_parse(span text, arena *a, const avro_type **out, calve_error *err) {
    json_error_t fault;
    uint64_t failures = json_memory_failures();
    json_auto_t *json = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault);
    if (json_memory_failures() != failures) return error_no_memory(err);
    if (!json) return error_set(err, CALVE_EDATA, "the Avro schema is not JSON: %s", fault.text);
    json_auto_t *names = json_object();
    TRY_ALLOC(names);
    parser p = {.arena = a, .names = names};
    return parse_type(&p, json, "", 0, out, err) == CALVE_OK ? CALVE_OK : error_wrap(err, "the Avro schema");
}

static void skip_items(avro_cursor *c, const avro_type *t) {
    const avro_type *item = t->members->type;
    for (uint64_t left = 0; avro_next_item(c, &left);) {
        if (t->kind == AVRO_MAP) avro_bytes(c);
        if (t->kind == AVRO_ARRAY && item->empty) left = 0;
        avro_skip(c, item);
    }
}

ALWAYS_INLINE void skip_member(avro_cursor *c, const avro_type *t) {
    if (t->kind == AVRO_INT || t->kind == AVRO_LONG)
        avro_long(c);
    else
        avro_skip(c, t);
}

void avro_skip(avro_cursor *c, const avro_type *t) {
    t = avro_resolve(c, t);
    if (t->empty || c->failed) return;
    switch (t->kind) {
    case AVRO_BOOLEAN: avro_fixed(c, 1); break;
    case AVRO_FLOAT: avro_fixed(c, 4); break;
    case AVRO_DOUBLE: avro_fixed(c, 8); break;
    case AVRO_FIXED: avro_fixed(c, t->size); break;
    case AVRO_BYTES:
    case AVRO_STRING: avro_bytes(c); break;
    case AVRO_ARRAY:
    case AVRO_MAP: skip_items(c, t); break;
    case AVRO_RECORD:
        for (size_t i = 0; i < t->count; i++) skip_member(c, t->members[i].type);
        break;
    default: avro_long(c);
    }
}
