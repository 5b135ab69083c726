/* Tables, inline views and joins. */
#include "sql/grammar.h"

/* Words that are not reserved, yet begin the next clause where an alias could stand. */
static bool next_begins_clause(const parser *p) {
    return next_is(p, "JOIN|INNER|LEFT|RIGHT|FULL|CROSS|NATURAL|OUTER|USING|EXCEPT|FETCH|OFFSET|LIMIT|RETURNING|RETURN|"
                      "NOLOGGING|PARTITION|PIVOT|UNPIVOT|MATCH_RECOGNIZE|QUALIFY") ||
           next_is(p, "START WITH") || next_is(p, "LOG ERRORS") || next_is(p, "BULK COLLECT") ||
           next_is(p, "WINDOW x AS") || next_is(p, "MODEL DIMENSION|PARTITION|RETURN|IGNORE") ||
           (p->in_plsql && next_is(p, "END|LOOP"));
}

calve_status parse_alias(parser *p, sql_name *out) {
    if (take(p, "AS") || (next_is_name(p) && !next_begins_clause(p))) return parser_name(p, "an alias", out);
    return CALVE_OK;
}

calve_status parse_as_of(parser *p, sql_as_of *out) {
    out->kind = next_is(p, "TIMESTAMP") ? AS_OF_TIMESTAMP : AS_OF_SNAPSHOT;
    /* In AS OF TIMESTAMP '2024-05-01 00:00:00' the one keyword also begins the literal. */
    if (!next_is(p, "TIMESTAMP s")) TRY(expect(p, "SCN|SNAPSHOT|TIMESTAMP"));
    return parse_operand(p, &out->value);
}

static calve_status split_metadata(parser *p, sql_from *from) {
    static const char *const suffixes[] = {[METADATA_PARTITIONS] = "$partitions",
                                           [METADATA_SNAPSHOTS] = "$snapshots",
                                           [METADATA_LOADS] = "$loads",
                                           [METADATA_FILES] = "$files"};
    const char *name = from->table.name, *dollar = strrchr(name, '$');
    for (sql_metadata m = METADATA_PARTITIONS; dollar && dollar > name && m <= METADATA_FILES; m++) {
        if (strcmp(dollar, suffixes[m]) != 0) continue;
        from->metadata = m;
        NEED(p, from->table.name = arena_copy(p->arena, (span){name, (size_t)(dollar - name)}));
    }
    return CALVE_OK;
}

static calve_status parse_named_table(parser *p, sql_from *from) {
    static const refusal refusals[] = {
        {"SAMPLE (", "SAMPLE is not supported"},
        {"SAMPLE BLOCK", "SAMPLE is not supported"},
        {"VERSIONS BETWEEN", "VERSIONS BETWEEN is not supported; use AS OF"},
        {"EXTERNAL MODIFY", "EXTERNAL MODIFY is not supported; use ALTER TABLE"},
        {0},
    };
    TRY(parse_object(p, "a table name", &from->table));
    TRY(split_metadata(p, from));
    TRY(parse_partition_ref(p, &from->partition));
    TRY(refuse_any(p, refusals));
    return take(p, "AS OF") ? parse_as_of(p, &from->as_of) : CALVE_OK;
}

static calve_status parse_table_body(parser *p, sql_from *from) {
    if (next_is(p, "EXTERNAL ( ("))
        return unsupported(p, place_here(p), "inline external tables are not supported; use CREATE TABLE");
    from->lateral = next_is(p, "LATERAL (") && take(p, "LATERAL");
    if (next_is(p, "(")) {
        from->kind = FROM_QUERY;
        return parse_subquery(p, &from->query);
    }
    if (take(p, "TABLE (")) {
        from->kind = FROM_FUNCTION;
        TRY(parse_expr(p, &from->function));
        return expect(p, ")");
    }
    if (next_is(p, "x (") || next_is(p, "x . x (") || next_is(p, "x . x . x (")) {
        from->kind = FROM_FUNCTION;
        return parse_reference(p, &from->function);
    }
    return parse_named_table(p, from);
}

/* Whether the parenthesis that comes next holds joins and not a query. */
static bool next_is_nested_join(parser *p) {
    if (!take(p, "(")) return false;
    bool is_query = next_is_query(p);
    p->next--;
    return !is_query;
}

calve_status parse_table_source(parser *p, sql_from **out) {
    static const refusal refusals[] = {
        {"PIVOT", "PIVOT is not supported; use CASE inside aggregates"},
        {"UNPIVOT", "UNPIVOT is not supported; use UNION ALL"},
        {"MATCH_RECOGNIZE", "MATCH_RECOGNIZE is not supported"},
        {"PARTITION BY", "partitioned outer joins are not supported"},
        {0},
    };
    size_t start = p->next;
    if (next_is(p, "( VALUES"))
        return unsupported(p, place_here(p), "VALUES as a table is not supported; use UNION ALL");
    if (next_is_nested_join(p)) {
        p->next++;
        NESTED(p, parse_from(p, out));
        TRY(expect(p, ")"));
    } else {
        NEW(p, *out);
        TRY(parse_table_body(p, *out));
    }
    if ((*out)->kind != FROM_JOIN && !(*out)->alias.text) TRY(parse_alias(p, &(*out)->alias));
    (*out)->at = place_since(p, start);
    return refuse_any(p, refusals);
}

calve_status parse_target_table(parser *p, sql_from **out) {
    size_t start = p->next;
    if (next_is(p, "( SELECT|WITH"))
        return unsupported(p, place_here(p), "changing rows through a subquery is not supported; use MERGE");
    NEW(p, *out);
    TRY(parse_object(p, "a table name", &(*out)->table));
    TRY(parse_partition_ref(p, &(*out)->partition));
    TRY(parse_alias(p, &(*out)->alias));
    (*out)->at = place_since(p, start);
    p->table = (*out)->table.name, p->alias = (*out)->alias.text;
    take(p, "NOLOGGING");
    return CALVE_OK;
}

static calve_status parse_join(parser *p, sql_from *from) {
    bool apply = next_is(p, "CROSS|OUTER APPLY");
    if (apply) {
        from->join.kind = next_is(p, "CROSS") ? JOIN_CROSS : JOIN_LEFT;
        p->next += 2;
    } else {
        from->join.natural = take(p, "NATURAL");
        from->join.kind = take(p, "LEFT")                           ? JOIN_LEFT
                          : take(p, "RIGHT")                        ? JOIN_RIGHT
                          : take(p, "FULL")                         ? JOIN_FULL
                          : !from->join.natural && take(p, "CROSS") ? JOIN_CROSS
                                                                    : JOIN_INNER;
        if (from->join.kind != JOIN_CROSS) take(p, from->join.kind == JOIN_INNER ? "INNER" : "OUTER");
        TRY(expect(p, "JOIN"));
    }
    TRY(parse_table_source(p, &from->join.right));
    if (apply) from->join.right->lateral = true;
    if (apply || from->join.natural || from->join.kind == JOIN_CROSS) return CALVE_OK;
    if (take(p, "USING")) return parse_column_names(p, &from->join.using);
    return take(p, "ON") ? parse_expr(p, &from->join.on) : expected(p, 905, "ON or USING");
}

calve_status parse_from(parser *p, sql_from **out) {
    size_t start = p->next;
    unsigned outer = chain_begin(p);
    TRY(parse_table_source(p, out));
    while (next_is(p, "JOIN|INNER|LEFT|RIGHT|FULL|CROSS|NATURAL") || next_is(p, "OUTER APPLY")) {
        sql_from *left = *out;
        NEW(p, *out);
        (*out)->kind = FROM_JOIN;
        (*out)->join.left = left;
        TRY(parse_join(p, *out));
        (*out)->at = place_since(p, start);
        TRY(chain_link(p));
    }
    chain_end(p, outer);
    return CALVE_OK;
}
