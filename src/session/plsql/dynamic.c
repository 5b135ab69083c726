/* dynamic.c: EXECUTE IMMEDIATE. The arguments of USING go to a statement's placeholders in order; in a block, to its
 * distinct names in order. */
#include "session/plsql/statements.h"
#include "sql/parse.h"

typedef struct {
    pl_mode mode;
    const pl_expr *value;
} argument;

typedef struct {
    pl_sql_step sql;
    const pl_expr *text;
    argument *arguments;
    size_t count;
} dynamic_step;

typedef struct {
    pl_machine *machine;
    const dynamic_step *step;
    pl_values values;
    size_t *argument_of; /* for each placeholder */
} dynamic_run;

static const datatype *argument_type(const dynamic_run *r, size_t index) {
    const pl_value *v = &r->values.items[index];
    const pl_type *declared = r->step->arguments[index].value->type;
    return !v->scalar.null ? v->type : declared ? &declared->scalar : &type_varchar2;
}

static calve_status resolve_bind(void *self, const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    const dynamic_run *r = self;
    if (e->kind != EXPR_BIND || r->argument_of[e->bind] >= r->values.count) return CALVE_OK;
    size_t index = r->argument_of[e->bind];
    TRY_ALLOC(*out = bound_parameter(index, argument_type(r, index), NULL, e->at, b->arena));
    return CALVE_OK;
}

static calve_status give_parameters(void *self, arena *a, const value **out, calve_error *err) {
    const dynamic_run *r = self;
    value *values = ARENA_NEW(a, value, r->values.count);
    TRY_ALLOC(*out = values);
    for (size_t i = 0; i < r->values.count; i++) values[i] = r->values.items[i].scalar;
    return CALVE_OK;
}

static calve_status take_result(void *self, const sql_expr *bind, const datatype *t, const value *v, calve_error *err) {
    dynamic_run *r = self;
    size_t index = r->argument_of[bind->bind];
    const argument *to = &r->step->arguments[index];
    if (to->mode == PL_IN)
        return pl_error(err, 6536, "the block sets :%s, so its argument must be OUT or IN OUT", bind->text.data);
    PL_LOCAL(result);
    TRY(pl_scalar(&r->machine->heap, t, v, &result, err));
    TRY(pl_convert(r->machine, &result, to->value->type, err));
    pl_move(&r->values.items[index], &result);
    return CALVE_OK;
}

/* The placeholders of RETURNING ... INTO come last, and take no argument of USING. */
static size_t count_returned(const sql_statement *s) {
    if (s->kind == STMT_INSERT) return s->insert->returning.into.targets.count;
    return s->kind == STMT_UPDATE || s->kind == STMT_DELETE ? s->change->returning.into.targets.count : 0;
}

static calve_status match_placeholders(dynamic_run *r, const sql_statement *s, arena *a, calve_error *err) {
    size_t needed = 0, returned = count_returned(s);
    TRY_ALLOC(r->argument_of = ARENA_NEW(a, size_t, s->binds.count));
    for (size_t i = 0; i < s->binds.count; i++) {
        size_t first = s->kind == STMT_BLOCK ? 0 : i;
        while (strcmp(s->binds.items[first].text, s->binds.items[i].text) != 0) first++;
        r->argument_of[i] = first < i ? r->argument_of[first] : needed++;
    }
    needed -= MIN(needed, returned);
    if (needed != r->values.count)
        return pl_error(err, needed > r->values.count ? 1008 : 1006,
                        "the statement needs %zu values, and USING gives %zu", needed, r->values.count);
    for (size_t i = 0; s->kind != STMT_BLOCK && i < r->values.count; i++)
        if (r->step->arguments[i].mode == PL_OUT)
            return pl_error(err, 6537, "only a block can set an OUT argument of USING; use RETURNING INTO");
    if (r->step->sql.into.count && s->kind != STMT_SELECT && !returned)
        return pl_error(err, 1007, "the statement gives no values for INTO");
    return returned && !r->step->sql.into.count ? pl_error(err, 1008, "the statement needs RETURNING INTO after it")
                                                : CALVE_OK;
}

static calve_status run_text(dynamic_run *r, span text, pl_gathering *g, uint64_t *count, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    sql_source source = {.name = "dynamic SQL", .text = text};
    sql_statement *statement;
    TRY(sql_parse_statement(&source, &a, &statement, err));
    TRY(match_placeholders(r, statement, &a, err));
    session_scope scope = {.variable = resolve_bind, .parameters = give_parameters, .assign = take_result, .self = r};
    row_sink rows = pl_gathering_sink(g);
    g->needs_row = statement->kind == STMT_SELECT;
    return session_execute(r->machine->session, statement, &scope, &rows, count, err);
}

static calve_status execute(pl_machine *m, const pl_sql_step *self, pl_gathering *g, uint64_t *count,
                            calve_error *err) {
    const dynamic_step *s = (const dynamic_step *)self;
    SCOPED(pl_values_free) pl_values values = {0};
    PL_LOCAL(text);
    TRY(pl_evaluate_as(m, s->text, &pl_type_text, &text, err));
    if (text.scalar.null) return pl_error(err, 6535, "the text of EXECUTE IMMEDIATE is NULL");
    TRY(pl_values_new(m, s->count, &values, err));
    for (size_t i = 0; i < s->count; i++)
        if (s->arguments[i].mode != PL_OUT)
            TRY(s->arguments[i].value->evaluate(m, s->arguments[i].value, &values.items[i], err));
    dynamic_run r = {m, s, .values = values};
    if (run_text(&r, text.scalar.bytes, g, count, err) != CALVE_OK) return pl_failed_elsewhere(m, err);
    for (size_t i = 0; i < s->count; i++)
        if (s->arguments[i].mode != PL_IN) TRY(pl_assign(m, s->arguments[i].value, &values.items[i], err));
    return CALVE_OK;
}

static calve_status compile_argument(const pl_compiler *c, const pl_argument *syntax, argument *out, calve_error *err) {
    out->mode = syntax->mode;
    TRY((syntax->mode == PL_IN ? pl_compile_expr : pl_compile_target)(c, syntax->value, &out->value, err));
    if (!out->value->type || out->value->type->shape == PL_SCALAR) return CALVE_OK;
    return pl_compile_error(syntax->value->at, err, "USING takes no record or collection");
}

calve_status pl_compile_execute(const pl_compiler *c, const pl_statement *syntax, pl_step **out, calve_error *err) {
    dynamic_step *s = ARENA_NEW(c->arena, dynamic_step, 1);
    TRY_ALLOC(s);
    s->sql = (pl_sql_step){{syntax->at, .run = pl_run_sql}, .execute = execute};
    s->count = syntax->execute.using.count;
    *out = &s->sql.base;
    TRY(pl_compile_as(c, syntax->execute.text, &pl_type_text, &s->text, err));
    TRY_ALLOC(s->arguments = ARENA_NEW(c->arena, argument, s->count));
    for (size_t i = 0; i < s->count; i++)
        TRY(compile_argument(c, &syntax->execute.using.items[i], &s->arguments[i], err));
    const sql_into *into = &syntax->execute.into, *returning = &syntax->execute.returning;
    if (into->targets.count && returning->targets.count)
        return pl_compile_error(syntax->at, err, "EXECUTE IMMEDIATE takes INTO or RETURNING INTO, not both");
    return pl_compile_into(c, into->targets.count ? into : returning, &s->sql.into, err);
}
