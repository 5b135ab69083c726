#include "column/type.h"

#include "column/unicode.h"

bool type_equal(const datatype *a, const datatype *b) {
    if (a->kind != b->kind || a->precision != b->precision || a->scale != b->scale ||
        a->whole_zeros != b->whole_zeros || a->rounds != b->rounds || a->length != b->length ||
        a->length_in_chars != b->length_in_chars || a->padded != b->padded || a->empty_is_null != b->empty_is_null ||
        a->geometry != b->geometry || a->srid != b->srid || a->nanos != b->nanos || a->interval != b->interval ||
        a->zoned != b->zoned || a->zone_minutes != b->zone_minutes || a->children.count != b->children.count)
        return false;
    for (size_t i = 0; i < a->children.count; i++) {
        const field *x = &a->children.fields[i], *y = &b->children.fields[i];
        if (x->required != y->required || !type_equal(&x->type, &y->type)) return false;
        if (a->kind == TYPE_STRUCT && strcmp(x->name, y->name) != 0) return false;
    }
    return true;
}

bool type_copy(const datatype *from, arena *a, datatype *to) {
    *to = *from;
    return from->children.count == 0 || schema_copy(&from->children, a, &to->children);
}

bool schema_copy(const schema *from, arena *a, schema *to) {
    field *fields = ARENA_NEW(a, field, from->count);
    if (!fields) return false;
    for (size_t i = 0; i < from->count; i++) {
        fields[i] = from->fields[i];
        fields[i].name = arena_strdup(a, from->fields[i].name);
        if (!fields[i].name || !type_copy(&from->fields[i].type, a, &fields[i].type)) return false;
    }
    *to = (schema){fields, from->count};
    return true;
}

int schema_find(const schema *s, const char *name) {
    int loose = -1;
    for (size_t i = 0; i < s->count; i++) {
        if (unicode_differ(s->fields[i].name, name)) continue;
        if (strcmp(s->fields[i].name, name) == 0) return (int)i;
        if (loose < 0) loose = (int)i;
    }
    return loose;
}

int schema_find_id(const schema *s, int32_t id) {
    for (size_t i = 0; i < s->count; i++)
        if (s->fields[i].id == id) return (int)i;
    return -1;
}

void schema_assign_ids(schema *s, int32_t *last_id) {
    for (size_t i = 0; i < s->count; i++) s->fields[i].id = ++*last_id;
    for (size_t i = 0; i < s->count; i++) schema_assign_ids(&s->fields[i].type.children, last_id);
}
