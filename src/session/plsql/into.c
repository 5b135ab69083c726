/* into.c: from the rows of a statement to variables. */
#include "column/print.h"
#include "session/plsql/statements.h"

static const pl_type *item_type(const pl_into *into, size_t index) {
    return into->bulk ? into->targets[index]->type->element : into->targets[index]->type;
}

static bool holds_only_scalars(const pl_type *type) {
    for (size_t i = 0; i < type->count; i++)
        if (type->fields[i].type->shape != PL_SCALAR) return false;
    return type->shape != PL_COLLECTION;
}

calve_status pl_compile_into(const pl_compiler *c, const sql_into *syntax, pl_into *out, calve_error *err) {
    *out = (pl_into){.count = syntax->targets.count, .bulk = syntax->bulk};
    TRY_ALLOC(out->targets = ARENA_NEW(c->arena, const pl_expr *, out->count));
    for (size_t i = 0; i < out->count; i++) {
        sql_place at = syntax->targets.items[i]->at;
        TRY(pl_compile_target(c, syntax->targets.items[i], &out->targets[i], err));
        const pl_type *type = out->targets[i]->type;
        if (out->bulk && (type->shape != PL_COLLECTION || !type->key->high))
            return pl_compile_error(at, err, "BULK COLLECT needs a collection whose subscripts are numbers");
        type = item_type(out, i);
        if (!holds_only_scalars(type) || (type->shape == PL_RECORD && out->count > 1))
            return pl_compile_error(at, err, "a row goes into one record of plain fields, or into plain variables");
        if (type->shape == PL_RECORD) out->record = type;
    }
    return CALVE_OK;
}

calve_status pl_check_columns(const pl_into *into, size_t columns, calve_error *err) {
    size_t places = into->record ? into->record->count : into->count;
    if (places == columns) return CALVE_OK;
    return sql_error(into->targets[0]->at, columns > places ? 913 : 947, err,
                     "the statement gives %zu values, and INTO takes %zu", columns, places);
}

calve_status pl_gathering_start(pl_machine *m, const pl_into *into, pl_gathering *out, calve_error *err) {
    *out = (pl_gathering){.machine = m, .into = into};
    TRY(pl_values_new(m, into->count, &out->values, err));
    pl_collection *empty;
    for (size_t i = 0; into->bulk && i < into->count; i++)
        TRY(pl_collection_edit(&m->heap, &out->values.items[i], &empty, err));
    return CALVE_OK;
}

static calve_status read_cell(pl_heap *heap, const column *c, size_t row, pl_value *out, calve_error *err) {
    if (column_is_null(c, row)) return CALVE_OK;
    if (type_is_nested(c->type)) {
        SCOPED(buffer_free) buffer json = {0};
        print_cell(c, row, &json);
        TRY_ALLOC(!json.failed);
        return pl_scalar(heap, &type_varchar2, &(value){.bytes = buffer_span(&json)}, out, err);
    }
    char wkb[WKB_POINT_BYTES];
    if (column_holds_points(c)) column_point_wkb((const double *)c->values + 2 * row, wkb);
    value v = column_holds_points(c) ? (value){.bytes = {wkb, sizeof wkb}} : column_value(c, row);
    return pl_scalar(heap, c->type, &v, out, err);
}

static calve_status read_item(pl_machine *m, const column *columns, size_t row, const pl_type *type, pl_value *out,
                              calve_error *err) {
    if (type->shape == PL_SCALAR) {
        TRY(read_cell(&m->heap, columns, row, out, err));
        return pl_convert(m, out, type, err);
    }
    pl_record *record;
    TRY(pl_record_edit(&m->heap, type, out, &record, err));
    for (size_t i = 0; i < type->count; i++)
        TRY(read_item(m, &columns[i], row, type->fields[i].type, &record->fields[i], err));
    return CALVE_OK;
}

calve_status pl_gather(pl_gathering *g, const batch *rows, size_t row, calve_error *err) {
    const pl_into *into = g->into;
    TRY(pl_check_columns(into, rows->count, err));
    if (g->rows++ && !into->bulk) return pl_error(err, 1422, "exact fetch returns more than requested number of rows");
    for (size_t i = 0; i < into->count; i++) {
        PL_LOCAL(item);
        TRY(read_item(g->machine, &rows->columns[i], row, item_type(into, i), &item, err));
        if (into->bulk)
            TRY(pl_append(into->targets[i]->type, (pl_collection *)g->values.items[i].shared, &item, err));
        else
            pl_move(&g->values.items[i], &item);
    }
    return CALVE_OK;
}

static calve_status gather_all(void *self, const batch *rows, calve_error *err) {
    pl_gathering *g = self;
    for (size_t row = 0; g->into->count && row < rows->rows; row++) TRY(pl_gather(g, rows, row, err));
    return CALVE_OK;
}

row_sink pl_gathering_sink(pl_gathering *g) { return (row_sink){.rows = gather_all, .self = g}; }

calve_status pl_deliver(pl_gathering *g, calve_error *err) {
    for (size_t i = 0; i < g->into->count; i++)
        TRY(pl_assign(g->machine, g->into->targets[i], &g->values.items[i], err));
    return CALVE_OK;
}
