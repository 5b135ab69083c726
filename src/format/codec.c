#include "format/codec.h"

#include "format/snappy.h"

#include <brotli/decode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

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

static bool from_brotli(span block, char *out, size_t size) {
    size_t made = size;
    BrotliDecoderResult result =
        BrotliDecoderDecompress(block.size, (const uint8_t *)block.data, &made, (uint8_t *)out);
    return result == BROTLI_DECODER_RESULT_SUCCESS && made == size;
}

static bool from_lz4(span block, char *out, size_t size) {
    return LZ4_decompress_safe(block.data, out, (int)block.size, (int)size) == (int)size;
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

calve_status codec_decompress(decompressor *d, codec kind, span block, char *out, size_t size, calve_error *err) {
    static const char *const names[] = {"stored", "Snappy", "gzip", "zstd", "Brotli", "LZ4", "LZ4"};
    bool done = false;
    switch (kind) {
    case CODEC_NONE:
        done = block.size == size;
        if (done) memcpy(out, block.data, size);
        break;
    case CODEC_SNAPPY: done = snappy_decode(block, out, size); break;
    case CODEC_GZIP:
        TRY_ALLOC(d->deflate || (d->deflate = libdeflate_alloc_decompressor()));
        done = from_gzip(d->deflate, block, out, size);
        break;
    case CODEC_ZSTD:
        TRY_ALLOC(d->zstd || (d->zstd = ZSTD_createDCtx()));
        done = ZSTD_decompressDCtx(d->zstd, out, size, block.data, block.size) == size;
        break;
    case CODEC_BROTLI: done = from_brotli(block, out, size); break;
    case CODEC_LZ4: done = from_lz4(block, out, size); break;
    case CODEC_LZ4_HADOOP: done = from_hadoop_lz4(block, out, size) || from_lz4(block, out, size); break;
    }
    return done ? CALVE_OK : error_set(err, CALVE_EDATA, "a block of %s data is damaged", names[kind]);
}
