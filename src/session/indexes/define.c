/* define.c: CREATE, ALTER and DROP INDEX. */
#include "column/declare.h"
#include "session/indexes/layers.h"
#include "session/indexes/subject.h"
#include "session/state.h"
#include "table/enforce.h"
#include "table/shards/sharding.h"

static calve_status read_key(const table *t, const sql_create_index *c, index_definition *d, calve_error *err) {
    const schema *columns = &table_view(t)->schema;
    if (c->spatial && (c->unique || c->bitmap || c->columns.count > 1 || c->columns.items->descending))
        return sql_error(c->name.at, 29851, err,
                         "a spatial index has one column, and cannot be UNIQUE, BITMAP or DESC");
    for (size_t index; d->count < c->columns.count; d->count++) {
        const sql_index_column *key = &c->columns.items[d->count];
        if (d->count == INDEX_MOST_COLUMNS)
            return sql_error(key->name.at, 1793, err, "an index can have at most %d columns", INDEX_MOST_COLUMNS);
        TRY(find_column(columns, &key->name, &index, err));
        const field *f = &columns->fields[index];
        for (size_t i = 0; i < d->count; i++)
            if (d->ids[i] == f->id) return sql_error(key->name.at, 957, err, "the column %s is named twice", f->name);
        if (!index_takes_type(d->kind, &f->type))
            return sql_error(key->name.at, c->spatial ? 29855 : 2327, err, "the column %s is %s, %s", f->name,
                             type_name(&f->type).text,
                             c->spatial         ? "and a spatial index needs an SDO_GEOMETRY"
                             : f->type.geometry ? "so its index needs INDEXTYPE IS mdsys.spatial_index_v2"
                                                : "which cannot be indexed");
        d->ids[d->count] = f->id, d->descending |= (uint32_t)key->descending << d->count;
    }
    return CALVE_OK;
}

static calve_status check_place(subject *x, const sql_create_index *c, calve_error *err) {
    const table_metadata *m = table_view(x->table);
    const index_definition *d = x->index;
    if (d->local && !scheme_is_in(m) && !m->spec->count)
        return sql_error(c->table.at, 14016, err, "%s.%s is not partitioned, so its index cannot be LOCAL",
                         NAME_ARGS(table_name(x->table)));
    index_list all;
    TRY(indexes_read(m, &x->arena, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        const index_definition *other = &all.items[i];
        if (other->count == d->count && other->descending == d->descending &&
            !memcmp(other->ids, d->ids, sizeof d->ids))
            return sql_error(c->name.at, 1408, err, "the index %s has these columns already", other->name);
    }
    return CALVE_OK;
}

static calve_status check_unique(const subject *x, sql_place at, calve_error *err) {
    workspace space = session_workspace(x->session);
    constraint key = constraint_of_index(x->index);
    TRY(table_rely_on_rows(x->table, err));
    if (enforce_on_files(&space, x->table, (constraint_list){&key, 1}, NULL, err) == CALVE_OK) return CALVE_OK;
    if (err->code != CALVE_EDATA) return err->code;
    error_wrap(err, "cannot create the unique index %s", key.name);
    err->number = 1452;
    return sql_error_locate(at, err);
}

static calve_status build(subject *x, const partition_choice *choice, calve_error *err) {
    if (table_is_in_shards(x->table)) return CALVE_OK; /* they build it at the commit */
    workspace space = session_workspace(x->session);
    TRY(table_rely_on_rows(x->table, err));
    TRY(layer_extent(x->table, x->index, &x->arena, &x->index->extent, err));
    return indexes_build_in(&space, x->table, (index_list){x->index, 1}, choice, SIDECARS_ALL, err);
}

calve_status run_create_index(session *s, const sql_create_index *c, calve_error *err) {
    index_definition d = {.name = c->name.name,
                          .kind = c->spatial  ? INDEX_SPATIAL
                                  : c->bitmap ? INDEX_BITMAP
                                              : INDEX_BTREE,
                          .unique = c->unique,
                          .local = c->local,
                          .usable = true};
    SCOPED(subject_end) subject x = {s, .index = &d};
    TRY(session_find_table(s, &c->table, &x.table, err));
    TRY(session_qualify(s, &c->name, table_name(x.table).schema, &x.name, err));
    if (strcmp(x.name.schema, table_name(x.table).schema) != 0)
        return unsupported(c->name.at, "an index in another schema than its table's is", err);
    bool taken = false;
    TRY(index_check_name(s, x.table, d.name, c->name.at, c->if_not_exists ? &taken : NULL, err));
    if (taken) return CALVE_OK;
    d.id = transaction_id(table_transaction(x.table));
    TRY(read_key(x.table, c, &d, err));
    TRY(index_read_parameters(&c->parameters, &d, err));
    TRY(check_place(&x, c, err));
    if (d.unique) TRY(check_unique(&x, c->name.at, err));
    TRY(c->unusable ? subject_mark_unusable(&x, err) : build(&x, &(partition_choice){0}, err));
    return index_keep(x.table, &d, err);
}

/* Under a new id, so that readers keep the old sidecars until the commit. */
static calve_status rebuild(subject *x, const sql_alter_index *c, calve_error *err) {
    index_definition *d = x->index;
    if (c->parameters.text && d->kind != INDEX_SPATIAL)
        return sql_error(c->parameters.at, 29850, err, "only a spatial index has PARAMETERS");
    if (c->parameters.text) TRY(index_read_parameters(&c->parameters, d, err));
    TRY(index_release(x->table, d, err));
    d->id = transaction_id(table_transaction(x->table)), d->usable = true, d->nunusable = 0;
    TRY(build(x, &(partition_choice){0}, err));
    return index_store(x->table, d, err);
}

static calve_status alter_partition(subject *x, const sql_alter_index *c, calve_error *err) {
    partition_choice choice;
    const char *name;
    workspace space = session_workspace(x->session);
    TRY(subject_choose_part(x, &c->partition, &choice, &name, err));
    TRY(subject_mark_part(x, name, c->kind == INDEX_REBUILD, err));
    TRY(c->kind == INDEX_REBUILD ? build(x, &choice, err) : index_release_in(&space, x->table, x->index, &choice, err));
    return index_store(x->table, x->index, err);
}

calve_status run_alter_index(session *s, const sql_alter_index *c, calve_error *err) {
    SCOPED(subject_end) subject x = {.session = s};
    TRY(subject_find(&x, &c->name, c->if_exists, err));
    if (!x.index) return CALVE_OK;
    if (c->partition.text) return alter_partition(&x, c, err);
    switch (c->kind) {
    case INDEX_REBUILD: return rebuild(&x, c, err);
    case INDEX_UNUSABLE:
        TRY(subject_mark_unusable(&x, err));
        TRY(index_release(x.table, x.index, err));
        return index_store(x.table, x.index, err);
    case INDEX_RENAME:
        TRY(index_check_name(s, x.table, c->new_name.text, c->new_name.at, NULL, err));
        TRY(index_forget(x.table, x.index->name, err));
        x.index->name = c->new_name.text;
        return index_keep(x.table, x.index, err);
    default: return CALVE_OK;
    }
}

calve_status run_drop_index(session *s, const sql_drop *drop, calve_error *err) {
    SCOPED(subject_end) subject x = {.session = s};
    TRY(subject_find(&x, &drop->name, drop->if_exists, err));
    return x.index ? index_drop(x.table, x.index, err) : CALVE_OK;
}
