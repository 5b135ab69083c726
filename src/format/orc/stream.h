/* stream.h: a range of the file, read a window at a time and decompressed a chunk at a time (ORC spec: Compression). */
#pragma once

#include "format/codec.h"
#include "storage/storage.h"

#define orc_damaged(err, what) error_set(err, CALVE_EDATA, "the ORC file is damaged: %s", what)

typedef struct {
    file *file;
    codec codec;
    size_t chunk_bytes; /* the most that one holds */
} orc_source;

/* What the streams of one thread share. */
typedef struct {
    orc_source source;
    decompressor decompressor;
    buffer windows;    /* the first of each stream */
    size_t held_bytes; /* decompressed, by the streams started since this was last zeroed */
} orc_commons;

void orc_commons_free(orc_commons *commons);
/* Adds to held_bytes, or refuses a file that expands beyond reason. */
FALLIBLE orc_commons_hold(orc_commons *commons, size_t bytes, calve_error *err);

/* A zeroed one is ready to start, and keeps its buffers from start to start. */
typedef struct {
    uint8_t *at, *stop; /* the plain bytes in hand, which PADDING bytes follow */
    span stored;        /* read, and not yet decompressed */
    uint64_t next, end; /* the part of the file that is not yet read */
    size_t window_bytes;
    size_t most_plain_bytes;
    orc_commons *commons;
    buffer own_window, plain;
} orc_stream;

/* `likely_bytes` is how much of the range will probably be needed. */
void orc_stream_start(orc_stream *s, orc_commons *commons, uint64_t offset, uint64_t end, uint64_t likely_bytes);
void orc_stream_free(orc_stream *s);

/* Gives streams that have just started, listed in file order, their first windows, in as few reads as it can. If what
 * they will need is more than `most_bytes`, each gets a share. This ends the windows of the last call. */
FALLIBLE orc_streams_fetch(orc_commons *commons, orc_stream *const *streams, size_t count, size_t most_bytes,
                           calve_error *err);

static inline size_t orc_stream_held(const orc_stream *s) { return (size_t)(s->stop - s->at); }

FALLIBLE orc_stream_refill(orc_stream *s, size_t size, calve_error *err);

/* Brings at least `size` bytes in hand, or all that are left. Those that were passed may be overwritten. */
MUST_USE static inline calve_status orc_stream_want(orc_stream *s, size_t size, calve_error *err) {
    return LIKELY(s->at && orc_stream_held(s) >= size) ? CALVE_OK : orc_stream_refill(s, size, err);
}

/* Passes exactly `size` bytes, and gives their address. */
FALLIBLE orc_stream_take(orc_stream *s, size_t size, void **out, calve_error *err);
/* All that is left, as one piece of metadata. */
FALLIBLE orc_stream_take_all(orc_stream *s, span *out, calve_error *err);
