/* Operators, from the loosest to the tightest: OR, AND, NOT, comparisons, + - ||, * /, signs, **. */
#include "sql/grammar.h"

typedef calve_status (*expr_rule)(parser *p, sql_expr **out);

calve_status expr_new(parser *p, sql_expr_kind kind, size_t start, sql_expr **out) {
    NEW(p, *out);
    (*out)->kind = kind;
    (*out)->at = place_since(p, start);
    return CALVE_OK;
}

calve_status expr_wrap(parser *p, sql_expr_kind kind, size_t start, sql_expr **e) {
    sql_expr *inner = *e;
    TRY(expr_new(p, kind, start, e));
    APPEND(p, (*e)->args, inner);
    return CALVE_OK;
}

/* Adds an argument, and stretches the parent to its end. */
static calve_status extend(parser *p, sql_expr *parent, expr_rule rule) {
    sql_expr *argument;
    TRY(rule(p, &argument));
    APPEND(p, parent->args, argument);
    parent->at.size = argument->at.offset + argument->at.size - parent->at.offset;
    return CALVE_OK;
}

/* An operator that means a function: the one just taken. */
static calve_status wrap_in_call(parser *p, const char *function, size_t start, sql_expr **e) {
    TRY(expr_wrap(p, EXPR_NAME, start, e));
    APPEND(p, (*e)->path, ((sql_name){place_since(p, p->next - 1), function}));
    return expr_make_call(p, *e);
}

static calve_status parse_signed(parser *p, sql_expr **out);

static calve_status parse_power(parser *p, sql_expr **out) {
    size_t start = p->next;
    unsigned outer = chain_begin(p);
    TRY(parse_primary(p, out));
    for (;;) {
        if (take(p, "AT TIME ZONE")) {
            TRY(expr_wrap(p, EXPR_AT_TIME_ZONE, start, out));
            TRY(extend(p, *out, parse_primary));
        } else if (take(p, "AT LOCAL")) {
            TRY(expr_wrap(p, EXPR_AT_TIME_ZONE, start, out));
        } else if (p->in_plsql && take(p, "**")) {
            TRY(wrap_in_call(p, "power", start, out));
            NESTED(p, extend(p, *out, next_is(p, "-") ? parse_signed : parse_primary));
        } else {
            break;
        }
        TRY(chain_link(p));
    }
    chain_end(p, outer);
    return CALVE_OK;
}

static calve_status parse_signed(parser *p, sql_expr **out) {
    size_t start = p->next;
    bool minus = take(p, "-"), prior = !minus && take(p, "PRIOR");
    if (!minus && !prior && !take(p, "+")) return parse_power(p, out);
    NESTED(p, parse_signed(p, out));
    return minus || prior ? expr_wrap(p, minus ? EXPR_NEGATE : EXPR_PRIOR, start, out) : CALVE_OK;
}

static calve_status parse_product(parser *p, sql_expr **out) {
    size_t start = p->next;
    unsigned outer = chain_begin(p);
    TRY(parse_signed(p, out));
    for (;;) {
        if (take(p, "*"))
            TRY(expr_wrap(p, EXPR_MULTIPLY, start, out));
        else if (take(p, "/"))
            TRY(expr_wrap(p, EXPR_DIVIDE, start, out));
        else if (p->in_plsql && take(p, "MOD"))
            TRY(wrap_in_call(p, "mod", start, out));
        else
            break;
        TRY(extend(p, *out, parse_signed));
        TRY(chain_link(p));
    }
    chain_end(p, outer);
    return CALVE_OK;
}

static calve_status parse_sum(parser *p, sql_expr **out) {
    size_t start = p->next;
    unsigned outer = chain_begin(p);
    TRY(parse_product(p, out));
    for (sql_expr_kind kind, previous = EXPR_NULL;; previous = kind) {
        kind = take(p, "+") ? EXPR_ADD : take(p, "-") ? EXPR_SUBTRACT : take(p, "||") ? EXPR_CONCAT : EXPR_NULL;
        if (kind == EXPR_NULL) break;
        bool continues_list = kind == EXPR_CONCAT && previous == EXPR_CONCAT;
        if (!continues_list) TRY(expr_wrap(p, kind, start, out));
        TRY(extend(p, *out, parse_product));
        if (!continues_list) TRY(chain_link(p));
    }
    chain_end(p, outer);
    return CALVE_OK;
}

/* What follows IN, ANY or ALL. Oracle lets a single item go without parentheses. */
static calve_status parse_candidates(parser *p, sql_expr *e) {
    if (!take(p, "(")) return extend(p, e, parse_sum);
    if (next_is_query(p))
        TRY(parse_query(p, &e->query));
    else
        TRY(parse_exprs(p, &e->args));
    return expect(p, ")");
}

static bool take_comparison(parser *p, sql_comparison *out) {
    static const struct {
        const char *symbol;
        sql_comparison comparison;
    } symbols[] = {{"=", COMPARE_EQ},   {"<>", COMPARE_NE},  {"!=", COMPARE_NE},  {"^=", COMPARE_NE},
                   {"~=", COMPARE_NE},  {"<=", COMPARE_LE},  {">=", COMPARE_GE},  {"< =", COMPARE_LE},
                   {"> =", COMPARE_GE}, {"< >", COMPARE_NE}, {"! =", COMPARE_NE}, {"<", COMPARE_LT},
                   {">", COMPARE_GT}};
    if (!next_kind_is(p, TOKEN_SYMBOL) || !strchr("=<>!^~", p->text.data[peek(p, 0).offset])) return false;
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        *out = symbols[i].comparison;
        if (take(p, symbols[i].symbol)) return true;
    }
    return false;
}

static calve_status finish_comparison(parser *p, sql_comparison comparison, size_t start, sql_expr **e) {
    sql_expr_kind kind = next_is(p, "ANY|SOME (") ? EXPR_ANY : next_is(p, "ALL (") ? EXPR_ALL : EXPR_COMPARE;
    TRY(expr_wrap(p, kind, start, e));
    (*e)->comparison = comparison;
    if (kind == EXPR_COMPARE) return extend(p, *e, parse_sum);
    p->next++;
    TRY(parse_candidates(p, *e));
    (*e)->at = place_since(p, start);
    return CALVE_OK;
}

static calve_status parse_predicate(parser *p, sql_expr **out) {
    static const refusal after_is[] = {
        {"JSON", "IS JSON is not supported"},
        {"NAN|INFINITE", "IS NAN and IS INFINITE are not supported"},
        {0},
    };
    size_t start = p->next;
    TRY(parse_sum(p, out));
    sql_comparison comparison;
    if (take_comparison(p, &comparison)) return finish_comparison(p, comparison, start, out);
    bool negated = next_is(p, "NOT IN|LIKE|BETWEEN") && take(p, "NOT");
    if (take(p, "IS")) {
        negated = take(p, "NOT");
        TRY(refuse_any(p, after_is));
        TRY(expect(p, "NULL"));
        TRY(expr_wrap(p, EXPR_IS_NULL, start, out));
    } else if (take(p, "IN")) {
        TRY(expr_wrap(p, EXPR_IN, start, out));
        TRY(parse_candidates(p, *out));
        (*out)->at = place_since(p, start);
    } else if (take(p, "BETWEEN")) {
        TRY(expr_wrap(p, EXPR_BETWEEN, start, out));
        TRY(extend(p, *out, parse_sum));
        TRY(expect(p, "AND"));
        TRY(extend(p, *out, parse_sum));
    } else if (take(p, "LIKE")) {
        TRY(expr_wrap(p, EXPR_LIKE, start, out));
        TRY(extend(p, *out, parse_sum));
        if (take(p, "ESCAPE")) TRY(extend(p, *out, parse_sum));
    }
    return negated ? expr_wrap(p, EXPR_NOT, start, out) : CALVE_OK;
}

static calve_status parse_not(parser *p, sql_expr **out) {
    size_t start = p->next;
    if (!take(p, "NOT")) return parse_predicate(p, out);
    NESTED(p, parse_not(p, out));
    return expr_wrap(p, EXPR_NOT, start, out);
}

ALWAYS_INLINE calve_status parse_run(parser *p, const char *word, sql_expr_kind kind, expr_rule rule, sql_expr **out) {
    size_t start = p->next;
    TRY(rule(p, out));
    if (next_is(p, word)) TRY(expr_wrap(p, kind, start, out));
    while (take(p, word)) TRY(extend(p, *out, rule));
    return CALVE_OK;
}

static calve_status parse_and(parser *p, sql_expr **out) { return parse_run(p, "AND", EXPR_AND, parse_not, out); }

calve_status parse_expr(parser *p, sql_expr **out) {
    NESTED(p, parse_run(p, "OR", EXPR_OR, parse_and, out));
    return CALVE_OK;
}

calve_status parse_operand(parser *p, sql_expr **out) {
    NESTED(p, parse_sum(p, out));
    return CALVE_OK;
}

calve_status parse_argument_of(parser *p, sql_expr *parent) { return extend(p, parent, parse_expr); }

calve_status parse_exprs(parser *p, sql_exprs *out) {
    do {
        sql_expr *e;
        TRY(parse_expr(p, &e));
        APPEND(p, *out, e);
    } while (take(p, ","));
    return CALVE_OK;
}

calve_status parse_expr_after(parser *p, const char *phrase, sql_expr **out) {
    return take(p, phrase) ? parse_expr(p, out) : CALVE_OK;
}
