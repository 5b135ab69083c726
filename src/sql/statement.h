/* statement.h: the root of the syntax tree. */
#pragma once

#include "sql/ddl.h"
#include "sql/plsql.h"

/* name = value in ALTER SESSION SET. A string gives its value, a name its folded form, and a number its digits. */
typedef struct {
    sql_name name;
    sql_name value;
} sql_setting;
/* ENABLE or DISABLE SHARD DDL is a setting of this name, which no text can spell, with the value enable or disable. */
#define SHARD_DDL_SETTING "shard ddl"

/* Each comment names the member that the kind uses. */
typedef enum {
    STMT_SELECT,       /* select */
    STMT_INSERT,       /* insert */
    STMT_MULTI_INSERT, /* multi_insert */
    STMT_UPDATE,       /* change */
    STMT_DELETE,       /* change */
    STMT_MERGE,        /* merge */
    STMT_EXPLAIN,      /* explained: one of the above */

    STMT_COMMIT,
    STMT_ROLLBACK,      /* savepoint, if it has TO */
    STMT_SAVEPOINT,     /* savepoint */
    STMT_ALTER_SESSION, /* settings; empty for the switches that have no meaning here */
    STMT_BLOCK,         /* block: a PL_BLOCK. CALL and EXEC become blocks of one statement. */

    /* DDL */
    STMT_CREATE_TABLE,     /* create_table */
    STMT_ALTER_TABLE,      /* alter_table */
    STMT_TRUNCATE,         /* truncated */
    STMT_FLASHBACK,        /* flashback */
    STMT_CREATE_VIEW,      /* create_view */
    STMT_CREATE_DIRECTORY, /* create_directory */
    STMT_CREATE_ROUTINE,   /* create_routine */
    STMT_CREATE_SEQUENCE,  /* sequence */
    STMT_ALTER_SEQUENCE,   /* sequence */
    STMT_MVIEW,            /* mview */
    STMT_CREATE_INDEX,     /* create_index */
    STMT_ALTER_INDEX,      /* alter_index */
    STMT_SHARD,            /* shard */
    STMT_DROP,             /* drop */
    STMT_COMMENT,          /* comment */
    STMT_GRANT,            /* and REVOKE; no meaning here */
} sql_statement_kind;

static inline bool sql_is_ddl(sql_statement_kind kind) { return kind >= STMT_CREATE_TABLE; }

struct sql_statement {
    sql_place at;
    sql_statement_kind kind;
    uint32_t parallel; /* the largest degree that a PARALLEL hint in it gives, or 0 */
    sql_names binds;   /* each use of a :name in order, repeats included; only on the outermost statement */
    union {
        struct {
            sql_query *query;
            sql_into into; /* always in PL/SQL, never outside it */
        } select;
        sql_insert *insert;
        sql_multi_insert *multi_insert;
        sql_change *change;
        sql_merge *merge;
        sql_statement *explained;
        sql_name savepoint;
        SQL_LIST(sql_setting) settings;
        pl_statement *block;
        sql_create_table *create_table;
        sql_alter_table *alter_table;
        sql_object truncated;
        sql_flashback *flashback;
        sql_create_view *create_view;
        sql_create_directory *create_directory;
        struct {
            pl_routine *routine;
            bool or_replace, if_not_exists;
        } create_routine;
        sql_sequence *sequence;
        sql_mview *mview;
        sql_create_index *create_index;
        sql_alter_index *alter_index;
        sql_shard *shard;
        sql_drop *drop;
        sql_comment *comment;
    };
};
