/* layer_changes.c: INSERT and DELETE on USER_SDO_GEOM_METADATA. */
#include "bind/eval.h"
#include "column/terms.h"
#include "geo/geometry.h"
#include "session/indexes/layers.h"

#include <math.h>

enum { TABLE_NAME, COLUMN_NAME, DIMINFO, SRID, NCOLUMNS };
static const char *const COLUMNS[NCOLUMNS] = {"table_name", "column_name", "diminfo", "srid"};

bool layer_is_target(const sql_statement *statement) {
    const sql_from *from = statement->kind == STMT_INSERT ? statement->insert->into.table
                           : statement->kind == STMT_UPDATE || statement->kind == STMT_DELETE ? statement->change->table
                                                                                              : NULL;
    return from && !from->table.catalog && strcmp(from->table.name, LAYER_VIEW) == 0 &&
           (!from->table.schema || strcmp(from->table.schema, "mdsys") == 0);
}

/* Names count as they are shown and, failing that, in any case. */
static calve_status find_layer_column(run *r, span table_text, span column_text, sql_place at, table **t,
                                      const field **f, calve_error *err) {
    session *s = r->action->session;
    named_object found;
    sql_object name = {at, .name = name_stored(table_text, true, &r->arena)};
    sql_name column_name = {at, name_stored(column_text, true, &r->arena)};
    TRY_ALLOC(name.name && column_name.text);
    TRY(session_find(s, (qualified_name){session_schema(s), name.name}, &found, err));
    if (found.kind == NAME_FREE) TRY_ALLOC(name.name = name_stored(table_text, false, &r->arena));
    TRY(session_find_table(s, &name, t, err));
    size_t index;
    TRY(find_column(&table_view(*t)->schema, &column_name, &index, err));
    *f = &table_view(*t)->schema.fields[index];
    return (*f)->type.geometry ? CALVE_OK : sql_error(at, 13203, err, "the column %s is no SDO_GEOMETRY", (*f)->name);
}

/* One row of VALUES. A cell that is left out is NULL. */
enum { DIMENSION_PARTS = 4 };
typedef struct {
    sql_place at;
    const bound *table_name, *column_name, *srid, *dimensions[LAYER_MOST_DIMENSIONS][DIMENSION_PARTS];
    size_t count;
} bound_layer;

typedef struct {
    bound_layer *rows;
    size_t count;
} bound_layers;

static calve_status evaluate(run *r, const bound *e, value *out, calve_error *err) {
    *out = (value){.null = true};
    return e ? eval_value(&(eval_context){&r->settings, r->cx.parameters, .arena = &r->arena}, e, out, err) : CALVE_OK;
}

static calve_status read_dimension(run *r, const bound *const *parts, sql_place at, layer_dimension *d,
                                   calve_error *err) {
    value v;
    TRY(evaluate(r, parts[0], &v, err));
    TRY_ALLOC(v.null || (d->name = arena_copy(&r->arena, v.bytes)));
    double *numbers[] = {&d->lower, &d->upper, &d->tolerance};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        TRY(evaluate(r, parts[i + 1], &v, err));
        if (v.null || !isfinite(v.real))
            return sql_error(at, 13001, err, "bounds and tolerances must be finite numbers");
        *numbers[i] = v.real;
    }
    if (d->lower >= d->upper) return sql_error(at, 13012, err, "a lower bound must be below its upper bound");
    return d->tolerance > 0 ? CALVE_OK : sql_error(at, 13224, err, "a tolerance must be above zero");
}

static calve_status read_layer(run *r, const bound_layer *row, geometry_layer *out, calve_error *err) {
    value srid;
    TRY(evaluate(r, row->srid, &srid, err));
    if (!srid.null && (srid.integer < 1 || srid.integer > INT32_MAX))
        return sql_error(row->at, 13029, err, "an SRID is a positive number, or NULL for none");
    *out = (geometry_layer){.srid = srid.null ? 0 : (int32_t)srid.integer, .count = row->count};
    for (size_t i = 0; i < out->count; i++)
        TRY(read_dimension(r, row->dimensions[i], row->at, &out->dimensions[i], err));
    const layer_dimension *x = &out->dimensions[0], *y = &out->dimensions[1];
    if (srid_is_geodetic(out->srid) && (x->lower < -180 || x->upper > 180 || y->lower < -90 || y->upper > 90))
        return sql_error(
            row->at, 13012, err,
            "with the SRID %d, longitude comes first, within -180 to 180, and then latitude, within -90 to 90",
            out->srid);
    return CALVE_OK;
}

static calve_status insert_layer(run *r, const bound_layer *row, calve_error *err) {
    value table_text, column_text;
    TRY(evaluate(r, row->table_name, &table_text, err));
    TRY(evaluate(r, row->column_name, &column_text, err));
    if (table_text.null || column_text.null)
        return sql_error(row->at, 1400, err, "TABLE_NAME and COLUMN_NAME cannot be NULL");
    table *t;
    const field *f;
    geometry_layer layer;
    TRY(find_layer_column(r, table_text.bytes, column_text.bytes, row->at, &t, &f, err));
    TRY(layer_read(t, f, &r->arena, &layer, err));
    if (layer.count)
        return sql_error(row->at, 13223, err, "%s.%s is in USER_SDO_GEOM_METADATA already; delete its row first",
                         table_name(t).name, f->name);
    TRY(read_layer(r, row, &layer, err));
    if (layer_check_srid(f, &layer, err) != CALVE_OK) return sql_error_locate(row->at, err);
    size_t index = (size_t)(f - table_view(t)->schema.fields);
    TRY(session_adopt_srid(r->action->session, t, index, layer.srid, err));
    return layer_store(t, f, &layer, err);
}

static calve_status insert_layers(run *r, calve_error *err) {
    const bound_layers *all = r->action->details;
    for (; r->count < all->count; r->count++) TRY(insert_layer(r, &all->rows[r->count], err));
    return CALVE_OK;
}

static calve_status bind_cell(action *p, const sql_expr *e, const datatype *type, const bound **out, calve_error *err) {
    if (!e) return CALVE_OK;
    TRY(bind_expr(&p->values, e, out, err));
    return bind_assign(*out, type, &p->arena, out, err);
}

static bool is_constructor(const sql_expr *e, const char *name) {
    return e->kind == EXPR_CALL && strcmp(e->path.items[e->path.count - 1].text, name) == 0 &&
           (e->path.count == 1 || (e->path.count == 2 && strcmp(e->path.items[0].text, "mdsys") == 0));
}

static calve_status place_cells(sql_names names, const sql_expr *row, const sql_expr **cells, calve_error *err) {
    size_t wanted = names.count ? names.count : NCOLUMNS;
    if (row->kind != EXPR_ROW || row->args.count != wanted)
        return sql_error(row->at, row->args.count < wanted ? 947 : 913, err, "expected %zu values", wanted);
    for (size_t i = 0; i < wanted; i++) {
        size_t at = names.count ? 0 : i;
        while (names.count && at < NCOLUMNS && strcmp(COLUMNS[at], names.items[i].text) != 0) at++;
        if (at == NCOLUMNS || cells[at])
            return sql_error(names.items[i].at, 904, err, "the columns are TABLE_NAME, COLUMN_NAME, DIMINFO and SRID");
        cells[at] = row->args.items[i];
    }
    return CALVE_OK;
}

static calve_status bind_row(action *p, sql_names names, const sql_expr *row, bound_layer *out, calve_error *err) {
    static const datatype real = {.kind = TYPE_DOUBLE};
    const sql_expr *cells[NCOLUMNS] = {0};
    TRY(place_cells(names, row, cells, err));
    const sql_expr *array = cells[DIMINFO] ? cells[DIMINFO] : row;
    *out = (bound_layer){row->at, .count = array->args.count};
    if (!is_constructor(array, "sdo_dim_array") || out->count < LAYER_LEAST_DIMENSIONS ||
        out->count > LAYER_MOST_DIMENSIONS)
        return sql_error(array->at, 13000, err, "DIMINFO must be an SDO_DIM_ARRAY of two to four SDO_DIM_ELEMENTs");
    for (size_t i = 0; i < out->count; i++) {
        const sql_expr *e = array->args.items[i];
        if (!is_constructor(e, "sdo_dim_element") || e->args.count != DIMENSION_PARTS)
            return sql_error(e->at, 932, err, "expected SDO_DIM_ELEMENT(name, lower bound, upper bound, tolerance)");
        for (size_t part = 0; part < DIMENSION_PARTS; part++)
            TRY(bind_cell(p, e->args.items[part], part ? &real : &type_varchar2, &out->dimensions[i][part], err));
    }
    TRY(bind_cell(p, cells[TABLE_NAME], &type_varchar2, &out->table_name, err));
    TRY(bind_cell(p, cells[COLUMN_NAME], &type_varchar2, &out->column_name, err));
    return bind_cell(p, cells[SRID], &type_integer, &out->srid, err);
}

static calve_status bind_rows(action *p, const sql_insert_into *into, calve_error *err) {
    bound_layers *all = p->details = ARENA_NEW(&p->arena, bound_layers, 1);
    TRY_ALLOC(all && (all->rows = ARENA_NEW(&p->arena, bound_layer, into->rows.count)));
    for (; all->count < into->rows.count; all->count++)
        TRY(bind_row(p, into->columns, into->rows.items[all->count], &all->rows[all->count], err));
    p->execute = insert_layers;
    return CALVE_OK;
}

/* The names of each row's table and column, in turns. */
typedef struct {
    arena *arena;
    span *names;
    size_t count;
} chosen_rows;

static calve_status choose_rows(void *context, const batch *rows, calve_error *err) {
    chosen_rows *chosen = context;
    for (size_t i = 0; i < 2 * rows->rows; i++) {
        span text = column_bytes(&rows->columns[i % 2], i / 2),
             *kept = ARENA_PUSH(chosen->arena, chosen->names, chosen->count);
        TRY_ALLOC(kept && (kept->data = arena_copy(chosen->arena, text)));
        kept->size = text.size;
    }
    return CALVE_OK;
}

static calve_status delete_layers(run *r, calve_error *err) {
    const sql_from *from = r->action->details;
    chosen_rows chosen = {.arena = &r->arena};
    TRY(query_run(r->action->query, &r->cx, choose_rows, &chosen, err));
    for (size_t i = 0; i < chosen.count; i += 2, r->count++) {
        table *t;
        const field *f;
        TRY(find_layer_column(r, chosen.names[i], chosen.names[i + 1], from->at, &t, &f, err));
        TRY(layer_store(t, f, NULL, err));
    }
    return CALVE_OK;
}

/* SELECT * FROM the view WHERE the condition */
static calve_status bind_delete(action *p, const sql_change *change, calve_error *err) {
    struct syntax {
        sql_expr star;
        sql_select_item item;
        sql_from *from;
        sql_select select;
        sql_query query;
    } *s = ARENA_NEW(&p->arena, struct syntax, 1);
    TRY_ALLOC(s);
    sql_place at = change->table->at;
    *s = (struct syntax){{.at = at, .kind = EXPR_STAR},
                         {.expr = &s->star},
                         change->table,
                         {at, .items = {&s->item, 1}, .from = {&s->from, 1}, .where = change->where},
                         {at, QUERY_SELECT, .select = &s->select}};
    p->execute = delete_layers, p->details = change->table;
    return action_query(p, &s->query, &p->query, err);
}

calve_status bind_layer_change(action *p, const sql_statement *statement, calve_error *err) {
    sql_insert *insert = statement->kind == STMT_INSERT ? statement->insert : NULL;
    bool plain = insert ? !insert->query && !insert->returning.values.count && !insert->into.log_errors
                        : statement->kind == STMT_DELETE && !statement->change->returning.values.count &&
                              !statement->change->log_errors;
    if (!plain)
        return unsupported(statement->at,
                           "on USER_SDO_GEOM_METADATA, any change but a plain INSERT ... VALUES or DELETE is", err);
    return insert ? bind_rows(p, &insert->into, err) : bind_delete(p, statement->change, err);
}
