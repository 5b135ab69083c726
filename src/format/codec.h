/* codec.h: decompression of whole blocks. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef enum {
    CODEC_NONE,
    CODEC_SNAPPY,
    CODEC_GZIP, /* one member or several */
    CODEC_ZSTD,
    CODEC_BROTLI,
    CODEC_LZ4,        /* one bare block */
    CODEC_LZ4_HADOOP, /* blocks in Hadoop's frames or, as some writers have it, one bare block */
    CODEC_DEFLATE,    /* with no header */
    CODEC_BZIP2,
    CODEC_XZ,
    CODEC_LZO, /* one bare LZO1X block */
} codec;

#define XZ_MOST_BYTES (128 * MIB) /* of its own memory: twice what its highest level needs */

/* The libraries' contexts, made on first use. A zeroed one is ready. One thread at a time. */
typedef struct {
    struct ZSTD_DCtx_s *zstd;
    struct libdeflate_decompressor *deflate;
} decompressor;

void decompressor_free(decompressor *d);

/* Fills exactly `size` bytes; a block that holds more or fewer is CALVE_EDATA. Both sizes are under 2 GiB, and both
 * arrays are followed by PADDING bytes. */
FALLIBLE codec_decompress(decompressor *d, codec kind, span block, char *out, size_t size, calve_error *err);

/* Takes the room at `out` in *size, and leaves there the bytes used. Not for gzip or Hadoop's frames. */
FALLIBLE codec_decompress_within(decompressor *d, codec kind, span block, char *out, size_t *size, calve_error *err);

/* Replaces the buffer's contents with a Snappy, zstd, deflate, bzip2 or xz block whose size is not known. One that
 * holds more than `most_bytes` leaves it empty. */
FALLIBLE codec_decompress_unsized(decompressor *d, codec kind, span block, size_t most_bytes, buffer *out, bool *fits,
                                  calve_error *err);
