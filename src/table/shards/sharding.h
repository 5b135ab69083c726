/* sharding.h: how a table is spread over shards, kept in its properties:
 *
 *   calve.sharding          sharded or duplicated
 *   calve.sharding.family   an id that a root table and its descendants share
 *   calve.sharding.map      {"shards": ["east", "west"], "chunks": [0, 1, 0], "placed": false}, unless it is embedded
 *
 * A chunk is one of the table's partitions (scheme.h), and "chunks" gives the shard of each. */
#pragma once

#include "base/text_list.h"
#include "table/placement.h"
#include "table/table.h"

#define SHARDING_PROPERTY "calve.sharding"

typedef enum { SHARDING_NONE, SHARDING_SHARDED, SHARDING_DUPLICATED } sharding_kind;

typedef struct {
    sharding_kind kind;
    const char *family;
    text_list shards; /* in order of name; none for an embedded table */
    uint32_t *owners; /* for each chunk, an index in `shards` */
    size_t nchunks;
    bool placed; /* the user chose the owners */
} sharding;

sharding_kind sharding_kind_of(const table_metadata *m);
/* Whether real shards have the table: all of its rows each, or a share. */
bool sharding_is_real(const table_metadata *m);
/* Whether its rows are in real shards and not in its files, of which it has none. */
bool table_is_in_shards(const table *t);
/* The error for what such a table does not allow. `what` goes before "not supported". */
FALLIBLE sharding_refuse(const table *t, const char *what, calve_error *err);

FALLIBLE sharding_read(const table_metadata *m, arena *a, sharding *out, calve_error *err);
FALLIBLE sharding_store(table *t, const sharding *s, calve_error *err);

/* The index of a shard, or -1. */
int sharding_find(const sharding *s, const char *shard);
/* Gives each of `nchunks` chunks to the next shard in turn. False when memory runs out. */
MUST_USE bool sharding_deal(sharding *s, size_t nchunks, arena *a);

/* A hashed table's chunks are Iceberg buckets, and their number is a power of two. So a chunk is the low bits of the
 * key's hash, and a range of ORA_HASH, which reverses the bits. */
size_t sharding_hash_chunks(size_t nshards);
/* From `low` up to but not including `high`. */
void sharding_hash_range(size_t chunk, size_t nchunks, int64_t *low, int64_t *high);

/* All that it takes to find a row's shard. */
typedef struct {
    sharding map;
    scheme scheme;
    const placer *placer;
    int own; /* the shard that the warehouse acts as; -1 for the coordinator, and past the last if the table lacks it */
} shard_router;

/* For a sharded table, embedded or not. */
FALLIBLE shard_router_new(const table *t, arena *a, const shard_router **out, calve_error *err);
/* Whether the chunk is on the shard that the warehouse acts as. The coordinator has them all. */
static inline bool shard_router_has(const shard_router *r, size_t chunk) {
    return r->own < 0 || r->map.owners[chunk] == (uint32_t)r->own;
}
