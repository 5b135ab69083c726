/* definition.h: a table's indexes, each in the property calve.index.<name>, and the names of their sidecars.
 *
 *   {"id": "<uuid>", "kind": "spatial", "columns": [9], "descending": 0, "unique": false, "local": true,
 *    "usable": true, "unusable-partitions": ["p1"], "layer": "point", "parameters": "layer_gtype=point"}
 *
 * Columns are field ids, and "descending" has a bit for each. */
#pragma once

#include "column/column.h"
#include "geo/box.h"
#include "iceberg/metadata.h"

#define INDEX_PROPERTIES "calve.index."
#define INDEX_FOLDER "_indexes"

enum { INDEX_MOST_COLUMNS = 32 };

/* A bitmap index is stored as a B-tree is, with each key once before its rows. */
typedef enum { INDEX_BTREE, INDEX_BITMAP, INDEX_SPATIAL } index_kind;

/* What a spatial index lets its column hold. */
typedef struct {
    const char *name;
    unsigned types; /* a bit for each of WKB's type numbers */
} index_layer;

/* NULL if there is none of this name, in any case. */
const index_layer *index_layer_named(span name);
/* The first row from `from` on whose geometry the layer does not allow, or the number of rows. */
size_t index_layer_find_stray(const index_layer *layer, const column *geometries, size_t from);

typedef struct {
    const char *name;
    /* That of the transaction which created the index or last rebuilt all of it. Sidecars carry it in their names, so
     * they go with that transaction if it fails. */
    const char *id;
    index_kind kind;
    size_t count;
    int32_t ids[INDEX_MOST_COLUMNS];
    uint32_t descending; /* only shown: an index finds rows, and does not order them */
    bool unique, local, usable;
    const char **unusable_parts; /* named partitions whose files get no sidecars; sorted */
    size_t nunusable;
    const index_layer *layer; /* or NULL */
    const char *parameters;   /* as they were written, or NULL */
    const geo_box *extent;    /* where the rows must lie for this build, or NULL; not stored */
} index_definition;

typedef struct {
    index_definition *items;
    size_t count;
} index_list;

/* In order of name. All is copied into the arena. */
FALLIBLE indexes_read(const table_metadata *m, arena *a, index_list *out, calve_error *err);
/* NULL when memory runs out. */
MUST_USE const char *index_describe(const index_definition *d, arena *a);

/* Finds its columns. False if one has been dropped, or has a type that it cannot hold. */
MUST_USE bool index_fields(const index_definition *d, const schema *columns, const field **out);
bool index_takes_type(index_kind kind, const datatype *t);

/* <table>/_indexes/<the data file's name>.<the index's id>.puffin. Another engine's data file stands there as the
 * table's UUID and a hash of its location. NULL when memory runs out. */
MUST_USE const char *index_sidecar_location(const table_metadata *m, const index_definition *d, const char *data_file,
                                            arena *a);
