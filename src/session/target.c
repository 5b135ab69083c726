#include "session/target.h"

#include "bind/eval.h"
#include "column/geometry.h"
#include "column/number.h"
#include "session/constraints/error_log.h"
#include "session/defaults.h"
#include "session/identity.h"
#include "session/partitions/choice.h"
#include "table/srid.h"

calve_status target_open(action *p, const sql_from *from, const sql_log_errors *log_errors, calve_error *err) {
    TRY(session_find_table(p->session, &from->table, &p->target, err));
    p->target_from = from;
    p->partition = (partition_choice){NULL, 0, SCHEME_MOST_PARTITIONS, EVERY_SUBPARTITION};
    TRY(from->partition ? action_choose_partition(p, p->target, from->partition, &p->partition, err)
                        : partitions_of_table(p->target, &p->arena, &p->partition.placer, err));
    TRY(error_log_bind(p, p->target, log_errors, &p->error_log, err));
    return table_check_writable(p->target, err);
}

calve_status target_places(action *p, sql_names names, size_t given, sql_place at, int **out, calve_error *err) {
    const schema *columns = target_columns(p);
    int *places = *out = ARENA_NEW(&p->arena, int, columns->count);
    TRY_ALLOC(places);
    for (size_t i = 0; i < columns->count; i++) places[i] = names.count ? QUERY_NO_COLUMN : (int)i;
    for (size_t i = 0, index; i < names.count; i++) {
        TRY(find_column(columns, &names.items[i], &index, err));
        if (places[index] != QUERY_NO_COLUMN)
            return sql_error(names.items[i].at, 957, err, "the column %s is named twice", names.items[i].text);
        places[index] = (int)i;
    }
    size_t wanted = names.count ? names.count : columns->count;
    if (given == wanted) return CALVE_OK;
    return sql_error(at, given < wanted ? 947 : 913, err, "%s values: %zu for %zu columns",
                     given < wanted ? "not enough" : "too many", given, wanted);
}

calve_status target_row(action *p, sql_names names, const sql_expr *row, sql_expr ***out, calve_error *err) {
    sql_exprs values = row->args;
    if (row->kind != EXPR_ROW) {
        if (!p->scope.record) return sql_error(row->at, 906, err, "expected values in parentheses");
        TRY(p->scope.record(p->scope.self, row, &p->arena, &values, err));
    }
    int *places;
    TRY(target_places(p, names, values.count, row->at, &places, err));
    size_t count = target_columns(p)->count;
    TRY_ALLOC(*out = ARENA_NEW(&p->arena, sql_expr *, count));
    for (size_t i = 0; i < count; i++) (*out)[i] = places[i] == QUERY_NO_COLUMN ? NULL : values.items[places[i]];
    return CALVE_OK;
}

calve_status target_offer_srid(action *p, size_t index, const bound *e, calve_error *err) {
    if (!srid_is_open(&target_columns(p)->fields[index].type) || !e->type.srid) return CALVE_OK;
    srid_offer *offer = ARENA_PUSH(&p->arena, p->offers, p->noffers);
    TRY_ALLOC(offer);
    *offer = (srid_offer){p->target, index, e};
    return CALVE_OK;
}

calve_status target_adopt_srids(run *r, calve_error *err) {
    session *s = r->action->session;
    for (const srid_offer *o = r->action->offers; o < r->action->offers + r->action->noffers; o++) {
        value v = {.null = true};
        if (o->value->type.srid == SRID_IN_VALUE && bound_is_fixed(o->value))
            TRY(eval_value(&(eval_context){&r->settings, r->cx.parameters, .arena = &r->arena}, o->value, &v, err));
        int32_t srid = v.null ? o->value->type.srid : geometry_unwrap(&o->value->type, &v.bytes);
        if (srid > 0) TRY(session_adopt_srid(s, o->table, o->index, srid, err));
    }
    return CALVE_OK;
}

calve_status target_bind_value(action *p, const binder *b, size_t index, const sql_expr *e, bool inserting,
                               const bound **out, calve_error *err) {
    const field *f = &target_columns(p)->fields[index];
    const bound *choices[2] = {NULL, NULL};
    bool given = e && e->kind != EXPR_DEFAULT;
    if (given) {
        TRY(identity_check_given(p->target, f, inserting, e->at, err));
        TRY(bind_expr(b, e, &choices[0], err));
        TRY(target_offer_srid(p, index, choices[0], err));
        TRY(bind_store(b, choices[0], &f->type, &choices[0], err));
    }
    if (!given || (inserting && column_defaults_on_null(table_view(p->target), f)))
        TRY(session_bind_default(p->target, f, b->arena, &choices[given], err));
    sql_place at = e ? e->at : p->target_from->at;
    if (choices[1]) {
        *out = bound_new(&(bound){BOUND_COALESCE, .type = f->type, .at = at, .args = choices, .count = 2}, b->arena);
    } else {
        *out = choices[0] ? choices[0] : bound_constant(&f->type, (value){.null = true}, at, b->arena);
    }
    TRY_ALLOC(*out);
    return CALVE_OK;
}

/* Known by the address of its text. The expression is its argument, so that walks over the syntax find it. */
typedef struct {
    sql_expr syntax;
    sql_expr *given;
    size_t index;
    bool inserting;
} marker;

static const char MARKER_TEXT[] = "stored";

sql_expr *target_marker(action *p, size_t index, sql_expr *e, bool inserting, sql_place at) {
    marker *m = ARENA_NEW(&p->arena, marker, 1);
    if (!m) return NULL;
    *m = (marker){
        {e ? e->at : at, EXPR_NAMED, {&m->given, e != NULL}, .text = span_of(MARKER_TEXT)}, e, index, inserting};
    return &m->syntax;
}

/* The type without its length or precision, so that the load finds the values that are too large, and can log them. */
static datatype without_limits(datatype t) {
    if (t.kind == TYPE_STRING || t.kind == TYPE_BINARY) t.length = 0, t.padded = false;
    if (type_is_exact(&t)) t.kind = TYPE_DECIMAL, t.precision = 38;
    return t;
}

calve_status target_bind_marker(action *p, const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    if (e->text.data != MARKER_TEXT) return CALVE_OK;
    const marker *m = (const marker *)e;
    const field *f = &target_columns(p)->fields[m->index];
    if (p->error_log && m->given && m->given->kind != EXPR_DEFAULT &&
        !column_defaults_on_null(table_view(p->target), f)) {
        datatype roomy = without_limits(f->type);
        TRY(identity_check_given(p->target, f, m->inserting, m->given->at, err));
        TRY(bind_expr(b, m->given, out, err));
        TRY(target_offer_srid(p, m->index, *out, err));
        return bind_store(b, *out, &roomy, out, err);
    }
    return target_bind_value(p, b, m->index, m->given, m->inserting, out, err);
}

int target_column_named(const action *p, const sql_expr *e) {
    if (e->kind != EXPR_NAME || e->path.count > 3) return -1;
    const sql_name *last = &e->path.items[e->path.count - 1];
    const char *alias = p->target_from->alias.text;
    qualified_name own = table_name(p->target);
    if (e->path.count > 1 && strcmp(last[-1].text, alias ? alias : own.name) != 0) return -1;
    if (e->path.count > 2 && (alias || strcmp(last[-2].text, schema_alone(own.schema).text) != 0)) return -1;
    return schema_find(target_columns(p), last->text);
}

static calve_status resolve_returned(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    const action *p = b->scope;
    if (e->query) return sql_error(e->at, 22818, err, "RETURNING cannot have a subquery");
    int index = target_column_named(p, e);
    if (index < 0) return p->values.resolve(b, e, out, err);
    const field *f = &target_columns(p)->fields[index];
    TRY_ALLOC(*out = bound_column((size_t)index, &f->type, f->name, e->at, b->arena));
    return CALVE_OK;
}

calve_status returning_bind(action *p, const sql_returning *clause, returning *out, calve_error *err) {
    size_t count = clause->values.count;
    *out = (returning){{ARENA_NEW(&p->arena, field, count), count}, ARENA_NEW(&p->arena, const bound *, count)};
    TRY_ALLOC(out->columns.fields && out->values);
    binder b = p->values;
    b.resolve = resolve_returned;
    for (size_t i = 0; i < count; i++) {
        const sql_expr *e = clause->values.items[i];
        TRY(bind_expr(&b, e, &out->values[i], err));
        out->columns.fields[i] = (field){arena_copy(&p->arena, sql_text(e->at)), .type = out->values[i]->type};
        TRY_ALLOC(out->columns.fields[i].name);
    }
    return CALVE_OK;
}

calve_status returning_give(const returning *clause, const run *r, const batch *rows, arena *a, calve_error *err) {
    batch values = {rows->rows, clause->columns.count, ARENA_NEW(a, column, clause->columns.count)};
    TRY_ALLOC(values.columns);
    eval_context cx = {.settings = &r->settings, .parameters = r->cx.parameters, .arena = a};
    for (size_t i = 0; i < values.count; i++) TRY(eval_column(&cx, clause->values[i], rows, &values.columns[i], err));
    return sink_rows(r->rows, &values, err);
}
