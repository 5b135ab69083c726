/* ddl.h: the syntax tree of statements that define things. Clauses that have no meaning here (storage, tablespace,
 * logging, compression and so on) leave nothing in it. To store an expression or a query, store sql_text(node->at). */
#pragma once

#include "sql/dml.h"
#include "sql/layout.h"

typedef enum { SQL_UNSAID, SQL_YES, SQL_NO } sql_choice;

typedef struct {
    sql_choice given; /* NO for NOMINVALUE and NOMAXVALUE */
    int64_t value;
} sql_sequence_option;

/* CREATE or ALTER SEQUENCE, or the options of an identity column, whose name has only a place. */
typedef struct {
    sql_object name;
    bool conditional; /* IF [NOT] EXISTS */
    sql_sequence_option start, increment, least, most;
    sql_choice cycles, ordered;
    bool restart;
    bool after_column; /* START WITH LIMIT VALUE */
} sql_sequence;

typedef struct {
    sql_place at;
    sql_name name;
    sql_type type;           /* may be SQL_TYPE_NONE in CREATE TABLE and in MODIFY */
    sql_expr *default_value; /* DEFAULT NULL is an EXPR_NULL */
    bool default_on_null;    /* which implies NOT NULL */
    sql_choice not_null;     /* NO for NULL, and for a NOT NULL that is disabled */
    sql_sequence *identity;
    bool generated_always;
} sql_column;
typedef SQL_LIST(sql_column) sql_columns;

typedef struct {
    sql_choice enabled, validated, rely;
} sql_constraint_state;

typedef enum {
    CONSTRAINT_NAMED,
    CONSTRAINT_PRIMARY_KEY,
    CONSTRAINT_UNIQUE,
    CONSTRAINT_CHECK,
    CONSTRAINT_FOREIGN_KEY
} sql_constraint_kind;

/* One that was written on a column looks the same as one on the table. ALTER TABLE also uses this to point at an
 * existing constraint: by name (CONSTRAINT_NAMED), as PRIMARY KEY, or as UNIQUE (columns). */
typedef struct {
    sql_place at;
    sql_constraint_kind kind;
    sql_name name;
    sql_names columns;
    sql_expr *check;
    sql_object parent;
    sql_names parent_columns; /* empty for the parent's primary key */
    enum { ON_DELETE_REFUSE, ON_DELETE_CASCADE, ON_DELETE_SET_NULL } on_delete;
    sql_constraint_state state;
} sql_constraint;
typedef SQL_LIST(sql_constraint) sql_constraints;

/* [directory:]'file' */
typedef struct {
    sql_place at;
    const char *directory, *file;
} sql_location;

/* ORGANIZATION EXTERNAL. In ALTER TABLE, only what is to change is set. */
typedef struct {
    sql_name driver; /* TYPE */
    sql_name default_directory;
    sql_place access_parameters; /* the text between the parentheses, unparsed; `source` is NULL without the clause */
    SQL_LIST(sql_location) locations;
    bool has_reject_limit;
    int64_t reject_limit;
} sql_external;

typedef struct {
    sql_object name; /* WITHIN CATALOG sets name.catalog */
    bool iceberg;    /* CREATE ICEBERG TABLE */
    bool if_not_exists;
    sql_columns columns;
    sql_constraints constraints;
    const char *storage_location;
    sql_layout layout;
    sql_external *external;
    bool for_staging;
    sql_object for_exchange_with;
    sql_query *query;  /* AS */
    bool without_rows; /* the query gives only the columns, as for a materialized view */
    enum { SPREAD_NONE, SPREAD_SHARDED, SPREAD_DUPLICATED } spread;
    sql_object parent;
} sql_create_table;

/* CREATE SHARD or, without a URL, DROP SHARD. */
typedef struct {
    sql_name name;
    bool or_replace, conditional; /* IF [NOT] EXISTS */
    const char *url;
} sql_shard;

typedef enum { REFRESH_UNSAID, REFRESH_FORCE, REFRESH_FAST, REFRESH_COMPLETE } sql_refresh_method;
typedef enum { MVIEW_CREATE, MVIEW_ALTER, MVIEW_DROP } sql_mview_action;

/* A statement about a materialized view, or about the log on a table. */
typedef struct {
    sql_mview_action action;
    bool log;
    bool conditional;       /* IF [NOT] EXISTS */
    sql_create_table table; /* the name; to create a view, also its columns, layout and query */
    sql_place query_text;
    sql_refresh_method method;
    bool deferred, preserve_table;
    sql_names logged; /* the columns that a log lists */
} sql_mview;

typedef enum {
    ALTER_ADD,               /* columns, constraints */
    ALTER_MODIFY,            /* columns, with only what is to change; constraints to add */
    ALTER_DROP_COLUMNS,      /* names, cascade; also SET UNUSED */
    ALTER_RENAME_COLUMN,     /* names: the old and the new */
    ALTER_RENAME_TABLE,      /* names: the new; also the RENAME statement */
    ALTER_EXTERNAL,          /* external */
    ALTER_DROP_CONSTRAINT,   /* one constraint, cascade */
    ALTER_CONSTRAINT_STATE,  /* one constraint, with its new state; cascade */
    ALTER_RENAME_CONSTRAINT, /* names: the old and the new */
    ALTER_PARTITIONS,        /* partitions */
    ALTER_CLUSTERING,        /* clustering; no columns to drop it */
    ALTER_MOVE,              /* rewrite the table's rows */
} sql_alteration_kind;

typedef struct {
    sql_place at;
    sql_alteration_kind kind;
    sql_columns columns;
    sql_constraints constraints;
    sql_names names;
    bool cascade;
    sql_external external;
    sql_partition_change partitions;
    sql_clustering clustering;
} sql_alteration;

typedef struct {
    sql_object name;
    bool if_exists;
    SQL_LIST(sql_alteration) alterations; /* in order; empty if no clause had a meaning */
} sql_alter_table;

typedef struct {
    sql_object name;
    bool or_replace, if_not_exists, force;
    sql_names columns;
    sql_query *query;
} sql_create_view;

typedef struct {
    sql_name name;
    bool or_replace, if_not_exists;
    const char *path;
} sql_create_directory;

typedef struct {
    sql_name name;
    bool descending;
} sql_index_column;

/* PARALLEL n, here and in ALTER INDEX, is the statement's `parallel`. */
typedef struct {
    sql_object name, table;
    SQL_LIST(sql_index_column) columns;
    bool if_not_exists, unique, bitmap, spatial, local, unusable;
    sql_name parameters; /* the string, unparsed; `text` is NULL without the clause */
} sql_create_index;

typedef struct {
    sql_object name;
    bool if_exists;
    enum { INDEX_UNCHANGED, INDEX_REBUILD, INDEX_UNUSABLE, INDEX_RENAME } kind;
    sql_name partition, parameters, new_name; /* `text` is NULL where there is none */
} sql_alter_index;

typedef enum {
    OBJECT_TABLE,
    OBJECT_VIEW,
    OBJECT_INDEX,
    OBJECT_DIRECTORY,
    OBJECT_SEQUENCE,
    OBJECT_PROCEDURE,
    OBJECT_FUNCTION
} sql_object_kind;

typedef struct {
    sql_object_kind kind;
    sql_object name; /* WITHIN CATALOG sets name.catalog */
    bool iceberg;    /* DROP ICEBERG TABLE */
    bool if_exists, cascade_constraints, purge;
} sql_drop;

typedef struct {
    sql_object table;
    sql_as_of to;
} sql_flashback;

/* COMMENT ON TABLE, or with a column, COMMENT ON COLUMN. */
typedef struct {
    sql_object table;
    sql_name column;
    const char *text;
} sql_comment;
