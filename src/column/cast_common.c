/* The type that holds the values of two others. */
#include "column/cast_parts.h"

#include "column/declare.h"
#include "column/moment.h"
#include "column/number.h"

static int whole_digits(const datatype *t) {
    return t->precision ? t->precision - t->scale : t->kind == TYPE_INT ? 10 : 19;
}

static bool common_exact(const datatype *x, const datatype *y, datatype *out) {
    if (type_is_integer(x) && type_is_integer(y)) return out->kind = MAX(x->kind, y->kind), true;
    int scale = MAX(x->scale, y->scale), precision = MAX(whole_digits(x), whole_digits(y)) + scale;
    *out = (datatype){.kind = TYPE_DECIMAL, .precision = (uint8_t)precision, .scale = (int8_t)scale};
    return precision <= TYPE_MAX_PRECISION;
}

/* A BIGINT counts, since its cast refuses the rare value that a double would change. */
static bool fits_double(const datatype *t) {
    return type_is_real(t) || type_is_integer(t) || (t->kind == TYPE_DECIMAL && t->precision <= 15);
}

static bool common_primitive(const datatype *x, const datatype *y, datatype *out) {
    *out = (datatype){.kind = x->kind};
    if (type_equal(x, y)) {
        *out = *x;
        out->nanos = false;
        return true;
    }
    if (type_is_exact(x) && type_is_exact(y)) return common_exact(x, y, out);
    if (x->geometry && y->geometry) {
        *out = x->srid ? *x : *y;
        return cast_possible(x, y);
    }
    if (type_is_binary(x) && type_is_binary(y)) return out->kind = TYPE_BINARY, true;
    if (x->kind == y->kind) return true;
    if (fits_double(x) && fits_double(y)) return out->kind = TYPE_DOUBLE, true;
    out->kind = TYPE_TIMESTAMP;
    return type_has_date(x) && type_has_date(y) && x->kind != TYPE_TIMESTAMPTZ && y->kind != TYPE_TIMESTAMPTZ;
}

/* `other` is NULL for a member that only one struct has. */
static calve_status add_common_field(const field *one, const field *other, arena *a, schema *out, calve_error *err) {
    field *f = &out->fields[out->count++];
    TRY_ALLOC(f->name = arena_strdup(a, one->name));
    f->required = one->required && other && other->required;
    return cast_common_type(&one->type, other ? &other->type : &one->type, a, &f->type, err);
}

static calve_status common_children(const datatype *x, const datatype *y, arena *a, schema *out, calve_error *err) {
    const schema *xs = &x->children, *ys = &y->children;
    bool by_name = x->kind == TYPE_STRUCT;
    TRY_ALLOC(out->fields = ARENA_NEW(a, field, xs->count + ys->count));
    for (size_t i = 0; i < xs->count; i++) {
        int match = by_name ? schema_find(ys, xs->fields[i].name) : (int)i;
        TRY(add_common_field(&xs->fields[i], match < 0 ? NULL : &ys->fields[match], a, out, err));
    }
    for (size_t i = 0; by_name && i < ys->count; i++)
        if (schema_find(xs, ys->fields[i].name) < 0) TRY(add_common_field(&ys->fields[i], NULL, a, out, err));
    if (x->kind == TYPE_LIST) out->fields[0].name = "element";
    if (x->kind == TYPE_MAP) out->fields[0].name = "key", out->fields[0].required = true, out->fields[1].name = "value";
    return CALVE_OK;
}

calve_status cast_common_type(const datatype *x, const datatype *y, arena *a, datatype *out, calve_error *err) {
    if (x->untyped) x = y;
    if (y->untyped) y = x;
    datatype common = {.kind = x->kind};
    if (type_is_nested(x) && x->kind == y->kind)
        TRY(common_children(x, y, a, &common.children, err));
    else if (!common_primitive(x, y, &common))
        return error_set(err, CALVE_EDATA, "no type holds both %s and %s", type_name(x).text, type_name(y).text);
    *out = common;
    return CALVE_OK;
}
