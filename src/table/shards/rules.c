#include "table/shards/rules.h"

#include "shard/dialect.h"
#include "table/constraint.h"
#include "table/state.h"

#include <stdarg.h>
#include <stdio.h>

PRINTF_LIKE(3, 4) static calve_status refuse(const table *t, calve_error *err, const char *format, ...) {
    char why[512];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    return error_numbered(err, CALVE_EUSAGE, 3001, "%s.%s is a %s table, so %s", NAME_ARGS(table_name(t)),
                          property_find(table_view(t)->properties, SHARDING_PROPERTY), why);
}

/* The server would cut it short without a word. */
static calve_status check_name(const table *t, const char *name, calve_error *err) {
    if (strlen(name) <= DIALECT_MOST_NAME_BYTES) return CALVE_OK;
    return refuse(t, err, "the name %s must fit PostgreSQL's %d bytes", name, DIALECT_MOST_NAME_BYTES);
}

static calve_status check_column(const table *t, const field *f, calve_error *err) {
    static const char *const taken[] = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"};
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        if (strcmp(f->name, taken[i]) == 0)
            return refuse(t, err, "its column %s needs another name: PostgreSQL has a system column of that one",
                          f->name);
    if (type_is_nested(&f->type)) return refuse(t, err, "its column %s cannot have a nested type", f->name);
    return check_name(t, f->name, err);
}

static calve_status check_fits_server(const table *t, constraint_list constraints, arena *a, calve_error *err) {
    const table_metadata *m = table_view(t);
    index_list indexes;
    TRY(indexes_read(m, a, &indexes, err));
    TRY(check_name(t, table_name(t).schema, err));
    TRY(check_name(t, table_name(t).name, err));
    for (size_t i = 0; i < constraints.count; i++) TRY(check_name(t, constraints.items[i].name, err));
    for (const field *f = m->schema.fields; f < m->schema.fields + m->schema.count; f++) TRY(check_column(t, f, err));
    for (const index_definition *d = indexes.items; d < indexes.items + indexes.count; d++) {
        TRY(check_name(t, d->name, err));
        if (table_is_in_shards(t) && (d->kind == INDEX_SPATIAL || d->nunusable))
            return sharding_refuse(t, d->nunusable ? "an index's UNUSABLE partition is" : "a spatial index is", err);
    }
    return table_is_in_shards(t) && m->order->count ? sharding_refuse(t, "CLUSTERING is", err) : CALVE_OK;
}

/* The place among the ids of the column of the sharding key at `position`, or `count`. */
static size_t find_key_column(const table *t, const scheme *s, size_t position, const int32_t *ids, size_t count) {
    size_t i = 0;
    while (i < count && ids[i] != table_view(t)->schema.fields[s->level.columns[position]].id) i++;
    return i;
}

static calve_status check_unique(const table *t, const scheme *s, const constraint *c, calve_error *err) {
    for (size_t k = 0; k < s->level.count; k++)
        if (find_key_column(t, s, k, c->ids, c->count) == c->count)
            return refuse(t, err, "its key %s must include the sharding column %s", c->name,
                          table_view(t)->schema.fields[s->level.columns[k]].name);
    return CALVE_OK;
}

static calve_status check_foreign(table *t, const scheme *s, const constraint *c, arena *a, calve_error *err) {
    table *parent;
    sharding ours, theirs;
    scheme their_scheme;
    TRY(transaction_open_table(t->tx, c->parent, &parent, err));
    TRY(sharding_read(table_view(t), a, &ours, err));
    TRY(sharding_read(table_view(parent), a, &theirs, err));
    if (theirs.kind == SHARDING_DUPLICATED && (ours.kind == theirs.kind || c->on_delete == ORPHANS_REFUSED))
        return CALVE_OK;
    if (theirs.kind == SHARDING_DUPLICATED)
        return refuse(t, err, "its foreign key %s to a duplicated table cannot have ON DELETE", c->name);
    if (!ours.family || !text_equal(ours.family, theirs.family))
        return refuse(t, err, "its foreign key %s must refer to a duplicated table%s", c->name,
                      ours.family ? ", or to one of its own family" : "");
    TRY(scheme_read(table_view(parent), a, &their_scheme, err));
    for (size_t k = 0; k < s->level.count; k++) {
        size_t i = find_key_column(t, s, k, c->ids, c->count);
        if (i == c->count || i != find_key_column(parent, &their_scheme, k, c->parent_ids, c->count))
            return refuse(t, err, "its foreign key %s must pair the sharding keys of both tables", c->name);
    }
    if (c->on_delete != ORPHANS_NULLED) return CALVE_OK;
    return refuse(t, err, "its foreign key %s cannot set the sharding key to NULL", c->name);
}

static calve_status check_referrers(table *t, arena *a, calve_error *err) {
    referrer_list all;
    TRY(constraint_referrers(t, a, &all, err));
    for (const referrer *r = all.items; r < all.items + all.count; r++)
        if (constraint_is_in_force(&r->key) && sharding_kind_of(table_view(r->table)) != SHARDING_SHARDED)
            return refuse(t, err, "only its family can have foreign keys to it, and not %s.%s",
                          NAME_ARGS(table_name(r->table)));
    return CALVE_OK;
}

calve_status sharding_check_rules(table *t, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const table_metadata *m = table_view(t);
    bool sharded = sharding_kind_of(m) == SHARDING_SHARDED;
    constraint_list all;
    scheme s;
    TRY(constraints_read_with_indexes(m, &a, &all, err));
    TRY(scheme_read(m, &a, &s, err));
    if (sharding_is_real(m)) TRY(check_fits_server(t, all, &a, err));
    for (const constraint *c = all.items; c < all.items + all.count; c++) {
        if (!constraint_is_in_force(c)) continue;
        if (sharded && constraint_is_key(c)) TRY(check_unique(t, &s, c, err));
        if (c->kind == RULE_FOREIGN_KEY) TRY(check_foreign(t, &s, c, &a, err));
    }
    return sharded ? check_referrers(t, &a, err) : CALVE_OK;
}

const table *sharding_find_redefined(const transaction *tx) {
    for (size_t i = 0; i < tx->ntables; i++) {
        const table *t = tx->tables[i];
        const pending_state *p = &t->pending;
        if (sharding_kind_of(p->view) && (p->exists || !t->is_new) &&
            (p->altered || p->truncated || !p->exists || !name_equal(p->name, t->pinned_name)))
            return t;
    }
    return NULL;
}

calve_status shards_refuse_growth(const table *t, calve_error *err) {
    return refuse(t, err,
                  "no shard can be added while it has rows, since chunks cannot move; copy the rows to an ordinary "
                  "table and truncate it first");
}
