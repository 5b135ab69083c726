/* rebuilds.c: many REBUILD PARTITIONs in one commit. */
#include "session/indexes/layers.h"
#include "session/indexes/subject.h"
#include "session/state.h"

typedef struct rebuilt_parts {
    arena arena;
    qualified_name index;
    const char *metadata_file; /* of the table, when the first was rebuilt */
    text_list names;
    const sql_alter_index *adding;
} rebuilt_parts;

static void release(rebuilt_parts **r) {
    if (*r) arena_free(&(*r)->arena);
    free(*r);
}

bool rebuilds_take(const sql_statement *statement) {
    const sql_alter_index *c = statement->kind == STMT_ALTER_INDEX ? statement->alter_index : NULL;
    return c && c->kind == INDEX_REBUILD && c->partition.text && !c->if_exists;
}

static calve_status write_sidecars(session *s, void *context, calve_error *err) {
    rebuilt_parts *r = context;
    SCOPED(subject_end) subject x = {.session = s};
    workspace space = session_workspace(s);
    partition_choice choice;
    const char *name;
    TRY(subject_find(&x, &r->adding->name, false, err));
    TRY(subject_choose_part(&x, &r->adding->partition, &choice, &name, err));
    TRY(table_check_writable(x.table, err));
    TRY(layer_extent(x.table, x.index, &x.arena, &x.index->extent, err));
    x.index->usable = true, x.index->nunusable = 0;
    TRY(indexes_build_in(&space, x.table, (index_list){x.index, 1}, &choice, SIDECARS_ALL, err));
    if (!r->names.count) {
        r->index = (qualified_name){arena_strdup(&r->arena, x.name.schema), arena_strdup(&r->arena, x.name.name)};
        r->metadata_file = arena_strdup(&r->arena, table_view(x.table)->file);
        TRY_ALLOC(r->index.schema && r->index.name && r->metadata_file);
    }
    TRY_ALLOC(text_list_add(&r->names, &r->arena, arena_strdup(&r->arena, name)));
    return CALVE_OK;
}

calve_status rebuilds_add(session *s, const sql_alter_index *alter, calve_error *err) {
    qualified_name name;
    TRY(session_qualify(s, &alter->name, NULL, &name, err));
    rebuilt_parts *r = s->rebuilt;
    if (!r || !name_equal(r->index, name)) {
        TRY(session_commit(s, err));
        TRY_ALLOC(r = calloc(1, sizeof *r));
    }
    s->rebuilt = NULL; /* or the task would settle it */
    r->adding = alter;
    calve_status status = session_atomically(s, write_sidecars, r, err);
    if (r->names.count)
        s->rebuilt = r;
    else
        release(&r);
    return status;
}

/* Another writer may have added files meanwhile, without sidecars. */
static calve_status mark_usable(session *s, void *context, calve_error *err) {
    const rebuilt_parts *r = context;
    SCOPED(subject_end) subject x = {.session = s};
    workspace space = session_workspace(s);
    const sql_object index = name_in_full(r->index, (sql_place){0});
    TRY(subject_find(&x, &index, true, err));
    if (!x.index) return CALVE_OK;
    for (size_t i = 0; i < r->names.count; i++) TRY(subject_mark_part(&x, r->names.items[i], true, err));
    TRY(table_rely_on_rows(x.table, err));
    if (!text_equal(table_view(x.table)->file, r->metadata_file))
        TRY(indexes_build_in(&space, x.table, (index_list){x.index, 1}, &(partition_choice){0}, SIDECARS_MISSING, err));
    return index_store(x.table, x.index, err);
}

calve_status rebuilds_settle(session *s, calve_error *err) {
    SCOPED(release) rebuilt_parts *r = s->rebuilt;
    s->rebuilt = NULL;
    if (!r || session_define(s, mark_usable, r, err) == CALVE_OK) return CALVE_OK;
    return error_wrap(err, "marking the last %zu partitions of %s.%s usable", r->names.count, NAME_ARGS(r->index));
}
