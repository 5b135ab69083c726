#include "format/parquet/write/matches.h"

#include "base/cpu.h"

enum { MIN_MATCH = 3, MAX_OFFSET = 1 << 16, LENGTH_BYTES = 4, SAMPLE = 64, WORD = 8 };

/* Equal bytes at and after `at`, and before it, against those `offset` earlier. Both stop at a word. */
ALWAYS_INLINE size_t same_after(const char *at, size_t offset) {
    uint64_t difference = load_u64(at) ^ load_u64(at - offset);
    return (difference ? (size_t)__builtin_ctzll(difference) : 64) / 8;
}

ALWAYS_INLINE size_t same_before(const char *at, size_t offset) {
    uint64_t difference = load_u64(at - WORD) ^ load_u64(at - WORD - offset);
    return (difference ? (size_t)__builtin_clzll(difference) : 64) / 8;
}

ALWAYS_INLINE size_t match_after(const char *at, size_t offset, size_t limit) {
    size_t length = 0, more;
    do length += more = same_after(at + length, offset);
    while (length < limit && more == WORD);
    return MIN(length, limit);
}

/* How far from a border matches may go. Bytes that agree only by chance cost more in the variety of lengths than they
 * save, so for values of one size the reach is what a fifth of a sample attain. */
typedef struct {
    size_t before, after;
} reach;

static size_t attained(const uint8_t *counts, size_t longest) {
    for (size_t seen = 0; longest && (seen += counts[longest]) < SAMPLE / 5;) longest--;
    return longest;
}

static reach sample_reach(const page_body *page) {
    enum { LONGEST = 32 };
    size_t stride = page->stride, count = stride ? (page->bytes.size - page->values_at) / stride : 0;
    if (count < 2 * SAMPLE) return (reach){WORD, stride ? stride : MAX_OFFSET};
    uint8_t before[WORD + 1] = {0}, after[LONGEST + 1] = {0};
    for (size_t i = 0; i < SAMPLE; i++) {
        const char *border = page->bytes.data + page->values_at + (WORD + 1 + i * (count - WORD - 1) / SAMPLE) * stride;
        before[same_before(border, stride)]++;
        after[match_after(border, stride, MIN(stride, LONGEST))]++;
    }
    size_t forward = attained(after, LONGEST);
    return (reach){attained(before, WORD), forward == LONGEST ? stride : forward};
}

/* Where the walk over a page stands. Everything before `covered` is in a sequence. */
typedef struct {
    const char *data;
    size_t border, offset, covered;
    ZSTD_Sequence *next;
} walk;

/* One match for each border in the block. `forward` is false where none reaches past its border. */
ALWAYS_INLINE void walk_borders(walk *shared, size_t block_end, size_t stride, reach r, bool forward) {
    walk w = *shared;
    const ZSTD_Sequence *first = w.next;
    while (w.border + LENGTH_BYTES <= block_end) {
        const char *at = w.data + w.border;
        size_t border = w.border, offset = w.offset, size = stride ? stride : LENGTH_BYTES + load_u32(at);
        w.border += size, w.offset = size;
        if (UNLIKELY(!offset || offset > MAX_OFFSET || border < offset + WORD)) continue;
        size_t start = border - MIN(same_before(at, offset), r.before), end = border;
        if (!stride && size != offset) start = end = border + 1; /* only the first byte of the length differs */
        if (forward) end += match_after(w.data + end, offset, MIN(MIN(border + size, block_end) - end, r.after));
        start = MAX(start, w.covered);
        if (UNLIKELY(start == w.covered) && w.next > first && w.next[-1].offset == offset) {
            w.next[-1].matchLength += (unsigned)(end - start);
        } else if (LIKELY(end >= start + MIN_MATCH)) {
            *w.next++ = (ZSTD_Sequence){(unsigned)offset, (unsigned)(start - w.covered), (unsigned)(end - start), 0};
        } else {
            continue;
        }
        w.covered = end;
    }
    *shared = w;
}

ALWAYS_INLINE void walk_block_body(walk *w, size_t block_end, size_t stride, reach r) {
    if (!stride) {
        walk_borders(w, block_end, 0, r, true);
    } else if (r.after) {
        walk_borders(w, block_end, stride, r, true);
    } else if (r.before >= MIN_MATCH) {
        walk_borders(w, block_end, stride, r, false);
    }
}
KERNEL_VOID(walk_block, (walk * w, size_t block_end, size_t stride, reach r), (w, block_end, stride, r))

bool matches_find(const page_body *page, buffer *out) {
    size_t size = page->bytes.size;
    reach r = sample_reach(page);
    walk w = {.data = page->bytes.data, .border = page->values_at};
    buffer_clear(out);
    while (w.covered < size) {
        size_t block_end = MIN(w.covered + ZSTD_BLOCKSIZE_MAX, size);
        size_t most = (block_end - MIN(w.border, block_end)) / MAX(page->stride, MIN_MATCH) + 2;
        w.next = (ZSTD_Sequence *)buffer_room(out, most * sizeof *w.next);
        if (!w.next) return false;
        walk_block(&w, block_end, page->stride, r);
        *w.next++ = (ZSTD_Sequence){.litLength = (unsigned)(block_end - w.covered)};
        w.covered = block_end;
        out->size = (size_t)((char *)w.next - out->data);
    }
    return true;
}
