#include "session/indexes/subject.h"

#include "session/partitions/choice.h"

#define NAME_KIND "INDEX"

calve_status index_put_entry(table *t, const char *name, const char *owner, calve_error *err) {
    return transaction_put_object(table_transaction(t), NAME_KIND, (qualified_name){table_name(t).schema, name}, owner,
                                  err);
}

calve_status index_keep(table *t, const index_definition *d, calve_error *err) {
    TRY(index_store(t, d, err));
    return index_put_entry(t, d->name, table_name(t).name, err);
}

calve_status index_forget(table *t, const char *name, calve_error *err) {
    TRY(index_remove(t, name, err));
    return index_put_entry(t, name, NULL, err);
}

calve_status index_drop(table *t, const index_definition *d, calve_error *err) {
    TRY(index_release(t, d, err));
    return index_forget(t, d->name, err);
}

calve_status index_list_parts(session *s, table *t, const index_definition *d, arena *a, text_list *out,
                              calve_error *err) {
    const placer *p = NULL;
    *out = (text_list){0};
    if (d->local) TRY(partitions_of_table(t, a, &p, err));
    if (!p) return CALVE_OK;
    const scheme *parts = placer_scheme(p);
    for (size_t i = 0; i < parts->parts.count; i++) TRY_ALLOC(text_list_add(out, a, parts->parts.items[i].name));
    occupancy used = {0};
    if (parts->interval) TRY(partitions_occupancy(s, t, p, a, &used, err));
    int32_t last = (int32_t)parts->parts.count - 1;
    for (size_t i = 0; i < used.count; i++) {
        scheme_part part;
        if (used.items[i].part > last)
            TRY_ALLOC(scheme_part_at(parts, last = used.items[i].part, a, &part) && text_list_add(out, a, part.name));
    }
    return CALVE_OK;
}

static calve_status look_in_table(subject *x, calve_error *err) {
    index_list all;
    TRY(indexes_read(table_view(x->table), &x->arena, &all, err));
    for (size_t i = 0; i < all.count; i++)
        if (strcmp(all.items[i].name, x->name.name) == 0) x->index = &all.items[i];
    return CALVE_OK;
}

/* Other engines drop tables and leave the entries behind. */
static calve_status find(subject *x, calve_error *err) {
    transaction *tx;
    const char *owner;
    TRY(session_transaction(x->session, &tx, err));
    TRY(transaction_get_object(tx, NAME_KIND, x->name, &owner, err));
    if (!owner) return CALVE_OK;
    calve_status found = transaction_open_table(tx, (qualified_name){x->name.schema, owner}, &x->table, err);
    return found == CALVE_OK ? look_in_table(x, err) : found == CALVE_ENOTFOUND ? CALVE_OK : found;
}

calve_status subject_find(subject *x, const sql_object *name, bool if_exists, calve_error *err) {
    TRY(session_qualify(x->session, name, NULL, &x->name, err));
    TRY(find(x, err));
    if (x->index || if_exists) return CALVE_OK;
    return sql_error(name->at, 1418, err, "the index %s.%s does not exist", NAME_ARGS(x->name));
}

calve_status index_check_name(session *s, table *t, const char *name, sql_place at, bool *taken, calve_error *err) {
    SCOPED(subject_end) subject other = {s, .name = {table_name(t).schema, name}, .table = t};
    TRY(look_in_table(&other, err));
    if (!other.index) TRY(find(&other, err));
    if (taken) *taken = other.index;
    if (taken || !other.index) return CALVE_OK;
    return sql_error(at, 955, err, "%s.%s already has an index named %s", NAME_ARGS(table_name(other.table)), name);
}

calve_status subject_mark_unusable(subject *x, calve_error *err) {
    text_list parts;
    TRY(index_list_parts(x->session, x->table, x->index, &x->arena, &parts, err));
    text_list_sort(parts);
    x->index->usable = parts.count > 0, x->index->unusable_parts = parts.items, x->index->nunusable = parts.count;
    return CALVE_OK;
}

calve_status subject_choose_part(subject *x, const sql_name *given, partition_choice *out, const char **name,
                                 calve_error *err) {
    const placer *p;
    scheme_part part;
    if (!x->index->local)
        return sql_error(given->at, 14075, err, "the index %s is not LOCAL, so it has no partitions", x->index->name);
    TRY(partitions_required(x->table, given->at, &x->arena, &p, err));
    TRY(partition_choose(x->table, p, &(sql_partition_ref){.at = given->at, .name = *given}, NULL, out, err));
    TRY_ALLOC(scheme_part_at(placer_scheme(p), out->first, &x->arena, &part));
    *name = part.name;
    return CALVE_OK;
}

calve_status subject_mark_part(subject *x, const char *name, bool usable, calve_error *err) {
    if (!x->index->usable) TRY(subject_mark_unusable(x, err));
    TRY_ALLOC(index_set_part_usable(x->index, name, usable, &x->arena));
    return CALVE_OK;
}
