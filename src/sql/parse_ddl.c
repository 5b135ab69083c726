/* The choice among definitions, and all of them that are not about a table's shape. */
#include "sql/grammar.h"

/* What may follow CREATE, ALTER or DROP in Oracle. */
static const refusal OTHER_OBJECTS[] = {
    {"TRIGGER", "triggers are not supported"},
    {"PACKAGE", "packages are not supported; create procedures and functions on their own"},
    {"TYPE", "stored types are not supported; declare the type in a block"},
    {"SYNONYM", "synonyms are not supported; create a view"},
    {"PUBLIC SYNONYM", "synonyms are not supported; create a view"},
    {"MATERIALIZED ZONEMAP", "zone maps are not supported; every file has bounds already"},
    {"SHARDSPACE|SHARDGROUP", "shardspaces and shard groups are not supported; use CREATE SHARD"},
    {"GLOBAL|PRIVATE|TEMPORARY", "temporary tables are not supported; create an ordinary table"},
    {"BLOCKCHAIN|IMMUTABLE", "blockchain and immutable tables are not supported"},
    {"USER|ROLE|PROFILE|SCHEMA", "users and roles are not supported; a schema comes into being on first use"},
    {"TABLESPACE|BIGFILE|SMALLFILE|UNDO", "tablespaces are not supported"},
    {"DATABASE LINK", "database links are not supported"},
    {"PUBLIC DATABASE LINK", "database links are not supported"},
    {"DATABASE|PLUGGABLE|SYSTEM", "database administration is not supported"},
    {"CLUSTER", "table clusters are not supported"},
    {"DIMENSION", "dimensions are not supported"},
    {"JAVA|LIBRARY", "Java and external libraries are not supported"},
    {0},
};

static const refusal OTHER_STATEMENTS[] = {
    {"ALTER PROCEDURE|FUNCTION|VIEW", "recompiling is not supported, and never needed"},
    {"ANALYZE", "ANALYZE is not supported; use DBMS_STATS.GATHER_TABLE_STATS"},
    {"LOCK TABLE", "LOCK TABLE is not supported; conflicts are found at COMMIT"},
    {"SET TRANSACTION", "SET TRANSACTION is not supported"},
    {"SET CONSTRAINT|CONSTRAINTS", "deferred constraints are not supported"},
    {"SET ROLE", "users and roles are not supported"},
    {"PURGE", "PURGE is not supported; there is no recycle bin"},
    {"AUDIT|NOAUDIT", "auditing is not supported"},
    {0},
};

static calve_status parse_create_view(parser *p, sql_create_view *v) {
    v->if_not_exists = take(p, "IF NOT EXISTS");
    TRY(parse_object(p, "a name for the view", &v->name));
    if (next_is(p, "OF")) return unsupported(p, place_here(p), "object views are not supported");
    if (next_is(p, "(")) TRY(parse_column_names(p, &v->columns));
    if (take(p, "DEFAULT COLLATION")) TRY(parse_collation(p));
    take(p, "BEQUEATH DEFINER|CURRENT_USER");
    TRY(expect(p, "AS"));
    TRY(parse_query(p, &v->query));
    /* No view can be written through, so both hold already. */
    if (take(p, "WITH READ ONLY") || take(p, "WITH CHECK OPTION")) take(p, "CONSTRAINT x");
    return CALVE_OK;
}

static calve_status parse_create_directory(parser *p, sql_create_directory *d) {
    d->if_not_exists = take(p, "IF NOT EXISTS");
    TRY(parser_name(p, "a name for the directory", &d->name));
    TRY(expect(p, "AS"));
    span path;
    TRY(parser_string(p, "a path in quotes", &path));
    d->path = path.data;
    return CALVE_OK;
}

static calve_status parse_create(parser *p, sql_statement *s) {
    bool or_replace = take(p, "OR REPLACE");
    bool force = !take(p, "NO FORCE") && !take(p, "NOFORCE") && take(p, "FORCE");
    take(p, "EDITIONABLE|NONEDITIONABLE");
    if (take(p, "VIEW")) {
        s->kind = STMT_CREATE_VIEW;
        NEW(p, s->create_view);
        *s->create_view = (sql_create_view){.or_replace = or_replace, .force = force};
        return parse_create_view(p, s->create_view);
    }
    if (force) return expected(p, 905, "VIEW");
    if (take(p, "DIRECTORY")) {
        s->kind = STMT_CREATE_DIRECTORY;
        NEW(p, s->create_directory);
        s->create_directory->or_replace = or_replace;
        return parse_create_directory(p, s->create_directory);
    }
    if (next_is(p, "PROCEDURE|FUNCTION")) {
        s->kind = STMT_CREATE_ROUTINE;
        s->create_routine.or_replace = or_replace;
        s->create_routine.if_not_exists = next_is(p, "x IF NOT EXISTS");
        return parse_routine(p, true, &s->create_routine.routine);
    }
    if (take(p, "SHARD")) return parse_shard(p, false, or_replace, s);
    TRY(refuse_any(p, OTHER_OBJECTS));
    if (or_replace) return expected(p, 922, "VIEW, DIRECTORY, PROCEDURE or FUNCTION after OR REPLACE");
    if (take(p, "SEQUENCE")) return parse_sequence(p, false, s);
    if (next_is(p, "INDEX|UNIQUE|BITMAP")) {
        s->kind = STMT_CREATE_INDEX;
        NEW(p, s->create_index);
        return parse_create_index(p, s->create_index);
    }
    s->kind = STMT_CREATE_TABLE;
    NEW(p, s->create_table);
    s->create_table->spread = take(p, "SHARDED")      ? SPREAD_SHARDED
                              : take(p, "DUPLICATED") ? SPREAD_DUPLICATED
                                                      : SPREAD_NONE;
    s->create_table->iceberg = take(p, "ICEBERG");
    if (!take(p, "TABLE")) return expected(p, 901, "TABLE, VIEW, INDEX, DIRECTORY, PROCEDURE or FUNCTION");
    return parse_create_table(p, s->create_table);
}

static calve_status parse_drop(parser *p, sql_drop *d) {
    static const char *const kinds[] = {
        [OBJECT_TABLE] = "TABLE",         [OBJECT_VIEW] = "VIEW",         [OBJECT_INDEX] = "INDEX",
        [OBJECT_DIRECTORY] = "DIRECTORY", [OBJECT_SEQUENCE] = "SEQUENCE", [OBJECT_PROCEDURE] = "PROCEDURE",
        [OBJECT_FUNCTION] = "FUNCTION"};
    TRY(refuse_any(p, OTHER_OBJECTS));
    d->iceberg = next_is(p, "ICEBERG TABLE") && take(p, "ICEBERG");
    while (!take(p, kinds[d->kind]))
        if (d->kind++ == OBJECT_FUNCTION)
            return expected(p, 950, "TABLE, VIEW, INDEX, DIRECTORY, PROCEDURE or FUNCTION");
    d->if_exists = take(p, "IF EXISTS");
    TRY(parse_object(p, "a name", &d->name));
    if (d->kind == OBJECT_TABLE) TRY(parse_within_catalog(p, &d->name));
    if (d->kind == OBJECT_TABLE || d->kind == OBJECT_VIEW)
        d->cascade_constraints = take(p, "CASCADE CONSTRAINTS|CONSTRAINT");
    while (d->kind == OBJECT_INDEX && take(p, "ONLINE|FORCE")) continue;
    d->purge = d->kind == OBJECT_TABLE && take(p, "PURGE");
    return CALVE_OK;
}

static calve_status parse_rename(parser *p, sql_alter_table *t) {
    size_t start = p->next;
    sql_alteration *rename;
    sql_name *name;
    TRY(parse_object(p, "a table name", &t->name));
    TRY(expect(p, "TO"));
    PUSH(p, t->alterations, rename);
    PUSH(p, rename->names, name);
    TRY(parser_name(p, "the new name", name));
    rename->kind = ALTER_RENAME_TABLE;
    rename->at = place_since(p, start);
    return CALVE_OK;
}

static calve_status parse_truncate(parser *p, sql_object *table) {
    static const char *const storage[] = {"DROP ALL STORAGE", "DROP|REUSE STORAGE", NULL};
    TRY(expect(p, "TABLE"));
    TRY(parse_object(p, "a table name", table));
    take_any(p, storage);
    return next_is(p, "CASCADE") ? unsupported(p, place_here(p), "TRUNCATE ... CASCADE is not supported") : CALVE_OK;
}

static calve_status parse_flashback(parser *p, sql_flashback *f) {
    TRY(expect(p, "TABLE"));
    TRY(parse_object(p, "a table name", &f->table));
    TRY(expect(p, "TO"));
    if (next_is(p, "BEFORE|RESTORE"))
        return unsupported(p, place_here(p), "FLASHBACK TO BEFORE DROP and restore points are not supported");
    return parse_as_of(p, &f->to);
}

static calve_status parse_commented_column(parser *p, sql_comment *c) {
    size_t start = p->next;
    sql_names path = {0};
    TRY(parse_path(p, "a table name", &path));
    c->table.at = place_since(p, start);
    if (path.count < 2 || path.count > 3) return syntax_error(p, c->table.at, 1748, "expected [schema.]table.column");
    c->table.schema = path.count == 3 ? path.items[0].text : NULL;
    c->table.name = path.items[path.count - 2].text;
    c->column = path.items[path.count - 1];
    return CALVE_OK;
}

static calve_status parse_comment(parser *p, sql_comment *c) {
    TRY(expect(p, "ON"));
    bool on_column = next_is(p, "COLUMN");
    TRY(expect(p, "TABLE|COLUMN"));
    TRY(on_column ? parse_commented_column(p, c) : parse_object(p, "a table name", &c->table));
    TRY(expect(p, "IS"));
    span text;
    TRY(parser_string(p, "the comment in quotes", &text));
    c->text = text.data;
    return CALVE_OK;
}

/* Read closely enough that a missing semicolon cannot hide the next statement in it. */
static calve_status parse_grant(parser *p, const char *preposition) {
    while (!take(p, preposition))
        if (!take(p, "x") && !take(p, ",") && !take(p, ".") && !take(p, "g")) return expect(p, preposition);
    do
        if (!take(p, "x")) return expected(p, 987, "a user or a role");
    while (take(p, ","));
    while (take(p, "WITH GRANT|ADMIN|HIERARCHY OPTION") || take(p, "CASCADE CONSTRAINTS") || take(p, "CONTAINER = x")) {
    }
    return next_is(p, "IDENTIFIED") ? unsupported(p, place_here(p), "users and roles are not supported") : CALVE_OK;
}

calve_status parse_ddl(parser *p, sql_statement *s) {
    TRY(refuse_any(p, OTHER_STATEMENTS));
    if (take(p, "CREATE MATERIALIZED VIEW")) return parse_mview(p, MVIEW_CREATE, s);
    if (take(p, "ALTER MATERIALIZED VIEW")) return parse_mview(p, MVIEW_ALTER, s);
    if (take(p, "DROP MATERIALIZED VIEW")) return parse_mview(p, MVIEW_DROP, s);
    if (take(p, "CREATE")) return parse_create(p, s);
    if (take(p, "ALTER INDEX")) {
        s->kind = STMT_ALTER_INDEX;
        NEW(p, s->alter_index);
        return parse_alter_index(p, s->alter_index);
    }
    if (take(p, "ALTER")) {
        TRY(refuse_any(p, OTHER_OBJECTS));
        if (take(p, "SEQUENCE")) return parse_sequence(p, true, s);
        if (!take(p, "TABLE") && !take(p, "ICEBERG TABLE")) return expected(p, 940, "TABLE, INDEX or SESSION");
        s->kind = STMT_ALTER_TABLE;
        NEW(p, s->alter_table);
        return parse_alter_table(p, s->alter_table);
    }
    if (take(p, "DROP SHARD")) return parse_shard(p, true, false, s);
    if (take(p, "DROP")) {
        s->kind = STMT_DROP;
        NEW(p, s->drop);
        return parse_drop(p, s->drop);
    }
    if (take(p, "RENAME")) {
        s->kind = STMT_ALTER_TABLE;
        NEW(p, s->alter_table);
        return parse_rename(p, s->alter_table);
    }
    if (take(p, "TRUNCATE")) {
        s->kind = STMT_TRUNCATE;
        return parse_truncate(p, &s->truncated);
    }
    if (take(p, "FLASHBACK")) {
        s->kind = STMT_FLASHBACK;
        NEW(p, s->flashback);
        return parse_flashback(p, s->flashback);
    }
    if (take(p, "COMMENT")) {
        s->kind = STMT_COMMENT;
        NEW(p, s->comment);
        return parse_comment(p, s->comment);
    }
    s->kind = STMT_GRANT;
    if (take(p, "GRANT")) return parse_grant(p, "TO");
    return take(p, "REVOKE") ? parse_grant(p, "FROM") : expected(p, 900, "a statement");
}
