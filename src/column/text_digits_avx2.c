/* Numbers of any common length, one to a vector, which ends where the digits do. No branch depends on a value. A run
 * goes through four short loops, whose turns overlap far better than those of one long loop would. */
#include "column/text_numbers.h"

#ifdef __x86_64__
#include <immintrin.h>

/* The loads reach REACH bytes back from a cell's end, so a cell that ends sooner in its text is not read. */
enum { REACH = 65, WINDOW = 32, MOST_WIDE_CHARS = 48, MOST_EXPONENT_CHARS = 4 };

/* For each cell of a run. */
typedef struct {
    uint32_t ends[DIGIT_RUN], sizes[DIGIT_RUN];
    uint32_t heads[DIGIT_RUN], tails[DIGIT_RUN];         /* the first and the last four characters */
    uint32_t after_point[DIGIT_RUN], after_e[DIGIT_RUN]; /* characters after the last one, in the cell or before it */
    /* From measure on, the first two describe the digits alone, and so does `after_point`. */
    int32_t exponents[DIGIT_RUN];
    uint64_t sixteens[2][DIGIT_RUN][4]; /* of the last window and the one before; see read_window */
} outlines;

AVX2_INLINE __m256i window_before(const char *end) { return _mm256_loadu_si256((const void *)(end - WINDOW)); }

AVX2_INLINE uint32_t places_of(__m256i window, char c) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(window, _mm256_set1_epi8(c)));
}

AVX2_INLINE void outline(text_cells cells, const digit_run *run, digit_syntax syntax, outlines *restrict o) {
    for (size_t i = 0, count = run->count; i < count; i++) {
        uint32_t start = cells.starts[run->rows[i]], end = cells.ends[run->rows[i]];
        o->heads[i] = load_u32(cells.base + start);
        if (UNLIKELY(end < REACH)) start = end = REACH;
        o->ends[i] = end, o->sizes[i] = end - start;
        __m256i last = window_before(cells.base + end);
        uint64_t points = (uint64_t)places_of(last, '.') << WINDOW;
        if (syntax == DIGITS_WIDE) points |= places_of(window_before(cells.base + end - WINDOW), '.');
        o->after_point[i] = (uint32_t)_lzcnt_u64(points);
        if (syntax != DIGITS_REAL) continue;
        o->after_e[i] = _lzcnt_u32(places_of(_mm256_or_si256(last, _mm256_set1_epi8(0x20)), 'e'));
        o->tails[i] = load_u32(cells.base + end - 4);
    }
}

/* Gives the size of the e-12 that a cell ends with, or 0. */
AVX2_INLINE uint32_t take_exponent(uint32_t tail, uint32_t after_e, uint32_t size, int32_t *exponent, uint32_t *sound) {
    uint32_t present = after_e < MIN(size, MOST_EXPONENT_CHARS + 1), chars = after_e & -present;
    uint32_t first = tail >> (16 - 4 * chars) >> (16 - 4 * chars) & 0xff;
    uint32_t minus = first == '-', count = chars - (minus | (first == '+'));
    uint32_t word = (tail ^ 0x30303030) & ~0U << (16 - 4 * count) << (16 - 4 * count);
    *sound &= (count >= present) & !(((word + 0x76767676) | word) & 0x80808080);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff;
    *exponent = (int32_t)((((word * (1 + (100 << 16))) >> 16) ^ -minus) + minus);
    return chars + present;
}

/* The compiler makes vectors of this loop. */
AVX2_INLINE void measure(size_t cells, digit_syntax syntax, uint32_t guessed, outlines *restrict o) {
    for (size_t i = 0; i < cells; i++) {
        uint32_t negative = (o->heads[i] & 0xff) == '-', size = o->sizes[i] - negative, taken = 0;
        uint32_t sound = size <= (syntax == DIGITS_WIDE ? MOST_WIDE_CHARS : WINDOW);
        int32_t exponent = 0;
        if (syntax == DIGITS_REAL) taken = take_exponent(o->tails[i], o->after_e[i], size, &exponent, &sound);
        size -= taken;
        uint32_t after = o->after_point[i] - taken, pointed = after < size;
        uint32_t count = size - pointed, places = after & -pointed;
        uint32_t leading_zero = ((o->heads[i] >> 8 * negative & 0xff) == '0') & (count - places > 1);
        sound &= (count != 0) & (after != 0) & !(guessed & leading_zero);
        o->ends[i] -= taken, o->sizes[i] = count, o->after_point[i] = after;
        o->exponents[i] = sound ? exponent - (int32_t)places : UNREAD;
    }
}

/* Reads the `count` digits before `end`, as far as they are in a window that leaves out the last `skip`. A point stands
 * before the last `after_point`. Each half of `out` gets the value of 16 digits, and then what is not zero if any of
 * them is no digit. */
AVX2_INLINE void read_window(const char *end, char skip, const void *count, const void *after_point, uint64_t *out) {
    const __m256i from_end =
        _mm256_add_epi8(_mm256_setr_epi8(31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12,
                                         11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0),
                        _mm256_set1_epi8(skip));
    __m256i chars = _mm256_blendv_epi8(window_before(end - skip - 1), window_before(end - skip),
                                       _mm256_cmpgt_epi8(_mm256_set1_epi8(*(const char *)after_point), from_end));
    __m256i digits = _mm256_and_si256(_mm256_xor_si256(chars, _mm256_set1_epi8('0')),
                                      _mm256_cmpgt_epi8(_mm256_set1_epi8(*(const char *)count), from_end));
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    __m256i quads = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    __m256i eights = _mm256_madd_epi16(_mm256_packus_epi32(quads, quads), _mm256_set1_epi32(1 << 16 | 10000));
    __m256i sixteens =
        _mm256_add_epi64(_mm256_mul_epu32(eights, _mm256_set1_epi64x(100000000)), _mm256_srli_epi64(eights, 32));
    __m256i strays = _mm256_subs_epu8(digits, _mm256_set1_epi8(9));
    strays = _mm256_or_si256(strays, _mm256_slli_si256(strays, 8));
    _mm256_storeu_si256((void *)out, _mm256_blend_epi32(sixteens, strays, 0xcc));
}

AVX2_INLINE bool combine(const outlines *o, bool long_windows, bool wide, bool guessed, digit_run *restrict run) {
    const uint64_t unit = powers_of_ten[16];
    bool all = true;
    for (size_t i = 0, count = run->count; i < count; i++) {
        const uint64_t *last = o->sixteens[0][i], *first = o->sixteens[1][i];
        uint64_t wrong = last[1] | last[3];
        uint128 digits = last[0];
        if (long_windows) {
            wrong |= first[3] | (first[2] >= powers_of_ten[TYPE_MAX_PRECISION - WINDOW]);
            digits += (uint128)first[2] * unit;
        }
        digits = digits * unit + last[2];
        if (wide)
            run->highs[i] = (uint64_t)(digits >> 64);
        else
            wrong |= last[0] >= 1000;
        uint32_t negative = (char)o->heads[i] == '-';
        if (guessed) wrong |= negative & !digits;
        run->numbers[i] = (real_digits){(uint64_t)digits, wrong ? UNREAD : o->exponents[i], negative};
        all &= run->numbers[i].exponent != UNREAD;
    }
    return all;
}

AVX2_INLINE bool read_run(text_cells cells, digit_syntax syntax, bool guessed, digit_run *run) {
    outlines o;
    size_t count = run->count;
    outline(cells, run, syntax, &o);
    measure(count, syntax, guessed, &o);
    uint32_t longest = 0;
    for (size_t i = 0; syntax == DIGITS_WIDE && i < count; i++) longest = MAX(longest, o.sizes[i]);
    for (size_t i = 0; i < count; i++)
        read_window(cells.base + o.ends[i], 0, &o.sizes[i], &o.after_point[i], o.sixteens[0][i]);
    if (longest <= WINDOW) return combine(&o, false, syntax == DIGITS_WIDE, guessed, run);
    for (size_t i = 0; i < count; i++)
        read_window(cells.base + o.ends[i], WINDOW, &o.sizes[i], &o.after_point[i], o.sixteens[1][i]);
    return combine(&o, true, true, guessed, run);
}

TARGET_AVX2 bool text_read_digits_avx2(const text_cells *cells, digit_syntax syntax, bool guessed, digit_run *run) {
    return syntax == DIGITS_REAL   ? read_run(*cells, DIGITS_REAL, guessed, run)
           : syntax == DIGITS_WIDE ? read_run(*cells, DIGITS_WIDE, guessed, run)
                                   : read_run(*cells, DIGITS_NARROW, guessed, run);
}
#endif
