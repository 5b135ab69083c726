/* Refusals for the parts that are not built yet. Whoever defines one of these removes it here. */
#include "session/parts.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define MISSING(what) error_set(err, CALVE_ESQL, what " not supported")

calve_status plsql_run_block(session *s, const sql_statement *block, const session_scope *scope, calve_error *err) {
    return MISSING("PL/SQL is");
}

calve_status plsql_create_routine(session *s, const sql_statement *create, calve_error *err) {
    return MISSING("PL/SQL is");
}

calve_status plsql_bind_function(session *s, const binder *b, const sql_expr *e, const char *view_schema,
                                 const bound **out, calve_error *err) {
    return CALVE_OK;
}

calve_status package_table_function(session *s, const sql_expr *call, const argument_reader *reader, arena *a,
                                    relation **out, calve_error *err) {
    return MISSING("table functions are");
}

calve_status dictionary_view(session *s, const sql_object *name, arena *a, relation **out, calve_error *err) {
    *out = NULL;
    return CALVE_OK;
}

calve_status dictionary_metadata_view(session *s, table *t, sql_metadata which, arena *a, relation **out,
                                      calve_error *err) {
    return MISSING("metadata views are");
}
