/* The options of a sequence, and identity columns. */
#include "sql/grammar.h"

/* Oracle's bounds have up to 28 digits; those beyond 64 bits become the nearest that fit, if `clamps`. */
static calve_status parse_option(parser *p, bool clamps, sql_sequence_option *out) {
    bool negative = take(p, "-");
    if (!negative) take(p, "+");
    size_t start = p->next;
    out->given = SQL_YES;
    calve_status status = parser_integer(p, "a whole number", &out->value);
    if (status != CALVE_OK) {
        if (!clamps || p->err->number != 1426) return status;
        out->value = INT64_MAX, p->next = start + 1;
    }
    if (negative) out->value = -out->value;
    return CALVE_OK;
}

static calve_status parse_one(parser *p, sql_sequence *q) {
    static const char *const no_meaning[] = {"CACHE n", "NOCACHE|NOKEEP|KEEP|NOSCALE|NOPARTITION|NOSHARD|GLOBAL", NULL};
    if (take(p, "START WITH LIMIT VALUE")) return q->after_column = true, CALVE_OK;
    if (take(p, "START WITH")) return parse_option(p, false, &q->start);
    if (take(p, "INCREMENT BY")) return parse_option(p, false, &q->increment);
    if (take(p, "MINVALUE")) return parse_option(p, true, &q->least);
    if (take(p, "MAXVALUE")) return parse_option(p, true, &q->most);
    if (next_is(p, "SCALE|SESSION|SHARD"))
        return unsupported(p, place_here(p), "scalable, session and sharded sequences are not supported");
    if (take(p, "NOMINVALUE")) q->least.given = SQL_NO;
    if (take(p, "NOMAXVALUE")) q->most.given = SQL_NO;
    if (take(p, "CYCLE")) q->cycles = SQL_YES;
    if (take(p, "NOCYCLE")) q->cycles = SQL_NO;
    if (take(p, "ORDER")) q->ordered = SQL_YES;
    if (take(p, "NOORDER")) q->ordered = SQL_NO;
    q->restart |= take(p, "RESTART");
    take_any(p, no_meaning);
    return CALVE_OK;
}

static calve_status parse_options(parser *p, sql_sequence *q) {
    for (size_t before = 0; before != p->next;) {
        before = p->next;
        TRY(parse_one(p, q));
    }
    return CALVE_OK;
}

calve_status parse_sequence(parser *p, bool alters, sql_statement *s) {
    s->kind = alters ? STMT_ALTER_SEQUENCE : STMT_CREATE_SEQUENCE;
    NEW(p, s->sequence);
    s->sequence->conditional = take(p, alters ? "IF EXISTS" : "IF NOT EXISTS");
    TRY(parse_object(p, "a name for the sequence", &s->sequence->name));
    TRY(parse_options(p, s->sequence));
    if (!s->sequence->after_column) return CALVE_OK;
    return syntax_error(p, s->sequence->name.at, 30684, "only an identity column can START WITH LIMIT VALUE");
}

calve_status parse_identity(parser *p, sql_column *column) {
    NEW(p, column->identity);
    column->identity->name.at = column->name.at;
    column->generated_always = !take(p, "BY DEFAULT");
    if (column->generated_always) take(p, "ALWAYS");
    column->default_on_null = !column->generated_always && take(p, "ON NULL");
    column->not_null = SQL_YES;
    TRY(expect(p, "AS IDENTITY"));
    bool enclosed = take(p, "(");
    TRY(parse_options(p, column->identity));
    return enclosed ? expect(p, ")") : CALVE_OK;
}
