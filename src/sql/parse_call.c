/* Function calls: arguments, the functions that have a syntax of their own, and analytic clauses. */
#include "sql/grammar.h"

calve_status expr_make_call(parser *p, sql_expr *name) {
    name->kind = EXPR_CALL;
    NEW(p, name->call);
    return CALVE_OK;
}

calve_status parse_sort_keys(parser *p, sql_order *out) {
    do {
        sql_sort_key *key;
        PUSH(p, *out, key);
        TRY(parse_expr(p, &key->expr));
        key->descending = !take(p, "ASC") && take(p, "DESC");
        key->nulls_first = key->descending;
        if (take(p, "NULLS")) {
            key->nulls_first = next_is(p, "FIRST");
            TRY(expect(p, "FIRST|LAST"));
        }
    } while (take(p, ","));
    return CALVE_OK;
}

static calve_status parse_frame_bound(parser *p, sql_frame_bound *out) {
    if (take(p, "CURRENT ROW")) {
        out->edge = FRAME_CURRENT_ROW;
        return CALVE_OK;
    }
    if (take(p, "UNBOUNDED")) {
        out->edge = next_is(p, "PRECEDING") ? FRAME_UNBOUNDED_PRECEDING : FRAME_UNBOUNDED_FOLLOWING;
    } else {
        TRY(parse_operand(p, &out->offset));
        out->edge = next_is(p, "PRECEDING") ? FRAME_PRECEDING : FRAME_FOLLOWING;
    }
    return expect(p, "PRECEDING|FOLLOWING");
}

static calve_status parse_frame(parser *p, sql_window *w) {
    size_t start = p->next;
    w->frame = take(p, "ROWS")     ? FRAME_ROWS
               : take(p, "RANGE")  ? FRAME_RANGE
               : take(p, "GROUPS") ? FRAME_GROUPS
                                   : FRAME_DEFAULT;
    if (w->frame == FRAME_DEFAULT) return CALVE_OK;
    bool between = take(p, "BETWEEN");
    TRY(parse_frame_bound(p, &w->start));
    w->end.edge = FRAME_CURRENT_ROW;
    if (between) {
        TRY(expect(p, "AND"));
        TRY(parse_frame_bound(p, &w->end));
    }
    if (w->start.edge > w->end.edge || w->start.edge == FRAME_UNBOUNDED_FOLLOWING ||
        w->end.edge == FRAME_UNBOUNDED_PRECEDING)
        return syntax_error(p, place_since(p, start), 905, "this window ends before it starts");
    return next_is(p, "EXCLUDE") ? unsupported(p, place_here(p), "EXCLUDE in a window is not supported") : CALVE_OK;
}

static calve_status parse_window(parser *p, sql_window *w) {
    TRY(expect(p, "("));
    if (take(p, "PARTITION BY")) TRY(parse_exprs(p, &w->partition));
    if (w->partition.count == 1 && w->partition.items[0]->kind == EXPR_ROW) w->partition = w->partition.items[0]->args;
    if (take(p, "ORDER BY")) TRY(parse_sort_keys(p, &w->order));
    TRY(parse_frame(p, w));
    return expect(p, ")");
}

static void take_null_treatment(parser *p, sql_call *call) {
    if (take(p, "IGNORE NULLS"))
        call->ignore_nulls = true;
    else
        take(p, "RESPECT NULLS");
}

/* What may follow the closing parenthesis. */
static calve_status parse_analytic_clauses(parser *p, sql_call *call) {
    if (next_is(p, "FROM LAST OVER|IGNORE|RESPECT"))
        return unsupported(p, place_here(p), "FROM LAST is not supported; reverse the window's order");
    if (next_is(p, "FROM FIRST OVER|IGNORE|RESPECT")) p->next += 2;
    take_null_treatment(p, call);
    if (take(p, "WITHIN GROUP")) {
        call->ordering = CALL_WITHIN_GROUP;
        TRY(expect(p, "("));
    } else if (take(p, "KEEP (")) {
        TRY(expect(p, "DENSE_RANK"));
        call->ordering = next_is(p, "FIRST") ? CALL_KEEP_FIRST : CALL_KEEP_LAST;
        TRY(expect(p, "FIRST|LAST"));
    }
    if (call->ordering != CALL_UNORDERED) {
        if (call->order.count) return syntax_error(p, place_here(p), 907, "this call already has an ORDER BY");
        TRY(expect(p, "ORDER BY"));
        TRY(parse_sort_keys(p, &call->order));
        TRY(expect(p, ")"));
    } else if (call->order.count) {
        call->ordering = CALL_WITHIN_GROUP;
    }
    if (!next_is(p, "OVER (")) return CALVE_OK;
    p->next++;
    NEW(p, call->window);
    return parse_window(p, call->window);
}

/* DEFAULT fallback ON CONVERSION ERROR, if it follows. */
static calve_status parse_fallback(parser *p, size_t start, sql_expr **value) {
    if (!take(p, "DEFAULT")) return CALVE_OK;
    TRY(expr_wrap(p, EXPR_OR_DEFAULT, start, value));
    TRY(parse_argument_of(p, *value));
    if (next_is(p, "ON ERROR|EMPTY")) return unsupported(p, place_here(p), "ON ERROR and ON EMPTY are not supported");
    return expect(p, "ON CONVERSION ERROR");
}

static calve_status parse_json_value(parser *p, sql_expr **out) {
    size_t start = p->next;
    TRY(parse_expr(p, out));
    return take(p, "FORMAT JSON") ? expr_wrap(p, EXPR_FORMAT_JSON, start, out) : CALVE_OK;
}

/* A bare column is its own key, spelled as it was written. */
static calve_status key_of_column(parser *p, size_t start, sql_expr **key) {
    token name = p->tokens[p->next - 1];
    if ((*key)->kind != EXPR_NAME || name.kind == TOKEN_SYMBOL) return expected(p, 2000, "VALUE or \":\"");
    TRY(expr_new(p, EXPR_STRING, start, key));
    (*key)->text = name.kind == TOKEN_QUOTED ? token_unquote(p->text, name, p->arena)
                                             : (span){arena_copy(p->arena, token_text(p->text, name)), name.size};
    NEED(p, (*key)->text.data);
    return CALVE_OK;
}

static calve_status parse_json_pair(parser *p, sql_expr **out) {
    size_t start = p->next;
    if (next_is(p, "KEY s") || (next_is(p, "KEY x") && !next_is(p, "KEY VALUE|IS"))) p->next++;
    sql_expr *value;
    TRY(parse_operand(p, out));
    if (take(p, "VALUE|IS") || take(p, ":")) {
        TRY(parse_json_value(p, &value));
    } else {
        value = *out;
        TRY(key_of_column(p, start, out));
    }
    TRY(expr_wrap(p, EXPR_JSON_PAIR, start, out));
    APPEND(p, (*out)->args, value);
    return CALVE_OK;
}

static calve_status parse_argument(parser *p, bool is_first, sql_expr **out) {
    size_t start = p->next;
    if (next_is(p, "x =>")) {
        sql_name name;
        TRY(parser_word(p, "a parameter name", &name));
        p->next++;
        TRY(expr_new(p, EXPR_NAMED, start, out));
        (*out)->text = span_of(name.text);
        return parse_argument_of(p, *out);
    }
    if (is_first && take(p, "*")) return expr_new(p, EXPR_STAR, start, out);
    if (is_first && next_is(p, "SELECT|WITH")) { /* f(SELECT ...): one pair of parentheses does for both */
        sql_query *query;
        TRY(parse_query(p, &query));
        TRY(expr_new(p, EXPR_SUBQUERY, start, out));
        (*out)->query = query;
        return CALVE_OK;
    }
    TRY(parse_json_value(p, out));
    return is_first ? parse_fallback(p, start, out) : CALVE_OK;
}

static calve_status parse_arguments(parser *p, sql_expr *e) {
    bool pairs = sql_path_is(e->path, "json_object") || sql_path_is(e->path, "json_objectagg"), named = false;
    do {
        sql_expr *argument;
        TRY(pairs ? parse_json_pair(p, &argument) : parse_argument(p, e->args.count == 0, &argument));
        if (named && argument->kind != EXPR_NAMED)
            return syntax_error(p, argument->at, 6553, "an argument without a name cannot follow one with a name");
        named = argument->kind == EXPR_NAMED;
        APPEND(p, e->args, argument);
    } while (take(p, ","));
    return CALVE_OK;
}

static calve_status parse_plain_call(parser *p, sql_expr *e) {
    static const refusal refusals[] = {
        {"ON OVERFLOW", "ON OVERFLOW TRUNCATE is not supported"},
        {"ERROR|NULL|EMPTY ON", "ON ERROR and ON EMPTY are not supported"},
        {0},
    };
    TRY(expr_make_call(p, e));
    sql_call *call = e->call;
    call->distinct = take(p, "DISTINCT|UNIQUE");
    if (call->distinct || take(p, "ALL") || !next_is(p, ")")) TRY(parse_arguments(p, e));
    if (!next_is(p, ")")) {
        take_null_treatment(p, call);
        take(p, "ON OVERFLOW ERROR");
        if (take(p, "ORDER BY")) TRY(parse_sort_keys(p, &call->order));
        call->absent_on_null = take(p, "ABSENT ON NULL");
        call->null_on_null = !call->absent_on_null && take(p, "NULL ON NULL");
        if (take(p, "RETURNING")) TRY(parse_type(p, &call->returning));
        TRY(refuse_any(p, refusals));
    }
    if (!take(p, ")")) return expected(p, 907, "\",\" or \")\"");
    return parse_analytic_clauses(p, call);
}

static calve_status parse_cast(parser *p, sql_expr *e) {
    size_t start = p->next;
    sql_expr *value;
    TRY(parse_expr(p, &value));
    TRY(expect(p, "AS"));
    NEW(p, e->type);
    TRY(parse_type(p, e->type));
    if (e->kind == EXPR_CAST) TRY(parse_fallback(p, start, &value));
    APPEND(p, e->args, value);
    while (e->args.count < 3 && take(p, ",")) TRY(parse_argument_of(p, e));
    return expect(p, ")");
}

static calve_status parse_extract(parser *p, sql_expr *e) {
    if (!next_is(p, "YEAR|MONTH|DAY|HOUR|MINUTE|SECOND|TIMEZONE_HOUR|TIMEZONE_MINUTE|TIMEZONE_REGION|TIMEZONE_ABBR"))
        return expected(p, 30076, "a field such as YEAR or HOUR");
    sql_name field;
    TRY(parser_word(p, "a field", &field));
    e->text = span_of(field.text);
    TRY(expect(p, "FROM"));
    TRY(parse_argument_of(p, e));
    return expect(p, ")");
}

static calve_status parse_trim(parser *p, sql_expr *e) {
    size_t start = p->next;
    e->side = take(p, "LEADING") ? TRIM_LEADING : take(p, "TRAILING") ? TRIM_TRAILING : TRIM_BOTH;
    if (e->side == TRIM_BOTH) take(p, "BOTH");
    bool has_side = p->next > start;
    sql_expr *first = NULL;
    if (!has_side || !next_is(p, "FROM")) TRY(parse_expr(p, &first));
    if (has_side || next_is(p, "FROM")) {
        TRY(expect(p, "FROM"));
        TRY(parse_argument_of(p, e));
    }
    if (first) APPEND(p, e->args, first);
    return expect(p, ")");
}

static calve_status parse_special_call(parser *p, sql_expr_kind kind, sql_expr *e) {
    e->kind = kind;
    e->path = (sql_names){0};
    return kind == EXPR_EXTRACT ? parse_extract(p, e) : kind == EXPR_TRIM ? parse_trim(p, e) : parse_cast(p, e);
}

calve_status parse_call(parser *p, size_t start, sql_expr *name) {
    token function = p->tokens[start];
    TRY(expect(p, "("));
    if (name->path.count > 1) return parse_plain_call(p, name);
    if (token_is(p->text, function,
                 "JSON_TABLE|XMLTABLE|XMLELEMENT|XMLAGG|XMLFOREST|XMLQUERY|XMLSERIALIZE|XMLPARSE|XMLCAST|MULTISET|"
                 "CURSOR|TREAT"))
        return sql_error(name->path.items[0].at, 3001, p->err, "%.*s is not supported",
                         SPAN_ARGS(token_text(p->text, function)));
    if (token_is(p->text, function, "CAST")) return parse_special_call(p, EXPR_CAST, name);
    if (token_is(p->text, function, "VALIDATE_CONVERSION")) return parse_special_call(p, EXPR_CAN_CAST, name);
    if (token_is(p->text, function, "EXTRACT")) return parse_special_call(p, EXPR_EXTRACT, name);
    if (token_is(p->text, function, "TRIM")) return parse_special_call(p, EXPR_TRIM, name);
    return parse_plain_call(p, name);
}
