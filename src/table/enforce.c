#include "table/enforce.h"

#include "base/threads.h"

#include <stdlib.h>

enum { ORA_DUPLICATE = 1, ORA_NO_PARENT = 2291 };
enum { KEY_TAKEN = KEY_ORPHANED + 1 }; /* repeated, and a row of this run has it */

typedef struct {
    const constraint *constraint;
    key_form form;
    size_t columns[CONSTRAINT_MOST_COLUMNS], parent_columns[CONSTRAINT_MOST_COLUMNS];
    table *parent; /* or the table itself */
    const char *reason;
    key_set watched;
} key_rule;

struct enforcer {
    table *table;
    workspace space;
    arena arena;
    key_rule *rules;
    size_t count;
    bool found_more;
    pthread_mutex_t lock;
};

static calve_status add_rule(enforcer *e, transaction *tx, const constraint *c, calve_error *err) {
    key_rule *r = ARENA_PUSH(&e->arena, e->rules, e->count);
    datatype *types = ARENA_NEW(&e->arena, datatype, c->count);
    TRY_ALLOC(r && types);
    bool foreign = c->kind == RULE_FOREIGN_KEY;
    *r = (key_rule){.constraint = c, .form = {c->count, types, foreign}, .parent = e->table};
    if (foreign && transaction_open_table(tx, c->parent, &r->parent, err) != CALVE_OK)
        return error_wrap(err, "the foreign key %s", c->name);
    const schema *theirs = &table_view(r->parent)->schema;
    TRY(constraint_columns(c, c->ids, &table_view(e->table)->schema, r->columns, err));
    TRY(constraint_columns(c, foreign ? c->parent_ids : c->ids, theirs, r->parent_columns, err));
    for (size_t i = 0; i < c->count; i++) types[i] = key_type(&theirs->fields[r->parent_columns[i]].type);
    r->reason = foreign ? arena_printf(&e->arena, "is not in %s.%s, which breaks the foreign key %s",
                                       NAME_ARGS(c->parent), c->name)
                        : arena_printf(&e->arena, "is a duplicate, which breaks the %s key %s",
                                       c->kind == RULE_UNIQUE ? "unique" : "primary", c->name);
    TRY_ALLOC(r->reason);
    return CALVE_OK;
}

static calve_status add_rules(enforcer *e, transaction *tx, const constraint_list *given, calve_error *err) {
    constraint_list all = given ? *given : (constraint_list){0};
    if (!given) TRY(constraints_read(table_view(e->table), &e->arena, &all, err));
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].kind != RULE_CHECK && (given || all.items[i].enabled))
            TRY(add_rule(e, tx, &all.items[i], err));
    return CALVE_OK;
}

static calve_status make(transaction *tx, table *t, const constraint_list *given, const workspace *space,
                         enforcer **out, calve_error *err) {
    enforcer *e = malloc(sizeof *e);
    TRY_ALLOC(e);
    *e = (enforcer){.table = t, .space = *space, .lock = PTHREAD_MUTEX_INITIALIZER};
    calve_status status = add_rules(e, tx, given, err);
    if (status != CALVE_OK || e->count == 0) enforcer_free(e), e = NULL;
    *out = e;
    return status;
}

calve_status enforcer_new(transaction *tx, table *t, constraint_list constraints, const workspace *space,
                          enforcer **out, calve_error *err) {
    return make(tx, t, &constraints, space, out, err);
}

calve_status enforcer_of_table(transaction *tx, table *t, const workspace *space, enforcer **out, calve_error *err) {
    return make(tx, t, NULL, space, out, err);
}

void enforcer_free(enforcer *e) {
    if (!e) return;
    for (size_t i = 0; i < e->count; i++) key_set_free(&e->rules[i].watched);
    arena_free(&e->arena);
    free(e);
}

static int number_of(const key_rule *r) { return r->form.foreign ? ORA_NO_PARENT : ORA_DUPLICATE; }

calve_status enforcer_check(enforcer *e, const text_list *files, calve_error *err) {
    const key_rule *broken = NULL;
    e->found_more = false;
    for (key_rule *r = e->rules; r < e->rules + e->count; r++) {
        key_side ours = {{e->table, files, false}, r->columns};
        key_side theirs = {{r->parent, r->form.foreign ? NULL : files, true}, r->parent_columns};
        size_t watched = r->watched.count;
        bool any;
        TRY(table_rely_on_rows(r->parent, err));
        TRY(key_search(&e->space, &r->form, &ours, files || r->form.foreign ? &theirs : NULL, &r->watched, &any, err));
        e->found_more |= r->watched.count > watched;
        if (any && !broken) broken = r;
    }
    if (!broken) return CALVE_OK;
    SCOPED(buffer_free) buffer key = {0};
    TRY(key_search_example(&e->space, &broken->form, &(key_side){{e->table, files, false}, broken->columns},
                           &broken->watched, &key, err));
    error_fill(err, CALVE_EDATA, "in %s.%s, %s %s", NAME_ARGS(table_name(e->table)),
               error_quote(buffer_span(&key)).text, broken->reason);
    err->number = number_of(broken);
    return CALVE_EDATA;
}

bool enforcer_rewind(enforcer *e) {
    for (const key_rule *r = e->rules; r < e->rules + e->count; r++)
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
        const key_rule *r = &e->rules[i];
        each[i].mark = each[i].prints ? key_set_find(&r->watched, each[i].prints[row]) : NULL;
        if (!each[i].mark || *each[i].mark == KEY_REPEATED) continue;
        SCOPED(buffer_free) buffer key = {0};
        key_print_text(each[i].keys, r->form.count, row, &key);
        return fault_add(faults,
                         (fault){(uint32_t)row, (int32_t)r->columns[0], buffer_span(&key), r->reason, number_of(r)});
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
        const key_rule *r = &e->rules[i];
        for (size_t k = 0; k < r->form.count; k++) each[i].keys[k] = rows->columns[r->columns[k]];
        if (r->watched.count)
            TRY_ALLOC(each[i].prints = key_prints(&r->form, each[i].keys, rows->rows, faults->arena, NULL));
    }
    LOCKED(&e->lock);
    for (size_t row = 0; row < rows->rows; row++)
        if (!bad[row]) watch_row(e, each, row, faults);
    return CALVE_OK;
}
