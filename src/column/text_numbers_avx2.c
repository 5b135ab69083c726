/* Short numbers, eight at a time: those that are one word, or that split into two. No branch depends on a single
 * value. */
#include "column/text_numbers.h"

#ifdef __x86_64__
#include <immintrin.h>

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

typedef struct {
    ints size, negative, sound;
} eight_numbers;

/* A part longer than 8 characters is not sound if `scaled`, and must not be given otherwise. */
AVX2_INLINE eight_numbers read_parts(const char *base, const uint32_t *starts, ints sizes, number_rules rules,
                                     bool scaled) {
    __m256i bits = (__m256i)(sizes << 3), zero = _mm256_setzero_si256();
    aligned_digits a = align_digits(load_half(base, starts), (words)_mm256_unpacklo_epi32(bits, zero), rules, scaled);
    aligned_digits b =
        align_digits(load_half(base, starts + 2), (words)_mm256_unpackhi_epi32(bits, zero), rules, scaled);
    ints size = (ints)_mm256_madd_epi16(_mm256_packus_epi32(a.quads, b.quads), _mm256_set1_epi32(1 << 16 | 10000));
    return (eight_numbers){size, join_halves(a.negative, b.negative), join_halves(a.sound, b.sound)};
}

AVX2_INLINE words widen_half(ints v, int half) {
    return (words)_mm256_cvtepi32_epi64(half ? _mm256_extracti128_si256((__m256i)v, 1)
                                             : _mm256_castsi256_si128((__m256i)v));
}

/* Reads cells `i` to `i` + 7, none longer than 8 characters. A negative zero is left pending, as "-" looks like one. */
AVX2_INLINE void read_eight(text_cells cells, size_t i, number_rules rules, bool scaled, void *slots, uint8_t *states) {
    ints sizes = load_sizes(cells.starts + i, cells.ends + i);
    eight_numbers n = read_parts(cells.base, cells.starts + i, sizes, rules, scaled);
    ints done = n.sound & ~((n.size > (int32_t)MIN(rules.limit, INT32_MAX)) | (n.negative & (n.size == 0)));
    ints numbers = ((n.size ^ n.negative) - n.negative) & done;
    if (rules.small) {
        _mm256_storeu_si256((void *)((int32_t *)slots + i), (__m256i)numbers);
    } else {
        _mm256_storeu_si256((void *)((int64_t *)slots + i), (__m256i)widen_half(numbers, 0));
        _mm256_storeu_si256((void *)((int64_t *)slots + i + 4), (__m256i)widen_half(numbers, 1));
    }
    store_states(sizes, done, states + i);
}

/* The characters before the first point of a word, or 8. */
AVX2_INLINE words before_point(words w) {
    words points = (words)_mm256_cmpeq_epi8((__m256i)w, _mm256_set1_epi8('.'));
    return (words)_mm256_sad_epu8((__m256i)((points - 1) & ~points & EACH_BYTE(1)), _mm256_setzero_si256());
}

/* A number is its head times one power of ten plus its tail times another. An integer's tail is its last 8 digits, if
 * it has more. A decimal's is its point and up to 7 places. */
typedef struct {
    uint64_t head_unit, tail_unit, tail_places;
    int32_t head_bound; /* any head under this keeps the number within its limit */
} split_rules;

enum { MAX_SPLIT_SCALE = 18 };

static split_rules split_rules_for(number_rules rules) {
    if (rules.scale > MAX_SPLIT_SCALE) return (split_rules){0};
    uint64_t places = MIN(rules.scale, 7), head_unit = powers_of_ten[rules.scale ? rules.scale : 8];
    return (split_rules){head_unit, powers_of_ten[rules.scale - places], places,
                         (int32_t)MIN((rules.limit + 1) / head_unit, INT32_MAX)};
}

typedef struct {
    ints head, tail, negative; /* the first two are zero in a number that is not done */
} eight_splits;

/* Reads cells `i` to `i` + 7, and writes their states. */
AVX2_INLINE eight_splits split_eight(text_cells cells, size_t i, number_rules rules, split_rules split, bool scaled,
                                     uint8_t *states) {
    const uint32_t *starts = cells.starts + i;
    ints sizes = load_sizes(starts, cells.ends + i), head_sizes = sizes - (8 & (sizes > 8));
    if (scaled) {
        ints found =
            join_halves(before_point(load_half(cells.base, starts)), before_point(load_half(cells.base, starts + 2)));
        head_sizes = (ints)_mm256_min_epi32((__m256i)found, (__m256i)sizes);
    }
    uint32_t tail_starts[8];
    _mm256_storeu_si256((void *)tail_starts,
                        _mm256_add_epi32(_mm256_loadu_si256((const void *)starts), (__m256i)head_sizes));
    ints has_tail = sizes > head_sizes;
    eight_numbers head = read_parts(cells.base, starts, head_sizes, rules, false);
    eight_numbers tail =
        read_parts(cells.base, tail_starts, sizes - head_sizes, (number_rules){.scale = split.tail_places}, scaled);

    ints wrong = ~(head.sound & tail.sound) | (tail.negative & has_tail) | (sizes > 16) |
                 (head.negative & ((head.size | tail.size) == 0));
    if (scaled) {
        wrong |= has_tail & (head_sizes == 8); /* the point was not seen, so there may be none */
    } else {
        wrong |= has_tail & (head.size == 0); /* a leading zero */
        tail.size |= head.size & ~has_tail;
        head.size &= has_tail;
    }
    wrong |= head.size >= split.head_bound;
    store_states(sizes, ~wrong, states + i);
    return (eight_splits){head.size & ~wrong, tail.size & ~wrong, head.negative & ~wrong};
}

AVX2_INLINE void store_splits(eight_splits n, split_rules split, bool small, void *slots, size_t i) {
    if (small) {
        ints size = n.head * (int32_t)split.head_unit + n.tail;
        _mm256_storeu_si256((void *)((int32_t *)slots + i), (__m256i)((size ^ n.negative) - n.negative));
        return;
    }
    for (int half = 0; half < 2; half++) {
        words size = widen_half(n.head, half) * split.head_unit + widen_half(n.tail, half) * split.tail_unit;
        words negative = widen_half(n.negative, half);
        _mm256_storeu_si256((void *)((int64_t *)slots + i + 4 * half), (__m256i)((size ^ negative) - negative));
    }
}

/* Cells are tried in groups of this many, so that a rare long one slows only its own. */
enum { GROUP = 32, MAX_SHORT_SCALE = 4 };

/* The last eight cells overlap those before. */
AVX2_INLINE size_t eight_from(text_cells cells, size_t i) { return MIN(i, cells.count - SHORT_GROUP); }

AVX2_INLINE bool group_is_short(text_cells cells, size_t first) {
    ints any_long = {0};
    for (size_t i = first; i < first + GROUP; i += 8)
        any_long |= load_sizes(cells.starts + eight_from(cells, i), cells.ends + eight_from(cells, i)) > 8;
    return _mm256_testz_si256((__m256i)any_long, (__m256i)any_long);
}

AVX2_INLINE bool most_are_pending(const uint8_t *states) {
    return __builtin_popcountll(load_u64(states) & EACH_BYTE(ROW_PENDING)) > SHORT_GROUP * 3 / 4;
}

AVX2_INLINE bool read_exact(text_cells cells, number_rules rules, bool scaled, void *slots, uint8_t *states) {
    split_rules split = split_rules_for(rules);
    for (size_t first = 0; first < cells.count; first += GROUP) {
        size_t end = MIN(first + GROUP, cells.count);
        if (rules.scale <= MAX_SHORT_SCALE && group_is_short(cells, first)) {
            for (size_t i = first; i < end; i += 8)
                read_eight(cells, eight_from(cells, i), rules, scaled, slots, states);
            continue;
        }
        for (size_t i = first; i < end; i += 8) {
            size_t at = eight_from(cells, i);
            store_splits(split_eight(cells, at, rules, split, scaled, states), split, rules.small, slots, at);
            if (!i && most_are_pending(states)) return false;
        }
    }
    return true;
}

TARGET_AVX2 bool text_read_exact_avx2(const text_cells *cells, number_rules rules, void *slots, uint8_t *states) {
    if (rules.small)
        return read_exact(*cells, (number_rules){rules.limit, 0, true, rules.guessed}, false, slots, states);
    if (!rules.scale)
        return read_exact(*cells, (number_rules){rules.limit, 0, false, rules.guessed}, false, slots, states);
    return read_exact(*cells, (number_rules){rules.limit, rules.scale, false, rules.guessed}, true, slots, states);
}

AVX2_INLINE __m256d half_as_doubles(ints v, int half) {
    return _mm256_cvtepi32_pd(half ? _mm256_extracti128_si256((__m256i)v, 1) : _mm256_castsi256_si128((__m256i)v));
}

/* As a decimal of seven places, a number has at most 15 digits. Those and their power of ten are exact as doubles, so
 * one division rounds correctly. */
TARGET_AVX2 bool text_read_doubles_avx2(const text_cells *cells, bool guessed, double *slots, uint8_t *states) {
    const text_cells unaliased = *cells;
    const split_rules split = {.tail_places = 7, .head_bound = INT32_MAX};
    const __m256d unit = _mm256_set1_pd(1e7);
    for (size_t i = 0; i < unaliased.count; i += 8) {
        size_t at = eight_from(unaliased, i);
        eight_splits n = split_eight(unaliased, at, (number_rules){.guessed = guessed}, split, true, states);
        for (int half = 0; half < 2; half++) {
            __m256d size = _mm256_fmadd_pd(half_as_doubles(n.head, half), unit, half_as_doubles(n.tail, half)) / unit;
            _mm256_storeu_pd(slots + at + 4 * half, (__m256d)((words)size | widen_half(n.negative, half) << 63));
        }
        if (!i && most_are_pending(states)) return false;
    }
    return true;
}
#endif
