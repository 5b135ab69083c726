#include "format/orc/stream.h"

#define LEAST_WINDOW_BYTES (16 * KIB)
#define MOST_GAP_BYTES (256 * KIB) /* between two windows that are read as one */
#define UNCOMPRESSED_STEP (64 * KIB)
#define MOST_METADATA_BYTES (256 * MIB)
#define MOST_HELD_BYTES (2 * GIB - 1)
enum { HEADER_BYTES = 3 };

void orc_commons_free(orc_commons *commons) {
    decompressor_free(&commons->decompressor);
    buffer_free(&commons->windows);
}

calve_status orc_commons_hold(orc_commons *commons, size_t bytes, calve_error *err) {
    if (bytes > MOST_HELD_BYTES - commons->held_bytes)
        return error_set(err, CALVE_EDATA, "a stripe's dictionaries and buffers would take more than 2 GiB");
    commons->held_bytes += bytes;
    return CALVE_OK;
}

void orc_stream_start(orc_stream *s, orc_commons *commons, uint64_t offset, uint64_t end, uint64_t likely_bytes) {
    *s = (orc_stream){.next = offset,
                      .end = end,
                      .window_bytes = MIN(likely_bytes, end - offset),
                      .commons = commons,
                      .own_window = s->own_window,
                      .plain = s->plain};
}

void orc_stream_free(orc_stream *s) {
    buffer_free(&s->own_window);
    buffer_free(&s->plain);
}

/* The streams from `first` on whose windows lie close together, and where the last of those ends. */
static size_t neighbours(orc_stream *const *streams, size_t first, size_t count, size_t gap, uint64_t *end) {
    size_t i = first;
    do *end = streams[i]->next + streams[i]->window_bytes;
    while (++i < count && streams[i]->next - *end <= gap);
    return i;
}

calve_status orc_streams_fetch(orc_commons *commons, orc_stream *const *streams, size_t count, size_t most_bytes,
                               calve_error *err) {
    uint64_t wanted = 0, end;
    for (size_t i = 0; i < count; i++) wanted += streams[i]->window_bytes;
    for (size_t i = 0; wanted > most_bytes && i < count; i++) {
        size_t *window = &streams[i]->window_bytes, share = (size_t)((uint128)*window * most_bytes / wanted);
        *window = MIN(*window, MAX(share, LEAST_WINDOW_BYTES));
    }
    size_t gap = MIN(MOST_GAP_BYTES, most_bytes / 2 / MAX(count, 1)), total = 0;
    for (size_t i = 0, after; i < count; i = after) {
        after = neighbours(streams, i, count, gap, &end);
        total += end - streams[i]->next;
        file_expect(commons->source.file, streams[i]->next, end - streams[i]->next);
    }
    buffer_clear(&commons->windows);
    char *to = buffer_room(&commons->windows, total);
    TRY_ALLOC(to);
    for (size_t i = 0; i < count;) {
        uint64_t start = streams[i]->next;
        size_t after = neighbours(streams, i, count, gap, &end);
        TRY(file_read(commons->source.file, start, to, end - start, err));
        for (; i < after; i++) {
            streams[i]->stored = (span){to + (streams[i]->next - start), streams[i]->window_bytes};
            streams[i]->next += streams[i]->window_bytes;
        }
        to += end - start;
    }
    return CALVE_OK;
}

static FALLIBLE read_window(orc_stream *s, size_t least, calve_error *err) {
    size_t kept = s->stored.size, size = MAX(least - kept, MAX(s->window_bytes, LEAST_WINDOW_BYTES));
    size = MIN(size, s->end - s->next);
    if (kept + size < least) return orc_damaged(err, "a chunk runs past the end of its stream");
    buffer *own = &s->own_window;
    buffer_clear(own);
    /* If what is kept lies in this buffer, it fits there, and so the buffer does not move before it does. */
    TRY_ALLOC(own->capacity > kept || buffer_room(own, kept));
    if (kept) memmove(own->data, s->stored.data, kept);
    own->size = kept;
    TRY_ALLOC(buffer_room(own, size));
    TRY(file_read(s->commons->source.file, s->next, own->data + kept, size, err));
    s->next += size;
    s->stored = (span){own->data, kept + size};
    return CALVE_OK;
}

static FALLIBLE take_stored(orc_stream *s, size_t size, span *out, calve_error *err) {
    if (s->stored.size < size || !s->stored.data) TRY(read_window(s, size, err));
    *out = (span){s->stored.data, size};
    s->stored = (span){s->stored.data + size, s->stored.size - size};
    return CALVE_OK;
}

/* A header is the chunk's stored size, doubled, and plus one if the writer left it as it was. */
static FALLIBLE add_chunk(orc_stream *s, calve_error *err) {
    const orc_source *source = &s->commons->source;
    size_t size = MIN(s->stored.size ? s->stored.size : s->end - s->next, UNCOMPRESSED_STEP);
    bool plain = true;
    span bytes;
    if (source->codec != CODEC_NONE) {
        TRY(take_stored(s, HEADER_BYTES, &bytes, err));
        uint32_t header = load_u32(bytes.data) & 0xffffff;
        size = header >> 1, plain = header & 1;
    }
    TRY(take_stored(s, size, &bytes, err));
    if (!plain) size = source->chunk_bytes;
    char *to = buffer_room(&s->plain, size);
    TRY_ALLOC(to);
    if (plain)
        memcpy(to, bytes.data, size);
    else
        TRY(codec_decompress_within(&s->commons->decompressor, source->codec, bytes, to, &size, err));
    s->plain.size += size;
    if (s->plain.size <= s->most_plain_bytes) return CALVE_OK;
    size_t more = s->plain.size - s->most_plain_bytes;
    s->most_plain_bytes = s->plain.size;
    return orc_commons_hold(s->commons, more, err);
}

static bool has_more(const orc_stream *s) { return s->stored.size || s->next < s->end; }

calve_status orc_stream_refill(orc_stream *s, size_t size, calve_error *err) {
    if (s->at && !has_more(s)) return CALVE_OK;
    size_t kept = orc_stream_held(s);
    buffer_clear(&s->plain);
    TRY_ALLOC(buffer_room(&s->plain, 0));
    if (s->at) memmove(s->plain.data, s->at, kept);
    s->plain.size = kept;
    s->at = s->stop = NULL;
    while (s->plain.size < size && has_more(s)) TRY(add_chunk(s, err));
    s->at = (uint8_t *)s->plain.data, s->stop = s->at + s->plain.size;
    return CALVE_OK;
}

calve_status orc_stream_take(orc_stream *s, size_t size, void **out, calve_error *err) {
    TRY(orc_stream_want(s, size, err));
    if (orc_stream_held(s) < size) return orc_damaged(err, "a stream ends before its values");
    *out = s->at;
    s->at += size;
    return CALVE_OK;
}

calve_status orc_stream_take_all(orc_stream *s, span *out, calve_error *err) {
    TRY(orc_stream_want(s, MOST_METADATA_BYTES + 1, err));
    *out = (span){(const char *)s->at, orc_stream_held(s)};
    s->at = s->stop;
    if (out->size <= MOST_METADATA_BYTES) return CALVE_OK;
    return error_set(err, CALVE_EDATA, "a footer or an index is larger than %zu MiB", MOST_METADATA_BYTES / MIB);
}
