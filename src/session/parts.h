/* parts.h: what the core of a session asks of PL/SQL, the dictionary and external tables. Each is called inside a task
 * (see work.h), and those that define things as DDL. */
#pragma once

#include "session/work.h"

/* `scope` is never NULL. */
FALLIBLE plsql_run_block(session *s, const sql_statement *block, const session_scope *scope, calve_error *err);
FALLIBLE plsql_create_routine(session *s, const sql_statement *create, calve_error *err);
/* As resolver.function, for stored functions and those of built-in packages. */
FALLIBLE plsql_bind_function(session *s, const binder *b, const sql_expr *e, const char *view_schema, const bound **out,
                             calve_error *err);

/* Each of the next three gives a relation that lives in the arena and borrows nothing from a transaction. A statement
 * that has one is bound afresh for each run, so its rows may be gathered at once. */

/* For a FROM_FUNCTION. */
FALLIBLE package_table_function(session *s, const sql_expr *call, const value_reader *reader, arena *a, relation **out,
                                calve_error *err);
/* USER_TABLES and the like, for a name that no object has. *out is NULL if it is no such view either. */
FALLIBLE dictionary_view(session *s, const sql_object *name, arena *a, relation **out, calve_error *err);
/* t$partitions and the like. */
FALLIBLE dictionary_metadata_view(session *s, table *t, sql_metadata which, arena *a, relation **out, calve_error *err);

/* The name has been claimed. The core drops and renames external tables itself, so a definition has no name in it. */
FALLIBLE external_create(session *s, qualified_name name, const sql_create_table *create, calve_error *err);
/* Any alteration but a change of the table's name. */
FALLIBLE external_alter(session *s, const named_object *object, const sql_alteration *change, calve_error *err);
/* The relation lives in the arena and borrows nothing from a transaction. Its statement is bound afresh each run. */
FALLIBLE external_relation(session *s, const named_object *object, arena *a, relation **out, calve_error *err);
