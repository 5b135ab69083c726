/* parse.h: text to syntax tree. The tree is in the arena and borrows the source, which must not move.
 * Bad text is CALVE_ESQL, in the form of sql_error. For a script, see script.h. */
#pragma once

#include "base/arena.h"
#include "sql/statement.h"

enum {
    /* Parentheses, calls, subqueries and blocks inside each other. */
    SQL_MAX_NESTING = 200,
    /* The same, plus one for each link in a chain that cannot be a list: arithmetic, joins, mixed set operators. */
    SQL_MAX_DEPTH = 1000,
    SQL_MAX_NAME_BYTES = 255,
    SQL_MAX_TEXT_BYTES = 256 << 20,
};

/* Each takes the whole text. A statement may end in a semicolon. */
FALLIBLE sql_parse_statement(const sql_source *source, arena *a, sql_statement **out, calve_error *err);

/* For text that was stored: a view, a default or a check, a procedure or function. */
FALLIBLE sql_parse_query(const sql_source *source, arena *a, sql_query **out, calve_error *err);
FALLIBLE sql_parse_expr(const sql_source *source, arena *a, sql_expr **out, calve_error *err);
FALLIBLE sql_parse_routine(const sql_source *source, arena *a, pl_routine **out, calve_error *err);

/* For text that is an argument: [schema.]name[@catalog], and column definitions without the parentheses. */
FALLIBLE sql_parse_object(const sql_source *source, arena *a, sql_object *out, calve_error *err);
FALLIBLE sql_parse_columns(const sql_source *source, arena *a, sql_columns *out, calve_error *err);
