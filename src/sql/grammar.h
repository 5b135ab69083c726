/* grammar.h: the rules that the parser's files share. Each starts at the next token and stops after its last one.
 * Results arrive zeroed. A rule whose clause is optional leaves its result as it is when the clause is absent. */
#pragma once

#include "sql/parser.h"

/* parse_name.c */
FALLIBLE parse_path(parser *p, const char *what, sql_names *out); /* a.b.c; stops before .* */
FALLIBLE parse_object(parser *p, const char *what, sql_object *out);
FALLIBLE parse_within_catalog(parser *p, sql_object *table); /* optional */
FALLIBLE parse_column_name(parser *p, sql_name *out);        /* drops the table's name or alias before it */
FALLIBLE parse_column_names(parser *p, sql_names *out);      /* (a, b) */
FALLIBLE parse_type(parser *p, sql_type *out);

/* parse_expr.c */
FALLIBLE parse_expr(parser *p, sql_expr **out);
FALLIBLE parse_operand(parser *p, sql_expr **out);                        /* stops before a comparison */
FALLIBLE parse_exprs(parser *p, sql_exprs *out);                          /* a, b */
FALLIBLE parse_expr_after(parser *p, const char *phrase, sql_expr **out); /* optional */
FALLIBLE parse_argument_of(parser *p, sql_expr *parent);
/* A node that covers the tokens since `start`; and one that takes the place of *e and has it as its first argument. */
FALLIBLE expr_new(parser *p, sql_expr_kind kind, size_t start, sql_expr **out);
FALLIBLE expr_wrap(parser *p, sql_expr_kind kind, size_t start, sql_expr **e);

/* parse_primary.c */
FALLIBLE parse_primary(parser *p, sql_expr **out);
FALLIBLE parse_reference(parser *p, sql_expr **out); /* a name, a bind or a call, with what follows: a(1).b */

/* parse_call.c */
FALLIBLE parse_call(parser *p, size_t start, sql_expr *name); /* from the parenthesis; turns the name into the call */
FALLIBLE parse_sort_keys(parser *p, sql_order *out);
FALLIBLE expr_make_call(parser *p, sql_expr *name);

/* parse_query.c */
bool next_is_query(const parser *p); /* for use just inside a parenthesis, where ((SELECT 1) + 1) is none */
FALLIBLE parse_query(parser *p, sql_query **out);
FALLIBLE parse_subquery(parser *p, sql_query **out); /* (query) */
FALLIBLE parse_into(parser *p, sql_into *out);       /* optional */
void read_hints(parser *p);                          /* those after the keyword just taken */

/* parse_from.c */
FALLIBLE parse_from(parser *p, sql_from **out); /* with its joins */
FALLIBLE parse_table_source(parser *p, sql_from **out);
FALLIBLE parse_target_table(parser *p, sql_from **out);
FALLIBLE parse_alias(parser *p, sql_name *out);  /* optional */
FALLIBLE parse_as_of(parser *p, sql_as_of *out); /* from SCN, SNAPSHOT or TIMESTAMP */

/* parse_dml.c; each from after its keyword */
FALLIBLE parse_insert(parser *p, sql_statement *s);
FALLIBLE parse_update(parser *p, sql_statement *s);
FALLIBLE parse_delete(parser *p, sql_statement *s);
FALLIBLE parse_merge(parser *p, sql_statement *s);
FALLIBLE parse_reject_limit(parser *p, int64_t *out);

/* parse_table.c and parse_alter.c */
FALLIBLE parse_create_table(parser *p, sql_create_table *t); /* from after TABLE */
FALLIBLE parse_column(parser *p, sql_columns *columns, sql_constraints *constraints);
FALLIBLE check_columns_typed(parser *p, sql_columns columns);
FALLIBLE parse_table_element(parser *p, sql_columns *columns, sql_constraints *constraints);
FALLIBLE parse_external_clauses(parser *p, sql_external *out); /* optional */
FALLIBLE parse_alter_table(parser *p, sql_alter_table *t);

/* parse_physical.c: clauses that have no meaning here */
FALLIBLE skip_physical(parser *p); /* optional */
bool take_physical(parser *p);     /* one of them */
FALLIBLE parse_collation(parser *p);

/* parse_index.c */
FALLIBLE parse_create_index(parser *p, sql_create_index *c); /* from after CREATE */
FALLIBLE parse_alter_index(parser *p, sql_alter_index *c);   /* from after INDEX */

/* parse_constraint.c */
bool next_is_table_constraint(const parser *p);
FALLIBLE parse_table_constraint(parser *p, sql_constraint *out);
FALLIBLE parse_column_constraints(parser *p, sql_column *column, sql_constraints *out); /* optional */
FALLIBLE parse_constraint_alteration(parser *p, sql_alteration *out);                   /* optional */

/* parse_layout.c */
FALLIBLE parse_partition_by(parser *p, sql_layout *out);          /* from after PARTITION BY */
FALLIBLE parse_clustering(parser *p, sql_clustering *out);        /* from after CLUSTERING */
FALLIBLE parse_partition_ref(parser *p, sql_partition_ref **out); /* optional, after a table's name */
FALLIBLE parse_layout_alteration(parser *p, sql_alteration *out); /* optional */

/* parse_shard.c */
FALLIBLE parse_shard(parser *p, bool drops, bool or_replace, sql_statement *s); /* after the word SHARD */
FALLIBLE parse_sharding_level(parser *p, sql_partition_level *level);           /* from CONSISTENT or REFERENCE */
FALLIBLE check_spread(parser *p, const sql_create_table *t);

/* parse_mview.c */
FALLIBLE parse_mview(parser *p, sql_mview_action action, sql_statement *s); /* from after MATERIALIZED VIEW */

/* parse_sequence.c */
FALLIBLE parse_sequence(parser *p, bool alters, sql_statement *s); /* after the word SEQUENCE */
FALLIBLE parse_identity(parser *p, sql_column *column);            /* after GENERATED */

/* parse_ddl.c */
FALLIBLE parse_ddl(parser *p, sql_statement *s); /* and the error for what is no statement at all */

/* parse_plsql.c and parse_block.c */
FALLIBLE parse_pl_statements(parser *p, pl_statements *out);
FALLIBLE parse_pl_statement(parser *p, pl_statement **out);
pl_mode parse_mode(parser *p); /* optional */
FALLIBLE parse_exception_name(parser *p, sql_expr **out);
FALLIBLE parse_terminator(parser *p);               /* a semicolon, which the very last statement may lack */
FALLIBLE parse_pl_call(parser *p, pl_statement *s); /* a call or an assignment, without the semicolon */
FALLIBLE parse_block(parser *p, pl_block **out);    /* from DECLARE or BEGIN, without the semicolon */
FALLIBLE parse_routine(parser *p, bool stored, pl_routine **out);

/* parse.c */
FALLIBLE parse_statement(parser *p, sql_statement **out);
FALLIBLE parse_exec(parser *p, sql_statement **out); /* the rest of SQL*Plus's EXEC */
