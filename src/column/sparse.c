#include "column/sparse.h"

#include "base/cpu.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Copies the elements, of 4 or 8 bytes, whose flag is set, and counts them. May overwrite the padding. */
ALWAYS_INLINE size_t compact_scalar(const char *from, const uint8_t *keep, size_t count, size_t width, char *to) {
    size_t kept = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        memcpy(to + kept * width, from + i * width, width);
        kept += keep[i];
    }
    return kept;
}

static size_t compact_portable(const char *from, const uint8_t *keep, size_t count, size_t width, char *to) {
    return width == 4 ? compact_scalar(from, keep, count, 4, to) : compact_scalar(from, keep, count, 8, to);
}

#ifdef __x86_64__
TARGET_AVX512 static size_t compact_avx512(const char *from, const uint8_t *keep, size_t count, size_t width,
                                           char *to) {
    size_t kept = 0, i = 0, lanes = 64 / width;
    for (; i + lanes <= count; i += lanes) {
        __m128i flags = _mm_loadu_si128((const __m128i *)(keep + i));
        unsigned mask = _mm_test_epi8_mask(flags, flags) & ((1u << lanes) - 1);
        __m512i v = _mm512_loadu_si512(from + i * width);
        v = width == 4 ? _mm512_mask_compress_epi32(v, (__mmask16)mask, v)
                       : _mm512_mask_compress_epi64(v, (__mmask8)mask, v);
        _mm512_storeu_si512(to + kept * width, v);
        kept += (size_t)__builtin_popcount(mask);
    }
    return kept + compact_portable(from + i * width, keep + i, count - i, width, to + kept * width);
}
#endif

static size_t compact(const void *from, const uint8_t *keep, size_t count, size_t width, void *to) {
    return CPU_PICK(compact_portable, compact_portable, compact_avx512)(from, keep, count, width, to);
}

ALWAYS_INLINE size_t count_bytes_body(const uint8_t *bytes, size_t count, uint8_t wanted) {
    enum { STRETCH = 192 }; /* a byte holds its sum, so the loop vectorises well */
    size_t equal = 0;
    for (size_t start = 0; start < count; start += STRETCH) {
        uint8_t some = 0;
        for (size_t i = start; i < MIN(start + STRETCH, count); i++) some += bytes[i] == wanted;
        equal += some;
    }
    return equal;
}
KERNEL(size_t, count_bytes, (const uint8_t *bytes, size_t count, uint8_t wanted), (bytes, count, wanted))

size_t count_equal(const uint8_t *bytes, size_t count, uint8_t wanted) { return count_bytes(bytes, count, wanted); }

/* Starts with every row present, and tells whether any must go. */
static bool begin(const column *c, sparse_column *out) {
    *out = (sparse_column){.rows = c->rows, .present = *c};
    if (type_is_nested(c->type)) return false;
    out->present.valid = NULL;
    return c->valid && memchr(c->valid, 0, c->rows);
}

/* Narrows `present` to the listed rows that out->valid keeps. */
static bool take_valid(const uint32_t *rows, arena *a, sparse_column *out) {
    uint32_t *kept = arena_padded(a, out->rows, sizeof *kept);
    return kept &&
           column_take(&out->present, kept, compact(rows, out->valid, out->rows, sizeof *kept, kept), a, &out->present);
}

bool sparse_of(const column *c, arena *a, sparse_column *out) {
    if (!begin(c, out)) return true;
    out->valid = c->valid;
    size_t width = c->codes ? sizeof *c->codes : c->width;
    void *room = arena_padded(a, c->rows, width == 8 ? 8 : 4);
    if (!room) return false;
    if (width != 4 && width != 8) {
        for (size_t i = 0; i < c->rows; i++) ((uint32_t *)room)[i] = (uint32_t)i;
        return take_valid(room, a, out);
    }
    out->present.rows = compact(c->codes ? (void *)c->codes : c->values, c->valid, c->rows, width, room);
    if (c->codes) {
        out->present.codes = room;
    } else {
        out->present.values = room;
    }
    return true;
}

bool sparse_take(const column *c, const uint32_t *rows, size_t count, arena *a, sparse_column *out) {
    static const datatype booleans = {.kind = TYPE_BOOL};
    bool has_nulls = begin(c, out);
    out->rows = count;
    if (!has_nulls) return column_take(&out->present, rows, count, a, &out->present);
    column valid = {.type = &booleans, .rows = c->rows, .width = 1, .values = c->valid};
    if (!column_take(&valid, rows, count, a, &valid)) return false;
    out->valid = valid.values;
    return take_valid(rows, a, out);
}

bool sparse_split(sparse_column *rest, size_t rows, arena *a, sparse_column *out) {
    size_t present = rest->valid ? count_flags(rest->valid, rows) : rows;
    *out = (sparse_column){.rows = rows, .valid = present < rows ? rest->valid : NULL};
    rest->rows -= rows;
    if (rest->valid) rest->valid += rows;
    return column_slice(&rest->present, 0, present, a, &out->present) &&
           column_slice(&rest->present, present, rest->present.rows - present, a, &rest->present);
}
