#include "format/json/cut.h"

#include "column/text_bits.h"

enum { STRIDE = 64 };

typedef struct {
    uint64_t quotes, backslashes, openers, closers;
} marks;

/* Takes out the quotes that a backslash escapes. `escaped` is whether the stride's first byte is, and then the next's.
 */
ALWAYS_INLINE uint64_t true_quotes(marks m, size_t size, bool *escaped) {
    uint64_t covered = *escaped;
    *escaped = false;
    for (uint64_t left = m.backslashes & ~covered; UNLIKELY(left);) {
        uint64_t first = left & -left;
        covered |= first << 1;
        *escaped = first >> (size - 1);
        left &= ~(first | first << 1);
    }
    return m.quotes & ~covered;
}

ALWAYS_INLINE void follow_brackets(json_outline *o, size_t start, uint64_t brackets, uint64_t openers, size_t at) {
    for (; brackets; brackets &= brackets - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(brackets);
        bool opens = openers >> bit & 1;
        o->change[start] += 2 * (int64_t)opens - 1;
        bool lowest = !opens & (o->change[start] <= o->lowest[start]);
        o->lowest[start] = lowest ? o->change[start] : o->lowest[start];
        o->cut[start] = lowest ? at + bit + 1 : o->cut[start];
    }
}

#define DEFINE_OUTLINE(level, TARGET)                                                                                  \
    TARGET static json_outline outline_##level(span part, bool escaped) {                                              \
        json_outline o = {.lowest = {INT64_MAX, INT64_MAX}};                                                           \
        uint64_t inside = 0;                                                                                           \
        for (size_t at = 0; at < part.size; at += STRIDE) {                                                            \
            const char *p = part.data + at;                                                                            \
            size_t size = MIN(part.size - at, STRIDE);                                                                 \
            uint64_t live = UINT64_MAX >> (STRIDE - size);                                                             \
            marks m = {equal_##level(p, '"') & live, equal_##level(p, '\\') & live,                                    \
                       (equal_##level(p, '{') | equal_##level(p, '[')) & live,                                         \
                       (equal_##level(p, '}') | equal_##level(p, ']')) & live};                                        \
            inside = parity_##level(true_quotes(m, size, &escaped)) ^ -(inside >> 63);                                 \
            follow_brackets(&o, 0, (m.openers | m.closers) & ~inside, m.openers, at);                                  \
            follow_brackets(&o, 1, (m.openers | m.closers) & inside, m.openers, at);                                   \
        }                                                                                                              \
        o.flips_string = inside >> 63, o.ends_escaped = escaped;                                                       \
        return o;                                                                                                      \
    }

DEFINE_OUTLINE(portable, )
#ifdef __x86_64__
DEFINE_OUTLINE(avx2, TARGET_AVX2)
DEFINE_OUTLINE(avx512, TARGET_AVX512)
#endif

json_outline json_outline_part(span part, bool escaped) {
    return CPU_PICK(outline_portable, outline_avx2, outline_avx512)(part, escaped);
}

json_cut_state json_cut_start(json_framing framing) {
    return (json_cut_state){
        .framing = framing, .depth = framing == RECORDS_WRAPPED, .in_array = framing == RECORDS_WRAPPED};
}

size_t json_cut_part(json_cut_state *s, span part, json_outline o) {
    if (s->escaped) o = json_outline_part(part, true);
    size_t start = s->in_string, cut = o.cut[start];
    int64_t lowest = cut ? s->depth + o.lowest[start] : INT64_MAX;
    s->depth += o.change[start];
    s->in_string ^= o.flips_string, s->escaped = o.ends_escaped;
    s->closed |= s->framing == RECORDS_WRAPPED && lowest < 1;
    if (s->closed || lowest > (s->framing >= RECORDS_IN_ARRAYS)) return 0;
    s->in_array = lowest == 1;
    return cut;
}
