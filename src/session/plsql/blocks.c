/* blocks.c: blocks, and what they declare. */
#include "session/plsql/compile.h"

typedef struct {
    pl_step base;
    const pl_step *start, *body; /* `start` gives variables their first values, out of the handlers' reach */
    const pl_handlers *handlers;
    size_t first_slot, end_slot;
} block;

static calve_status run_block(pl_machine *m, const pl_step *self, calve_error *err) {
    const block *b = (const block *)self;
    calve_status status = pl_run(m, b->start, err);
    if (status == CALVE_OK && pl_run(m, b->body, err) != CALVE_OK) status = pl_handle(m, b->handlers, err);
    for (size_t i = b->first_slot; i < b->end_slot; i++) pl_release(&m->frame->slots[i]);
    return status;
}

static calve_status initialize(pl_machine *m, const pl_type *type, const pl_expr *initial, pl_value *out,
                               calve_error *err) {
    if (initial) return pl_evaluate_as(m, initial, type, out, err);
    for (size_t i = 0; i < type->count; i++) {
        PL_LOCAL(part);
        pl_record *record;
        TRY(initialize(m, type->fields[i].type, type->fields[i].initial, &part, err));
        if (part.scalar.null) continue;
        TRY(pl_record_edit(&m->heap, type, out, &record, err));
        pl_move(&record->fields[i], &part);
    }
    return CALVE_OK;
}

typedef struct {
    pl_step base;
    const pl_symbol *variable;
    const pl_expr *initial;
} start_step;

static calve_status run_start(pl_machine *m, const pl_step *self, calve_error *err) {
    const start_step *s = (const start_step *)self;
    PL_LOCAL(v);
    TRY(initialize(m, s->variable->type, s->initial, &v, err));
    pl_move(pl_slot(m, s->variable->address), &v);
    return CALVE_OK;
}

static calve_status declare_variable(pl_compiler *c, const pl_declaration *d, pl_step **out, calve_error *err) {
    PL_NEW_STEP(c, start_step, s, run_start, d->at);
    const pl_type *type;
    pl_symbol *variable;
    TRY(pl_compile_type(c, &d->variable.type, d->variable.not_null, &type, err));
    if (type->not_null && !d->variable.initial)
        return pl_compile_error(d->name.at, err, "what is NOT NULL needs an initial value");
    TRY(pl_compile_as(c, d->variable.initial, type, &s->initial, err));
    TRY(pl_declare_variable(c, d->name.text, type, d->variable.constant, &variable, err));
    s->variable = variable;
    *out = &s->base;
    return CALVE_OK;
}

static calve_status define_record(const pl_compiler *c, pl_variables syntax, pl_type *out, calve_error *err) {
    pl_field *fields = ARENA_NEW(c->arena, pl_field, syntax.count);
    TRY_ALLOC(fields);
    *out = (pl_type){.shape = PL_RECORD, .fields = fields, .count = syntax.count};
    for (size_t i = 0; i < syntax.count; i++) {
        fields[i].name = syntax.items[i].name.text;
        TRY(pl_compile_type(c, &syntax.items[i].type, syntax.items[i].not_null, &fields[i].type, err));
        TRY(pl_compile_as(c, syntax.items[i].initial, fields[i].type, &fields[i].initial, err));
        out->depth = MAX(out->depth, fields[i].type->depth + 1);
    }
    return CALVE_OK;
}

/* Each collection type has an element type of its own, by which it is known. */
static calve_status define_collection(const pl_compiler *c, const pl_declaration *d, pl_type *out, calve_error *err) {
    const pl_type *written;
    pl_type *element = ARENA_NEW(c->arena, pl_type, 1);
    TRY_ALLOC(element);
    TRY(pl_compile_type(c, &d->collection.element, d->collection.not_null, &written, err));
    *element = *written;
    *out = (pl_type){.shape = PL_COLLECTION,
                     .depth = element->depth + 1,
                     .element = element,
                     .key = &pl_type_integer,
                     .associative = d->collection.index.kind != SQL_TYPE_NONE,
                     .limit = d->collection.limit};
    if (out->associative) TRY(pl_compile_type(c, &d->collection.index, false, &out->key, err));
    if (out->key->high || out->key->scalar.kind == TYPE_STRING) return CALVE_OK;
    return pl_compile_error(d->collection.index.at, err, "a table is indexed by PLS_INTEGER or by a string");
}

static calve_status declare_type(pl_compiler *c, const pl_declaration *d, calve_error *err) {
    pl_type *defined = ARENA_NEW(c->arena, pl_type, 1);
    const pl_type *type = defined;
    pl_symbol *s;
    TRY_ALLOC(defined);
    if (d->kind == PL_DECLARE_RECORD) TRY(define_record(c, d->fields, defined, err));
    if (d->kind == PL_DECLARE_TABLE) TRY(define_collection(c, d, defined, err));
    if (d->kind == PL_DECLARE_SUBTYPE) TRY(pl_compile_type(c, &d->variable.type, d->variable.not_null, &type, err));
    if (type->depth > TYPE_MAX_DEPTH)
        return pl_compile_error(d->name.at, err, "types nest more than %d deep", TYPE_MAX_DEPTH);
    TRY(pl_declare(c, SYMBOL_TYPE, d->name.text, &s, err));
    s->type = type;
    return CALVE_OK;
}

static calve_status parameter_type(const pl_compiler *c, const sql_type *syntax, const pl_type **out,
                                   calve_error *err) {
    TRY(pl_compile_type(c, syntax, false, out, err));
    return pl_loose_type(*out, c->arena, out, err);
}

calve_status pl_compile_parameters(const pl_compiler *c, pl_variables syntax, pl_callee *out, calve_error *err) {
    TRY_ALLOC(out->parameters = ARENA_NEW(c->arena, pl_parameter, syntax.count));
    for (size_t i = 0; i < syntax.count; i++) {
        pl_parameter *p = &out->parameters[i];
        *p = (pl_parameter){.name = syntax.items[i].name.text, .mode = syntax.items[i].mode};
        TRY(parameter_type(c, &syntax.items[i].type, &p->type, err));
        TRY(pl_compile_as(c, syntax.items[i].initial, p->type, &p->initial, err));
    }
    out->count = syntax.count;
    return CALVE_OK;
}

calve_status pl_declare_parameters(pl_compiler *c, const pl_callee *callee, calve_error *err) {
    pl_symbol *s;
    c->owner = callee->name;
    for (const pl_parameter *p = callee->parameters; p < callee->parameters + callee->count; p++)
        TRY(pl_declare_variable(c, p->name, p->type, p->mode == PL_IN, &s, err));
    return CALVE_OK;
}

calve_status pl_compile_signature(const pl_compiler *c, const pl_routine *syntax, pl_callee *out, calve_error *err) {
    out->name = syntax->name.name;
    TRY(pl_compile_parameters(c, syntax->parameters, out, err));
    return syntax->returns.kind == SQL_TYPE_NONE ? CALVE_OK : parameter_type(c, &syntax->returns, &out->returns, err);
}

calve_status pl_compile_body(const pl_compiler *c, const pl_routine *syntax, pl_callee *callee, calve_error *err) {
    pl_compiler inner = *c;
    pl_step *body;
    inner.routine = callee;
    TRY(pl_declare_parameters(&inner, callee, err));
    TRY(pl_compile_block(&inner, syntax->block, &body, err));
    callee->body = body;
    return CALVE_OK;
}

static bool same_type(const pl_type *x, const pl_type *y) {
    return x && y ? pl_assignable(x, y) && type_equal(&x->scalar, &y->scalar) : x == y;
}

static bool same_signature(const pl_callee *x, const pl_callee *y) {
    bool same = strcmp(x->name, y->name) == 0 && x->count == y->count && same_type(x->returns, y->returns);
    for (size_t i = 0; same && i < x->count; i++) {
        const pl_parameter *p = &x->parameters[i], *q = &y->parameters[i];
        same = strcmp(p->name, q->name) == 0 && p->mode == q->mode && same_type(p->type, q->type);
    }
    return same;
}

/* `outer` is the scope before the block. */
static calve_status declare_routine(pl_compiler *c, const pl_symbol *outer, const pl_routine *syntax,
                                    calve_error *err) {
    pl_callee *callee = ARENA_NEW(c->arena, pl_callee, 1);
    TRY_ALLOC(callee);
    callee->level = c->routine->level + 1;
    TRY(pl_compile_signature(c, syntax, callee, err));
    pl_symbol *s = c->scope;
    while (s != outer && !(s->kind == SYMBOL_ROUTINE && same_signature(s->callee, callee))) s = s->earlier;
    if (s == outer) {
        TRY(pl_declare(c, SYMBOL_ROUTINE, callee->name, &s, err));
        s->callee = callee;
    } else if (s->callee->body) {
        return pl_compile_error(syntax->name.at, err, "%s is declared twice", callee->name);
    }
    return syntax->block ? pl_compile_body(c, syntax, s->callee, err) : CALVE_OK;
}

static calve_status declare(pl_compiler *c, const pl_symbol *outer, const pl_declaration *d, pl_step **start,
                            calve_error *err) {
    pl_symbol *same = c->scope;
    while (same != outer && strcmp(same->name, d->name.text) != 0) same = same->earlier;
    if (d->kind == PL_EXCEPTION_INIT) {
        if (same == outer || same->kind != SYMBOL_EXCEPTION)
            return pl_compile_error(d->name.at, err, "%s is not an exception of this block", d->name.text);
        same->number = d->error_code == 100 ? 1403 : -d->error_code;
        return CALVE_OK;
    }
    if (same != outer && (d->kind != PL_DECLARE_ROUTINE || same->kind != SYMBOL_ROUTINE))
        return pl_compile_error(d->name.at, err, "%s is declared twice", d->name.text);
    switch (d->kind) {
    case PL_DECLARE_VARIABLE: return declare_variable(c, d, start, err);
    case PL_DECLARE_EXCEPTION: return pl_declare(c, SYMBOL_EXCEPTION, d->name.text, &same, err);
    case PL_DECLARE_CURSOR: return pl_declare_cursor(c, d, err);
    case PL_DECLARE_ROUTINE: return declare_routine(c, outer, d->routine, err);
    default: return declare_type(c, d, err);
    }
}

calve_status pl_compile_block(const pl_compiler *c, const pl_block *syntax, pl_step **out, calve_error *err) {
    PL_NEW_STEP(c, block, b, run_block, syntax->at);
    pl_compiler inner = *c;
    const pl_step **link = &b->start;
    b->first_slot = c->routine->slots;
    for (size_t i = 0; i < syntax->declarations.count; i++) {
        pl_step *start = NULL;
        TRY(declare(&inner, c->scope, &syntax->declarations.items[i], &start, err));
        if (start) *link = start, link = &start->next;
    }
    for (const pl_symbol *s = inner.scope; s != c->scope; s = s->earlier)
        if (s->kind == SYMBOL_ROUTINE && !s->callee->body)
            return pl_compile_error(syntax->at, err, "%s is declared but has no body", s->name);
    b->end_slot = c->routine->slots;
    *out = &b->base;
    TRY(pl_compile_steps(&inner, syntax->body, &b->body, err));
    return pl_compile_handlers(&inner, syntax, &b->handlers, err);
}
