/* The entry points, the choice of statement, and the statements too small for a file of their own. */
#include "sql/grammar.h"

static calve_status parse_select_statement(parser *p, sql_statement *s) {
    s->kind = STMT_SELECT;
    p->into = p->in_plsql ? &s->select.into : NULL;
    TRY(parse_query(p, &s->select.query));
    if (p->in_plsql && s->select.into.targets.count == 0)
        return syntax_error(p, s->select.query->at, 0, "a SELECT in PL/SQL needs INTO");
    return CALVE_OK;
}

static calve_status parse_dml(parser *p, sql_statement *s) {
    calve_status (*rule)(parser *, sql_statement *) = next_is(p, "INSERT")   ? parse_insert
                                                      : next_is(p, "UPDATE") ? parse_update
                                                      : next_is(p, "DELETE") ? parse_delete
                                                                             : parse_merge;
    p->next++;
    read_hints(p);
    return rule(p, s);
}

static calve_status parse_explain(parser *p, sql_statement *s) {
    s->kind = STMT_EXPLAIN;
    TRY(expect(p, "PLAN"));
    take(p, "SET STATEMENT_ID = s");
    TRY(expect(p, "FOR"));
    if (!next_is(p, "SELECT|WITH|INSERT|UPDATE|DELETE|MERGE") && !next_is(p, "("))
        return expected(p, 905, "SELECT, INSERT, UPDATE, DELETE or MERGE");
    return parse_statement(p, &s->explained);
}

/* Every commit is durable when it returns, which is at least what any WRITE option asks. */
static calve_status parse_commit(parser *p, sql_statement *s) {
    s->kind = STMT_COMMIT;
    take(p, "WORK");
    take(p, "COMMENT s");
    if (take(p, "WRITE"))
        while (take(p, "WAIT|NOWAIT|IMMEDIATE|BATCH")) {
        }
    return CALVE_OK;
}

static calve_status parse_rollback(parser *p, sql_statement *s) {
    s->kind = STMT_ROLLBACK;
    take(p, "WORK");
    if (!take(p, "TO")) return CALVE_OK;
    take(p, "SAVEPOINT");
    return parser_name(p, "the name of a savepoint", &s->savepoint);
}

static calve_status parse_setting_value(parser *p, sql_name *out) {
    out->at = place_here(p);
    if (next_kind_is(p, TOKEN_STRING)) {
        span text;
        TRY(parser_string(p, "a value", &text));
        out->text = text.data;
        return CALVE_OK;
    }
    if (!take(p, "n")) return parser_word(p, "a value", out);
    if (take(p, "K|M|G")) out->at = place_since(p, p->next - 2);
    NEED(p, out->text = arena_copy(p->arena, sql_text(out->at)));
    return CALVE_OK;
}

static calve_status parse_alter_session(parser *p, sql_statement *s) {
    static const char *const switches[] = {"ENABLE|DISABLE|FORCE PARALLEL DML|DDL|QUERY PARALLEL n",
                                           "ENABLE|DISABLE|FORCE PARALLEL DML|DDL|QUERY",
                                           "ENABLE RESUMABLE TIMEOUT n NAME s",
                                           "ENABLE RESUMABLE TIMEOUT n",
                                           "ENABLE RESUMABLE NAME s",
                                           "ENABLE|DISABLE RESUMABLE",
                                           "ENABLE COMMIT IN PROCEDURE",
                                           "ADVISE COMMIT|ROLLBACK|NOTHING",
                                           "SET EVENTS s",
                                           NULL};
    s->kind = STMT_ALTER_SESSION;
    if (take_any(p, switches)) return CALVE_OK;
    if (next_is(p, "ENABLE|DISABLE SHARD DDL")) {
        APPEND(p, s->settings, ((sql_setting){.name.text = SHARD_DDL_SETTING}));
        TRY(parser_word(p, "ENABLE or DISABLE", &s->settings.items->value));
        return expect(p, "SHARD DDL");
    }
    if (!take(p, "SET")) return expected(p, 2248, "SET, or ENABLE, DISABLE or FORCE PARALLEL");
    do {
        sql_setting *setting;
        PUSH(p, s->settings, setting);
        TRY(parser_word(p, "the name of a setting", &setting->name));
        TRY(expect(p, "="));
        TRY(parse_setting_value(p, &setting->value));
    } while (take(p, ",") || next_is(p, "x ="));
    return CALVE_OK;
}

/* Makes the statement a block with nothing in it yet. */
static calve_status begin_block(parser *p, sql_statement *s) {
    s->kind = STMT_BLOCK;
    p->in_plsql = true;
    NEW(p, s->block);
    s->block->kind = PL_BLOCK;
    NEW(p, s->block->block);
    return CALVE_OK;
}

static void end_block(parser *p, size_t start, sql_statement *s) {
    s->at = s->block->at = s->block->block->at = place_since(p, start);
}

/* CALL f() INTO :x is the assignment :x := f(). */
static calve_status parse_call_statement(parser *p, size_t start, sql_statement *s) {
    pl_statement *call;
    TRY(begin_block(p, s));
    NEW(p, call);
    TRY(parse_pl_call(p, call));
    if (call->kind == PL_CALL && take(p, "INTO")) {
        sql_expr *value = call->call;
        call->kind = PL_ASSIGN;
        call->assign.value = value;
        TRY(parse_reference(p, &call->assign.target));
    }
    call->at = place_since(p, start);
    APPEND(p, s->block->block->body, call);
    end_block(p, start, s);
    return CALVE_OK;
}

static calve_status parse_statement_body(parser *p, sql_statement *s) {
    if (next_is(p, "SELECT|WITH") || next_is(p, "(")) return parse_select_statement(p, s);
    if (next_is(p, "INSERT|UPDATE|DELETE|MERGE")) return parse_dml(p, s);
    if (take(p, "COMMIT")) return parse_commit(p, s);
    if (take(p, "ROLLBACK")) return parse_rollback(p, s);
    if (take(p, "SAVEPOINT")) {
        s->kind = STMT_SAVEPOINT;
        return parser_name(p, "the name of a savepoint", &s->savepoint);
    }
    if (next_is(p, "DECLARE|BEGIN") || next_is(p, "<< x >> DECLARE|BEGIN")) {
        s->kind = STMT_BLOCK;
        p->in_plsql = true;
        return parse_pl_statement(p, &s->block);
    }
    if (take(p, "CALL")) return parse_call_statement(p, p->next - 1, s);
    if (take(p, "EXPLAIN")) return parse_explain(p, s);
    if (take(p, "ALTER SESSION")) return parse_alter_session(p, s);
    return parse_ddl(p, s);
}

calve_status parse_statement(parser *p, sql_statement **out) {
    size_t start = p->next;
    uint32_t outer = p->parallel;
    p->parallel = 0;
    NEW(p, *out);
    TRY(parse_statement_body(p, *out));
    (*out)->at = place_since(p, start);
    (*out)->parallel = (*out)->kind == STMT_BLOCK ? 0 : p->parallel;
    p->parallel = outer;
    return CALVE_OK;
}

calve_status parse_exec(parser *p, sql_statement **out) {
    size_t start = p->next;
    NEW(p, *out);
    TRY(begin_block(p, *out));
    TRY(parse_pl_statements(p, &(*out)->block->block->body));
    end_block(p, start, *out);
    (*out)->binds = p->binds;
    return expect_end(p);
}

#define OPEN_PARSER(p, source, a, err)                                                                                 \
    SCOPED(parser_close) parser p;                                                                                     \
    TRY(parser_open(&p, (sql_place){source, 0, (uint32_t)(source)->text.size}, a, err))

calve_status sql_parse_statement(const sql_source *source, arena *a, sql_statement **out, calve_error *err) {
    OPEN_PARSER(p, source, a, err);
    TRY(parse_statement(&p, out));
    (*out)->binds = p.binds;
    if (p.binds.count && sql_is_ddl((*out)->kind))
        return sql_error(p.binds.items[0].at, 1027, err, "a definition cannot use bind variables");
    take(&p, ";");
    return expect_end(&p);
}

calve_status sql_parse_query(const sql_source *source, arena *a, sql_query **out, calve_error *err) {
    OPEN_PARSER(p, source, a, err);
    TRY(parse_query(&p, out));
    return expect_end(&p);
}

calve_status sql_parse_expr(const sql_source *source, arena *a, sql_expr **out, calve_error *err) {
    OPEN_PARSER(p, source, a, err);
    TRY(parse_expr(&p, out));
    return expect_end(&p);
}

calve_status sql_parse_routine(const sql_source *source, arena *a, pl_routine **out, calve_error *err) {
    OPEN_PARSER(p, source, a, err);
    TRY(parse_routine(&p, true, out));
    return expect_end(&p);
}

calve_status sql_parse_object(const sql_source *source, arena *a, sql_object *out, calve_error *err) {
    OPEN_PARSER(p, source, a, err);
    *out = (sql_object){0};
    TRY(parse_object(&p, "a name", out));
    return expect_end(&p);
}

calve_status sql_parse_columns(const sql_source *source, arena *a, sql_columns *out, calve_error *err) {
    OPEN_PARSER(p, source, a, err);
    *out = (sql_columns){0};
    sql_constraints constraints = {0};
    do TRY(parse_column(&p, out, &constraints));
    while (take(&p, ","));
    if (constraints.count) return unsupported(&p, constraints.items[0].at, "this column list cannot have constraints");
    TRY(expect_end(&p));
    return check_columns_typed(&p, *out);
}
