/* plsql.h: the syntax tree of PL/SQL. */
#pragma once

#include "sql/dml.h"

typedef struct sql_statement sql_statement;
typedef struct pl_statement pl_statement;
typedef struct pl_routine pl_routine;
typedef SQL_LIST(pl_statement *) pl_statements;

typedef enum { PL_IN, PL_OUT, PL_IN_OUT } pl_mode;

/* A variable, a parameter or a field of a record. */
typedef struct {
    sql_name name;
    sql_type type;
    sql_expr *initial; /* or a parameter's default */
    bool constant, not_null;
    pl_mode mode; /* of a parameter */
} pl_variable;
typedef SQL_LIST(pl_variable) pl_variables;

typedef enum {
    PL_DECLARE_VARIABLE,  /* variable */
    PL_DECLARE_EXCEPTION, /* only the name */
    PL_EXCEPTION_INIT,    /* the name is the exception's; error_code */
    PL_DECLARE_CURSOR,    /* cursor */
    PL_DECLARE_RECORD,    /* fields */
    PL_DECLARE_TABLE,     /* collection: TABLE OF, with or without INDEX BY, and VARRAY */
    PL_DECLARE_SUBTYPE,   /* variable: its type and not_null */
    PL_DECLARE_ROUTINE,   /* routine */
} pl_declaration_kind;

typedef struct {
    sql_place at;
    pl_declaration_kind kind;
    sql_name name;
    union {
        pl_variable variable;
        int error_code; /* as SQLCODE gives it: -942 */
        struct {
            pl_variables parameters;
            sql_query *query;
        } cursor;
        pl_variables fields;
        struct {
            sql_type element, index; /* index is SQL_TYPE_NONE without INDEX BY */
            bool not_null;
            int64_t limit; /* of a VARRAY, or 0 */
        } collection;
        pl_routine *routine;
    };
} pl_declaration;

typedef struct {
    sql_place at;
    sql_exprs exceptions; /* EXPR_NAMEs; empty for OTHERS, which is last */
    pl_statements body;
} pl_handler;

typedef struct {
    sql_place at;
    SQL_LIST(pl_declaration) declarations;
    pl_statements body;
    SQL_LIST(pl_handler) handlers;
} pl_block;

/* A procedure or function. `at` runs from PROCEDURE or FUNCTION to the last semicolon: that text is what gets stored,
 * and sql_parse_routine reads it back. */
struct pl_routine {
    sql_place at;
    sql_object name;
    pl_variables parameters;
    sql_type returns; /* SQL_TYPE_NONE for a procedure */
    pl_block *block;  /* NULL in a forward declaration */
};

typedef struct {
    sql_expr *when;
    pl_statements body;
} pl_branch;

/* An argument of USING. */
typedef struct {
    pl_mode mode;
    sql_expr *value;
} pl_argument;

typedef enum {
    PL_NULL,
    PL_BLOCK,  /* block */
    PL_ASSIGN, /* assign */
    PL_CALL, /* call: an EXPR_CALL, even without parentheses; or a method of an element, as EXPR_FIELD or EXPR_INDEX */
    PL_SQL,  /* sql: SELECT INTO, DML, COMMIT, ROLLBACK or SAVEPOINT */
    PL_EXECUTE,   /* execute */
    PL_IF,        /* choice */
    PL_CASE,      /* choice; with no match and an empty `otherwise` it raises CASE_NOT_FOUND */
    PL_LOOP,      /* loop: body, and condition for WHILE */
    PL_FOR_RANGE, /* loop: variable, reverse, low, high, body */
    PL_FOR_ROWS,  /* loop: variable, query or cursor, body */
    PL_FORALL,   /* loop: variable, low and high or indices_of, save_exceptions; the body is one PL_SQL or PL_EXECUTE */
    PL_EXIT,     /* jump; the parser has checked that the loop exists */
    PL_CONTINUE, /* jump */
    PL_RETURN,   /* value, or NULL */
    PL_RAISE,    /* exception: an EXPR_NAME, or NULL inside a handler to raise its exception again */
    PL_OPEN,     /* cursor: name, an EXPR_CALL with the arguments */
    PL_FETCH,    /* cursor: name, into, limit */
    PL_CLOSE,    /* cursor: name */
} pl_statement_kind;

struct pl_statement {
    sql_place at;
    pl_statement_kind kind;
    sql_name label;
    union {
        pl_block *block;
        struct {
            sql_expr *target, *value; /* the target is as in sql_into */
        } assign;
        sql_expr *call, *value, *exception;
        sql_statement *sql;
        struct {
            sql_expr *text;
            sql_into into;
            SQL_LIST(pl_argument) using;
            sql_into returning;
        } execute;
        struct {
            sql_expr *subject; /* CASE subject WHEN value ... */
            SQL_LIST(pl_branch) branches;
            pl_statements otherwise;
        } choice;
        struct {
            sql_name variable;
            sql_expr *condition, *low, *high, *indices_of;
            bool reverse, save_exceptions;
            sql_query *query;
            sql_expr *cursor; /* an EXPR_CALL with the arguments */
            pl_statements body;
        } loop;
        struct {
            const pl_statement *loop; /* the one to leave or continue */
            sql_expr *when;
        } jump;
        struct {
            sql_expr *name; /* always an EXPR_CALL */
            sql_into into;
            sql_expr *limit;
        } cursor;
    };
};
