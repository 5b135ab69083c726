/* text_bits.h: 64 bytes of text as one bit each, for every instruction set.
 *   equal(p, c)      a bit for each of the 64 bytes at p that equals c
 *   within(p, a, z)  the same for those from a to z, which are ASCII
 *   parity(bits)     bit i is the exclusive or of bits 0 to i */
#pragma once

#include "base/cpu.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

/* The top bit of each byte, from a word that has no others. */
ALWAYS_INLINE uint64_t gather_tops(uint64_t tops) { return (tops * UINT64_C(0x0002040810204081)) >> 56; }

ALWAYS_INLINE uint64_t equal_portable(const char *p, char c) {
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; i += 8) {
        uint64_t differs = load_u64(p + i) ^ EACH_BYTE(c);
        uint64_t zeros = ~(((differs & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | differs) & EACH_BYTE(0x80);
        bits |= gather_tops(zeros) << i;
    }
    return bits;
}

ALWAYS_INLINE uint64_t within_portable(const char *p, char low, char high) {
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; i += 8) {
        uint64_t bytes = load_u64(p + i), ascii = bytes & EACH_BYTE(0x7f);
        uint64_t tops = (ascii + EACH_BYTE(0x80 - low)) & ~(ascii + EACH_BYTE(0x7f - high)) & ~bytes & EACH_BYTE(0x80);
        bits |= gather_tops(tops) << i;
    }
    return bits;
}

ALWAYS_INLINE uint64_t parity_portable(uint64_t bits) {
    for (unsigned shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
}

#ifdef __x86_64__
#include <immintrin.h>

TARGET_AVX2 ALWAYS_INLINE uint64_t equal_avx2(const char *p, char c) {
    __m256i wanted = _mm256_set1_epi8(c);
    uint32_t low = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)p), wanted));
    uint32_t high =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(p + 32)), wanted));
    return (uint64_t)high << 32 | low;
}

TARGET_AVX2 ALWAYS_INLINE uint64_t within_avx2(const char *p, char low, char high) {
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; i += 32) {
        __m256i above = _mm256_sub_epi8(_mm256_loadu_si256((const void *)(p + i)), _mm256_set1_epi8(low));
        __m256i capped = _mm256_min_epu8(above, _mm256_set1_epi8((char)(high - low)));
        bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(above, capped)) << i;
    }
    return bits;
}

TARGET_AVX2 ALWAYS_INLINE uint64_t parity_avx2(uint64_t bits) {
    return (uint64_t)_mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)bits), _mm_set1_epi8(-1), 0));
}

TARGET_AVX512 ALWAYS_INLINE uint64_t equal_avx512(const char *p, char c) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(p), _mm512_set1_epi8(c));
}

TARGET_AVX512 ALWAYS_INLINE uint64_t within_avx512(const char *p, char low, char high) {
    __m512i above = _mm512_sub_epi8(_mm512_loadu_si512(p), _mm512_set1_epi8(low));
    return _mm512_cmple_epu8_mask(above, _mm512_set1_epi8((char)(high - low)));
}

TARGET_AVX512 ALWAYS_INLINE uint64_t parity_avx512(uint64_t bits) { return parity_avx2(bits); }
#endif
