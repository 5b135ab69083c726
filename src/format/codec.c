#include "format/codec.h"

#include "format/lzo.h"
#include "format/snappy.h"
#include "format/varint.h"

#include <brotli/decode.h>
#include <bzlib.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

typedef enum { UNPACKED, NEEDS_ROOM, DAMAGED, NO_MEMORY } outcome;

void decompressor_free(decompressor *d) {
    ZSTD_freeDCtx(d->zstd);
    libdeflate_free_decompressor(d->deflate);
    *d = (decompressor){0};
}

static bool from_gzip(struct libdeflate_decompressor *d, span block, char *out, size_t size) {
    while (block.size) {
        size_t used, made;
        if (libdeflate_gzip_decompress_ex(d, block.data, block.size, out, size, &used, &made)) return false;
        block = (span){block.data + used, block.size - used};
        out += made, size -= made;
    }
    return size == 0;
}

static bool take_big_endian(span *from, size_t *number) {
    if (from->size < 4) return false;
    *number = __builtin_bswap32(load_u32(from->data));
    *from = (span){from->data + 4, from->size - 4};
    return true;
}

/* A frame is its decompressed size, then as many blocks as make it up, each after its stored size. */
static bool from_hadoop_lz4(span frames, char *out, size_t size) {
    while (frames.size) {
        size_t wanted, stored;
        if (!take_big_endian(&frames, &wanted) || wanted > size) return false;
        size -= wanted;
        while (wanted) {
            if (!take_big_endian(&frames, &stored) || stored > frames.size) return false;
            int made = LZ4_decompress_safe(frames.data, out, (int)stored, (int)wanted);
            if (made < 0) return false;
            frames = (span){frames.data + stored, frames.size - stored};
            out += made, wanted -= (size_t)made;
        }
    }
    return size == 0;
}

/* These take the room at `out` in *size, and leave there the bytes used. */

static bool from_brotli(span block, char *out, size_t *size) {
    return BrotliDecoderDecompress(block.size, (const uint8_t *)block.data, size, (uint8_t *)out) ==
           BROTLI_DECODER_RESULT_SUCCESS;
}

static bool from_lz4(span block, char *out, size_t *size) {
    int made = LZ4_decompress_safe(block.data, out, (int)block.size, (int)*size);
    *size = (size_t)made;
    return made >= 0;
}

static outcome from_bzip2(span block, char *out, size_t *size) {
    unsigned made = (unsigned)*size;
    int result = BZ2_bzBuffToBuffDecompress(out, &made, (char *)block.data, (unsigned)block.size, 0, 0);
    *size = made;
    return result == BZ_OK             ? UNPACKED
           : result == BZ_OUTBUFF_FULL ? NEEDS_ROOM
           : result == BZ_MEM_ERROR    ? NO_MEMORY
                                       : DAMAGED;
}

static outcome from_xz(span block, char *out, size_t *size) {
    uint64_t memory = XZ_MOST_BYTES;
    size_t used = 0, made = 0;
    lzma_ret result = lzma_stream_buffer_decode(&memory, LZMA_CONCATENATED, NULL, (const uint8_t *)block.data, &used,
                                                block.size, (uint8_t *)out, &made, *size);
    *size = made;
    return result == LZMA_OK          ? UNPACKED
           : result == LZMA_BUF_ERROR ? NEEDS_ROOM
           : result == LZMA_MEM_ERROR ? NO_MEMORY
                                      : DAMAGED;
}

static outcome from_snappy(span block, char *out, size_t *size) {
    const uint8_t *at = (const uint8_t *)block.data;
    uint64_t stated;
    if (!varint_take(&at, at + block.size, &stated)) return DAMAGED;
    if (stated > *size) return NEEDS_ROOM;
    return snappy_decode(block, out, *size = stated) ? UNPACKED : DAMAGED;
}

static outcome from_deflate(struct libdeflate_decompressor *d, span block, char *out, size_t *size) {
    enum libdeflate_result result = libdeflate_deflate_decompress(d, block.data, block.size, out, *size, size);
    return result == LIBDEFLATE_SUCCESS ? UNPACKED : result == LIBDEFLATE_INSUFFICIENT_SPACE ? NEEDS_ROOM : DAMAGED;
}

static outcome from_zstd(ZSTD_DCtx *d, span block, char *out, size_t *size) {
    *size = ZSTD_decompressDCtx(d, out, *size, block.data, block.size);
    return !ZSTD_isError(*size)                                      ? UNPACKED
           : ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall ? NEEDS_ROOM
                                                                     : DAMAGED;
}

static calve_status unpack(decompressor *d, codec kind, span block, char *out, size_t *size, outcome *result,
                           calve_error *err) {
    if (kind == CODEC_GZIP || kind == CODEC_DEFLATE)
        TRY_ALLOC(d->deflate || (d->deflate = libdeflate_alloc_decompressor()));
    if (kind == CODEC_ZSTD) TRY_ALLOC(d->zstd || (d->zstd = ZSTD_createDCtx()));
    bool filled = false;
    switch (kind) {
    case CODEC_SNAPPY: return *result = from_snappy(block, out, size), CALVE_OK;
    case CODEC_DEFLATE: return *result = from_deflate(d->deflate, block, out, size), CALVE_OK;
    case CODEC_ZSTD: return *result = from_zstd(d->zstd, block, out, size), CALVE_OK;
    case CODEC_BZIP2:
    case CODEC_XZ:
        *result = (kind == CODEC_XZ ? from_xz : from_bzip2)(block, out, size);
        return *result == NO_MEMORY ? error_no_memory(err) : CALVE_OK;
    case CODEC_LZO: filled = lzo_decode(block, out, size); break;
    case CODEC_NONE:
        filled = block.size == *size;
        if (filled) memcpy(out, block.data, *size);
        break;
    case CODEC_GZIP: filled = from_gzip(d->deflate, block, out, *size); break;
    case CODEC_BROTLI: filled = from_brotli(block, out, size); break;
    case CODEC_LZ4: filled = from_lz4(block, out, size); break;
    case CODEC_LZ4_HADOOP: filled = from_hadoop_lz4(block, out, *size) || from_lz4(block, out, size); break;
    }
    *result = filled ? UNPACKED : DAMAGED;
    return CALVE_OK;
}

static calve_status damaged(codec kind, calve_error *err) {
    static const char *const names[] = {"stored", "Snappy",  "gzip",  "zstd", "Brotli", "LZ4",
                                        "LZ4",    "deflate", "bzip2", "xz",   "LZO"};
    return error_set(err, CALVE_EDATA, "a block of %s data is damaged", names[kind]);
}

calve_status codec_decompress_within(decompressor *d, codec kind, span block, char *out, size_t *size,
                                     calve_error *err) {
    outcome result;
    TRY(unpack(d, kind, block, out, size, &result, err));
    return result == UNPACKED ? CALVE_OK : damaged(kind, err);
}

calve_status codec_decompress(decompressor *d, codec kind, span block, char *out, size_t size, calve_error *err) {
    size_t made = size;
    TRY(codec_decompress_within(d, kind, block, out, &made, err));
    return made == size ? CALVE_OK : damaged(kind, err);
}

/* The room grows until the block fits, and then serves later blocks. */
calve_status codec_decompress_unsized(decompressor *d, codec kind, span block, size_t most_bytes, buffer *out,
                                      bool *fits, calve_error *err) {
    for (size_t room = MAX(out->size + out->size / 2, 8 * block.size + KIB);; room *= 4) {
        size_t made = room = MIN(room, most_bytes);
        outcome result;
        buffer_clear(out);
        TRY_ALLOC(buffer_room(out, room));
        TRY(unpack(d, kind, block, out->data, &made, &result, err));
        if (result == DAMAGED) return damaged(kind, err);
        if ((*fits = result == UNPACKED)) out->size = made;
        if (*fits || room == most_bytes) return CALVE_OK;
    }
}
