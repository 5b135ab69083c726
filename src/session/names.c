/* names.c: what a name stands for. */
#include "column/terms.h"
#include "session/state.h"

_Static_assert(NAME_SEQUENCE - NAME_TABLE == NAMESPACE_KIND_COUNT, "the kinds after NAME_TABLE are NAMESPACE_KINDS");

static const char *const SPOKEN[] = {
    [NAME_TABLE] = "a table",         [NAME_VIEW] = "a view",         [NAME_EXTERNAL_TABLE] = "an external table",
    [NAME_PROCEDURE] = "a procedure", [NAME_FUNCTION] = "a function", [NAME_SEQUENCE] = "a sequence",
};

const char *name_kind_text(name_kind kind) { return kind == NAME_TABLE ? "TABLE" : NAMESPACE_KINDS[kind - NAME_VIEW]; }

calve_status session_qualify(session *s, const sql_object *name, const char *schema_name, qualified_name *out,
                             calve_error *err) {
    if (!schema_name) schema_name = s->schema;
    *out = (qualified_name){name->schema ? name->schema : schema_name, name->name};
    const char *catalog_name = name->catalog ? name->catalog : schema_catalog(schema_name);
    if (!catalog_name) return CALVE_OK;
    calve_status status = warehouse_check_catalog(s->options.warehouse, catalog_name, err);
    if (status == CALVE_ENOTFOUND) return sql_error(name->at, 2019, err, "%s", err->text);
    TRY(status);
    return session_keep_schema(s, out->schema, catalog_name, &out->schema, err);
}

calve_status session_keep_schema(session *s, const char *schema_name, const char *catalog_name, const char **out,
                                 calve_error *err) {
    SCOPED(arena_free) arena a = {0};
    TRY_ALLOC(schema_name = schema_within(schema_name, catalog_name, &a));
    return session_keep_text(s, schema_name, out, err);
}

sql_object name_in_full(qualified_name name, sql_place at) {
    const char *catalog_name = schema_catalog(name.schema);
    return (sql_object){at, name.schema, name.name, catalog_name ? catalog_name : OWN_CATALOG};
}

static calve_status find_object(transaction *tx, named_object *out, calve_error *err) {
    for (name_kind kind = NAME_VIEW; kind <= NAME_SEQUENCE && !out->definition; kind++) {
        TRY(transaction_get_object(tx, name_kind_text(kind), out->name, &out->definition, err));
        if (out->definition) out->kind = kind;
    }
    return CALVE_OK;
}

calve_status session_find(session *s, qualified_name name, named_object *out, calve_error *err) {
    *out = (named_object){.name = name};
    transaction *tx;
    TRY(session_transaction(s, &tx, err));
    calve_status status = transaction_open_table(tx, name, &out->table, err);
    if (status == CALVE_OK) out->kind = NAME_TABLE;
    return status == CALVE_ENOTFOUND ? find_object(tx, out, err) : status;
}

calve_status session_look_up(session *s, const sql_object *name, const char *schema_name, named_object *out,
                             calve_error *err) {
    qualified_name full;
    TRY(session_qualify(s, name, schema_name, &full, err));
    return session_find(s, full, out, err);
}

calve_status refuse_as_table(const named_object *object, sql_place at, calve_error *err) {
    if (object->kind == NAME_FREE)
        return sql_error(at, 942, err, "the table or view %s.%s does not exist", NAME_ARGS(object->name));
    int number = object->kind == NAME_EXTERNAL_TABLE ? 30657 : object->kind == NAME_VIEW ? 1702 : 4044;
    return sql_error(at, number, err, "%s.%s is %s, which cannot be used here", NAME_ARGS(object->name),
                     SPOKEN[object->kind]);
}

calve_status session_find_table(session *s, const sql_object *name, table **out, calve_error *err) {
    named_object found;
    TRY(session_look_up(s, name, NULL, &found, err));
    *out = found.table;
    return found.kind == NAME_TABLE ? CALVE_OK : refuse_as_table(&found, name->at, err);
}

calve_status session_claim_name(session *s, qualified_name name, name_kind replaces, sql_place at, calve_error *err) {
    named_object found;
    TRY(session_find(s, name, &found, err));
    if (found.kind == NAME_FREE || found.kind == replaces) return CALVE_OK;
    return sql_error(at, 955, err, "the name %s.%s is already used by %s", NAME_ARGS(name), SPOKEN[found.kind]);
}

calve_status session_find_directory(session *s, const char *name, const char **path, calve_error *err) {
    transaction *tx;
    TRY(session_transaction(s, &tx, err));
    return transaction_get_object(tx, DIRECTORY_KIND, (qualified_name){DIRECTORY_SCHEMA, name}, path, err);
}

calve_status find_column(const schema *columns, const sql_name *name, size_t *index, calve_error *err) {
    if (terms_find_column(columns, name->text, index, err) == CALVE_OK) return CALVE_OK;
    err->code = CALVE_ESQL, err->number = 904;
    return sql_error_locate(name->at, err);
}
