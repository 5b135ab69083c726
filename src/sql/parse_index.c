/* CREATE INDEX and ALTER INDEX. */
#include "sql/grammar.h"

static calve_status parse_key(parser *p, sql_create_index *c) {
    TRY(expect(p, "("));
    do {
        sql_index_column *key;
        PUSH(p, c->columns, key);
        if (!next_is(p, "x ,") && !next_is(p, "x )") && !next_is(p, "x ASC|DESC") && !next_is(p, ")"))
            return unsupported(p, place_here(p), "an index can be only on plain columns, not on an expression");
        TRY(parser_name(p, "a column name", &key->name));
        key->descending = !take(p, "ASC") && take(p, "DESC");
    } while (take(p, ","));
    return expect(p, ")");
}

static calve_status parse_index_type(parser *p, sql_create_index *c) {
    take(p, "MDSYS .");
    c->spatial = take(p, "SPATIAL_INDEX|SPATIAL_INDEX_V2");
    return c->spatial
               ? CALVE_OK
               : unsupported(p, place_here(p), "index types other than MDSYS.SPATIAL_INDEX_V2 are not supported");
}

static calve_status parse_parameters(parser *p, sql_name *out) {
    span text;
    TRY(expect(p, "("));
    out->at = place_here(p);
    TRY(parser_string(p, "the parameters in quotes", &text));
    out->text = text.data;
    return expect(p, ")");
}

/* The degree of PARALLEL, and what has no meaning here. Takes at most one of them. */
static calve_status parse_attribute(parser *p) {
    static const char *const meaningless[] = {"COMPRESS ADVANCED LOW|HIGH",
                                              "ONLINE|SORT|NOSORT|REVERSE|NOREVERSE|VISIBLE", "INDEXING FULL",
                                              "DEFERRED|IMMEDIATE INVALIDATION", NULL};
    static const refusal refusals[] = {
        {"INVISIBLE", "invisible indexes are not supported; make the index UNUSABLE"},
        {"INDEXING PARTIAL", "partial indexes are not supported; make some partitions UNUSABLE"},
        {0},
    };
    TRY(refuse_any(p, refusals));
    if (next_is(p, "PARALLEL n") && take(p, "PARALLEL")) {
        int64_t degree;
        TRY(parser_integer(p, "a degree", &degree));
        p->parallel = (uint32_t)CLAMP(degree, 0, UINT32_MAX);
    } else if (!take_any(p, meaningless)) {
        take_physical(p);
    }
    return CALVE_OK;
}

static calve_status parse_index_clause(parser *p, sql_create_index *c) {
    static const refusal refusals[] = {
        {"GLOBAL PARTITION", "an index cannot have partitions of its own; make it LOCAL, or leave out PARTITION BY"},
        {"LOCAL (", "a LOCAL index has its table's partitions and their names; leave out the list"},
        {"FROM", "bitmap join indexes are not supported"},
        {0},
    };
    TRY(refuse_any(p, refusals));
    if (take(p, "INDEXTYPE IS")) return parse_index_type(p, c);
    if (c->spatial && take(p, "PARAMETERS")) return parse_parameters(p, &c->parameters);
    if (next_is(p, "LOCAL|GLOBAL")) return c->local = !take(p, "GLOBAL") && take(p, "LOCAL"), CALVE_OK;
    if (next_is(p, "USABLE|UNUSABLE")) return c->unusable = !take(p, "USABLE") && take(p, "UNUSABLE"), CALVE_OK;
    return parse_attribute(p);
}

calve_status parse_create_index(parser *p, sql_create_index *c) {
    c->unique = take(p, "UNIQUE");
    c->bitmap = !c->unique && take(p, "BITMAP");
    TRY(expect(p, "INDEX"));
    c->if_not_exists = take(p, "IF NOT EXISTS");
    TRY(parse_object(p, "a name for the index", &c->name));
    TRY(expect(p, "ON"));
    TRY(parse_object(p, "a table name", &c->table));
    TRY(parse_key(p, c));
    for (size_t before = 0; before != p->next;) {
        before = p->next;
        TRY(parse_index_clause(p, c));
    }
    return CALVE_OK;
}

static calve_status parse_index_change(parser *p, sql_alter_index *c) {
    static const refusal refusals[] = {
        {"REBUILD|MODIFY SUBPARTITION", "an index has a state for each partition, not for each subpartition"},
        {"RENAME PARTITION|SUBPARTITION", "a LOCAL index has the names of its table's partitions; rename those"},
        {0},
    };
    TRY(refuse_any(p, refusals));
    if (take(p, "RENAME TO")) return c->kind = INDEX_RENAME, parser_name(p, "the new name", &c->new_name);
    if (take(p, "REBUILD")) {
        c->kind = INDEX_REBUILD;
        return take(p, "PARTITION") ? parser_name(p, "a partition name", &c->partition) : CALVE_OK;
    }
    if (take(p, "MODIFY PARTITION")) {
        TRY(parser_name(p, "a partition name", &c->partition));
        return c->kind = INDEX_UNUSABLE, expect(p, "UNUSABLE");
    }
    if (take(p, "UNUSABLE")) c->kind = INDEX_UNUSABLE;
    return CALVE_OK;
}

calve_status parse_alter_index(parser *p, sql_alter_index *c) {
    c->if_exists = take(p, "IF EXISTS");
    TRY(parse_object(p, "an index name", &c->name));
    size_t first = p->next;
    TRY(parse_index_change(p, c));
    for (size_t before = 0; before != p->next;) {
        before = p->next;
        TRY(c->kind == INDEX_REBUILD && !c->partition.text && take(p, "PARAMETERS")
                ? parse_parameters(p, &c->parameters)
                : parse_attribute(p));
    }
    return p->next > first ? CALVE_OK : expected(p, 2243, "REBUILD, UNUSABLE, MODIFY PARTITION or RENAME TO");
}
