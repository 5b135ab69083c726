/* follow.c: keeping constraints true to changes of their tables. */
#include "session/constraints/condition.h"
#include "session/constraints/constraints.h"
#include "session/state.h"
#include "table/enforce.h"

/* A table's constraints, and the foreign keys of other tables to it. */
typedef struct {
    arena arena;
    constraint_list own;
    referrer_list others;
} ties;

static void ties_end(ties *all) { arena_free(&all->arena); }

static calve_status ties_read(table *t, ties *out, calve_error *err) {
    referrer_list all;
    TRY(constraints_read(table_view(t), &out->arena, &out->own, err));
    TRY(constraint_referrers(t, &out->arena, &all, err));
    out->others.items = all.items;
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].table != t) all.items[out->others.count++] = all.items[i];
    return CALVE_OK;
}

static bool refers_to_itself(const table *t, const constraint *c) {
    return c->kind == RULE_FOREIGN_KEY && name_equal(c->parent, table_name(t));
}

static calve_status drop_referrer(const referrer *r, bool cascade, int number, sql_place at, calve_error *err) {
    if (cascade) return constraint_drop(r->table, &r->key, err);
    return sql_error(at, number, err,
                     "the foreign key %s of %s.%s refers to this; add CASCADE CONSTRAINTS to drop it too", r->key.name,
                     NAME_ARGS(table_name(r->table)));
}

calve_status constraints_drop_table(table *t, bool cascade, sql_place at, calve_error *err) {
    SCOPED(ties_end) ties all = {0};
    if (table_check_writable(t, err) != CALVE_OK) return CALVE_OK; /* it is only forgotten */
    TRY(ties_read(t, &all, err));
    for (size_t i = 0; i < all.others.count; i++) TRY(drop_referrer(&all.others.items[i], cascade, 2449, at, err));
    for (size_t i = 0; i < all.own.count; i++) TRY(constraint_drop(t, &all.own.items[i], err));
    return CALVE_OK;
}

calve_status constraints_drop_columns(table *t, sql_names names, bool cascade, calve_error *err) {
    SCOPED(ties_end) ties all = {0};
    const schema *columns = &table_view(t)->schema;
    bool *goes = ARENA_NEW(&all.arena, bool, columns->count), *stays = ARENA_NEW(&all.arena, bool, columns->count);
    TRY_ALLOC(goes && stays);
    for (size_t i = 0, index; i < names.count; i++) {
        TRY(find_column(columns, &names.items[i], &index, err));
        goes[index] = true;
    }
    for (size_t i = 0; i < columns->count; i++) stays[i] = !goes[i];
    sql_place at = names.items[0].at;
    TRY(ties_read(t, &all, err));
    for (const referrer *r = all.others.items; r < all.others.items + all.others.count; r++)
        if (constraint_touches(&r->key, r->key.parent_ids, columns, goes))
            TRY(drop_referrer(r, cascade, 12992, at, err));
    for (const constraint *c = all.own.items; c < all.own.items + all.own.count; c++) {
        bool as_parent = refers_to_itself(t, c) && constraint_touches(c, c->parent_ids, columns, goes);
        if (!as_parent && !constraint_touches(c, c->ids, columns, goes)) continue;
        if (!cascade && constraint_touches(c, c->ids, columns, stays))
            return sql_error(at, as_parent ? 12992 : 12991, err,
                             "the constraint %s uses this column and others; add CASCADE CONSTRAINTS to drop it too",
                             c->name);
        TRY(constraint_drop(t, c, err));
    }
    return CALVE_OK;
}

calve_status constraints_rename_column(table *t, size_t index, const char *name, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    constraint_list all;
    TRY(constraints_read(table_view(t), &a, &all, err));
    for (constraint *c = all.items; c < all.items + all.count; c++) {
        if (c->kind != RULE_CHECK) continue;
        TRY(condition_rename_column(c, &table_view(t)->schema, index, name, &a, err));
        TRY(constraint_store(t, c, err));
    }
    return CALVE_OK;
}

calve_status constraints_rename_table(table *t, qualified_name name, calve_error *err) {
    SCOPED(ties_end) ties all = {0};
    TRY(ties_read(t, &all, err));
    for (constraint *c = all.own.items; c < all.own.items + all.own.count; c++)
        if (refers_to_itself(t, c)) c->parent = name;
    TRY(table_rename(t, name, err));
    for (size_t i = 0; i < all.own.count; i++) TRY(constraint_keep(t, &all.own.items[i], err));
    for (referrer *r = all.others.items; r < all.others.items + all.others.count; r++) {
        r->key.parent = name;
        TRY(constraint_store(r->table, &r->key, err));
    }
    return CALVE_OK;
}

/* Tells whether one of the columns has another type now. */
static bool follow_ids(int32_t *ids, size_t count, const schema *before, const schema *now) {
    bool retyped = false;
    for (size_t i = 0; i < count; i++) {
        int index = schema_find_id(before, ids[i]);
        if (index < 0) continue;
        retyped |= !type_equal(&before->fields[index].type, &now->fields[index].type);
        ids[i] = now->fields[index].id;
    }
    return retyped;
}

static calve_status check_required(const constraint *c, const schema *columns, sql_place at, calve_error *err) {
    for (size_t i = 0; c->kind == RULE_PRIMARY_KEY && constraint_is_in_force(c) && i < c->count; i++) {
        int index = schema_find_id(columns, c->ids[i]);
        if (index >= 0 && !columns->fields[index].required)
            return sql_error(at, 1451, err, "the column %s is in the primary key, so it cannot be NULL",
                             columns->fields[index].name);
    }
    return CALVE_OK;
}

/* CHAR's padding, or the meaning of an operator, can change with the type, so the rows are checked again. */
static calve_status restate(session *s, table *t, constraint *c, sql_place at, arena *a, calve_error *err) {
    workspace space = session_workspace(s);
    TRY(constraint_store(t, c, err));
    if (c->kind == RULE_CHECK) TRY(condition_bind(t, c, a, &(const row_test *){0}, err));
    if (c->kind == RULE_FOREIGN_KEY) {
        table *parent;
        TRY(transaction_open_table(table_transaction(t), c->parent, &parent, err));
        TRY(constraint_check_types(c, &table_view(t)->schema, &table_view(parent)->schema, at, err));
    }
    return c->validated ? enforce_on_files(&space, t, (constraint_list){c, 1}, NULL, err) : CALVE_OK;
}

calve_status constraints_modify_columns(session *s, table *t, const schema *before, sql_place at, calve_error *err) {
    SCOPED(ties_end) ties all = {0};
    const schema now = table_view(t)->schema;
    TRY(ties_read(t, &all, err));
    for (constraint *c = all.own.items; c < all.own.items + all.own.count; c++) {
        bool retyped = follow_ids(c->ids, c->count, before, &now);
        if (refers_to_itself(t, c)) retyped |= follow_ids(c->parent_ids, c->count, before, &now);
        TRY(check_required(c, &now, at, err));
        if (retyped) TRY(restate(s, t, c, at, &all.arena, err));
    }
    for (referrer *r = all.others.items; r < all.others.items + all.others.count; r++)
        if (follow_ids(r->key.parent_ids, r->key.count, before, &now))
            TRY(restate(s, r->table, &r->key, at, &all.arena, err));
    return CALVE_OK;
}

calve_status constraints_revalidate(session *s, table *t, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    workspace space = session_workspace(s);
    constraint_list all;
    TRY(constraints_read(table_view(t), &a, &all, err));
    for (constraint *c = all.items; c < all.items + all.count; c++)
        if (c->validated) TRY(enforce_on_files(&space, t, (constraint_list){c, 1}, NULL, err));
    return CALVE_OK;
}
