/* The numbers in the switches are the field ids of parquet.thrift. */
#include "format/parquet/read/page.h"

#include <libdeflate.h>

#define FIRST_HEADER_BYTES ((size_t)512)
#define MAX_HEADER_BYTES (64 * MIB)

void page_loader_free(page_loader *l) {
    buffer_free(&l->stored);
    decompressor_free(&l->decompressor);
}

static uint32_t read_size(thrift *t, thrift_field f) {
    int32_t size = thrift_i32(t, f);
    if (size < 0) thrift_fail(t);
    return (uint32_t)size;
}

/* A dictionary page's header begins as a data page's does. */
static void read_v1(thrift *t, thrift_field outer, bool data, page_header *h) {
    for (thrift_field f = thrift_struct(t, outer); thrift_next(t, &f);) {
        switch (data || f.id <= 2 ? f.id : 0) {
        case 1: h->entries = read_size(t, f); break;
        case 2: h->encoding = thrift_i32(t, f); break;
        case 3: h->definition_encoding = thrift_i32(t, f); break;
        case 4: h->repetition_encoding = thrift_i32(t, f); break;
        default: thrift_skip(t, f);
        }
    }
}

static void read_v2(thrift *t, thrift_field outer, page_header *h) {
    for (thrift_field f = thrift_struct(t, outer); thrift_next(t, &f);) {
        switch (f.id) {
        case 1: h->entries = read_size(t, f); break;
        case 4: h->encoding = thrift_i32(t, f); break;
        case 5: h->definition_bytes = read_size(t, f); break;
        case 6: h->repetition_bytes = read_size(t, f); break;
        case 7: h->compressed = thrift_bool(t, f); break;
        default: thrift_skip(t, f);
        }
    }
}

static page_header parse_header(thrift *t) {
    page_header h = {.type = -1, .compressed = true};
    for (thrift_field f = {0}; thrift_next(t, &f);) {
        switch (f.id) {
        case 1: h.type = thrift_i32(t, f); break;
        case 2: h.plain_bytes = read_size(t, f); break;
        case 3: h.stored_bytes = read_size(t, f); break;
        case 4: h.crc = (uint32_t)thrift_i32(t, f), h.has_crc = true; break;
        case 5: read_v1(t, f, true, &h); break;
        case 7: read_v1(t, f, false, &h); break;
        case 8: read_v2(t, f, &h); break;
        default: thrift_skip(t, f);
        }
    }
    if (h.type < 0 || h.definition_bytes + h.repetition_bytes > MIN(h.stored_bytes, h.plain_bytes)) thrift_fail(t);
    return h;
}

static FALLIBLE resize(buffer *b, size_t size, calve_error *err) {
    buffer_clear(b);
    TRY_ALLOC(buffer_room(b, size));
    b->size = size;
    return CALVE_OK;
}

static FALLIBLE fetch(const footer *f, uint64_t offset, size_t size, buffer *out, calve_error *err) {
    TRY(resize(out, size, err));
    return footer_fetch(f, offset, out->data, size, err);
}

calve_status page_read_header(page_loader *l, const footer *f, uint64_t offset, page_header *out, calve_error *err) {
    if (offset < PARQUET_MAGIC_BYTES || offset >= f->pages_end) return page_damaged(err, "a page lies outside it");
    size_t most = MIN(f->pages_end - offset, MAX_HEADER_BYTES);
    for (size_t size = FIRST_HEADER_BYTES;; size *= 16) {
        TRY(fetch(f, offset, MIN(size, most), &l->stored, err));
        thrift t = thrift_over(buffer_span(&l->stored));
        *out = parse_header(&t);
        if (t.ran_out && size < most) continue;
        out->body_offset = offset + (size_t)((const char *)t.at - l->stored.data);
        if (t.failed || out->stored_bytes > f->pages_end - out->body_offset)
            return page_damaged(err, "a page header cannot be read");
        return CALVE_OK;
    }
}

static FALLIBLE choose_codec(int32_t stated, codec *out, calve_error *err) {
    switch (stated) {
    case PARQUET_UNCOMPRESSED: *out = CODEC_NONE; break;
    case PARQUET_SNAPPY: *out = CODEC_SNAPPY; break;
    case PARQUET_GZIP: *out = CODEC_GZIP; break;
    case PARQUET_BROTLI: *out = CODEC_BROTLI; break;
    case PARQUET_LZ4: *out = CODEC_LZ4_HADOOP; break;
    case PARQUET_ZSTD: *out = CODEC_ZSTD; break;
    case PARQUET_LZ4_RAW: *out = CODEC_LZ4; break;
    case PARQUET_LZO: return error_set(err, CALVE_EDATA, "LZO is not supported; rewrite the file with another codec");
    default: return error_set(err, CALVE_EDATA, "compression codec %d is unknown", stated);
    }
    return CALVE_OK;
}

calve_status page_read_body(page_loader *l, const footer *f, const chunk_info *chunk, const page_header *h, buffer *out,
                            calve_error *err) {
    codec kind = CODEC_NONE;
    if (h->compressed) TRY(choose_codec(chunk->codec, &kind, err));
    buffer *stored = kind == CODEC_NONE ? out : &l->stored;
    TRY(fetch(f, h->body_offset, h->stored_bytes, stored, err));
    if (h->has_crc && libdeflate_crc32(0, stored->data, stored->size) != h->crc)
        return page_damaged(err, "a page does not match its checksum");
    if (kind == CODEC_NONE) return CALVE_OK;

    /* Version 2 never compresses levels, and a page of NULLs may have no block at all. */
    size_t levels = h->definition_bytes + h->repetition_bytes;
    TRY(resize(out, h->plain_bytes, err));
    memcpy(out->data, stored->data, levels);
    if (out->size == levels) return CALVE_OK;
    span block = {stored->data + levels, stored->size - levels};
    return codec_decompress(&l->decompressor, kind, block, out->data + levels, out->size - levels, err);
}
