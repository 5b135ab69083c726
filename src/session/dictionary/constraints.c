/* constraints.c: USER_CONSTRAINTS and USER_CONS_COLUMNS. */
#include "session/constraints/constraints.h"
#include "session/dictionary/view.h"

static calve_status read_constraints(view_rows *rows, qualified_name name, table **t, constraint_list *out,
                                     calve_error *err) {
    named_object found;
    TRY(session_find(view_session(rows), name, &found, err));
    *out = (constraint_list){0};
    return (*t = found.table) ? constraints_read(table_view(*t), view_arena(rows), out, err) : CALVE_OK;
}

static void begin_row(view_rows *rows, qualified_name name, const constraint *c) {
    view_row(rows, name.schema);
    view_name(rows, "constraint_name", c->name);
    view_name(rows, "table_name", name.name);
}

static calve_status describe_parent(view_rows *rows, const constraint *c, calve_error *err) {
    static const char *const rules[] = {
        [ORPHANS_REFUSED] = "NO ACTION", [ORPHANS_DELETED] = "CASCADE", [ORPHANS_NULLED] = "SET NULL"};
    table *parent;
    constraint_list theirs;
    TRY(read_constraints(rows, c->parent, &parent, &theirs, err));
    view_name(rows, "r_owner", c->parent.schema);
    view_text(rows, "delete_rule", rules[c->on_delete]);
    for (const constraint *key = theirs.items; key < theirs.items + theirs.count; key++)
        if (constraint_has_columns(key, c->parent_ids, c->count)) view_name(rows, "r_constraint_name", key->name);
    return CALVE_OK;
}

static calve_status visit_constraints(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    static const char *const types[] = {
        [RULE_CHECK] = "C", [RULE_PRIMARY_KEY] = "P", [RULE_UNIQUE] = "U", [RULE_FOREIGN_KEY] = "R"};
    (void)kind;
    table *t;
    constraint_list all;
    TRY(read_constraints(rows, name, &t, &all, err));
    for (const constraint *c = all.items; c < all.items + all.count; c++) {
        begin_row(rows, name, c);
        view_text(rows, "constraint_type", types[c->kind]);
        view_text(rows, "search_condition", c->check);
        view_text(rows, "search_condition_vc", c->check);
        view_text(rows, "status", c->enabled ? "ENABLED" : "DISABLED");
        view_text(rows, "deferrable", "NOT DEFERRABLE");
        view_text(rows, "deferred", "IMMEDIATE");
        view_text(rows, "validated", c->validated ? "VALIDATED" : "NOT VALIDATED");
        view_text(rows, "generated", c->generated_name ? "GENERATED NAME" : "USER NAME");
        view_text(rows, "rely", c->rely ? "RELY" : NULL);
        if (c->kind == RULE_FOREIGN_KEY) TRY(describe_parent(rows, c, err));
    }
    return CALVE_OK;
}

const view_definition constraints_view = {
    "constraints",
    "owner VARCHAR2, constraint_name VARCHAR2, constraint_type VARCHAR2, table_name VARCHAR2, "
    "search_condition VARCHAR2, search_condition_vc VARCHAR2, r_owner VARCHAR2, r_constraint_name VARCHAR2, "
    "delete_rule VARCHAR2, status VARCHAR2, deferrable VARCHAR2, deferred VARCHAR2, validated VARCHAR2, "
    "generated VARCHAR2, rely VARCHAR2",
    "table_name",
    1U << NAME_TABLE,
    .visit = visit_constraints,
    .shows_owner = true};

static calve_status visit_columns(view_rows *rows, name_kind kind, qualified_name name, calve_error *err) {
    (void)kind;
    table *t;
    constraint_list all;
    TRY(read_constraints(rows, name, &t, &all, err));
    for (const constraint *c = all.items; c < all.items + all.count; c++) {
        for (size_t i = 0; i < c->count; i++) {
            int index = schema_find_id(&table_view(t)->schema, c->ids[i]);
            begin_row(rows, name, c);
            if (index >= 0) view_name(rows, "column_name", table_view(t)->schema.fields[index].name);
            if (c->kind != RULE_CHECK) view_integer(rows, "position", (int64_t)i + 1);
        }
    }
    return CALVE_OK;
}

const view_definition cons_columns_view = {
    "cons_columns",
    "owner VARCHAR2, constraint_name VARCHAR2, table_name VARCHAR2, column_name VARCHAR2, position BIGINT",
    "table_name",
    1U << NAME_TABLE,
    .visit = visit_columns,
    .shows_owner = true};
