/* references.c: variables and their parts. */
#include "bind/functions/geometries.h"
#include "session/plsql/compile.h"

typedef struct {
    pl_expr base;
    pl_address address;
    pl_bind *bind; /* if it is one */
} variable;

static calve_status read_variable(pl_machine *m, const pl_expr *self, pl_value *out, calve_error *err) {
    (void)err;
    *out = pl_share(pl_slot(m, ((const variable *)self)->address));
    return CALVE_OK;
}

static calve_status locate_variable(pl_machine *m, const pl_expr *self, pl_value **out, calve_error *err) {
    (void)err;
    const variable *v = (const variable *)self;
    if (v->bind) v->bind->assigned = true;
    *out = pl_slot(m, v->address);
    return CALVE_OK;
}

calve_status pl_variable_expr(const pl_compiler *c, const pl_symbol *s, sql_place at, const pl_expr **out,
                              calve_error *err) {
    PL_NEW_EXPR(c, variable, v, s->type, at, read_variable, s->read_only ? NULL : locate_variable, .plain = true);
    v->address = s->address;
    for (size_t i = 0; i < c->nbinds; i++)
        if (s == &c->binds[i].variable) v->bind = &c->binds[i];
    *out = &v->base;
    return CALVE_OK;
}

/* A field of `whole`, or a test of all of it. */
typedef struct {
    pl_expr base;
    const pl_expr *whole;
    size_t index;
} part;

static calve_status read_field(pl_machine *m, const pl_expr *self, pl_value *out, calve_error *err) {
    const part *p = (const part *)self;
    PL_LOCAL(record);
    TRY(p->whole->evaluate(m, p->whole, &record, err));
    if (record.shared) *out = pl_share(&((const pl_record *)record.shared)->fields[p->index]);
    return CALVE_OK;
}

static calve_status locate_field(pl_machine *m, const pl_expr *self, pl_value **out, calve_error *err) {
    const part *p = (const part *)self;
    pl_record *record;
    TRY(p->whole->locate(m, p->whole, out, err));
    TRY(pl_record_edit(&m->heap, p->whole->type, *out, &record, err));
    *out = &record->fields[p->index];
    return CALVE_OK;
}

/* `args` is NULL unless parentheses follow the name. */
static calve_status compile_member(const pl_compiler *c, const pl_expr *whole, const char *name, const sql_exprs *args,
                                   sql_place at, const pl_expr **out, calve_error *err) {
    if (whole->type && whole->type->shape == PL_COLLECTION)
        return pl_compile_method(c, whole, name, args ? *args : (sql_exprs){0}, at, out, err);
    size_t index;
    TRY(pl_find_field(whole->type, name, at, &index, err));
    PL_NEW_EXPR(c, part, p, whole->type->fields[index].type, at, read_field, whole->locate ? locate_field : NULL,
                .plain = whole->plain);
    p->whole = whole, p->index = index;
    *out = &p->base;
    return args ? pl_compile_element(c, *out, *args, at, out, err) : CALVE_OK;
}

static calve_status compile_declared_call(const pl_compiler *c, const pl_symbol *latest, const sql_expr *e,
                                          const pl_expr **out, calve_error *err) {
    pl_overloads overloads = {0};
    for (const pl_symbol *s = latest; s; s = s->earlier) {
        if (s->kind != SYMBOL_ROUTINE || strcmp(s->name, latest->name) != 0) continue;
        const pl_callee **added = ARENA_PUSH(c->arena, overloads.items, overloads.count);
        TRY_ALLOC(added);
        *added = s->callee;
    }
    const pl_call *call;
    TRY(pl_compile_call(c, overloads, e, &call, err));
    *out = &call->base;
    return CALVE_OK;
}

static calve_status compile_path(const pl_compiler *c, const sql_expr *e, const pl_expr **out, calve_error *err) {
    size_t used;
    const pl_symbol *s = pl_look_up(c, e->path, &used);
    const pl_type *list = e->kind == EXPR_CALL ? pl_predefined_list(e->path) : NULL;
    if (!s) return list ? pl_compile_constructor(c, list, e, out, err) : CALVE_OK;
    const sql_exprs *args = e->kind == EXPR_CALL ? &e->args : NULL;
    bool alone = used == e->path.count;
    if (s->kind == SYMBOL_ROUTINE && alone) return compile_declared_call(c, s, e, out, err);
    if (s->kind == SYMBOL_TYPE && alone && args) return pl_compile_constructor(c, s->type, e, out, err);
    if (s->kind != SYMBOL_VARIABLE || (s->type->shape == PL_SCALAR && (args || !alone))) return CALVE_OK;

    TRY(pl_variable_expr(c, s, e->at, out, err));
    if (alone && args) return pl_compile_element(c, *out, *args, e->at, out, err);
    for (size_t i = used; i < e->path.count; i++)
        TRY(compile_member(c, *out, e->path.items[i].text, i + 1 == e->path.count ? args : NULL, e->at, out, err));
    return CALVE_OK;
}

static calve_status compile_index(const pl_compiler *c, const sql_expr *e, const pl_expr **out, calve_error *err) {
    const sql_expr *base = e->args.items[0];
    sql_exprs args = {e->args.items + 1, e->args.count - 1};
    TRY(pl_compile_expr(c, base->kind == EXPR_FIELD ? base->args.items[0] : base, out, err));
    if (base->kind == EXPR_FIELD) return compile_member(c, *out, base->text.data, &args, e->at, out, err);
    return pl_compile_element(c, *out, args, e->at, out, err);
}

static calve_status test_null(pl_machine *m, const pl_expr *self, pl_value *out, calve_error *err) {
    const pl_expr *whole = ((const part *)self)->whole;
    PL_LOCAL(v);
    TRY(whole->evaluate(m, whole, &v, err));
    *out = pl_boolean(v.scalar.null && !whole->type->associative);
    return CALVE_OK;
}

/* Only for a collection that is a variable or a field. */
static calve_status compile_is_null(const pl_compiler *c, const sql_expr *e, const pl_expr **out, calve_error *err) {
    size_t used;
    const sql_expr *operand = e->args.items[0];
    const pl_symbol *s = operand->kind == EXPR_NAME ? pl_look_up(c, operand->path, &used) : NULL;
    const pl_expr *whole = NULL;
    if (s && s->kind == SYMBOL_VARIABLE) TRY(compile_path(c, operand, &whole, err));
    if (!whole || !whole->type || whole->type->shape != PL_COLLECTION) return CALVE_OK;
    PL_NEW_EXPR(c, part, p, &pl_type_boolean, e->at, .evaluate = test_null);
    p->whole = whole;
    *out = &p->base;
    return CALVE_OK;
}

static calve_status compile_bind(const pl_compiler *c, const sql_expr *e, const pl_expr **out, calve_error *err) {
    for (size_t i = 0; i < c->nbinds; i++)
        if (span_equal(c->binds[i].syntax->text, e->text))
            return pl_variable_expr(c, &c->binds[i].variable, e->at, out, err);
    return sql_error(e->at, 1008, err, "the bind variable :%s has no value", e->text.data);
}

calve_status pl_compile_reference(const pl_compiler *c, const sql_expr *e, const pl_expr **out, calve_error *err) {
    *out = NULL;
    sql_expr syntax;
    if (may_be_geometry_attribute(e, &syntax)) { /* the binder knows those */
        const pl_expr *owner;
        TRY(pl_compile_reference(c, &syntax, &owner, err));
        if (owner ? owner->type && owner->type->shape == PL_SCALAR : syntax.kind != EXPR_NAME) return CALVE_OK;
    }
    switch (e->kind) {
    case EXPR_NAME:
    case EXPR_CALL: return compile_path(c, e, out, err);
    case EXPR_FIELD:
        TRY(pl_compile_expr(c, e->args.items[0], out, err));
        return compile_member(c, *out, e->text.data, NULL, e->at, out, err);
    case EXPR_INDEX: return compile_index(c, e, out, err);
    case EXPR_IS_NULL: return compile_is_null(c, e, out, err);
    case EXPR_BIND: return compile_bind(c, e, out, err);
    case EXPR_ATTRIBUTE: return pl_compile_attribute(c, e, out, err);
    default: return CALVE_OK;
    }
}

calve_status pl_check_target(const pl_expr *e, calve_error *err) {
    if (e->locate) return CALVE_OK;
    return pl_compile_error(e->at, err, "this cannot be given a value: it is not a variable, or is read-only");
}

calve_status pl_compile_target(const pl_compiler *c, const sql_expr *syntax, const pl_expr **out, calve_error *err) {
    TRY(pl_compile_expr(c, syntax, out, err));
    return pl_check_target(*out, err);
}
