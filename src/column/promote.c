#include "column/promote.h"

#include "column/cast.h"

enum { LONG_DIGITS = 18 };

static datatype promote_primitive(datatype t, const datatype *wanted) {
    if (t.kind == TYPE_INT && wanted->kind == TYPE_LONG)
        t.kind = TYPE_LONG, t.precision = t.precision ? LONG_DIGITS : 0;
    if (t.kind == TYPE_FLOAT && wanted->kind == TYPE_DOUBLE) t.kind = TYPE_DOUBLE;
    if (t.kind == TYPE_DECIMAL && wanted->kind == TYPE_DECIMAL)
        t.precision = (uint8_t)CLAMP(wanted->precision - wanted->scale + t.scale, t.precision, TYPE_MAX_PRECISION);
    return t;
}

static bool add_member(const field *wanted, arena *a, schema *members) {
    field *added = &members->fields[members->count++];
    *added = (field){.name = wanted->name};
    return cast_common_type(&wanted->type, &wanted->type, a, &added->type, &(calve_error){0}) == CALVE_OK;
}

bool type_promote(const datatype *stored, const datatype *wanted, arena *a, datatype *out) {
    const schema ours = stored->children, *theirs = &wanted->children;
    *out = promote_primitive(*stored, wanted);
    if (!type_is_nested(stored) || stored->kind != wanted->kind) return true;
    if (!(out->children.fields = ARENA_NEW(a, field, ours.count + theirs->count))) return false;
    for (size_t i = 0; i < ours.count; i++) {
        int match = out->kind == TYPE_STRUCT ? schema_find(theirs, ours.fields[i].name) : (int)i;
        bool is_nested_key = out->kind == TYPE_MAP && i == 0 && type_is_nested(&ours.fields[i].type);
        out->children.fields[i] = ours.fields[i];
        if (match >= 0 && !is_nested_key &&
            !type_promote(&ours.fields[i].type, &theirs->fields[match].type, a, &out->children.fields[i].type))
            return false;
    }
    for (size_t i = 0; out->kind == TYPE_STRUCT && i < theirs->count; i++)
        if (schema_find(&ours, theirs->fields[i].name) < 0 && !add_member(&theirs->fields[i], a, &out->children))
            return false;
    return true;
}
