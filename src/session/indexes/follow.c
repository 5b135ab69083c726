/* follow.c: keeping indexes true to changes of their tables. */
#include "column/declare.h"
#include "session/indexes/subject.h"
#include "table/enforce.h"

static bool has_column(const index_definition *d, const field *f) {
    for (size_t i = 0; i < d->count; i++)
        if (d->ids[i] == f->id) return true;
    return false;
}

calve_status indexes_drop_with(table *t, const field *f, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    index_list all;
    TRY(indexes_read(table_view(t), &a, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        const index_definition *d = &all.items[i];
        if (!f) TRY(index_put_entry(t, d->name, NULL, err));
        if (f && has_column(d, f)) TRY(index_drop(t, d, err));
    }
    return CALVE_OK;
}

calve_status indexes_rename_table(table *t, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    index_list all;
    TRY(indexes_read(table_view(t), &a, &all, err));
    for (size_t i = 0; i < all.count; i++) TRY(index_put_entry(t, all.items[i].name, table_name(t).name, err));
    return CALVE_OK;
}

calve_status indexes_modify_columns(table *t, const schema *before, sql_place at, bool *retyped, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    const field *now = table_view(t)->schema.fields;
    index_list all;
    TRY(indexes_read(table_view(t), &a, &all, err));
    for (size_t n = 0; n < all.count; n++) {
        index_definition *d = &all.items[n];
        bool changed = false;
        for (size_t i = 0; i < d->count; i++) {
            int place = schema_find_id(before, d->ids[i]);
            if (place < 0 || type_equal(&before->fields[place].type, &now[place].type)) continue;
            if (!index_takes_type(d->kind, &now[place].type))
                return sql_error(at, 29885, err, "the index %s cannot hold %s; drop it first", d->name,
                                 type_name(&now[place].type).text);
            d->ids[i] = now[place].id, *retyped = changed = true;
        }
        if (changed) TRY(index_store(t, d, err));
    }
    return CALVE_OK;
}

calve_status indexes_revalidate(session *s, table *t, calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    workspace space = session_workspace(s);
    index_list all;
    TRY(indexes_read(table_view(t), &a, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        constraint key = constraint_of_index(&all.items[i]);
        if (all.items[i].unique) TRY(enforce_on_files(&space, t, (constraint_list){&key, 1}, NULL, err));
    }
    return indexes_build_in(&space, t, all, &(partition_choice){0}, SIDECARS_MISSING, err);
}

/* A renamed partition keeps its state. Any other that is new is usable. */
static calve_status follow_names(table *t, index_definition *d, const sql_partition_change *change, const char *renamed,
                                 arena *a, calve_error *err) {
    scheme now;
    TRY(scheme_read(table_view(t), a, &now, err));
    size_t kept = 0;
    for (size_t i = 0; i < d->nunusable; i++) {
        const char *name = text_equal(d->unusable_parts[i], renamed) ? change->new_name.text : d->unusable_parts[i];
        if (scheme_find(&now, name) >= 0) d->unusable_parts[kept++] = name;
    }
    text_list_sort((text_list){d->unusable_parts, d->nunusable = kept});
    return index_store(t, d, err);
}

calve_status indexes_follow_partitions(session *s, table *t, const sql_partition_change *change, const char *renamed,
                                       calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    workspace space = session_workspace(s);
    index_list all;
    TRY(indexes_read(table_view(t), &a, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        if (!all.items[i].nunusable) continue;
        TRY(follow_names(t, &all.items[i], change, renamed, &a, err));
        if (change->kind == PARTITIONS_SPLIT || change->kind == PARTITIONS_MERGE)
            TRY(indexes_build_in(&space, t, (index_list){&all.items[i], 1}, &(partition_choice){0}, SIDECARS_MISSING,
                                 err));
    }
    return CALVE_OK;
}
