#include "format/parquet/read/delta.h"

#include "format/varint.h"

/* A number this wide lies within eight bytes, whichever bit it starts at. */
enum { MAX_WORD_WIDTH = 57 };

bool delta_begin(delta_decoder *d, const uint8_t *at, const uint8_t *end) {
    *d = (delta_decoder){.at = at, .end = end};
    if (at == end) return true; /* a page of NULLs may have no header */
    uint64_t block_values, miniblocks, first;
    if (!varint_take(&d->at, end, &block_values) || !varint_take(&d->at, end, &miniblocks)) return false;
    if (!varint_take(&d->at, end, &d->left) || !varint_take(&d->at, end, &first)) return false;
    if (!miniblocks || miniblocks > block_values || block_values > UINT32_MAX) return false;
    d->miniblocks = miniblocks;
    d->miniblock_values = block_values / miniblocks;
    d->last = zigzag_decode(first);
    return block_values % (8 * miniblocks) == 0;
}

/* The last miniblock's padding may be missing. */
static bool next_miniblock(delta_decoder *d) {
    if (d->widths == d->widths_end) {
        uint64_t least;
        if (!varint_take(&d->at, d->end, &least) || d->miniblocks > (size_t)(d->end - d->at)) return false;
        d->least_delta = zigzag_decode(least);
        d->widths = d->at;
        d->widths_end = d->at += d->miniblocks;
    }
    d->width = *d->widths++;
    d->used = 0, d->held = MIN(d->miniblock_values, d->left);
    size_t available = (size_t)(d->end - d->at);
    d->packed = d->at;
    d->at += MIN(d->miniblock_values / 8 * d->width, available);
    return d->width <= 64 && d->held * d->width <= available * 8;
}

ALWAYS_INLINE void store(char *out, size_t width, uint64_t v) { memcpy(out, &v, width); }

ALWAYS_INLINE void accumulate(delta_decoder *d, char *out, size_t width, size_t count) {
    const uint8_t *packed = d->packed;
    size_t bits = d->width, bit = d->used * bits;
    uint64_t mask = bits ? UINT64_MAX >> (64 - bits) : 0, last = d->last, least = d->least_delta;
    for (size_t i = 0; i < count; i++, bit += bits) {
        uint64_t word = load_u64(packed + bit / 8) >> bit % 8;
        if (bits > MAX_WORD_WIDTH) word |= (uint64_t)packed[bit / 8 + 8] << 1 << (63 - bit % 8);
        store(out + i * width, width, last += least + (word & mask));
    }
    d->last = last;
}

ALWAYS_INLINE bool read_numbers(delta_decoder *d, char *out, size_t width, size_t count) {
    if (count > d->left) return false;
    if (count && !d->started) {
        store(out, width, d->last);
        d->started = true, d->left--, count--, out += width;
    }
    for (size_t n; count; count -= n, out += n * width) {
        if (d->used == d->held && !next_miniblock(d)) return false;
        n = MIN(count, d->held - d->used);
        accumulate(d, out, width, n);
        d->used += n, d->left -= n;
    }
    return true;
}

bool delta_read(delta_decoder *d, void *out, size_t width, size_t count) {
    return width == 4 ? read_numbers(d, out, 4, count) : read_numbers(d, out, 8, count);
}

bool delta_find_end(const delta_decoder *d, const uint8_t **out) {
    delta_decoder ahead = *d;
    for (ahead.left -= ahead.left > 0; ahead.left; ahead.left -= ahead.held)
        if (!next_miniblock(&ahead)) return false;
    *out = ahead.at;
    return true;
}
