#include "table/references.h"

#include "table/enforce.h"
#include "table/orphans.h"
#include "table/shards/sharding.h"
#include "table/state.h"

enum { ORA_CHILD_FOUND = 2292 };

calve_status references_exist(table *t, const bool *columns, bool *out, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    referrer_list all;
    TRY(constraint_referrers(t, &a, &all, err));
    *out = false;
    for (const referrer *r = all.items; r < all.items + all.count; r++)
        *out |= constraint_is_in_force(&r->key) &&
                constraint_touches(&r->key, r->key.parent_ids, &table_view(t)->schema, columns);
    return CALVE_OK;
}

/* What one table has lost. */
typedef struct {
    const workspace *space;
    table *now, *before;
    text_list files;
    bool all_files;
    arena arena;
} loss;

static void loss_end(loss *l) { arena_free(&l->arena); }

static calve_status find_loss(loss *l, savepoint since, calve_error *err) {
    const transaction *tx = l->now->tx;
    for (const table_change *c = tx->changes + since.changes; c < tx->changes + tx->nchanges; c++) {
        if (c->table != l->now) continue;
        l->all_files |= c->kind == CHANGE_TRUNCATE || c->kind == CHANGE_GO_BACK;
        for (size_t i = 0; c->kind == CHANGE_REMOVE && i < c->count; i++)
            TRY_ALLOC(text_list_add(&l->files, &l->arena, c->locations[i]));
    }
    text_list_sort(l->files);
    return l->all_files || l->files.count ? table_as_it_was(l->now, since, &l->arena, &l->before, err) : CALVE_OK;
}

/* Sets *acted if it changed the child. Each call deals with as many keys as the budget holds. */
static calve_status settle_key(loss *l, const referrer *r, bool act, bool *acted, calve_error *err) {
    key_columns key;
    SCOPED(key_set_free) key_set wanted = {0};
    bool any;
    TRY(key_columns_find(&r->key, r->table, l->now, &key, err));
    key_form form = {r->key.count, key.types, true};
    key_side lost = {{l->before, l->all_files ? NULL : &l->files, false}, key.parent_columns};
    key_side kept = {{l->now, NULL, false}, key.parent_columns}, users = {{r->table, NULL, false}, key.columns};
    TRY(table_rely_on_rows(r->table, err));
    TRY(table_rely_on_rows_staying(l->now, err));
    TRY(key_search_lost(l->space, &form, &lost, &kept, &users, &wanted, &any, err));
    if (!any) return CALVE_OK;
    if (act)
        return *acted = true, orphans_settle(l->space, r->table->tx, &form, &users, &wanted, r->key.on_delete, err);
    SCOPED(buffer_free) buffer text = {0};
    TRY(key_search_example(l->space, &form, &lost, &wanted, &text, err));
    return error_numbered(err, CALVE_EDATA, ORA_CHILD_FOUND,
                          "the key %s cannot leave %s.%s, since a row of %s.%s refers to it by the foreign key %s",
                          error_quote(buffer_span(&text)).text, NAME_ARGS(table_name(l->now)),
                          NAME_ARGS(table_name(r->table)), r->key.name);
}

/* A column that a change of type has replaced is not in the old files. */
static bool had_columns(const table *t, const constraint *c) {
    for (size_t i = 0; i < c->count; i++)
        if (c->parent_ids[i] > t->pinned->last_column_id) return false;
    return true;
}

static calve_status settle_table(const workspace *space, table *t, savepoint since, bool act, bool *acted,
                                 calve_error *err) {
    SCOPED(loss_end) loss l = {.space = space, .now = t};
    referrer_list all;
    if (t->pending.exists) TRY(find_loss(&l, since, err));
    if (!l.before) return CALVE_OK;
    TRY(constraint_referrers(t, &l.arena, &all, err));
    for (const referrer *r = all.items; r < all.items + all.count; r++)
        if (constraint_is_in_force(&r->key) && !table_is_in_shards(r->table) && had_columns(t, &r->key) &&
            (!act || r->key.on_delete != ORPHANS_REFUSED))
            TRY(settle_key(&l, r, act, acted, err));
    return CALVE_OK;
}

calve_status references_settle(const workspace *space, transaction *tx, savepoint since, bool deletes,
                               calve_error *err) {
    for (bool acted = deletes; acted;) {
        acted = false;
        for (size_t i = 0; i < tx->ntables; i++) TRY(settle_table(space, tx->tables[i], since, true, &acted, err));
    }
    for (size_t i = 0; i < tx->ntables; i++) TRY(settle_table(space, tx->tables[i], since, false, NULL, err));
    return CALVE_OK;
}
