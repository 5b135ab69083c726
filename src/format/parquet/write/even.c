/* The page is read as records of one value's size: some literals, then a match with the record before. */
#include "format/parquet/write/even.h"

#include "base/cpu.h"

enum { LONGEST_STRIDE = 64, LONGEST_MATCH = 32, SAMPLE = 128 };
enum { BLOCK_OVERHEAD = 16, BLOCK_HEADER_BYTES = 3, FEWEST_CODED_LITERALS = 1024 };
enum { RAW_BLOCK = 0, COMPRESSED_BLOCK = 2, ALL_RLE_MODE = 0x54 };
#define LARGEST_WINDOW_BYTES (8 * MIB) /* that every decoder accepts */

bool even_find_window(const page_body *page, even_window *out) {
    size_t stride = page->stride, count = stride ? (page->bytes.size - page->values_at) / stride : 0;
    if (stride <= MIN_MATCH || stride > LONGEST_STRIDE || count < SAMPLE || page->bytes.size > LARGEST_WINDOW_BYTES)
        return false;
    size_t longest = MIN(stride - 1, LONGEST_MATCH), least_cost = stride * SAMPLE;
    /* How many of the sampled borders have exactly so much in common, and then at least so much. */
    uint8_t borders[WORD + 2][LONGEST_MATCH + 1] = {0};
    for (size_t i = 0; i < SAMPLE; i++) {
        size_t value = 3 + ((uint32_t)(i * 0x9e3779b9) * (uint64_t)(count - 3) >> 32);
        const char *border = page->bytes.data + page->values_at + value * stride;
        borders[same_before(border, stride, 0)][match_after(border, stride, longest)]++;
    }
    for (size_t before = WORD + 1; before-- > 0;) {
        for (size_t after = longest + 1, reached = 0; after-- > 0;) {
            reached += borders[before][after];
            size_t matching = borders[before][after] = (uint8_t)(reached + borders[before + 1][after]);
            size_t length = before + after;
            if (length < MIN_MATCH || length > longest) continue;
            size_t cost = (stride - length) * SAMPLE + (SAMPLE - matching) * (length + BLOCK_OVERHEAD);
            if (cost < least_cost) least_cost = cost, *out = (even_window){before, after};
        }
    }
    return least_cost < stride * SAMPLE;
}

/* Copies the literals of records until one does not match, and counts those that did. `width` covers both parts. */
ALWAYS_INLINE size_t strip_as(const char *record, size_t most, size_t stride, size_t literals, size_t width,
                              char *restrict to) {
    size_t length = stride - literals, count = 0;
    uint64_t mask = length < WORD ? (UINT64_C(1) << 8 * length) - 1 : UINT64_MAX;
    for (; count < most; count++, record += stride, to += literals) {
        const char *match = record + literals;
        uint64_t difference = (load_u64(match) ^ load_u64(match - stride)) & mask;
        for (size_t at = WORD; at < MIN(width, LONGEST_MATCH) && at < length; at += WORD) {
            const char *word = match + MIN(at, length - WORD);
            difference |= load_u64(word) ^ load_u64(word - stride);
        }
        if (UNLIKELY(difference)) break;
        memcpy(to, record, width);
    }
    return count;
}

ALWAYS_INLINE size_t strip_body(const char *record, size_t most, size_t stride, size_t literals, char *to) {
    size_t width = MAX(literals, stride - literals);
    return width <= 8    ? strip_as(record, most, stride, literals, 8, to)
           : width <= 16 ? strip_as(record, most, stride, literals, 16, to)
           : width <= 32 ? strip_as(record, most, stride, literals, 32, to)
                         : strip_as(record, most, stride, literals, 64, to);
}
KERNEL(size_t, strip, (const char *record, size_t most, size_t stride, size_t literals, char *to),
       (record, most, stride, literals, to))

typedef struct {
    size_t stride, literals; /* of a record */
    const literal_coder *coder;
    bool offset_known; /* a block has named the stride, so that later ones can repeat it for nothing */
    char *to, *last_block;
} frame;

static void put_number(frame *f, uint64_t v, size_t bytes) {
    memcpy(f->to, &v, sizeof v);
    f->to += bytes;
}

static void begin_block(frame *f) {
    f->last_block = f->to;
    f->to += BLOCK_HEADER_BYTES;
}

static void end_block(frame *f, unsigned type) {
    uint32_t header = (uint32_t)(f->to - f->last_block - BLOCK_HEADER_BYTES) << 3 | type << 1;
    memcpy(f->last_block, &header, BLOCK_HEADER_BYTES);
}

static void put_raw_blocks(frame *f, const char *from, const char *end) {
    for (size_t size; from < end; from += size) {
        size = MIN((size_t)(end - from), ZSTD_BLOCKSIZE_MAX);
        begin_block(f);
        f->to = mempcpy(f->to, from, size);
        end_block(f, RAW_BLOCK);
    }
}

static calve_status put_literals(frame *f, span literals, calve_error *err) {
    if (f->coder && literals.size >= FEWEST_CODED_LITERALS) {
        span coded;
        TRY(f->coder->code(f->coder->context, literals, &coded, err));
        const char *block = coded.data + ZSTD_frameHeaderSize(coded.data, coded.size), *end = coded.data + coded.size;
        uint32_t header = load_u32(block) & 0xffffff;
        block += BLOCK_HEADER_BYTES;
        /* Its literals section is all of it but the count of sequences, which is none. */
        if (header == ((uint32_t)(end - block) << 3 | COMPRESSED_BLOCK << 1 | 1) && end[-1] == 0) {
            f->to = mempcpy(f->to, block, (size_t)(end - block) - 1);
            return CALVE_OK;
        }
    }
    bool few = literals.size < 4096;
    put_number(f, literals.size << 4 | (few ? 1 : 3) << 2, few ? 2 : 3);
    f->to = mempcpy(f->to, literals.data, literals.size);
    return CALVE_OK;
}

/* A length or an offset is a code, and some bits that add to that code's base. */
typedef struct {
    unsigned code, extra, extra_bits;
} symbol;

static symbol literals_symbol(unsigned length) {
    static const uint8_t bases[] = {16, 18, 20, 22, 24, 28, 32, 40, 48, 64};
    if (length < bases[0]) return (symbol){.code = length};
    unsigned i = 0;
    while (bases[i + 1] <= length) i++;
    return (symbol){16 + i, length - bases[i], (unsigned)__builtin_ctz(bases[i + 1] - bases[i])};
}

static symbol offset_symbol(unsigned offset) {
    unsigned bits = 31 - (unsigned)__builtin_clz(offset + 3);
    return (symbol){bits, offset + 3 - (1U << bits), bits};
}

/* Every sequence has the same extra bits, so eight of them make whole bytes that repeat. A set bit ends the stream. */
static void put_sequences(frame *f, size_t count) {
    symbol literals = literals_symbol((unsigned)f->literals);
    symbol offset = f->offset_known ? (symbol){0} : offset_symbol((unsigned)f->stride);
    f->offset_known = true;
    put_number(f, count < 128 ? count : (count >> 8 | 0x80) | (count & 0xff) << 8, count < 128 ? 1 : 2);
    put_number(f, ALL_RLE_MODE | literals.code << 8 | offset.code << 16 | (f->stride - f->literals - MIN_MATCH) << 24,
               4);

    unsigned bits = literals.extra_bits + offset.extra_bits, last_bits = count % 8 * bits;
    uint128 eight = 0;
    for (unsigned i = 0; i < 8; i++) eight = eight << bits | offset.extra << literals.extra_bits | literals.extra;
    for (size_t i = 0; bits && i < count / 8; i++, f->to += bits) memcpy(f->to, &eight, sizeof eight);
    uint128 end = (uint128)1 << last_bits, last = (eight & (end - 1)) | end;
    memcpy(f->to, &last, sizeof last);
    f->to += last_bits / 8 + 1;
}

calve_status even_compress(const page_body *page, even_window window, const literal_coder *coder, buffer *scratch,
                           buffer *out, calve_error *err) {
    enum { MOST_SEQUENCES = 0x7f00 - 1 }; /* whose count takes two bytes */
    const size_t stride = page->stride, length = window.before + window.after;
    frame f = {stride, stride - length, coder, .to = buffer_room(out, ZSTD_compressBound(page->bytes.size))};
    buffer_clear(scratch);
    char *literals = buffer_room(scratch, ZSTD_BLOCKSIZE_MAX);
    TRY_ALLOC(f.to && literals);
    put_number(&f, ZSTD_MAGICNUMBER, 4);
    put_number(&f, 0xa0 | page->bytes.size << 8, 5); /* one segment, of this size */

    /* So many records repay a block, even one with the most extra bits, and the raw block that may follow it. */
    const size_t fewest = (BLOCK_OVERHEAD + length - 3) / (length - 2) + 1,
                 most = MIN(ZSTD_BLOCKSIZE_MAX / stride - 1, MOST_SEQUENCES);
    const char *covered = page->bytes.data, *end = covered + page->bytes.size;
    for (const char *record = covered + page->values_at + window.after + stride; record + stride <= end;) {
        size_t left = (size_t)(end - record) / stride, wanted = MIN(left, f.offset_known ? most : fewest);
        size_t count = strip(record, wanted, stride, f.literals, literals), odd = count < wanted ? stride : 0;
        const char *start = record;
        record += count * stride + odd;
        if (count < fewest) continue;
        memcpy(literals + count * f.literals, record - odd, odd);
        put_raw_blocks(&f, covered, start);
        begin_block(&f);
        TRY(put_literals(&f, (span){literals, count * f.literals + odd}, err));
        put_sequences(&f, count);
        end_block(&f, COMPRESSED_BLOCK);
        covered = record;
    }
    put_raw_blocks(&f, covered, end);
    if (f.last_block) *f.last_block |= 1;
    out->size = (size_t)(f.to - out->data);
    return CALVE_OK;
}
