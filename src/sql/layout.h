/* layout.h: the syntax tree of the clauses that say where a table's rows go: partitions and clustering. */
#pragma once

#include "sql/query.h"

/* One of Iceberg's PARTITION BY (...): BUCKET(32, id), DAY(at), or a bare column, whose function is "identity". */
typedef struct {
    sql_place at;
    const char *function; /* identity, bucket, truncate, year, month, day or hour */
    int64_t argument;     /* of bucket and truncate */
    sql_name column;
} sql_transform;

typedef enum { BY_NOTHING, BY_RANGE, BY_LIST, BY_HASH } sql_partition_method;

typedef struct sql_partition sql_partition;
typedef SQL_LIST(sql_partition) sql_partitions;

/* A partition or subpartition as it is declared. */
struct sql_partition {
    sql_place at;
    sql_name name;
    enum { VALUES_NONE, VALUES_LESS_THAN, VALUES_LIST } bound;
    /* MAXVALUE and a list's DEFAULT are both EXPR_DEFAULT. A list over several columns holds EXPR_ROWs. */
    sql_exprs values;
    sql_partitions subpartitions;
    int64_t subpartition_count; /* SUBPARTITIONS n */
    sql_name tablespace;        /* which in a sharded table may name a shard */
};

/* One level of Oracle's partitioning. */
typedef struct {
    sql_place at;
    sql_partition_method method;
    sql_names columns;
    sql_expr *interval;
    bool automatic;            /* LIST ... AUTOMATIC */
    int64_t count;             /* [SUB]PARTITIONS n */
    sql_partitions partitions; /* at the second level, the template */
    bool consistent;           /* CONSISTENT HASH */
    sql_name reference;        /* the foreign key of REFERENCE, whose method is BY_HASH with no columns */
} sql_partition_level;

typedef struct {
    sql_place at;
    sql_names columns; /* empty without the clause */
    bool interleaved;
    bool on_load, on_data_movement; /* true unless NO was written */
} sql_clustering;

typedef struct {
    SQL_LIST(sql_transform) transforms; /* never together with `partitioning` */
    sql_partition_level partitioning, subpartitioning;
    sql_clustering clustering;
} sql_layout;

typedef enum {
    PARTITIONS_ADD,          /* into; for subpartitions, `targets` has their partition */
    PARTITIONS_DROP,         /* targets */
    PARTITIONS_TRUNCATE,     /* targets */
    PARTITIONS_SPLIT,        /* one target; values (AT or VALUES), into; either may be empty */
    PARTITIONS_MERGE,        /* targets, through (first TO last); into has one or none */
    PARTITIONS_RENAME,       /* one target, new_name */
    PARTITIONS_MOVE,         /* one target */
    PARTITIONS_EXCHANGE,     /* one target, table, including_indexes */
    PARTITIONS_SET_INTERVAL, /* values has the interval, or nothing to turn it off */
    PARTITIONS_SET_TEMPLATE, /* into */
} sql_partition_change_kind;

/* A partition operation of ALTER TABLE. */
typedef struct {
    sql_partition_change_kind kind;
    SQL_LIST(sql_partition_ref) targets;
    bool through;
    sql_exprs values;
    sql_partitions into;
    sql_name new_name;
    sql_object table;
    bool including_indexes;
} sql_partition_change;
