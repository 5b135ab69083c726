/* partition.h: partition specs and their transforms (table spec: Partitioning, Partition Transforms). */
#pragma once

#include "column/column.h"

typedef enum {
    TRANSFORM_IDENTITY,
    TRANSFORM_BUCKET,
    TRANSFORM_TRUNCATE,
    TRANSFORM_YEAR,
    TRANSFORM_MONTH,
    TRANSFORM_DAY,
    TRANSFORM_HOUR,
    TRANSFORM_VOID,
    TRANSFORM_UNKNOWN, /* another engine's: such a table can be read but not written */
} transform_kind;

typedef struct {
    transform_kind kind;
    int32_t parameter; /* the number of buckets, or the width to truncate to */
} transform;

/* As metadata and users spell it, and whether a number goes with it. */
const char *transform_name(transform_kind kind);
static inline bool transform_takes_number(transform_kind kind) {
    return kind == TRANSFORM_BUCKET || kind == TRANSFORM_TRUNCATE;
}

static inline bool transform_is_time(transform t) { return t.kind >= TRANSFORM_YEAR && t.kind <= TRANSFORM_HOUR; }

enum { FIRST_PARTITION_FIELD_ID = 1000 };

typedef struct {
    const char *name;
    int32_t field_id, source_id;
    transform transform;
} partition_field;

typedef struct {
    int32_t id;
    partition_field *fields;
    size_t count;
} partition_spec;

/* Reads "day(at), bucket(32, id), country" against a schema that has its ids. Partition field ids count from 1000.
 * Refuses, as CALVE_EUSAGE, what Iceberg forbids. */
FALLIBLE partition_spec_parse(const char *text, const schema *columns, arena *a, partition_spec *out, calve_error *err);
/* Appends the spec in that same form. */
void partition_spec_print(const partition_spec *spec, const schema *columns, buffer *out);
/* The same transforms of the same columns, whatever the ids and names. */
bool partition_spec_alike(const partition_spec *a, const partition_spec *b);
static inline bool partition_field_alike(const partition_field *a, const partition_field *b) {
    return a->source_id == b->source_id && a->transform.kind == b->transform.kind &&
           a->transform.parameter == b->transform.parameter;
}

/* The type of a transform's results. DAY gives a date. */
const datatype *transform_result_type(transform t, const datatype *source);

/* Transforms a whole column, or one value. False when memory runs out. */
MUST_USE bool transform_column(transform t, const column *source, arena *a, column *out);
MUST_USE bool transform_value(transform t, const datatype *type, const value *source, arena *a, value *out);
/* The whole hash of each row, of which a bucket is the remainder; that of a NULL row means nothing. */
void transform_hashes(const column *c, uint32_t *out);
/* With its bits in the opposite order, so that a power of two of buckets are ranges of it. */
static inline uint32_t hash_reversed(uint32_t hash) {
    hash = (hash & 0x55555555) << 1 | (hash >> 1 & 0x55555555);
    hash = (hash & 0x33333333) << 2 | (hash >> 2 & 0x33333333);
    return __builtin_bswap32((hash & 0x0f0f0f0f) << 4 | (hash >> 4 & 0x0f0f0f0f));
}
/* The bucket of one value that is not NULL. */
int32_t transform_bucket(int32_t buckets, const datatype *type, const value *source);

/* Appends a result as a person would write it: 2019 and not 49, 2024-05 and not 652. */
void transform_print(transform t, const datatype *source, const value *result, buffer *out);
