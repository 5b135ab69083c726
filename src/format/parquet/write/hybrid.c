#include "format/parquet/write/hybrid.h"

#include "format/varint.h"

/* Values are packed in groups of eight, so a group of n-bit values is n bytes. `size` is 1 for levels and 4 for
 * codes. */
enum { GROUP = 8 };

ALWAYS_INLINE uint32_t element(const char *v, size_t size, size_t i) {
    return size == 1 ? (uint8_t)v[i] : load_u32(v + 4 * i);
}

/* With a constant width this unrolls into constant shifts. Writes up to 7 bytes too many. */
ALWAYS_INLINE void pack_groups(const char *v, size_t size, size_t groups, unsigned bits, char *to) {
    for (; groups; groups--, v += GROUP * size, to += bits) {
        uint64_t words[5] = {0};
#pragma GCC unroll 8
        for (unsigned i = 0; i < GROUP; i++) {
            uint64_t x = element(v, size, i);
            unsigned word = i * bits / 64, shift = i * bits % 64;
            words[word] |= x << shift;
            if (shift + bits > 64) words[word + 1] |= x >> (64 - shift);
        }
        for (unsigned word = 0; 8 * word < bits; word++) memcpy(to + 8 * word, &words[word], 8);
    }
}

static void pack_levels(const char *v, size_t groups, unsigned bits, char *to) {
    if (bits > 1) {
        pack_groups(v, 1, groups, bits, to);
        return;
    }
    for (size_t g = 0; g < groups; g++) to[g] = (char)bits_of_flags(v + GROUP * g);
}

#define WIDTH(n)                                                                                                       \
    case n:                                                                                                            \
        pack_groups(v, 4, groups, n, to);                                                                              \
        break
#define FOUR_WIDTHS(n)                                                                                                 \
    WIDTH(n);                                                                                                          \
    WIDTH(n + 1);                                                                                                      \
    WIDTH(n + 2);                                                                                                      \
    WIDTH(n + 3)

static void pack_codes(const char *restrict v, size_t groups, unsigned bits, char *restrict to) {
    switch (bits) {
        FOUR_WIDTHS(1);
        FOUR_WIDTHS(5);
        FOUR_WIDTHS(9);
        FOUR_WIDTHS(13);
        FOUR_WIDTHS(17);
    default: pack_groups(v, 4, groups, bits, to);
    }
}

ALWAYS_INLINE char *pack(const char *v, size_t size, size_t count, unsigned bits, char *to) {
    void (*groups)(const char *, size_t, unsigned, char *) = size == 1 ? pack_levels : pack_codes;
    groups(v, count / GROUP, bits, to);
    to += count / GROUP * bits;
    if (count % GROUP == 0) return to;
    uint32_t last[GROUP] = {0};
    memcpy(last, v + count / GROUP * GROUP * size, count % GROUP * size);
    groups((const char *)last, 1, bits, to);
    return to + bits;
}

ALWAYS_INLINE char *put_packed(const char *v, size_t size, size_t count, unsigned bits, char *to) {
    return count ? pack(v, size, count, bits, varint_put(to, (count + GROUP - 1) / GROUP << 1 | 1)) : to;
}

static char *put_run(uint32_t v, size_t count, unsigned bits, char *to) {
    to = varint_put(to, count << 1);
    memcpy(to, &v, sizeof v);
    return to + (bits + 7) / 8;
}

/* Whether the 32 bytes at v and the element after them are all one value. */
enum { PROBE_BYTES = 32 };
ALWAYS_INLINE bool starts_run(const char *v, size_t size) {
    uint64_t difference = 0;
    for (size_t at = 0; at < PROBE_BYTES; at += 8) difference |= load_u64(v + at) ^ load_u64(v + at + size);
    return !difference;
}

/* A run starts where a group would, and must save more than the two headers that it costs. */
ALWAYS_INLINE char *put_hybrid(const char *v, size_t size, size_t count, unsigned bits, char *to) {
    const size_t probe = PROBE_BYTES / size, shortest_run = 40 / bits;
    size_t done = 0;
    for (size_t at = 0; at + probe < count;) {
        if (LIKELY(!starts_run(v + at * size, size))) {
            at += probe;
            continue;
        }
        size_t end = at + probe;
        while (end + probe < count && starts_run(v + end * size, size)) end += probe;
        while (end < count && element(v, size, end) == element(v, size, at)) end++;
        if (end - at < shortest_run) {
            at += (end - at) / GROUP * GROUP;
            continue;
        }
        to = put_packed(v + done * size, size, at - done, bits, to);
        to = put_run(element(v, size, at), end - at, bits, to);
        done = at = end;
    }
    return put_packed(v + done * size, size, count - done, bits, to);
}

/* Runs take no more than packing would, but for the header of a long stretch. */
static size_t most_bytes(size_t count, unsigned bits) { return (count / GROUP + 1) * (bits + 1) + 32; }

void hybrid_levels(const uint8_t *levels, size_t count, uint8_t largest, buffer *out) {
    unsigned bits = bits_for(largest);
    char *start = buffer_room(out, most_bytes(count, bits));
    if (!start) return;
    char *to = start + sizeof(uint32_t);
    char *end = levels ? put_hybrid((const char *)levels, 1, count, bits, to) : put_run(largest, count, bits, to);
    uint32_t length = (uint32_t)(end - to);
    memcpy(start, &length, sizeof length);
    out->size += (size_t)(end - start);
}

void hybrid_codes(const uint32_t *codes, size_t count, size_t entries, buffer *out) {
    unsigned bits = bits_for((entries - 1) | 1);
    char *start = buffer_room(out, most_bytes(count, bits));
    if (!start) return;
    *start = (char)bits;
    out->size += (size_t)(put_hybrid((const char *)codes, 4, count, bits, start + 1) - start);
}

void hybrid_bits(const uint8_t *flags, size_t count, buffer *out) {
    char *start = buffer_room(out, most_bytes(count, 1));
    if (start) out->size += (size_t)(pack((const char *)flags, 1, count, 1, start) - start);
}
