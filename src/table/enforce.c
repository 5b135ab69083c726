#include "table/enforce.h"

#include "base/threads.h"
#include "table/checks.h"
#include "table/shards/sharding.h"

#include <stdlib.h>

enum { ORA_DUPLICATE = 1, ORA_NO_PARENT = 2291 };
enum { KEY_TAKEN = KEY_ORPHANED + 1 }; /* repeated, and a row of this run has it */

typedef struct {
    key_rule rule;
    key_set watched;
} watched_rule;

struct enforcer {
    table *table;
    workspace space;
    arena arena;
    watched_rule *rules;
    size_t count;
    bool found_more;
    pthread_mutex_t lock;
};

calve_status key_columns_find(const constraint *c, const table *child, const table *parent, key_columns *out,
                              calve_error *err) {
    const schema *theirs = &table_view(parent)->schema;
    TRY(constraint_columns(c, c->ids, &table_view(child)->schema, out->columns, err));
    TRY(constraint_columns(c, c->kind == RULE_FOREIGN_KEY ? c->parent_ids : c->ids, theirs, out->parent_columns, err));
    for (size_t i = 0; i < c->count; i++) out->types[i] = key_type(&theirs->fields[out->parent_columns[i]].type);
    return CALVE_OK;
}

calve_status key_rule_init(key_rule *r, table *t, const constraint *c, arena *a, calve_error *err) {
    bool foreign = c->kind == RULE_FOREIGN_KEY;
    *r = (key_rule){.form = {c->count, r->key.types, foreign}, .parent = t};
    if (foreign && transaction_open_table(table_transaction(t), c->parent, &r->parent, err) != CALVE_OK)
        return error_wrap(err, "the foreign key %s", c->name);
    r->reason = foreign
                    ? arena_printf(a, "is not in %s.%s, which breaks the foreign key %s", NAME_ARGS(c->parent), c->name)
                    : arena_printf(a, "is a duplicate, which breaks the %s key %s",
                                   c->kind == RULE_UNIQUE ? "unique" : "primary", c->name);
    TRY_ALLOC(r->reason);
    return key_columns_find(c, t, r->parent, &r->key, err);
}

static int number_of(const key_rule *r) { return r->form.foreign ? ORA_NO_PARENT : ORA_DUPLICATE; }

void key_rule_blame(const key_rule *r, const column *keys, size_t row, fault_list *faults) {
    SCOPED(buffer_free) buffer key = {0};
    key_print_text(keys, r->form.count, row, &key);
    fault_add(faults, (fault){(uint32_t)row, (int32_t)r->key.columns[0], buffer_span(&key), r->reason, number_of(r)});
}

static calve_status add_rules(enforcer *e, constraint_list all, calve_error *err) {
    TRY_ALLOC(e->rules = ARENA_NEW(&e->arena, watched_rule, all.count));
    for (const constraint *c = all.items; c < all.items + all.count; c++)
        if (c->kind != RULE_CHECK) TRY(key_rule_init(&e->rules[e->count++].rule, e->table, c, &e->arena, err));
    return CALVE_OK;
}

calve_status enforcer_new(table *t, constraint_list constraints, const workspace *space, enforcer **out,
                          calve_error *err) {
    if (table_is_in_shards(t)) return *out = NULL, CALVE_OK; /* the shards enforce them */
    enforcer *e = malloc(sizeof *e);
    TRY_ALLOC(e);
    *e = (enforcer){.table = t, .space = *space, .lock = PTHREAD_MUTEX_INITIALIZER};
    calve_status status = add_rules(e, constraints, err);
    if (status != CALVE_OK || e->count == 0) enforcer_free(e), e = NULL;
    *out = e;
    return status;
}

calve_status enforce_on_files(const workspace *space, table *t, constraint_list constraints, const text_list *files,
                              calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    check_list checks;
    enforcer *keys;
    TRY(checks_bind(t, constraints, &a, &checks, err));
    TRY(checks_verify(space, checks, t, files, err));
    TRY(enforcer_new(t, constraints, space, &keys, err));
    calve_status status = keys ? enforcer_check(keys, files, err) : CALVE_OK;
    enforcer_free(keys);
    return status;
}

void enforcer_free(enforcer *e) {
    if (!e) return;
    for (size_t i = 0; i < e->count; i++) key_set_free(&e->rules[i].watched);
    arena_free(&e->arena);
    free(e);
}

/* Changes when a key is added, or turns out to be held. */
static size_t knowledge(const key_set *watched) {
    size_t held = 0;
    for (size_t i = 0; i < watched->slots; i++) held += watched->marks[i] == KEY_HELD;
    return watched->count + held;
}

calve_status enforcer_check(enforcer *e, const text_list *files, calve_error *err) {
    const key_rule *broken = NULL;
    SCOPED(buffer_free) buffer key = {0};
    e->found_more = false;
    for (watched_rule *w = e->rules; w < e->rules + e->count; w++) {
        const key_rule *r = &w->rule;
        key_side ours = {{e->table, files, false}, r->key.columns};
        key_side theirs = {{r->parent, r->form.foreign ? NULL : files, true}, r->key.parent_columns};
        SCOPED(key_set_free) key_set found = {0};
        bool any, added;
        TRY(key_rule_rely(r, &e->space, err));
        TRY(key_search(&e->space, &r->form, &ours, files || r->form.foreign ? &theirs : NULL, &found, &any, err));
        if (!any) continue;
        if (!broken) TRY(key_search_example(&e->space, &r->form, &ours, &found, &key, err));
        if (!broken) broken = r;
        size_t known = knowledge(&w->watched);
        if (w->watched.count * KEY_SET_BYTES_EACH > e->space.budget.buffer_bytes) continue;
        TRY_ALLOC(key_set_reserve(&w->watched, found.count));
        for (size_t i = 0; i < found.slots; i++)
            if (!key_is_absent(found.prints[i])) *key_set_add(&w->watched, found.prints[i], &added) = found.marks[i];
        e->found_more |= knowledge(&w->watched) > known;
    }
    if (!broken) return CALVE_OK;
    return constraint_refuse(
        e->table, &(fault){.value = buffer_span(&key), .reason = broken->reason, .number = number_of(broken)},
        &e->arena, err);
}

bool enforcer_rewind(enforcer *e) {
    for (const watched_rule *r = e->rules; r < e->rules + e->count; r++)
        for (size_t i = 0; i < r->watched.slots; i++)
            if (r->watched.marks[i] == KEY_TAKEN) r->watched.marks[i] = KEY_REPEATED;
    bool found_more = e->found_more;
    e->found_more = false;
    return found_more;
}

bool enforcer_is_watching(const enforcer *e) {
    for (size_t i = 0; i < e->count; i++)
        if (e->rules[i].watched.count) return true;
    return false;
}

typedef struct {
    column keys[CONSTRAINT_MOST_COLUMNS];
    key_print *prints;
    uint8_t *mark;
} watched_batch;

/* A row takes its keys only if it breaks no rule. */
static void watch_row(const enforcer *e, watched_batch *each, size_t row, fault_list *faults) {
    for (size_t i = 0; i < e->count; i++) {
        const watched_rule *w = &e->rules[i];
        each[i].mark = each[i].prints ? key_set_find(&w->watched, each[i].prints[row]) : NULL;
        if (each[i].mark && *each[i].mark != KEY_REPEATED) return key_rule_blame(&w->rule, each[i].keys, row, faults);
    }
    for (size_t i = 0; i < e->count; i++)
        if (each[i].mark) *each[i].mark = KEY_TAKEN;
}

calve_status enforcer_watch(enforcer *e, const batch *rows, fault_list *faults, calve_error *err) {
    if (!enforcer_is_watching(e)) return CALVE_OK;
    watched_batch *each = ARENA_NEW(faults->arena, watched_batch, e->count);
    const bool *bad = fault_rows(faults, rows->rows);
    TRY_ALLOC(each && bad);
    for (size_t i = 0; i < e->count; i++) {
        const key_rule *r = &e->rules[i].rule;
        for (size_t k = 0; k < r->form.count; k++) each[i].keys[k] = rows->columns[r->key.columns[k]];
        if (e->rules[i].watched.count)
            TRY_ALLOC(each[i].prints = key_prints(&r->form, each[i].keys, rows->rows, faults->arena, NULL));
    }
    LOCKED(&e->lock);
    for (size_t row = 0; row < rows->rows; row++)
        if (!bad[row]) watch_row(e, each, row, faults);
    return CALVE_OK;
}
