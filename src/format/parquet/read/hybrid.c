#include "format/parquet/read/hybrid.h"

#include "base/cpu.h"
#include "format/varint.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* A number this wide lies within four bytes, whichever bit it starts at. */
enum { MAX_LANE_WIDTH = 25 };

/* Some writers cut the last packed run short, so only the numbers that are there count. */
ALWAYS_INLINE bool next_run(hybrid *h) {
    uint64_t head;
    if (UNLIKELY(!varint_take(&h->at, h->end, &head) || head > UINT32_MAX)) return false;
    size_t available = (size_t)(h->end - h->at);
    h->bit = 0;
    if (head & 1 && h->width) {
        size_t bytes = (head >> 1) * h->width;
        h->left = LIKELY(bytes <= available) ? (head >> 1) * 8 : available * 8 / h->width;
        h->packed = h->at;
        h->at += MIN(bytes, available);
        return true;
    }
    size_t bytes = (h->width + 7) / 8;
    h->left = (head >> 1) * (head & 1 ? 8 : 1);
    h->packed = NULL;
    h->value = (uint32_t)(load_u32(h->at) & ((UINT64_C(1) << 8 * bytes) - 1));
    h->at += MIN(bytes, available);
    return bytes <= available;
}

ALWAYS_INLINE uint64_t bits_at(const uint8_t *packed, size_t bit) { return load_u64(packed + bit / 8) >> bit % 8; }

ALWAYS_INLINE void unpack_codes_portable(const hybrid *h, uint32_t *out, size_t count) {
    uint64_t mask = (UINT64_C(1) << h->width) - 1;
    for (size_t i = 0; i < count; i++) out[i] = (uint32_t)(bits_at(h->packed, h->bit + i * h->width) & mask);
}

ALWAYS_INLINE void unpack_flags_portable(const hybrid *h, uint8_t *out, size_t count) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (size_t i = 0; i < count; i += 8) {
        uint64_t own_bit = (bits_at(h->packed, h->bit + i) & 255) * ones & UINT64_C(0x8040201008040201);
        uint64_t flags = (own_bit + 127 * ones) >> 7 & ones;
        memcpy(out + i, &flags, sizeof flags);
    }
}

/* The loop over runs, for any way of unpacking them. It works on a copy, which stores cannot alias. */
ALWAYS_INLINE bool read_codes(hybrid *state, uint32_t *out, size_t count,
                              void (*unpack)(const hybrid *, uint32_t *, size_t)) {
    hybrid h = *state;
    for (size_t n; count; out += n, count -= n) {
        if (!h.left && !next_run(&h)) return false;
        n = MIN(count, h.left);
        if (!h.packed) {
            for (size_t i = 0; i < n; i += 16)
                for (size_t lane = 0; lane < 16; lane++) out[i + lane] = h.value;
        } else if (h.width <= MAX_LANE_WIDTH) {
            unpack(&h, out, n);
        } else {
            unpack_codes_portable(&h, out, n);
        }
        h.left -= n, h.bit += n * h.width;
    }
    *state = h;
    return true;
}

ALWAYS_INLINE bool read_bytes(hybrid *state, uint8_t *out, size_t count,
                              void (*unpack_flags)(const hybrid *, uint8_t *, size_t)) {
    hybrid h = *state;
    for (size_t n; count; out += n, count -= n) {
        if (!h.left && !next_run(&h)) return false;
        n = MIN(count, h.left);
        if (!h.packed) {
            if (UNLIKELY(h.value >> h.width)) return false;
            memset(out, (int)h.value, PADDING);
            if (n > PADDING) memset(out, (int)h.value, n);
        } else if (h.width == 1) {
            unpack_flags(&h, out, n);
        } else {
            for (size_t i = 0; i < n; i++) out[i] = bits_at(h.packed, h.bit + i * h.width) & ((1u << h.width) - 1);
        }
        h.left -= n, h.bit += n * h.width;
    }
    *state = h;
    return true;
}

static bool codes_portable(hybrid *h, uint32_t *out, size_t n) { return read_codes(h, out, n, unpack_codes_portable); }
static bool bytes_portable(hybrid *h, uint8_t *out, size_t n) { return read_bytes(h, out, n, unpack_flags_portable); }

#ifdef __x86_64__
/* Eight numbers take a whole number of bytes, so one shuffle and one set of shifts serve the whole run. The shuffle
 * brings each lane the four bytes in which its number starts. */
TARGET_AVX2 ALWAYS_INLINE void unpack_codes_avx2(const hybrid *h, uint32_t *out, size_t count) {
    int width = (int)h->width, low_start = (int)(h->bit % 8), high_start = low_start + 4 * width;
    __m256i starts = _mm256_set_m128i(_mm_set1_epi32(high_start % 8), _mm_set1_epi32(low_start));
    __m256i steps = _mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3), _mm256_set1_epi32(width));
    __m256i bits = _mm256_add_epi32(starts, steps);
    __m256i first = _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101));
    __m256i shuffle = _mm256_add_epi32(first, _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7)), mask = _mm256_set1_epi32((1 << width) - 1);
    const uint8_t *from = h->packed + h->bit / 8;
    for (size_t i = 0; i < count; i += 8, from += width) {
        __m256i raw = _mm256_loadu2_m128i((const void *)(from + high_start / 8), (const void *)from);
        __m256i lanes = _mm256_srlv_epi32(_mm256_shuffle_epi8(raw, shuffle), shifts);
        _mm256_storeu_si256((void *)(out + i), _mm256_and_si256(lanes, mask));
    }
}

TARGET_AVX512 ALWAYS_INLINE void unpack_codes_avx512(const hybrid *h, uint32_t *out, size_t count) {
    int width = (int)h->width;
    __m512i lane = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m512i steps = _mm512_mullo_epi16(lane, _mm512_set1_epi32(width));
    __m512i bits = _mm512_add_epi32(_mm512_set1_epi32((int)(h->bit % 8)), steps);
    __m512i first = _mm512_mullo_epi32(_mm512_srli_epi32(bits, 3), _mm512_set1_epi32(0x01010101));
    __m512i shuffle = _mm512_add_epi32(first, _mm512_set1_epi32(0x03020100));
    __m512i shifts = _mm512_and_si512(bits, _mm512_set1_epi32(7)), mask = _mm512_set1_epi32((1 << width) - 1);
    const uint8_t *from = h->packed + h->bit / 8;
    for (size_t i = 0; i < count; i += 16, from += 2 * width) {
        __m512i lanes = _mm512_srlv_epi32(_mm512_permutexvar_epi8(shuffle, _mm512_loadu_si512(from)), shifts);
        _mm512_storeu_si512(out + i, _mm512_and_si512(lanes, mask));
    }
}

TARGET_AVX512 ALWAYS_INLINE void unpack_flags_avx512(const hybrid *h, uint8_t *out, size_t count) {
    for (size_t i = 0; i < count; i += 56)
        _mm512_storeu_si512(out + i, _mm512_maskz_set1_epi8(bits_at(h->packed, h->bit + i), 1));
}

TARGET_AVX2 static bool codes_avx2(hybrid *h, uint32_t *out, size_t n) {
    return read_codes(h, out, n, unpack_codes_avx2);
}

TARGET_AVX512 static bool codes_avx512(hybrid *h, uint32_t *out, size_t n) {
    return read_codes(h, out, n, unpack_codes_avx512);
}

TARGET_AVX512 static bool bytes_avx512(hybrid *h, uint8_t *out, size_t n) {
    return read_bytes(h, out, n, unpack_flags_avx512);
}
#endif

bool hybrid_read_codes(hybrid *h, uint32_t *out, size_t count) {
    return CPU_PICK(codes_portable, codes_avx2, codes_avx512)(h, out, count);
}

bool hybrid_read_bytes(hybrid *h, uint8_t *out, size_t count) {
    return CPU_PICK(bytes_portable, bytes_portable, bytes_avx512)(h, out, count);
}
