/* A leaf's entry is: the bytes that its key shares with the one before (one byte), the number that follow (one byte),
 * those bytes, and its rows. Each row is a varint of twice its distance from the one before, plus one if more follow.
 * A summary is the size of the least key (one byte), that key, and the greatest. */
#include "index/btree.h"

#include "index/sidecar_parts.h"

#include <math.h>

#define SIGN_BIT (UINT64_C(1) << 63)
enum { SPARE_BYTES = 4 }; /* kept past what a key shares with a neighbour, so that an absent key seldom matches */

static void append_word(uint64_t word, buffer *key) {
    buffer_append(key, &(uint64_t){__builtin_bswap64(word)}, sizeof word);
}

static uint64_t real_word(double v) {
    if (isnan(v)) return UINT64_MAX;
    uint64_t bits = v == 0 ? 0 : load_u64(&v);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

/* A zero byte becomes 0 1, and the end is 0 0. */
static void append_bytes(span rest, buffer *key) {
    rest.size = MIN(rest.size, BTREE_KEY_BYTES);
    for (const char *zero; rest.size && (zero = memchr(rest.data, 0, rest.size));) {
        size_t size = (size_t)(zero - rest.data) + 1;
        buffer_append(key, rest.data, size);
        buffer_byte(key, 1);
        rest = (span){rest.data + size, rest.size - size};
    }
    buffer_append(key, rest.data, rest.size);
    buffer_append(key, "\0", 2);
}

void btree_append_value(const datatype *t, const value *v, buffer *key) {
    buffer_byte(key, v->null ? 0 : BTREE_NOT_NULL);
    if (v->null) return;
    switch (value_member_of(t)) {
    case VALUE_INTEGER: append_word((uint64_t)v->integer ^ SIGN_BIT, key); break;
    case VALUE_REAL: append_word(real_word(v->real), key); break;
    case VALUE_WIDE: append_word((uint64_t)(v->wide >> 64) ^ SIGN_BIT, key), append_word((uint64_t)v->wide, key); break;
    case VALUE_BYTES: append_bytes(v->bytes, key); break;
    }
}

/* 0 if one begins the other. */
static int compare_starts(span a, span b) {
    size_t common = MIN(a.size, b.size);
    return common ? memcmp(a.data, b.data, common) : 0;
}

typedef struct {
    span least, greatest;
} key_bounds;

/* One that makes no sense covers every key. */
static key_bounds read_summary(span summary) {
    size_t size = summary.size ? (uint8_t)summary.data[0] : 0;
    if (size >= summary.size) return (key_bounds){0};
    return (key_bounds){{summary.data + 1, size}, {summary.data + 1 + size, summary.size - 1 - size}};
}

static void write_summary(key_bounds b, buffer *out) {
    char bytes[1 + 2 * BTREE_KEY_BYTES] = {(char)b.least.size};
    memcpy(mempcpy(bytes + 1, b.least.data, b.least.size), b.greatest.data, b.greatest.size);
    buffer_clear(out);
    buffer_append(out, bytes, 1 + b.least.size + b.greatest.size);
}

/* Of two keys of which one begins the other, the shorter reaches further both ways. */
void btree_widen(buffer *summary, span other) {
    key_bounds added = read_summary(other), all = summary->size ? read_summary(buffer_span(summary)) : added;
    int order = compare_starts(added.greatest, all.greatest);
    if (order > 0 || (order == 0 && added.greatest.size < all.greatest.size)) all.greatest = added.greatest;
    if (span_compare(added.least, all.least) < 0) all.least = added.least;
    write_summary(all, summary);
}

typedef struct {
    sidecar_writer *sidecar;
    buffer body, summary;
    key_bounds held;
} leaf_writer;

static void leaf_writer_free(leaf_writer *l) { buffer_free(&l->body), buffer_free(&l->summary); }

static calve_status close_leaf(leaf_writer *l, calve_error *err) {
    write_summary(l->held, &l->summary);
    TRY(sidecar_add_leaf(l->sidecar, &l->summary, &l->body, err));
    buffer_clear(&l->body);
    return CALVE_OK;
}

static span key_at(const btree_section *s, size_t rank) {
    uint32_t row = s->order[rank];
    return (span){s->bytes + s->offsets[row], s->offsets[row + 1] - s->offsets[row]};
}

static size_t shared_bytes(span a, span b) {
    size_t shared = 0, most = MIN(a.size, b.size);
    while (shared + 8 <= most && load_u64(a.data + shared) == load_u64(b.data + shared)) shared += 8;
    while (shared < most && a.data[shared] == b.data[shared]) shared++;
    return shared;
}

/* The rows of one key, of which the first `shared` bytes are those of the key before. They may fill many leaves. */
static calve_status put_key(leaf_writer *l, const btree_section *s, span key, size_t shared, size_t rank, size_t end,
                            calve_error *err) {
    while (rank < end) {
        if (!l->body.size) l->held.least = key, shared = 0;
        l->held.greatest = key;
        buffer_append(&l->body, (uint8_t[]){(uint8_t)shared, (uint8_t)(key.size - shared)}, 2);
        buffer_append(&l->body, key.data + shared, key.size - shared);
        bool more = true;
        for (uint64_t before = 0, row; more; before = row) {
            row = s->first_row + s->order[rank++];
            more = rank < end && l->body.size < SIDECAR_NODE_BYTES;
            varint_append(&l->body, (row - before) << 1 | more);
        }
        if (l->body.size >= SIDECAR_NODE_BYTES || end == s->count) TRY(close_leaf(l, err));
    }
    return CALVE_OK;
}

calve_status btree_write(sidecar_writer *w, const btree_section *s, calve_error *err) {
    enum { AHEAD = 8 };
    SCOPED(leaf_writer_free) leaf_writer l = {.sidecar = w};
    for (size_t rank = 0, end, with_previous = 0; rank < s->count; rank = end) {
        span key = key_at(s, rank);
        size_t with_next = 0;
        for (end = rank + 1; end < s->count; end++, with_next = 0) {
            __builtin_prefetch(&s->offsets[s->order[MIN(end + 2 * AHEAD, s->count - 1)]]);
            __builtin_prefetch(s->bytes + s->offsets[s->order[MIN(end + AHEAD, s->count - 1)]]);
            if ((with_next = shared_bytes(key, key_at(s, end))) < key.size) break;
        }
        key.size = MIN(key.size, MAX(with_previous, with_next) + SPARE_BYTES);
        TRY(put_key(&l, s, key, with_previous, rank, end, err));
        with_previous = with_next;
    }
    return CALVE_OK;
}

typedef struct {
    sidecar_search base;
    const btree_range *ranges;
    size_t count;
} btree_search;

/* Whether all that begins with the key lies beyond the bound, on the side of that sign. */
static bool is_beyond(span key, span bound, bool excluded, int side) {
    int order = compare_starts(key, bound);
    return order ? (order > 0) == (side > 0) : excluded && key.size >= bound.size;
}

static bool overlaps(const btree_search *s, key_bounds keys) {
    size_t first = 0;
    for (size_t end = s->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (is_beyond(keys.least, s->ranges[middle].upper, s->ranges[middle].upper_excluded, 1))
            first = middle + 1;
        else
            end = middle;
    }
    return first < s->count && !is_beyond(keys.greatest, s->ranges[first].lower, s->ranges[first].lower_excluded, -1);
}

static bool may_match(const sidecar_search *search, span summary) {
    return overlaps((const btree_search *)search, read_summary(summary));
}

static bool read_leaf(const sidecar_search *search, span summary, span body, row_set *found) {
    (void)summary;
    char bytes[BTREE_KEY_BYTES];
    span key = {bytes, 0};
    for (const uint8_t *at = (const uint8_t *)body.data, *end = at + body.size; at < end;) {
        if (end - at < 2 || at[0] > key.size || at[0] + at[1] > BTREE_KEY_BYTES || at[1] > end - at - 2) return false;
        memcpy(bytes + at[0], at + 2, at[1]);
        key.size = (size_t)at[0] + at[1];
        at += 2 + at[1];
        bool wanted = overlaps((const btree_search *)search, (key_bounds){key, key});
        for (uint64_t row = 0, step = 1; step & 1;) {
            if (!varint_take(&at, end, &step)) return false;
            row += step >> 1;
            if (wanted && !row_set_add(found, row, 1)) return false;
        }
    }
    return true;
}

const sidecar_search *btree_search_new(const btree_range *ranges, size_t count, arena *a) {
    btree_search *s = ARENA_NEW(a, btree_search, 1);
    if (!s) return NULL;
    *s = (btree_search){{may_match, read_leaf}, ranges, count};
    return &s->base;
}
