#include "table/repay.h"

#include <stdio.h>

typedef struct {
    table *table;
    text_list wanted, live;
} payment;

static calve_status add_file(void *context, manifest_entry *entry, calve_error *err) {
    const payment *p = context;
    TRY(manifest_entry_stats(entry, err));
    return table_append(p->table, &entry->file, 1, err);
}

static calve_status note_if_wanted(void *context, manifest_entry *entry, calve_error *err) {
    payment *p = context;
    arena *a = &p->table->tx->memory;
    if (text_list_has(p->wanted, entry->file.location))
        TRY_ALLOC(text_list_add(&p->live, a, arena_strdup(a, entry->file.location)));
    return CALVE_OK;
}

static bool add_texts(const json_t *list, arena *a, text_list *out) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!text_list_add(out, a, json_string_value(json_array_get(list, i)))) return false;
    return true;
}

/* The manifests are written anew, so those that were staged end as garbage. */
static calve_status log_debt(table *t, const json_t *debt, calve_error *err) {
    arena *a = &t->tx->memory;
    payment p = {.table = t};
    TRY_ALLOC(add_texts(json_object_get(debt, "removed"), a, &p.wanted) &&
              add_texts(json_object_get(debt, "unused"), a, &t->released));
    text_list_sort(p.wanted);
    if (p.wanted.count) TRY(table_walk(t, &(file_visitor){.visit = note_if_wanted, .context = &p}, err));
    if (p.live.count) TRY(table_remove(t, p.live.items, p.live.count, err));
    const json_t *manifests = json_object_get(debt, "manifests");
    for (size_t i = 0; i < json_array_size(manifests); i++) {
        const json_t *json = json_array_get(manifests, i);
        const manifest_file staged = {json_text_at(json, "location"), json_integer_at(json, "size", 0),
                                      (int32_t)json_integer_at(json, "spec", 0),
                                      .files[ENTRY_ADDED] = json_integer_at(json, "files", -1)};
        TRY_ALLOC(text_list_add(&t->released, a, staged.location));
        TRY(manifest_walk(t->pinned, &staged, &(file_visitor){.visit = add_file, .context = &p}, err));
    }
    json_t *properties = json_object_get(debt, "properties");
    for (void *at = json_object_iter(properties); at; at = json_object_iter_next(properties, at))
        TRY(table_set_property(t, json_object_iter_key(at), json_string_value(json_object_iter_value(at)), err));
    return CALVE_OK;
}

static calve_status pay(transaction *tx, qualified_name name, const json_t *debt, ledger_entry *e, arena *a,
                        calve_error *err) {
    table *t;
    TRY(transaction_open_table(tx, name, &t, err));
    if (!text_equal(t->pinned->uuid, e->table_uuid))
        return error_set(err, CALVE_ECONFLICT, "another writer has replaced the table %s.%s", NAME_ARGS(name));
    t->entry = *e;
    t->in_ledger = t->refreshes = true;
    TRY(log_debt(t, debt, err));
    TRY(transaction_commit(tx, err));
    const char *files = arena_strdup(a, t->entry.files);
    TRY_ALLOC(files);
    e->state = t->entry.state, e->files = files;
    return CALVE_OK;
}

calve_status repay(warehouse *w, qualified_name name, const json_t *debt, ledger_entry *e, arena *a, calve_error *err) {
    transaction *tx;
    TRY(transaction_begin(w, &tx, err));
    snprintf(tx->id.text, sizeof tx->id.text, "%s", e->transaction_id);
    tx->is_repayment = tx->is_writer = tx->recovered = true;
    uint32_t serial; /* far from those that the writer used */
    random_bytes(&serial, sizeof serial);
    tx->next_serial = serial | UINT32_C(1) << 31;
    calve_status status = pay(tx, name, debt, e, a, err);
    tx->phase = TRANSACTION_IN_DOUBT; /* the entries are the caller's to carry out */
    transaction_end(tx);
    return status == CALVE_OK ? CALVE_OK : error_wrap(err, "finishing the commit to %s.%s", NAME_ARGS(name));
}
