/* control.c: assignments, calls, choices, loops and jumps. */
#include "session/plsql/compile.h"

/* Evaluates `value`, if there is one, and perhaps does something with it. */
typedef struct {
    pl_step base;
    const pl_expr *target, *value;
    const pl_type *returns;
} simple_step;

static calve_status run_simple(pl_machine *m, const pl_step *self, calve_error *err) {
    const simple_step *s = (const simple_step *)self;
    PL_LOCAL(v);
    if (s->value) TRY(s->value->evaluate(m, s->value, &v, err));
    return s->target ? pl_assign(m, s->target, &v, err) : CALVE_OK;
}

static calve_status run_return(pl_machine *m, const pl_step *self, calve_error *err) {
    const simple_step *s = (const simple_step *)self;
    PL_LOCAL(v);
    if (s->value) TRY(pl_evaluate_as(m, s->value, s->returns, &v, err));
    pl_move(&m->frame->result, &v);
    m->jump = JUMP_RETURN;
    return CALVE_OK;
}

static calve_status compile_procedure_call(const pl_compiler *c, const sql_expr *syntax, const pl_expr **out,
                                           calve_error *err) {
    TRY(pl_compile_reference(c, syntax, out, err));
    if (!*out) {
        pl_overloads overloads;
        const pl_call *call;
        TRY(pl_find_routines(c, syntax->path, NULL, &overloads, err));
        if (!overloads.count)
            return pl_compile_error(syntax->at, err, "the procedure %.*s does not exist",
                                    SPAN_ARGS(pl_path_text(syntax->path)));
        TRY(pl_compile_call(c, overloads, syntax, &call, err));
        *out = &call->base;
    }
    return (*out)->type ? pl_compile_error(syntax->at, err, "this is not a procedure; its value must be used")
                        : CALVE_OK;
}

static calve_status compile_simple(const pl_compiler *c, const pl_statement *syntax, pl_step **out, calve_error *err) {
    PL_NEW_STEP(c, simple_step, s, syntax->kind == PL_RETURN ? run_return : run_simple, syntax->at);
    *out = &s->base;
    s->returns = c->routine->returns;
    if (syntax->kind == PL_RETURN) return pl_compile_as(c, syntax->value, s->returns, &s->value, err);
    if (syntax->kind == PL_CALL) return compile_procedure_call(c, syntax->call, &s->value, err);
    if (syntax->kind == PL_NULL) return CALVE_OK;
    TRY(pl_compile_target(c, syntax->assign.target, &s->target, err));
    return pl_compile_as(c, syntax->assign.value, s->target->type, &s->value, err);
}

typedef struct {
    const pl_expr *when;
    const pl_step *body;
} branch;

typedef struct {
    pl_step base;
    simple_step subject; /* sets a hidden variable, which the conditions compare */
    branch *branches;
    size_t count;
    const pl_step *otherwise;
    bool must_match;
} choice;

static calve_status run_choice(pl_machine *m, const pl_step *self, calve_error *err) {
    const choice *s = (const choice *)self;
    if (s->subject.value) TRY(run_simple(m, &s->subject.base, err));
    for (const branch *b = s->branches; b < s->branches + s->count; b++) {
        bool holds;
        TRY(pl_test(m, b->when, &holds, err));
        if (holds) return pl_run(m, b->body, err);
    }
    return s->must_match ? pl_error(err, 6592, "no WHEN of the CASE matches, and it has no ELSE")
                         : pl_run(m, s->otherwise, err);
}

static const char SUBJECT[] = "\"subject";

static calve_status compile_subject(pl_compiler *c, const sql_expr *syntax, simple_step *out, calve_error *err) {
    pl_symbol *hidden;
    TRY(pl_compile_expr(c, syntax, &out->value, err));
    TRY(pl_declare_variable(c, SUBJECT, out->value->type ? out->value->type : &pl_type_text, false, &hidden, err));
    return pl_variable_expr(c, hidden, syntax->at, &out->target, err);
}

static calve_status compare_with_subject(arena *a, sql_place subject_at, sql_expr **when, calve_error *err) {
    struct {
        sql_expr comparison, subject, *args[2];
        sql_name name;
    } *made = arena_alloc(a, sizeof *made);
    TRY_ALLOC(made);
    made->name = (sql_name){subject_at, SUBJECT};
    made->subject = (sql_expr){.at = subject_at, .kind = EXPR_NAME, .path = {&made->name, 1}};
    made->args[0] = &made->subject, made->args[1] = *when;
    made->comparison =
        (sql_expr){.at = (*when)->at, .kind = EXPR_COMPARE, .args = {made->args, 2}, .comparison = COMPARE_EQ};
    *when = &made->comparison;
    return CALVE_OK;
}

static calve_status compile_choice(const pl_compiler *c, const pl_statement *syntax, pl_step **out, calve_error *err) {
    PL_NEW_STEP(c, choice, s, run_choice, syntax->at);
    pl_compiler inner = *c;
    const sql_expr *subject = syntax->choice.subject;
    if (subject) TRY(compile_subject(&inner, subject, &s->subject, err));
    s->count = syntax->choice.branches.count;
    s->must_match = syntax->kind == PL_CASE && !syntax->choice.otherwise.count;
    TRY_ALLOC(s->branches = ARENA_NEW(c->arena, branch, s->count));
    for (size_t i = 0; i < s->count; i++) {
        pl_branch written = syntax->choice.branches.items[i];
        if (subject) TRY(compare_with_subject(c->arena, subject->at, &written.when, err));
        TRY(pl_compile_as(&inner, written.when, &pl_type_boolean, &s->branches[i].when, err));
        TRY(pl_compile_steps(c, written.body, &s->branches[i].body, err));
    }
    *out = &s->base;
    return pl_compile_steps(c, syntax->choice.otherwise, &s->otherwise, err);
}

/* A loop, or a jump out of one. */
typedef struct {
    pl_step base;
    const pl_statement *syntax;
    const pl_expr *condition, *low, *high;
    pl_address counter;
    const pl_step *body;
} loop;

calve_status pl_run_iteration(pl_machine *m, const pl_statement *which, const pl_step *body, bool *more,
                              calve_error *err) {
    TRY(progress_check(session_progress(m->session), err));
    TRY(pl_run(m, body, err));
    bool own = m->jump != JUMP_RETURN && m->jump_loop == which;
    *more = m->jump == JUMP_NONE || (own && m->jump == JUMP_CONTINUE);
    if (own) m->jump = JUMP_NONE;
    return CALVE_OK;
}

static calve_status run_while(pl_machine *m, const pl_step *self, calve_error *err) {
    const loop *s = (const loop *)self;
    for (bool more = true; more;) {
        if (s->condition) TRY(pl_test(m, s->condition, &more, err));
        if (more) TRY(pl_run_iteration(m, s->syntax, s->body, &more, err));
    }
    return CALVE_OK;
}

static calve_status run_range(pl_machine *m, const pl_step *self, calve_error *err) {
    const loop *s = (const loop *)self;
    int64_t low, high;
    TRY(pl_evaluate_integer(m, s->low, "the loop's lower bound", &low, err));
    TRY(pl_evaluate_integer(m, s->high, "the loop's upper bound", &high, err));
    bool more = true;
    for (int64_t i = 0; more && i <= high - low; i++) {
        *pl_slot(m, s->counter) = pl_integer(s->syntax->loop.reverse ? high - i : low + i);
        TRY(pl_run_iteration(m, s->syntax, s->body, &more, err));
    }
    return CALVE_OK;
}

static calve_status compile_loop(const pl_compiler *c, const pl_statement *syntax, pl_step **out, calve_error *err) {
    PL_NEW_STEP(c, loop, s, syntax->kind == PL_LOOP ? run_while : run_range, syntax->at);
    pl_compiler inner = *c;
    s->syntax = syntax;
    TRY(pl_compile_as(c, syntax->loop.condition, &pl_type_boolean, &s->condition, err));
    TRY(pl_compile_as(c, syntax->loop.low, &pl_type_integer, &s->low, err));
    TRY(pl_compile_as(c, syntax->loop.high, &pl_type_integer, &s->high, err));
    if (syntax->kind == PL_FOR_RANGE) {
        pl_symbol *counter;
        TRY(pl_declare_variable(&inner, syntax->loop.variable.text, &pl_type_integer, true, &counter, err));
        s->counter = counter->address;
    }
    *out = &s->base;
    return pl_compile_steps(&inner, syntax->loop.body, &s->body, err);
}

static calve_status run_jump(pl_machine *m, const pl_step *self, calve_error *err) {
    const loop *s = (const loop *)self;
    bool taken = true;
    if (s->condition) TRY(pl_test(m, s->condition, &taken, err));
    if (taken) m->jump = s->syntax->kind == PL_EXIT ? JUMP_EXIT : JUMP_CONTINUE, m->jump_loop = s->syntax->jump.loop;
    return CALVE_OK;
}

static calve_status compile_jump(const pl_compiler *c, const pl_statement *syntax, pl_step **out, calve_error *err) {
    PL_NEW_STEP(c, loop, s, run_jump, syntax->at);
    s->syntax = syntax;
    *out = &s->base;
    return pl_compile_as(c, syntax->jump.when, &pl_type_boolean, &s->condition, err);
}

static calve_status compile_inner_block(const pl_compiler *c, const pl_statement *syntax, pl_step **out,
                                        calve_error *err) {
    return pl_compile_block(c, syntax->block, out, err);
}

calve_status pl_compile_step(const pl_compiler *c, const pl_statement *syntax, pl_step **out, calve_error *err) {
    static pl_step_compiler *const compilers[] = {
        [PL_NULL] = compile_simple,
        [PL_BLOCK] = compile_inner_block,
        [PL_ASSIGN] = compile_simple,
        [PL_CALL] = compile_simple,
        [PL_SQL] = pl_compile_sql,
        [PL_EXECUTE] = pl_compile_execute,
        [PL_IF] = compile_choice,
        [PL_CASE] = compile_choice,
        [PL_LOOP] = compile_loop,
        [PL_FOR_RANGE] = compile_loop,
        [PL_FOR_ROWS] = pl_compile_row_loop,
        [PL_FORALL] = pl_compile_forall,
        [PL_EXIT] = compile_jump,
        [PL_CONTINUE] = compile_jump,
        [PL_RETURN] = compile_simple,
        [PL_RAISE] = pl_compile_raise,
        [PL_OPEN] = pl_compile_cursor_step,
        [PL_FETCH] = pl_compile_cursor_step,
        [PL_CLOSE] = pl_compile_cursor_step,
    };
    pl_compiler labelled = *c;
    labelled.owner = syntax->label.text;
    return compilers[syntax->kind](&labelled, syntax, out, err);
}

calve_status pl_compile_steps(const pl_compiler *c, pl_statements syntax, const pl_step **out, calve_error *err) {
    for (size_t i = 0; i < syntax.count; i++) {
        pl_step *step;
        TRY(pl_compile_step(c, syntax.items[i], &step, err));
        *out = step, out = &step->next;
    }
    return CALVE_OK;
}
