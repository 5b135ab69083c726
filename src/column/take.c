/* take.c: choosing rows of a column, and undoing its compact forms. */
#include "base/cpu.h"
#include "column/column.h"

/* How many rows ahead a gather asks for memory. */
enum { AHEAD = 24 };

bool column_slice(const column *c, size_t first, size_t rows, arena *a, column *out) {
    const column whole = *c;
    *out = whole;
    out->rows = rows;
    if (whole.valid) out->valid += first;
    if (whole.codes) out->codes += first;
    if (whole.offsets) out->offsets += first;
    if (whole.width) out->values = (char *)whole.values + first * whole.width;
    if (whole.type->kind != TYPE_STRUCT) return true;
    if (!(out->children = ARENA_NEW(a, column, whole.type->children.count))) return false;
    for (size_t i = 0; i < whole.type->children.count; i++)
        if (!column_slice(&whole.children[i], first, rows, a, &out->children[i])) return false;
    return true;
}

ALWAYS_INLINE void gather_as(char *restrict to, const char *restrict from, size_t width, const uint32_t *rows,
                             size_t count) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) memcpy(to + i * width, from + rows[i] * width, width);
}

static void *gather(const void *from, size_t width, const uint32_t *rows, size_t count, arena *a) {
    char *to = arena_padded(a, count, width);
    if (!to) return NULL;
    switch (width) {
    case 1: gather_as(to, from, 1, rows, count); break;
    case 4: gather_as(to, from, 4, rows, count); break;
    case 8: gather_as(to, from, 8, rows, count); break;
    case 16: gather_as(to, from, 16, rows, count); break;
    default: gather_as(to, from, width, rows, count);
    }
    return to;
}

/* Copies in whole blocks, into the padding of both arrays. */
ALWAYS_INLINE void copy_strings_body(char *restrict to, const uint32_t *offsets, const char *restrict from,
                                     const uint32_t *starts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(from + starts[MIN(i + AHEAD, count - 1)]);
        size_t size = offsets[i + 1] - offsets[i];
        if (LIKELY(size <= 32)) {
            memcpy(to + offsets[i], from + starts[i], 32);
        } else if (size <= 64) {
            memcpy(to + offsets[i], from + starts[i], 64);
        } else {
            memcpy(to + offsets[i], from + starts[i], size);
        }
    }
}
KERNEL_VOID(copy_strings,
            (char *restrict to, const uint32_t *offsets, const char *restrict from, const uint32_t *starts,
             size_t count),
            (to, offsets, from, starts, count))

/* The length that all rows have, as ids and hashes do, or 0. */
ALWAYS_INLINE uint32_t common_length_body(const uint32_t *offsets, size_t rows) {
    uint32_t length = offsets[1] - offsets[0], difference = 0;
    if (offsets[rows] - offsets[0] != length * rows) return 0;
    for (size_t i = 0; i < rows; i++) difference |= (offsets[i + 1] - offsets[i]) ^ length;
    return difference ? 0 : length;
}
KERNEL(uint32_t, common_length, (const uint32_t *offsets, size_t rows), (offsets, rows))

/* Sets out->offsets for the chosen rows, and gives where each one starts in the source. A row that `keep` rules out
 * becomes empty. */
static uint32_t *take_offsets(const column *c, const uint32_t *rows, const uint8_t *keep, size_t count, arena *a,
                              column *out) {
    uint32_t *offsets = arena_padded(a, count + 1, sizeof *offsets), *starts = arena_padded(a, count, sizeof *starts);
    if (!offsets || !starts) return NULL;
    const uint32_t *source = c->offsets;
    /* Reading all the offsets in order costs less than reading a good share of them at random. */
    uint32_t even = !keep && count > c->rows / 32 ? common_length(source, c->rows) : 0, first = source[0];
    for (uint32_t i = 0; even && i < count; i++) offsets[i] = i * even, starts[i] = first + rows[i] * even;
    uint64_t total = (uint64_t)even * count;
    for (size_t i = 0; !even && i < count; i++) {
        uint32_t start = source[rows[i]], size = source[rows[i] + 1] - start;
        offsets[i] = (uint32_t)total;
        starts[i] = start;
        total += keep ? size * keep[i] : size;
    }
    offsets[count] = (uint32_t)total;
    out->offsets = offsets;
    return total <= INT32_MAX ? starts : NULL;
}

static bool take_strings(const column *c, const uint32_t *rows, const uint8_t *keep, size_t count, arena *a,
                         column *out) {
    const uint32_t *starts = take_offsets(c, rows, keep, count, a, out);
    if (!starts || !(out->values = arena_padded(a, out->offsets[count], 1))) return false;
    copy_strings(out->values, out->offsets, c->values, starts, count);
    return true;
}

static bool take_children(const column *c, const uint32_t *rows, size_t count, arena *a, column *out) {
    if (c->offsets) {
        const uint32_t *starts = take_offsets(c, rows, NULL, count, a, out);
        uint32_t *items = starts ? arena_padded(a, out->offsets[count], sizeof *items) : NULL;
        if (!items) return false;
        for (size_t i = 0; i < count; i++)
            for (uint32_t at = out->offsets[i]; at < out->offsets[i + 1]; at++)
                items[at] = starts[i] + (at - out->offsets[i]);
        rows = items;
        count = out->offsets[count];
    }
    if (!(out->children = ARENA_NEW(a, column, c->type->children.count))) return false;
    for (size_t i = 0; i < c->type->children.count; i++)
        if (!column_take(&c->children[i], rows, count, a, &out->children[i])) return false;
    return true;
}

bool column_take(const column *c, const uint32_t *rows, size_t count, arena *a, column *out) {
    const column from = *c;
    *out = (column){.type = from.type, .rows = count, .width = from.width, .dictionary = from.dictionary};
    if (from.valid && !(out->valid = gather(from.valid, 1, rows, count, a))) return false;
    if (type_is_nested(from.type)) return take_children(&from, rows, count, a, out);
    if (from.codes) return (out->codes = gather(from.codes, sizeof *from.codes, rows, count, a)) != NULL;
    if (from.offsets) return take_strings(&from, rows, NULL, count, a, out);
    return (out->values = gather(from.values, from.width, rows, count, a)) != NULL;
}

bool batch_take(const batch *b, const uint32_t *rows, size_t count, arena *a, batch *out) {
    column *columns = ARENA_NEW(a, column, b->count);
    if (!columns) return false;
    for (size_t i = 0; i < b->count; i++)
        if (!column_take(&b->columns[i], rows, count, a, &columns[i])) return false;
    *out = (batch){.rows = count, .count = b->count, .columns = columns};
    return true;
}

static bool widen_points(const column *c, arena *a, column *out) {
    if (!column_new(c->type, c->rows, c->rows * WKB_POINT_BYTES, a, out)) return false;
    for (size_t i = 0; i < c->rows; i++) {
        column_point_wkb((const char *)c->values + 16 * i, (char *)out->values + out->offsets[i]);
        out->offsets[i + 1] = out->offsets[i] + (column_is_null(c, i) ? 0 : WKB_POINT_BYTES);
    }
    out->valid = c->valid;
    return true;
}

static bool widen_decimals(const column *c, arena *a, column *out) {
    if (!column_new(c->type, c->rows, 0, a, out)) return false;
    for (size_t i = 0; i < c->rows; i++) ((int128 *)out->values)[i] = ((const int64_t *)c->values)[i];
    out->valid = c->valid;
    return true;
}

bool column_flatten(const column *c, arena *a, column *out) {
    const column from = *c;
    *out = from;
    if (from.codes) {
        out->codes = NULL;
        out->dictionary = NULL;
        return take_strings(&from.dictionary->entries, from.codes, from.valid, from.rows, a, out);
    }
    if (column_holds_points(&from)) return widen_points(&from, a, out);
    if (from.width != type_width(from.type)) return widen_decimals(&from, a, out);
    if (!type_is_nested(from.type)) return true;
    if (!(out->children = ARENA_NEW(a, column, from.type->children.count))) return false;
    for (size_t i = 0; i < from.type->children.count; i++)
        if (!column_flatten(&from.children[i], a, &out->children[i])) return false;
    return true;
}
