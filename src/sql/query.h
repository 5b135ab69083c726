/* query.h: the syntax tree of a query. */
#pragma once

#include "sql/expr.h"

/* A past state of a table. SCN and SNAPSHOT are two words for one thing. */
typedef struct {
    enum { AS_OF_NOW, AS_OF_SNAPSHOT, AS_OF_TIMESTAMP } kind;
    sql_expr *value;
} sql_as_of;

/* [SUB]PARTITION name, or [SUB]PARTITION FOR (values). */
typedef struct {
    sql_place at;
    bool subpartition;
    sql_name name;
    sql_exprs values;
} sql_partition_ref;

typedef enum {
    FROM_TABLE,    /* table, metadata, partition, as_of. Also a view, a WITH name or DUAL. */
    FROM_QUERY,    /* query, lateral */
    FROM_FUNCTION, /* function: TABLE(expression), or a bare call */
    FROM_JOIN,     /* join */
} sql_from_kind;

typedef enum { JOIN_INNER, JOIN_LEFT, JOIN_RIGHT, JOIN_FULL, JOIN_CROSS } sql_join_kind;

/* t$partitions and the like; the suffix is taken off the table's name. */
typedef enum { METADATA_NONE, METADATA_PARTITIONS, METADATA_SNAPSHOTS, METADATA_LOADS, METADATA_FILES } sql_metadata;

typedef struct sql_from sql_from;
struct sql_from {
    sql_place at;
    sql_from_kind kind;
    sql_name alias; /* never on a join */

    sql_object table;
    sql_metadata metadata;
    sql_partition_ref *partition;
    sql_as_of as_of;

    sql_query *query;
    bool lateral;

    sql_expr *function;

    /* CROSS APPLY is a CROSS join, and OUTER APPLY a LEFT join with no condition, to a lateral right side. */
    struct {
        sql_join_kind kind;
        sql_from *left, *right;
        bool natural;
        sql_expr *on;
        sql_names using;
    } join;
};

typedef struct {
    sql_expr *expr; /* may be EXPR_STAR */
    sql_name alias;
} sql_select_item;

typedef struct {
    sql_place at;
    bool distinct;
    SQL_LIST(sql_select_item) items;
    SQL_LIST(sql_from *) from; /* those between commas; empty without FROM */
    sql_expr *where;
    sql_expr *start_with, *connect_by;
    sql_exprs group_by;
    sql_expr *having;
} sql_select;

/* name [(columns)] AS (query). It is recursive if the query names it. */
typedef struct {
    sql_name name;
    sql_names columns;
    sql_query *query;
} sql_with;

/* Set operators have equal precedence and apply from the left, as in Oracle. A run of one operator is one node. */
typedef enum {
    QUERY_SELECT,    /* select */
    QUERY_NESTED,    /* one operand: a query in parentheses with more clauses outside them */
    QUERY_UNION_ALL, /* two or more operands */
    QUERY_UNION,
    QUERY_INTERSECT,
    QUERY_MINUS, /* and EXCEPT */
} sql_query_kind;

struct sql_query {
    sql_place at;
    sql_query_kind kind;
    SQL_LIST(sql_with) with;
    sql_select *select;
    SQL_LIST(sql_query *) operands;
    sql_order order;
    sql_expr *offset, *fetch; /* LIMIT n is read as FETCH FIRST n ROWS ONLY */
    bool fetch_percent, with_ties;
    bool for_update;
};
