/* ALTER TABLE. */
#include "sql/grammar.h"

typedef calve_status (*element_rule)(parser *p, sql_columns *columns, sql_constraints *constraints);

/* One element, or several in parentheses. */
static calve_status parse_elements(parser *p, element_rule rule, sql_alteration *a) {
    if (next_is(p, "COLUMN x") || next_is(p, "COLUMN (")) p->next++;
    bool several = take(p, "(");
    do TRY(rule(p, &a->columns, &a->constraints));
    while (several && take(p, ","));
    return several ? expect(p, ")") : CALVE_OK;
}

static calve_status parse_one_name(parser *p, const char *what, sql_alteration *a) {
    sql_name *name;
    PUSH(p, a->names, name);
    return parser_name(p, what, name);
}

static calve_status parse_drop_columns(parser *p, sql_alteration *a) {
    a->kind = ALTER_DROP_COLUMNS;
    if (!next_is(p, "(")) TRY(expect(p, "COLUMN"));
    TRY(next_is(p, "(") ? parse_column_names(p, &a->names) : parse_one_name(p, "a column name", a));
    a->cascade = take(p, "CASCADE CONSTRAINTS|CONSTRAINT");
    while (take(p, "INVALIDATE|ONLINE") || take(p, "CHECKPOINT n")) {
    }
    return CALVE_OK;
}

static calve_status parse_renaming(parser *p, sql_alteration *a) {
    a->kind = take(p, "COLUMN")       ? ALTER_RENAME_COLUMN
              : take(p, "CONSTRAINT") ? ALTER_RENAME_CONSTRAINT
                                      : ALTER_RENAME_TABLE;
    if (a->kind != ALTER_RENAME_TABLE) TRY(parse_one_name(p, "the old name", a));
    TRY(expect(p, "TO"));
    return parse_one_name(p, "the new name", a);
}

/* Takes nothing if there is none. */
static calve_status parse_alteration(parser *p, sql_alteration *a) {
    static const refusal refusals[] = {
        {"ENABLE|DISABLE ALL TRIGGERS", "triggers are not supported"},
        {"COALESCE PARTITION", "COALESCE PARTITION is not supported"},
        {"ADD|DROP SUPPLEMENTAL LOG", "supplemental logging is not supported"},
        {0},
    };
    size_t start = p->next;
    TRY(refuse_any(p, refusals));
    TRY(parse_layout_alteration(p, a));
    if (p->next == start) TRY(parse_constraint_alteration(p, a));
    if (p->next > start) return CALVE_OK;
    if (take(p, "ADD")) {
        a->kind = ALTER_ADD;
        TRY(parse_elements(p, parse_table_element, a));
        return check_columns_typed(p, a->columns);
    }
    if (take(p, "MODIFY")) {
        a->kind = ALTER_MODIFY;
        return parse_elements(p, parse_column, a);
    }
    if (take(p, "DROP") || take(p, "SET UNUSED")) return parse_drop_columns(p, a);
    if (take(p, "RENAME")) return parse_renaming(p, a);
    a->kind = ALTER_EXTERNAL;
    return parse_external_clauses(p, &a->external);
}

/* SET UNUSED drops a column at once, so no unused ones are ever left. */
static calve_status skip_meaningless(parser *p) {
    static const char *const phrases[] = {"DROP UNUSED COLUMNS CHECKPOINT n",
                                          "DROP UNUSED COLUMNS",
                                          "SHRINK SPACE COMPACT|CASCADE",
                                          "SHRINK SPACE",
                                          "DEALLOCATE UNUSED",
                                          NULL};
    take_any(p, phrases);
    return skip_physical(p);
}

calve_status parse_alter_table(parser *p, sql_alter_table *t) {
    t->if_exists = take(p, "IF EXISTS");
    TRY(parse_object(p, "a table name", &t->name));
    p->table = t->name.name;
    TRY(parse_within_catalog(p, &t->name));
    size_t first = p->next;
    for (;;) {
        TRY(skip_meaningless(p));
        size_t start = p->next;
        sql_alteration alteration = {0};
        TRY(parse_alteration(p, &alteration));
        if (p->next == start) break;
        alteration.at = place_since(p, start);
        APPEND(p, t->alterations, alteration);
    }
    return p->next > first ? CALVE_OK : expected(p, 1735, "ADD, MODIFY, DROP, RENAME or another change");
}
