/* element.h: one SchemaElement, and the meaning of its annotations (LogicalTypes.md). */
#pragma once

#include "format/parquet/read/schema.h"

enum { ELEMENT_UNSET = -1 };

/* A legacy converted type is given as the logical type that replaced it. */
typedef struct {
    span name;
    int32_t physical, length, repetition, children, field_id;
    int32_t logical;
    int32_t precision, scale; /* DECIMAL */
    int32_t unit;             /* TIME and TIMESTAMP */
    bool utc;
    int32_t bits; /* INTEGER */
    bool is_signed;
    span crs; /* GEOMETRY and GEOGRAPHY */
} schema_element;

schema_element element_read(thrift *t);

/* Fills in the type and storage of a primitive element. Returns NULL, or why Iceberg cannot hold it. */
const char *element_type(const schema_element *e, datatype *type, schema_leaf *leaf);
