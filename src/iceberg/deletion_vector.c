/* The blob holds a Roaring bitmap in its portable form: for each value of the top 32 bits, containers of 65,536
 * positions, each a sorted array, a bitset or a list of runs. */
#include "iceberg/deletion_vector.h"

#include <libdeflate.h>

enum {
    COOKIE_PLAIN = 12346,
    COOKIE_WITH_RUNS = 12347,
    CONTAINER_POSITIONS = 1 << 16,
    ARRAY_MOST = 4096,
    OFFSETS_LEAST = 4, /* fewer containers have no offsets, where runs are allowed */
};

typedef struct {
    span rest;
    bool failed;
    uint64_t rows;
    uint8_t *bits;
} decoder;

/* NULL past the end. */
static const uint8_t *take(decoder *d, size_t size) {
    if ((d->failed |= size > d->rest.size)) return NULL;
    d->rest = (span){d->rest.data + size, d->rest.size - size};
    return (const uint8_t *)d->rest.data - size;
}

static uint64_t take_number(decoder *d, size_t size) {
    uint64_t number = 0;
    const uint8_t *bytes = take(d, size);
    if (bytes) memcpy(&number, bytes, size);
    return number;
}

static void mark(decoder *d, uint64_t first, uint64_t count) {
    for (uint64_t at = first; at < d->rows && at - first < count; at++) d->bits[at / 8] |= (uint8_t)(1 << at % 8);
}

static void read_runs(decoder *d, uint64_t base) {
    uint64_t end = 0;
    for (uint64_t runs = take_number(d, 2); runs && !d->failed; runs--) {
        uint64_t start = take_number(d, 2), count = take_number(d, 2) + 1;
        d->failed |= start < end || start + count > CONTAINER_POSITIONS;
        end = start + count;
        mark(d, base + start, count);
    }
}

static void read_container(decoder *d, uint64_t base, size_t cardinality) {
    if (cardinality <= ARRAY_MOST) {
        for (size_t i = 0; i < cardinality && !d->failed; i++) mark(d, base + take_number(d, 2), 1);
        return;
    }
    const uint8_t *bitset = take(d, CONTAINER_POSITIONS / 8);
    for (size_t i = 0; bitset && i < CONTAINER_POSITIONS; i++) mark(d, base + i, bitset[i / 8] >> i % 8 & 1);
}

static void read_bitmap(decoder *d, uint64_t base) {
    uint64_t cookie = take_number(d, 4);
    bool with_runs = (cookie & 0xffff) == COOKIE_WITH_RUNS;
    size_t count = with_runs ? (cookie >> 16) + 1 : take_number(d, 4);
    d->failed |= !with_runs && cookie != COOKIE_PLAIN;
    const uint8_t *is_run = with_runs ? take(d, (count + 7) / 8) : NULL, *headers = take(d, 4 * count);
    if (!with_runs || count >= OFFSETS_LEAST) take(d, 4 * count);
    for (size_t i = 0; i < count && !d->failed; i++) {
        uint32_t header = load_u32(headers + 4 * i), key = header & 0xffff;
        d->failed = i && key <= (load_u32(headers + 4 * i - 4) & 0xffff);
        if (is_run && is_run[i / 8] >> i % 8 & 1)
            read_runs(d, base | (uint64_t)key << 16);
        else
            read_container(d, base | (uint64_t)key << 16, (header >> 16) + 1);
    }
}

/* A big-endian length and checksum enclose the magic and the bitmap. */
static bool is_intact(span blob) {
    if (blob.size < 12 || __builtin_bswap32(load_u32(blob.data)) != blob.size - 8) return false;
    uint32_t checksum = __builtin_bswap32(load_u32(blob.data + blob.size - 4));
    return !memcmp(blob.data + 4, "\xd1\xd3\x39\x64", 4) &&
           libdeflate_crc32(0, blob.data + 4, blob.size - 8) == checksum;
}

calve_status deletion_vector_read(span blob, uint64_t rows, uint8_t *bits, calve_error *err) {
    decoder d = {.failed = !is_intact(blob), .rows = rows, .bits = bits};
    if (!d.failed) d.rest = (span){blob.data + 8, blob.size - 12};
    for (uint64_t left = take_number(&d, 8), least_key = 0; left && !d.failed; left--) {
        uint64_t key = take_number(&d, 4);
        d.failed |= key < least_key;
        least_key = key + 1;
        read_bitmap(&d, key << 32);
    }
    return d.failed || d.rest.size ? error_set(err, CALVE_EDATA, "a deletion vector is damaged") : CALVE_OK;
}
