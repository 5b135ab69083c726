/* schema.h: a writer's Avro schema, with the field ids that Iceberg adds (Avro spec: Schema Declaration).
 * A type that contains itself, or nests deeper than AVRO_MAX_DEPTH, is refused, so walking a value is bounded. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "format/avro/binary.h"

enum { AVRO_MAX_DEPTH = 200, AVRO_NO_ID = -1 };

typedef enum {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_INT,
    AVRO_LONG,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES,
    AVRO_STRING,
    AVRO_FIXED,
    AVRO_ENUM,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_RECORD,
    AVRO_UNION,
} avro_kind;

typedef struct avro_type avro_type;

typedef struct {
    const char *name; /* of a record's field */
    int32_t id;
    const avro_type *type;
} avro_member;

struct avro_type {
    avro_kind kind;
    avro_member *members; /* a record's fields, a union's branches, or the one item type of an array or a map */
    size_t count;
    uint32_t size; /* FIXED */
    uint32_t depth;
    bool empty; /* its values take no bytes */
    /* ENUM: as the entries of a dictionary, with an empty one if there is no symbol. */
    struct {
        char *text;
        uint32_t *offsets;
        size_t count, longest;
    } symbols;
    const char *logical; /* or NULL */
    int64_t precision, scale;
    bool zoneless; /* Iceberg's mark on a timestamp that is not in UTC */
};

FALLIBLE avro_schema_parse(span json, arena *a, const avro_type **out, calve_error *err);

extern const avro_type avro_null_type;

/* The type of the value at the cursor: for a union, reads the branch. */
static inline const avro_type *avro_resolve(avro_cursor *c, const avro_type *t) {
    if (t->kind != AVRO_UNION) return t;
    uint64_t branch = (uint64_t)avro_long(c);
    if (branch < t->count) return t->members[branch].type;
    avro_fail(c);
    return &avro_null_type;
}

void avro_skip(avro_cursor *c, const avro_type *t);

/* Each reads one value of a type that may be a union with null. Any other type fails the cursor. */

static inline int64_t avro_integer_or(avro_cursor *c, const avro_type *t, int64_t if_null) {
    t = avro_resolve(c, t);
    if (t->kind == AVRO_INT || t->kind == AVRO_LONG || t->kind == AVRO_ENUM) return avro_long(c);
    if (t->kind == AVRO_BOOLEAN) return avro_long(c) != 0;
    if (t->kind != AVRO_NULL) avro_fail(c);
    return if_null;
}

/* `data` is NULL for null. */
static inline span avro_bytes_or_null(avro_cursor *c, const avro_type *t) {
    t = avro_resolve(c, t);
    if (t->kind == AVRO_BYTES || t->kind == AVRO_STRING) return avro_bytes(c);
    if (t->kind == AVRO_FIXED) return avro_fixed(c, t->size);
    if (t->kind != AVRO_NULL) avro_fail(c);
    return (span){0};
}

/* The record whose fields follow; for null, a type with no members. */
static inline const avro_type *avro_enter_record(avro_cursor *c, const avro_type *t) {
    t = avro_resolve(c, t);
    if (t->kind != AVRO_RECORD && t->kind != AVRO_NULL) avro_fail(c);
    return c->failed ? &avro_null_type : t;
}

/* The type of the items that follow, each of which takes at least a byte; NULL for null. */
static inline const avro_type *avro_enter_array(avro_cursor *c, const avro_type *t) {
    t = avro_resolve(c, t);
    if (t->kind == AVRO_ARRAY && !t->members->type->empty) return t->members->type;
    if (t->kind != AVRO_NULL) avro_fail(c);
    return NULL;
}
