/* Each decoder takes one run from a stream that holds MOST_RUN_BYTES or all that is left. It gives the number of
 * values, or 0 if the run is damaged. Arithmetic is unsigned, since writers let differences wrap around. */
#include "format/orc/runs.h"

#include "base/cpu.h"
#include "format/varint.h"

enum { MOST_RUN_BYTES = 4 + 8 + 512 * 8 + 32 * 8, LEAST_REPEATS = 3, MOST_PATCHES = 31, LANES = 8 };
enum { SHORT_REPEAT, DIRECT, PATCHED_BASE, DELTA };

/* `at` is NULL after a failure. */
typedef struct {
    const uint8_t *at, *stop;
} bytes;

ALWAYS_INLINE bool has(const bytes *b, size_t size) {
    return b->at && b->at <= b->stop && size <= (size_t)(b->stop - b->at);
}
ALWAYS_INLINE uint64_t load_big_endian(const uint8_t *at) { return __builtin_bswap64(load_u64(at)); }
ALWAYS_INLINE uint64_t decode_sign(uint64_t v, bool is_signed) { return is_signed ? zigzag_decode(v) : v; }

ALWAYS_INLINE uint64_t take_varint(bytes *b, bool is_signed) {
    uint64_t v = 0;
    b->at = has(b, 1) ? varint_take_padded(b->at, &v) : NULL;
    return decode_sign(v, is_signed);
}

ALWAYS_INLINE uint64_t take_big_endian(bytes *b, size_t size) {
    b->at += size;
    return load_big_endian(b->at - size) >> (64 - 8 * size);
}

ALWAYS_INLINE size_t byte_run(bytes *b, uint8_t *out) {
    uint8_t head = *b->at++;
    size_t count = head < 128 ? head + LEAST_REPEATS : 256 - head, size = head < 128 ? 1 : count;
    if (!has(b, size)) return 0;
    if (head < 128)
        memset(out, *b->at, count);
    else
        memcpy(out, b->at, count);
    b->at += size;
    return count;
}

/* The first value is the highest bit of its byte. */
ALWAYS_INLINE size_t bit_run(bytes *b, uint8_t *out) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint8_t packed[ORC_LONGEST_RUN / 8];
    size_t count = byte_run(b, packed);
    for (size_t i = 0; i < count; i++) {
        uint64_t flags = (packed[i] * UINT64_C(0x8040201008040201)) >> 7 & ones;
        memcpy(out + 8 * i, &flags, sizeof flags);
    }
    return 8 * count;
}

ALWAYS_INLINE void fill_steps(uint64_t *out, size_t count, uint64_t first, uint64_t step) {
    for (size_t i = 0; i < count; i++) out[i] = first + i * step;
}

ALWAYS_INLINE size_t first_version_run(bytes *b, bool is_signed, uint64_t *out) {
    uint8_t head = *b->at++;
    if (head < 128) {
        uint64_t step = (uint64_t)(int64_t)(int8_t)*b->at++;
        fill_steps(out, head + LEAST_REPEATS, take_varint(b, is_signed), step);
        return head + LEAST_REPEATS;
    }
    for (int i = 0; i < 256 - head; i++) out[i] = take_varint(b, is_signed);
    return 256 - head;
}

static const uint8_t WIDTHS[32] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                                   17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64};

/* Eight numbers take `width` whole bytes, and the widest ones start on a byte. Writes up to seven numbers too many. */
ALWAYS_INLINE bool unpack(bytes *b, size_t count, size_t width, uint64_t *out) {
    size_t size = (count * width + 7) / 8;
    if (!has(b, size)) return false;
    const uint8_t *from = b->at;
    for (size_t i = 0; i < count; i += LANES, from += width)
        for (size_t lane = 0; lane < LANES; lane++)
            out[i + lane] = load_big_endian(from + lane * width / 8) << lane * width % 8 >> (64 - width);
    b->at += size;
    return true;
}

/* Numbers above a base, and then the high bits of the few that are wider than the rest, each after its distance from
 * the one before. A patch of zero only covers distance. */
ALWAYS_INLINE bool patched_run(bytes *b, size_t count, size_t width, uint64_t *out) {
    size_t base_bytes = (b->at[0] >> 5) + 1, patch_width = WIDTHS[b->at[0] & 31];
    size_t entry_width = patch_width + (b->at[1] >> 5) + 1, patch_count = b->at[1] & MOST_PATCHES;
    if (entry_width > 64) return false;
    b->at += 2;
    uint64_t base = take_big_endian(b, base_bytes), sign = UINT64_C(1) << (8 * base_bytes - 1);
    if (base & sign) base = sign - base;
    const uint8_t *rounded = WIDTHS + MIN(entry_width, 24) - 1;
    while (*rounded < entry_width) rounded++;
    uint64_t patches[MOST_PATCHES + LANES];
    if (!unpack(b, count, width, out) || !unpack(b, patch_count, *rounded, patches)) return false;
    for (size_t i = 0, place = 0; i < patch_count; i++) {
        place += patches[i] >> patch_width;
        if (place >= count || width == 64) return false;
        out[place] |= (patches[i] & ((UINT64_C(1) << patch_width) - 1)) << width;
    }
    for (size_t i = 0; i < count; i++) out[i] += base;
    return true;
}

/* The first difference has the sign of them all. Width 0 means that they are all the same. */
ALWAYS_INLINE bool delta_run(bytes *b, size_t count, size_t width, bool is_signed, uint64_t *out) {
    uint64_t value = take_varint(b, is_signed), step = take_varint(b, true);
    if (!width) return fill_steps(out, count, value, step), true;
    if (count < 2 || !unpack(b, count - 2, width, out + 2)) return false;
    out[0] = value, out[1] = value += step;
    uint64_t direction = (int64_t)step < 0 ? UINT64_MAX : 1;
    for (size_t i = 2; i < count; i++) out[i] = value += direction * out[i];
    return true;
}

ALWAYS_INLINE size_t second_version_run(bytes *b, bool is_signed, uint64_t *out) {
    uint8_t head = *b->at++;
    if (head >> 6 == SHORT_REPEAT) {
        fill_steps(out, 2 * LANES, decode_sign(take_big_endian(b, (head >> 3) + 1), is_signed), 0);
        return (head & 7) + LEAST_REPEATS;
    }
    size_t code = head >> 1 & 31, count = ((size_t)(head & 1) << 8 | *b->at++) + 1;
    if (head >> 6 == DELTA) return delta_run(b, count, code ? WIDTHS[code] : 0, is_signed, out) ? count : 0;
    if (head >> 6 == PATCHED_BASE) return patched_run(b, count, WIDTHS[code], out) ? count : 0;
    if (!unpack(b, count, WIDTHS[code], out)) return 0;
    for (size_t i = 0; is_signed && i < count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++) out[i + lane] = zigzag_decode(out[i + lane]);
    return count;
}

/* Decodes one run, and more while the queue is short and the stream surely holds a whole one. */
ALWAYS_INLINE bool decode_body(orc_runs *r, size_t wanted_bytes) {
    bytes b = {r->stream.at, r->stream.stop};
    const orc_coding coding = r->coding;
    const bool is_signed = r->is_signed;
    size_t size = r->queue.size;
    do {
        void *out = r->queue.data + size;
        size_t made = coding == CODING_V2     ? sizeof(uint64_t) * second_version_run(&b, is_signed, out)
                      : coding == CODING_V1   ? sizeof(uint64_t) * first_version_run(&b, is_signed, out)
                      : coding == CODING_BITS ? bit_run(&b, out)
                                              : byte_run(&b, out);
        if (!made || !has(&b, 0)) return false;
        size += made;
    } while (size < wanted_bytes && has(&b, MOST_RUN_BYTES));
    r->queue.size = size, r->stream.at = (uint8_t *)b.at;
    return true;
}
KERNEL(bool, decode, (orc_runs * r, size_t wanted_bytes), (r, wanted_bytes))

void orc_runs_free(orc_runs *r) {
    orc_stream_free(&r->stream);
    buffer_free(&r->queue);
}

static size_t bytes_of(const orc_runs *r, size_t count) {
    return count * (r->coding >= CODING_V1 ? sizeof(int64_t) : 1);
}

calve_status orc_runs_peek(orc_runs *r, size_t count, void **out, calve_error *err) {
    buffer *queue = &r->queue;
    size_t size = bytes_of(r, count);
    if (queue->size - r->used_bytes < size || !queue->data) {
        queue->size -= r->used_bytes;
        if (queue->data) memmove(queue->data, queue->data + r->used_bytes, queue->size);
        r->used_bytes = 0;
        TRY_ALLOC(buffer_room(queue, size - queue->size + bytes_of(r, ORC_LONGEST_RUN)));
        while (queue->size < size) {
            TRY(orc_stream_want(&r->stream, MOST_RUN_BYTES, err));
            if (!orc_stream_held(&r->stream)) return orc_damaged(err, "a stream ends before its values");
            if (!decode(r, size)) return orc_damaged(err, "a run of values is malformed");
        }
    }
    *out = queue->data + r->used_bytes;
    return CALVE_OK;
}

calve_status orc_runs_take(orc_runs *r, size_t count, void **out, calve_error *err) {
    TRY(orc_runs_peek(r, count, out, err));
    r->used_bytes += bytes_of(r, count);
    return CALVE_OK;
}
