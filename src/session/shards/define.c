/* define.c: the chunks of a new sharded table, its family, and the shards of a new duplicated one. */
#include "column/declare.h"
#include "session/partitions/partitions.h"
#include "session/shards/shards.h"
#include "session/state.h"
#include "table/constraint.h"
#include "table/shards/registry.h"
#include "table/shards/rules.h"

typedef struct {
    session *session;
    const sql_create_table *create;
    const schema *columns;
    arena *arena;
    table *parent;
    scheme scheme; /* the parent's, which becomes the child's */
} child;

static calve_status find_parent(child *c, sql_object name, const char *schema_name, sharding *map, calve_error *err) {
    if (!name.schema) name.schema = schema_name;
    TRY(session_find_table(c->session, &name, &c->parent, err));
    TRY(sharding_read(table_view(c->parent), c->arena, map, err));
    if (map->kind == SHARDING_SHARDED) return scheme_read(table_view(c->parent), c->arena, &c->scheme, err);
    return sql_error(name.at, 2531, err, "%s.%s is not a sharded table, so it cannot be a parent",
                     NAME_ARGS(table_name(c->parent)));
}

/* Equal keys must be equal bytes, or they would not hash alike. */
static calve_status adopt_column(child *c, size_t position, const sql_name *name, calve_error *err) {
    const field *theirs = &table_view(c->parent)->schema.fields[c->scheme.level.columns[position]];
    scheme_level own = {0};
    size_t index;
    TRY(find_column(c->columns, name, &index, err));
    scheme_add_column(&own, c->columns, index);
    const datatype *x = &c->columns->fields[index].type, *y = &theirs->type;
    if (!type_equal(own.types, &c->scheme.level.types[position]) || ((x->padded || y->padded) && !type_equal(x, y)))
        return sql_error(name->at, 2267, err, "the sharding column %s is %s, and must be %s like the parent's %s",
                         name->text, type_name(x).text, type_name(y).text, theirs->name);
    c->scheme.level.columns[position] = index;
    return CALVE_OK;
}

static calve_status find_reference(const sql_create_table *create, const sql_constraint **out, calve_error *err) {
    const sql_name *name = &create->layout.partitioning.reference;
    for (*out = create->constraints.items; *out < create->constraints.items + create->constraints.count; ++*out)
        if ((*out)->kind == CONSTRAINT_FOREIGN_KEY && text_equal((*out)->name.text, name->text)) return CALVE_OK;
    return sql_error(name->at, 14652, err, "the table has no foreign key named %s", name->text);
}

/* The place in the foreign key of the column that refers to this one of the parent's; past the end if there is none. */
static size_t find_referring(const sql_constraint *key, const schema *columns, size_t index,
                             const constraint *primary) {
    for (size_t i = 0; i < key->parent_columns.count; i++)
        if (schema_find(columns, key->parent_columns.items[i].text) == (int)index) return i;
    for (size_t i = 0; primary && !key->parent_columns.count && i < primary->count; i++)
        if (primary->ids[i] == columns->fields[index].id) return i;
    return SIZE_MAX;
}

static calve_status adopt_by_reference(child *c, const sql_constraint *key, calve_error *err) {
    const schema *theirs = &table_view(c->parent)->schema;
    const constraint *primary = NULL;
    constraint_list all;
    TRY(constraints_read(table_view(c->parent), c->arena, &all, err));
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].kind == RULE_PRIMARY_KEY) primary = &all.items[i];
    for (size_t k = 0; k < c->scheme.level.count; k++) {
        size_t index = c->scheme.level.columns[k], place = find_referring(key, theirs, index, primary);
        if (place >= key->columns.count)
            return sql_error(key->at, 14652, err, "this foreign key must include the parent's sharding column %s",
                             theirs->fields[index].name);
        TRY(adopt_column(c, k, &key->columns.items[place], err));
    }
    return CALVE_OK;
}

static calve_status refuse_unlike(const child *c, calve_error *err) {
    return sql_error(c->create->layout.partitioning.at, 2530, err, "a child must be partitioned just as %s.%s is",
                     NAME_ARGS(table_name(c->parent)));
}

static calve_status adopt_by_columns(child *c, calve_error *err) {
    const sql_partition_level *level = &c->create->layout.partitioning;
    if (level->consistent != (c->scheme.level.method == SCHEME_HASH) || level->columns.count != c->scheme.level.count)
        return refuse_unlike(c, err);
    for (size_t k = 0; k < level->columns.count; k++) TRY(adopt_column(c, k, &level->columns.items[k], err));
    return CALVE_OK;
}

/* Lists and ranges are declared again, and must come out the same. */
static calve_status define_child(child *c, const char *schema_name, table_definition *definition, sharding *map,
                                 calve_error *err) {
    sql_create_table create = *c->create;
    const sql_constraint *key = NULL;
    if (create.layout.partitioning.reference.text) TRY(find_reference(&create, &key, err));
    TRY(find_parent(c, key ? key->parent : create.parent, schema_name, map, err));
    TRY(key ? adopt_by_reference(c, key, err) : adopt_by_columns(c, err));
    const char *text;
    TRY(scheme_write(&c->scheme, c->columns, c->arena, &text, err));
    bool inherits = key || create.layout.partitioning.consistent;
    if (inherits) create.layout.partitioning.method = BY_NOTHING;
    TRY(layout_define(c->session, &create, NULL, c->arena, definition, err));
    if (inherits) return layout_define_scheme(&c->scheme, create.layout.partitioning.at, c->arena, definition, err);
    return text_equal(property_find(definition->properties, SCHEME_PROPERTY), text) ? CALVE_OK : refuse_unlike(c, err);
}

/* TABLESPACE names a partition's shard, if it does so for any of them. */
static calve_status place_chunks(sql_partitions parts, sharding *map, calve_error *err) {
    const sql_partition *unplaced = NULL;
    for (size_t i = 0; i < map->nchunks && i < parts.count; i++) {
        int shard = parts.items[i].tablespace.text ? sharding_find(map, parts.items[i].tablespace.text) : -1;
        if (shard >= 0) map->owners[i] = (uint32_t)shard, map->placed = true;
        if (shard < 0 && !unplaced) unplaced = &parts.items[i];
    }
    if (!map->placed || !unplaced) return CALVE_OK;
    return sql_error(unplaced->at, 2519, err,
                     "other partitions name their shard with TABLESPACE, so this one must too");
}

static calve_status check_layout(const sql_create_table *create, calve_error *err) {
    const sql_partition_level *top = &create->layout.partitioning;
    if (!top->consistent && !top->reference.text && top->method != BY_LIST && top->method != BY_RANGE)
        return sql_error(top->method ? top->at : create->name.at, 2530, err,
                         "a sharded table needs PARTITION BY CONSISTENT HASH, LIST, RANGE or REFERENCE");
    if (top->interval) return unsupported(top->interval->at, "an INTERVAL in a sharded table is", err);
    if (create->layout.subpartitioning.method)
        return unsupported(create->layout.subpartitioning.at, "subpartitions in a sharded table are", err);
    if (create->parent.name && top->reference.text)
        return sql_error(create->parent.at, 922, err, "the foreign key names the parent already");
    return CALVE_OK;
}

calve_status shards_define_layout(session *s, qualified_name name, const sql_create_table *create, arena *a,
                                  table_definition *definition, sharding *map, calve_error *err) {
    if (schema_catalog(name.schema))
        return unsupported(create->name.at, "a sharded or duplicated table in a mounted catalog is", err);
    *map = (sharding){.kind = SHARDING_DUPLICATED};
    TRY(shards_list(s->open->tx, a, &map->shards, err));
    if (create->spread == SPREAD_DUPLICATED) return layout_define(s, create, NULL, a, definition, err);
    TRY(check_layout(create, err));
    if (create->parent.name || create->layout.partitioning.reference.text)
        return define_child(&(child){s, create, definition->schema, .arena = a}, name.schema, definition, map, err);
    sql_create_table root = *create;
    sql_partition_level *level = &root.layout.partitioning;
    if (level->consistent) level->count = (int64_t)sharding_hash_chunks(map->shards.count);
    map->kind = SHARDING_SHARDED, map->family = transaction_id(s->open->tx);
    TRY_ALLOC(sharding_deal(map, level->consistent ? (size_t)level->count : level->partitions.count, a));
    TRY(place_chunks(level->partitions, map, err));
    return layout_define(s, &root, NULL, a, definition, err);
}

/* CREATE SHARDED TABLE and CREATE SHARD say for themselves that they are meant for the shards. */
calve_status shards_check_ddl(session *s, const sql_statement *statement, calve_error *err) {
    if (!s->local_ddl || !s->open || statement->kind == STMT_CREATE_TABLE || statement->kind == STMT_SHARD)
        return CALVE_OK;
    const table *t = sharding_find_redefined(s->open->tx);
    if (!t) return CALVE_OK;
    return sql_error(statement->at, 2520, err,
                     "this would change %s.%s on every shard; ALTER SESSION ENABLE SHARD DDL first",
                     NAME_ARGS(table_name(t)));
}
