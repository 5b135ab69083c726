/* cursors.c: explicit cursors, loops over rows, and attributes. A cursor's slot is NULL while it is closed. */
#include "session/plsql/statements.h"

typedef struct {
    pl_shared shared;
    pl_variant *variant;
    session_cursor *rows;
    batch batch;
    size_t next;
    bool ended;
    int64_t fetched;
    pl_value found;
} open_rows;

static void close_cursor(pl_shared *self) {
    open_rows *c = (open_rows *)self;
    session_cursor_close(c->rows);
    if (c->variant) c->variant->users--;
}

static calve_status open_cursor(pl_machine *m, pl_query *q, pl_value *out, calve_error *err) {
    open_rows *c;
    TRY(pl_shared_new(&m->heap, sizeof *c, close_cursor, &c, err));
    SCOPED(pl_release) pl_value opened = {.shared = &c->shared};
    c->found = PL_NOTHING;
    TRY(pl_open_query(m, q, &c->variant, &c->rows, err));
    pl_move(out, &opened);
    return CALVE_OK;
}

static calve_status find_open(pl_machine *m, const pl_symbol *s, open_rows **out, calve_error *err) {
    *out = (open_rows *)pl_slot(m, s->address)->shared;
    return *out ? CALVE_OK : pl_error(err, 1001, "the cursor %s is not open", s->name);
}

static calve_status fetch(pl_machine *m, const pl_symbol *s, const pl_into *into, uint64_t limit, bool *found,
                          calve_error *err) {
    open_rows *c;
    SCOPED(pl_gathering_free) pl_gathering g = {0};
    TRY(find_open(m, s, &c, err));
    TRY(pl_gathering_start(m, into, &g, err));
    while (g.rows < limit && !c->ended) {
        if (c->next < c->batch.rows) {
            c->fetched++;
            TRY(pl_gather(&g, &c->batch, c->next++, err));
        } else {
            c->next = 0, c->ended = true;
            TRY(session_cursor_next(c->rows, &c->batch, err));
            c->ended = c->batch.rows == 0;
        }
    }
    c->found = pl_boolean(*found = g.rows == limit);
    return g.rows || into->bulk ? pl_deliver(&g, err) : CALVE_OK;
}

static calve_status define_cursor(pl_compiler *c, const char *name, pl_variables parameters, sql_query *syntax,
                                  pl_symbol **out, calve_error *err) {
    sql_statement *select = ARENA_NEW(c->arena, sql_statement, 1);
    pl_callee *callee = ARENA_NEW(c->arena, pl_callee, 1);
    TRY_ALLOC(select && callee);
    *select = (sql_statement){.at = syntax->at, .kind = STMT_SELECT, .select.query = syntax};
    TRY(pl_compile_parameters(c, parameters, callee, err));
    pl_compiler inner = *c;
    TRY(pl_declare_variable(c, name, NULL, true, out, err));
    pl_symbol *s = *out;
    s->kind = SYMBOL_CURSOR, s->callee = callee, callee->name = s->name;
    TRY(pl_declare_parameters(&inner, callee, err));
    return pl_compile_query(&inner, select, &s->query, &s->type, err);
}

calve_status pl_declare_cursor(pl_compiler *c, const pl_declaration *d, calve_error *err) {
    pl_symbol *s;
    return define_cursor(c, d->name.text, d->cursor.parameters, d->cursor.query, &s, err);
}

static calve_status find_cursor(const pl_compiler *c, const sql_expr *name, pl_symbol **out, calve_error *err) {
    if ((*out = pl_look_up_kind(c, name->path, SYMBOL_CURSOR))) return CALVE_OK;
    return pl_compile_error(name->at, err, "%.*s is not a cursor", SPAN_ARGS(pl_path_text(name->path)));
}

typedef struct {
    pl_step base;
    const pl_statement *syntax;
    pl_symbol *cursor;
    const pl_call *arguments; /* NULL for a loop over its own query */
    pl_into into;
    const pl_expr *limit, *row;
    const pl_step *body;
} cursor_step;

static calve_status set_parameters(pl_machine *m, const cursor_step *s, calve_error *err) {
    SCOPED(pl_values_free) pl_values values = {0};
    bool *given;
    TRY(pl_values_new(m, s->cursor->callee->count, &values, err));
    TRY(pl_pass_arguments(m, s->arguments, values.items, &given, err));
    TRY(pl_fill_defaults(m, s->cursor->callee, values.items, given, err));
    for (size_t i = 0; i < values.count; i++) pl_move(pl_slot(m, s->cursor->address) + 1 + i, &values.items[i]);
    return CALVE_OK;
}

static calve_status run_open(pl_machine *m, const pl_step *self, calve_error *err) {
    const cursor_step *s = (const cursor_step *)self;
    pl_value *slot = pl_slot(m, s->cursor->address);
    if (slot->shared) return pl_error(err, 6511, "the cursor %s is already open", s->cursor->name);
    if (s->arguments) TRY(set_parameters(m, s, err));
    return open_cursor(m, s->cursor->query, slot, err);
}

static calve_status run_fetch(pl_machine *m, const pl_step *self, calve_error *err) {
    const cursor_step *s = (const cursor_step *)self;
    int64_t limit = s->into.bulk ? INT64_MAX : 1;
    bool found;
    if (s->limit) TRY(pl_evaluate_integer(m, s->limit, "the LIMIT", &limit, err));
    if (limit < 1) return pl_error(err, 6502, "the LIMIT must be at least 1");
    return fetch(m, s->cursor, &s->into, (uint64_t)limit, &found, err);
}

static calve_status run_close(pl_machine *m, const pl_step *self, calve_error *err) {
    const pl_symbol *s = ((const cursor_step *)self)->cursor;
    open_rows *c;
    TRY(find_open(m, s, &c, err));
    pl_release(pl_slot(m, s->address));
    return CALVE_OK;
}

static calve_status compile_arguments(const pl_compiler *c, const sql_expr *call, cursor_step *s, calve_error *err) {
    const pl_callee *callee = s->cursor->callee;
    return pl_compile_call(c, (pl_overloads){&callee, 1}, call, &s->arguments, err);
}

calve_status pl_compile_cursor_step(const pl_compiler *c, const pl_statement *syntax, pl_step **out, calve_error *err) {
    PL_NEW_STEP(c, cursor_step, s,
                syntax->kind == PL_OPEN    ? run_open
                : syntax->kind == PL_FETCH ? run_fetch
                                           : run_close,
                syntax->at);
    *out = &s->base;
    TRY(find_cursor(c, syntax->cursor.name, &s->cursor, err));
    if (syntax->kind == PL_OPEN) return compile_arguments(c, syntax->cursor.name, s, err);
    if (syntax->kind == PL_CLOSE) return CALVE_OK;
    TRY(pl_compile_into(c, &syntax->cursor.into, &s->into, err));
    TRY(pl_check_columns(&s->into, s->cursor->type->count, err));
    return pl_compile_as(c, syntax->cursor.limit, &pl_type_integer, &s->limit, err);
}

static calve_status visit_rows(pl_machine *m, const cursor_step *s, calve_error *err) {
    for (bool more = true; more;) {
        TRY(fetch(m, s->cursor, &s->into, 1, &more, err));
        if (more) TRY(pl_run_iteration(m, s->syntax, s->body, &more, err));
    }
    return CALVE_OK;
}

static calve_status run_row_loop(pl_machine *m, const pl_step *self, calve_error *err) {
    const cursor_step *s = (const cursor_step *)self;
    TRY(run_open(m, self, err));
    calve_status status = visit_rows(m, s, err);
    pl_release(pl_slot(m, s->cursor->address));
    return status;
}

calve_status pl_compile_row_loop(const pl_compiler *c, const pl_statement *syntax, pl_step **out, calve_error *err) {
    PL_NEW_STEP(c, cursor_step, s, run_row_loop, syntax->at);
    pl_compiler inner = *c;
    pl_symbol *row;
    if (syntax->loop.query) {
        TRY(define_cursor(&inner, NULL, (pl_variables){0}, syntax->loop.query, &s->cursor, err));
    } else {
        TRY(find_cursor(c, syntax->loop.cursor, &s->cursor, err));
        TRY(compile_arguments(c, syntax->loop.cursor, s, err));
    }
    TRY(pl_declare_variable(&inner, syntax->loop.variable.text, s->cursor->type, false, &row, err));
    TRY(pl_variable_expr(c, row, syntax->loop.variable.at, &s->row, err));
    s->syntax = syntax;
    s->into = (pl_into){.targets = &s->row, .count = 1, .record = row->type};
    *out = &s->base;
    return pl_compile_steps(&inner, syntax->loop.body, &s->body, err);
}

typedef enum { FOUND, NOT_FOUND, IS_OPEN, ROW_COUNT, BULK_ROW_COUNT, BULK_EXCEPTIONS } attribute_kind;

static const struct {
    const char *name;
    const pl_type *type;
} attributes[] = {
    [FOUND] = {"found", .type = &pl_type_boolean},
    [NOT_FOUND] = {"notfound", .type = &pl_type_boolean},
    [IS_OPEN] = {"isopen", .type = &pl_type_boolean},
    [ROW_COUNT] = {"rowcount", .type = &pl_type_number},
    [BULK_ROW_COUNT] = {"bulk_rowcount", .type = &pl_type_bulk_row_counts},
    [BULK_EXCEPTIONS] = {"bulk_exceptions", .type = &pl_type_bulk_exceptions},
};

typedef struct {
    pl_expr base;
    attribute_kind kind;
    pl_symbol *cursor;
} attribute;

static calve_status read_sql_attribute(pl_machine *m, const pl_expr *self, pl_value *out, calve_error *err) {
    (void)err;
    attribute_kind kind = ((const attribute *)self)->kind;
    switch (kind) {
    case IS_OPEN: *out = pl_boolean(false); break;
    case ROW_COUNT: *out = m->row_count; break;
    case BULK_ROW_COUNT: *out = pl_share(&m->bulk_row_counts); break;
    case BULK_EXCEPTIONS: *out = pl_share(&m->bulk_exceptions); break;
    default:
        if (!m->row_count.scalar.null) *out = pl_boolean((m->row_count.scalar.integer > 0) == (kind == FOUND));
    }
    return CALVE_OK;
}

static calve_status read_cursor_attribute(pl_machine *m, const pl_expr *self, pl_value *out, calve_error *err) {
    const attribute *e = (const attribute *)self;
    open_rows *c;
    if (e->kind == IS_OPEN) return *out = pl_boolean(pl_slot(m, e->cursor->address)->shared), CALVE_OK;
    TRY(find_open(m, e->cursor, &c, err));
    *out = e->kind == ROW_COUNT ? pl_integer(c->fetched) : c->found;
    if (e->kind == NOT_FOUND) out->scalar.integer = !out->scalar.integer;
    return CALVE_OK;
}

calve_status pl_compile_attribute(const pl_compiler *c, const sql_expr *syntax, const pl_expr **out, calve_error *err) {
    bool implicit = sql_path_is(syntax->path, "sql");
    for (attribute_kind kind = FOUND; kind <= (implicit ? BULK_EXCEPTIONS : ROW_COUNT); kind++) {
        if (strcmp(attributes[kind].name, syntax->text.data) != 0) continue;
        PL_NEW_EXPR(c, attribute, e, attributes[kind].type, syntax->at,
                    .evaluate = implicit ? read_sql_attribute : read_cursor_attribute);
        e->kind = kind;
        *out = &e->base;
        return implicit ? CALVE_OK : find_cursor(c, syntax, &e->cursor, err);
    }
    return pl_compile_error(syntax->at, err, "a cursor has no attribute %s", syntax->text.data);
}
