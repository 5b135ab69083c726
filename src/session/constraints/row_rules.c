#include "session/constraints/row_rules.h"

#include "session/state.h"
#include "table/checks.h"
#include "table/enforce.h"
#include "table/indexes.h"
#include "table/key_probe.h"
#include "table/shards/sharding.h"

#include <stdio.h>

struct row_rules {
    table *table;
    bool *used; /* by column */
    check_list checks;
    index_list layered; /* the spatial indexes that have a layer_gtype */
    key_rule *keys;
    size_t nkeys;
};

struct key_index {
    key_index *next;
    key_columns key; /* its parent_columns */
    key_probe files; /* its table is NULL between transactions */
    char uuid[40];
    int64_t snapshot_id;
    int32_t schema_id;
    key_set held;
    size_t held_rows; /* how many of them the set has seen */
    uint64_t version;
};

calve_status row_rules_bind(table *t, arena *a, const row_rules **out, calve_error *err) {
    constraint_list all;
    const schema *columns = &table_view(t)->schema;
    *out = NULL;
    TRY(constraints_for_change(t, NULL, a, &all, err));
    index_list indexes, layered;
    TRY(indexes_read(table_view(t), a, &indexes, err));
    layered = (index_list){indexes.items, 0};
    for (size_t i = 0; i < indexes.count; i++)
        if (indexes.items[i].layer) layered.items[layered.count++] = indexes.items[i];
    if (!all.count && !layered.count) return CALVE_OK;
    row_rules *r = ARENA_NEW(a, row_rules, 1);
    TRY_ALLOC(r && (r->keys = ARENA_NEW(a, key_rule, all.count)) && (r->used = ARENA_NEW(a, bool, columns->count)));
    r->table = t, r->layered = layered;
    for (size_t i = 0; layered.count && i < columns->count; i++) r->used[i] = columns->fields[i].type.geometry;
    TRY(checks_bind(t, all, a, &r->checks, err));
    for (const constraint *c = all.items; c < all.items + all.count; c++) {
        size_t places[CONSTRAINT_MOST_COLUMNS];
        TRY(constraint_columns(c, c->ids, columns, places, err));
        for (size_t i = 0; i < c->count; i++) r->used[places[i]] = true;
        if (c->kind != RULE_CHECK && !table_is_in_shards(t)) TRY(key_rule_init(&r->keys[r->nkeys++], t, c, a, err));
    }
    *out = r;
    return CALVE_OK;
}

static void forget_held(key_index *x) {
    key_set_clear(&x->held);
    x->held_rows = 0;
    x->version = table_version(x->files.table);
}

void key_indexes_trim(session *s) {
    for (key_index *x = s->key_indexes; x; x = x->next) {
        const held_part *part = held_find(&s->held, x->files.table);
        if (x->held_rows > (part ? part->count : 0)) forget_held(x);
    }
}

static void remove_index(key_index **link) {
    key_index *x = *link;
    *link = x->next;
    key_probe_clear(&x->files);
    key_set_free(&x->held);
    free(x);
}

void key_indexes_detach(session *s) {
    enum { MOST_KEPT = 4 };
    size_t kept = 0;
    for (key_index **link = &s->key_indexes, *x; (x = *link);) {
        if (x->files.version || !x->files.searches || kept++ >= MOST_KEPT) {
            remove_index(link);
            continue;
        }
        key_set_free(&x->held);
        x->files.table = NULL, x->held_rows = 0;
        link = &x->next;
    }
}

void key_indexes_free(session *s) {
    for (key_index **link = &s->key_indexes; *link;)
        if ((*link)->files.table)
            link = &(*link)->next;
        else
            remove_index(link);
}

static int64_t snapshot_of(const table_metadata *m) { return m->current ? m->current->id : NO_SNAPSHOT; }

static bool serves(const key_index *x, const key_rule *r) {
    const table_metadata *m = table_view(r->parent);
    bool same_table = x->files.table ? x->files.table == r->parent
                                     : text_equal(x->uuid, m->uuid) && x->snapshot_id == snapshot_of(m) &&
                                           x->schema_id == m->schema_id;
    return same_table && x->files.form.count == r->form.count &&
           memcmp(x->key.parent_columns, r->key.parent_columns, r->form.count * sizeof(size_t)) == 0;
}

/* NULL when memory runs out. */
static key_index *index_for(session *s, const key_rule *r) {
    key_index *x = s->key_indexes;
    while (x && !serves(x, r)) x = x->next;
    if (x) return x->files.table = r->parent, x;
    if (!(x = malloc(sizeof *x))) return NULL;
    const table_metadata *m = table_view(r->parent);
    *x = (key_index){s->key_indexes, r->key,
                     .files = {r->parent, x->key.parent_columns, .form = {r->form.count, x->key.types, false}},
                     .snapshot_id = snapshot_of(m), .schema_id = m->schema_id};
    snprintf(x->uuid, sizeof x->uuid, "%s", m->uuid ? m->uuid : "");
    return s->key_indexes = x;
}

static bool catch_up(const session *s, key_index *x, arena *a) {
    const held_part *part = held_find(&s->held, x->files.table);
    if (x->version != table_version(x->files.table)) forget_held(x);
    size_t rows = part ? part->count - x->held_rows : 0;
    if (!rows) return true;
    column keys[CONSTRAINT_MOST_COLUMNS];
    for (size_t i = 0; i < x->files.form.count; i++)
        if (!held_column(part, x->files.columns[i], x->held_rows, rows, a, &keys[i])) return false;
    const key_print *prints = key_prints(&x->files.form, keys, rows, a, NULL);
    if (!prints || !key_set_reserve(&x->held, rows)) return false;
    for (size_t i = 0; i < rows; i++)
        if (!key_is_absent(prints[i])) key_set_add(&x->held, prints[i], &(bool){0});
    x->held_rows = part->count;
    return true;
}

/* NULL when memory runs out. */
static const key_print *print_of(const key_rule *r, const size_t *indexes, const value *row, const table *t, arena *a,
                                 column *keys, column *converted) {
    for (size_t i = 0; i < r->form.count; i++)
        if (!column_of_values(&table_view(t)->schema.fields[indexes[i]].type, &row[indexes[i]], 1, a, &keys[i]))
            return NULL;
    return key_prints(&r->form, keys, 1, a, converted);
}

static calve_status check_key(session *s, const table *t, const key_rule *r, const value *row, fault_list *faults,
                              calve_error *err) {
    column keys[CONSTRAINT_MOST_COLUMNS], converted[CONSTRAINT_MOST_COLUMNS];
    arena *a = faults->arena;
    const key_print *own = NULL;
    if (r->form.foreign && r->parent == t)
        TRY_ALLOC(own = print_of(r, r->key.parent_columns, row, t, a, keys, converted));
    const key_print *print = print_of(r, r->key.columns, row, t, a, keys, converted);
    TRY_ALLOC(print);
    if (key_is_absent(*print) || (own && !memcmp(own, print, sizeof *own))) return CALVE_OK;
    key_index *x = index_for(s, r);
    TRY_ALLOC(x && catch_up(s, x, a));
    workspace space = session_workspace(s);
    TRY(key_rule_rely(r, &space, err));
    bool found = key_set_find(&x->held, *print);
    if (!found) TRY(key_probe_find(&x->files, &space, converted, *print, &found, err));
    if (found != r->form.foreign) key_rule_blame(r, keys, 0, faults);
    return CALVE_OK;
}

static calve_status apply_checks(const row_rules *rules, const value *row, fault_list *faults, calve_error *err) {
    const schema *columns = &table_view(rules->table)->schema;
    batch b = {1, columns->count, ARENA_NEW(faults->arena, column, columns->count)};
    TRY_ALLOC(b.columns);
    for (size_t i = 0; i < b.count; i++) {
        const datatype *type = &columns->fields[i].type;
        if (rules->used[i])
            TRY_ALLOC(row[i].null ? column_nulls(type, 1, faults->arena, &b.columns[i])
                                  : column_of_values(type, &row[i], 1, faults->arena, &b.columns[i]));
    }
    TRY_ALLOC(indexes_check_layers(rules->layered, columns, &b, faults));
    return checks_apply(rules->checks, &b, faults, err);
}

calve_status row_rules_check(session *s, const row_rules *rules, unsigned which, const value *row, fault_list *faults,
                             calve_error *err) {
    if ((which & RULES_OTHERS) && (rules->checks.count || rules->layered.count))
        TRY(apply_checks(rules, row, faults, err));
    for (const key_rule *r = rules->keys; r < rules->keys + rules->nkeys && !faults->count; r++)
        if (which & (r->form.foreign && r->parent == rules->table ? RULES_OF_ITSELF : RULES_OTHERS))
            TRY(check_key(s, rules->table, r, row, faults, err));
    TRY_ALLOC(!faults->failed);
    return CALVE_OK;
}
