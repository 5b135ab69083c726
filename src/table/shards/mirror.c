#include "table/shards/mirror.h"

#include "shard/dialect.h"
#include "table/constraint.h"
#include "table/shards/branch.h"
#include "table/shards/ddl.h"
#include "table/shards/rules.h"
#include "table/shards/ship.h"
#include "table/state.h"

/* A table that real shards have, or are to have, and that has changed. */
typedef struct {
    table *table;
    sharding before, after;
    bool appends, replaces; /* the rows of a duplicated table */
} change;

typedef struct {
    transaction *tx;
    arena arena;
    buffer sql;
    change *changes;
    size_t count;
} mirror;

static void mirror_end(mirror *m) { arena_free(&m->arena), buffer_free(&m->sql); }

static calve_status run_printed(mirror *m, branch *b, calve_error *err) {
    if (!m->sql.size && !m->sql.failed) return CALVE_OK;
    TRY(branch_enter(b, m->tx->nchanges, err));
    TRY(link_run(b->link, buffer_string(&m->sql), err));
    buffer_clear(&m->sql);
    return CALVE_OK;
}

calve_status mirror_columns(table *t, calve_error *err) {
    if (!t->pending.altered) return CALVE_OK;
    table_change done = {.kind = CHANGE_RESHAPE};
    SCOPED(mirror_end) mirror m = {.tx = t->tx};
    sharding map;
    TRY(sharding_check_rules(t, err));
    TRY(sharding_read(table_view(t), &m.arena, &map, err));
    for (size_t i = 0; i < map.shards.count; i++) {
        branch *b;
        TRY(branch_find(t->tx, map.shards.items[i], &b, err));
        TRY(ddl_print(t, !t->is_new, DDL_COLUMNS, &m.sql, err));
        TRY(run_printed(&m, b, err));
    }
    TRY_ALLOC(schema_copy(&table_view(t)->schema, &t->tx->memory, &done.columns));
    return table_log(t, done, err);
}

static calve_status note_change(mirror *m, table *t, calve_error *err) {
    const pending_state *p = &t->pending;
    bool redefined = p->altered || !p->exists || !name_equal(p->name, t->pinned_name);
    bool replaces = p->truncated || p->removed.count || p->went_back;
    if (t->is_maintained) return CALVE_OK; /* its files change, and its rows do not */
    if (!sharding_kind_of(p->view) || (t->is_new && !p->exists) || !(redefined || replaces || p->nadded))
        return CALVE_OK;
    if (redefined && p->exists) TRY(sharding_check_rules(t, err));
    if (!sharding_is_real(p->view)) return CALVE_OK;
    bool ours = true;
    if (!p->exists) TRY(table_try_place(t, &ours, err));
    if (!ours) return CALVE_OK; /* a copy of a warehouse only forgets the original's table */
    if (shard_acted_as(m->tx))
        return error_set(err, CALVE_EUSAGE, "this change to %s.%s must reach every shard, so make it without --shard",
                         NAME_ARGS(p->name));
    change *c = ARENA_PUSH(&m->arena, m->changes, m->count);
    TRY_ALLOC(c);
    c->table = t;
    if (!t->is_new) TRY(sharding_read(t->pinned, &m->arena, &c->before, err));
    TRY(sharding_read(p->view, &m->arena, &c->after, err));
    bool copied = c->after.kind == SHARDING_DUPLICATED && p->exists;
    c->replaces = copied && replaces, c->appends = copied && !replaces && p->nadded;
    for (size_t i = 0; i < c->after.shards.count; i++)
        TRY(branch_find(m->tx, c->after.shards.items[i], &(branch *){0}, err));
    /* Rows that a rival adds meanwhile would be missing from a whole copy. */
    bool whole = c->replaces || (copied && c->before.shards.count < c->after.shards.count);
    return whole ? table_rely_on_rows(t, err) : CALVE_OK;
}

static bool had(const change *c, const branch *b) { return sharding_find(&c->before, b->address.name) >= 0; }
static bool has(const change *c, const branch *b) { return sharding_find(&c->after, b->address.name) >= 0; }

static calve_status print_step(mirror *m, const branch *b, ddl_step step, buffer *out, calve_error *err) {
    for (const change *c = m->changes; c < m->changes + m->count; c++)
        if (has(c, b)) TRY(ddl_print(c->table, had(c, b), step, out, err));
    return CALVE_OK;
}

static void print_on_table(const char *before, const table *t, const char *after, buffer *out) {
    buffer_text(out, before);
    dialect_table(table_name(t), out);
    buffer_text(out, after);
}

/* Shuts out writers first, so the answer holds until the commit. */
static calve_status find_rows(mirror *m, branch *b, const table *t, bool *found, calve_error *err) {
    SCOPED(buffer_free) buffer sql = {0};
    const char *row;
    print_on_table("LOCK ", t, " IN SHARE ROW EXCLUSIVE MODE; ", &sql);
    print_on_table("SELECT 1 FROM ", t, " LIMIT 1", &sql);
    TRY(branch_enter(b, m->tx->nchanges, err));
    TRY(link_ask(b->link, buffer_string(&sql), &row, err));
    *found = row;
    return CALVE_OK;
}

/* The server truncates a parent only together with its descendants, so those must be empty. */
static calve_status list_descendants(mirror *m, branch *b, table *t, text_list *seen, calve_error *err) {
    referrer_list all;
    TRY_ALLOC(text_list_add(seen, &m->arena, table_view(t)->uuid));
    text_list_sort(*seen);
    TRY(constraint_referrers(t, &m->arena, &all, err));
    for (const referrer *r = all.items; r < all.items + all.count; r++) {
        if (!constraint_is_in_force(&r->key) || text_list_has(*seen, table_view(r->table)->uuid)) continue;
        bool found;
        TRY(find_rows(m, b, r->table, &found, err));
        if (found)
            return error_numbered(err, CALVE_EDATA, 2266,
                                  "%s.%s has rows, and refers to %s.%s by the foreign key %s; truncate it first",
                                  NAME_ARGS(table_name(r->table)), NAME_ARGS(table_name(t)), r->key.name);
        print_on_table(", ", r->table, "", &m->sql);
        TRY(list_descendants(m, b, r->table, seen, err));
    }
    return CALVE_OK;
}

static calve_status clear_rows(mirror *m, branch *b, const change *c, calve_error *err) {
    table *t = c->table;
    bool found = false;
    if (c->after.kind == SHARDING_SHARDED && c->before.shards.count != c->after.shards.count)
        TRY(find_rows(m, b, t, &found, err));
    if (found) return shards_refuse_growth(t, err);
    if (c->after.kind == SHARDING_SHARDED && t->pending.truncated) {
        print_on_table("TRUNCATE ", t, "", &m->sql);
        TRY(list_descendants(m, b, t, &(text_list){0}, err));
    }
    /* The lock waits for a rival's rows that the warehouse has and this shard has only prepared. */
    if (c->replaces || c->appends)
        print_on_table("LOCK ", t, c->replaces ? " IN SHARE ROW EXCLUSIVE MODE; " : " IN ROW EXCLUSIVE MODE", &m->sql);
    if (c->replaces) print_on_table("DELETE FROM ", t, "", &m->sql);
    return run_printed(m, b, err);
}

static calve_status reshape(mirror *m, branch *b, calve_error *err) {
    TRY(print_step(m, b, DDL_UNLINK, &m->sql, err));
    TRY(print_step(m, b, DDL_COLUMNS, &m->sql, err));
    TRY(run_printed(m, b, err));
    for (const change *c = m->changes; c < m->changes + m->count; c++)
        if (had(c, b) && c->table->pending.exists) TRY(clear_rows(m, b, c, err));
    TRY(print_step(m, b, DDL_RULES, &b->closing, err));
    TRY(print_step(m, b, DDL_LINK, &b->closing, err));
    return b->closing.size || b->closing.failed ? branch_enter(b, m->tx->nchanges, err) : CALVE_OK;
}

static calve_status copy_rows(mirror *m, const change *c, calve_error *err) {
    const pending_state *p = &c->table->pending;
    text_list want_all = {0}, want_new = {0}, files = {0};
    for (const branch *b = m->tx->branches; b; b = b->next)
        if (has(c, b) && (c->replaces || c->appends || !had(c, b)))
            TRY_ALLOC(text_list_add(c->appends && had(c, b) ? &want_new : &want_all, &m->arena, b->address.name));
    for (size_t i = 0; i < p->nadded; i++) TRY_ALLOC(text_list_add(&files, &m->arena, p->added[i]->location));
    text_list_sort(files);
    TRY(ship_copies(c->table, &files, want_new, err));
    return ship_copies(c->table, NULL, want_all, err);
}

calve_status mirror_changes(transaction *tx, calve_error *err) {
    SCOPED(mirror_end) mirror m = {.tx = tx};
    for (size_t i = 0; i < tx->ntables; i++) TRY(note_change(&m, tx->tables[i], err));
    /* One shard after another, so that two writers take their locks in the same order. */
    for (branch *b = tx->branches; m.count && b; b = b->next) TRY(reshape(&m, b, err));
    for (const change *c = m.changes; c < m.changes + m.count; c++)
        if (c->after.kind == SHARDING_DUPLICATED && c->table->pending.exists) TRY(copy_rows(&m, c, err));
    return CALVE_OK;
}
