/* Each row gets a cell number, refined key by key, and a counting sort by cell does the rest. A key of integers in a
 * small range refines by arithmetic alone; any other is hashed. */
#include "load/route.h"

#include "base/cpu.h"

#include <xxhash.h>

typedef struct {
    uint32_t *of_row;
    size_t rows, count;
} cells;

ALWAYS_INLINE int64_t integer_at(const void *values, size_t width, size_t i) {
    return width == 1   ? ((const uint8_t *)values)[i]
           : width == 4 ? ((const int32_t *)values)[i]
                        : ((const int64_t *)values)[i];
}

ALWAYS_INLINE bool refine_as(cells *c, const void *values, size_t width, const uint8_t *valid) {
    size_t rows = c->rows;
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t i = 0; i < rows; i++) {
        int64_t v = integer_at(values, width, i);
        low = MIN(low, v), high = MAX(high, v);
    }
    uint64_t spread = (uint64_t)high - (uint64_t)low, most = MAX(2 * rows, 256);
    if (spread >= most || (spread + 2) * c->count > most) return false;
    uint32_t range = (uint32_t)spread + (valid ? 2 : 1), *restrict of_row = c->of_row;
    if (valid) {
        for (size_t i = 0; i < rows; i++)
            of_row[i] = of_row[i] * range + ((uint32_t)(integer_at(values, width, i) - low) + 1) * valid[i];
    } else {
        for (size_t i = 0; i < rows; i++)
            of_row[i] = of_row[i] * range + (uint32_t)(integer_at(values, width, i) - low);
    }
    c->count *= range;
    return true;
}

ALWAYS_INLINE bool refine_by_range_body(cells *c, const column *key) {
    if (key->codes) return refine_as(c, key->codes, 4, key->valid);
    if (key->width == 1) return refine_as(c, key->values, 1, key->valid);
    if (key->width == 4) return refine_as(c, key->values, 4, key->valid);
    return key->width == 8 && refine_as(c, key->values, 8, key->valid);
}
KERNEL(bool, refine_by_range, (cells * c, const column *key), (c, key))

static span key_bytes(const column *key, size_t row) {
    if (key->codes) return (span){(const char *)&key->codes[row], sizeof *key->codes};
    return key->offsets ? column_bytes(key, row) : (span){(const char *)key->values + row * key->width, key->width};
}

static bool refine_by_hash(cells *c, const column *key, arena *a) {
    typedef struct {
        uint32_t row_after, before; /* the first row with this key, plus one; and its cell until now */
    } slot;
    size_t mask = 255;
    while (mask < 2 * c->rows) mask = 2 * mask + 1;
    slot *slots = ARENA_NEW(a, slot, mask + 1);
    if (!slots) return false;
    c->count = 0;
    for (size_t i = 0; i < c->rows; i++) {
        bool null = column_is_null(key, i);
        uint32_t before = 2 * c->of_row[i] + null;
        span bytes = null ? span_of("") : key_bytes(key, i);
        for (size_t at = XXH3_64bits_withSeed(bytes.data, bytes.size, before);; at++) {
            slot *s = &slots[at & mask];
            if (!s->row_after) {
                *s = (slot){(uint32_t)i + 1, before};
                c->of_row[i] = (uint32_t)c->count++;
                break;
            }
            if (s->before == before && (null || span_equal(bytes, key_bytes(key, s->row_after - 1)))) {
                c->of_row[i] = c->of_row[s->row_after - 1];
                break;
            }
        }
    }
    return true;
}

static bool sort_by_cell(const cells *c, arena *a, routing *out) {
    uint32_t *next = ARENA_NEW(a, uint32_t, c->count + 1);
    *out = (routing){.rows = arena_padded(a, c->rows, sizeof *out->rows),
                     .starts = arena_padded(a, MIN(c->count, c->rows) + 1, sizeof *out->starts)};
    if (!next || !out->rows || !out->starts) return false;
    const uint32_t *restrict of_row = c->of_row;
    uint32_t *restrict rows = out->rows;
    size_t count = c->rows;
    for (size_t i = 0; i < count; i++) next[of_row[i]]++;
    uint32_t position = 0;
    for (size_t cell = 0; cell < c->count; cell++) {
        uint32_t size = next[cell];
        if (size) out->starts[out->count++] = position;
        next[cell] = position;
        position += size;
    }
    out->starts[out->count] = next[c->count] = position; /* dropped rows land past the end */
    for (size_t i = 0; i < count; i++) rows[next[of_row[i]]++] = (uint32_t)i;
    return true;
}

bool route_rows(const batch *keys, const uint8_t *keep, arena *a, routing *out) {
    cells c = {ARENA_NEW(a, uint32_t, keys->rows), keys->rows, 1};
    if (!c.of_row) return false;
    for (size_t i = 0; i < keys->count; i++)
        if (!refine_by_range(&c, &keys->columns[i]) && !refine_by_hash(&c, &keys->columns[i], a)) return false;
    if (c.count == 1 && !keep && c.rows) {
        *out = (routing){.starts = ARENA_NEW(a, uint32_t, 2), .count = 1};
        return out->starts ? out->starts[1] = (uint32_t)c.rows, true : false;
    }
    for (size_t i = 0; keep && i < c.rows; i++) c.of_row[i] = keep[i] ? c.of_row[i] : (uint32_t)c.count;
    return sort_by_cell(&c, a, out);
}
