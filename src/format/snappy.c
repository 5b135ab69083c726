/* A block is its size, then elements: literals, and copies of earlier output. An element's first byte is its tag, with
 * the kind in the low two bits.
 *
 * Columns of numbers and ids make elements of a few bytes each, in no order that a processor could predict. So the
 * fast loop treats both kinds alike, as one wide move, and it finds the next tag with one load: for a window of input
 * it first works out where an element starting at each byte would end. */
#include "format/snappy.h"

#include "base/cpu.h"
#include "format/varint.h"

enum { LITERAL, COPY_1, COPY_2, COPY_4 }; /* copies are named for the bytes of their distance */
enum { LONGEST_TAGGED_LITERAL = 60, MOVE = 32, WINDOW = 192, WINDOW_TAGS = 190, WINDOW_OUTPUT = WINDOW / 2 * MOVE };

typedef struct {
    const uint8_t *in, *in_end;
    uint8_t *out, *out_start, *out_end;
} stream;

/* The distance is (the next two bytes & distance_mask) | distance_high, and 0 for a literal. An element takes the fast
 * loop when its distance is at least `nearest`. */
typedef struct {
    uint16_t distance_mask, distance_high, length, nearest;
} tag_info;

#define KIND(tag) ((tag)&3)
#define LENGTH(tag) (KIND(tag) == COPY_1 ? 4 + ((tag) >> 2 & 7) : 1 + ((tag) >> 2))
#define IS_SHORT(tag) (KIND(tag) != COPY_4 && LENGTH(tag) <= MOVE)
#define MASK(tag) (!IS_SHORT(tag) || KIND(tag) == LITERAL ? 0 : KIND(tag) == COPY_1 ? 0xff : 0xffff)
#define NEAREST(tag) (IS_SHORT(tag) && KIND(tag) == LITERAL ? 0 : LENGTH(tag))
#define TAGS_1(tag)                                                                                                    \
    { MASK(tag), KIND(tag) == COPY_1 ? (tag) >> 5 << 8 : 0, LENGTH(tag), NEAREST(tag) }
#define TAGS_4(tag) TAGS_1(tag), TAGS_1((tag) + 1), TAGS_1((tag) + 2), TAGS_1((tag) + 3)
#define TAGS_16(tag) TAGS_4(tag), TAGS_4((tag) + 4), TAGS_4((tag) + 8), TAGS_4((tag) + 12)
#define TAGS_64(tag) TAGS_16(tag), TAGS_16((tag) + 16), TAGS_16((tag) + 32), TAGS_16((tag) + 48)
static const tag_info tags[256] = {TAGS_64(0), TAGS_64(64), TAGS_64(128), TAGS_64(192)};

/* The two may overlap. */
ALWAYS_INLINE void move(uint8_t *to, const uint8_t *from, size_t size) {
    typedef uint8_t chunk __attribute__((vector_size(MOVE), aligned(1)));
    for (size_t i = 0; i < size; i += MOVE) *(chunk *)(to + i) = *(const chunk *)(from + i);
}

ALWAYS_INLINE size_t take_number(stream *s, size_t bytes) {
    s->in += bytes;
    return load_u32(s->in - bytes) & ((UINT64_C(1) << 8 * bytes) - 1);
}

/* A copy longer than its distance repeats a pattern, so each move doubles what the next can take. */
ALWAYS_INLINE void copy_earlier(uint8_t *to, size_t distance, size_t length) {
    const uint8_t *from = to - distance, *end = to + length;
    for (; to < end && distance < MOVE; to += distance, distance *= 2) move(to, from, MOVE);
    if (to < end) move(to, from, (size_t)(end - to));
}

ALWAYS_INLINE bool decode_element(stream *s) {
    uint8_t tag = *s->in++;
    size_t length = tags[tag].length, room = (size_t)(s->out_end - s->out);
    if (KIND(tag) == LITERAL) {
        if (length > LONGEST_TAGGED_LITERAL) length = take_number(s, length - LONGEST_TAGGED_LITERAL) + 1;
        if (s->in > s->in_end || length > (size_t)(s->in_end - s->in) || length > room) return false;
        memcpy(s->out, s->in, length);
        s->in += length;
    } else {
        size_t distance = take_number(s, (size_t)1 << (KIND(tag) - 1)) | tags[tag].distance_high;
        if (!distance || distance > (size_t)(s->out - s->out_start) || length > room) return false;
        copy_earlier(s->out, distance, length);
    }
    s->out += length;
    return true;
}

/* Decodes the elements that start in the next WINDOW_TAGS bytes. A whole window of input is there, and room for
 * WINDOW_OUTPUT bytes. */
ALWAYS_INLINE bool decode_window(stream *s) {
    const uint8_t *in = s->in;
    uint8_t ends[WINDOW];
    for (uint8_t i = 0; i < WINDOW; i++)
        ends[i] = i + (uint8_t)(KIND(in[i]) == LITERAL ? (in[i] >> 2) + 2 : KIND(in[i]) + 1);
    for (size_t at = 0; at < WINDOW_TAGS;) {
        const tag_info *tag = &tags[in[at]];
        size_t distance = (load_u32(in + at + 1) & tag->distance_mask) | tag->distance_high;
        if (UNLIKELY(distance < tag->nearest || distance > (size_t)(s->out - s->out_start))) {
            s->in = in + at;
            if (!decode_element(s)) return false;
            at = (size_t)(s->in - in);
            if (s->out_end - s->out < WINDOW_OUTPUT) break;
            continue;
        }
        /* Hidden from the compiler, which would otherwise choose between the two with a branch. */
        const uint8_t *literal = in + at + 1, *earlier = s->out - distance;
        __asm__("" : "+r"(literal), "+r"(earlier));
        move(s->out, distance ? earlier : literal, MOVE);
        s->out += tag->length;
        at = ends[at];
        s->in = in + at;
    }
    return true;
}

ALWAYS_INLINE bool decode_body(stream s) {
    while (s.in_end - s.in >= WINDOW && s.out_end - s.out >= WINDOW_OUTPUT)
        if (!decode_window(&s)) return false;
    while (s.in < s.in_end)
        if (!decode_element(&s)) return false;
    return s.in == s.in_end && s.out == s.out_end;
}
KERNEL(bool, decode, (stream s), (s))

bool snappy_decode(span block, char *out, size_t size) {
    const uint8_t *in = (const uint8_t *)block.data, *end = in + block.size;
    uint64_t stated;
    if (!varint_take(&in, end, &stated) || stated != size) return false;
    return decode((stream){in, end, (uint8_t *)out, (uint8_t *)out, (uint8_t *)out + size});
}
