#include "catalog/glue_table.h"

#include <stdio.h>

enum { NAME_MOST_BYTES = 255, TYPE_MOST_BYTES = 131072 };

const char *glue_parameter(const json_t *entry, const char *key) {
    return json_text_at(json_object_get(entry, "Parameters"), key);
}

static void print_hive_type(const datatype *t, buffer *out) {
    switch (t->kind) {
    case TYPE_BOOL: buffer_text(out, "boolean"); return;
    case TYPE_INT: buffer_text(out, "int"); return;
    case TYPE_LONG: buffer_text(out, "bigint"); return;
    case TYPE_FLOAT: buffer_text(out, "float"); return;
    case TYPE_DOUBLE: buffer_text(out, "double"); return;
    case TYPE_DECIMAL: buffer_printf(out, "decimal(%d,%d)", t->precision, t->scale); return;
    case TYPE_DATE: buffer_text(out, "date"); return;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ: buffer_text(out, "timestamp"); return;
    case TYPE_FIXED:
    case TYPE_BINARY: buffer_text(out, "binary"); return;
    case TYPE_STRUCT: buffer_text(out, "struct<"); break;
    case TYPE_LIST: buffer_text(out, "array<"); break;
    case TYPE_MAP: buffer_text(out, "map<"); break;
    default: buffer_text(out, "string"); return;
    }
    for (size_t i = 0; i < t->children.count; i++) {
        if (i) buffer_byte(out, ',');
        if (t->kind == TYPE_STRUCT) buffer_printf(out, "%s:", t->children.fields[i].name);
        print_hive_type(&t->children.fields[i].type, out);
    }
    buffer_byte(out, '>');
}

static bool fits(const char *text, size_t most_bytes) {
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ') return false;
    return strlen(text) <= most_bytes;
}

static const char *comment_of(const json_t *columns, const char *name) {
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *theirs = json_text_at(json_array_get(columns, i), "Name");
        if (theirs && strcmp(theirs, name) == 0) return json_text_at(json_array_get(columns, i), "Comment");
    }
    return NULL;
}

/* A column that Glue would refuse is left out, since nothing reads the rows by this list. */
static json_t *list_columns(const table_metadata *m, const json_t *old) {
    json_auto_t *columns = json_array();
    for (const field *f = m->schema.fields; f < m->schema.fields + m->schema.count; f++) {
        SCOPED(buffer_free) buffer type = {0};
        print_hive_type(&f->type, &type);
        if (!buffer_string(&type)) return NULL;
        if (!fits(f->name, NAME_MOST_BYTES) || !fits(type.data, TYPE_MOST_BYTES)) continue;
        char id[16];
        snprintf(id, sizeof id, "%d", f->id);
        json_t *json =
            json_pack("{ss ss ss* s{ss ss ss}}", "Name", f->name, "Type", type.data, "Comment",
                      comment_of(old, f->name), "Parameters", "iceberg.field.id", id, "iceberg.field.optional",
                      f->required ? "false" : "true", "iceberg.field.current", "true");
        if (json_array_append_new(columns, json)) return NULL;
    }
    return json_incref(columns);
}

static json_t *copy_of(const json_t *old, const char *key) {
    json_t *json = json_object_get(old, key);
    return json_is_object(json) ? json_copy(json) : json_object();
}

static bool set_text(json_t *object, const char *key, const char *text) {
    return json_object_set_new(object, key, json_string(text)) == 0;
}

json_t *glue_table_input(const char *name, const table_metadata *m, const json_t *old) {
    json_auto_t *parameters = copy_of(old, "Parameters"), *storage = copy_of(old, "StorageDescriptor");
    const char *before = glue_parameter(old, "metadata_location");
    if (!set_text(parameters, "table_type", "ICEBERG") || !set_text(parameters, "metadata_location", m->file) ||
        (before && strcmp(before, m->file) != 0 && !set_text(parameters, "previous_metadata_location", before)) ||
        !set_text(storage, "Location", m->location) ||
        json_object_set_new(storage, "Columns", list_columns(m, json_object_get(storage, "Columns"))))
        return NULL;
    return json_pack("{ss ss sO sO sO* sO* sO*}", "Name", name, "TableType", "EXTERNAL_TABLE", "Parameters", parameters,
                     "StorageDescriptor", storage, "Description", json_object_get(old, "Description"), "Owner",
                     json_object_get(old, "Owner"), "Retention", json_object_get(old, "Retention"));
}
