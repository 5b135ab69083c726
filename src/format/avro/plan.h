/* plan.h: a writer's schema as Iceberg's types, and the steps that decode its records. */
#pragma once

#include "format/avro/container.h"
#include "format/spark.h"
#include "format/stored.h"

typedef enum {
    STEP_NOTHING, /* the null type */
    STEP_BOOLEAN,
    STEP_INT,
    STEP_LONG,
    STEP_FLOAT,
    STEP_DOUBLE,
    STEP_BYTES,
    STEP_FIXED,
    STEP_ENUM,
    STEP_RECORD,
    STEP_ARRAY,
    STEP_MAP,
    STEP_WIDEN, /* a union of int and long, or of float and double */
    STEP_UNION, /* any other of several types: a struct with one member that is not NULL */
    STEP_SKIP,  /* a column that is not asked for */
} step_kind;

/* One for each field at every level. The children of a step are consecutive, and the columns come first. */
typedef struct {
    uint8_t kind;
    bool optional;           /* a union of null and one type, in which a byte comes before the value: */
    uint8_t present, absent; /* one of these */
    bool nullable;           /* that, or a wider union with null */
    uint32_t first_child, children;
    const avro_type *declared, *type; /* with the union of an optional value, and without */
    const field *field;
    stored_form form;
    size_t slot_bytes; /* what a value takes in a batch, even as NULL, apart from its strings and entries */
    const dictionary *symbols;
    const char *refusal; /* of a column that Iceberg cannot hold */
} avro_step;

typedef struct {
    schema columns;
    avro_step *steps;
    size_t count;
    spark_calendar calendar;
} avro_plan;

/* A schema that is not a record gives one column, `value`. */
FALLIBLE avro_plan_make(const avro_header *h, arena *a, avro_plan *out, calve_error *err);
