#include "format/parquet/write/layout.h"

parquet_physical layout_physical(const datatype *t) {
    switch (t->kind) {
    case TYPE_BOOL: return PARQUET_BOOLEAN;
    case TYPE_INT:
    case TYPE_DATE: return PARQUET_INT32;
    case TYPE_FLOAT: return PARQUET_FLOAT;
    case TYPE_DOUBLE: return PARQUET_DOUBLE;
    case TYPE_DECIMAL:
        return t->precision <= 9 ? PARQUET_INT32 : t->precision <= 18 ? PARQUET_INT64 : PARQUET_FIXED_LEN_BYTE_ARRAY;
    case TYPE_STRING:
    case TYPE_BINARY: return PARQUET_BYTE_ARRAY;
    case TYPE_FIXED:
    case TYPE_UUID: return PARQUET_FIXED_LEN_BYTE_ARRAY;
    default: return PARQUET_INT64;
    }
}

uint32_t layout_width(const datatype *t) {
    if (t->kind != TYPE_DECIMAL) return type_width(t);
    if (t->precision <= 18) return t->precision <= 9 ? 4 : 8;
    static const uint8_t digits_in[] = {[9] = 21, 23, 26, 28, 31, 33, 35, 38};
    uint32_t width = 9;
    while (digits_in[width] < t->precision) width++;
    return width;
}

/* Lists and maps take the three-level form, in which a repeated group of this name holds the children. */
static const char *repeated_name(const datatype *t) {
    return t->kind == TYPE_LIST ? "list" : t->kind == TYPE_MAP ? "key_value" : NULL;
}

static const char *child_name(const datatype *t, size_t index) {
    if (t->kind == TYPE_STRUCT) return t->children.fields[index].name;
    return t->kind == TYPE_LIST ? "element" : index ? "value" : "key";
}

enum { MAX_PATH = 2 * TYPE_MAX_DEPTH + 2 };

/* `at` describes the parent, and its path is scratch space of MAX_PATH names. */
static calve_status add_field(const field *f, const char *name, layout_leaf at, arena *a, file_layout *out,
                              calve_error *err) {
    const datatype *t = &f->type;
    if (at.path_length + 2 > MAX_PATH) return error_set(err, CALVE_EDATA, "column %s is nested too deeply", at.path[0]);
    at.path[at.path_length++] = name;
    at.max_definition += !f->required;
    out->nnodes++;
    if (!type_is_nested(t)) {
        const char **path = ARENA_NEW(a, const char *, at.path_length);
        TRY_ALLOC(path && ARENA_PUSH(a, out->leaves, out->nleaves));
        at.path = memcpy(path, at.path, at.path_length * sizeof *path);
        at.field = f;
        out->leaves[out->nleaves - 1] = at;
        return CALVE_OK;
    }
    if (!t->children.count)
        return error_set(err, CALVE_EDATA, "column %s has a struct with no members, which Parquet cannot hold",
                         at.path[0]);
    if (repeated_name(t)) {
        at.path[at.path_length++] = repeated_name(t);
        at.max_definition++;
        at.max_repetition++;
        out->nnodes++;
    }
    for (size_t i = 0; i < t->children.count; i++)
        TRY(add_field(&t->children.fields[i], child_name(t, i), at, a, out, err));
    return CALVE_OK;
}

calve_status layout_make(const schema *s, arena *a, file_layout *out, calve_error *err) {
    const char *path[MAX_PATH] = {0};
    *out = (file_layout){.nnodes = 1};
    for (size_t i = 0; i < s->count; i++)
        TRY(add_field(&s->fields[i], s->fields[i].name, (layout_leaf){.path = path}, a, out, err));
    return CALVE_OK;
}

/* Older readers know only the converted type, so we write both. */
typedef struct {
    parquet_logical logical;
    int converted;
} annotation;

enum { NO_CONVERTED = -1 };

static annotation annotation_of(const datatype *t) {
    switch (t->kind) {
    case TYPE_DECIMAL: return (annotation){LOGICAL_DECIMAL, CONVERTED_DECIMAL};
    case TYPE_DATE: return (annotation){LOGICAL_DATE, CONVERTED_DATE};
    case TYPE_TIME: return (annotation){LOGICAL_TIME, CONVERTED_TIME_MICROS};
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ: return (annotation){LOGICAL_TIMESTAMP, CONVERTED_TIMESTAMP_MICROS};
    case TYPE_STRING: return (annotation){LOGICAL_STRING, CONVERTED_UTF8};
    case TYPE_UUID: return (annotation){LOGICAL_UUID, NO_CONVERTED};
    case TYPE_LIST: return (annotation){LOGICAL_LIST, CONVERTED_LIST};
    case TYPE_MAP: return (annotation){LOGICAL_MAP, CONVERTED_MAP};
    default: return (annotation){LOGICAL_NONE, NO_CONVERTED};
    }
}

static void emit_logical_type(emitter *element, const datatype *t, parquet_logical logical) {
    emitter choice = emit_struct(element, 10), member = emit_struct(&choice, (int)logical);
    if (logical == LOGICAL_DECIMAL) {
        emit_i32(&member, 1, t->scale);
        emit_i32(&member, 2, t->precision);
    } else if (logical == LOGICAL_TIME || logical == LOGICAL_TIMESTAMP) {
        emit_bool(&member, 1, t->kind == TYPE_TIMESTAMPTZ); /* isAdjustedToUTC */
        emitter unit = emit_struct(&member, 2);
        emit_tag(&unit, PARQUET_MICROS);
    }
    emit_end(&member);
    emit_end(&choice);
}

static void emit_element(const field *f, const char *name, buffer *out) {
    const datatype *t = &f->type;
    annotation note = annotation_of(t);
    emitter element = {out, 0};
    if (!type_is_nested(t)) {
        emit_i32(&element, 1, layout_physical(t));
        if (layout_physical(t) == PARQUET_FIXED_LEN_BYTE_ARRAY) emit_i32(&element, 2, (int32_t)layout_width(t));
    }
    emit_i32(&element, 3, f->required ? PARQUET_REQUIRED : PARQUET_OPTIONAL);
    emit_bytes(&element, 4, span_of(name));
    if (type_is_nested(t)) emit_i32(&element, 5, repeated_name(t) ? 1 : (int32_t)t->children.count);
    if (note.converted != NO_CONVERTED) emit_i32(&element, 6, note.converted);
    if (t->kind == TYPE_DECIMAL) {
        emit_i32(&element, 7, t->scale);
        emit_i32(&element, 8, t->precision);
    }
    emit_i32(&element, 9, f->id);
    if (note.logical != LOGICAL_NONE) emit_logical_type(&element, t, note.logical);
    emit_end(&element);
}

/* The root, or the middle level of a list or a map. */
static void emit_group(const char *name, bool repeated, size_t children, buffer *out) {
    emitter element = {out, 0};
    if (repeated) emit_i32(&element, 3, PARQUET_REPEATED);
    emit_bytes(&element, 4, span_of(name));
    emit_i32(&element, 5, (int32_t)children);
    emit_end(&element);
}

static void emit_subtree(const field *f, const char *name, buffer *out) {
    const datatype *t = &f->type;
    emit_element(f, name, out);
    if (repeated_name(t)) emit_group(repeated_name(t), true, t->children.count, out);
    for (size_t i = 0; i < t->children.count; i++) emit_subtree(&t->children.fields[i], child_name(t, i), out);
}

void layout_emit(const schema *s, buffer *out) {
    emit_group("table", false, s->count, out);
    for (size_t i = 0; i < s->count; i++) emit_subtree(&s->fields[i], s->fields[i].name, out);
}
