/* SELECT, WITH and set operators. */
#include "sql/grammar.h"

enum { MAX_DEGREE = 65535 };

bool next_is_query(const parser *p) {
    size_t open = 0;
    while (open <= SQL_MAX_NESTING && token_is(p->text, peek(p, open), "(")) open++;
    if (!token_is(p->text, peek(p, open), "SELECT|WITH")) return false;
    /* As each of the leading parentheses closes, what follows must continue a query. */
    for (size_t i = open, depth = open; open > 0 && peek(p, i).kind != TOKEN_END; i++) {
        depth += token_is(p->text, peek(p, i), "(");
        depth -= token_is(p->text, peek(p, i), ")");
        if (depth >= open) continue;
        open = depth;
        if (!parser_match(p, i + 1, ")") && !parser_match(p, i + 1, "UNION|INTERSECT|MINUS|EXCEPT|ORDER|FETCH|OFFSET"))
            return false;
    }
    return true;
}

/* PARALLEL(n) or PARALLEL(alias, n), from after the word. Oracle ignores a hint that it cannot read, and so do we. */
static uint32_t degree_in_hint(span text, token t) {
    if (!token_is(text, t = token_next(text, token_end(t)), "(")) return 0;
    do t = token_next(text, token_end(t));
    while (t.kind == TOKEN_WORD || t.kind == TOKEN_QUOTED || token_is(text, t, ","));
    uint32_t degree = 0;
    for (size_t i = t.offset; t.kind == TOKEN_NUMBER && i < token_end(t); i++) {
        if (text.data[i] < '0' || text.data[i] > '9') return 0;
        degree = MIN(degree * 10 + (uint32_t)(text.data[i] - '0'), MAX_DEGREE);
    }
    return degree;
}

void read_hints(parser *p) {
    span gap = {p->text.data, next_kind_is(p, TOKEN_END) ? 0 : peek(p, 0).offset};
    token hint = p->tokens[p->next - 1];
    while ((hint = token_next(gap, token_end(hint))).kind != TOKEN_END) {
        if (hint.kind != TOKEN_HINT) continue;
        span text = {p->text.data, token_end(hint)};
        for (token t = token_next(text, hint.offset + 3); t.kind != TOKEN_END; t = token_next(text, token_end(t))) {
            uint32_t degree = token_is(text, t, "PARALLEL") ? degree_in_hint(text, t) : 0;
            p->parallel = MAX(p->parallel, degree);
        }
    }
}

calve_status parse_into(parser *p, sql_into *out) {
    out->bulk = take(p, "BULK COLLECT");
    if (!out->bulk && !next_is(p, "INTO")) return CALVE_OK;
    TRY(expect(p, "INTO"));
    do {
        sql_expr *target;
        TRY(parse_reference(p, &target));
        if (target->kind != EXPR_NAME && target->kind != EXPR_BIND && target->kind != EXPR_CALL &&
            target->kind != EXPR_FIELD && target->kind != EXPR_INDEX)
            return syntax_error(p, target->at, 1744, "INTO needs a variable");
        APPEND(p, out->targets, target);
    } while (take(p, ","));
    return CALVE_OK;
}

static calve_status parse_select_item(parser *p, sql_select_item *item) {
    size_t start = p->next;
    if (next_is(p, "*") || next_is(p, "x . *") || next_is(p, "x . x . *")) {
        TRY(expr_new(p, EXPR_STAR, start, &item->expr));
        if (!take(p, "*")) {
            TRY(parse_path(p, "a table name", &item->expr->path));
            TRY(expect(p, ". *"));
        }
        item->expr->at = place_since(p, start);
        return CALVE_OK;
    }
    TRY(parse_expr(p, &item->expr));
    if (take(p, "AS"))
        return next_is(p, "FROM") ? expected(p, 923, "an alias") : parser_word(p, "an alias", &item->alias);
    if ((next_is(p, "x ,") || next_is(p, "x FROM")) && next_is_name(p)) return parser_name(p, "an alias", &item->alias);
    return parse_alias(p, &item->alias);
}

static calve_status parse_groupings(parser *p, sql_exprs *out);

static calve_status parse_grouping(parser *p, sql_expr **out) {
    size_t start = p->next;
    if (take(p, "( )")) return expr_new(p, EXPR_ROW, start, out);
    sql_expr_kind kind = take(p, "ROLLUP (")          ? EXPR_ROLLUP
                         : take(p, "CUBE (")          ? EXPR_CUBE
                         : take(p, "GROUPING SETS (") ? EXPR_GROUPING_SETS
                                                      : EXPR_NULL;
    if (kind == EXPR_NULL) return parse_expr(p, out);
    TRY(expr_new(p, kind, start, out));
    NESTED(p, parse_groupings(p, &(*out)->args));
    TRY(expect(p, ")"));
    (*out)->at = place_since(p, start);
    return CALVE_OK;
}

static calve_status parse_groupings(parser *p, sql_exprs *out) {
    do {
        sql_expr *e;
        TRY(parse_grouping(p, &e));
        APPEND(p, *out, e);
    } while (take(p, ","));
    return CALVE_OK;
}

static calve_status parse_hierarchy(parser *p, sql_select *s) {
    TRY(parse_expr_after(p, "START WITH", &s->start_with));
    if (!s->start_with && !next_is(p, "CONNECT")) return CALVE_OK;
    TRY(expect(p, "CONNECT BY"));
    take(p, "NOCYCLE"); /* it only bears on PRIOR, which the binder refuses */
    TRY(parse_expr(p, &s->connect_by));
    return s->start_with ? CALVE_OK : parse_expr_after(p, "START WITH", &s->start_with);
}

static calve_status parse_select_clauses(parser *p, sql_select *s) {
    static const refusal refusals[] = {
        {"MODEL", "the MODEL clause is not supported"},
        {"WINDOW x AS", "named windows are not supported"},
        {"QUALIFY", "QUALIFY is not supported; filter in an outer query"},
        {0},
    };
    TRY(parse_expr_after(p, "WHERE", &s->where));
    TRY(parse_hierarchy(p, s));
    TRY(parse_expr_after(p, "HAVING", &s->having));
    if (take(p, "GROUP")) {
        TRY(expect(p, "BY"));
        TRY(parse_groupings(p, &s->group_by));
    }
    if (!s->having) TRY(parse_expr_after(p, "HAVING", &s->having));
    return refuse_any(p, refusals);
}

static calve_status parse_select(parser *p, sql_into *into, sql_select *s) {
    size_t start = p->next;
    TRY(expect(p, "SELECT"));
    read_hints(p);
    s->distinct = !take(p, "ALL") && take(p, "DISTINCT|UNIQUE");
    do {
        sql_select_item *item;
        PUSH(p, s->items, item);
        TRY(parse_select_item(p, item));
    } while (take(p, ","));
    if (into) TRY(parse_into(p, into));
    if (next_is(p, "INTO|BULK"))
        return syntax_error(p, place_here(p), 1744, "INTO belongs only in the outermost SELECT of a PL/SQL statement");
    if (take(p, "FROM")) {
        do {
            sql_from *from;
            TRY(parse_from(p, &from));
            APPEND(p, s->from, from);
        } while (take(p, ","));
    } else if (next_is_name(p) && !next_is(p, "EXCEPT|FETCH|OFFSET|LIMIT|LOG")) {
        return expected(p, 923, "\",\" or FROM");
    }
    TRY(parse_select_clauses(p, s));
    s->at = place_since(p, start);
    return CALVE_OK;
}

static calve_status parse_query_operand(parser *p, sql_into *into, sql_query **out) {
    if (next_is(p, "(")) return parse_subquery(p, out);
    NEW(p, *out);
    NEW(p, (*out)->select);
    TRY(parse_select(p, into, (*out)->select));
    (*out)->at = (*out)->select->at;
    return CALVE_OK;
}

static calve_status query_wrap(parser *p, sql_query_kind kind, sql_query **q) {
    sql_query *inner = *q;
    NEW(p, *q);
    (*q)->kind = kind;
    APPEND(p, (*q)->operands, inner);
    return chain_link(p);
}

static sql_query_kind take_set_operator(parser *p) {
    if (take(p, "UNION ALL")) return QUERY_UNION_ALL;
    if (take(p, "UNION DISTINCT") || take(p, "UNION")) return QUERY_UNION;
    if (take(p, "INTERSECT")) return QUERY_INTERSECT;
    return take(p, "MINUS") || take(p, "EXCEPT") ? QUERY_MINUS : QUERY_SELECT;
}

static calve_status parse_set_operations(parser *p, sql_into *into, sql_query **out) {
    size_t start = p->next;
    TRY(parse_query_operand(p, into, out));
    for (sql_query_kind kind, previous = QUERY_SELECT; (kind = take_set_operator(p)) != QUERY_SELECT; previous = kind) {
        if (next_is(p, "ALL")) return unsupported(p, place_here(p), "INTERSECT ALL and MINUS ALL are not supported");
        sql_query *operand;
        TRY(parse_query_operand(p, NULL, &operand));
        if (kind != previous) TRY(query_wrap(p, kind, out));
        APPEND(p, (*out)->operands, operand);
        (*out)->at = place_since(p, start);
    }
    return CALVE_OK;
}

static calve_status parse_with(parser *p, sql_query *q) {
    if (next_is(p, "FUNCTION|PROCEDURE x") && !next_is(p, "x AS"))
        return unsupported(p, place_here(p), "WITH FUNCTION is not supported; use CREATE FUNCTION");
    if (!next_is(p, "RECURSIVE AS") && !next_is(p, "RECURSIVE (")) take(p, "RECURSIVE");
    do {
        sql_with *with;
        PUSH(p, q->with, with);
        TRY(parser_name(p, "a name for the subquery", &with->name));
        if (next_is(p, "(")) TRY(parse_column_names(p, &with->columns));
        TRY(expect(p, "AS"));
        TRY(parse_subquery(p, &with->query));
        if (next_is(p, "SEARCH|CYCLE")) return unsupported(p, place_here(p), "SEARCH and CYCLE are not supported");
    } while (take(p, ","));
    return CALVE_OK;
}

static calve_status parse_fetch(parser *p, sql_query *q) {
    TRY(expect(p, "FIRST|NEXT"));
    if (next_is(p, "ROW|ROWS")) {
        TRY(expr_new(p, EXPR_NUMBER, p->next, &q->fetch));
        q->fetch->text = span_of("1");
    } else {
        TRY(parse_operand(p, &q->fetch));
        q->fetch_percent = take(p, "PERCENT");
    }
    TRY(expect(p, "ROW|ROWS"));
    q->with_ties = take(p, "WITH TIES");
    return q->with_ties ? CALVE_OK : expect(p, "ONLY");
}

static calve_status parse_for_update(parser *p, sql_query *q) {
    if (!take(p, "FOR UPDATE")) return CALVE_OK;
    q->for_update = true;
    for (bool more = take(p, "OF"); more; more = take(p, ",")) TRY(parse_path(p, "a column name", &(sql_names){0}));
    if (!take(p, "NOWAIT") && !take(p, "WAIT n")) take(p, "SKIP LOCKED");
    return CALVE_OK;
}

static calve_status parse_query_tail(parser *p, sql_query *q) {
    if (next_is(p, "ORDER SIBLINGS")) return unsupported(p, place_here(p), "ORDER SIBLINGS BY is not supported");
    TRY(parse_for_update(p, q));
    if (take(p, "ORDER")) {
        TRY(expect(p, "BY"));
        TRY(parse_sort_keys(p, &q->order));
    }
    if (take(p, "LIMIT")) TRY(parse_operand(p, &q->fetch));
    if (take(p, "OFFSET")) {
        TRY(parse_operand(p, &q->offset));
        take(p, "ROW|ROWS");
    }
    if (!q->fetch && take(p, "FETCH")) TRY(parse_fetch(p, q));
    return parse_for_update(p, q);
}

static bool has_clauses(const sql_query *q) {
    return q->with.count || q->order.count || q->offset || q->fetch || q->for_update;
}

static calve_status parse_whole_query(parser *p, sql_query **out) {
    size_t start = p->next;
    sql_into *into = p->into;
    p->into = NULL;
    sql_query outer = {0};
    if (take(p, "WITH")) TRY(parse_with(p, &outer));
    TRY(parse_set_operations(p, into, out));
    TRY(parse_query_tail(p, &outer));
    if (has_clauses(&outer)) {
        if (has_clauses(*out)) TRY(query_wrap(p, QUERY_NESTED, out));
        outer.kind = (*out)->kind;
        outer.select = (*out)->select;
        outer.operands = (*out)->operands;
        **out = outer;
    }
    (*out)->at = place_since(p, start);
    return CALVE_OK;
}

calve_status parse_query(parser *p, sql_query **out) {
    NESTED(p, parse_whole_query(p, out));
    return CALVE_OK;
}

calve_status parse_subquery(parser *p, sql_query **out) {
    TRY(expect(p, "("));
    TRY(parse_query(p, out));
    return expect(p, ")");
}
