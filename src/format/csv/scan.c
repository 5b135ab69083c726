#include "format/csv/scan.h"

#include "column/text_bits.h"

/* What one stride hands to the next. */
typedef struct {
    uint64_t inside;                        /* all ones inside quotes, else zero */
    uint64_t after_separator, after_closer; /* 1 where the last byte was one */
    uint64_t delimiter_ends;                /* of long delimiters that began in the last stride */
    size_t delimiter_free;                  /* the offset after the last long delimiter */
} lexer;

typedef struct {
    uint64_t separators, line_ends; /* outside quotes */
    uint64_t quotes;                /* that open or close */
    csv_quote_marks marks;
} stride;

ALWAYS_INLINE size_t count_bits(uint64_t bits) { return (size_t)__builtin_popcountll(bits); }

/* The bytes of a stride that are text. */
ALWAYS_INLINE uint64_t live_bytes(span text, size_t at, bool inner) {
    return inner || text.size - at == CSV_STRIDE ? UINT64_MAX : (UINT64_C(1) << (text.size - at)) - 1;
}

/* The offset after the highest set bit of the stride, if it has one. */
ALWAYS_INLINE size_t after_last(uint64_t bits, size_t at, size_t otherwise) {
    size_t after = at + CSV_STRIDE - (size_t)__builtin_clzll(bits | 1);
    return bits ? after : otherwise;
}

ALWAYS_INLINE bool wants_more(const csv_index *index, span text, size_t at) {
    return at < text.size && index->lines < index->line_goal && index->separator_count <= index->separator_limit &&
           (at < index->byte_goal || !index->lines);
}

/* Records all but the separators, which it returns. */
ALWAYS_INLINE uint64_t note_stride(csv_index *index, size_t at, stride s) {
    index->lines += count_bits(s.line_ends);
    index->marks[at / CSV_STRIDE] = s.marks;
    index->any_quoted |= s.quotes, index->any_doubled |= s.marks.doubled, index->any_stray |= s.marks.stray;
    return s.separators;
}

/* Keeps those of the candidate `starts` where a whole delimiter begins, leftmost first, and returns the last bytes. */
ALWAYS_INLINE uint64_t match_long_delimiters(lexer *x, const csv_dialect *d, span text, size_t at, uint64_t *starts) {
    uint64_t matched = 0;
    for (uint64_t left = *starts; left; left &= left - 1) {
        size_t from = at + (size_t)__builtin_ctzll(left), same = 1;
        if (from < x->delimiter_free || from + d->delimiter_size > text.size) continue;
        while (same < d->delimiter_size && text.data[from + same] == d->delimiter[same]) same++;
        if (same < d->delimiter_size) continue;
        matched |= left & -left;
        x->delimiter_free = from + same;
    }
    uint64_t ends = matched << (d->delimiter_size - 1) | x->delimiter_ends;
    x->delimiter_ends = matched >> (CSV_STRIDE + 1 - d->delimiter_size);
    *starts = matched;
    return ends;
}

ALWAYS_INLINE void list_portable(uint32_t *to, uint64_t bits, uint32_t base) {
    for (; bits; bits &= bits - 1) *to++ = base + (uint32_t)__builtin_ctzll(bits);
}

ALWAYS_INLINE void squeeze_portable(char *to, const char *p, uint64_t keep) {
    if (keep == UINT64_MAX) {
        memcpy(to, p, CSV_STRIDE);
        return;
    }
    for (size_t i = 0; i < CSV_STRIDE; i++) *to = p[i], to += keep >> i & 1;
}

#define LEVEL(name) name##_portable
#define TARGET
#include "format/csv/scan_template.h"

#ifdef __x86_64__
/* Groups of a fixed size keep the branch predictable. */
TARGET_AVX2 ALWAYS_INLINE void list_avx2(uint32_t *to, uint64_t bits, uint32_t base) {
    do {
        for (size_t i = 0; i < 10; i++, bits = _blsr_u64(bits)) {
            uint32_t position = base + (uint32_t)_tzcnt_u64(bits);
            __asm__("" : "+r"(position)); /* packing these into a vector costs more than storing them one by one */
            *to++ = position;
        }
    } while (bits);
}

TARGET_AVX2 ALWAYS_INLINE void squeeze_avx2(char *to, const char *p, uint64_t keep) {
    if (keep == UINT64_MAX) {
        memcpy(to, p, CSV_STRIDE);
        return;
    }
    for (size_t i = 0; i < CSV_STRIDE; i += 8, keep >>= 8) {
        uint64_t kept = _pext_u64(load_u64(p + i), _pdep_u64(keep, EACH_BYTE(1)) * 0xff);
        memcpy(to, &kept, sizeof kept);
        to += count_bits(keep & 0xff);
    }
}

#define LEVEL(name) name##_avx2
#define TARGET TARGET_AVX2
#include "format/csv/scan_template.h"

TARGET_AVX512 ALWAYS_INLINE void list_avx512(uint32_t *to, uint64_t bits, uint32_t base) {
    const __m512i counting =
        _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
                         0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
    __m512i places = _mm512_mask_compress_epi8(counting, bits, counting), bases = _mm512_set1_epi32((int)base);
    for (size_t done = 0;; places = _mm512_alignr_epi32(places, places, 4)) {
        _mm512_storeu_si512(to + done, _mm512_add_epi32(_mm512_cvtepu8_epi32(_mm512_castsi512_si128(places)), bases));
        if (LIKELY((done += 16) >= count_bits(bits))) break;
    }
}

TARGET_AVX512 ALWAYS_INLINE void squeeze_avx512(char *to, const char *p, uint64_t keep) {
    __m512i bytes = _mm512_loadu_si512(p);
    _mm512_storeu_si512(to, _mm512_mask_compress_epi8(bytes, keep, bytes));
}

#define LEVEL(name) name##_avx512
#define TARGET TARGET_AVX512
#include "format/csv/scan_template.h"
#endif

#define BEST(name) CPU_PICK(name##_portable, name##_avx2, name##_avx512)

csv_survey csv_scan_survey(const csv_dialect *d, span text) {
    return text.size ? BEST(survey)(d, text) : (csv_survey){0};
}

size_t csv_scan_last_record_end(const csv_dialect *d, span text, bool inside_quotes) {
    return text.size ? BEST(last_record_end)(d, text, inside_quotes) : 0;
}

void csv_scan_index(const csv_dialect *d, span text, csv_index *index) { BEST(index)(d, text, index); }

void csv_scan_undouble(span text, const csv_quote_marks *marks, char *to, uint32_t *dropped) {
    BEST(undouble)(text, marks, to, dropped);
}
