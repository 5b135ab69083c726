/* stored.c: a session compiles a routine at its first use, and again when its text, that of a routine which it calls,
 * or the session's epoch has changed. */
#include "session/plsql/stored.h"

#include "column/terms.h"
#include "session/parts.h"
#include "session/plsql/compile.h"
#include "sql/parse.h"

#include <stdlib.h>

void pl_forget_outdated(pl_machine *m) {
    for (pl_program **link = &m->stored, *p; (p = *link);) {
        if (p->epoch == session_epoch(m->session))
            link = &p->next;
        else
            *link = p->next, pl_program_free(p);
    }
}

static calve_status read_text(session *s, qualified_name name, const char **text, calve_error *err) {
    transaction *tx;
    TRY(session_transaction(s, &tx, err));
    TRY(transaction_get_object(tx, name_kind_text(NAME_PROCEDURE), name, text, err));
    return *text ? CALVE_OK : transaction_get_object(tx, name_kind_text(NAME_FUNCTION), name, text, err);
}

static calve_status retire_if_changed(pl_machine *m, pl_program *p, calve_error *err) {
    if (p->retired || p->checked == m->checks) return CALVE_OK;
    const char *text;
    p->checked = m->checks;
    TRY(read_text(m->session, p->name, &text, err));
    p->retired = !text || !span_equal(span_of(text), p->source.text) || p->epoch != session_epoch(m->session);
    for (size_t i = 0; i < p->nuses; i++) {
        TRY(retire_if_changed(m, p->uses[i], err));
        p->retired |= p->uses[i]->retired;
    }
    return CALVE_OK;
}

static calve_status compile_text(pl_machine *m, pl_program *p, calve_error *err) {
    pl_compiler c = {m, p, &p->arena, .routine = &p->main};
    pl_routine *syntax;
    TRY(sql_parse_routine(&p->source, &p->arena, &syntax, err));
    TRY(pl_compile_signature(&c, syntax, &p->main, err));
    p->main.schema = p->name.schema;
    return pl_compile_body(&c, syntax, &p->main, err);
}

static calve_status compile(pl_machine *m, qualified_name name, const char *text, pl_program *p, calve_error *err) {
    arena *a = &p->arena;
    const char *callers = session_schema(m->session), *kept = arena_strdup(a, text);
    const char *shown_schema = name_shown(schema_alone(name.schema).text, a), *shown = name_shown(name.name, a);
    p->name = (qualified_name){arena_strdup(a, name.schema), arena_strdup(a, name.name)};
    TRY_ALLOC(kept && shown_schema && shown && p->name.schema && p->name.name);
    p->source.text = span_of(kept);
    TRY_ALLOC(p->source.name = arena_printf(a, "%s.%s", shown_schema, shown));
    TRY(pl_enter(m, err));
    calve_status status = session_set_schema(m->session, name.schema, err);
    if (status == CALVE_OK) status = compile_text(m, p, err);
    pl_leave(m);
    return pl_restore_schema(m, callers, status, err);
}

/* A routine is listed while it is being compiled, so that it can call itself. */
static calve_status find_program(pl_machine *m, qualified_name name, pl_program **out, calve_error *err) {
    pl_program *p = m->stored;
    while (p && (p->retired || !name_equal(p->name, name))) p = p->next;
    m->checks++;
    if (p) TRY(retire_if_changed(m, p, err));
    if (p && !p->retired) return *out = p, CALVE_OK;

    const char *text;
    TRY(read_text(m->session, name, &text, err));
    if (!text) return *out = NULL, CALVE_OK;
    TRY_ALLOC(p = *out = calloc(1, sizeof *p));
    p->next = m->stored, m->stored = p;
    p->epoch = session_epoch(m->session);
    p->retired = compile(m, name, text, p, err) != CALVE_OK;
    return p->retired ? err->code : CALVE_OK;
}

calve_status pl_find_stored(pl_machine *m, qualified_name name, pl_program *user, const pl_callee **out,
                            calve_error *err) {
    pl_program *p;
    if (!m->depth) pl_forget_outdated(m);
    TRY(find_program(m, name, &p, err));
    *out = p ? &p->main : NULL;
    if (p && !p->main.schema) return pl_error(err, 6550, "a default of %s calls that routine itself", p->source.name);
    if (!p || !user) return CALVE_OK;
    for (size_t i = 0; i < user->nuses; i++)
        if (user->uses[i] == p) return CALVE_OK;
    pl_program **use = ARENA_PUSH(&user->arena, user->uses, user->nuses);
    TRY_ALLOC(use);
    *use = p;
    return CALVE_OK;
}

/* If it does not compile, `why` has the error. */
static calve_status try_to_compile(session *s, qualified_name name, calve_error *why, calve_error *err) {
    pl_machine *m;
    const pl_callee *callee;
    TRY(pl_machine_of(s, &m, err));
    calve_status status = pl_find_stored(m, name, NULL, &callee, why);
    why->code = status;
    if (status != CALVE_ECANCELED && status != CALVE_ENOMEM) return CALVE_OK;
    *err = *why;
    return status;
}

calve_status plsql_routine_is_valid(session *s, qualified_name name, bool *out, calve_error *err) {
    calve_error why;
    TRY(try_to_compile(s, name, &why, err));
    *out = why.code == CALVE_OK;
    return CALVE_OK;
}

/* As in Oracle, a routine is stored even if it does not compile yet: what it names may be created next. */
calve_status plsql_create_routine(session *s, const sql_statement *create, calve_error *err) {
    const pl_routine *syntax = create->create_routine.routine;
    name_kind kind = syntax->returns.kind == SQL_TYPE_NONE ? NAME_PROCEDURE : NAME_FUNCTION;
    named_object found;
    transaction *tx;
    TRY(session_look_up(s, &syntax->name, NULL, &found, err));
    if (found.kind == kind && create->create_routine.if_not_exists) return CALVE_OK;
    TRY(session_claim_name(s, found.name, create->create_routine.or_replace ? kind : NAME_FREE, syntax->name.at, err));

    SCOPED(arena_free) arena a = {0};
    const char *text = arena_copy(&a, sql_text(syntax->at));
    calve_error why;
    TRY_ALLOC(text);
    TRY(session_transaction(s, &tx, err));
    TRY(transaction_put_object(tx, name_kind_text(kind), found.name, text, err));
    TRY(try_to_compile(s, found.name, &why, err));
    if (why.code == CALVE_OK) return CALVE_OK;
    TRY_ALLOC(text =
                  arena_printf(&a, "%s.%s was created with compilation errors: %s", NAME_ARGS(found.name), why.text));
    return session_message(s, MESSAGE_NOTE, span_of(text), err);
}
