/* dml.h: the syntax tree of statements that read or change rows. */
#pragma once

#include "sql/query.h"

/* [BULK COLLECT] INTO targets. A target is an EXPR_NAME, EXPR_BIND, EXPR_CALL (an element), EXPR_FIELD or EXPR_INDEX.
 */
typedef struct {
    sql_exprs targets;
    bool bulk;
} sql_into;

/* RETURNING values INTO targets */
typedef struct {
    sql_exprs values;
    sql_into into;
} sql_returning;

/* REJECT LIMIT n | UNLIMITED; the default is 0. */
#define SQL_UNLIMITED INT64_MAX

/* LOG ERRORS [INTO table] [(tag)] [REJECT LIMIT n] */
typedef struct {
    sql_place at;
    sql_object table; /* name is NULL for the default */
    sql_expr *tag;
    int64_t reject_limit;
} sql_log_errors;

/* The table that a statement changes is a FROM_TABLE with an optional alias and partition, and nothing else.
 * Column names have lost any qualifier. */
typedef struct {
    sql_place at;
    sql_from *table;
    sql_names columns;
    /* VALUES. Each is an EXPR_ROW, or else there is one, and it is a PL/SQL record: VALUES rec. */
    sql_exprs rows;
    sql_log_errors *log_errors;
} sql_insert_into;

typedef struct {
    sql_insert_into into;
    sql_query *query; /* NULL with VALUES */
    sql_returning returning;
} sql_insert;

typedef struct {
    sql_expr *when; /* NULL in an unconditional INSERT ALL, and for ELSE */
    bool is_else;
    SQL_LIST(sql_insert_into) into; /* each has one row or none */
} sql_insert_branch;

/* INSERT ALL and INSERT FIRST */
typedef struct {
    bool first;
    SQL_LIST(sql_insert_branch) branches;
    sql_query *query;
} sql_multi_insert;

/* column = value. With several columns the value is an EXPR_SUBQUERY; (a, b) = (1, 2) becomes two assignments.
 * With none it is SET ROW = record. */
typedef struct {
    sql_names columns;
    sql_expr *value;
} sql_assignment;
typedef SQL_LIST(sql_assignment) sql_assignments;

/* UPDATE, and DELETE, which has no assignments. */
typedef struct {
    sql_from *table;
    sql_assignments set;
    sql_expr *where;
    sql_returning returning;
    sql_log_errors *log_errors;
} sql_change;

typedef struct {
    sql_from *table, *source;
    sql_expr *on;
    struct {
        sql_assignments set; /* empty without WHEN MATCHED */
        sql_expr *where, *delete_where;
    } matched;
    struct {
        sql_names columns;
        sql_expr *row; /* as in sql_insert_into; NULL without WHEN NOT MATCHED */
        sql_expr *where;
    } not_matched;
    sql_log_errors *log_errors;
} sql_merge;
