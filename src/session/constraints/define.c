/* define.c: adding, dropping, enabling and disabling constraints. */
#include "bind/types.h"
#include "column/declare.h"
#include "column/number.h"
#include "session/constraints/condition.h"
#include "session/constraints/constraints.h"
#include "session/state.h"
#include "session/stored_rows.h"
#include "table/enforce.h"

#include <xxhash.h>

#define NAME_KIND "CONSTRAINT"

static qualified_name entry_of(const table *t, const char *name) {
    return (qualified_name){table_name(t).schema, name};
}

calve_status constraint_keep(table *t, const constraint *c, calve_error *err) {
    TRY(constraint_store(t, c, err));
    return transaction_put_object(table_transaction(t), NAME_KIND, entry_of(t, c->name), table_name(t).name, err);
}

calve_status constraint_drop(table *t, const constraint *c, calve_error *err) {
    TRY(constraint_remove(t, c, err));
    return transaction_put_object(table_transaction(t), NAME_KIND, entry_of(t, c->name), NULL, err);
}

static constraint *find_named(constraint_list all, const char *name) {
    for (size_t i = 0; i < all.count; i++)
        if (strcmp(all.items[i].name, name) == 0) return &all.items[i];
    return NULL;
}

/* The table that has a constraint of this name, or NULL. Other engines drop tables and leave the entries behind. */
static calve_status find_owner(table *t, const char *name, arena *a, table **out, calve_error *err) {
    constraint_list all;
    const char *owner;
    TRY(constraints_read(table_view(t), a, &all, err));
    if ((*out = find_named(all, name) ? t : NULL)) return CALVE_OK;
    TRY(transaction_get_object(table_transaction(t), NAME_KIND, entry_of(t, name), &owner, err));
    if (!owner) return CALVE_OK;
    calve_status found = transaction_open_table(table_transaction(t), entry_of(t, owner), &t, err);
    if (found != CALVE_OK) return found == CALVE_ENOTFOUND ? CALVE_OK : found;
    TRY(constraints_read(table_view(t), a, &all, err));
    *out = find_named(all, name) ? t : NULL;
    return CALVE_OK;
}

static calve_status choose_name(table *t, const sql_name *given, arena *a, constraint *c, calve_error *err) {
    const char *uuid = table_view(t)->uuid;
    c->generated_name = !given->text;
    for (uint64_t n = XXH3_64bits(uuid, strlen(uuid));; n++) {
        table *owner;
        TRY_ALLOC(c->name = given->text ? given->text : arena_printf(a, "sys_c%07u", (unsigned)(n % 10000000)));
        TRY(find_owner(t, c->name, a, &owner, err));
        if (!owner) return CALVE_OK;
        if (given->text)
            return sql_error(given->at, 2264, err, "%s.%s already has a constraint named %s",
                             NAME_ARGS(table_name(owner)), c->name);
    }
}

static bool has_id(const int32_t *ids, size_t count, int32_t id) {
    while (count && ids[count - 1] != id) count--;
    return count;
}

bool constraint_has_columns(const constraint *key, const int32_t *ids, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!has_id(key->ids, key->count, ids[i])) return false;
    return constraint_is_key(key) && key->count == count;
}

static constraint *find_key(constraint_list all, const int32_t *ids, size_t count) {
    for (constraint *c = all.items; c < all.items + all.count; c++)
        if (count ? constraint_has_columns(c, ids, count) : c->kind == RULE_PRIMARY_KEY) return c;
    return NULL;
}

static calve_status find_ids(const table *t, sql_names names, int32_t *ids, calve_error *err) {
    const schema *columns = &table_view(t)->schema;
    for (size_t i = 0, index; i < names.count; i++) {
        const sql_name *name = &names.items[i];
        if (i == CONSTRAINT_MOST_COLUMNS)
            return sql_error(name->at, 2257, err, "a key can have at most %d columns", CONSTRAINT_MOST_COLUMNS);
        TRY(find_column(columns, name, &index, err));
        const field *f = &columns->fields[index];
        if (has_id(ids, i, f->id)) return sql_error(name->at, 957, err, "the column %s is named twice", name->text);
        if (type_is_nested(&f->type) || f->type.geometry)
            return sql_error(name->at, 2329, err, "a %s cannot be in a key", type_name(&f->type).text);
        ids[i] = f->id;
    }
    return CALVE_OK;
}

calve_status constraint_check_types(const constraint *c, const schema *child, const schema *parent, sql_place at,
                                    calve_error *err) {
    size_t ours[CONSTRAINT_MOST_COLUMNS], theirs[CONSTRAINT_MOST_COLUMNS];
    TRY(constraint_columns(c, c->ids, child, ours, err));
    TRY(constraint_columns(c, c->parent_ids, parent, theirs, err));
    for (size_t i = 0; i < c->count; i++) {
        const field *x = &child->fields[ours[i]], *y = &parent->fields[theirs[i]];
        if (x->type.kind != y->type.kind && !(type_is_exact(&x->type) && type_is_exact(&y->type)))
            return sql_error(at, 2267, err, "the column %s is %s, and cannot refer to %s, which is %s", x->name,
                             type_name(&x->type).text, y->name, type_name(&y->type).text);
    }
    return CALVE_OK;
}

static calve_status define_foreign_key(session *s, table *t, const sql_constraint *d, arena *a, constraint *c,
                                       calve_error *err) {
    static const orphan_rule rules[] = {[ON_DELETE_REFUSE] = ORPHANS_REFUSED,
                                        [ON_DELETE_CASCADE] = ORPHANS_DELETED,
                                        [ON_DELETE_SET_NULL] = ORPHANS_NULLED};
    table *parent;
    constraint_list theirs;
    sql_object name = d->parent;
    const sql_object own = name_in_full(table_name(t), name.at);
    if (!name.schema) name.schema = own.schema;
    if (!name.catalog) name.catalog = own.catalog;
    TRY(session_find_table(s, &name, &parent, err));
    if (strcmp(name.catalog, own.catalog) != 0)
        return sql_error(name.at, 2021, err, "a foreign key can refer only to a table of the same catalog");
    TRY(constraints_read(table_view(parent), a, &theirs, err));
    TRY(find_ids(parent, d->parent_columns, c->parent_ids, err));
    c->parent = table_name(parent), c->on_delete = rules[d->on_delete];
    const constraint *key = find_key(theirs, c->parent_ids, d->parent_columns.count);
    if (!key && !d->parent_columns.count)
        return sql_error(name.at, 2268, err, "%s.%s has no primary key", NAME_ARGS(c->parent));
    if (!d->parent_columns.count) memcpy(c->parent_ids, key->ids, sizeof c->parent_ids);
    if (c->count != (key ? key->count : d->parent_columns.count))
        return sql_error(d->at, 2256, err, "a foreign key needs as many columns as the key that it refers to");
    if (!key)
        return sql_error(name.at, 2270, err, "%s.%s has no primary or unique key of these columns",
                         NAME_ARGS(c->parent));
    return constraint_check_types(c, &table_view(t)->schema, &table_view(parent)->schema, d->at, err);
}

static calve_status check_distinct(const table *t, const constraint *c, sql_place at, arena *a, calve_error *err) {
    constraint_list all;
    TRY(constraints_read(table_view(t), a, &all, err));
    const constraint *same = c->kind == RULE_PRIMARY_KEY ? find_key(all, NULL, 0) : NULL;
    if (same) return sql_error(at, 2260, err, "the table already has a primary key, %s", same->name);
    if (constraint_is_key(c) && (same = find_key(all, c->ids, c->count)))
        return sql_error(at, 2261, err, "the table already has a key of these columns, %s", same->name);
    for (same = all.items; c->kind == RULE_FOREIGN_KEY && same < all.items + all.count; same++)
        if (same->kind == c->kind && name_equal(same->parent, c->parent) && !memcmp(same->ids, c->ids, sizeof c->ids) &&
            !memcmp(same->parent_ids, c->parent_ids, sizeof c->ids))
            return sql_error(at, 2275, err, "the table already has this foreign key, %s", same->name);
    return CALVE_OK;
}

static calve_status refuse_null(const void *context, const column *values, arena *a, calve_error *err) {
    (void)a;
    if (!values->valid || !memchr(values->valid, 0, values->rows)) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "the column %s holds NULLs", ((const field *)context)->name);
}

/* Other engines trust NOT NULL, so this looks at the rows even under NOVALIDATE. */
static calve_status require_columns(session *s, table *t, const constraint *c, arena *a, calve_error *err) {
    size_t indexes[CONSTRAINT_MOST_COLUMNS];
    schema columns;
    bool changed = false;
    TRY_ALLOC(schema_copy(&table_view(t)->schema, a, &columns));
    TRY(constraint_columns(c, c->ids, &columns, indexes, err));
    for (size_t i = 0; i < c->count; i++) {
        field *f = &columns.fields[indexes[i]];
        if (f->required) continue;
        TRY(check_stored_values(s, t, indexes[i], refuse_null, f, err));
        changed = f->required = true;
    }
    return changed ? table_set_schema(t, &columns, err) : CALVE_OK;
}

static calve_status check_parent_key(table *t, const constraint *c, sql_place at, arena *a, calve_error *err) {
    table *parent;
    constraint_list theirs;
    TRY(transaction_open_table(table_transaction(t), c->parent, &parent, err));
    TRY(constraints_read(table_view(parent), a, &theirs, err));
    const constraint *key = find_key(theirs, c->parent_ids, c->count);
    if (key && constraint_is_in_force(key)) return CALVE_OK;
    return sql_error(at, 2270, err, "the key of %s.%s that %s refers to is not enabled", NAME_ARGS(c->parent), c->name);
}

static calve_status validate(session *s, table *t, constraint *c, bool was_valid, arena *a, calve_error *err) {
    if (c->kind == RULE_PRIMARY_KEY && constraint_is_in_force(c)) TRY(require_columns(s, t, c, a, err));
    if (!c->validated || was_valid) return CALVE_OK;
    workspace space = session_workspace(s);
    TRY(table_rely_on_rows(t, err));
    return enforce_on_files(&space, t, (constraint_list){c, 1}, NULL, err);
}

static calve_status set_state(session *s, table *t, constraint *c, sql_constraint_state state, sql_place at, arena *a,
                              calve_error *err) {
    static const int numbers[] = {
        [RULE_CHECK] = 2293, [RULE_PRIMARY_KEY] = 2437, [RULE_UNIQUE] = 2299, [RULE_FOREIGN_KEY] = 2298};
    bool was_valid = c->validated;
    if (state.enabled) c->validated = c->enabled = state.enabled == SQL_YES;
    if (state.validated) c->validated = state.validated == SQL_YES;
    if (state.rely) c->rely = state.rely == SQL_YES;
    if (c->kind == RULE_FOREIGN_KEY && constraint_is_in_force(c)) TRY(check_parent_key(t, c, at, a, err));
    if (validate(s, t, c, was_valid, a, err) == CALVE_OK) return constraint_keep(t, c, err);
    if (err->code != CALVE_EDATA) return err->code;
    error_wrap(err, "cannot validate %s", c->name);
    err->number = numbers[c->kind];
    return sql_error_locate(at, err);
}

static calve_status add(session *s, table *t, const sql_constraint *d, calve_error *err) {
    static const rule_kind kinds[] = {[CONSTRAINT_PRIMARY_KEY] = RULE_PRIMARY_KEY,
                                      [CONSTRAINT_UNIQUE] = RULE_UNIQUE,
                                      [CONSTRAINT_CHECK] = RULE_CHECK,
                                      [CONSTRAINT_FOREIGN_KEY] = RULE_FOREIGN_KEY};
    SCOPED(arena_free) arena a = {0};
    constraint c = {.kind = kinds[d->kind], .count = d->check ? 0 : d->columns.count};
    TRY(d->check ? condition_define(t, d->check, &a, &c, err) : find_ids(t, d->columns, c.ids, err));
    if (c.kind == RULE_FOREIGN_KEY) TRY(define_foreign_key(s, t, d, &a, &c, err));
    TRY(check_distinct(t, &c, d->at, &a, err));
    TRY(choose_name(t, &d->name, &a, &c, err));
    sql_constraint_state state = d->state;
    if (!state.enabled) state.enabled = SQL_YES;
    return set_state(s, t, &c, state, d->at, &a, err);
}

calve_status constraints_add(session *s, table *t, sql_constraints declared, calve_error *err) {
    /* A foreign key may refer to a key that is declared after it. */
    for (int foreign = 0; foreign < 2; foreign++)
        for (const sql_constraint *d = declared.items; d < declared.items + declared.count; d++)
            if ((d->kind == CONSTRAINT_FOREIGN_KEY) == foreign) TRY(add(s, t, d, err));
    return CALVE_OK;
}

bool constraints_require(sql_constraints declared, const char *name) {
    for (const sql_constraint *d = declared.items; d < declared.items + declared.count; d++)
        for (size_t i = 0; d->kind == CONSTRAINT_PRIMARY_KEY && d->state.enabled != SQL_NO && i < d->columns.count; i++)
            if (strcmp(d->columns.items[i].text, name) == 0) return true;
    return false;
}

static calve_status find_existing(table *t, const sql_constraint *d, int number, arena *a, constraint **out,
                                  calve_error *err) {
    constraint_list all;
    int32_t ids[CONSTRAINT_MOST_COLUMNS];
    TRY(constraints_read(table_view(t), a, &all, err));
    TRY(find_ids(t, d->columns, ids, err));
    *out = d->name.text ? find_named(all, d->name.text) : find_key(all, ids, d->columns.count);
    if (*out) return CALVE_OK;
    return sql_error(d->at, number, err, "%s.%s has no such constraint", NAME_ARGS(table_name(t)));
}

/* A key cannot go, or cease to be in force, from under the foreign keys that need it. */
static calve_status release_key(table *t, const constraint *key, const sql_alteration *change, arena *a,
                                calve_error *err) {
    bool drops = change->kind == ALTER_DROP_CONSTRAINT;
    referrer_list all;
    TRY(constraint_referrers(t, a, &all, err));
    for (referrer *r = all.items; r < all.items + all.count; r++) {
        if (!constraint_has_columns(key, r->key.parent_ids, r->key.count)) continue;
        if (!drops && !constraint_is_in_force(&r->key)) continue;
        if (!change->cascade)
            return sql_error(change->at, drops ? 2273 : 2297, err,
                             "the foreign key %s of %s.%s refers to %s; add CASCADE to %s it too", r->key.name,
                             NAME_ARGS(table_name(r->table)), key->name, drops ? "drop" : "disable");
        r->key.enabled = r->key.validated = false;
        TRY(drops ? constraint_drop(r->table, &r->key, err) : constraint_store(r->table, &r->key, err));
    }
    return CALVE_OK;
}

calve_status constraints_alter(session *s, table *t, const sql_alteration *change, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    constraint *c;
    if (change->kind == ALTER_RENAME_CONSTRAINT) {
        const sql_name *from = &change->names.items[0];
        TRY(find_existing(t, &(sql_constraint){from->at, .name = *from}, 23292, &a, &c, err));
        constraint old = *c;
        TRY(choose_name(t, &change->names.items[1], &a, c, err));
        TRY(constraint_drop(t, &old, err));
        return constraint_keep(t, c, err);
    }
    const sql_constraint *d = change->constraints.items;
    bool drops = change->kind == ALTER_DROP_CONSTRAINT;
    int missing = !drops             ? d->state.enabled == SQL_NO ? 2431 : 2430
                  : d->name.text     ? 2443
                  : d->columns.count ? 2442
                                     : 2441;
    TRY(find_existing(t, d, missing, &a, &c, err));
    if (!drops) TRY(set_state(s, t, c, d->state, d->at, &a, err));
    if (drops || !constraint_is_in_force(c)) TRY(release_key(t, c, change, &a, err));
    return drops ? constraint_drop(t, c, err) : CALVE_OK;
}
