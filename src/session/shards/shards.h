/* shards.h: what the rest of a session asks about sharded and duplicated tables. */
#pragma once

#include "bind/binder.h"
#include "session/work.h"
#include "table/shards/sharding.h"

/* define.c */

/* In place of layout_define, for CREATE SHARDED or DUPLICATED TABLE. Store `map` in the new table. */
FALLIBLE shards_define_layout(session *s, qualified_name name, const sql_create_table *create, arena *a,
                              table_definition *definition, sharding *map, calve_error *err);
/* After a definition has run: refuses what it did to such a table while SHARD DDL is disabled. */
FALLIBLE shards_check_ddl(session *s, const sql_statement *statement, calve_error *err);

/* statements.c */

FALLIBLE run_shard(session *s, const sql_shard *statement, calve_error *err);

/* relation.c */

/* For a table that is in shards. Good for opening until the table's transaction ends. */
FALLIBLE shard_relation_new(session *s, table *t, arena *a, relation **out, calve_error *err);

/* chunk_id.c */

/* Leaves *out alone unless `e` is a call of SHARD_CHUNK_ID. */
FALLIBLE shard_chunk_id_bind(session *s, const binder *b, const sql_expr *e, const char *view_schema, const bound **out,
                             calve_error *err);

/* condition.c */

/* Appends a condition on a table's columns as PostgreSQL's SQL. False if it has no translation that is exact. */
MUST_USE bool shards_print_condition(const bound *e, buffer *out);

/* views.c */

/* gsmadmin_internal.chunks. Leaves *out alone for any other name. */
FALLIBLE shards_internal_view(session *s, const sql_object *name, arena *a, relation **out, calve_error *err);
