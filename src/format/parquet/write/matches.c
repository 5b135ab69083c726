#include "format/parquet/write/matches.h"

#include "base/cpu.h"

enum { MAX_OFFSET = 1 << 16, LENGTH_BYTES = 4, SAMPLE = 64 };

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
        before[same_before(border, stride, 0)]++;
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

/* At most one match for each border in the block. Matches that touch are joined. */
ALWAYS_INLINE void walk_any(walk *shared, size_t block_end, size_t stride, reach r) {
    walk w = *shared;
    const ZSTD_Sequence *first = w.next;
    while (w.border + LENGTH_BYTES <= block_end) {
        const char *at = w.data + w.border;
        size_t border = w.border, offset = w.offset, size = stride ? stride : LENGTH_BYTES + load_u32(at);
        w.border += size, w.offset = size;
        if (UNLIKELY(!offset || offset > MAX_OFFSET || border < offset + WORD)) continue;
        size_t start = border - MIN(same_before(at, offset, 0), r.before), end = border;
        if (size != offset) start = end = border + 1; /* as a rule only the first byte of the length differs */
        end += match_after(w.data + end, offset, MIN(MIN(border + size, block_end) - end, r.after));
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

/* The same for short matches that cannot touch, which reach into `words` words after the border. */
ALWAYS_INLINE void walk_apart(walk *w, size_t block_end, size_t stride, reach r, int words) {
    const uint64_t stop_before = UINT64_C(1) << (63 - 8 * r.before), stop_after = UINT64_C(1) << 8 * (r.after % WORD);
    const char *data = w->data;
    size_t border = w->border, covered = w->covered;
    ZSTD_Sequence *next = w->next;
    while (border < MAX(w->covered, stride) + WORD) border += stride;
    for (; border + r.after <= block_end; border += stride) {
        size_t before = same_before(data + border, stride, stop_before);
        size_t after = words ? same_after(data + border, stride, words == 1 ? stop_after : 0) : 0;
        if (words == 2) after += after == WORD ? same_after(data + border + WORD, stride, stop_after) : 0;
        if (UNLIKELY(before + after < MIN_MATCH)) continue;
        /* As two words, or the compiler builds a vector lane by lane. */
        uint64_t offset_and_literals = stride | (border - before - covered) << 32, length = before + after;
        memcpy(&next->offset, &offset_and_literals, sizeof(uint64_t));
        memcpy(&next->matchLength, &length, sizeof(uint64_t));
        next++;
        covered = border + after;
    }
    w->border = border, w->covered = covered, w->next = next;
}

ALWAYS_INLINE void walk_block_body(walk *w, size_t block_end, size_t stride, reach r) {
    if (r.before + r.after < MIN_MATCH) return;
    if (r.before + r.after >= stride || r.before >= WORD || r.after >= 2 * WORD || stride > MAX_OFFSET) {
        walk_any(w, block_end, stride, r);
    } else if (r.after >= WORD) {
        walk_apart(w, block_end, stride, r, 2);
    } else if (r.after) {
        walk_apart(w, block_end, stride, r, 1);
    } else {
        walk_apart(w, block_end, stride, r, 0);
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
