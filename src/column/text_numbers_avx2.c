/* Numbers of up to 8 characters, eight at a time, and of up to 16, one to a vector. No branch depends on a value. */
#include "column/text_numbers.h"

#ifdef __x86_64__
#include "base/cpu.h"

#include <immintrin.h>

#define AVX2_INLINE TARGET_AVX2 ALWAYS_INLINE

/* Four cells, each in a word. A comparison gives all ones or zero in each. */
typedef uint64_t words __attribute__((vector_size(32)));
typedef int64_t signed_words __attribute__((vector_size(32)));
typedef int32_t ints __attribute__((vector_size(32)));

/* Unlike the operators, these give zero for a shift of 64 bits or more. */
AVX2_INLINE words shift_up(words w, words bits) { return (words)_mm256_sllv_epi64((__m256i)w, (__m256i)bits); }
AVX2_INLINE words exceeds(words a, words b) { return (words)((signed_words)a > (signed_words)b); }

/* Not zero in each byte that is over 9. */
AVX2_INLINE words non_digits(words w) { return (words)_mm256_subs_epu8((__m256i)w, _mm256_set1_epi8(9)); }

typedef struct {
    __m256i quads; /* eight digits as two numbers of four */
    words negative, sound;
} aligned_digits;

/* Takes out the point and puts the digits where the scale wants them. A minus sign becomes a leading zero. */
AVX2_INLINE aligned_digits align_digits(words w, words bits, number_rules rules, bool scaled) {
    const words zero = {0};
    w ^= EACH_BYTE('0');
    words negative = (words)((w & 0xff) == ('-' ^ '0')), whole_bits = bits, wrong = zero;
    w &= ~(negative & 0xff);
    words text = w;
    if (scaled) {
        words past = shift_up(~zero, bits);
        w &= ~past;
        words points = (words)_mm256_cmpeq_epi8((__m256i)w, _mm256_set1_epi8('.' ^ '0'));
        words before = (points - 1) & ~(points | past);
        whole_bits = (words)_mm256_sad_epu8((__m256i)(before & EACH_BYTE(8)), (__m256i)zero);
        words used_bits = whole_bits + 8 * rules.scale;
        wrong = (words)(bits == whole_bits + 8) | exceeds(bits, used_bits + 8) | exceeds(used_bits, zero + 64);
        w = (w & before) | ((w >> 8) & ~before);
        wrong |= non_digits(w);
        w = shift_up(w, 64 - used_bits);
    } else {
        w = shift_up(w, 64 - bits);
        wrong = non_digits(w);
    }
    if (rules.guessed) {
        words sign_bits = negative & 8;
        wrong |= (words)((text >> sign_bits & 0xff) == 0) & exceeds(whole_bits, sign_bits + 8);
    }
    __m256i pairs = _mm256_maddubs_epi16((__m256i)w, _mm256_set1_epi16(1 << 8 | 10));
    return (aligned_digits){_mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100)), negative, (words)(wrong == 0)};
}

/* The two halves hold cells 0, 1, 4, 5 and 2, 3, 6, 7, which is the order that packing undoes. */
AVX2_INLINE words load_half(const char *base, const uint32_t *starts) {
    return (words){load_u64(base + starts[0]), load_u64(base + starts[1]), load_u64(base + starts[4]),
                   load_u64(base + starts[5])};
}

AVX2_INLINE ints join_halves(words a, words b) { return (ints)_mm256_shuffle_ps((__m256)a, (__m256)b, 0x88); }

AVX2_INLINE ints load_sizes(const uint32_t *starts, const uint32_t *ends) {
    return (ints)_mm256_sub_epi32(_mm256_loadu_si256((const void *)ends), _mm256_loadu_si256((const void *)starts));
}

AVX2_INLINE void store_states(ints sizes, ints done, uint8_t *states) {
    __m256i wide = (__m256i)((ROW_PENDING + done) & (sizes != 0));
    __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(wide), _mm256_extracti128_si256(wide, 1));
    _mm_storel_epi64((void *)states, _mm_packs_epi16(halves, halves));
}

/* Reads cells `i` to `i` + 7, none longer than 8 characters. A negative zero is left pending, as "-" looks like one. */
AVX2_INLINE void read_eight(text_cells cells, size_t i, number_rules rules, bool scaled, void *slots, uint8_t *states) {
    ints sizes = load_sizes(cells.starts + i, cells.ends + i);
    __m256i bits = (__m256i)(sizes << 3), zero = _mm256_setzero_si256();
    aligned_digits a =
        align_digits(load_half(cells.base, cells.starts + i), (words)_mm256_unpacklo_epi32(bits, zero), rules, scaled);
    aligned_digits b = align_digits(load_half(cells.base, cells.starts + i + 2),
                                    (words)_mm256_unpackhi_epi32(bits, zero), rules, scaled);
    ints size = (ints)_mm256_madd_epi16(_mm256_packus_epi32(a.quads, b.quads), _mm256_set1_epi32(1 << 16 | 10000));
    ints negative = join_halves(a.negative, b.negative);
    ints done =
        join_halves(a.sound, b.sound) & ~((size > (int32_t)MIN(rules.limit, INT32_MAX)) | (negative & (size == 0)));
    __m256i numbers = (__m256i)(((size ^ negative) - negative) & done);
    if (rules.small) {
        _mm256_storeu_si256((void *)((int32_t *)slots + i), numbers);
    } else {
        _mm256_storeu_si256((void *)((int64_t *)slots + i), _mm256_cvtepi32_epi64(_mm256_castsi256_si128(numbers)));
        _mm256_storeu_si256((void *)((int64_t *)slots + i + 4),
                            _mm256_cvtepi32_epi64(_mm256_extracti128_si256(numbers, 1)));
    }
    store_states(sizes, done, states + i);
}

/* `pointed` is a constant: whether there may be a point. */
AVX2_INLINE bool read_sixteen(span text, bool pointed, bool guessed, plain_number *n) {
    n->negative = text.data[0] == '-';
    const char *first = text.data + n->negative;
    size_t size = text.size - n->negative;
    bool read = size - 1 < 16;
    size = MIN(size, 16);

    __m128i digits = _mm_xor_si128(_mm_loadu_si128((const void *)first), _mm_set1_epi8('0'));
    uint32_t marks = _bzhi_u32((uint32_t)_mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(0x76))), (uint32_t)size);
    uint32_t points = pointed ? (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(digits, _mm_set1_epi8('.' ^ '0'))) : 0;
    size_t whole = pointed ? _tzcnt_u32(marks | 1u << size) : size, count = size - (whole != size);
    n->places = count - whole;
    read &= (marks == (marks & _blsi_u32(points))) & (size != whole + 1);

    /* Each place takes its digit from before or after the point. A negative index gives zero. */
    __m128i from = _mm_add_epi8(_mm_setr_epi8(-16, -15, -14, -13, -12, -11, -10, -9, -8, -7, -6, -5, -4, -3, -2, -1),
                                _mm_set1_epi8((char)count));
    if (pointed) from = _mm_sub_epi8(from, _mm_cmpgt_epi8(from, _mm_set1_epi8((char)(whole - 1))));
    __m128i pairs = _mm_maddubs_epi16(_mm_shuffle_epi8(digits, from), _mm_set1_epi16(1 << 8 | 10));
    __m128i quads = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
    uint64_t halves =
        (uint64_t)_mm_cvtsi128_si64(_mm_madd_epi16(_mm_packus_epi32(quads, quads), _mm_set1_epi32(1 << 16 | 10000)));
    n->digits = (halves & UINT32_MAX) * 100000000 + (halves >> 32);
    if (guessed) read &= !(((*first == '0') & (whole > 1)) | (n->negative & (n->digits == 0)));
    return read;
}

AVX2_INLINE uint8_t state_of(span text, bool done) { return (uint8_t)((text.size != 0) << !done); }

/* Cells are tried in groups of this many, so that a rare long one slows only its own. */
enum { GROUP = 32, MAX_SHORT_SCALE = 4 };

AVX2_INLINE bool group_is_short(text_cells cells, size_t first) {
    ints any_long = {0};
    for (size_t i = first; i < first + GROUP; i += 8) any_long |= load_sizes(cells.starts + i, cells.ends + i) > 8;
    return _mm256_testz_si256((__m256i)any_long, (__m256i)any_long);
}

AVX2_INLINE void read_exact(text_cells cells, number_rules rules, bool scaled, void *slots, uint8_t *states) {
    for (size_t first = 0; first < cells.count; first += GROUP) {
        size_t end = MIN(first + GROUP, cells.count);
        if (end - first == GROUP && rules.scale <= MAX_SHORT_SCALE && group_is_short(cells, first)) {
            for (size_t i = first; i < end; i += 8) read_eight(cells, i, rules, scaled, slots, states);
            continue;
        }
        for (size_t i = first; i < end; i++) {
            span text = text_cell(&cells, i);
            plain_number n;
            bool read = read_sixteen(text, scaled, rules.guessed, &n);
            states[i] = state_of(text, plain_to_exact(n, read, rules, slots, i));
        }
    }
}

TARGET_AVX2 void text_read_exact_avx2(const text_cells *cells, number_rules rules, void *slots, uint8_t *states) {
    if (rules.small)
        read_exact(*cells, (number_rules){rules.limit, 0, true, rules.guessed}, false, slots, states);
    else if (!rules.scale)
        read_exact(*cells, rules, false, slots, states);
    else
        read_exact(*cells, rules, true, slots, states);
}

TARGET_AVX2 void text_read_doubles_avx2(const text_cells *cells, bool guessed, double *slots, uint8_t *states) {
    const text_cells unaliased = *cells;
    for (size_t i = 0; i < unaliased.count; i++) {
        span text = text_cell(&unaliased, i);
        plain_number n;
        bool read = read_sixteen(text, true, guessed, &n);
        states[i] = state_of(text, plain_to_double(n, read, &slots[i]));
    }
}
#endif
