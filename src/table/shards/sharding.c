#include "table/shards/sharding.h"

#include "column/print.h"
#include "table/shards/registry.h"

#include "base/json_text.h"

#define FAMILY_PROPERTY SHARDING_PROPERTY ".family"
#define MAP_PROPERTY SHARDING_PROPERTY ".map"

enum { EMBEDDED_CHUNKS = 16, LEAST_CHUNKS_EACH = 64 };

static const char *const KIND_NAMES[] = {NULL, "sharded", "duplicated"};

sharding_kind sharding_kind_of(const table_metadata *m) {
    const char *name = property_find(m->properties, SHARDING_PROPERTY);
    return !name                                               ? SHARDING_NONE
           : text_equal(name, KIND_NAMES[SHARDING_DUPLICATED]) ? SHARDING_DUPLICATED
                                                               : SHARDING_SHARDED;
}

bool sharding_is_real(const table_metadata *m) { return property_find(m->properties, MAP_PROPERTY); }

bool table_is_in_shards(const table *t) {
    return sharding_is_real(table_view(t)) && sharding_kind_of(table_view(t)) == SHARDING_SHARDED;
}

calve_status sharding_refuse(const table *t, const char *what, calve_error *err) {
    return error_numbered(
        err, CALVE_EUSAGE, 3001,
        "the rows of %s.%s are in PostgreSQL shards, so %s not supported; it can be loaded, queried, truncated "
        "and dropped, and USER_SHARD_CHUNKS shows where its rows are",
        NAME_ARGS(table_name(t)), what);
}

static calve_status damaged(calve_error *err) {
    return error_set(err, CALVE_EIO, "the table's property " MAP_PROPERTY " is damaged");
}

calve_status sharding_read(const table_metadata *m, arena *a, sharding *out, calve_error *err) {
    const char *text = property_find(m->properties, MAP_PROPERTY),
               *family = property_find(m->properties, FAMILY_PROPERTY);
    *out = (sharding){.kind = sharding_kind_of(m)};
    if (family) TRY_ALLOC(out->family = arena_strdup(a, family));
    if (!text) return CALVE_OK;
    json_auto_t *map = NULL;
    TRY(json_from_text(span_of(text), &map, err));
    const json_t *shards = json_object_get(map, "shards"), *chunks = json_object_get(map, "chunks");
    out->placed = json_is_true(json_object_get(map, "placed"));
    for (size_t i = 0; i < json_array_size(shards); i++) {
        const char *name = json_string_value(json_array_get(shards, i));
        if (!name) return damaged(err);
        TRY_ALLOC(text_list_add(&out->shards, a, arena_strdup(a, name)));
    }
    TRY_ALLOC(out->owners = ARENA_NEW(a, uint32_t, out->nchunks = json_array_size(chunks)));
    for (size_t i = 0; i < out->nchunks; i++) {
        uint64_t owner = (uint64_t)json_integer_value(json_array_get(chunks, i));
        if (owner >= out->shards.count) return damaged(err);
        out->owners[i] = (uint32_t)owner;
    }
    return out->shards.count ? CALVE_OK : damaged(err);
}

calve_status sharding_store(table *t, const sharding *s, calve_error *err) {
    SCOPED(buffer_free) buffer map = {0};
    for (size_t i = 0; i < s->shards.count; i++) {
        buffer_text(&map, i ? "," : "{\"shards\":[");
        print_json_string(span_of(s->shards.items[i]), &map);
    }
    buffer_text(&map, "],\"chunks\":[");
    for (size_t i = 0; i < s->nchunks; i++) buffer_printf(&map, i ? ",%u" : "%u", s->owners[i]);
    buffer_printf(&map, "],\"placed\":%s}", s->placed ? "true" : "false");
    TRY_ALLOC(buffer_string(&map));
    TRY(table_set_property(t, SHARDING_PROPERTY, KIND_NAMES[s->kind], err));
    TRY(table_set_property(t, FAMILY_PROPERTY, s->family, err));
    return table_set_property(t, MAP_PROPERTY, s->shards.count ? map.data : NULL, err);
}

int sharding_find(const sharding *s, const char *shard) {
    for (size_t i = 0; i < s->shards.count; i++)
        if (strcmp(s->shards.items[i], shard) == 0) return (int)i;
    return -1;
}

bool sharding_deal(sharding *s, size_t nchunks, arena *a) {
    s->nchunks = s->shards.count ? nchunks : 0;
    if (!(s->owners = ARENA_NEW(a, uint32_t, s->nchunks))) return false;
    for (size_t i = 0; i < s->nchunks; i++) s->owners[i] = (uint32_t)(i % s->shards.count);
    return true;
}

size_t sharding_hash_chunks(size_t nshards) {
    size_t chunks = EMBEDDED_CHUNKS;
    while (chunks < nshards * LEAST_CHUNKS_EACH) chunks *= 2;
    return chunks;
}

void sharding_hash_range(size_t chunk, size_t nchunks, int64_t *low, int64_t *high) {
    *low = hash_reversed((uint32_t)chunk);
    *high = *low + (int64_t)((UINT64_C(1) << 32) / nchunks);
}

calve_status shard_router_new(const table *t, arena *a, const shard_router **out, calve_error *err) {
    shard_router *r = ARENA_NEW(a, shard_router, 1);
    TRY_ALLOC(*out = r);
    TRY(sharding_read(table_view(t), a, &r->map, err));
    TRY(scheme_read(table_view(t), a, &r->scheme, err));
    if (!r->scheme.level.method || (r->map.shards.count && r->map.nchunks != r->scheme.parts.count))
        return damaged(err);
    TRY_ALLOC(r->placer = placer_new(&r->scheme, a));
    const char *own = r->map.shards.count ? shard_acted_as(table_transaction(t)) : NULL;
    r->own = own ? sharding_find(&r->map, own) : -1;
    if (own && r->own < 0) r->own = (int)r->map.shards.count;
    return CALVE_OK;
}
