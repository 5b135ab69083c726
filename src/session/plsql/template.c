#include "session/plsql/template.h"

#include <stdlib.h>

enum { MOST_VARIANTS = 16 };

void pl_template_start(const pl_compiler *c, pl_template *t) {
    *t = (pl_template){.compiler = *c};
    if (c->program) t->next = c->program->templates, c->program->templates = t;
}

void pl_variant_clear(pl_variant *v) {
    prepared_free(v->statement);
    arena_free(&v->arena);
}

static void remove_variant(pl_variant **link) {
    pl_variant *v = *link;
    *link = v->next;
    pl_variant_clear(v);
    free(v);
}

void pl_template_clear(pl_template *t) {
    while (t->variants) remove_variant(&t->variants);
}

size_t pl_find_operand(const pl_template *t, const sql_expr *syntax) {
    size_t i = 0;
    for (; i < t->count; i++) {
        const sql_expr *known = &t->operands[i].syntax;
        if (known->kind == syntax->kind && known->at.offset == syntax->at.offset && known->at.size == syntax->at.size &&
            known->text.data == syntax->text.data && known->path.count == syntax->path.count)
            break;
    }
    return i;
}

calve_status pl_add_operand(pl_template *t, const sql_expr *syntax, const pl_expr *e, calve_error *err) {
    if (!e->type) return pl_compile_error(syntax->at, err, "this is a procedure, which has no value");
    if (e->type->shape != PL_SCALAR)
        return pl_compile_error(syntax->at, err, "a whole %s cannot be used here",
                                e->type->shape == PL_RECORD ? "record" : "collection");
    pl_operand *operand = ARENA_PUSH(t->compiler.arena, t->operands, t->count);
    TRY_ALLOC(operand);
    *operand = (pl_operand){e, e->plain && !t->calls, *syntax};
    t->calls |= e->calls;
    return CALVE_OK;
}

calve_status pl_evaluate_operand(pl_machine *m, const pl_template *t, size_t index, pl_value *out, calve_error *err) {
    const pl_expr *e = t->operands[index].value;
    TRY(e->evaluate(m, e, out, err));
    return out->scalar.null || e->plain ? CALVE_OK : pl_convert(m, out, e->type, err);
}

static bool takes_all(const pl_variant *v, const pl_value *operands) {
    for (size_t i = 0; i < v->template->count; i++)
        if (v->template->operands[i].value->type->any_scale && !pl_variant_takes(v, i, &operands[i])) return false;
    return true;
}

static calve_status add_variant(pl_template *t, const pl_value *operands, calve_error *err) {
    pl_variant *v = malloc(sizeof *v);
    TRY_ALLOC(v);
    *v = (pl_variant){.next = t->variants, .template = t};
    if (!(v->types = ARENA_NEW(&v->arena, const datatype *, t->count))) return free(v), error_no_memory(err);
    for (size_t i = 0; i < t->count; i++) {
        const pl_type *type = t->operands[i].value->type;
        v->types[i] = !type->any_scale ? &type->scalar : operands[i].scalar.null ? &pl_small_whole : operands[i].type;
    }
    t->variants = v;
    return CALVE_OK;
}

calve_status pl_choose_variant(pl_template *t, const pl_value *operands, pl_variant **out, calve_error *err) {
    pl_variant **link = &t->variants, **idle = NULL;
    size_t count = 0;
    for (; *link && !takes_all(*link, operands); link = &(*link)->next, count++)
        if (!(*link)->users) idle = link;
    if (*link) {
        pl_variant *found = *link;
        *link = found->next;
        found->next = t->variants;
        t->variants = found;
    } else {
        if (count >= MOST_VARIANTS && idle) remove_variant(idle);
        TRY(add_variant(t, operands, err));
    }
    *out = t->variants;
    return CALVE_OK;
}
