/* A lookup first lists the leaves that may match, so that it can give up before it has read any. */
#include "index/sidecar_parts.h"

enum {
    TAIL_BYTES = 1024, /* holds the trailer and the longest footer that we write */
    FOOTER_END_BYTES = 12,
    TRAILER_BYTES = sizeof(node_place) + CHECKSUM_BYTES,
    MOST_NODE_BYTES = 4 * SIDECAR_NODE_BYTES,
};

bool row_set_new(uint64_t rows, arena *a, row_set *out) {
    *out = (row_set){ARENA_NEW(a, uint64_t, rows / 64 + 1), rows};
    return out->words;
}

bool row_set_add(row_set *set, uint64_t first, uint64_t count) {
    if (first > set->rows || count > set->rows - first) return false;
    for (uint64_t n; count; first += n, count -= n) {
        n = MIN(count, 64 - first % 64);
        set->words[first / 64] |= UINT64_MAX >> (64 - n) << first % 64;
    }
    return true;
}

uint64_t row_set_find(const row_set *set, bool member, uint64_t from, uint64_t end) {
    for (; from < end; from = (from | 63) + 1) {
        uint64_t word = (member ? set->words[from / 64] : ~set->words[from / 64]) >> from % 64;
        if (word) return MIN(from + (uint64_t)__builtin_ctzll(word), end);
    }
    return end;
}

typedef struct {
    span summary;
    node_place place;
} leaf;

typedef struct {
    sidecar_lookup *lookup;
    const sidecar_search *search;
    file *file;
    arena arena;
    uint64_t unread; /* no node is read twice, so a sound tree never needs more */
    leaf *leaves;
    size_t nleaves;
    uint64_t leaf_bytes;
} reader;

static void reader_close(reader *r) {
    file_close(r->file);
    arena_free(&r->arena);
}

static bool fetch(reader *r, uint64_t offset, void *out, size_t size) {
    calve_error ignored;
    r->lookup->bytes_read += size;
    return out && file_read(r->file, offset, out, size, &ignored) == CALVE_OK;
}

static bool is_sound(const reader *r, uint64_t offset, span bytes) {
    return sidecar_checksum(r->lookup->identity, offset, bytes) == load_u64(bytes.data + bytes.size);
}

static bool find_root(reader *r, node_place *root) {
    calve_error ignored;
    if (file_open(r->lookup->location, &r->file, &ignored) != CALVE_OK) return r->file = NULL, false;
    char tail[TAIL_BYTES];
    uint64_t size = r->unread = file_about(r->file)->size, held = MIN(size, sizeof tail);
    if (held < FOOTER_END_BYTES || !fetch(r, size - held, tail, held)) return false;
    uint64_t back =
        (uint64_t)load_u32(tail + held - FOOTER_END_BYTES) + FOOTER_END_BYTES + PUFFIN_MAGIC_BYTES + TRAILER_BYTES;
    if (back > held || !is_sound(r, size - back, (span){tail + held - back, sizeof *root})) return false;
    memcpy(root, tail + held - back, sizeof *root);
    return true;
}

static bool read_node(reader *r, node_place place, unsigned *level, span *body) {
    if (!place.size || place.size > MIN(MOST_NODE_BYTES, r->unread) || place.offset > file_about(r->file)->size)
        return false;
    r->unread -= place.size;
    char *bytes = arena_alloc(&r->arena, place.size + CHECKSUM_BYTES);
    if (!fetch(r, place.offset, bytes, place.size + CHECKSUM_BYTES) ||
        !is_sound(r, place.offset, (span){bytes, place.size}))
        return false;
    *level = (uint8_t)bytes[0], *body = (span){bytes + 1, place.size - 1};
    return true;
}

static bool add_leaf(reader *r, leaf found) {
    leaf *slot = ARENA_PUSH(&r->arena, r->leaves, r->nleaves);
    if (slot) *slot = found;
    r->leaf_bytes += MIN(found.place.size, MOST_NODE_BYTES);
    return slot && r->leaf_bytes <= r->lookup->most_bytes;
}

static bool list_leaves(reader *r, node_place place, unsigned parent_level) {
    unsigned level;
    span body;
    if (!read_node(r, place, &level, &body) || level == 0 || level >= parent_level) return false;
    for (const uint8_t *at = (const uint8_t *)body.data, *end = at + body.size; at < end;) {
        uint64_t size;
        if (!varint_take(&at, end, &size) || size > (size_t)(end - at)) return false;
        leaf child = {.summary = {(const char *)at, size}};
        at += size;
        if (!varint_take(&at, end, &child.place.offset) || !varint_take(&at, end, &child.place.size)) return false;
        if (!r->search->may_match(r->search, child.summary)) continue;
        if (!(level == 1 ? add_leaf(r, child) : list_leaves(r, child.place, level))) return false;
    }
    return true;
}

bool sidecar_find(sidecar_lookup *lookup, const sidecar_search *search, row_set *found) {
    SCOPED(reader_close) reader r = {.lookup = lookup, .search = search};
    node_place root;
    if (!find_root(&r, &root) || !list_leaves(&r, root, SIDECAR_MOST_LEVELS)) return false;
    arena_mark mark = arena_here(&r.arena);
    for (size_t i = 0; i < r.nleaves; i++, arena_rewind(&r.arena, mark)) {
        unsigned level;
        span body;
        if (!read_node(&r, r.leaves[i].place, &level, &body) || level != 0 ||
            !search->read_leaf(search, r.leaves[i].summary, body, found))
            return false;
    }
    return true;
}

bool sidecar_exists(const char *location, uint64_t identity) {
    sidecar_lookup lookup = {.location = location, .identity = identity};
    SCOPED(reader_close) reader r = {.lookup = &lookup};
    return find_root(&r, &(node_place){0});
}
