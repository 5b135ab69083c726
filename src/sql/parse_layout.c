/* Iceberg's transforms, Oracle's partitions and the operations on them, and clustering. */
#include "sql/grammar.h"

static calve_status parse_transform(parser *p, sql_transform *t) {
    size_t start = p->next;
    t->function = "identity";
    if (next_is(p, "x (")) {
        if (!next_is(p, "IDENTITY|BUCKET|TRUNCATE|YEAR|MONTH|DAY|HOUR"))
            return expected(p, 922, "IDENTITY, BUCKET, TRUNCATE, YEAR, MONTH, DAY or HOUR");
        bool has_argument = next_is(p, "BUCKET|TRUNCATE");
        sql_name function;
        TRY(parser_word(p, "a transform", &function));
        t->function = function.text;
        p->next++;
        if (has_argument) {
            TRY(parser_integer(p, "a number, as in BUCKET(32, id)", &t->argument));
            TRY(expect(p, ","));
        }
        TRY(parser_name(p, "a column name", &t->column));
        TRY(expect(p, ")"));
    } else {
        TRY(parser_name(p, "a column name or a transform", &t->column));
    }
    t->at = place_since(p, start);
    return CALVE_OK;
}

static calve_status parse_values(parser *p, sql_exprs *out) {
    TRY(expect(p, "("));
    do {
        sql_expr *value;
        TRY(take(p, "MAXVALUE|DEFAULT") ? expr_new(p, EXPR_DEFAULT, p->next - 1, &value) : parse_expr(p, &value));
        APPEND(p, *out, value);
    } while (take(p, ","));
    return expect(p, ")");
}

static calve_status parse_partition_list(parser *p, const char *keyword, sql_partitions *out);

static bool next_is_partition_name(const parser *p) {
    return next_is_name(p) &&
           !next_is(p, "TABLESPACE|SEGMENT|COMPRESS|NOCOMPRESS|STORAGE|PCTFREE|SUBPARTITIONS|PARALLEL");
}

/* `keyword` is PARTITION or SUBPARTITION. */
static calve_status parse_partition(parser *p, const char *keyword, sql_partitions *list) {
    size_t start = p->next;
    sql_partition *part;
    PUSH(p, *list, part);
    TRY(expect(p, keyword));
    if (next_is_partition_name(p)) TRY(parser_name(p, "a name", &part->name));
    part->bound = take(p, "VALUES LESS THAN") ? VALUES_LESS_THAN : take(p, "VALUES") ? VALUES_LIST : VALUES_NONE;
    if (part->bound != VALUES_NONE) TRY(parse_values(p, &part->values));
    while (!next_is(p, "TABLESPACE") && take_physical(p)) continue;
    if (!next_is(p, "TABLESPACE SET") && take(p, "TABLESPACE")) TRY(parser_name(p, "a tablespace", &part->tablespace));
    TRY(skip_physical(p));
    if (keyword[0] == 'P' && take(p, "SUBPARTITIONS")) {
        TRY(parser_integer(p, "a number of subpartitions", &part->subpartition_count));
        TRY(skip_physical(p));
    } else if (keyword[0] == 'P' && next_is(p, "( SUBPARTITION")) {
        TRY(parse_partition_list(p, "SUBPARTITION", &part->subpartitions));
    }
    part->at = place_since(p, start);
    return CALVE_OK;
}

static calve_status parse_partition_list(parser *p, const char *keyword, sql_partitions *out) {
    TRY(expect(p, "("));
    do TRY(parse_partition(p, keyword, out));
    while (take(p, ","));
    return expect(p, ")");
}

/* The method and its columns, up to the partitions. */
static calve_status parse_level(parser *p, bool is_sub, sql_partition_level *level) {
    static const refusal refusals[] = {
        {"DIRECTORY", "sharding by directory is not supported; use LIST"},
        {"SYSTEM", "system partitioning is not supported"},
        {0},
    };
    size_t start = p->next;
    TRY(refuse_any(p, refusals));
    level->method = next_is(p, "RANGE") ? BY_RANGE : next_is(p, "LIST") ? BY_LIST : BY_HASH;
    if (!take(p, "RANGE|LIST|HASH"))
        return expected(p, 14151, is_sub ? "RANGE, LIST or HASH" : "RANGE, LIST, HASH or \"(\"");
    TRY(parse_column_names(p, &level->columns));
    if (!is_sub && level->method == BY_RANGE && take(p, "INTERVAL")) {
        TRY(expect(p, "("));
        TRY(parse_expr(p, &level->interval));
        TRY(expect(p, ")"));
    }
    level->automatic = !is_sub && level->method == BY_LIST && take(p, "AUTOMATIC");
    take(p, "STORE IN g");
    level->at = place_since(p, start);
    return CALVE_OK;
}

static calve_status parse_count(parser *p, const char *keyword, sql_partition_level *level) {
    if (!take(p, keyword)) return CALVE_OK;
    TRY(parser_integer(p, "a number", &level->count));
    take(p, "STORE IN g");
    return CALVE_OK;
}

calve_status parse_partition_by(parser *p, sql_layout *out) {
    if (take(p, "(")) {
        do {
            sql_transform *transform;
            PUSH(p, out->transforms, transform);
            TRY(parse_transform(p, transform));
        } while (take(p, ","));
        return expect(p, ")");
    }
    sql_partition_level *top = &out->partitioning, *sub = &out->subpartitioning;
    if (next_is(p, "CONSISTENT|REFERENCE")) return parse_sharding_level(p, top);
    TRY(parse_level(p, false, top));
    if (take(p, "SUBPARTITION BY")) {
        TRY(parse_level(p, true, sub));
        TRY(parse_count(p, "SUBPARTITIONS", sub));
        if (take(p, "SUBPARTITION TEMPLATE")) TRY(parse_partition_list(p, "SUBPARTITION", &sub->partitions));
    }
    if (top->method == BY_HASH) TRY(parse_count(p, "PARTITIONS", top));
    if (top->method == BY_HASH && (top->count || !next_is(p, "("))) return CALVE_OK;
    return parse_partition_list(p, "PARTITION", &top->partitions);
}

calve_status parse_clustering(parser *p, sql_clustering *out) {
    size_t start = p->next;
    if (take(p, "BY")) out->interleaved = !take(p, "LINEAR") && take(p, "INTERLEAVED");
    TRY(expect(p, "ORDER"));
    TRY(parse_column_names(p, &out->columns));
    out->on_load = take(p, "YES ON LOAD") || !take(p, "NO ON LOAD");
    out->on_data_movement = take(p, "YES ON DATA MOVEMENT") || !take(p, "NO ON DATA MOVEMENT");
    /* Every file has the bounds of its columns, which is what a zone map holds. */
    if (!take(p, "WITH MATERIALIZED ZONEMAP ( x )")) take(p, "WITH|WITHOUT MATERIALIZED ZONEMAP");
    out->at = place_since(p, start);
    return CALVE_OK;
}

/* From after [SUB]PARTITION. */
static calve_status parse_ref(parser *p, bool is_sub, sql_partition_ref *ref) {
    size_t start = p->next;
    ref->subpartition = is_sub;
    if (take(p, "FOR")) {
        TRY(expect(p, "("));
        TRY(parse_exprs(p, &ref->values));
        TRY(expect(p, ")"));
    } else {
        bool parenthesised = take(p, "(");
        TRY(parser_name(p, "the name of a partition", &ref->name));
        if (parenthesised) TRY(expect(p, ")"));
    }
    ref->at = place_since(p, start);
    return CALVE_OK;
}

calve_status parse_partition_ref(parser *p, sql_partition_ref **out) {
    if (!next_is(p, "PARTITION|SUBPARTITION (") && !next_is(p, "PARTITION|SUBPARTITION FOR (")) return CALVE_OK;
    bool is_sub = next_is(p, "SUBPARTITION");
    p->next++;
    NEW(p, *out);
    return parse_ref(p, is_sub, *out);
}

static calve_status parse_targets(parser *p, bool is_sub, bool several, sql_partition_change *c) {
    do {
        sql_partition_ref *target;
        PUSH(p, c->targets, target);
        TRY(parse_ref(p, is_sub, target));
        if (c->through) break;
        c->through = c->kind == PARTITIONS_MERGE && c->targets.count == 1 && take(p, "TO");
    } while (c->through || (several && take(p, ",")));
    return CALVE_OK;
}

static calve_status parse_additions(parser *p, const char *keyword, sql_partition_change *c) {
    c->kind = PARTITIONS_ADD;
    do TRY(parse_partition(p, keyword, &c->into));
    while (take(p, ","));
    return CALVE_OK;
}

static calve_status parse_exchange(parser *p, sql_partition_change *c) {
    TRY(expect(p, "WITH TABLE"));
    TRY(parse_object(p, "a table name", &c->table));
    c->including_indexes = !take(p, "EXCLUDING INDEXES") && take(p, "INCLUDING INDEXES");
    take(p, "WITH|WITHOUT VALIDATION"); /* rows are always validated */
    return CALVE_OK;
}

static calve_status parse_operation(parser *p, sql_partition_change *c) {
    static const char *const verbs[] = {
        [PARTITIONS_DROP] = "DROP",        [PARTITIONS_TRUNCATE] = "TRUNCATE", [PARTITIONS_SPLIT] = "SPLIT",
        [PARTITIONS_MERGE] = "MERGE",      [PARTITIONS_RENAME] = "RENAME",     [PARTITIONS_MOVE] = "MOVE",
        [PARTITIONS_EXCHANGE] = "EXCHANGE"};
    for (c->kind = PARTITIONS_DROP; !take(p, verbs[c->kind]);) c->kind++;
    bool is_sub = next_is(p, "SUBPARTITION|SUBPARTITIONS");
    const char *keyword = is_sub ? "SUBPARTITION" : "PARTITION";
    p->next++;
    bool several = c->kind == PARTITIONS_DROP || c->kind == PARTITIONS_TRUNCATE || c->kind == PARTITIONS_MERGE;
    TRY(parse_targets(p, is_sub, several, c));
    switch (c->kind) {
    case PARTITIONS_SPLIT:
        if (take(p, "AT|VALUES")) TRY(parse_values(p, &c->values));
        if (c->values.count && !next_is(p, "INTO")) return CALVE_OK;
        TRY(expect(p, "INTO"));
        return parse_partition_list(p, keyword, &c->into);
    case PARTITIONS_MERGE: return take(p, "INTO") ? parse_partition(p, keyword, &c->into) : CALVE_OK;
    case PARTITIONS_RENAME: TRY(expect(p, "TO")); return parser_name(p, "the new name", &c->new_name);
    case PARTITIONS_EXCHANGE: return parse_exchange(p, c);
    default: return CALVE_OK;
    }
}

/* Takes nothing if there is none. */
static calve_status parse_partition_change(parser *p, sql_partition_change *c) {
    if (next_is(p, "ADD PARTITION") && take(p, "ADD")) return parse_additions(p, "PARTITION", c);
    if (take(p, "MODIFY PARTITION")) {
        if (next_is(p, "BY")) return unsupported(p, place_here(p), "repartitioning a table is not supported");
        TRY(parse_targets(p, false, false, c));
        if (!next_is(p, "ADD SUBPARTITION"))
            return unsupported(p, place_here(p), "MODIFY PARTITION is not supported, except for ADD SUBPARTITION");
        p->next++;
        return parse_additions(p, "SUBPARTITION", c);
    }
    if (take(p, "SET INTERVAL (")) {
        c->kind = PARTITIONS_SET_INTERVAL;
        if (!next_is(p, ")")) TRY(parse_exprs(p, &c->values));
        return expect(p, ")");
    }
    if (take(p, "SET SUBPARTITION TEMPLATE")) {
        c->kind = PARTITIONS_SET_TEMPLATE;
        return take(p, "( )") ? CALVE_OK : parse_partition_list(p, "SUBPARTITION", &c->into);
    }
    if (!next_is(p, "DROP|TRUNCATE|SPLIT|MERGE|RENAME|MOVE|EXCHANGE PARTITION|PARTITIONS|SUBPARTITION|SUBPARTITIONS"))
        return CALVE_OK;
    return parse_operation(p, c);
}

calve_status parse_layout_alteration(parser *p, sql_alteration *a) {
    static const char *const upkeep[] = {
        "UPDATE|INVALIDATE GLOBAL INDEXES", "UPDATE INDEXES", "DROP ALL STORAGE", "DROP|REUSE STORAGE", "ONLINE", NULL};
    if (take(p, "ADD CLUSTERING") || take(p, "DROP CLUSTERING")) {
        a->kind = ALTER_CLUSTERING;
        bool adds = token_is(p->text, p->tokens[p->next - 2], "ADD");
        return adds ? parse_clustering(p, &a->clustering) : CALVE_OK;
    }
    size_t start = p->next;
    TRY(parse_partition_change(p, &a->partitions));
    if (p->next > start)
        a->kind = ALTER_PARTITIONS;
    else if (take(p, "MOVE"))
        a->kind = ALTER_MOVE;
    else
        return CALVE_OK;
    do TRY(skip_physical(p));
    while (take_any(p, upkeep));
    return CALVE_OK;
}
