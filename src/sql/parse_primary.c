/* What operators apply to: literals, names, CASE, and whatever is in parentheses. */
#include "sql/grammar.h"

static calve_status parse_number(parser *p, sql_expr *e) {
    span text = token_text(p->text, peek(p, 0));
    bool is_float = text.data[text.size - 1] > '9';
    e->kind = is_float ? EXPR_FLOAT : EXPR_NUMBER;
    e->text.size = text.size - is_float;
    NEED(p, e->text.data = arena_copy(p->arena, (span){text.data, e->text.size}));
    p->next++;
    return CALVE_OK;
}

static calve_status parse_time_unit(parser *p, sql_time_unit *out) {
    static const char *const units[] = {"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"};
    for (*out = UNIT_YEAR; *out <= UNIT_SECOND; (*out)++) {
        if (!take(p, units[*out])) continue;
        if (!take(p, "( n )")) take(p, "( n , n )");
        return CALVE_OK;
    }
    return expected(p, 30089, "YEAR, MONTH, DAY, HOUR, MINUTE or SECOND");
}

static calve_status parse_interval_units(parser *p, sql_expr *e) {
    size_t start = p->next;
    TRY(parse_time_unit(p, &e->interval.first));
    e->interval.last = e->interval.first;
    if (take(p, "TO")) TRY(parse_time_unit(p, &e->interval.last));
    if (e->interval.last < e->interval.first || (e->interval.first <= UNIT_MONTH && e->interval.last > UNIT_MONTH))
        return syntax_error(p, place_since(p, start), 30089, "an interval is within YEAR TO MONTH or DAY TO SECOND");
    return CALVE_OK;
}

static calve_status parse_typed_literal(parser *p, sql_expr *e) {
    e->kind = next_is(p, "DATE") ? EXPR_DATE : next_is(p, "TIMESTAMP") ? EXPR_TIMESTAMP : EXPR_INTERVAL;
    p->next++;
    TRY(parser_string(p, "a string", &e->text));
    return e->kind == EXPR_INTERVAL ? parse_interval_units(p, e) : CALVE_OK;
}

static calve_status parse_case(parser *p, sql_expr *e) {
    e->kind = next_is(p, "WHEN") ? EXPR_CASE : EXPR_CASE_OF;
    if (e->kind == EXPR_CASE_OF) TRY(parse_argument_of(p, e));
    do {
        TRY(expect(p, "WHEN"));
        TRY(parse_argument_of(p, e));
        TRY(expect(p, "THEN"));
        TRY(parse_argument_of(p, e));
    } while (next_is(p, "WHEN"));
    if (take(p, "ELSE")) {
        TRY(parse_argument_of(p, e));
    } else {
        sql_expr *null;
        TRY(expr_new(p, EXPR_NULL, p->next, &null));
        APPEND(p, e->args, null);
    }
    return expect(p, "END");
}

static calve_status parse_parenthesised(parser *p, size_t start, sql_expr **out) {
    if (next_is_query(p)) {
        TRY(expr_new(p, EXPR_SUBQUERY, start, out));
        TRY(parse_query(p, &(*out)->query));
    } else {
        TRY(parse_expr(p, out));
        if (take(p, ",")) {
            TRY(expr_wrap(p, EXPR_ROW, start, out));
            TRY(parse_exprs(p, &(*out)->args));
        }
    }
    TRY(expect(p, ")"));
    (*out)->at = place_since(p, start);
    if (next_is(p, "DAY|YEAR TO") || next_is(p, "DAY|YEAR ( n ) TO"))
        return unsupported(p, place_here(p), "(a - b) DAY TO SECOND is not supported; use NUMTODSINTERVAL");
    return CALVE_OK;
}

static calve_status parse_bind(parser *p, sql_expr *e) {
    sql_name name = {place_here(p), NULL};
    if (next_kind_is(p, TOKEN_NUMBER)) {
        int64_t number;
        TRY(parser_integer(p, "the name of a bind variable", &number));
        NEED(p, name.text = arena_copy(p->arena, sql_text(name.at)));
    } else {
        TRY(parser_word(p, "the name of a bind variable", &name));
    }
    e->kind = EXPR_BIND;
    e->text = span_of(name.text);
    e->bind = p->binds.count;
    APPEND(p, p->binds, name);
    return CALVE_OK;
}

static calve_status parse_text_word(parser *p, const char *what, sql_expr *e) {
    sql_name name;
    TRY(parser_word(p, what, &name));
    e->text = span_of(name.text);
    return CALVE_OK;
}

static calve_status parse_named(parser *p, size_t start, sql_expr *e) {
    e->kind = EXPR_NAME;
    TRY(parse_path(p, "a name", &e->path));
    if (take(p, "( + )")) {
        e->outer_join = true;
    } else if (next_is(p, "(")) {
        TRY(parse_call(p, start, e));
    } else if (p->in_plsql && take(p, "%")) {
        e->kind = EXPR_ATTRIBUTE;
        TRY(parse_text_word(p, "a cursor attribute", e));
    }
    return CALVE_OK;
}

calve_status parse_reference(parser *p, sql_expr **out) {
    size_t start = p->next;
    unsigned outer = chain_begin(p);
    TRY(expr_new(p, EXPR_NAME, start, out));
    TRY(take(p, ":") ? parse_bind(p, *out) : parse_named(p, start, *out));
    for (;;) {
        (*out)->at = place_since(p, start);
        if ((*out)->kind == EXPR_NAME || (*out)->kind == EXPR_BIND) break;
        if (take(p, ".")) {
            TRY(expr_wrap(p, EXPR_FIELD, start, out));
            TRY(parse_text_word(p, "a field name", *out));
        } else if (take(p, "(")) {
            TRY(expr_wrap(p, EXPR_INDEX, start, out));
            if (!next_is(p, ")")) TRY(parse_exprs(p, &(*out)->args));
            TRY(expect(p, ")"));
        } else {
            break;
        }
        TRY(chain_link(p));
    }
    chain_end(p, outer);
    return CALVE_OK;
}

static bool next_is_keyword_function(const parser *p) {
    return next_is(
               p,
               "SYSDATE|SYSTIMESTAMP|CURRENT_DATE|CURRENT_TIMESTAMP|LOCALTIMESTAMP|USER|DBTIMEZONE|SESSIONTIMEZONE") &&
           !next_is(p, "x (") && !next_is(p, "x .");
}

/* Fills `e` if the next token begins a literal or a form that has a keyword; else takes nothing. */
static calve_status parse_fixed_form(parser *p, sql_expr *e) {
    if (next_kind_is(p, TOKEN_NUMBER)) return parse_number(p, e);
    if (next_kind_is(p, TOKEN_STRING)) {
        e->kind = EXPR_STRING;
        return parser_string(p, "a string", &e->text);
    }
    if (next_is(p, "DATE|TIMESTAMP|INTERVAL s")) return parse_typed_literal(p, e);
    if (take(p, "CASE")) return parse_case(p, e);
    if (take(p, "EXISTS")) {
        e->kind = EXPR_EXISTS;
        return parse_subquery(p, &e->query);
    }
    if (next_is_keyword_function(p)) {
        TRY(parse_path(p, "a name", &e->path));
        return expr_make_call(p, e);
    }
    if (take(p, "NULL"))
        e->kind = EXPR_NULL;
    else if (take(p, "TRUE"))
        e->kind = EXPR_TRUE;
    else if (take(p, "FALSE"))
        e->kind = EXPR_FALSE;
    else if (take(p, "ROWNUM"))
        e->kind = EXPR_ROWNUM;
    else if (take(p, "LEVEL"))
        e->kind = EXPR_LEVEL;
    return CALVE_OK;
}

calve_status parse_primary(parser *p, sql_expr **out) {
    static const refusal refusals[] = {
        {"CONNECT_BY_ROOT", "CONNECT_BY_ROOT is not supported"},
        {"$", "conditional compilation and $$ directives are not supported"},
        {0},
    };
    size_t start = p->next;
    if (take(p, "(")) return parse_parenthesised(p, start, out);
    sql_expr e = {0};
    TRY(parse_fixed_form(p, &e));
    if (p->next > start) {
        NEW(p, *out);
        **out = e;
        (*out)->at = place_since(p, start);
        return CALVE_OK;
    }
    TRY(refuse_any(p, refusals));
    if (!next_is(p, ":") && (!next_is_name(p) || (p->in_plsql && next_is(p, "END|LOOP"))))
        return expected(p, 936, "an expression");
    return parse_reference(p, out);
}
