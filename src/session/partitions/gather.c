/* gather.c: many ADD PARTITIONs in one commit. */
#include "session/indexes/indexes.h"
#include "session/partitions/draft.h"
#include "session/partitions/partitions.h"
#include "session/state.h"

struct gathering {
    draft draft;
    qualified_name name;
    const char *uuid;
    int32_t schema_id;
    size_t first_new;
};

static void gathering_release(gathering **g) {
    if (*g) draft_end(&(*g)->draft);
    free(*g);
}

bool gathering_takes(const sql_statement *statement) {
    if (statement->kind != STMT_ALTER_TABLE || statement->alter_table->alterations.count != 1) return false;
    const sql_alteration *change = statement->alter_table->alterations.items;
    /* A HASH partition, which has no values, moves rows. */
    return change->kind == ALTER_PARTITIONS && change->partitions.kind == PARTITIONS_ADD &&
           !change->partitions.targets.count && change->partitions.into.items->bound != VALUES_NONE &&
           !statement->alter_table->if_exists;
}

static calve_status begin(session *s, void *context, calve_error *err) {
    const sql_object *name = context;
    table *t;
    TRY(session_find_table(s, name, &t, err));
    TRY(table_check_writable(t, err));
    SCOPED(gathering_release) gathering *g = calloc(1, sizeof *g);
    TRY_ALLOC(g);
    TRY(draft_begin_from(&g->draft, s, t, name->at, err));
    arena *a = &g->draft.arena;
    g->name = (qualified_name){arena_strdup(a, table_name(t).schema), arena_strdup(a, table_name(t).name)};
    TRY_ALLOC(g->name.schema && g->name.name && (g->uuid = arena_strdup(a, table_view(t)->uuid)));
    g->schema_id = table_view(t)->schema_id;
    g->first_new = g->draft.scheme.parts.count;
    s->gathering = g, g = NULL;
    return CALVE_OK;
}

calve_status gathering_add(session *s, const sql_alter_table *statement, calve_error *err) {
    qualified_name name;
    TRY(session_qualify(s, &statement->name, NULL, &name, err));
    const gathering *g = s->gathering;
    if (!g || strcmp(g->name.schema, name.schema) != 0 || strcmp(g->name.name, name.name) != 0) {
        TRY(gathering_settle(s, err));
        TRY(session_commit(s, err));
        TRY(session_atomically(s, begin, (void *)&statement->name, err));
    }
    draft *d = &s->gathering->draft;
    return draft_add(d, draft_partitions(d), statement->alterations.items->partitions.into, err);
}

/* Another writer may have changed the partitions meanwhile, so the new ones are checked again. */
static calve_status store(session *s, void *context, calve_error *err) {
    const gathering *g = context;
    const scheme *gathered = &g->draft.scheme;
    named_object found;
    TRY(session_find(s, g->name, &found, err));
    const table_metadata *m = found.kind == NAME_TABLE ? table_view(found.table) : NULL;
    SCOPED(draft_end) draft d = {0};
    if (m && strcmp(m->uuid, g->uuid) == 0 && m->schema_id == g->schema_id)
        TRY(draft_begin_from(&d, s, found.table, (sql_place){0}, err));
    if (!d.scheme.level.method || d.scheme.interval)
        return sql_error((sql_place){0}, 54, err, "another writer has redefined the table");
    for (size_t i = g->first_new; i < gathered->parts.count; i++)
        TRY(draft_insert(&d, draft_partitions(&d), d.scheme.parts.count, gathered->parts.items[i], (sql_place){0},
                         err));
    return draft_store(&d, found.table, err);
}

calve_status gathering_settle(session *s, calve_error *err) {
    TRY(rebuilds_settle(s, err));
    SCOPED(gathering_release) gathering *g = s->gathering;
    s->gathering = NULL;
    size_t count = g ? g->draft.scheme.parts.count - g->first_new : 0;
    if (!count || session_define(s, store, g, err) == CALVE_OK) return CALVE_OK;
    return error_wrap(err, "adding the last %zu partitions to %s.%s", count, NAME_ARGS(g->name));
}
