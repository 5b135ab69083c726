#include "column/cast.h"

#include "column/cast_parts.h"
#include "column/geometry.h"
#include "column/moment.h"
#include "column/number.h"

/* The child of `from` that feeds child `i` of `to`, or -1. */
static int source_child(const datatype *from, const datatype *to, size_t i) {
    if (to->kind != TYPE_STRUCT) return (int)i;
    int found = schema_find(&from->children, to->children.fields[i].name);
    return found >= 0 && schema_find(&to->children, from->children.fields[found].name) == (int)i ? found : -1;
}

static bool children_possible(const datatype *from, const datatype *to) {
    size_t used = 0;
    for (size_t i = 0; i < to->children.count; i++) {
        int source = source_child(from, to, i);
        if (source < 0) continue;
        if (!cast_possible(&from->children.fields[source].type, &to->children.fields[i].type)) return false;
        used++;
    }
    return used == from->children.count;
}

static bool is_numeric(const datatype *t) { return t->kind == TYPE_BOOL || type_is_number(t); }

bool cast_possible(const datatype *from, const datatype *to) {
    if (to->kind == TYPE_STRING || from->untyped) return true;
    if (from->interval != to->interval) return false;
    if (type_is_nested(from) || type_is_nested(to)) return from->kind == to->kind && children_possible(from, to);
    if (from->kind == TYPE_STRING) return true;
    if (from->geometry && to->geometry) return from->srid <= 0 || to->srid <= 0 || from->srid == to->srid;
    if (from->srid == SRID_IN_VALUE) return false;
    if (type_is_binary(from) && type_is_binary(to))
        return type_is_bytes(from) || type_is_bytes(to) || type_width(from) == type_width(to);
    if (type_has_date(from) && type_has_date(to)) return true;
    return from->kind == to->kind || (is_numeric(from) && is_numeric(to));
}

/* Whether every value of one primitive type is, bit for bit, the same value of the other. */
static bool changes_nothing(const datatype *from, const datatype *to) {
    if (type_equal(from, to) || (type_is_real(from) && from->kind == to->kind)) return true;
    if (type_is_exact(from) && type_is_exact(to))
        return from->kind == to->kind && from->scale == to->scale && !to->whole_zeros &&
               (!to->precision || (from->precision && from->precision <= to->precision));
    if (type_is_temporal(from) && type_is_temporal(to))
        return from->kind != TYPE_DATE && to->kind != TYPE_DATE && !from->nanos && (!to->rounds || to->scale == 6);
    if (type_is_bytes(from) && from->kind == to->kind) return !to->length && !to->empty_is_null;
    return type_is_binary(from) && type_is_binary(to) && !type_is_bytes(from) && !type_is_bytes(to);
}

static bool cast_any(const cast_context *cx, const column *from, const datatype *to, column *out);

static bool cast_struct(const cast_context *cx, const column *from, const datatype *to, column *out) {
    for (size_t i = 0; i < to->children.count; i++) {
        const datatype *member = &to->children.fields[i].type;
        int source = source_child(from->type, to, i);
        if (source < 0 ? !column_nulls(member, from->rows, cx->arena, &out->children[i])
                       : !cast_any(cx, &from->children[source], member, &out->children[i]))
            return false;
    }
    return true;
}

/* Casts only the entries that the rows hold, which in a slice are not all. */
static bool cast_entries(const cast_context *cx, const column *from, const datatype *to, column *out) {
    uint32_t first = from->offsets[0], count = from->offsets[from->rows] - first;
    if (first) {
        out->offsets = arena_padded(cx->arena, from->rows + 1, sizeof *out->offsets);
        if (!out->offsets) return false;
        for (size_t i = 0; i <= from->rows; i++) out->offsets[i] = from->offsets[i] - first;
    }
    size_t earlier_faults = cx->faults->count;
    for (size_t i = 0; i < to->children.count; i++) {
        column entries;
        if (!column_slice(&from->children[i], first, count, cx->arena, &entries) ||
            !cast_any(cx, &entries, &to->children.fields[i].type, &out->children[i]))
            return false;
    }
    fault_lift(out->offsets, out->rows, cx->faults, earlier_faults);
    return true;
}

static bool cast_any(const cast_context *cx, const column *from, const datatype *to, column *out) {
    *out = *from;
    out->type = to;
    if (type_is_nested(to)) {
        if (from->type->untyped) return column_nulls(to, from->rows, cx->arena, out);
        out->children = ARENA_NEW(cx->arena, column, to->children.count);
        return out->children && (to->kind == TYPE_STRUCT ? cast_struct : cast_entries)(cx, from, to, out);
    }
    column wkb;
    if (column_holds_points(from))
        return type_equal(from->type, to) || (column_flatten(from, cx->arena, &wkb) && cast_any(cx, &wkb, to, out));
    if (!to->geometry && changes_nothing(from->type, to)) return true;
    if (type_is_bytes(to)) return cast_to_bytes(cx, from, to, out);
    return (from->type->kind == TYPE_STRING ? cast_from_text : cast_fixed_width)(cx, from, to, out);
}

bool cast_column(const column *from, const datatype *to, const text_style *style, int32_t column_index,
                 fault_list *faults, arena *a, column *out) {
    column source = *from;
    return cast_any(&(cast_context){style, column_index, faults, a}, &source, to, out);
}

/* Rows from `first` up to `end` of a field, and the struct that it is a member of, if any. */
typedef struct {
    size_t first, end;
    const column *owner;
    bool nested;
} extent;

static void check_required(const column *c, const field *f, extent rows, int32_t column_index, fault_list *faults) {
    const char *reason = NULL;
    for (size_t row = rows.first; f->required && c->valid && row < rows.end; row++) {
        if (c->valid[row] || (rows.owner && column_is_null(rows.owner, row))) continue;
        if (!reason)
            reason = rows.nested ? arena_printf(faults->arena, "a value is required in its field %s", f->name)
                                 : "a value is required, since the column is NOT NULL";
        fault_add(faults, (fault){.row = (uint32_t)row, .column = column_index, .reason = reason, .number = 1400});
    }
    if (!type_is_nested(&f->type)) return;
    bool is_struct = f->type.kind == TYPE_STRUCT;
    extent inner = is_struct ? (extent){rows.first, rows.end, c, true}
                             : (extent){c->offsets[rows.first], c->offsets[rows.end], NULL, true};
    size_t earlier_faults = faults->count;
    for (size_t i = 0; i < f->type.children.count; i++)
        check_required(&c->children[i], &f->type.children.fields[i], inner, column_index, faults);
    if (!is_struct) fault_lift(c->offsets, c->rows, faults, earlier_faults);
}

void cast_check_required(const column *c, const field *f, int32_t column_index, fault_list *faults) {
    check_required(c, f, (extent){.end = c->rows}, column_index, faults);
}
