/* statements.c: static SQL. The session offers each name that is no column, and those become operands. */
#include "session/plsql/statements.h"

/* SQL cannot call a routine that a block declares. */
static bool may_be_operand(const pl_compiler *c, const sql_expr *e) {
    return e->kind != EXPR_IS_NULL && !pl_look_up_kind(c, e->path, SYMBOL_ROUTINE);
}

static calve_status resolve_variable(void *self, const binder *b, const sql_expr *e, const bound **out,
                                     calve_error *err) {
    const pl_variant *v = self;
    pl_template *t = v->template;
    size_t index = pl_find_operand(t, e);
    if (index == t->count && !t->complete && may_be_operand(&t->compiler, e)) {
        const pl_expr *reference;
        TRY(pl_compile_reference(&t->compiler, e, &reference, err));
        if (reference) TRY(pl_add_operand(t, e, reference, err));
    }
    if (index < t->count) TRY_ALLOC(*out = bound_parameter(index, pl_operand_type(v, index), NULL, e->at, b->arena));
    return CALVE_OK;
}

static calve_status list_fields(void *self, const sql_expr *e, arena *a, sql_exprs *out, calve_error *err) {
    pl_template *t = ((pl_variant *)self)->template;
    pl_query *q = (pl_query *)t;
    if (!q->record) {
        const pl_expr *record;
        TRY(pl_compile_expr(&t->compiler, e, &record, err));
        if (!record->type || record->type->shape != PL_RECORD) return pl_compile_error(e->at, err, "expected a record");
        q->record = record->type;
    }
    const pl_type *type = q->record;
    sql_expr *fields = ARENA_NEW(a, sql_expr, type->count), **whole = ARENA_NEW(a, sql_expr *, 1);
    *out = (sql_exprs){ARENA_NEW(a, sql_expr *, type->count), type->count};
    TRY_ALLOC(fields && whole && out->items);
    *whole = (sql_expr *)e;
    for (size_t i = 0; i < type->count; i++) {
        fields[i] =
            (sql_expr){.at = e->at, .kind = EXPR_FIELD, .args = {whole, 1}, .text = span_of(type->fields[i].name)};
        out->items[i] = &fields[i];
    }
    return CALVE_OK;
}

static calve_status give_parameters(void *self, arena *a, const value **out, calve_error *err) {
    const pl_variant *v = self;
    const pl_value *operands = v->template->compiler.machine->operands;
    value *values = ARENA_NEW(a, value, v->template->count);
    TRY_ALLOC(*out = values);
    for (size_t i = 0; i < v->template->count; i++) {
        values[i] = v->types ? operands[i].scalar : (value){.null = true};
        TRY_ALLOC(value_keep(pl_operand_type(v, i), &values[i], a));
    }
    return CALVE_OK;
}

static calve_status prepare(pl_machine *m, const pl_query *q, pl_variant *v, calve_error *err) {
    session_scope scope = {
        .variable = resolve_variable, .record = list_fields, .parameters = give_parameters, .self = v};
    return prepared_new(m->session, q->syntax, &scope, &v->statement, err);
}

calve_status pl_compile_query(const pl_compiler *c, const sql_statement *syntax, pl_query **out, const pl_type **row,
                              calve_error *err) {
    pl_query *q = *out = ARENA_NEW(c->arena, pl_query, 1);
    TRY_ALLOC(q);
    pl_template_start(c, &q->template);
    q->syntax = syntax, q->schema = session_schema(c->machine->session);
    SCOPED(pl_variant_clear) pl_variant first = {.template = &q->template};
    const schema *columns;
    TRY(prepare(c->machine, q, &first, err));
    TRY(row ? prepared_columns(first.statement, &columns, err) : prepared_bind(first.statement, err));
    q->template.complete = true;
    return row ? pl_row_type(columns, c->arena, row, err) : CALVE_OK;
}

typedef struct {
    pl_values operands;
    pl_variant *variant;
    const pl_value *outer_operands;
    const char *outer_schema;
} use;

static void use_free(use *u) { pl_values_free(&u->operands); }

/* If it succeeds, the variant has one more user, and end_use must follow. */
static calve_status begin_use(pl_machine *m, pl_query *q, use *u, calve_error *err) {
    TRY(pl_values_new(m, q->template.count, &u->operands, err));
    pl_value *operands = u->operands.items;
    for (size_t i = 0; i < q->template.count; i++) TRY(pl_evaluate_operand(m, &q->template, i, &operands[i], err));
    TRY(pl_choose_variant(&q->template, operands, &u->variant, err));
    if (!u->variant->statement) TRY(prepare(m, q, u->variant, err));
    u->outer_operands = m->operands, u->outer_schema = session_schema(m->session);
    TRY(session_set_schema(m->session, q->schema, err));
    m->operands = operands, u->variant->users++;
    return CALVE_OK;
}

static calve_status end_use(pl_machine *m, const use *u, calve_status status, calve_error *err) {
    m->operands = u->outer_operands;
    return pl_restore_schema(m, u->outer_schema, status, err);
}

calve_status pl_open_query(pl_machine *m, pl_query *q, pl_variant **variant, session_cursor **out, calve_error *err) {
    SCOPED(use_free) use u = {0};
    TRY(begin_use(m, q, &u, err));
    *variant = u.variant;
    return end_use(m, &u, session_cursor_open(u.variant->statement, out, err), err);
}

typedef struct {
    pl_sql_step sql;
    pl_query *query;
} static_step;

static calve_status execute(pl_machine *m, const pl_sql_step *self, pl_gathering *g, uint64_t *count,
                            calve_error *err) {
    SCOPED(use_free) use u = {0};
    pl_query *q = ((const static_step *)self)->query;
    row_sink rows = pl_gathering_sink(g);
    g->needs_row = q->syntax->kind == STMT_SELECT;
    TRY(begin_use(m, q, &u, err));
    calve_status status = prepared_run(u.variant->statement, self->into.count ? &rows : NULL, count, err);
    u.variant->users--;
    return end_use(m, &u, status, err);
}

calve_status pl_run_sql(pl_machine *m, const pl_step *self, calve_error *err) {
    const pl_sql_step *s = (const pl_sql_step *)self;
    SCOPED(pl_gathering_free) pl_gathering g = {0};
    uint64_t count = 0;
    TRY(pl_gathering_start(m, &s->into, &g, err));
    calve_status status = s->execute(m, s, &g, &count, err);
    m->row_count = pl_integer(status == CALVE_OK ? (int64_t)count : g.rows > 0);
    TRY(status);
    if (g.needs_row && !g.rows && s->into.count && !s->into.bulk) return pl_error(err, 1403, "no data found");
    return pl_deliver(&g, err);
}

static const sql_into *into_of(const sql_statement *s) {
    static const sql_into none = {0};
    if (s->kind == STMT_SELECT) return &s->select.into;
    if (s->kind == STMT_INSERT) return &s->insert->returning.into;
    return s->kind == STMT_UPDATE || s->kind == STMT_DELETE ? &s->change->returning.into : &none;
}

calve_status pl_compile_sql(const pl_compiler *c, const pl_statement *syntax, pl_step **out, calve_error *err) {
    static_step *s = ARENA_NEW(c->arena, static_step, 1);
    TRY_ALLOC(s);
    bool selects = syntax->sql->kind == STMT_SELECT;
    const pl_type *row;
    s->sql = (pl_sql_step){{syntax->at, .run = pl_run_sql}, .execute = execute};
    *out = &s->sql.base;
    TRY(pl_compile_query(c, syntax->sql, &s->query, selects ? &row : NULL, err));
    TRY(pl_compile_into(c, into_of(syntax->sql), &s->sql.into, err));
    return selects ? pl_check_columns(&s->sql.into, row->count, err) : CALVE_OK;
}
