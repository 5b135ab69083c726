/* schema.h: a file's schema as Iceberg's types, and how each is stored.
 * Leaves are numbered in file order, so those of one node are consecutive. */
#pragma once

#include "column/type.h"
#include "format/parquet/read/thrift.h"
#include "format/spark.h"
#include "format/stored.h"

/* A field and its levels. An entry of any leaf below it starts a slot of this field's column when its repetition
 * level is at most `repetition` and its definition level at least `slot_level`. The slot is NULL when the definition
 * level is below `valid_level`. */
typedef struct schema_node schema_node;
struct schema_node {
    const field *field;
    schema_node *children; /* one for each of field->type.children */
    uint8_t repetition, slot_level, valid_level;
    size_t first_leaf, leaves;
    const char *refusal; /* top level only: why Iceberg cannot hold the column, whose type is then BINARY */
};

typedef struct {
    const schema_node *node; /* NULL under a refused column */
    parquet_physical physical;
    uint32_t stored_width; /* of a decoded value; 0 for BYTE_ARRAY */
    stored_form form;
    spark_calendar calendar;
} schema_leaf;

typedef struct {
    schema columns;
    schema_node *nodes; /* one for each column */
    schema_leaf *leaves;
    size_t leaf_count;
} file_schema;

/* Reads the footer's list of SchemaElement. */
FALLIBLE file_schema_read(thrift *t, thrift_field list, arena *a, file_schema *out, calve_error *err);
