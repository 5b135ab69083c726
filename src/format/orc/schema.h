/* schema.h: an ORC file's types as Iceberg's. ORC calls a field at any level a column, and numbers them depth first. */
#pragma once

#include "column/type.h"

typedef enum {
    ORC_BOOLEAN,
    ORC_BYTE,
    ORC_SHORT,
    ORC_INT,
    ORC_LONG,
    ORC_FLOAT,
    ORC_DOUBLE,
    ORC_STRING,
    ORC_BINARY,
    ORC_TIMESTAMP,
    ORC_LIST,
    ORC_MAP,
    ORC_STRUCT,
    ORC_UNION,
    ORC_DECIMAL,
    ORC_DATE,
    ORC_VARCHAR,
    ORC_CHAR,
    ORC_INSTANT,
    ORC_UNKNOWN,
} orc_kind;

typedef struct {
    orc_kind kind; /* STRING for VARCHAR and CHAR too */
    const field *field;
    size_t size;         /* 1 and the number of columns inside it, which follow it */
    size_t slot_bytes;   /* what a value takes in a batch, even as NULL, apart from its strings and entries */
    bool top;            /* it is one of the input's columns */
    const char *refusal; /* top only: why Iceberg cannot hold it */
} orc_type;

typedef struct {
    schema columns;
    size_t *numbers; /* of each of those */
    orc_type *types;
    size_t count;
    bool from_iceberg;
} orc_schema;

enum { ORC_MOST_TYPES = 1 << 17 };

/* From the footer's Type messages. A root that is not a struct gives one column, `value`. */
FALLIBLE orc_schema_read(const span *messages, size_t count, arena *a, orc_schema *out, calve_error *err);
