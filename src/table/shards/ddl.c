#include "table/shards/ddl.h"

#include "shard/dialect.h"
#include "table/constraint.h"
#include "table/state.h"

#include <xxhash.h>

/* A constraint or an index. */
typedef struct {
    const char *name;
    const char *meaning; /* equal for two that differ at most in their own and their columns' names */
    constraint rule;
    const index_definition *index; /* NULL for a constraint */
} member;

typedef struct {
    member *items;
    size_t count;
} members;

static calve_status add_member(members *all, const constraint *c, const index_definition *d, arena *a,
                               calve_error *err) {
    SCOPED(buffer_free) buffer text = {0};
    if (d) buffer_printf(&text, "index %s %d", d->id, d->unique);
    if (!d)
        buffer_printf(&text, "%d %d %d %s", c->kind, c->on_delete, c->validated || constraint_is_key(c),
                      c->check ? c->check : "");
    if (c->kind == RULE_FOREIGN_KEY) dialect_table(c->parent, &text);
    for (size_t i = 0; i < c->count; i++) buffer_printf(&text, " %d:%d", c->ids[i], c->parent_ids[i]);
    member *m = ARENA_PUSH(a, all->items, all->count);
    TRY_ALLOC(m && !text.failed);
    *m = (member){c->name, arena_copy(a, buffer_span(&text)), *c, d};
    TRY_ALLOC(m->meaning);
    return CALVE_OK;
}

static const member *find_member(members all, const char *name, const char *meaning) {
    for (const member *m = all.items; m < all.items + all.count; m++)
        if ((!name || strcmp(m->name, name) == 0) && (!meaning || strcmp(m->meaning, meaning) == 0)) return m;
    return NULL;
}

static calve_status read_members(const table_metadata *m, arena *a, members *out, calve_error *err) {
    constraint_list rules;
    index_list indexes;
    TRY(constraints_read(m, a, &rules, err));
    TRY(indexes_read(m, a, &indexes, err));
    for (const constraint *c = rules.items; c < rules.items + rules.count; c++)
        if (constraint_is_in_force(c)) TRY(add_member(out, c, NULL, a, err));
    for (const index_definition *d = indexes.items; d < indexes.items + indexes.count; d++) {
        constraint key = constraint_of_index(d);
        const member *namesake = find_member(*out, d->name, NULL);
        bool is_that_of_key = namesake && namesake->rule.count == key.count && constraint_is_key(&namesake->rule) &&
                              memcmp(namesake->rule.ids, key.ids, key.count * sizeof *key.ids) == 0;
        if (d->kind != INDEX_SPATIAL && (d->usable || d->unique) && !is_that_of_key)
            TRY(add_member(out, &key, d, a, err));
    }
    return CALVE_OK;
}

/* What a member of one list has become in the other: itself, itself under a name that is new, or nothing. */
static const member *counterpart(const member *m, members own, members other) {
    const member *same = find_member(other, m->name, m->meaning);
    if (same || find_member(other, m->name, NULL) || m->rule.kind == RULE_CHECK) return same;
    same = find_member(other, NULL, m->meaning);
    return same && !find_member(own, same->name, NULL) ? same : NULL;
}

static void print_alter(qualified_name name, const char *action, const char *subject, buffer *out) {
    buffer_text(out, "ALTER TABLE ");
    dialect_table(name, out);
    buffer_printf(out, " %s ", action);
    dialect_name(subject, out);
}

static void print_renaming(const char *to, buffer *out) {
    buffer_text(out, " TO ");
    dialect_name(to, out);
    buffer_text(out, "; ");
}

/* Two keys that are partly NULL and otherwise equal are duplicates, but not to the server. So a second index has just
 * those rows, with each value in an array, where NULL equals NULL. The warehouse checks a duplicated table itself. */
static bool needs_null_index(const table *t, const member *m) {
    bool unique = m->index ? m->index->unique : m->rule.kind == RULE_UNIQUE;
    return unique && m->rule.count > 1 && table_is_in_shards(t);
}

/* No renaming changes it. */
static void print_null_index_name(const table *t, const member *m, buffer *out) {
    uint64_t seed = XXH3_64bits(t->pinned->uuid, strlen(t->pinned->uuid));
    buffer_printf(out, "calve_nulls_%016llx",
                  (unsigned long long)XXH3_64bits_withSeed(m->meaning, strlen(m->meaning), seed));
}

static calve_status print_null_index(const table *t, const member *m, buffer *out, calve_error *err) {
    size_t indexes[CONSTRAINT_MOST_COLUMNS];
    const schema *columns = &table_view(t)->schema;
    TRY(constraint_columns(&m->rule, m->rule.ids, columns, indexes, err));
    buffer_text(out, "CREATE UNIQUE INDEX ");
    print_null_index_name(t, m, out);
    buffer_text(out, " ON ");
    dialect_table(table_name(t), out);
    for (size_t i = 0; i < m->rule.count; i++) {
        buffer_text(out, i ? "]), (ARRAY[" : " ((ARRAY[");
        dialect_name(columns->fields[indexes[i]].name, out);
    }
    for (size_t i = 0; i < m->rule.count; i++) {
        buffer_text(out, i ? ", " : "])) WHERE num_nulls(");
        dialect_name(columns->fields[indexes[i]].name, out);
    }
    buffer_printf(out, ") BETWEEN 1 AND %zu; ", (size_t)m->rule.count - 1);
    return CALVE_OK;
}

static void print_leaving(const table *t, const member *m, const member *renamed, buffer *out) {
    qualified_name owner = t->pinned_name;
    if (!renamed && needs_null_index(t, m)) {
        buffer_text(out, "DROP INDEX IF EXISTS ");
        dialect_name(owner.schema, out);
        buffer_byte(out, '.');
        print_null_index_name(t, m, out);
        buffer_text(out, "; ");
    }
    if (renamed && strcmp(renamed->name, m->name) == 0) return;
    if (m->index) {
        buffer_text(out, renamed ? "ALTER INDEX " : "DROP INDEX IF EXISTS ");
        dialect_table((qualified_name){owner.schema, m->name}, out);
        if (renamed) buffer_text(out, " RENAME");
    } else {
        print_alter(owner, renamed ? "RENAME CONSTRAINT" : "DROP CONSTRAINT IF EXISTS", m->name, out);
    }
    renamed ? print_renaming(renamed->name, out) : buffer_text(out, "; ");
}

static calve_status print_key(const table *t, const constraint *c, const int32_t *ids, uint32_t descending, buffer *out,
                              calve_error *err) {
    size_t indexes[CONSTRAINT_MOST_COLUMNS];
    const schema *columns = &table_view(t)->schema;
    TRY(constraint_columns(c, ids, columns, indexes, err));
    for (size_t i = 0; i < c->count; i++) {
        buffer_text(out, i ? ", " : " (");
        dialect_name(columns->fields[indexes[i]].name, out);
        if (descending >> i & 1) buffer_text(out, " DESC");
    }
    buffer_byte(out, ')');
    return CALVE_OK;
}

/* The warehouse carries out a duplicated table's ON DELETE itself, and sends the outcome. */
static calve_status print_reference(table *t, const constraint *c, buffer *out, calve_error *err) {
    table *parent;
    TRY(transaction_open_table(t->tx, c->parent, &parent, err));
    buffer_text(out, " REFERENCES ");
    dialect_table(c->parent, out);
    TRY(print_key(parent, c, c->parent_ids, 0, out, err));
    if (c->on_delete == ORPHANS_DELETED && table_is_in_shards(t)) buffer_text(out, " ON DELETE CASCADE");
    buffer_text(out, " DEFERRABLE");
    return CALVE_OK;
}

/* A CHECK that has no exact translation is left to the pipeline, which applies it to every row anyway. */
static calve_status print_check(table *t, const constraint *c, arena *a, buffer *out, calve_error *err) {
    const row_test *test;
    size_t start = out->size;
    TRY(t->tx->warehouse->bind_check(t, c, a, &test, err));
    print_alter(table_name(t), "ADD CONSTRAINT", c->name, out);
    buffer_text(out, " CHECK (");
    bool exact = test->print_for_shards(test, out);
    buffer_text(out, c->validated ? "); " : ") NOT VALID; ");
    if (!exact) out->size = start;
    return CALVE_OK;
}

static calve_status print_coming(table *t, const member *m, arena *a, buffer *out, calve_error *err) {
    static const char *const kinds[] = {
        [RULE_PRIMARY_KEY] = " PRIMARY KEY", [RULE_UNIQUE] = " UNIQUE", [RULE_FOREIGN_KEY] = " FOREIGN KEY"};
    const constraint *c = &m->rule;
    if (c->kind == RULE_CHECK) return print_check(t, c, a, out, err);
    if (m->index) {
        buffer_text(out, m->index->unique ? "CREATE UNIQUE INDEX " : "CREATE INDEX ");
        dialect_name(m->name, out);
        buffer_text(out, " ON ");
        dialect_table(table_name(t), out);
    } else {
        print_alter(table_name(t), "ADD CONSTRAINT", m->name, out);
        buffer_text(out, kinds[c->kind]);
    }
    TRY(print_key(t, c, c->ids, m->index ? m->index->descending : 0, out, err));
    if (c->kind == RULE_FOREIGN_KEY) TRY(print_reference(t, c, out, err));
    buffer_text(out, c->kind == RULE_FOREIGN_KEY && !c->validated ? " NOT VALID; " : "; ");
    return needs_null_index(t, m) ? print_null_index(t, m, out, err) : CALVE_OK;
}

static void print_create(const table *t, buffer *out) {
    const schema *columns = &table_view(t)->schema;
    buffer_text(out, "CREATE SCHEMA IF NOT EXISTS ");
    dialect_name(table_name(t).schema, out);
    buffer_text(out, "; CREATE TABLE ");
    dialect_table(table_name(t), out);
    for (const field *f = columns->fields; f < columns->fields + columns->count; f++) {
        buffer_text(out, f == columns->fields ? " (" : ", ");
        dialect_name(f->name, out);
        buffer_byte(out, ' ');
        dialect_type(&f->type, out);
        if (f->required) buffer_text(out, " NOT NULL");
    }
    buffer_text(out, "); ");
}

static const field *same_column(const schema *columns, const field *f) {
    int index = schema_find_id(columns, f->id);
    return index < 0 ? NULL : &columns->fields[index];
}

/* The server's own cast from CHAR drops the spaces at the end, which are part of the value. */
static void print_keeping_padding(const char *name, const datatype *from, buffer *out) {
    buffer_text(out, " USING ");
    dialect_name(name, out);
    buffer_printf(out, " || repeat(' ', %u - %s(", from->length, from->length_in_chars ? "length" : "octet_length");
    dialect_name(name, out);
    buffer_text(out, "::text))");
}

static void print_column_change(qualified_name owner, const field *old, const field *f, buffer *out) {
    if (old && strcmp(old->name, f->name) != 0) {
        print_alter(owner, "RENAME COLUMN", old->name, out);
        print_renaming(f->name, out);
    }
    if (old && old->required && !f->required) {
        print_alter(owner, "ALTER COLUMN", f->name, out);
        buffer_text(out, " DROP NOT NULL; ");
    }
    if (old && dialect_same_type(&old->type, &f->type)) return;
    print_alter(owner, old ? "ALTER COLUMN" : "ADD COLUMN", f->name, out);
    buffer_text(out, old ? " TYPE " : " ");
    dialect_type(&f->type, out);
    if (old && old->type.padded && !f->type.padded) print_keeping_padding(f->name, &old->type, out);
    buffer_text(out, "; ");
}

static void print_reshaping(const table *t, buffer *out) {
    const schema *before = t->pending.reshaped.count ? &t->pending.reshaped : &t->pinned->schema,
                 *after = &table_view(t)->schema;
    if (!name_equal(table_name(t), t->pinned_name)) {
        print_alter(t->pinned_name, "RENAME TO", table_name(t).name, out);
        buffer_text(out, "; ");
    }
    for (const field *f = before->fields; f < before->fields + before->count; f++) {
        if (same_column(after, f)) continue;
        print_alter(table_name(t), "DROP COLUMN", f->name, out);
        buffer_text(out, "; ");
    }
    for (const field *f = after->fields; f < after->fields + after->count; f++)
        print_column_change(table_name(t), same_column(before, f), f, out);
}

static void print_requirements(const table *t, buffer *out) {
    const schema *after = &table_view(t)->schema;
    for (const field *f = after->fields; f < after->fields + after->count; f++) {
        const field *old = same_column(&t->pinned->schema, f);
        if (!f->required || (old && old->required)) continue;
        print_alter(table_name(t), "ALTER COLUMN", f->name, out);
        buffer_text(out, " SET NOT NULL; ");
    }
}

calve_status ddl_print(table *t, bool present, ddl_step step, buffer *out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    members before = {0}, after = {0};
    if (!t->pending.exists && step == DDL_COLUMNS) {
        buffer_text(out, "DROP TABLE IF EXISTS ");
        dialect_table(t->pinned_name, out);
        buffer_text(out, "; ");
    }
    if (!t->pending.exists) return CALVE_OK;
    if (present) TRY(read_members(t->pinned, &a, &before, err));
    TRY(read_members(table_view(t), &a, &after, err));
    bool foreign = step == DDL_UNLINK || step == DDL_LINK;
    for (const member *m = before.items; step <= DDL_COLUMNS && m < before.items + before.count; m++)
        if ((m->rule.kind == RULE_FOREIGN_KEY) == foreign) print_leaving(t, m, counterpart(m, before, after), out);
    if (step == DDL_COLUMNS) (present || t->pending.reshaped.count ? print_reshaping : print_create)(t, out);
    if (step == DDL_RULES && present) print_requirements(t, out);
    for (const member *m = after.items; step >= DDL_RULES && m < after.items + after.count; m++)
        if ((m->rule.kind == RULE_FOREIGN_KEY) == foreign && !counterpart(m, after, before))
            TRY(print_coming(t, m, &a, out, err));
    return CALVE_OK;
}
