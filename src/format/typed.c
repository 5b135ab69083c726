#include "format/typed.h"

#include "column/utf8.h"

calve_status typed_refuse(const char *file_name, const field *f, const char *reason, calve_error *err) {
    return error_set(err, CALVE_EDATA, "%s: column %s %s; convert it or leave it out", file_name, f->name, reason);
}

const char *typed_decimal(int64_t precision, int64_t scale, datatype *out) {
    if (precision > TYPE_MAX_PRECISION) return "is a decimal of more than 38 digits, which Iceberg cannot hold";
    if (precision < 1 || scale < 0 || scale > precision)
        return "is a decimal whose scale is not between 0 and its precision, which Iceberg cannot hold";
    *out = (datatype){.kind = TYPE_DECIMAL, .precision = (uint8_t)precision, .scale = (int8_t)scale};
    return NULL;
}

calve_status typed_nest(type_kind kind, size_t count, arena *a, datatype *out, calve_error *err) {
    field *children = ARENA_NEW(a, field, count);
    TRY_ALLOC(children);
    *out = (datatype){.kind = kind, .children = {children, count}};
    if (kind == TYPE_LIST) children[0].name = "element";
    if (kind == TYPE_MAP) children[0].name = "key", children[0].required = true, children[1].name = "value";
    return CALVE_OK;
}

calve_status typed_check_depth(unsigned depth, calve_error *err) {
    if (depth < TYPE_MAX_DEPTH) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "the schema is nested %d levels deep or more", TYPE_MAX_DEPTH);
}

calve_status typed_name(span name, arena *a, field *f, calve_error *err) {
    if (memchr(name.data, 0, name.size) || !utf8_valid(name))
        return error_set(err, CALVE_EDATA, "the column name %s is not text", error_quote(name).text);
    TRY_ALLOC(f->name = arena_copy(a, name));
    return CALVE_OK;
}

bool typed_batch(const read_request *request, size_t rows, column_maker make, void *context, fault_list *faults,
                 batch *out) {
    size_t sources = 0;
    for (size_t i = 0; i < request->count; i++) sources = MAX(sources, request->columns[i].source + 1);
    const column **made = ARENA_NEW(faults->arena, const column *, sources);
    *out = (batch){rows, request->count, ARENA_NEW(faults->arena, column, request->count)};
    if (!made || !out->columns) return false;
    for (size_t i = 0; i < request->count; i++) {
        size_t source = request->columns[i].source, first = faults->count;
        if (made[source])
            out->columns[i] = *made[source];
        else if (!make(context, source, faults, &out->columns[i]))
            return false;
        made[source] = &out->columns[i];
        for (; first < faults->count; first++) faults->items[first].column = (int32_t)i;
    }
    return !faults->failed;
}
