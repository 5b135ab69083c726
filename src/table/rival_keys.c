/* rival_keys.c: letting writers whose keys differ commit one after the other. */
#include "table/enforce.h"
#include "table/state.h"

calve_status key_rule_rely(const key_rule *r, const workspace *space, calve_error *err) {
    table *t = r->parent;
    if (r->form.foreign) return table_rely_on_rows_staying(t, err);
    t->space = *space;
    return t->pending.relies_on_unique ? CALVE_OK : table_log(t, (table_change){.kind = CHANGE_RELY_UNIQUE}, err);
}

static calve_status list_files(const workspace *space, table *t, arena *a, text_list *out, calve_error *err) {
    SCOPED(file_scan_close) file_scan scan = {0};
    TRY(file_scan_plan(space, (file_choice){.table = t}, NULL, &scan, err));
    for (size_t i = 0; i < scan.plan->count; i++)
        TRY_ALLOC(text_list_add(out, a, arena_strdup(a, scan.plan->parts[i].file->location)));
    text_list_sort(*out);
    return CALVE_OK;
}

calve_status rival_keys_check(table *t, table_metadata *latest, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    table *pinned, landed = {.tx = t->tx, .pinned = latest, .pending = {.name = t->pinned_name, .view = latest}};
    text_list known = {0};
    constraint_list all;
    TRY(table_as_it_was(t, (savepoint){0}, &a, &pinned, err));
    TRY(list_files(&t->space, pinned, &a, &known, err));
    TRY(constraints_read_with_indexes(latest, &a, &all, err));
    for (const constraint *c = all.items; c < all.items + all.count; c++) {
        if (!constraint_is_key(c) || !constraint_is_in_force(c)) continue;
        key_rule rule;
        SCOPED(key_set_free) key_set found = {0};
        bool any;
        TRY(key_rule_init(&rule, t, c, &a, err));
        key_side ours = {{t, &known, true}, rule.key.columns}, theirs = {{&landed, &known, true}, rule.key.columns};
        TRY(key_search(&t->space, &rule.form, &ours, &theirs, &found, &any, err));
        if (any)
            return error_set(err, CALVE_ECONFLICT,
                             "another writer has added rows to %s.%s with the same values of the key %s",
                             NAME_ARGS(t->pinned_name), c->name);
    }
    return CALVE_OK;
}
