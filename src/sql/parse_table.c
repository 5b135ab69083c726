/* CREATE TABLE and CREATE ICEBERG TABLE. */
#include "sql/grammar.h"

static const refusal COLUMN_REFUSALS[] = {
    {"GENERATED ALWAYS AS (", "virtual columns are not supported; use a view"},
    {"AS (", "virtual columns are not supported; use a view"},
    {"INVISIBLE", "invisible columns are not supported"},
    {"ENCRYPT", "encrypted columns are not supported"},
    {0},
};

calve_status parse_column(parser *p, sql_columns *columns, sql_constraints *constraints) {
    size_t start = p->next;
    sql_column *column;
    PUSH(p, *columns, column);
    TRY(parser_name(p, "a column name", &column->name));
    TRY(refuse_any(p, COLUMN_REFUSALS));
    if (next_is_name(p) && !next_is(p, "CONSTRAINT|PRIMARY|REFERENCES|COLLATE|VISIBLE|GENERATED|MODIFY|ADD"))
        TRY(parse_type(p, &column->type));
    for (size_t before = 0; before != p->next;) {
        before = p->next;
        TRY(refuse_any(p, COLUMN_REFUSALS));
        take(p, "VISIBLE");
        if (take(p, "COLLATE")) TRY(parse_collation(p));
        bool has_default = column->default_value || column->identity;
        if (!has_default && take(p, "GENERATED")) {
            TRY(parse_identity(p, column));
        } else if (!has_default && take(p, "DEFAULT")) {
            column->default_on_null = take(p, "ON NULL");
            TRY(parse_operand(p, &column->default_value));
        }
        TRY(parse_column_constraints(p, column, constraints));
    }
    if (column->default_on_null) column->not_null = SQL_YES;
    column->at = place_since(p, start);
    return CALVE_OK;
}

calve_status check_columns_typed(parser *p, sql_columns columns) {
    for (size_t i = 0; i < columns.count; i++)
        if (columns.items[i].type.kind != SQL_TYPE_WRITTEN)
            return syntax_error(p, columns.items[i].at, 2263, "this column needs a data type");
    return CALVE_OK;
}

calve_status parse_table_element(parser *p, sql_columns *columns, sql_constraints *constraints) {
    if (next_is(p, "SUPPLEMENTAL LOG")) return unsupported(p, place_here(p), "supplemental logging is not supported");
    if (!next_is_table_constraint(p)) return parse_column(p, columns, constraints);
    sql_constraint *constraint;
    PUSH(p, *constraints, constraint);
    return parse_table_constraint(p, constraint);
}

static calve_status parse_location(parser *p, sql_location *out) {
    size_t start = p->next;
    if (next_is(p, "x :")) {
        sql_name directory;
        TRY(parser_word(p, "a directory", &directory));
        out->directory = directory.text;
        p->next++;
    }
    span file;
    TRY(parser_string(p, "a file name in quotes", &file));
    out->file = file.data;
    out->at = place_since(p, start);
    return CALVE_OK;
}

static calve_status parse_locations(parser *p, sql_external *e) {
    TRY(expect(p, "("));
    do {
        sql_location *location;
        PUSH(p, e->locations, location);
        TRY(parse_location(p, location));
    } while (take(p, ","));
    return expect(p, ")");
}

static calve_status parse_access_parameters(parser *p, sql_place *out) {
    token open = peek(p, 0);
    if (!next_is(p, "(")) return expect(p, "(");
    if (!take(p, "g")) return syntax_error(p, place_here(p), 907, "this parenthesis is never closed");
    *out = (sql_place){p->source, token_end(open), p->tokens[p->next - 1].offset - token_end(open)};
    return CALVE_OK;
}

calve_status parse_external_clauses(parser *p, sql_external *e) {
    for (;;) {
        if (!e->default_directory.text && take(p, "DEFAULT DIRECTORY")) {
            TRY(parser_name(p, "a directory", &e->default_directory));
        } else if (!e->access_parameters.source && take(p, "ACCESS PARAMETERS")) {
            TRY(parse_access_parameters(p, &e->access_parameters));
        } else if (!e->locations.count && take(p, "LOCATION")) {
            TRY(parse_locations(p, e));
        } else if (!e->has_reject_limit && take(p, "REJECT LIMIT")) {
            e->has_reject_limit = true;
            TRY(parse_reject_limit(p, &e->reject_limit));
        } else {
            return CALVE_OK;
        }
    }
}

static calve_status parse_external(parser *p, sql_external *e) {
    TRY(expect(p, "("));
    if (take(p, "TYPE")) TRY(parser_name(p, "an access driver", &e->driver));
    TRY(parse_external_clauses(p, e));
    return take(p, ")") ? CALVE_OK : expected(p, 907, "DEFAULT DIRECTORY, ACCESS PARAMETERS, LOCATION or \")\"");
}

/* One of the clauses after the columns, which may come in any order. Takes nothing if there is none. */
static calve_status parse_table_clause(parser *p, sql_create_table *t) {
    bool partitioned = t->layout.transforms.count || t->layout.partitioning.method != BY_NOTHING;
    if (next_is(p, "WITHIN")) return parse_within_catalog(p, &t->name);
    if (!t->storage_location && take(p, "STORAGE LOCATION")) {
        span location;
        TRY(parser_string(p, "a location in quotes", &location));
        t->storage_location = location.data;
        return CALVE_OK;
    }
    if (!t->external && take(p, "ORGANIZATION EXTERNAL")) {
        NEW(p, t->external);
        return parse_external(p, t->external);
    }
    if (t->external && next_is(p, "REJECT LIMIT")) return parse_external_clauses(p, t->external);
    if (!partitioned && take(p, "PARTITION BY")) return parse_partition_by(p, &t->layout);
    if (!t->layout.clustering.columns.count && take(p, "CLUSTERING")) return parse_clustering(p, &t->layout.clustering);
    if (!t->parent.name && take(p, "PARENT")) return parse_object(p, "a table name", &t->parent);
    if (take(p, "FOR STAGING")) t->for_staging = true;
    if (!t->for_exchange_with.name && take(p, "FOR EXCHANGE")) {
        TRY(expect(p, "WITH TABLE"));
        return parse_object(p, "a table name", &t->for_exchange_with);
    }
    return skip_physical(p);
}

calve_status parse_create_table(parser *p, sql_create_table *t) {
    t->if_not_exists = take(p, "IF NOT EXISTS");
    TRY(parse_object(p, "a table name", &t->name));
    p->table = t->name.name;
    if (next_is(p, "OF")) return unsupported(p, place_here(p), "object tables are not supported");
    if (take(p, "(")) {
        do TRY(parse_table_element(p, &t->columns, &t->constraints));
        while (take(p, ","));
        if (!take(p, ")")) return expected(p, 907, "\",\" or \")\"");
    }
    for (size_t before = 0; before != p->next;) {
        before = p->next;
        TRY(parse_table_clause(p, t));
    }
    TRY(check_spread(p, t));
    if (t->for_exchange_with.name && t->columns.count)
        return syntax_error(p, t->columns.items[0].at, 922, "FOR EXCHANGE takes its columns from the other table");
    if (t->for_exchange_with.name) return CALVE_OK;
    if (take(p, "AS")) return parse_query(p, &t->query);
    if (!t->columns.count) return expected(p, 906, "columns in parentheses, or AS");
    return t->constraints.count && !t->external ? CALVE_OK : check_columns_typed(p, t->columns);
}
