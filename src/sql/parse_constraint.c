/* Constraints on columns and tables, and their states. */
#include "sql/grammar.h"

static void take_choice(parser *p, const char *yes, const char *no, sql_choice *out) {
    if (take(p, yes))
        *out = SQL_YES;
    else if (take(p, no))
        *out = SQL_NO;
}

/* The index behind a key is Oracle's way to enforce it, and says nothing about the rows. */
static calve_status skip_using_index(parser *p) {
    if (take(p, "g")) return CALVE_OK;
    size_t start = p->next;
    TRY(skip_physical(p));
    bool named = p->next == start && next_is_name(p) &&
                 !next_is(p, "ENABLE|DISABLE|VALIDATE|NOVALIDATE|RELY|NORELY|LOCAL|GLOBAL");
    if (named ? !take(p, "x . x") : next_is(p, "LOCAL|GLOBAL")) p->next++;
    return skip_physical(p);
}

static calve_status parse_state(parser *p, sql_constraint_state *state) {
    static const refusal refusals[] = {
        {"DEFERRABLE", "deferred constraints are not supported"},
        {"INITIALLY DEFERRED", "deferred constraints are not supported"},
        {"EXCEPTIONS INTO", "EXCEPTIONS INTO is not supported"},
        {0},
    };
    for (size_t before = 0; before != p->next;) {
        before = p->next;
        TRY(refuse_any(p, refusals));
        if (next_is(p, "ENABLE|DISABLE CONSTRAINT|ROW|ALL")) break; /* the next clause of ALTER TABLE */
        take_choice(p, "ENABLE", "DISABLE", &state->enabled);
        take_choice(p, "VALIDATE", "NOVALIDATE", &state->validated);
        take_choice(p, "RELY", "NORELY", &state->rely);
        take(p, "NOT DEFERRABLE");
        take(p, "INITIALLY IMMEDIATE");
        if (take(p, "USING INDEX")) TRY(skip_using_index(p));
    }
    return CALVE_OK;
}

static calve_status parse_references(parser *p, sql_constraint *c) {
    c->kind = CONSTRAINT_FOREIGN_KEY;
    TRY(expect(p, "REFERENCES"));
    TRY(parse_object(p, "a table name", &c->parent));
    if (next_is(p, "(")) TRY(parse_column_names(p, &c->parent_columns));
    if (!take(p, "ON DELETE")) return CALVE_OK;
    c->on_delete = take(p, "SET NULL") ? ON_DELETE_SET_NULL : ON_DELETE_CASCADE;
    return c->on_delete == ON_DELETE_CASCADE ? expect(p, "CASCADE") : CALVE_OK;
}

/* On a column, the constraint arrives with that column in its list. */
static calve_status parse_rule(parser *p, bool on_column, sql_constraint *c) {
    if (take(p, "CHECK")) {
        c->kind = CONSTRAINT_CHECK;
        TRY(expect(p, "("));
        TRY(parse_expr(p, &c->check));
        return expect(p, ")");
    }
    if (on_column && next_is(p, "REFERENCES")) return parse_references(p, c);
    if (!on_column && take(p, "FOREIGN KEY")) {
        TRY(parse_column_names(p, &c->columns));
        return parse_references(p, c);
    }
    c->kind = next_is(p, "UNIQUE") ? CONSTRAINT_UNIQUE : CONSTRAINT_PRIMARY_KEY;
    if (!take(p, "UNIQUE") && !take(p, "PRIMARY KEY"))
        return expected(p, 907, "PRIMARY KEY, UNIQUE, CHECK or a foreign key");
    return on_column ? CALVE_OK : parse_column_names(p, &c->columns);
}

static calve_status parse_constraint_name(parser *p, sql_constraint *c) {
    return take(p, "CONSTRAINT") ? parser_name(p, "the name of a constraint", &c->name) : CALVE_OK;
}

bool next_is_table_constraint(const parser *p) {
    return next_is(p, "CONSTRAINT|UNIQUE|CHECK") || next_is(p, "PRIMARY|FOREIGN KEY");
}

calve_status parse_table_constraint(parser *p, sql_constraint *out) {
    size_t start = p->next;
    TRY(parse_constraint_name(p, out));
    TRY(parse_rule(p, false, out));
    TRY(parse_state(p, &out->state));
    out->at = place_since(p, start);
    return CALVE_OK;
}

calve_status parse_column_constraints(parser *p, sql_column *column, sql_constraints *out) {
    while (next_is(p, "CONSTRAINT|NULL|PRIMARY|UNIQUE|CHECK|REFERENCES") || next_is(p, "NOT NULL")) {
        size_t start = p->next;
        sql_constraint c = {0};
        TRY(parse_constraint_name(p, &c));
        bool not_null = take(p, "NOT NULL");
        if (not_null || take(p, "NULL")) {
            TRY(parse_state(p, &c.state));
            column->not_null = not_null && c.state.enabled != SQL_NO ? SQL_YES : SQL_NO;
            continue;
        }
        APPEND(p, c.columns, column->name);
        TRY(parse_rule(p, true, &c));
        TRY(parse_state(p, &c.state));
        c.at = place_since(p, start);
        APPEND(p, *out, c);
    }
    return CALVE_OK;
}

static calve_status parse_existing(parser *p, sql_constraint *c) {
    size_t start = p->next;
    if (take(p, "PRIMARY KEY"))
        c->kind = CONSTRAINT_PRIMARY_KEY;
    else
        TRY(next_is(p, "UNIQUE") ? parse_rule(p, false, c) : parse_constraint_name(p, c));
    c->at = place_since(p, start);
    return CALVE_OK;
}

calve_status parse_constraint_alteration(parser *p, sql_alteration *a) {
    if (!next_is(p, "DROP|MODIFY|ENABLE|DISABLE CONSTRAINT|PRIMARY|UNIQUE") &&
        !next_is(p, "ENABLE|DISABLE VALIDATE|NOVALIDATE CONSTRAINT|PRIMARY|UNIQUE"))
        return CALVE_OK;
    sql_constraint *c;
    PUSH(p, a->constraints, c);
    a->kind = take(p, "DROP") ? ALTER_DROP_CONSTRAINT : ALTER_CONSTRAINT_STATE;
    take(p, "MODIFY");
    take_choice(p, "ENABLE", "DISABLE", &c->state.enabled);
    take_choice(p, "VALIDATE", "NOVALIDATE", &c->state.validated);
    TRY(parse_existing(p, c));
    if (c->kind == CONSTRAINT_NAMED && !c->name.text) return expect(p, "PRIMARY KEY");
    if (a->kind == ALTER_CONSTRAINT_STATE && c->state.enabled == SQL_UNSAID) TRY(parse_state(p, &c->state));
    if (take(p, "USING INDEX")) TRY(skip_using_index(p));
    a->cascade = take(p, "CASCADE");
    take(p, "KEEP|DROP INDEX");
    take(p, "ONLINE");
    return CALVE_OK;
}
