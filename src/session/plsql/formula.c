/* formula.c: expressions that the SQL binder and evaluator work out.
 * Variables are read first. The others are asked for by the evaluator, so `t.exists(i) AND t(i) > 0` is safe. If
 * one turns out to have a form that the variant does not take, the evaluation starts again with another variant and
 * keeps the operands that it has, so no function is called twice. */
#include "bind/eval.h"
#include "bind/operators.h"
#include "column/number.h"
#include "session/plsql/template.h"
#include "session/sequences.h"

typedef struct {
    pl_expr base;
    pl_template template;
    const sql_expr *syntax;
    pl_variant first;     /* finds the operands and the type, and runs if there are no operands */
    const pl_expr *whole; /* if it turned out to be only a call */
} formula;

typedef struct pl_evaluation {
    pl_value *operands;
    bool *known;
    bool again;
} pl_evaluation;

typedef struct {
    const pl_variant *variant;
    size_t index;
} demand;

static formula *formula_of(const pl_variant *v) {
    return (formula *)((char *)v->template - offsetof(formula, template));
}

static calve_status supply(void *self, const value *args, size_t count, arena *a, value *out, calve_error *err) {
    (void)args, (void)count, (void)a;
    const demand *d = self;
    const pl_template *t = d->variant->template;
    pl_evaluation *run = t->compiler.machine->evaluation;
    pl_value *operand = &run->operands[d->index];
    if (!run->known[d->index]) TRY(pl_evaluate_operand(t->compiler.machine, t, d->index, operand, err));
    run->known[d->index] = true;
    run->again = t->operands[d->index].value->type->any_scale && !pl_variant_takes(d->variant, d->index, operand);
    *out = operand->scalar;
    return run->again ? error_set(err, CALVE_ESQL, "another variant is needed") : CALVE_OK;
}

static calve_status bind_operand(const binder *b, size_t index, sql_place at, const bound **out, calve_error *err) {
    const pl_variant *v = b->scope;
    const datatype *type = pl_operand_type(v, index);
    if (v->template->operands[index].early) {
        TRY_ALLOC(*out = bound_parameter(index, type, NULL, at, b->arena));
        return CALVE_OK;
    }
    demand *d = ARENA_NEW(b->arena, demand, 1);
    stored_function *f = ARENA_NEW(b->arena, stored_function, 1);
    TRY_ALLOC(d && f);
    *d = (demand){v, index};
    *f = (stored_function){"operand", *type, supply, .self = d};
    return bind_stored_call(f, NULL, 0, at, b->arena, out, err);
}

static bool is_arithmetic(const sql_expr *e) { return e->kind >= EXPR_NEGATE && e->kind <= EXPR_DIVIDE; }

/* Whether arithmetic alone leads from `top` down to `e` or, where that is NULL, to a product or a quotient. */
static bool leads_to(const sql_expr *top, const sql_expr *e) {
    if (!is_arithmetic(top)) return false;
    if (e ? top == e : top->kind == EXPR_MULTIPLY || top->kind == EXPR_DIVIDE) return true;
    return leads_to(top->args.items[0], e) || (top->args.count > 1 && leads_to(top->args.items[1], e));
}

/* Only a formula's own result keeps 38 digits at any scale, so arithmetic that needs them becomes an operand. */
static calve_status resolve_reference(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    pl_template *t = ((pl_variant *)b->scope)->template;
    size_t index = pl_find_operand(t, e);
    if (index == t->count && !t->complete) {
        const pl_expr *reference;
        bool apart = leads_to(e, NULL) && !leads_to(formula_of(b->scope)->syntax, e);
        TRY((apart ? pl_compile_expr : pl_compile_reference)(&t->compiler, e, &reference, err));
        if (apart && !reference->type) return CALVE_OK;
        if (reference) TRY(pl_add_operand(t, e, reference, err));
    }
    return index < t->count ? bind_operand(b, index, e->at, out, err) : CALVE_OK;
}

static calve_status resolve_routine(const binder *b, const sql_expr *e, const bound **out, calve_error *err) {
    formula *f = formula_of(b->scope);
    pl_template *t = &f->template;
    pl_overloads overloads;
    const pl_call *call;
    session *s = t->compiler.machine->session;
    transaction *tx;
    TRY(session_transaction(s, &tx, err));
    TRY(sequence_bind(tx, session_schema(s), e, b->arena, out, err));
    if (*out) return CALVE_OK;
    TRY(pl_find_routines(&t->compiler, e->path, NULL, &overloads, err));
    if (!overloads.count) return pl_compile_error(e->at, err, "%.*s is not declared", SPAN_ARGS(pl_path_text(e->path)));
    TRY(pl_compile_call(&t->compiler, overloads, e, &call, err));
    if (e == f->syntax && call->base.type) {
        f->whole = &call->base;
        TRY_ALLOC(*out = bound_null(e->at, b->arena));
        return CALVE_OK;
    }
    TRY(pl_add_operand(t, e, &call->base, err));
    return bind_operand(b, t->count - 1, e->at, out, err);
}

static calve_status bind_variant(pl_variant *v, arena *a, calve_error *err) {
    const bound *tree;
    TRY(bind_expr(&(binder){a, resolve_reference, resolve_routine, .scope = v}, formula_of(v)->syntax, &tree, err));
    v->tree = tree;
    return CALVE_OK;
}

/* No result points into a variant, since that may be discarded. */
static calve_status evaluate_tree(pl_machine *m, const formula *f, const bound *tree, const value *parameters,
                                  pl_value *out, calve_error *err) {
    eval_context cx = {.settings = session_settings(m->session), .parameters = parameters, .arena = &m->scratch};
    bool any_scale = f->base.type && f->base.type->any_scale;
    bool from_text = any_scale && tree->function == &operator_to_number && tree->manner == MANNER_GUESSED;
    if (any_scale && !from_text) {
        decimal n;
        bool null;
        TRY(eval_decimal(&cx, tree, &n, &null, err));
        return null ? CALVE_OK : pl_number(n, out, err);
    }
    value v;
    TRY(eval_value(&cx, from_text ? tree->args[0] : tree, &v, err));
    if (v.null) return CALVE_OK;
    TRY(pl_scalar(&m->heap, from_text ? &type_varchar2 : &f->base.type->scalar, &v, out, err));
    return from_text ? pl_convert(m, out, &pl_type_number, err) : CALVE_OK;
}

static calve_status evaluate_variant(pl_machine *m, formula *f, pl_evaluation *run, const value *parameters,
                                     pl_value *out, calve_error *err) {
    pl_variant *v = &f->first;
    if (f->template.count) TRY(pl_choose_variant(&f->template, run->operands, &v, err));
    if (!v->tree) TRY(bind_variant(v, &v->arena, err));
    pl_evaluation *outer = m->evaluation;
    m->evaluation = run, v->users++;
    calve_status status = evaluate_tree(m, f, v->tree, parameters, out, err);
    m->evaluation = outer, v->users--;
    return status;
}

static calve_status evaluate_formula(pl_machine *m, const pl_expr *self, pl_value *out, calve_error *err) {
    formula *f = (formula *)self;
    const pl_template *t = &f->template;
    SCOPED(pl_values_free) pl_values operands = {0};
    TRY(pl_values_new(m, t->count, &operands, err));
    value *parameters = arena_alloc(&m->scratch, t->count * (sizeof(value) + sizeof(bool)));
    TRY_ALLOC(parameters);
    pl_evaluation run = {operands.items, (bool *)(parameters + t->count), false};
    for (size_t i = 0; i < t->count; i++) {
        if ((run.known[i] = t->operands[i].early)) TRY(pl_evaluate_operand(m, t, i, &operands.items[i], err));
        parameters[i] = operands.items[i].scalar;
    }
    calve_status status;
    do {
        run.again = false;
        status = evaluate_variant(m, f, &run, parameters, out, err);
    } while (status != CALVE_OK && run.again);
    return status == CALVE_OK || m->failing ? status : pl_as_value_error(err);
}

calve_status pl_compile_expr(const pl_compiler *c, const sql_expr *syntax, const pl_expr **out, calve_error *err) {
    *out = NULL;
    if (!syntax) return CALVE_OK;
    TRY(pl_compile_reference(c, syntax, out, err));
    if (*out)
        return (*out)->type ? CALVE_OK : pl_compile_error(syntax->at, err, "this is a procedure, which has no value");

    PL_NEW_EXPR(c, formula, f, .at = syntax->at, .evaluate = evaluate_formula);
    pl_template_start(c, &f->template);
    f->syntax = syntax;
    f->first.template = &f->template;
    TRY(bind_variant(&f->first, c->arena, err));
    f->template.complete = true, f->base.calls = f->template.calls;
    *out = f->whole ? f->whole : &f->base;
    if (f->first.tree->untyped) return CALVE_OK;
    const datatype *t = &f->first.tree->type;
    const pl_type *held = &pl_type_number;
    if (!type_is_exact(t) || t->interval) TRY(pl_type_holding(t, c->arena, &held, err));
    return pl_loose_type(held, c->arena, &f->base.type, err);
}

calve_status pl_compile_as(const pl_compiler *c, const sql_expr *syntax, const pl_type *to, const pl_expr **out,
                           calve_error *err) {
    TRY(pl_compile_expr(c, syntax, out, err));
    return *out ? pl_check_assignable((*out)->type, to, syntax->at, err) : CALVE_OK;
}
