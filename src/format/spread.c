/* No loop here branches on a row, so each reads one value past the last, in the padding. */
#include "format/spread.h"

#include "base/cpu.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

ALWAYS_INLINE void spread_words(char *out, const char *from, size_t width, const uint8_t *valid, size_t rows) {
    size_t word = MIN(width, 8);
    for (size_t i = 0; i < rows; from += valid[i++] * width) {
        for (size_t at = 0; at < width; at += word) {
            uint64_t v = load_u64(from + at) & -(uint64_t)valid[i];
            memcpy(out + i * width + at, &v, word);
        }
    }
}

static void spread_portable(char *out, const char *from, size_t width, const uint8_t *valid, size_t rows) {
    switch (width) {
    case 1: spread_words(out, from, 1, valid, rows); break;
    case 4: spread_words(out, from, 4, valid, rows); break;
    case 8: spread_words(out, from, 8, valid, rows); break;
    case 16: spread_words(out, from, 16, valid, rows); break;
    default:
        memset(out, 0, rows * width);
        for (size_t i = 0; i < rows; from += valid[i++] * width) memcpy(out + i * width, from, valid[i] * width);
    }
}

#ifdef __x86_64__
TARGET_AVX512 static void spread_avx512(char *out, const char *from, size_t width, const uint8_t *valid, size_t rows) {
    size_t i = 0;
    for (; width == 4 && i + 16 <= rows; i += 16) {
        __mmask16 present = _mm_test_epi8_mask(_mm_loadu_si128((const void *)(valid + i)), _mm_set1_epi8(1));
        _mm512_storeu_si512(out + 4 * i, _mm512_maskz_expand_epi32(present, _mm512_loadu_si512(from)));
        from += 4 * __builtin_popcount(present);
    }
    for (; width == 8 && i + 8 <= rows; i += 8) {
        __mmask8 present = (__mmask8)_mm_test_epi8_mask(_mm_loadl_epi64((const void *)(valid + i)), _mm_set1_epi8(1));
        _mm512_storeu_si512(out + 8 * i, _mm512_maskz_expand_epi64(present, _mm512_loadu_si512(from)));
        from += 8 * __builtin_popcount(present);
    }
    spread_portable(out + i * width, from, width, valid + i, rows - i);
}
#endif

static void *spread_fixed(const void *from, size_t width, const uint8_t *valid, size_t rows, arena *a) {
    char *out = arena_padded(a, rows, width);
    if (out) CPU_PICK(spread_portable, spread_portable, spread_avx512)(out, from, width, valid, rows);
    return out;
}

static uint32_t *spread_offsets(const uint32_t *from, const uint8_t *valid, size_t rows, arena *a) {
    uint32_t *out = arena_padded(a, rows + 1, sizeof *out);
    if (!out) return NULL;
    out[0] = *from;
    for (size_t i = 0; i < rows; i++) out[i + 1] = *(from += valid[i]);
    return out;
}

bool spread_column(column *c, uint8_t *valid, size_t rows, arena *a) {
    c->rows = rows;
    if (!(c->valid = c->valid ? spread_fixed(c->valid, 1, valid, rows, a) : valid)) return false;
    if (c->codes) return (c->codes = spread_fixed(c->codes, sizeof *c->codes, valid, rows, a));
    if (c->offsets) return (c->offsets = spread_offsets(c->offsets, valid, rows, a));
    if (c->width) return (c->values = spread_fixed(c->values, c->width, valid, rows, a));
    for (size_t i = 0; i < c->type->children.count; i++)
        if (!spread_column(&c->children[i], valid, rows, a)) return false;
    return true;
}

bool spread_with_faults(column *c, uint8_t *valid, size_t rows, fault_list *faults, size_t first) {
    if (c->rows == rows) return true;
    if (first < faults->count) {
        uint32_t *places = arena_padded(faults->arena, c->rows, sizeof *places), *next = places;
        if (!places) return false;
        for (size_t i = 0; i < rows; next += valid[i++]) *next = (uint32_t)i;
        for (size_t i = first; i < faults->count; i++) faults->items[i].row = places[faults->items[i].row];
    }
    return spread_column(c, valid, rows, faults->arena);
}

void spread_adopt_entries(const column *c, fault_list *faults, size_t first) {
    const column *keys = c->children;
    for (size_t i = 0; c->type->kind == TYPE_MAP && keys->valid && i < keys->rows; i++)
        if (!keys->valid[i]) fault_add(faults, (fault){.row = (uint32_t)i, .reason = "a map has a NULL key"});
    fault_lift(c->offsets, c->rows, faults, first);
}
