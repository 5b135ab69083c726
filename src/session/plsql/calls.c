/* calls.c: finding a routine, matching arguments to its parameters, and running it. */
#include "session/plsql/compile.h"
#include "sql/parse.h"

/* A built-in routine gets exactly the type that it declares. */
static calve_status builtin_type(const datatype *t, arena *a, const pl_type **out, calve_error *err) {
    pl_type *type = ARENA_NEW(a, pl_type, 1);
    TRY_ALLOC(*out = type);
    type->scalar = *t;
    type->scalar.rounds |= type_family_of(t) == FAMILY_NUMBER;
    return CALVE_OK;
}

static calve_status builtin_parameter(const pl_compiler *c, const package_parameter *p, pl_parameter *out,
                                      calve_error *err) {
    *out = (pl_parameter){.name = p->name, .mode = p->mode};
    TRY(builtin_type(p->type, c->arena, &out->type, err));
    if (!p->initial) return CALVE_OK;
    sql_source *source = ARENA_NEW(c->arena, sql_source, 1);
    sql_expr *initial;
    TRY_ALLOC(source);
    source->text = span_of(p->initial);
    TRY(sql_parse_expr(source, c->arena, &initial, err));
    return pl_compile_expr(&(pl_compiler){c->machine, c->program, .arena = c->arena}, initial, &out->initial, err);
}

static calve_status builtin_callee(const pl_compiler *c, const package_routine *r, const pl_callee **out,
                                   calve_error *err) {
    pl_callee *callee = ARENA_NEW(c->arena, pl_callee, 1);
    TRY_ALLOC(*out = callee);
    *callee = (pl_callee){.name = r->name, .builtin = r};
    for (const package_parameter *p = r->parameters; p && p->name; p++) {
        pl_parameter *added = ARENA_PUSH(c->arena, callee->parameters, callee->count);
        TRY_ALLOC(added);
        TRY(builtin_parameter(c, p, added, err));
    }
    callee->slots = callee->count;
    return r->returns ? builtin_type(r->returns, c->arena, &callee->returns, err) : CALVE_OK;
}

calve_status pl_find_routines(const pl_compiler *c, sql_names path, const char *schema_name, pl_overloads *out,
                              calve_error *err) {
    *out = (pl_overloads){0};
    const char *owner = path.count == 3 ? path.items[0].text : "";
    if (strcmp(owner, "sys") == 0 || strcmp(owner, "c##cloud$service") == 0) path = (sql_names){path.items + 1, 2};
    if (path.count == 0 || path.count > 2) return CALVE_OK;
    const char *outer = path.count == 2 ? path.items[0].text : NULL, *name = path.items[path.count - 1].text;
    const package_routine *first = package_find(outer, name);
    for (const package_routine *r = first; r && r->name && strcmp(r->name, first->name) == 0; r++) {
        const pl_callee **added = ARENA_PUSH(c->arena, out->items, out->count);
        TRY_ALLOC(added);
        TRY(builtin_callee(c, r, added, err));
    }
    if (first) return CALVE_OK;
    if (outer && package_exists(outer))
        return sql_error(path.items[0].at, 3001, err, "%.*s is not supported", SPAN_ARGS(pl_path_text(path)));

    session *s = c->machine->session;
    qualified_name stored;
    TRY(session_qualify(s, &(sql_object){path.items[0].at, outer, name, NULL}, schema_name, &stored, err));
    TRY_ALLOC(out->items = ARENA_NEW(c->arena, const pl_callee *, 1));
    TRY(pl_find_stored(c->machine, stored, c->program, out->items, err));
    if (!out->items[0] && schema_catalog(stored.schema)) { /* the warehouse's own routines serve every catalog */
        TRY(session_keep_schema(s, stored.schema, NULL, &stored.schema, err));
        TRY(pl_find_stored(c->machine, stored, c->program, out->items, err));
    }
    out->count = out->items[0] != NULL;
    return CALVE_OK;
}

static calve_status find_parameter(const pl_callee *callee, const sql_expr *call, size_t index, size_t *out,
                                   calve_error *err) {
    const sql_expr *argument = call->args.items[index];
    if (argument->kind == EXPR_NAMED) {
        for (*out = 0; *out < callee->count; ++*out)
            if (strcmp(callee->parameters[*out].name, argument->text.data) == 0) return CALVE_OK;
        return pl_compile_error(argument->at, err, "%s has no parameter %s", callee->name, argument->text.data);
    }
    if (index > 0 && call->args.items[index - 1]->kind == EXPR_NAMED)
        return pl_compile_error(argument->at, err, "an argument without a name cannot follow one with a name");
    *out = index;
    if (index < callee->count) return CALVE_OK;
    return pl_compile_error(argument->at, err, "too many arguments: %s has %zu parameters", callee->name,
                            callee->count);
}

static bool is_among(size_t position, const size_t *positions, size_t count) {
    while (count && positions[count - 1] != position) count--;
    return count > 0;
}

/* *converts is set if some argument is of another family than its parameter. */
static calve_status match(const pl_callee *callee, const sql_expr *call, const pl_type *const *types, size_t *positions,
                          bool *converts, calve_error *err) {
    for (size_t i = 0; i < call->args.count; i++) {
        sql_place at = call->args.items[i]->at;
        TRY(find_parameter(callee, call, i, &positions[i], err));
        const pl_parameter *p = &callee->parameters[positions[i]];
        if (is_among(positions[i], positions, i)) return pl_compile_error(at, err, "%s is given twice", p->name);
        TRY(pl_check_assignable(types[i], p->type, at, err));
        *converts |= types[i] && type_family_of(&types[i]->scalar) != type_family_of(&p->type->scalar);
    }
    for (size_t i = 0; i < callee->count; i++)
        if (!callee->parameters[i].initial && !is_among(i, positions, call->args.count))
            return pl_compile_error(call->at, err, "%s needs an argument for %s", callee->name,
                                    callee->parameters[i].name);
    return CALVE_OK;
}

static bool has_modifiers(const sql_expr *e) {
    const sql_call *call = e->kind == EXPR_CALL ? e->call : NULL;
    return call && (call->distinct || call->ignore_nulls || call->absent_on_null || call->null_on_null ||
                    call->returning.kind || call->ordering || call->window);
}

calve_status pl_choose(pl_overloads overloads, const sql_expr *call, const pl_type *const *types, arena *a,
                       const pl_callee **out, const size_t **out_positions, calve_error *err) {
    if (has_modifiers(call))
        return pl_compile_error(call->at, err, "%s takes only plain arguments", overloads.items[0]->name);
    *out = NULL;
    for (size_t i = 0; i < overloads.count; i++) {
        size_t *positions = ARENA_NEW(a, size_t, call->args.count);
        bool converts = false;
        calve_error later;
        TRY_ALLOC(positions);
        if (match(overloads.items[i], call, types, positions, &converts, i ? &later : err) != CALVE_OK) continue;
        if (!*out || !converts) *out = overloads.items[i], *out_positions = positions;
        if (!converts) break;
    }
    return *out ? CALVE_OK : CALVE_ESQL;
}

calve_status pl_fill_defaults(pl_machine *m, const pl_callee *callee, pl_value *slots, const bool *given,
                              calve_error *err) {
    for (size_t i = 0; i < callee->count; i++)
        if (!given[i])
            TRY(pl_evaluate_as(m, callee->parameters[i].initial, callee->parameters[i].type, &slots[i], err));
    return CALVE_OK;
}

static calve_status run_builtin(pl_machine *m, const pl_callee *callee, pl_value *slots, sql_place at, pl_value *result,
                                calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    package_call call = {m->session, ARENA_NEW(&m->scratch, value, callee->count), {.null = true}, &a, .at = at};
    TRY_ALLOC(call.args);
    for (size_t i = 0; i < callee->count; i++) call.args[i] = slots[i].scalar;
    TRY(callee->builtin->run(&call, err));
    if (callee->returns) TRY(pl_scalar(&m->heap, callee->builtin->returns, &call.result, result, err));
    for (size_t i = 0; i < callee->count; i++) {
        if (callee->parameters[i].mode == PL_IN) continue;
        pl_value changed;
        TRY(pl_scalar(&m->heap, &callee->parameters[i].type->scalar, &call.args[i], &changed, err));
        pl_move(&slots[i], &changed);
    }
    return CALVE_OK;
}

static calve_status run_body(pl_machine *m, const pl_callee *callee, const bool *given, calve_error *err) {
    TRY(pl_fill_defaults(m, callee, m->frame->slots, given, err));
    TRY(pl_run(m, callee->body, err));
    bool returned = m->jump == JUMP_RETURN;
    m->jump = JUMP_NONE;
    if (returned || !callee->returns) return CALVE_OK;
    return pl_error(err, 6503, "the function %s ended without RETURN", callee->name);
}

static calve_status run_in_frame(pl_machine *m, const pl_callee *callee, pl_value *slots, const bool *given,
                                 pl_value *result, calve_error *err) {
    pl_frame *caller = m->frame, frame = {callee->level ? caller : NULL, callee->level, slots, PL_NOTHING};
    while (frame.outer && frame.outer->level >= callee->level) frame.outer = frame.outer->outer;
    TRY(pl_enter(m, err));
    m->frame = &frame;
    calve_status status = run_body(m, callee, given, err);
    m->frame = caller;
    pl_leave(m);
    *result = frame.result;
    return status;
}

calve_status pl_invoke(pl_machine *m, const pl_callee *callee, pl_value *slots, const bool *given, sql_place at,
                       pl_value *result, calve_error *err) {
    if (callee->builtin) {
        TRY(pl_fill_defaults(m, callee, slots, given, err));
        return run_builtin(m, callee, slots, at, result, err);
    }
    const char *callers = session_schema(m->session);
    if (callee->schema) TRY(session_set_schema(m->session, callee->schema, err));
    calve_status status = run_in_frame(m, callee, slots, given, result, err);
    /* A schema that the routine has chosen with ALTER SESSION stays. */
    bool restores = callee->schema && strcmp(callee->schema, session_schema(m->session)) == 0;
    return restores ? pl_restore_schema(m, callers, status, err) : status;
}

calve_status pl_pass_arguments(pl_machine *m, const pl_call *call, pl_value *slots, bool **given, calve_error *err) {
    TRY_ALLOC(*given = ARENA_NEW(&m->scratch, bool, call->callee->count));
    for (size_t i = 0; i < call->count; i++) {
        const pl_parameter *p = &call->callee->parameters[call->positions[i]];
        (*given)[call->positions[i]] = true;
        if (p->mode != PL_OUT) TRY(pl_evaluate_as(m, call->args[i], p->type, &slots[call->positions[i]], err));
    }
    return CALVE_OK;
}

static calve_status evaluate_call(pl_machine *m, const pl_expr *self, pl_value *out, calve_error *err) {
    const pl_call *call = (const pl_call *)self;
    SCOPED(pl_values_free) pl_values slots = {0};
    bool *given;
    TRY(pl_values_new(m, call->callee->slots, &slots, err));
    TRY(pl_pass_arguments(m, call, slots.items, &given, err));
    TRY(pl_invoke(m, call->callee, slots.items, given, self->at, out, err));
    for (size_t i = 0; i < call->count; i++)
        if (call->callee->parameters[call->positions[i]].mode != PL_IN)
            TRY(pl_assign(m, call->args[i], &slots.items[call->positions[i]], err));
    return CALVE_OK;
}

calve_status pl_compile_call(const pl_compiler *c, pl_overloads overloads, const sql_expr *syntax, const pl_call **out,
                             calve_error *err) {
    PL_NEW_EXPR(c, pl_call, call, .at = syntax->at, .evaluate = evaluate_call);
    call->count = syntax->args.count;
    const pl_type **types = ARENA_NEW(c->arena, const pl_type *, call->count);
    TRY_ALLOC(types && (call->args = ARENA_NEW(c->arena, const pl_expr *, call->count)));
    for (size_t i = 0; i < call->count; i++) {
        TRY(pl_compile_expr(c, pl_argument_value(syntax->args.items[i]), &call->args[i], err));
        types[i] = call->args[i]->type;
    }
    TRY(pl_choose(overloads, syntax, types, c->arena, &call->callee, &call->positions, err));
    if (call->callee->builtin && call->callee->builtin->rows)
        return pl_compile_error(syntax->at, err, "%s gives rows; select from it", call->callee->name);
    for (size_t i = 0; i < call->count; i++)
        if (call->callee->parameters[call->positions[i]].mode != PL_IN) TRY(pl_check_target(call->args[i], err));
    call->base.type = call->callee->returns, call->base.calls = !call->callee->builtin;
    *out = call;
    return CALVE_OK;
}
