/* anonymous.c: an outermost block. Its bind variables are its first slots. */
#include "bind/eval.h"
#include "session/parts.h"
#include "session/plsql/compile.h"

#include <stdlib.h>

typedef struct {
    pl_compiler compiler;
    const session_scope *scope;
    const bound **sources; /* of the binds' first values */
} anonymous;

static calve_status declare_bind(anonymous *b, const sql_name *name, size_t use, calve_error *err) {
    pl_compiler *c = &b->compiler;
    for (size_t i = 0; i < c->nbinds; i++)
        if (strcmp(c->binds[i].syntax->text.data, name->text) == 0) return CALVE_OK;
    sql_expr *e = ARENA_NEW(c->arena, sql_expr, 1);
    TRY_ALLOC(e);
    *e = (sql_expr){.at = name->at, .kind = EXPR_BIND, .text = span_of(name->text), .bind = use};
    const bound **source = &b->sources[c->nbinds];
    if (b->scope->variable) TRY(b->scope->variable(b->scope->self, &(binder){.arena = c->arena}, e, source, err));
    if (!*source) return sql_error(e->at, 1008, err, "the bind variable :%s has no value", name->text);
    pl_bind *bind = &c->binds[c->nbinds++];
    const pl_type *held;
    *bind = (pl_bind){e, {.address.slot = c->routine->slots++, .read_only = !b->scope->assign}, false};
    TRY(pl_type_holding(&(*source)->type, c->arena, &held, err));
    return pl_loose_type(held, c->arena, &bind->variable.type, err);
}

static calve_status compile(anonymous *b, const sql_statement *syntax, calve_error *err) {
    pl_compiler *c = &b->compiler;
    pl_step *body;
    TRY_ALLOC(c->binds = ARENA_NEW(c->arena, pl_bind, syntax->binds.count));
    TRY_ALLOC(b->sources = ARENA_NEW(c->arena, const bound *, syntax->binds.count));
    for (size_t i = 0; i < syntax->binds.count; i++) TRY(declare_bind(b, &syntax->binds.items[i], i, err));
    TRY(pl_compile_step(c, syntax->block, &body, err));
    c->routine->body = body;
    return CALVE_OK;
}

static calve_status read_binds(const anonymous *b, pl_value *slots, calve_error *err) {
    const pl_compiler *c = &b->compiler;
    eval_context cx = {.settings = session_settings(c->machine->session), .arena = c->arena};
    if (c->nbinds && b->scope->parameters) TRY(b->scope->parameters(b->scope->self, c->arena, &cx.parameters, err));
    for (size_t i = 0; i < c->nbinds; i++) {
        value v;
        TRY(eval_value(&cx, b->sources[i], &v, err));
        TRY(pl_scalar(&c->machine->heap, &b->sources[i]->type, &v, &slots[i], err));
        TRY(pl_convert(c->machine, &slots[i], c->binds[i].variable.type, err));
    }
    return CALVE_OK;
}

static calve_status run(anonymous *b, const sql_statement *syntax, calve_error *err) {
    const pl_compiler *c = &b->compiler;
    SCOPED(pl_values_free) pl_values slots = {0};
    PL_LOCAL(no_result);
    TRY(compile(b, syntax, err));
    TRY(pl_values_new(c->machine, c->routine->slots, &slots, err));
    TRY(read_binds(b, slots.items, err));
    TRY(pl_invoke(c->machine, c->routine, slots.items, NULL, syntax->at, &no_result, err));
    for (size_t i = 0; i < c->nbinds; i++) {
        const pl_value *v = &slots.items[i];
        const datatype *type = v->scalar.null ? &c->binds[i].variable.type->scalar : v->type;
        if (c->binds[i].assigned &&
            b->scope->assign(b->scope->self, c->binds[i].syntax, type, &v->scalar, err) != CALVE_OK)
            return pl_as_value_error(err);
    }
    return CALVE_OK;
}

calve_status plsql_run_block(session *s, const sql_statement *block, const session_scope *scope, calve_error *err) {
    pl_machine *m;
    TRY(pl_machine_of(s, &m, err));
    if (!m->depth) pl_forget_outdated(m), m->row_count = PL_NOTHING;
    TRY(pl_enter(m, err));
    pl_program *p = calloc(1, sizeof *p);
    calve_status status = p ? run(&(anonymous){{m, p, &p->arena, .routine = &p->main}, .scope = scope}, block, err)
                            : error_no_memory(err);
    pl_program_free(p);
    pl_leave(m);
    /* An exception that was declared in this block has no name outside it, and its memory is gone. */
    static const pl_symbol nameless = {0};
    if (m->failure.declared) m->failure.declared = &nameless;
    return status;
}
