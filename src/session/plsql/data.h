/* data.h: the types and values of PL/SQL.
 * D1. Whoever holds a value releases it. Strings, records and collections are shared, and copied before a change.
 * D2. NULL is a value of every type: a record of NULLs, an empty associative array, or a collection not yet made.
 * D3. A bare NUMBER has no fixed scale. Each value takes one of a few forms, which are ordinary exact types. */
#pragma once

#include "bind/decimal.h"
#include "bind/types.h"

typedef struct pl_type pl_type;
typedef struct pl_expr pl_expr;

typedef struct {
    const char *name;
    const pl_type *type;
    const pl_expr *initial;
} pl_field;

struct pl_type {
    enum { PL_SCALAR, PL_RECORD, PL_COLLECTION } shape;
    bool not_null;
    int depth; /* of records and collections inside each other */

    datatype scalar;
    bool any_scale;    /* a bare NUMBER */
    int32_t low, high; /* of PLS_INTEGER and its subtypes; otherwise both are 0 */

    const pl_field *fields;
    size_t count;

    const pl_type *element, *key;
    bool associative;
    int64_t limit; /* of a VARRAY, or 0 */
};

extern const pl_type pl_type_number, pl_type_integer, pl_type_boolean, pl_type_text;

/* Values draw on the session's memory limit. */
typedef struct {
    size_t used_bytes, limit_bytes;
} pl_heap;

typedef struct pl_shared pl_shared;
struct pl_shared {
    size_t holders, bytes;
    pl_heap *heap;
    void (*clear)(pl_shared *self); /* releases what it holds; may be NULL */
};

/* Zeroed memory that begins with a pl_shared, and has one holder. */
FALLIBLE pl_shared_new(pl_heap *heap, size_t bytes, void (*clear)(pl_shared *), void *out_pointer, calve_error *err);
FALLIBLE pl_heap_take(pl_heap *heap, size_t bytes, calve_error *err);

typedef struct {
    value scalar;         /* its `null` serves every type */
    const datatype *type; /* of a scalar that is not NULL */
    pl_shared *shared;    /* its bytes, or the record, collection or cursor that it is */
} pl_value;

#define PL_NOTHING ((pl_value){.scalar.null = true})

void pl_shared_free(pl_shared *shared);

static inline void pl_release(pl_value *v) {
    if (v->shared && --v->shared->holders == 0) pl_shared_free(v->shared);
    *v = PL_NOTHING;
}

static inline pl_value pl_share(const pl_value *v) {
    if (v->shared) v->shared->holders++;
    return *v;
}

/* Releases `to`, and leaves `from` NULL. */
static inline void pl_move(pl_value *to, pl_value *from) {
    pl_release(to);
    *to = *from;
    *from = PL_NOTHING;
}

#define PL_LOCAL(name) SCOPED(pl_release) pl_value name = PL_NOTHING

static inline pl_value pl_integer(int64_t n) { return (pl_value){.scalar.integer = n, .type = &type_integer}; }
static inline pl_value pl_boolean(bool b) { return (pl_value){.scalar.integer = b, .type = &type_boolean}; }

/* Copies the bytes and borrows the type. */
FALLIBLE pl_scalar(pl_heap *heap, const datatype *t, const value *v, pl_value *out, calve_error *err);

/* The number in its form (D3). */
FALLIBLE pl_number(decimal n, pl_value *out, calve_error *err);
/* The form of whole numbers of up to 18 digits. */
extern const datatype pl_small_whole;

typedef struct {
    pl_shared shared;
    const pl_type *type;
    pl_value fields[];
} pl_record;

/* Makes `v` a record that nobody else holds. */
FALLIBLE pl_record_edit(pl_heap *heap, const pl_type *type, pl_value *v, pl_record **out, calve_error *err);

/* A collection of any kind is an ordered map. Its keys are all integers or all strings. */
typedef struct pl_entry pl_entry;
struct pl_entry {
    pl_value key, value;
    pl_entry *sides[2];
    uint64_t rank;
};

typedef struct {
    pl_shared shared;
    pl_entry *root;
    int64_t count;
    int64_t size; /* of a nested table or a VARRAY: its last subscript, deleted elements included */
    uint64_t seed;
} pl_collection;

static inline const pl_collection *pl_collection_of(const pl_value *v) { return (const pl_collection *)v->shared; }

/* Makes `v` a collection that nobody else holds; an empty one if it was NULL. */
FALLIBLE pl_collection_edit(pl_heap *heap, pl_value *v, pl_collection **out, calve_error *err);

/* These take a NULL collection, and give NULL for no entry. A NULL `key` pointer is before or after every key. */
pl_entry *pl_collection_find(const pl_collection *c, const pl_value *key);
pl_entry *pl_collection_beside(const pl_collection *c, const pl_value *key, bool after);

/* The element of that key, added as NULL if need be. It stays in place until it is removed. */
FALLIBLE pl_collection_put(pl_collection *c, const pl_value *key, pl_value **out, calve_error *err);
/* Adds one at size + 1, and takes `element`. */
FALLIBLE pl_collection_append(pl_collection *c, pl_value *element, calve_error *err);
void pl_collection_remove(pl_collection *c, const pl_value *key);

/* Fails with CALVE_ESQL and Oracle's error number. */
#define pl_error(err, number, ...) error_numbered(err, CALVE_ESQL, number, __VA_ARGS__)
