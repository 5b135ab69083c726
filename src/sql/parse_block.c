/* PL/SQL blocks: declarations, exception handlers, procedures and functions. */
#include "sql/grammar.h"

static calve_status parse_initial(parser *p, pl_variable *v) {
    return take(p, ":=") || take(p, "DEFAULT") ? parse_expr(p, &v->initial) : CALVE_OK;
}

/* From after the name. */
static calve_status parse_typed(parser *p, pl_variable *v) {
    TRY(parse_type(p, &v->type));
    v->not_null = !take(p, "NULL") && take(p, "NOT NULL");
    TRY(parse_initial(p, v));
    if (v->initial || (!v->constant && !v->not_null)) return CALVE_OK;
    return syntax_error(p, v->name.at, 0, "what is CONSTANT or NOT NULL needs an initial value");
}

static calve_status parse_parameters(parser *p, pl_variables *out) {
    if (take(p, "( )") || !take(p, "(")) return CALVE_OK;
    do {
        pl_variable *v;
        PUSH(p, *out, v);
        TRY(parser_name(p, "a parameter name", &v->name));
        v->mode = parse_mode(p);
        take(p, "NOCOPY");
        TRY(parse_type(p, &v->type));
        TRY(parse_initial(p, v));
        if (v->initial && v->mode != PL_IN)
            return syntax_error(p, v->initial->at, 0, "an OUT parameter cannot have a default");
    } while (take(p, ","));
    return take(p, ")") ? CALVE_OK : expected(p, 0, "\",\" or \")\"");
}

static calve_status parse_record(parser *p, pl_declaration *d) {
    d->kind = PL_DECLARE_RECORD;
    TRY(expect(p, "("));
    do {
        pl_variable *field;
        PUSH(p, d->fields, field);
        TRY(parser_name(p, "a field name", &field->name));
        TRY(parse_typed(p, field));
    } while (take(p, ","));
    return expect(p, ")");
}

static calve_status parse_type_declaration(parser *p, pl_declaration *d) {
    TRY(parser_name(p, "a name for the type", &d->name));
    TRY(expect(p, "IS"));
    if (next_is(p, "REF")) return unsupported(p, place_here(p), "cursor variables (REF CURSOR) are not supported");
    if (take(p, "RECORD")) return parse_record(p, d);
    d->kind = PL_DECLARE_TABLE;
    if (take(p, "VARRAY|ARRAY") || take(p, "VARYING ARRAY")) {
        TRY(expect(p, "("));
        TRY(parser_integer(p, "the largest size", &d->collection.limit));
        TRY(expect(p, ")"));
    } else if (!take(p, "TABLE")) {
        return expected(p, 0, "RECORD, TABLE or VARRAY");
    }
    TRY(expect(p, "OF"));
    TRY(parse_type(p, &d->collection.element));
    d->collection.not_null = take(p, "NOT NULL");
    return !d->collection.limit && take(p, "INDEX BY") ? parse_type(p, &d->collection.index) : CALVE_OK;
}

static calve_status parse_subtype(parser *p, pl_declaration *d) {
    d->kind = PL_DECLARE_SUBTYPE;
    TRY(parser_name(p, "a name for the type", &d->name));
    TRY(expect(p, "IS"));
    TRY(parse_type(p, &d->variable.type));
    d->variable.not_null = take(p, "NOT NULL");
    return CALVE_OK;
}

static calve_status parse_cursor(parser *p, pl_declaration *d) {
    d->kind = PL_DECLARE_CURSOR;
    TRY(parser_name(p, "a name for the cursor", &d->name));
    TRY(parse_parameters(p, &d->cursor.parameters));
    sql_type row = {0}; /* the query says the same */
    if (take(p, "RETURN")) TRY(parse_type(p, &row));
    TRY(expect(p, "IS"));
    return parse_query(p, &d->cursor.query);
}

static calve_status parse_pragma(parser *p, pl_declaration *d) {
    if (!take(p, "EXCEPTION_INIT"))
        return sql_error(place_here(p), 3001, p->err, "PRAGMA %.*s is not supported",
                         SPAN_ARGS(sql_text(place_here(p))));
    d->kind = PL_EXCEPTION_INIT;
    TRY(expect(p, "("));
    TRY(parser_name(p, "the name of an exception", &d->name));
    TRY(expect(p, ","));
    size_t start = p->next;
    bool negative = take(p, "-");
    int64_t code;
    TRY(parser_integer(p, "an error code", &code));
    if (negative ? code == 0 || code >= 10000000 : code != 100)
        return syntax_error(p, place_since(p, start), 0, "an error code is 100, or negative and above -10000000");
    d->error_code = (int)(negative ? -code : code);
    return expect(p, ")");
}

static calve_status parse_variable(parser *p, pl_declaration *d) {
    TRY(parser_name(p, "a declaration or BEGIN", &d->name));
    d->kind = take(p, "EXCEPTION") ? PL_DECLARE_EXCEPTION : PL_DECLARE_VARIABLE;
    if (d->kind == PL_DECLARE_EXCEPTION) return CALVE_OK;
    d->variable.name = d->name;
    d->variable.constant = take(p, "CONSTANT");
    return parse_typed(p, &d->variable);
}

static calve_status parse_declaration(parser *p, pl_declaration *d) {
    if (next_is(p, "PROCEDURE|FUNCTION")) {
        d->kind = PL_DECLARE_ROUTINE;
        NESTED(p, parse_routine(p, false, &d->routine));
        d->name = (sql_name){d->routine->name.at, d->routine->name.name};
        return CALVE_OK;
    }
    if (next_is(p, "TYPE x IS|AS") && take(p, "TYPE"))
        TRY(parse_type_declaration(p, d));
    else if (take(p, "SUBTYPE"))
        TRY(parse_subtype(p, d));
    else if (take(p, "CURSOR"))
        TRY(parse_cursor(p, d));
    else if (take(p, "PRAGMA"))
        TRY(parse_pragma(p, d));
    else
        TRY(parse_variable(p, d));
    return expect(p, ";");
}

static calve_status parse_handler(parser *p, pl_handler *h) {
    size_t start = p->next;
    TRY(expect(p, "WHEN"));
    if (!take(p, "OTHERS")) {
        do {
            sql_expr *name;
            TRY(parse_exception_name(p, &name));
            APPEND(p, h->exceptions, name);
        } while (take(p, "OR"));
    }
    TRY(expect(p, "THEN"));
    bool outer = p->in_handler;
    p->in_handler = true;
    TRY(parse_pl_statements(p, &h->body));
    p->in_handler = outer;
    h->at = place_since(p, start);
    if (h->exceptions.count == 0 && next_is(p, "WHEN"))
        return syntax_error(p, place_here(p), 0, "WHEN OTHERS must be the last handler");
    return CALVE_OK;
}

calve_status parse_block(parser *p, pl_block **out) {
    size_t start = p->next;
    NEW(p, *out);
    pl_block *b = *out;
    take(p, "DECLARE");
    while (!take(p, "BEGIN")) {
        size_t first = p->next;
        pl_declaration *d;
        PUSH(p, b->declarations, d);
        TRY(parse_declaration(p, d));
        d->at = place_since(p, first);
    }
    TRY(parse_pl_statements(p, &b->body));
    if (take(p, "EXCEPTION")) {
        do {
            pl_handler *handler;
            PUSH(p, b->handlers, handler);
            TRY(parse_handler(p, handler));
        } while (next_is(p, "WHEN"));
    }
    TRY(expect(p, "END"));
    if (next_is(p, "IF|LOOP|CASE")) return expected(p, 0, "\";\" to end the block");
    if (next_is_name(p)) p->next++;
    b->at = place_since(p, start);
    return CALVE_OK;
}

/* Promises to Oracle's optimiser and its access control, which change no result. */
static calve_status skip_routine_options(parser *p) {
    static const char *const options[] = {"AUTHID DEFINER|CURRENT_USER", "DETERMINISTIC|PARALLEL_ENABLE|RESULT_CACHE",
                                          NULL};
    static const refusal refusals[] = {
        {"PIPELINED", "pipelined functions are not supported"},
        {"AGGREGATE", "user-defined aggregates are not supported"},
        {"WRAPPED", "wrapped code is not supported"},
        {"IS|AS LANGUAGE JAVA|C", "Java and external libraries are not supported"},
        {0},
    };
    while (take_any(p, options)) {
    }
    if (take(p, "DEFAULT COLLATION")) TRY(parse_collation(p));
    return refuse_any(p, refusals);
}

/* A routine's body stands apart from the loops and handlers around its declaration. */
static calve_status parse_routine_body(parser *p, pl_routine *r) {
    const pl_routine *routine = p->routine;
    const loop_scope *loops = p->loops;
    bool in_handler = p->in_handler;
    p->routine = r, p->loops = NULL, p->in_handler = false;
    TRY(expect(p, "IS|AS"));
    TRY(parse_block(p, &r->block));
    p->routine = routine, p->loops = loops, p->in_handler = in_handler;
    return CALVE_OK;
}

calve_status parse_routine(parser *p, bool stored, pl_routine **out) {
    size_t start = p->next;
    p->in_plsql = true;
    NEW(p, *out);
    pl_routine *r = *out;
    bool is_function = next_is(p, "FUNCTION");
    TRY(expect(p, "PROCEDURE|FUNCTION"));
    if (stored) take(p, "IF NOT EXISTS");
    TRY(parse_object(p, "a name", &r->name));
    TRY(parse_parameters(p, &r->parameters));
    if (is_function) {
        TRY(expect(p, "RETURN"));
        TRY(parse_type(p, &r->returns));
    }
    TRY(skip_routine_options(p));
    if (stored || !next_is(p, ";")) TRY(parse_routine_body(p, r));
    TRY(parse_terminator(p));
    r->at = place_since(p, start);
    return CALVE_OK;
}
