/* CREATE and DROP SHARD, and the clauses of sharded tables. */
#include "sql/grammar.h"

calve_status parse_shard(parser *p, bool drops, bool or_replace, sql_statement *s) {
    s->kind = STMT_SHARD;
    NEW(p, s->shard);
    s->shard->or_replace = or_replace;
    s->shard->conditional = !or_replace && take(p, drops ? "IF EXISTS" : "IF NOT EXISTS");
    TRY(parser_name(p, "a name for the shard", &s->shard->name));
    if (drops) return CALVE_OK;
    span url;
    TRY(expect(p, "CONNECT TO"));
    TRY(parser_string(p, "a postgresql:// URL in quotes", &url));
    s->shard->url = url.data;
    return CALVE_OK;
}

calve_status parse_sharding_level(parser *p, sql_partition_level *level) {
    size_t start = p->next;
    if (take(p, "REFERENCE")) {
        TRY(expect(p, "("));
        TRY(parser_name(p, "the name of a foreign key", &level->reference));
        TRY(expect(p, ")"));
    } else {
        TRY(expect(p, "CONSISTENT HASH"));
        TRY(parse_column_names(p, &level->columns));
        level->consistent = true;
        if (take(p, "PARTITIONS")) TRY(expect(p, "AUTO"));
    }
    level->method = BY_HASH;
    level->at = place_since(p, start);
    return next_is(p, "SUBPARTITION") ? unsupported(p, place_here(p), "a sharded table has no subpartitions")
                                      : CALVE_OK;
}

calve_status check_spread(parser *p, const sql_create_table *t) {
    const sql_partition_level *level = &t->layout.partitioning;
    if (t->spread != SPREAD_SHARDED && (level->consistent || level->reference.text || t->parent.name))
        return unsupported(p, t->parent.name ? t->parent.at : level->at,
                           "this clause is not supported, except in CREATE SHARDED TABLE");
    if (t->spread && (t->external || t->for_exchange_with.name))
        return unsupported(p, t->name.at, "an external table, or one FOR EXCHANGE, cannot be sharded or duplicated");
    return CALVE_OK;
}
