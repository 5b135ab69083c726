/* PL/SQL statements. */
#include "sql/grammar.h"

/* The loops around the statement being parsed, innermost first. */
struct loop_scope {
    const pl_statement *loop;
    const loop_scope *outer;
};

pl_mode parse_mode(parser *p) {
    if (take(p, "IN OUT")) return PL_IN_OUT;
    return !take(p, "IN") && take(p, "OUT") ? PL_OUT : PL_IN;
}

calve_status parse_exception_name(parser *p, sql_expr **out) {
    size_t start = p->next;
    TRY(expr_new(p, EXPR_NAME, start, out));
    TRY(parse_path(p, "the name of an exception", &(*out)->path));
    (*out)->at = place_since(p, start);
    return CALVE_OK;
}

calve_status parse_terminator(parser *p) { return next_kind_is(p, TOKEN_END) ? CALVE_OK : expect(p, ";"); }

static calve_status parse_branch(parser *p, pl_statement *s) {
    pl_branch *branch;
    PUSH(p, s->choice.branches, branch);
    TRY(parse_expr(p, &branch->when));
    TRY(expect(p, "THEN"));
    return parse_pl_statements(p, &branch->body);
}

static calve_status parse_if(parser *p, pl_statement *s) {
    s->kind = PL_IF;
    do TRY(parse_branch(p, s));
    while (take(p, "ELSIF"));
    if (take(p, "ELSE")) TRY(parse_pl_statements(p, &s->choice.otherwise));
    return expect(p, "END IF");
}

static calve_status parse_case(parser *p, pl_statement *s) {
    s->kind = PL_CASE;
    if (!next_is(p, "WHEN")) TRY(parse_expr(p, &s->choice.subject));
    TRY(expect(p, "WHEN"));
    do TRY(parse_branch(p, s));
    while (take(p, "WHEN"));
    if (take(p, "ELSE")) TRY(parse_pl_statements(p, &s->choice.otherwise));
    TRY(expect(p, "END CASE"));
    if (next_is(p, "x ;")) p->next++;
    return CALVE_OK;
}

static calve_status parse_loop_body(parser *p, pl_statement *s) {
    loop_scope scope = {s, p->loops};
    TRY(expect(p, "LOOP"));
    p->loops = &scope;
    calve_status status = parse_pl_statements(p, &s->loop.body);
    p->loops = scope.outer;
    TRY(status);
    TRY(expect(p, "END LOOP"));
    if (next_is(p, "x ;")) p->next++;
    return CALVE_OK;
}

static calve_status parse_loop(parser *p, pl_statement *s) {
    s->kind = PL_LOOP;
    TRY(parse_expr_after(p, "WHILE", &s->loop.condition));
    return parse_loop_body(p, s);
}

static calve_status make_cursor(parser *p, sql_expr *e) {
    if (e->kind == EXPR_NAME) return expr_make_call(p, e);
    return e->kind == EXPR_CALL ? CALVE_OK : syntax_error(p, e->at, 0, "expected a cursor, a query or low .. high");
}

static calve_status parse_for(parser *p, pl_statement *s) {
    TRY(parser_name(p, "a loop variable", &s->loop.variable));
    TRY(expect(p, "IN"));
    s->loop.reverse = take(p, "REVERSE");
    sql_expr *first;
    TRY(parse_operand(p, &first));
    s->kind = s->loop.reverse || next_is(p, "..") ? PL_FOR_RANGE : PL_FOR_ROWS;
    if (s->kind == PL_FOR_RANGE) {
        s->loop.low = first;
        TRY(expect(p, ".."));
        TRY(parse_operand(p, &s->loop.high));
    } else if (first->kind == EXPR_SUBQUERY) {
        s->loop.query = first->query;
    } else {
        TRY(make_cursor(p, first));
        s->loop.cursor = first;
    }
    return parse_loop_body(p, s);
}

static calve_status parse_statement_content(parser *p, pl_statement *s);

static calve_status parse_forall(parser *p, pl_statement *s) {
    s->kind = PL_FORALL;
    TRY(parser_name(p, "a loop variable", &s->loop.variable));
    TRY(expect(p, "IN"));
    if (next_is(p, "VALUES OF")) return unsupported(p, place_here(p), "FORALL ... VALUES OF is not supported");
    if (take(p, "INDICES OF")) {
        TRY(parse_reference(p, &s->loop.indices_of));
    } else {
        TRY(parse_operand(p, &s->loop.low));
        TRY(expect(p, ".."));
        TRY(parse_operand(p, &s->loop.high));
    }
    s->loop.save_exceptions = take(p, "SAVE EXCEPTIONS");
    if (!next_is(p, "INSERT|UPDATE|DELETE") && !next_is(p, "MERGE INTO") && !next_is(p, "EXECUTE IMMEDIATE"))
        return expected(p, 0, "INSERT, UPDATE, DELETE, MERGE or EXECUTE IMMEDIATE");
    size_t start = p->next;
    pl_statement *body;
    NEW(p, body);
    TRY(parse_statement_content(p, body));
    body->at = place_since(p, start);
    APPEND(p, s->loop.body, body);
    return CALVE_OK;
}

static calve_status parse_jump(parser *p, pl_statement *s) {
    sql_name label = {.at = place_here(p)};
    s->kind = next_is(p, "EXIT") ? PL_EXIT : PL_CONTINUE;
    p->next++;
    if (next_is_name(p)) TRY(parser_name(p, "a label", &label));
    for (const loop_scope *scope = p->loops; scope && !s->jump.loop; scope = scope->outer) {
        const char *name = scope->loop->label.text;
        if (!label.text || (name && strcmp(name, label.text) == 0)) s->jump.loop = scope->loop;
    }
    if (!s->jump.loop)
        return syntax_error(p, label.at, 0, "%s",
                            label.text ? "no loop around this has that label" : "this is not inside a loop");
    return parse_expr_after(p, "WHEN", &s->jump.when);
}

static calve_status parse_return(parser *p, pl_statement *s) {
    s->kind = PL_RETURN;
    if (p->routine && p->routine->returns.kind != SQL_TYPE_NONE) return parse_expr(p, &s->value);
    return next_is(p, ";") ? CALVE_OK : expected(p, 0, "\";\", since only a function returns a value");
}

static calve_status parse_raise(parser *p, pl_statement *s) {
    s->kind = PL_RAISE;
    return p->in_handler && next_is(p, ";") ? CALVE_OK : parse_exception_name(p, &s->exception);
}

static calve_status parse_execute(parser *p, pl_statement *s) {
    s->kind = PL_EXECUTE;
    TRY(parse_expr(p, &s->execute.text));
    TRY(parse_into(p, &s->execute.into));
    if (take(p, "USING")) {
        do {
            pl_argument *argument;
            PUSH(p, s->execute.using, argument);
            argument->mode = parse_mode(p);
            TRY(argument->mode == PL_IN ? parse_expr(p, &argument->value) : parse_reference(p, &argument->value));
        } while (take(p, ","));
    }
    if (!take(p, "RETURNING|RETURN")) return CALVE_OK;
    TRY(parse_into(p, &s->execute.returning));
    return s->execute.returning.targets.count ? CALVE_OK : expected(p, 0, "INTO");
}

static calve_status parse_cursor_statement(parser *p, pl_statement *s) {
    s->kind = next_is(p, "OPEN") ? PL_OPEN : next_is(p, "FETCH") ? PL_FETCH : PL_CLOSE;
    p->next++;
    TRY(parse_reference(p, &s->cursor.name));
    if (next_is(p, "FOR")) return unsupported(p, place_here(p), "cursor variables (OPEN ... FOR) are not supported");
    if (s->kind != PL_OPEN && s->cursor.name->kind != EXPR_NAME)
        return syntax_error(p, s->cursor.name->at, 0, "expected the name of a cursor");
    TRY(make_cursor(p, s->cursor.name));
    if (s->kind != PL_FETCH) return CALVE_OK;
    TRY(parse_into(p, &s->cursor.into));
    if (s->cursor.into.targets.count == 0) return expected(p, 0, "INTO");
    return s->cursor.into.bulk ? parse_expr_after(p, "LIMIT", &s->cursor.limit) : CALVE_OK;
}

calve_status parse_pl_call(parser *p, pl_statement *s) {
    if (!next_is_name(p) && !next_is(p, ":")) return expected(p, 0, "a statement");
    sql_expr *first;
    TRY(parse_reference(p, &first));
    bool callable =
        first->kind == EXPR_NAME || first->kind == EXPR_CALL || first->kind == EXPR_FIELD || first->kind == EXPR_INDEX;
    if (!callable && first->kind != EXPR_BIND) return syntax_error(p, first->at, 0, "this is not a statement");
    if (callable && !next_is(p, ":=") && !next_is(p, "=")) {
        s->kind = PL_CALL;
        s->call = first;
        return first->kind == EXPR_NAME ? expr_make_call(p, first) : CALVE_OK;
    }
    s->kind = PL_ASSIGN;
    s->assign.target = first;
    TRY(expect(p, ":="));
    return parse_expr(p, &s->assign.value);
}

static calve_status parse_statement_content(parser *p, pl_statement *s) {
    static const refusal refusals[] = {
        {"GOTO", "GOTO is not supported"},
        {"PIPE ROW", "pipelined functions are not supported"},
        {"LOCK TABLE", "LOCK TABLE is not supported; conflicts are found at COMMIT"},
        {"SET TRANSACTION", "SET TRANSACTION is not supported"},
        {"$", "conditional compilation and $$ directives are not supported"},
        {0},
    };
    if (next_is(p, "x :=") || next_is(p, "x .")) return parse_pl_call(p, s);
    if (next_is(p, "SELECT|WITH|INSERT|UPDATE|DELETE|COMMIT|ROLLBACK|SAVEPOINT") || next_is(p, "MERGE INTO")) {
        s->kind = PL_SQL;
        return parse_statement(p, &s->sql);
    }
    if (next_is(p, "DECLARE|BEGIN")) {
        s->kind = PL_BLOCK;
        return parse_block(p, &s->block);
    }
    if (take(p, "NULL")) return CALVE_OK;
    if (take(p, "IF")) return parse_if(p, s);
    if (take(p, "CASE")) return parse_case(p, s);
    if (take(p, "FOR")) return parse_for(p, s);
    if (take(p, "FORALL")) return parse_forall(p, s);
    if (take(p, "RETURN")) return parse_return(p, s);
    if (take(p, "RAISE")) return parse_raise(p, s);
    if (take(p, "EXECUTE IMMEDIATE")) return parse_execute(p, s);
    if (next_is(p, "LOOP|WHILE")) return parse_loop(p, s);
    if (next_is(p, "EXIT|CONTINUE")) return parse_jump(p, s);
    if (next_is(p, "OPEN|FETCH|CLOSE x") || next_is(p, "OPEN :")) return parse_cursor_statement(p, s);
    if (next_is(p, "CREATE|ALTER|DROP|TRUNCATE|GRANT|REVOKE x"))
        return syntax_error(p, place_here(p), 0, "inside PL/SQL, this statement needs EXECUTE IMMEDIATE");
    TRY(refuse_any(p, refusals));
    return parse_pl_call(p, s);
}

calve_status parse_pl_statement(parser *p, pl_statement **out) {
    size_t start = p->next;
    NEW(p, *out);
    if (take(p, "<<")) {
        TRY(parser_name(p, "a label", &(*out)->label));
        TRY(expect(p, ">>"));
    }
    NESTED(p, parse_statement_content(p, *out));
    TRY(parse_terminator(p));
    (*out)->at = place_since(p, start);
    return CALVE_OK;
}

static bool next_ends_statements(const parser *p) {
    return next_kind_is(p, TOKEN_END) || next_is(p, "END|ELSE|ELSIF|WHEN|EXCEPTION");
}

calve_status parse_pl_statements(parser *p, pl_statements *out) {
    if (next_ends_statements(p)) return expected(p, 0, "a statement");
    while (!next_ends_statements(p)) {
        pl_statement *s;
        TRY(parse_pl_statement(p, &s));
        APPEND(p, *out, s);
    }
    return CALVE_OK;
}
