#include "format/parquet/read/values.h"

#include "base/cpu.h"
#include "format/parquet/read/page.h"

enum { BLOCK = 512 };

static calve_status bad_values(calve_error *err) { return page_damaged(err, "a page's values cannot be decoded"); }

void dense_clear(dense_values *v, size_t limit) {
    buffer_clear(&v->bytes);
    buffer_clear(&v->offsets);
    v->count = 0, v->limit = limit, v->overflowed = false;
}

void dense_free(dense_values *v) {
    buffer_free(&v->bytes);
    buffer_free(&v->offsets);
    v->count = 0;
}

calve_status dense_overflow(dense_values *v, calve_error *err) {
    v->overflowed = true;
    return error_set(err, CALVE_EDATA, "one row's value is over the limit of 2 GiB");
}

/* Counts `size` more bytes, for the caller to fill. */
static FALLIBLE add_bytes(dense_values *v, size_t size, char **out, calve_error *err) {
    if (size > v->limit - v->bytes.size) return dense_overflow(v, err);
    TRY_ALLOC(*out = buffer_room(&v->bytes, size));
    v->bytes.size += size;
    return CALVE_OK;
}

/* Counts more byte arrays. The caller fills in where each ends; out[-1] is where the first begins. */
static FALLIBLE add_ends(dense_values *v, size_t count, uint32_t **out, calve_error *err) {
    if (!v->offsets.size) buffer_append(&v->offsets, &(uint32_t){0}, sizeof(uint32_t));
    TRY_ALLOC(*out = (uint32_t *)buffer_room(&v->offsets, count * sizeof(uint32_t)));
    v->offsets.size += count * sizeof(uint32_t);
    return CALVE_OK;
}

/* May read and write PADDING bytes, however short the value. */
ALWAYS_INLINE void copy_wide(char *to, const void *from, size_t size) {
    if (LIKELY(size <= PADDING))
        memcpy(to, from, PADDING);
    else
        memcpy(to, from, size);
}

ALWAYS_INLINE void gather_width(char *out, const char *entries, size_t width, const uint32_t *codes, size_t count) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) memcpy(out + i * width, entries + codes[i] * width, width);
}

static void gather_fixed(char *out, const char *entries, size_t width, const uint32_t *codes, size_t count) {
    switch (width) {
    case 4: gather_width(out, entries, 4, codes, count); break;
    case 8: gather_width(out, entries, 8, codes, count); break;
    default:
        for (size_t i = 0; i < count; i++) copy_wide(out + i * width, entries + codes[i] * width, width);
    }
}

calve_status dense_gather(dense_values *v, const schema_leaf *leaf, const dense_values *entries, const uint32_t *codes,
                          size_t count, calve_error *err) {
    char *to;
    v->count += count;
    if (leaf->stored_width) {
        TRY(add_bytes(v, count * leaf->stored_width, &to, err));
        gather_fixed(to, entries->bytes.data, leaf->stored_width, codes, count);
        return CALVE_OK;
    }
    const uint32_t *offsets = (const uint32_t *)entries->offsets.data;
    const char *bytes = entries->bytes.data;
    uint32_t *ends;
    TRY(add_ends(v, count, &ends, err));
    size_t end = v->bytes.size;
    for (size_t i = 0; i < count; i++) ends[i] = (uint32_t)(end += offsets[codes[i] + 1] - offsets[codes[i]]);
    TRY(add_bytes(v, end - v->bytes.size, &to, err));
    for (size_t i = 0; i < count; i++) {
        size_t size = ends[i] - (ends - 1)[i];
        copy_wide(to, bytes + offsets[codes[i]], size);
        to += size;
    }
    return CALVE_OK;
}

static bool begin_encoding(value_decoder *d) {
    parquet_physical physical = d->leaf->physical;
    size_t size = (size_t)(d->end - d->at), width = d->leaf->stored_width;
    switch (d->encoding) {
    case PARQUET_PLAIN:
        if (physical == PARQUET_BOOLEAN) d->runs = hybrid_over_bits(d->at, d->end, 1);
        return true;
    case PARQUET_RLE:
        if (size >= 4 && load_u32(d->at) <= size - 4) d->runs = hybrid_over(d->at + 4, d->at + 4 + load_u32(d->at), 1);
        return physical == PARQUET_BOOLEAN;
    case PARQUET_RLE_DICTIONARY:
        if (size && *d->at <= 32) d->runs = hybrid_over(d->at + 1, d->end, *d->at);
        return true;
    case PARQUET_DELTA_BINARY_PACKED:
        return (physical == PARQUET_INT32 || physical == PARQUET_INT64) && delta_begin(&d->deltas, d->at, d->end);
    case PARQUET_DELTA_BYTE_ARRAY:
        buffer_clear(&d->previous);
        if (!delta_begin(&d->prefixes, d->at, d->end) || !delta_find_end(&d->prefixes, &d->at)) return false;
        __attribute__((fallthrough));
    case PARQUET_DELTA_LENGTH_BYTE_ARRAY:
        return physical >= PARQUET_BYTE_ARRAY && delta_begin(&d->deltas, d->at, d->end) &&
               delta_find_end(&d->deltas, &d->at);
    case PARQUET_BYTE_STREAM_SPLIT:
        if (!width || physical == PARQUET_BOOLEAN) return false;
        d->stream_bytes = size / width, d->streamed = 0;
        return size % width == 0;
    default: return false;
    }
}

calve_status values_begin(value_decoder *d, const schema_leaf *leaf, int32_t encoding, span bytes, calve_error *err) {
    if (encoding < 0 || encoding > PARQUET_BYTE_STREAM_SPLIT)
        return error_set(err, CALVE_EDATA, "encoding %d is unknown; rewrite the file with a standard one", encoding);
    d->leaf = leaf;
    d->encoding = encoding == PARQUET_PLAIN_DICTIONARY ? PARQUET_RLE_DICTIONARY : encoding;
    d->at = (const uint8_t *)bytes.data, d->end = d->at + bytes.size;
    d->runs = hybrid_over(d->end, d->end, 1);
    return begin_encoding(d) ? CALVE_OK : bad_values(err);
}

void values_free(value_decoder *d) { buffer_free(&d->previous); }

ALWAYS_INLINE uint32_t highest_body(const uint32_t *v, size_t count) {
    uint32_t top = 0;
    for (size_t i = 0; i < count; i++) top = MAX(top, v[i]);
    return top;
}
KERNEL(uint32_t, highest, (const uint32_t *v, size_t count), (v, count))

calve_status values_read_codes(value_decoder *d, size_t entries, uint32_t *out, size_t count, calve_error *err) {
    if (!hybrid_read_codes(&d->runs, out, count)) return bad_values(err);
    if (count && highest(out, count) >= entries) return page_damaged(err, "a code is not in the dictionary");
    return CALVE_OK;
}

/* Moves plain byte arrays into `room` bytes, and returns how many were whole and fitted. */
ALWAYS_INLINE size_t copy_plain_body(value_decoder *d, char *to, size_t room, uint32_t *ends, size_t count) {
    const uint8_t *at = d->at, *end = d->end;
    size_t i = 0, filled = 0, base = ends[-1];
    /* While lengths stay the same, the next value's place is known without waiting for this one's length. */
    size_t even = load_u32(at), stride = 4 + even;
    size_t most = even <= PADDING ? MIN(count, MIN((size_t)(end - at) / stride, room / MAX(even, 1))) : 0;
    for (; i < most && load_u32(at) == even; i++, at += stride) {
        memcpy(to + filled, at + 4, PADDING);
        ends[i] = (uint32_t)(base + (filled += even));
    }
    for (; i < count; i++) {
        size_t size = load_u32(at);
        if (UNLIKELY(4 + size > (size_t)(end - at) || size > room - filled)) break;
        copy_wide(to + filled, at + 4, size);
        ends[i] = (uint32_t)(base + (filled += size));
        at += 4 + size;
    }
    d->at = at;
    return i;
}
KERNEL(size_t, copy_plain, (value_decoder * d, char *to, size_t room, uint32_t *ends, size_t count),
       (d, to, room, ends, count))

/* Their size is not known beforehand, so the buffer grows whenever one does not fit. */
static FALLIBLE read_plain_arrays(value_decoder *d, dense_values *out, size_t count, calve_error *err) {
    if (count > (size_t)(d->end - d->at) / 4) return bad_values(err);
    uint32_t *ends;
    TRY(add_ends(out, count, &ends, err));
    for (size_t n; count; count -= n, ends += n) {
        size_t next = load_u32(d->at);
        if (4 + next > (size_t)(d->end - d->at)) return bad_values(err);
        if (next > out->limit - out->bytes.size) return dense_overflow(out, err);
        char *to = buffer_room(&out->bytes, next);
        TRY_ALLOC(to);
        n = copy_plain(d, to, MIN(out->bytes.capacity, out->limit) - out->bytes.size, ends, count);
        out->bytes.size = ends[n - 1];
    }
    return CALVE_OK;
}

static FALLIBLE read_plain(value_decoder *d, dense_values *out, size_t count, calve_error *err) {
    size_t size = count * d->leaf->stored_width;
    if (!d->leaf->stored_width) return read_plain_arrays(d, out, count, err);
    if (size > (size_t)(d->end - d->at)) return bad_values(err);
    char *to;
    TRY(add_bytes(out, size, &to, err));
    memcpy(to, d->at, size);
    d->at += size;
    return CALVE_OK;
}

/* Each value is the start of the one before it, then a suffix. */
static FALLIBLE join_prefixes(value_decoder *d, char *to, const uint32_t *prefixes, const uint32_t *suffixes,
                              size_t count, calve_error *err) {
    span previous = buffer_span(&d->previous);
    for (size_t i = 0; i < count; i++) {
        if (prefixes[i] > previous.size) return bad_values(err);
        memcpy(to, previous.data, prefixes[i]);
        copy_wide(to + prefixes[i], d->at, suffixes[i]);
        previous = (span){to, prefixes[i] + suffixes[i]};
        to += previous.size, d->at += suffixes[i];
    }
    buffer_clear(&d->previous);
    buffer_append(&d->previous, previous.data, previous.size);
    TRY_ALLOC(!d->previous.failed);
    return CALVE_OK;
}

/* At most BLOCK values in either delta encoding of byte arrays. */
static FALLIBLE read_delta_arrays(value_decoder *d, dense_values *out, size_t count, calve_error *err) {
    uint32_t prefixes[BLOCK] = {0}, suffixes[BLOCK], *ends = NULL;
    bool prefixed = d->encoding == PARQUET_DELTA_BYTE_ARRAY;
    if (prefixed && !delta_read(&d->prefixes, prefixes, 4, count)) return bad_values(err);
    if (!delta_read(&d->deltas, suffixes, 4, count)) return bad_values(err);
    size_t width = d->leaf->stored_width, stored = 0, total = 0;
    if (!width) TRY(add_ends(out, count, &ends, err));
    for (size_t i = 0; i < count; i++) {
        size_t size = (size_t)prefixes[i] + suffixes[i];
        if (size > INT32_MAX || (width && size != width)) return bad_values(err);
        stored += suffixes[i], total += size;
        if (ends) ends[i] = (uint32_t)(out->bytes.size + total);
    }
    if (stored > (size_t)(d->end - d->at)) return bad_values(err);
    char *to;
    TRY(add_bytes(out, total, &to, err));
    if (prefixed) return join_prefixes(d, to, prefixes, suffixes, count, err);
    memcpy(to, d->at, total);
    d->at += total;
    return CALVE_OK;
}

ALWAYS_INLINE void weave_width(char *restrict out, const uint8_t *restrict from, size_t stride, size_t width,
                               size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++) out[i * width + byte] = (char)from[byte * stride + i];
}

ALWAYS_INLINE void weave_body(char *out, const uint8_t *from, size_t stride, size_t width, size_t count) {
    switch (width) {
    case 4: weave_width(out, from, stride, 4, count); break;
    case 8: weave_width(out, from, stride, 8, count); break;
    default: weave_width(out, from, stride, width, count);
    }
}
KERNEL_VOID(weave, (char *out, const uint8_t *from, size_t stride, size_t width, size_t count),
            (out, from, stride, width, count))

calve_status values_read(value_decoder *d, dense_values *out, size_t count, calve_error *err) {
    size_t width = d->leaf->stored_width;
    char *to;
    out->count += count;
    if (d->leaf->physical == PARQUET_BOOLEAN) {
        TRY(add_bytes(out, count, &to, err));
        return hybrid_read_bytes(&d->runs, (uint8_t *)to, count) ? CALVE_OK : bad_values(err);
    }
    switch (d->encoding) {
    case PARQUET_PLAIN: return read_plain(d, out, count, err);
    case PARQUET_DELTA_BINARY_PACKED:
        TRY(add_bytes(out, count * width, &to, err));
        return delta_read(&d->deltas, to, width, count) ? CALVE_OK : bad_values(err);
    case PARQUET_BYTE_STREAM_SPLIT:
        if (count > d->stream_bytes - d->streamed) return bad_values(err);
        TRY(add_bytes(out, count * width, &to, err));
        weave(to, d->at + d->streamed, d->stream_bytes, width, count);
        d->streamed += count;
        return CALVE_OK;
    default:
        for (size_t done = 0; done < count; done += BLOCK)
            TRY(read_delta_arrays(d, out, MIN(count - done, BLOCK), err));
        return CALVE_OK;
    }
}
